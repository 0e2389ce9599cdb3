"""Requests beside PyG's, a stream beside a loader, and reads of rows beside PyTorch's."""

import functools
import os
import sys
from pathlib import Path

from bench import hosts, systems
from bench.comparison import Result, compare, describe
from bench.systems import CORES, Setting


def _time(measure: str, data: Path) -> Result:
    command = [sys.executable, "-m", "bench.time_requests", measure, str(data)]
    return systems.read_result(systems.run_checked(command, dict(os.environ)))


def compare_requests(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts1", "pyg"])
    peers = [Setting("pyg", f"PyG, {each} threads", threads=each) for each in sorted({1, CORES})]
    compare(
        "One request of 4 seeds, fanouts 10, 10, as PyG's Data: the median",
        {"Graphfeed": functools.partial(_time, "requests", data)},
        {each.title: functools.partial(each.run, "requests", data) for each in peers},
        rounds,
    )


def compare_streaming(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts1"])
    compare(
        "The same batches, with features, blocks layout, per batch",
        {"sampler.stream": functools.partial(_time, "stream", data)},
        {"a loader": functools.partial(_time, "loader", data)},
        rounds,
    )


def compare_rows(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts1"])
    compare(
        "300,000 local rows",
        {"feature[ids]": functools.partial(_time, "rows", data)},
        {"index_select into a reused tensor": functools.partial(_time, "index_select", data)},
        rounds,
    )


def report_two_hosts(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["parts2"])
    print("\nOne request of 4 seeds, fanouts 10, 10, as PyG's Data: the median")
    trainer = ["bench.time_requests", "requests-hosts", str(data)]
    results = [
        hosts.run_graphfeed(data / "parts2", 2, ["--num-samplers=1"], trainer)
        for _ in range(rounds)
    ]
    print(describe("Two hosts", results), flush=True)
