"""The soak's graph, whose every version follows from its number."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import graphfeed as gf
from bench.soak.trainer import RANKS

_NODES, _NEW_NODES = 20_000, 200
_DEGREE = 10
_WIDTH = 16


class _Change:
    """What one version adds, and the older feature rows that it replaces."""

    def __init__(self, version: int) -> None:
        rng = np.random.default_rng(version)
        nodes = _NODES + (version - 1) * _NEW_NODES
        new = _NODES if version == 1 else _NEW_NODES
        self.edges = rng.integers(nodes, size=(2, _DEGREE * new))
        self.weights = rng.random(_DEGREE * new)
        self.rows = rng.random((new, _WIDTH), dtype=np.float32)
        # A cache that outlived its version would still give these rows as they were.
        self.replaced: npt.NDArray[Any] = rng.permutation(nodes - new)[: _NODES // 10]
        self.replacements = rng.random((len(self.replaced), _WIDTH), dtype=np.float32)


def partition(folder: Path, version: int) -> None:
    """Write that version's rows as a fresh folder, with no append."""
    changes = [_Change(number) for number in range(1, version + 1)]
    rows = np.concatenate([change.rows for change in changes])
    for change in changes:
        rows[change.replaced] = change.replacements
    gf.partition(
        folder,
        edges=np.concatenate([change.edges for change in changes], axis=1),
        node_features={"feat": rows},
        edge_features={"weight": np.concatenate([change.weights for change in changes])},
        parts=2 * RANKS,
        method="random",
    )


def newest(folder: Path) -> int:
    return gf.versions(folder)[-1].version


def append(folder: Path) -> None:
    change = _Change(newest(folder) + 1)
    gf.append(
        folder,
        edges=change.edges,
        node_features={"feat": change.rows},
        edge_features={"weight": change.weights},
        replace_node_features={"feat": (change.replaced, change.replacements)},
    )
