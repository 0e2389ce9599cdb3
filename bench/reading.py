"""How fast tables are read, beside pyarrow's readers, and string IDs, beside pandas' factorize."""

import functools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from bench import systems, workload
from bench.comparison import Result, Runs, compare
from bench.peak_memory import measure


def time_graphfeed(path: Path) -> Result:
    """The whole command: its start, the inference, and keeping the values in a scratch file."""
    command = ["graphfeed", "partition", "--scratch", path.parent, "--dry-run", "--edges"]
    done = measure(*command, path)
    (one_row := path.with_name("one-row")).write_text("1,2\n")
    return {
        "ms": 1e3 * done.seconds,
        "edges": int(done.output.split(" rows;")[0].split()[-1]),
        "ms of it to start": 1e3 * measure(*command, one_row).seconds,
    }


def timed(read: Callable[[], pa.Table]) -> Callable[[], Result]:
    """From its second run on, pyarrow reuses its memory."""

    def run() -> Result:
        start = time.perf_counter()
        rows = len(read())
        return {"ms": 1e3 * (time.perf_counter() - start), "edges": rows}

    return run


def time_factorize(ends: "pd.Series[str]") -> Result:
    """Time pandas' factorize on strings that are already in memory, without sorting."""
    start = time.perf_counter()
    codes, _ = pd.factorize(ends)
    return {"ms": 1e3 * (time.perf_counter() - start), "edges": len(codes) // 2}


@contextmanager
def saved(data: Path, table: pa.Table, write: Callable[[pa.Table, Path], None]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=data) as folder:
        path = Path(folder, "edges")
        write(table, path)
        with path.open() as file:
            os.fsync(file.fileno())
        yield path


def compare_file(title: str, path: Path, peers: Runs, rounds: int) -> None:
    ours = {"Graphfeed": functools.partial(time_graphfeed, path)}
    compare(f"Reading {path.stat().st_size / 1e6:.0f} MB of {title}", ours, peers, rounds)


def compare_numbers(data: Path, title: str, table: pa.Table, rounds: int) -> None:
    told = pyarrow.csv.ConvertOptions(column_types=table.schema)
    with saved(data, table, pyarrow.csv.write_csv) as path:
        peers = {
            f"pyarrow, blocks of {kib} KiB": timed(
                functools.partial(
                    pyarrow.csv.read_csv,
                    path,
                    pyarrow.csv.ReadOptions(block_size=kib * 1024),
                    convert_options=told,
                )
            )
            for kib in (256, 1024, 8192)
        }
        compare_file(f"CSV, with {title} a line", path, peers, rounds)
    with saved(data, table, pyarrow.parquet.write_table) as path:
        peers = {"pyarrow": timed(functools.partial(pyarrow.parquet.read_table, path))}
        compare_file(f"Parquet, with {title} a row", path, peers, rounds)


def compare_strings(data: Path, ends: dict[str, Any], nodes: int, rounds: int) -> None:
    """Compare on every fifth edge, since Python strings for all would not fit in memory."""
    names = pa.array(
        [f"user_{number:010}" for number in np.random.default_rng(0).permutation(nodes)]
    )
    table = pa.table({end: names.take(ids[::5]) for end, ids in ends.items()})
    both = pd.concat([column.to_pandas() for column in table.columns])
    peers = {
        f"factorize, of {kind}": functools.partial(time_factorize, both.astype(dtype))
        for kind, dtype in (("Arrow's strings", "string[pyarrow]"), ("Python's strings", "object"))
    }
    with saved(data, table, pyarrow.parquet.write_table) as path:
        compare_file("Parquet, with two string IDs a row, and numbering them", path, peers, rounds)


def compare_reading(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, [])
    pa.set_cpu_count(systems.CORES)
    ends = {name: workload.load(data, name) for name in ("src", "dst")}
    weight = np.random.default_rng(0).lognormal(size=len(ends["src"])).astype(np.float32)
    compare_numbers(data, "two IDs", pa.table(ends), rounds)
    compare_numbers(data, "two IDs and a weight", pa.table({**ends, "weight": weight}), rounds)
    compare_strings(data, ends, len(workload.load(data, "label", mapped=True)), rounds)
