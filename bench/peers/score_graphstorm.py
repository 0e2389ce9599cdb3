"""Run one of GraphStorm's scripts, unchanged, from a seed, and report its test score.

The arguments are the seed, the script's module, and the script's own.
"""

import os
import runpy
import sys
from typing import Any

import torch
from graphstorm.trainer import GSgnnTrainer

from bench import workload

_log = GSgnnTrainer.log_params


def report_score(trainer: Any, values: dict[str, Any]) -> None:
    _log(trainer, values)
    if "best_test_score" in values:
        (score,) = values["best_test_score"].values()
        workload.report({"score": float(score)})


def main() -> None:
    torch.manual_seed(1000 * int(sys.argv[1]) + int(os.environ.get("RANK", 0)))
    GSgnnTrainer.log_params = report_score
    del sys.argv[:2]
    runpy.run_module(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
