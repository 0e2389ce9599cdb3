"""A served graph as PyG's FeatureStore and GraphStore."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import torch
import torch_geometric.data as pyg

import graphfeed as gf
from graphfeed import tensor_frames

# A node type or a relation. Both are None on an untyped graph, as in PyG.
Owner = Any
# The names of stored features, by node type or relation.
Names = dict[Owner, list[str]]
Wanted = Sequence[str] | Mapping[Any, Sequence[str]] | None


def node_types(graph: gf.Graph) -> list[Owner]:
    return list(graph.node_types) if graph.typed else [None]


def relations(graph: gf.Graph) -> list[Owner]:
    return list(graph.edge_types) if graph.typed else [None]


def find_relation(graph: gf.Graph, given: Any) -> Owner:
    """PyG takes a triple, the end types alone, or the name alone."""
    key = given if isinstance(given, str) else tuple(given)
    found = [each for each in graph.edge_types if key in (each, each[::2], each[1])]
    if len(found) != 1:
        raise gf.InvalidArgumentError(
            f"{given!r} names {len(found)} relations (valid: one of {graph.edge_types})"
        )
    return found[0] if graph.typed else None


def _choose(what: str, stored: Names, wanted: Wanted) -> Names:
    if wanted is None:
        return stored
    for owner in wanted.keys() - stored.keys() if isinstance(wanted, Mapping) else ():
        raise gf.InvalidArgumentError(f"a key of {what} is {owner!r} (valid: {list(stored)})")
    chosen: Names = {owner: [] for owner in stored}
    groups = (
        [([key], own) for key, own in wanted.items()]
        if isinstance(wanted, Mapping)
        else [(list(stored), wanted)]
    )
    for owners, attributes in groups:
        parts = [
            (tensor_frames.attribute_of(name), owner, name)
            for owner in owners
            for name in stored[owner]
        ]
        for attribute in [attributes] if isinstance(attributes, str) else attributes:
            if attribute not in (valid := sorted({own for own, _, _ in parts})):
                raise gf.InvalidArgumentError(f"{what} has {attribute!r} (valid: {valid})")
            for own, owner, name in parts:
                if own == attribute:
                    chosen[owner].append(name)
    return chosen


def _connected(kind: type, address: str, version: int, *arguments: Any) -> Any:
    return kind(gf.connect(address, version=version), *arguments)


def _require_graph(graph: object) -> gf.Graph:
    if not isinstance(graph, gf.Graph):
        raise gf.InvalidArgumentError(
            f"the graph is {type(graph)} (valid: what gf.open or gf.connect returned)"
        )
    return graph


def _refuse_change(*_: Any) -> NoReturn:
    raise gf.InvalidArgumentError(
        "a served graph is changed with gf.append, and rows that training writes go in graph.table"
    )


class FeatureStore(pyg.FeatureStore):  # type: ignore[misc]
    """A read-only PyG `FeatureStore` that fetches rows by ID from a graph's servers.

    See docs/guides/pyg.md#pygs-own-loaders.

    Args:
        graph: An open graph, from `gf.open` or `gf.connect`.
        features: The node features to offer, as a list of names or as lists by node type. By
            default, all stored ones.
        edge_features: The edge features to offer, as a list of names or as lists by relation. By
            default, all stored ones.
    """

    _put_tensor = _remove_tensor = _refuse_change

    def __init__(
        self, graph: gf.Graph, features: Wanted = None, edge_features: Wanted = None
    ) -> None:
        super().__init__()
        self.graph = _require_graph(graph)
        self.features, self.edge_features = features, edge_features
        of_nodes = {kind: list(graph.node_features(kind)) for kind in node_types(graph)}
        of_edges = {key: list(graph.edge_features(key)) for key in relations(graph)}
        self.node_names = _choose("features", of_nodes, features)
        self.edge_names = _choose("edge_features", of_edges, edge_features)

    def __reduce__(self) -> tuple[Any, ...]:
        graph = self.graph
        return _connected, (
            type(self),
            graph.address,
            graph.version,
            self.features,
            self.edge_features,
        )

    def _parts(self, attr: Any) -> dict[str, gf.Feature]:
        owner = attr.group_name
        for names, find in (
            (self.node_names, self.graph.node_feature),
            (self.edge_names, self.graph.edge_feature),
        ):
            own = [
                name
                for name in names.get(owner, ())
                if tensor_frames.attribute_of(name) == attr.attr_name
            ]
            if own:
                return {name: find(name, owner) for name in own}
        return {}

    def _get_tensor(self, attr: Any) -> Any:
        index = slice(None) if attr.index is None else attr.index
        rows = {name: feature[index] for name, feature in self._parts(attr).items()}
        return tensor_frames.join(rows).get(attr.attr_name)

    def _get_tensor_size(self, attr: Any) -> tuple[int, ...] | None:
        feature = next(iter(self._parts(attr).values()), None)
        return None if feature is None else tuple(feature.shape)

    def get_all_tensor_attrs(self) -> list[Any]:
        """List the features that the store offers. An untyped graph lists only its nodes'."""
        # PyG's loaders treat every attribute of an untyped graph as a node attribute.
        names = self.node_names | (self.edge_names if self.graph.typed else {})
        return [
            pyg.TensorAttr(owner, attribute)
            for owner, own in names.items()
            for attribute in dict.fromkeys(map(tensor_frames.attribute_of, own))
        ]


class GraphStore(pyg.GraphStore):  # type: ignore[misc]
    """A read-only PyG `GraphStore` that lists a graph's relations and their sizes.

    The edges stay on the servers, so sample them with `graphfeed.pyg.NeighborSampler`. Asking the
    store for a relation's edges raises `InvalidArgumentError`.

    Args:
        graph: An open graph, from `gf.open` or `gf.connect`.
    """

    _put_edge_index = _remove_edge_index = _refuse_change

    def __init__(self, graph: gf.Graph) -> None:
        super().__init__()
        self.graph = _require_graph(graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return _connected, (type(self), self.graph.address, self.graph.version)

    def _get_edge_index(self, edge_attr: Any) -> NoReturn:
        raise gf.InvalidArgumentError(
            "this would bring all of a relation's edges into the trainer; sample with "
            "graphfeed.pyg.NeighborSampler, and for all edges as links use "
            "graphfeed.pyg.LinkNeighborLoader"
        )

    def get_all_edge_attrs(self) -> list[Any]:
        """List the relations, each with the numbers of nodes of its two end types."""
        count = functools.cache(self.graph.num_nodes)
        return [
            pyg.EdgeAttr(key, "csc", size=(count(source), count(destination)))
            for key, (source, _, destination) in zip(
                relations(self.graph), self.graph.edge_types, strict=True
            )
        ]


class StoredEnds:
    """Stands in for a relation's edge_index in PyG's LinkLoader, and fetches it batch by batch."""

    def __init__(self, store: GraphStore, relation: Owner, side: int | None = None) -> None:
        self._store, self._relation, self._side = store, relation, side

    def size(self, dim: int) -> int:
        return (2, self._store.graph.num_edges(self._relation))[dim]

    def clone(self) -> StoredEnds:
        return self

    cpu = clone

    def __getitem__(self, index: Any) -> StoredEnds | torch.Tensor:
        if self._side is None:
            return StoredEnds(self._store, self._relation, index)
        return self._store.graph.find_edges(index, self._relation)[self._side]
