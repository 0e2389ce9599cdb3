"""Partitioning on Spark, with two executors in a network namespace."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench import large_graph, network, partitioning, systems, workload
from bench.comparison import Result, compare, describe
from bench.systems import Setting

SCALE = 4
ROWS_IN_A_FILE = {"edges": 12_500_000, "nodes": 500_000, "halves": 1_000_000}


def lake_of(data: Path) -> dict[str, str]:
    """The graph as folders of Parquet files."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = {
        name: np.load(data / f"{name}.npy", "r")
        for name in ("src", "dst", "feat", "label", "train_mask")
    }
    ids = np.arange(len(arrays["label"]))
    tables = {
        "edges": {name: arrays[name] for name in ("src", "dst")},
        "nodes": {"id": ids} | {name: arrays[name] for name in ("feat", "label", "train_mask")},
        "halves": {"id": ids, "part": workload.assignment(data, 2)},
    }

    def column(rows: Any) -> Any:
        flat = pa.array(rows.ravel())
        return flat if rows.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, rows.shape[1])

    for name, columns in tables.items():
        if (folder := data / f"lake-{name}").exists():
            continue
        partial, rows = Path(tempfile.mkdtemp(dir=data)), ROWS_IN_A_FILE[name]
        for first in range(0, len(next(iter(columns.values()))), rows):
            table = pa.table(
                {key: column(own[first : first + rows]) for key, own in columns.items()}
            )
            pq.write_table(table, partial / f"{first // rows}.parquet", use_dictionary=False)
        partial.rename(folder)
    return {name: str(data / f"lake-{name}") for name in tables}


def time_spark(out: Path, *flags: str, **options: Any) -> Result:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    with network.network(1) as hosts:
        command = [sys.executable, "-m", "bench.time_spark", out, json.dumps(options), *flags]
        done = subprocess.run(hosts.on(0, *command), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"Spark has failed:\n{done.stderr}")
    return systems.read_result(done.stdout)


def _given_halves(lake: dict[str, str]) -> dict[str, Any]:
    return {
        "edges": lake["edges"],
        "nodes": lake["nodes"],
        "assignment": lake["halves"],
        "parts": 2,
    }


def _four_parts(lake: dict[str, str]) -> dict[str, Any]:
    return {"edges": lake["edges"], "nodes": lake["nodes"], "parts": 4}


def compare_writing(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, [])
    lake = lake_of(data)
    flags = [f"--edges={lake['edges']}", f"--nodes={lake['nodes']}", "--memory=1G"]
    halves = [f"--assignment={lake['halves']}", "--parts=2"]
    peers = [
        Setting("distdgl", "DGL partition_graph, tuned"),
        Setting("distdgl", "DGL partition_graph", tuned=False),
    ]
    with tempfile.TemporaryDirectory(dir=data) as folder:
        out = Path(folder, "parts")
        compare(
            "Writing two partitions from Parquet and a given assignment",
            {
                "On Spark": lambda: time_spark(out, **_given_halves(lake)),
                "On one machine": lambda: partitioning.time_command(out, *flags, *halves),
            },
            {each.title: functools.partial(each.run, "write", data) for each in peers},
            rounds,
        )


def report_scale(data: Path, nodes: int, rounds: int) -> None:
    """Run one round. The larger graph takes most of the time."""
    systems.prepare(data, nodes, [])
    large = large_graph.prepare(data, SCALE * nodes)
    with tempfile.TemporaryDirectory(dir=data) as folder:
        out = Path(folder, "parts")
        partitioning.time_command(out, *partitioning.files_of(data), "--parts=4", "--method=stream")
        print(f"\nstream, on one machine: {partitioning.quality(out)}")
        for title, options in (("a given assignment", _given_halves), ("propagation", _four_parts)):
            print(f"\nOn Spark at {SCALE} times the size, by {title}", flush=True)
            times = []
            for source in (data, large):
                result = time_spark(out, **options(lake_of(source)))
                times.append(result["ms"])
                print(f"{describe(source.name, [result])}  {partitioning.quality(out)}", flush=True)
            print(f"  {times[1] / times[0]:.1f} times the time")


def compare_cuts(paths: Sequence[Path]) -> None:
    """The driver would cut a small graph by itself, so the second run gives it few edges."""
    for path in paths:
        for title, flags in (
            ("", []),
            (", with 20,000 edges for the driver", ["--most-pairs=20000"]),
        ):
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "parts")
                time_spark(out, *flags, edges=str(path.absolute()), undirected=True, parts=4)
                print(f"  {path.name} on Spark{title}: {partitioning.quality(out)}", flush=True)
