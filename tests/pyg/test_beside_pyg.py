import os
import subprocess
from pathlib import Path

import pytest

from support import jobs


def test_every_attribute_equals_pygs(tmp_path):
    python = os.environ.get("GRAPHFEED_BESIDE_PYG_PYTHON") or pytest.skip(
        "run ./dev test --peers --packages"
    )
    inside = Path(__file__).with_name("inside")
    done = subprocess.run(
        [
            python,
            "-m",
            "pytest",
            "-q",
            "--noconftest",
            "-p",
            "no:cacheprovider",
            f"--basetemp={tmp_path / 'inside'}",
            inside,
        ],
        env=os.environ | {"PYTHONPATH": ""},
        cwd=jobs.ROOT,
        capture_output=True,
        text=True,
        timeout=550,
    )
    assert done.returncode == 0, done.stdout + done.stderr
