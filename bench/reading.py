"""How fast text is read, beside pyarrow's CSV reader."""

import functools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench import systems, workload
from bench.comparison import Result, compare
from bench.peak_memory import measure


def time_graphfeed(path: Path) -> Result:
    """The whole command: its start, the inference, and keeping the values in a scratch file."""
    done = measure("graphfeed", "partition", "--edges", path, "--scratch", path.parent, "--dry-run")
    return {"ms": 1e3 * done.seconds, "edges": int(done.output.split(" rows;")[0].split()[-1])}


def time_pyarrow(path: Path, schema: pa.Schema, block_size: int) -> Result:
    """It is told the columns' types, and from its second run on it reuses its memory."""
    start = time.perf_counter()
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=block_size),
        convert_options=pyarrow.csv.ConvertOptions(column_types=schema),
    )
    return {"ms": 1e3 * (time.perf_counter() - start), "edges": len(table)}


def compare_reading(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, [])
    pa.set_cpu_count(systems.CORES)
    ends = {name: workload.load(data, name) for name in ("src", "dst")}
    weight = np.random.default_rng(0).lognormal(size=len(ends["src"])).astype(np.float32)
    for title, columns in [("two IDs", ends), ("two IDs and a weight", {**ends, "weight": weight})]:
        with tempfile.TemporaryDirectory(dir=data) as folder:
            path, table = Path(folder, "edges.csv"), pa.table(columns)
            pyarrow.csv.write_csv(table, path)
            with path.open() as file:
                os.fsync(file.fileno())
            compare(
                f"Reading {path.stat().st_size / 1e6:.0f} MB of CSV, with {title} a line",
                {"Graphfeed": functools.partial(time_graphfeed, path)},
                {
                    f"pyarrow, blocks of {kib} KiB": functools.partial(
                        time_pyarrow, path, table.schema, kib * 1024
                    )
                    for kib in (256, 1024, 8192)
                },
                rounds,
            )
