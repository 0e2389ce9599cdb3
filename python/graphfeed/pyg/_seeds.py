"""Converts seeds to IDs: from PyG's forms, and from a served graph's masks and strings."""

from __future__ import annotations

import copy
import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

import graphfeed as gf
from graphfeed.pyg._copies import node_stores
from graphfeed.pyg._sources import is_in_memory
from graphfeed.pyg._stores import GraphStore, Owner, StoredEnds, find_relation

_ROWS_AT_ONCE = 1 << 20


def _ids(graph: gf.Graph, kind: Owner, given: Any) -> Tensor:
    if not isinstance(given, Tensor) and len(given) > 0 and isinstance(next(iter(given)), str):
        return graph.ids(kind).encode(given)
    return given if isinstance(given, Tensor) else torch.as_tensor(np.asarray(given))


def _is_type_and_nodes(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str)


def with_bool_mask(data: Any, given: Any) -> Any:
    """Convert a NumPy, byte or named mask to a bool tensor, the only mask that PyG accepts."""
    is_pair = _is_type_and_nodes(given)
    kind, nodes = given if is_pair else (None, given)
    stores = node_stores(data) if is_in_memory(data) else {}
    if isinstance(nodes, str) and kind in stores:
        if nodes not in stores[kind]:
            raise gf.InvalidArgumentError(f"input_nodes names the mask {nodes!r}, which data lacks")
        nodes = stores[kind][nodes]
    if isinstance(nodes, np.ndarray) and nodes.dtype in (np.bool_, np.uint8):
        nodes = torch.from_numpy(nodes.copy())
    if isinstance(nodes, Tensor) and nodes.dtype == torch.uint8:
        nodes = nodes.bool() if not (nodes > 1).any() else nodes.long()
    return (kind, nodes) if is_pair else nodes


def input_nodes(graph: gf.Graph, given: Any, input_id: Tensor | None) -> tuple[Any, Tensor | None]:
    """Return the seed nodes in the form that PyG takes with stores, and their `input_id`."""
    kind: Owner = None
    if graph.typed:
        kind, given = given if _is_type_and_nodes(given) else (given, None)
        if not isinstance(kind, str) or kind not in graph.node_types:
            raise gf.InvalidArgumentError(
                "input_nodes must be a node type, or a type and its nodes "
                f"(valid: {graph.node_types})"
            )
    if given is None:
        nodes = graph.node_ids(kind)
    elif isinstance(given, str):
        # A loader fetches only the selected nodes. As in PyG, their IDs are their input_id.
        with graph.node_loader(
            {kind: given}, fanouts=[], batch_size=_ROWS_AT_ONCE, world_size=1, prefetch=1
        ) as loader:
            parts: list[Any] = [
                batch.seeds[kind] if graph.typed else batch.seeds for batch in loader
            ]
        nodes = torch.cat([torch.empty(0, dtype=torch.int64), *parts])
        input_id = nodes if input_id is None else input_id
    else:
        nodes = _ids(graph, kind, given)
        if nodes.dtype == torch.bool and not (
            graph.ids(kind).are_dense and len(nodes) == graph.num_nodes(kind)
        ):
            raise gf.InvalidArgumentError(
                "a mask as input_nodes needs a bool for each of the IDs 0 to "
                f"{graph.num_nodes(kind) - 1}, and no gaps in those; give IDs, or a mask's name"
            )
    return (kind, nodes) if graph.typed else nodes, input_id


def edge_label_index(store: GraphStore, given: Any) -> tuple[Owner, Any]:
    graph = store.graph
    relation: Owner = None
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if graph.typed:
        if not isinstance(given, tuple | list | str):
            raise gf.InvalidArgumentError(
                "edge_label_index must be a relation, or a relation and its pairs "
                f"(valid: {graph.edge_types})"
            )
        if is_pair and not isinstance(given[0], str) and isinstance(given[1], str):
            raise gf.InvalidArgumentError(
                "edge_label_index takes pairs, and no stored mask; graph.link_loader takes one"
            )
        has_pairs = is_pair and not isinstance(given[1], str)
        relation, given = (given[0], given[1]) if has_pairs else (given, None)
        # As in PyG, pairs may be of a relation that has no edges.
        if given is None or len(relation) != 3 or isinstance(relation, str):
            relation = find_relation(graph, relation)
    elif is_pair and given[0] is None:
        given = given[1]
    if given is None or isinstance(given, StoredEnds):
        return relation, StoredEnds(store, relation)
    ends = (None, None) if relation is None else relation[::2]
    return relation, torch.stack(
        [_ids(graph, kind, own) for kind, own in zip(ends, given, strict=True)]
    )


class StoredTimes:
    """Stands in for a type's times when PyG draws negatives, and fetches only the drawn ones."""

    def __init__(self, graph: gf.Graph, kind: Owner, name: str) -> None:
        self._graph, self._kind, self._feature = graph, kind, graph.node_feature(name, kind)

    def __getitem__(self, ids: Tensor) -> Tensor:
        return self._feature[ids.flatten()].view(ids.shape)

    @functools.cached_property
    def _earliest(self) -> Tensor:
        parts = self._graph.node_ids(self._kind).split(_ROWS_AT_ONCE)
        earliest = torch.stack([ids[self[ids].argmin()] for ids in parts])
        return earliest[self[earliest].argmin()]

    def argmin(self) -> Tensor:
        return self._earliest


def drawing_ids(rule: Any, ids: dict[str, Tensor | None]) -> Any:
    """Map PyG's negatives, drawn from 0 to the count, to `ids` at each end whose IDs have gaps."""

    def sample(count: int, endpoint: str, num_nodes: int | None = None) -> Any:
        ranks, own = rule.sample(count, endpoint, num_nodes), ids[endpoint]
        return ranks if own is None else own[ranks]

    mapped = copy.copy(rule)
    mapped.sample = sample
    return mapped
