"""Times graphfeed.spark.partition in a session of its own, which has first had a small job."""

import argparse
import contextlib
import json
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

import graphfeed.spark
from bench import spark_session, workload
from graphfeed.spark import _assignment

# As docs/guides/spark.md advises.
ADVISED_SETTINGS = {
    "spark.rdd.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.shuffle.sort.bypassMergeThreshold": "0",
    "spark.python.unix.domain.socket.enabled": "true",
    "spark.buffer.size": "1048576",
}


def peak_mib(process: psutil.Process) -> float:
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(kib) / 1024


def task_peaks_mib() -> list[float]:
    peaks = []
    for process in psutil.Process().children(recursive=True):
        # Spark also runs short commands, which may have ended by now.
        with contextlib.suppress(psutil.NoSuchProcess):
            if "pyspark.daemon" in process.cmdline():
                peaks.append(peak_mib(process))
    return peaks


def shuffled_bytes(logs: Path) -> int:
    lines = (line for path in logs.rglob("events_*") for line in path.read_text().splitlines())
    metrics = (json.loads(line).get("Task Metrics") for line in lines)
    return sum(each["Shuffle Write Metrics"]["Shuffle Bytes Written"] for each in metrics if each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("options", type=json.loads, help="the arguments of partition()")
    parser.add_argument("--most-pairs", type=int, default=_assignment.MOST_PAIRS)
    args = parser.parse_args()
    _assignment.MOST_PAIRS = args.most_pairs
    with tempfile.TemporaryDirectory(dir=args.out.parent) as scratch:
        start = time.perf_counter()
        logs = Path(scratch, "logs")
        logs.mkdir()
        logging = {"enabled": "true", "dir": str(logs), "compress": "false"}
        spark = spark_session.start(
            Path(scratch),
            **ADVISED_SETTINGS,
            **{f"spark.eventLog.{key}": value for key, value in logging.items()},
        )
        Path(scratch, "few.csv").write_text("0,1\n1,2\n")
        graphfeed.spark.partition(Path(scratch, "few"), edges=Path(scratch, "few.csv"), parts=4)
        ready = time.perf_counter()
        summary = graphfeed.spark.partition(args.out, **args.options)
        result: dict[str, Any] = {"ms": 1e3 * (time.perf_counter() - ready)}
        result |= {
            "ms to start Spark": 1e3 * (ready - start),
            "MiB in the driver": peak_mib(psutil.Process()),
            "MiB in a task": max(task_peaks_mib()),
        }
        spark.stop()
        result["bytes shuffled for 10 edges"] = 10 * shuffled_bytes(logs) / sum(summary.edges)
    workload.report(result)


if __name__ == "__main__":
    main()
