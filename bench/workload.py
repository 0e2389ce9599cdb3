"""The workload that every system runs. It must import in the peers' environments too."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

# The shape follows ogbn-products.
DEGREE = 50
WIDTH = 100
CLASSES = 47

FANOUTS = [15, 10, 5]  # From the seeds outward.
BATCH_SIZE = 1024
REQUEST_FANOUTS = [10, 10]
LINK_FANOUTS = [10, 5]  # For each relation.
NEGATIVES = 1
INDUCED_FANOUTS = [10, 5]
WALK_LENGTH = 40
WALKS_PER_SEED = 10
# For each measure of walks, p and q.
WALK_BIASES = {"walks": (1.0, 1.0), "node2vec": (0.5, 2.0), "node2vec-outward": (2.0, 0.5)}
VISIT_FANOUTS = [10, 10]
VISIT_WALKS, VISIT_ROUNDS, VISIT_RESTART = 20, 3, 0.5  # A round is two walk steps.
# For each measure of PyG's NeighborLoader, its further arguments.
PYG_OPTIONS: dict[str, dict[str, Any]] = {
    "drop-in": {"num_neighbors": FANOUTS},
    "disjoint": {"num_neighbors": FANOUTS, "disjoint": True},
    "induced": {"num_neighbors": INDUCED_FANOUTS, "subgraph_type": "induced"},
}
LATEST_TIME = 10**9
PEER_SECONDS = 20
LAUNCH_TIME = "BENCH_LAUNCH_TIME"

Batch = TypeVar("Batch")


def load(data: Path, name: str, mapped: bool = False) -> npt.NDArray[Any]:
    array: npt.NDArray[Any] = np.load(data / f"{name}.npy", mmap_mode="r" if mapped else None)
    return array


def train_ids(data: Path) -> npt.NDArray[np.int64]:
    return np.flatnonzero(load(data, "train_mask"))


def requests(data: Path) -> npt.NDArray[np.int64]:
    """Return a row of four nodes for each request."""
    return np.random.default_rng(3).integers(len(load(data, "label", mapped=True)), size=(4000, 4))


def seed_times(data: Path) -> npt.NDArray[np.int64]:
    """Each seed sees half of the edges or more."""
    return np.random.default_rng(1).integers(LATEST_TIME // 2, LATEST_TIME, len(train_ids(data)))


def edge_features(data: Path) -> dict[str, npt.NDArray[Any]]:
    rng, count = np.random.default_rng(2), len(load(data, "src", mapped=True))
    return {
        "weight": rng.lognormal(size=count).astype(np.float32),
        "time": rng.integers(LATEST_TIME, size=count),
    }


def mag_scale(data: Path) -> float:
    """The typed graph is at full size when the other has a million nodes."""
    return len(load(data, "label", mapped=True)) / 1e6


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


def time_requests(answer: Callable[[Any], Any], all_requests: Sequence[Any]) -> dict[str, float]:
    """`answer` gives PyG's Data. The first quarter of the requests warms up."""
    rows = []
    for ids in all_requests:
        start = time.perf_counter()
        data = answer(ids)
        rows.append((time.perf_counter() - start, len(data.x), data.edge_index.size(1)))
    seconds, nodes, edges = np.transpose(rows[len(rows) // 4 :])
    return {
        "ms": 1e3 * float(np.median(seconds)),
        "us at the 99th percentile": 1e6 * float(np.percentile(seconds, 99)),
        "nodes": float(nodes.mean()),
        "edges": float(edges.mean()),
    }


def time_peer(sizes: Iterable[tuple[int, int]], warm_up: int) -> dict[str, float]:
    """A peer that would take minutes for an epoch is timed over fewer batches."""

    def within_patience() -> Iterator[tuple[int, int]]:
        start = time.perf_counter()
        for count, size in enumerate(sizes, 1):
            yield size
            if count >= warm_up + 10 and time.perf_counter() - start > PEER_SECONDS:
                return

    return time_batches(within_patience(), lambda size: size, warm_up)


def report(result: dict[str, float]) -> None:
    """Hand a result to the process that runs the benchmark."""
    print("RESULT", json.dumps(result), flush=True)
