"""A Data or HeteroData, copied into a temporary folder and served from there.

PyG reads attributes when it makes a batch, so a script may change them after making a loader.
The copy of an attribute is therefore used only while the data has the same tensor, unchanged.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

import graphfeed as gf
from graphfeed import tensor_frames
from graphfeed.pyg._folders import temporary_folder
from graphfeed.pyg._marks import Mark, checksum, tensors_in
from graphfeed.pyg._stores import Names, Owner

WEIGHT = "weight_attr"
_DTYPES = {
    getattr(torch, name)
    for name in (
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    )
}

_copies: weakref.WeakValueDictionary[Any, Copy] = weakref.WeakValueDictionary()


def node_stores(data: Any) -> dict[Owner, Any]:
    return dict(data.node_items()) if isinstance(data, HeteroData) else {None: data._store}


def edge_stores(data: Any) -> dict[Owner, Any]:
    return dict(data.edge_items()) if isinstance(data, HeteroData) else {None: data._store}


def stored_name(attribute: str) -> str:
    """The prefix avoids clashes with the attributes that PyG adds to a batch, such as n_id."""
    return f"data.{attribute}"


def _can_be_served(data: Any, store: Any, attribute: str) -> bool:
    value = store[attribute]
    return (
        Mark(value).is_known
        and all(
            type(each) is Tensor
            and each.is_cpu
            and each.dtype in _DTYPES
            and each.numel() > 0
            and not each.requires_grad
            for each in tensors_in(value)
        )
        and data.__cat_dim__(attribute, value, store) == 0
    )


def _edge_index(store: Any) -> Any:
    for name in {"adj", "adj_t"}.intersection(store):
        raise gf.InvalidArgumentError(f"data has {name}, which is not covered; give it edge_index")
    return store.get("edge_index")


def _attributes(data: Any, of_edges: bool, time: str | None) -> dict[Owner, dict[str, Any]]:
    return {
        owner: {
            name: value
            for name, value in store.items()
            if name != "edge_index"
            and (store.is_edge_attr(name) if of_edges else store.is_node_attr(name))
            and (name == time or _can_be_served(data, store, name))
        }
        for owner, store in (edge_stores if of_edges else node_stores)(data).items()
    }


def _without_zeroes(weights: Any) -> Tensor:
    """PyG takes an edge of weight 0 once it has taken all others, and Graphfeed never would."""
    given = torch.as_tensor(weights)
    numbers = given if given.dtype == torch.float64 else given.float()
    return numbers.where(numbers != 0, torch.finfo(numbers.dtype).tiny)


@dataclass
class _Contents:
    """The parts of the data that are copied, by node type or relation."""

    typed: bool
    out_edges: bool
    counts: dict[Owner, int | None]
    edges: dict[Owner, Tensor | None]
    weights: dict[Owner, Any]
    of_nodes: dict[Owner, dict[str, Any]]
    of_edges: dict[Owner, dict[str, Any]]

    def attributes(self) -> dict[tuple[Owner, str], Any]:
        return {
            (owner, name): value
            for by_owner in (self.of_nodes, self.of_edges)
            for owner, own in by_owner.items()
            for name, value in own.items()
        }

    def identity(self) -> tuple[Any, ...]:
        values = tuple(
            tuple((key, Mark(own), checksum(own)) for key, own in each.items() if own is not None)
            for each in (self.edges, self.weights, self.attributes())
        )
        return self.out_edges, tuple(self.counts.items()), tuple(self.edges), values

    def write(self, folder: Path) -> None:
        def named(attributes: dict[Owner, dict[str, Any]]) -> dict[Owner, dict[str, Any]]:
            return {
                owner: {stored_name(name): value for name, value in own.items()}
                for owner, own in attributes.items()
            }

        no_edges = torch.empty(2, 0, dtype=torch.int64)
        edges = {key: no_edges if own is None else own for key, own in self.edges.items()}
        graph: dict[str, Any] = {
            # A folder has at least one relation.
            "edges": edges or {(kind, "none", kind): no_edges for kind in self.counts},
            "num_nodes": self.counts,
            "node_features": named(self.of_nodes),
            "edge_features": named(self.of_edges),
        }
        for key, own in self.weights.items():
            graph["edge_features"][key][WEIGHT] = _without_zeroes(own)
        arguments = {name: own if self.typed else own[None] for name, own in graph.items()}
        gf.partition(folder, out_edges=self.out_edges, **arguments)


class Copy:
    def __init__(self, contents: _Contents) -> None:
        self._folder = temporary_folder(self) / "parts"
        self._graphs: dict[int, gf.Graph] = {}
        attributes = contents.attributes()
        self._marks = {key: Mark(value) for key, value in attributes.items()}
        self._samples = {key: checksum(value, sampled=True) for key, value in attributes.items()}
        contents.write(self._folder)

    def open(self, samplers: int) -> gf.Graph:
        if samplers not in self._graphs:
            self._graphs[samplers] = gf.open(self._folder, num_samplers=samplers)
        return self._graphs[samplers]

    def is_current(self, data: Any, owner: Owner, store: Any, attribute: str) -> bool:
        mark = self._marks.get((owner, attribute))
        return (
            mark is not None
            and attribute in store
            and mark == Mark(store[attribute])
            and _can_be_served(data, store, attribute)
            and checksum(store[attribute], sampled=True) == self._samples[owner, attribute]
        )

    def current_names(self, data: Any, graph: gf.Graph) -> tuple[Names, Names]:
        """The stored features of nodes, and of edges, that still equal the data's attributes."""

        def among(stores: dict[Owner, Any], stored: Any) -> Names:
            current = {
                (owner, stored_name(name))
                for owner, name in self._marks
                if owner in stores and self.is_current(data, owner, stores[owner], name)
            }
            return {
                owner: [
                    name
                    for name in stored(owner)
                    if (owner, tensor_frames.attribute_of(name)) in current
                ]
                for owner in dict.fromkeys(owner for owner, _ in self._samples if owner in stores)
            }

        of_nodes = among(node_stores(data), graph.node_features)
        return of_nodes, among(edge_stores(data), graph.edge_features)


def copy_of(data: Any, time: str | None, weight: str | None, out_edges: bool) -> Copy:
    """Return a served copy of the data. Loaders of the same tensors share one copy."""
    contents = _Contents(
        isinstance(data, HeteroData),
        out_edges,
        {kind: store.num_nodes for kind, store in node_stores(data).items()},
        {key: _edge_index(store) for key, store in edge_stores(data).items()},
        {key: store[weight] for key, store in edge_stores(data).items() if weight in store},
        _attributes(data, False, time),
        _attributes(data, True, time),
    )
    if time is not None and all(name != time for _, name in contents.attributes()):
        raise gf.InvalidArgumentError(
            f"time_attr is {time!r}, and data has no such attribute of its nodes or edges"
        )
    counts = [(len(own), edge_stores(data)[key].num_edges) for key, own in contents.weights.items()]
    if weight is not None and (not counts or any(rows != edges for rows, edges in counts)):
        raise gf.InvalidArgumentError(
            f"weight_attr is {weight!r}, and data has no such attribute with a row for each edge"
        )
    identity = contents.identity()
    if (copy := _copies.get(identity)) is None:
        _copies[identity] = copy = Copy(contents)
    return copy
