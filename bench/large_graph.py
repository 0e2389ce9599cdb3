"""The benchmark's graph at a size that is written a piece at a time."""

from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from bench import workload
from synthetic_graph import Communities

PIECE = 5_000_000


def generate(data: Path, nodes: int) -> None:
    """Its features are noise alone, since no model learns from them."""
    rng = np.random.default_rng(0)
    communities = Communities(nodes, workload.CLASSES, rng)
    new_id = rng.permutation(nodes)
    np.save(data / "label.npy", communities.of_node[np.argsort(new_id)])
    np.save(data / "train_mask.npy", rng.random(nodes) < 0.08)

    pairs = nodes * workload.DEGREE // 2
    src, dst = (
        open_memmap(data / f"{end}.npy", "w+", np.int64, (2 * pairs,)).reshape(2, pairs)
        for end in ("src", "dst")
    )
    for first in range(0, pairs, PIECE):
        ends = new_id[np.stack(communities.draw_pairs(min(PIECE, pairs - first)))]
        src[:, first : first + PIECE], dst[:, first : first + PIECE] = ends, ends[::-1]
    feat = open_memmap(data / "feat.npy", "w+", np.float32, (nodes, workload.WIDTH))
    rng.standard_normal(dtype=np.float32, out=feat)


def prepare(beside: Path, nodes: int) -> Path:
    """Generate the graph if need be, and return its folder, which is kept for the next run."""
    folder = beside.with_name(f"{nodes}-large")
    folder.mkdir(exist_ok=True)
    if not (done := folder / "graph.done").exists():
        generate(folder, nodes)
        done.touch()
    return folder
