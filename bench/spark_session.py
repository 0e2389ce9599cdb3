"""Spark with executor processes of its own, on loopback. Run it in a network namespace."""

import os
import sys
from pathlib import Path
from typing import Any


def environment() -> dict[str, str]:
    import pyspark

    return {
        "JAVA_HOME": os.environ["GRAPHFEED_SPARK_JAVA"],
        "SPARK_HOME": os.path.dirname(pyspark.__file__),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
    }


def settings(folder: Path, executors: int = 2) -> dict[str, str]:
    return {
        "spark.master": f"local-cluster[{executors},1,1024]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": str(folder),
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.master.rest.enabled": "false",
    }


def start(folder: Path, **more: str) -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(environment())
    return SparkSession.builder.config(map=settings(folder) | more).getOrCreate()
