"""Runs scripts in the environments of DGL and PyG."""

import os
import subprocess

import pytest

from support import jobs


def run_peer(name, script, *arguments, **options):
    python = os.environ.get(f"GRAPHFEED_{name}_PYTHON") or pytest.skip("run ./dev test --peers")
    command = [python, jobs.ROOT / "tests/support" / script, *arguments]
    environment = os.environ | {"PYTHONPATH": "", "DGLBACKEND": "pytorch"}
    return subprocess.check_output(command, env=environment, text=True, timeout=300, **options)
