"""Turns the arrays that `partition` and `append` are given into the partitioner's input."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _string_ids, _times, tensor_frames
from graphfeed._arguments import ArrayLike
from graphfeed.errors import InvalidArgumentError

Edges = tuple[ArrayLike, ArrayLike] | ArrayLike
Features = Mapping[str, ArrayLike]

NODE = "node"
EDGE = (NODE, "edge", NODE)


def _from_pyg(data: Any, only_new: bool) -> dict[str, Any]:
    if not hasattr(data, "node_stores"):
        raise _arguments.refuse(
            "data", type(data), "PyG's Data or HeteroData, a GRAPH.yaml, or a table of edges"
        )

    def tensors(store: Any, names: list[str]) -> dict[str, Any]:
        kept = [name for name in store if name in names and name != "edge_index"]
        # RandomLinkSplit's labels belong to its links, even if there is one for each edge.
        kept = [name for name in kept if name != "edge_label" or "edge_label_index" not in store]
        return {name: store[name] for name in kept if can_be_stored(store, name)}

    def can_be_stored(store: Any, name: str) -> bool:
        value = store[name]
        if tensor_frames.is_frame(value):
            return not value.is_empty
        # For a tensor such as edge_label_index, PyG counts the columns and not the rows.
        return isinstance(value, torch.Tensor | np.ndarray) and (
            value.ndim == 1 or data.__cat_dim__(name, value, store) == 0
        )

    def edge_index(store: Any) -> Any:
        if only_new and "edge_index" not in store and "adj_t" not in store:
            return None
        if "edge_index" not in store:
            raise InvalidArgumentError("data has no edge_index; Graphfeed does not read adj_t")
        return store.edge_index

    def node_count(store: Any) -> int | None:
        has_rows = bool(store.node_attrs())
        is_known = (
            "num_nodes" in store and not has_rows if only_new else "num_nodes" in store or has_rows
        )
        return store.num_nodes if is_known else None

    if not hasattr(data, "edge_types"):
        (store,) = data.node_stores
        graph: dict[str, Any] = {
            "edges": edge_index(store),
            "num_nodes": node_count(store) if only_new else store.num_nodes,
            "node_features": tensors(store, store.node_attrs()),
            "edge_features": tensors(store, store.edge_attrs()),
        }
        _warn_of_left_out([(store, {**graph["node_features"], **graph["edge_features"]})])
        return graph
    of_nodes = {key: tensors(store, store.node_attrs()) for key, store in data.node_items()}
    of_edges = {key: tensors(store, store.edge_attrs()) for key, store in data.edge_items()}
    _warn_of_left_out([(data[key], kept) for key, kept in (of_nodes | of_edges).items()])
    return {
        "edges": {
            key: ends for key, store in data.edge_items() if (ends := edge_index(store)) is not None
        },
        "num_nodes": {key: node_count(store) for key, store in data.node_items()},
        "node_features": of_nodes,
        "edge_features": of_edges,
    }


def _warn_of_left_out(stores: list[tuple[Any, Mapping[str, Any]]]) -> None:
    names = {
        name
        for store, kept in stores
        for name, value in store.items()
        if name not in kept and name != "edge_index" and not isinstance(value, int | float | str)
    }
    if names:
        _arguments.warn(
            f"data has {', '.join(sorted(map(repr, names)))}, which is left out: only tensors with "
            "a row for each node or edge are stored"
        )


def with_data(data: Any, graph: dict[str, Any], *, only_new: bool = False) -> dict[str, Any]:
    """Return the arguments that PyG's `data` stands for, or those in `graph` if it is None.

    `only_new` is for an append, where `data` has only the new rows, so their number is not the
    number of nodes.
    """
    if data is None:
        return graph
    for name in (name for name, value in graph.items() if value is not None):
        raise InvalidArgumentError(f"give either data or {name}, not both")
    return _from_pyg(data, only_new)


def mapping(what: str, value: Any, valid: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise _arguments.refuse(what, value, valid)
    return value or {}


def rows_of(what: str, given: Any) -> tuple[Any, str | None]:
    index: Any = getattr(given, "index", None)
    if getattr(index, "name", None) is not None and not np.array_equal(index, range(len(given))):
        _arguments.warn(
            f"{what} has the index {index.name!r}, and its rows go by position; to match them "
            "to nodes by that index, pass a frame in gf.Source"
        )
    return _times.rows_of(what, given)


def with_frames_split(given: Any, stored: Mapping[str, Sequence[int]] | None = None) -> Any:
    if not isinstance(given, Mapping):
        return given
    arrays: dict[Any, Any] = {}
    for name, rows in given.items():
        arrays |= (
            tensor_frames.split(name, rows, stored)
            if tensor_frames.is_frame(rows)
            else {name: rows}
        )
    return arrays


def features_of(what: str, given: Any) -> list[tuple[str, Any, Any, Any]]:
    arrays = with_frames_split(mapping(what, given, "a dict of arrays by name"))
    return [
        (
            _arguments.text(f"a name in {what}", name),
            *rows_of(f'{what}["{name}"]', rows),
            None,
        )
        for name, rows in arrays.items()
    ]


def stored_dtypes(store_as: Any) -> dict[str, str]:
    return {
        _arguments.text("a name in store_as", name): str(dtype).removeprefix("torch.")
        for name, dtype in mapping("store_as", store_as, "a dict of dtypes by name").items()
    }


def _optional_array(what: str, value: Any) -> Any:
    return None if value is None else _arguments.array(what, value)


def by_relation(edges: Mapping[Any, Any], features: Mapping[Any, Any]) -> dict[Any, Any]:
    """Key the features by the triples of `edges`, as they may be keyed by a name alone."""
    for key in edges:
        if isinstance(key, str):
            raise _arguments.refuse("a key of edges", key, "(source type, name, destination type)")
    matched = {}
    for key, given in features.items():
        matches = [
            relation for relation in edges if key in (relation, _arguments.relation(relation)[1])
        ]
        if len(matches) != 1 or matches[0] in matched:
            raise _arguments.refuse(
                "a key of edge_features", key, f"each of {list(edges)} at most once"
            )
        matched[matches[0]] = given
    return matched


def _relations(edges: Mapping[Any, Any], features: Mapping[Any, Any]) -> list[Any]:
    matched = by_relation(edges, features)
    return [
        (
            _arguments.relation(key),
            *map(
                _arguments.array,
                ("the sources", "the destinations"),
                _arguments.ends("edges", ends),
            ),
            features_of("edge_features", matched.get(key)),
        )
        for key, ends in edges.items()
    ]


def convert(
    graph: dict[str, Any], *, has_stored_nodes: bool = False
) -> tuple[list[Any], list[Any]]:
    """Return the node types and the relations. Each of `graph`'s arguments is a dict by type."""
    graph = {name: value for name, value in graph.items() if name != "nodes"}
    strings = _string_ids.number_nodes(graph, has_stored_nodes=has_stored_nodes)
    relations = _relations(graph.pop("edges"), graph.pop("edge_features"))
    node_types = [
        (
            _arguments.text("a node type", kind),
            _arguments.optional_integer("num_nodes", graph["num_nodes"].get(kind)),
            _optional_array("node_ids", graph["node_ids"].get(kind)),
            features_of("node_features", graph["node_features"].get(kind)),
            _optional_array("assignment", graph["assignment"].get(kind)),
            strings.get(kind),
        )
        for kind in dict.fromkeys(itertools.chain(*graph.values(), strings))
    ]
    return node_types, relations
