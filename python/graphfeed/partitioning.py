"""Writes a partition folder from arrays or from PyG's data objects."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from graphfeed import _arguments, _core, _string_ids
from graphfeed._arguments import ArrayLike, EdgeType, PathLike
from graphfeed.errors import InvalidArgumentError

Edges = tuple[ArrayLike, ArrayLike] | ArrayLike
Features = Mapping[str, ArrayLike]

_NODE = "node"
_EDGE = (_NODE, "edge", _NODE)


@dataclass(frozen=True)
class PartitionSummary:
    """Counts are per partition, over all types. An edge counts with its destination."""

    graph_id: str
    nodes: list[int]
    edges: list[int]
    cut_edges: int


def _from_pyg(data: Any) -> dict[str, Any]:
    if not hasattr(data, "node_stores"):
        raise _arguments.refuse("data", type(data), "PyG's Data or HeteroData")

    def tensors(store: Any, names: list[str]) -> dict[str, Any]:
        kept = [name for name in store if name in names and name != "edge_index"]
        return {
            name: store[name]
            for name in kept
            if isinstance(store[name], torch.Tensor | np.ndarray)
            # PyG counts the columns of such as edge_label_index, not the rows.
            and (store[name].ndim == 1 or data.__cat_dim__(name, store[name], store) == 0)
        }

    def edge_index(store: Any) -> Any:
        if "edge_index" not in store:
            raise InvalidArgumentError("data has no edge_index; Graphfeed does not read adj_t")
        return store.edge_index

    def node_count(store: Any) -> int | None:
        return store.num_nodes if "num_nodes" in store or store.node_attrs() else None

    if not hasattr(data, "edge_types"):
        (store,) = data.node_stores
        return {
            "edges": edge_index(store),
            "num_nodes": store.num_nodes,
            "node_features": tensors(store, store.node_attrs()),
            "edge_features": tensors(store, store.edge_attrs()),
        }
    return {
        "edges": {key: edge_index(store) for key, store in data.edge_items()},
        "num_nodes": {key: node_count(store) for key, store in data.node_items()},
        "node_features": {
            key: tensors(store, store.node_attrs()) for key, store in data.node_items()
        },
        "edge_features": {
            key: tensors(store, store.edge_attrs()) for key, store in data.edge_items()
        },
    }


def _mapping(what: str, value: Any, valid: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise _arguments.refuse(what, value, valid)
    return value or {}


def _features(what: str, given: Any) -> list[tuple[str, Any]]:
    return [
        (_arguments.text(f"a name in {what}", name), _arguments.array(f'{what}["{name}"]', rows))
        for name, rows in _mapping(what, given, "a dict of arrays by name").items()
    ]


def _optional_array(what: str, value: Any) -> Any:
    return None if value is None else _arguments.array(what, value)


def _relations(edges: Mapping[Any, Any], features: Mapping[Any, Any]) -> list[Any]:
    for key in edges:
        if isinstance(key, str):
            raise _arguments.refuse("a key of edges", key, "(source type, name, destination type)")
    by_relation = {}
    for key, given in features.items():
        matches = [
            relation for relation in edges if key in (relation, _arguments.relation(relation)[1])
        ]
        if len(matches) != 1 or matches[0] in by_relation:
            raise _arguments.refuse(
                "a key of edge_features", key, f"each of {list(edges)} at most once"
            )
        by_relation[matches[0]] = given
    return [
        (
            _arguments.relation(key),
            *map(
                _arguments.array,
                ("the sources", "the destinations"),
                _arguments.ends("edges", ends),
            ),
            _features("edge_features", by_relation.get(key)),
        )
        for key, ends in edges.items()
    ]


def _sizes(starts: list[list[int]], parts: int) -> list[int]:
    sizes = [[end - start for start, end in itertools.pairwise(each)] for each in starts]
    return [sum(each[part] for each in sizes) for part in range(parts)]


def partition(
    folder: PathLike,
    data: Any = None,
    *,
    edges: Edges | Mapping[EdgeType, Edges] | None = None,
    num_nodes: int | Mapping[str, int] | None = None,
    node_ids: ArrayLike | Mapping[str, ArrayLike] | None = None,
    node_features: Features | Mapping[str, Features] | None = None,
    edge_features: Features | Mapping[EdgeType, Features] | None = None,
    parts: int = 1,
    method: Literal["metis", "stream", "random"] | None = None,
    assignment: ArrayLike | Mapping[str, ArrayLike] | None = None,
    undirected: bool = False,
    train_mask: str | None = None,
    seed: int = 0,
    store_as: Mapping[str, str | torch.dtype] | None = None,
    memory: int | None = None,
) -> PartitionSummary:
    """Write a partition folder, whole or not at all. One that is already there is replaced.

    Give either `data`, a PyG `Data` or `HeteroData`, or `edges` and the features. With `edges` as a
    dict by (source type, relation, destination type) the graph is typed, and the arguments about
    nodes and edges are dicts by type too. See docs/partitioning.md.
    """
    graph: dict[str, Any] = {
        "edges": edges,
        "num_nodes": num_nodes,
        "node_features": node_features,
        "edge_features": edge_features,
    }
    if data is not None:
        for name in (name for name, value in graph.items() if value is not None):
            raise InvalidArgumentError(f"give either data or {name}, not both")
        graph = _from_pyg(data)
    if graph["edges"] is None:
        raise InvalidArgumentError("give either data or edges")
    graph |= {"node_ids": node_ids, "assignment": assignment}

    typed = isinstance(graph["edges"], Mapping)
    for name, value in graph.items():
        only = _EDGE if name.startswith("edge") else _NODE
        graph[name] = (
            _mapping(name, value, "a dict by type, as edges is") if typed else {only: value}
        )

    strings = _string_ids.number_nodes(graph)
    relations = _relations(graph.pop("edges"), graph.pop("edge_features"))
    node_types = [
        (
            _arguments.text("a node type", kind),
            _arguments.optional_integer("num_nodes", graph["num_nodes"].get(kind)),
            _optional_array("node_ids", graph["node_ids"].get(kind)),
            _features("node_features", graph["node_features"].get(kind)),
            _optional_array("assignment", graph["assignment"].get(kind)),
            strings.get(kind),
        )
        for kind in dict.fromkeys(itertools.chain(*graph.values()))
    ]
    graph_id, node_starts, edge_starts, cut_edges, changes = _core.partition(
        _arguments.path(folder),
        typed,
        node_types,
        relations,
        _arguments.integer("parts", parts),
        None if method is None else _arguments.text("method", method),
        _arguments.flag("undirected", undirected),
        None if train_mask is None else _arguments.text("train_mask", train_mask),
        _arguments.integer("seed", seed, unsigned=True),
        {
            _arguments.text("a name in store_as", name): str(dtype).removeprefix("torch.")
            for name, dtype in _mapping("store_as", store_as, "a dict of dtypes by name").items()
        },
        _arguments.optional_integer("memory", memory, unsigned=True),
    )
    for change in changes:
        warnings.warn(change, stacklevel=2)
    return PartitionSummary(
        graph_id, _sizes(node_starts, parts), _sizes(edge_starts, parts), cut_edges
    )
