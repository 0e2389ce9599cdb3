"""The beyond-memory workload's graph as it grows: each append adds 1% of its nodes and edges."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import graphfeed as gf
from bench import beyond_memory, disk_workload, workload

PARTS = 2
APPENDS = 30
WIDE_APPENDS = 8
# Each feature's width, and the appends that it has rows for. Two folders of "wide" do not fit in
# memory together, so timing them in turn would time the disk; "feat" is for that.
FEATURES = {"wide": (disk_workload.WIDTH, WIDE_APPENDS), "feat": (workload.WIDTH, APPENDS)}


def _generate(data: Path, nodes: int) -> None:
    """Each array holds the first graph's rows, and then those of every append in turn."""
    graph, rng = beyond_memory.generate(nodes), np.random.default_rng(4)
    new_nodes, new_pairs = nodes // 100, len(graph.src) // 200
    sources, destinations = [graph.src], [graph.dst]
    for first_new in range(nodes, nodes + APPENDS * new_nodes, new_nodes):
        # Old nodes gain edges in proportion to those they have. Half the pairs have a new node.
        ends = rng.choice(graph.dst, (2, new_pairs))
        ends[0, ::2] = first_new + rng.integers(new_nodes, size=len(ends[0, ::2]))
        sources.append(ends.ravel())
        destinations.append(ends[::-1].ravel())
    np.save(data / "src.npy", np.concatenate(sources))
    np.save(data / "dst.npy", np.concatenate(destinations))
    np.save(data / "label.npy", graph.label)
    np.save(data / "train_mask.npy", np.resize(graph.train_mask, nodes + APPENDS * new_nodes))
    appends = np.arange(APPENDS + 1)[:, None]
    np.save(data / "sizes.npy", appends * [new_nodes, 2 * new_pairs] + [nodes, len(graph.src)])
    for name, (width, count) in FEATURES.items():
        beyond_memory.write_rows(data / f"{name}.npy", nodes + count * new_nodes, width)


def prepare(usual_data: Path, usual_nodes: int) -> Path:
    data = usual_data / "appends"
    data.mkdir(parents=True, exist_ok=True)
    if not (done := data / "graph.done").exists():
        print(f"preparing graph in {data}", file=sys.stderr)
        _generate(data, disk_workload.NODES_PER_USUAL_NODE * usual_nodes)
        os.sync()
        done.touch()
    return data


def assignment_in(folder: Path) -> npt.NDArray[np.int64]:
    with gf.open(folder, num_samplers=0) as graph:
        assignment = np.empty(graph.num_nodes(), np.int64)
        for part in range(PARTS):
            assignment[graph.node_ids(partition=part).numpy()] = part
    return assignment


class GrowingFolder:
    """A partition folder of the graph with one of its features."""

    def __init__(self, data: Path, path: Path, feature: str) -> None:
        self.data, self.path, self.feature = data, path, feature
        self._sizes = workload.load(data, "sizes")
        self._appends = 0
        self.partition(path, workload.assignment(data, PARTS))

    def _rows(self, since: tuple[int, int]) -> dict[str, Any]:
        nodes, edges = map(slice, since, self._sizes[self._appends])
        src, dst, rows = (
            workload.load(self.data, name, mapped=True) for name in ("src", "dst", self.feature)
        )
        return {"edges": (src[edges], dst[edges]), "node_features": {self.feature: rows[nodes]}}

    def partition(self, path: Path, assignment: npt.NDArray[np.int64]) -> None:
        """Write all the rows so far as a fresh folder."""
        gf.partition(path, **self._rows(since=(0, 0)), parts=PARTS, assignment=assignment)

    def append(self) -> gf.AppendSummary:
        self._appends += 1
        return gf.append(self.path, **self._rows(since=self._sizes[self._appends - 1]))
