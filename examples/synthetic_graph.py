"""A graph with power-law degrees, communities and labels that a GNN can learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt


@dataclass
class SyntheticGraph:
    src: npt.NDArray[np.int64]
    dst: npt.NDArray[np.int64]
    feat: npt.NDArray[np.float32]
    label: npt.NDArray[np.int64]
    train_mask: npt.NDArray[np.bool_]

    def node_features(self) -> dict[str, npt.NDArray[Any]]:
        masks = {"train_mask": self.train_mask, "test_mask": ~self.train_mask}
        return {"feat": self.feat, "label": self.label, **masks}


class Communities:
    """Each class is a community that keeps 80% of its edges."""

    def __init__(
        self, nodes: int, classes: int, rng: np.random.Generator, tail: float = 2.0
    ) -> None:
        self.of_node = np.arange(nodes) * classes // nodes
        # Each node holds tickets in proportion to its weight, and an edge joins two tickets.
        weight = np.minimum(rng.pareto(tail, nodes) + 0.15, 400)
        tickets = np.ceil(weight * (8 / weight.mean())).astype(np.int64)
        self._holder = np.repeat(np.arange(nodes, dtype=np.int32), tickets)
        first_node = np.searchsorted(self.of_node, np.arange(classes + 1))
        self._first_ticket = np.concatenate([[0], np.cumsum(tickets)])[first_node]
        self._rng = rng

    def draw_pairs(self, count: int) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.int32]]:
        one_end = self._holder[self._rng.integers(len(self._holder), size=count)]
        inside = self._rng.random(count) < 0.8
        low = np.where(inside, self._first_ticket[self.of_node[one_end]], 0)
        high = np.where(inside, self._first_ticket[self.of_node[one_end] + 1], len(self._holder))
        return one_end, self._holder[self._rng.integers(low, high)]


def generate(
    nodes: int,
    degree: int,
    width: int,
    classes: int,
    signal: float,
    seed: int = 0,
    tail: float = 2.0,
) -> SyntheticGraph:
    """8% of nodes are for training. `tail` is the Pareto shape of the degrees.

    A feature row is noise plus `signal` times its class's centre, so one row says little and a
    neighbourhood says a lot. IDs are shuffled, so their order gives nothing away.
    """
    rng = np.random.default_rng(seed)
    communities = Communities(nodes, classes, rng, tail)
    one_end, other_end = communities.draw_pairs(nodes * degree // 2)

    new_id = rng.permutation(nodes)
    label = np.empty(nodes, dtype=np.int64)
    label[new_id] = communities.of_node
    centres = rng.standard_normal((classes, width), dtype=np.float32)
    feat = rng.standard_normal((nodes, width), dtype=np.float32) + signal * centres[label]
    return SyntheticGraph(
        src=new_id[np.concatenate([one_end, other_end])],
        dst=new_id[np.concatenate([other_end, one_end])],
        feat=feat.astype(np.float32, copy=False),
        label=label,
        train_mask=rng.random(nodes) < 0.08,
    )
