"""The workload that every system runs. It must import in the peers' environments too."""

import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

FANOUTS = [15, 10, 5]  # From the seeds outward.
BATCH_SIZE = 1024
LAUNCH_TIME = "BENCH_LAUNCH_TIME"

Batch = TypeVar("Batch")


def load(data: Path, name: str, mapped: bool = False) -> npt.NDArray[Any]:
    array: npt.NDArray[Any] = np.load(data / f"{name}.npy", mmap_mode="r" if mapped else None)
    return array


def train_ids(data: Path) -> npt.NDArray[np.int64]:
    return np.flatnonzero(load(data, "train_mask"))


def assignment(data: Path, parts: int) -> npt.NDArray[np.int64]:
    """Cut along the communities, so that every system can be given the same assignment."""
    label = load(data, "label")
    return np.asarray(label * parts // (label.max() + 1))


def since_launch_ms() -> float:
    return 1e3 * (time.time() - float(os.environ[LAUNCH_TIME]))


def time_batches(
    batches: Iterable[Batch], size_of: Callable[[Batch], tuple[int, int]], skip: int = 0
) -> dict[str, float]:
    """Give the mean time, nodes and edges of a batch, leaving out the first `skip`."""
    sizes = []
    start = time.perf_counter()
    for count, batch in enumerate(batches, 1):
        if count <= skip:
            start = time.perf_counter()
        else:
            sizes.append(size_of(batch))
    elapsed = time.perf_counter() - start
    nodes, edges = np.mean(sizes, axis=0)
    return {"ms": 1e3 * elapsed / len(sizes), "nodes": float(nodes), "edges": float(edges)}


def report(result: dict[str, float]) -> None:
    """Hand a result to the process that runs the benchmark."""
    print("RESULT", json.dumps(result), flush=True)
