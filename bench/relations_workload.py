"""A graph shaped like FB15k-237, and its seeds. It must import in PyG's environment too."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

NODES = 14_541
EDGES = 272_115
RELATIONS = 237
WIDTH = 64
FANOUTS = [10, 10]  # For each relation.
BATCH_SIZES = (256, 1024)
WARM_UP_BATCHES = 5

Ids = npt.NDArray[np.int64]


def _skewed(count: int, exponent: float, offset: float) -> npt.NDArray[np.float64]:
    weights = (np.arange(count) + offset) ** -exponent
    return np.asarray(weights / weights.sum())


def edges() -> dict[tuple[str, str, str], Ids]:
    """Return each relation's edges by destination. A few relations and nodes have most."""
    rng = np.random.default_rng(0)
    sizes = rng.multinomial(EDGES, _skewed(RELATIONS, 1.2, 4))
    ends = rng.permutation(NODES)[rng.choice(NODES, (2, EDGES), p=_skewed(NODES, 0.7, 3))]
    return {
        ("entity", f"r{index}", "entity"): own[:, own[1].argsort(kind="stable")]
        for index, own in enumerate(np.split(ends, sizes.cumsum()[:-1], axis=1))
    }


def features() -> npt.NDArray[np.float32]:
    return np.random.default_rng(1).random((NODES, WIDTH), dtype=np.float32)


def seeds(batch_size: int, batches: int) -> Ids:
    """One long epoch, in which no batch repeats a seed."""
    rng = np.random.default_rng(2)
    count = WARM_UP_BATCHES + batches
    return np.concatenate([rng.choice(NODES, batch_size, replace=False) for _ in range(count)])


def time_data(batches: Iterable[Any]) -> dict[str, float]:
    """Give the mean time of a `HeteroData`. PyG is slow to count edges, so that is left out."""
    sizes = []
    start = time.perf_counter()
    count = 0
    for count, data in enumerate(batches, 1):
        if count <= WARM_UP_BATCHES:
            sizes.append((data.num_nodes, data.num_edges))
            start = time.perf_counter()
    elapsed = time.perf_counter() - start
    nodes, edge_count = np.mean(sizes, axis=0)
    milliseconds = 1e3 * elapsed / (count - WARM_UP_BATCHES)
    return {"ms": milliseconds, "nodes": float(nodes), "edges": float(edge_count)}
