"""Runs the tests of in_namespace/ beside an S3 server, where Spark can reach nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.object_store import s3_store

TESTS = Path(__file__).with_name("in_namespace")


@pytest.mark.long
def test_partitioning_on_spark(tmp_path):
    if "GRAPHFEED_SPARK_JAVA" not in os.environ:
        pytest.skip("./dev test installs Spark")
    is_whole = "GRAPHFEED_ALL_SPARK_TESTS" in os.environ
    chosen = sorted(TESTS.glob("check_*.py")) if is_whole else [TESTS / "check_smallest.py"]
    command = [sys.executable, "-m", "pytest", f"--confcutdir={TESTS}", "--tb=short", *chosen]
    with (
        s3_store(tmp_path) as store,
        store.started(*command, f"--basetemp={tmp_path / 'own'}", stdout=subprocess.PIPE) as run,
    ):
        output = run.communicate()[0]
    assert run.returncode == 0, output
