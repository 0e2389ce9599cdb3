"""Keeps Graphfeed's samplers registered between DGL's calls, which each name their options."""

import threading
from collections.abc import Mapping
from typing import Any

from graphfeed import Graph, Sampler

# Each sampler holds file descriptors, and the memory of its last batches.
_MOST_KEPT = 8


class Samplers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # Each sampler with its features, least recently used first.
        self._kept: dict[str, tuple[Mapping[str, Any], Sampler]] = {}

    def find(
        self, graph: Graph, options: Mapping[str, Any], features: Mapping[str, Any]
    ) -> Sampler:
        """Replace a sampler that has other features, since a loader's features only grow."""
        key = f"{graph.address} {options!r}"
        with self._lock:
            kept = self._kept.pop(key, None)
            if kept is None or kept[0] != features:
                kept = features, graph.sampler(**options, features=features or None)
            self._kept[key] = kept
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            return kept[1]
