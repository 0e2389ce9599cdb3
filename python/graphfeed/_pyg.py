"""Fills PyG's data objects from a batch, one node type or relation at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from graphfeed import _pyg_links
from graphfeed._arguments import refuse
from graphfeed._indexing import pick_rows
from graphfeed.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphfeed.batch import TypedBatch

Key = TypeVar("Key", bound=Hashable)


def _listed(names: Any) -> str:
    return ", ".join(f'"{name}"' for name in names) or "none was loaded"


def _choose_by_type(
    argument: str,
    chosen: str | Mapping[Key, str] | None,
    loaded: Mapping[Key, Mapping[str, Tensor]],
) -> Mapping[Key, str]:
    if chosen is None:
        return {}
    if isinstance(chosen, str):
        choices = {key: chosen for key, tensors in loaded.items() if chosen in tensors}
        if not choices:
            raise refuse(argument, chosen, _listed(sorted(set().union(*loaded.values()))))
        return choices
    for key in chosen.keys() - loaded.keys():
        raise refuse(f"a key of {argument}", key, _listed(loaded))
    return chosen


def _attach(store: Any, attribute: str, chosen: str | None, tensors: Mapping[str, Tensor]) -> None:
    """Set `attribute` to the chosen tensor, and keep the others under their own names."""
    argument = "y" if attribute == "edge_label" else attribute
    if chosen is None and len(tensors) == 1:
        (chosen,) = tensors
    elif chosen is None and attribute in tensors:
        chosen = attribute
    elif chosen is None and tensors and attribute != "edge_attr":
        raise InvalidArgumentError(f"to_pyg needs {argument}= to choose from {_listed(tensors)}")
    if chosen is not None:
        if chosen not in tensors:
            raise refuse(argument, chosen, _listed(tensors))
        store[attribute] = tensors[chosen]
    for name, tensor in tensors.items():
        if name != chosen and name not in store:
            store[name] = tensor


class Nodes:
    """One node type. A batch lists a repeated seed once, where PyG wants a row for each."""

    def __init__(self, batch: TypedBatch, kind: str) -> None:
        self.node_ids = node_ids = batch.node_ids[kind]
        self.seed_index = seed_index = batch.seed_index[kind]
        self.features = batch.features[kind]
        self.counts = counts = [(hop.num_dst[kind], hop.num_src[kind]) for hop in batch.hops]
        self.distinct_seeds = counts[0][0] if counts else len(node_ids)
        self.repeats = max(len(seed_index) - self.distinct_seeds, 0)

    def _rows(self, tensor: Tensor) -> Tensor:
        if not self.repeats:
            return tensor
        return torch.cat([pick_rows(tensor, self.seed_index), tensor[self.distinct_seeds :]])

    def moved(self, positions: Tensor) -> Tensor:
        """Where positions in `node_ids` are once each seed has a row."""
        if not self.repeats:
            return positions
        table = torch.arange(len(self.node_ids), device=positions.device) + self.repeats
        rows = torch.arange(len(self.seed_index), device=positions.device)
        return table.scatter_reduce(0, self.seed_index, rows, "amin", include_self=False)[positions]

    def fill(self, store: Any, x: str | None) -> None:
        store.n_id = self._rows(self.node_ids)
        store.num_nodes = len(store.n_id)
        store.num_sampled_nodes = [
            self.distinct_seeds + self.repeats,
            *(after - before for before, after in self.counts),
        ]
        _attach(store, "x", x, {name: self._rows(rows) for name, rows in self.features.items()})


@dataclass
class Edges:
    """One relation at one hop, in order of destination."""

    edge_index: Tensor
    edge_ids: Tensor | None
    features: Mapping[str, Tensor]

    def select(self, chosen: Tensor | slice) -> Edges:
        return Edges(
            self.edge_index[:, chosen],
            None if self.edge_ids is None else self.edge_ids[chosen],
            {name: pick_rows(rows, chosen) for name, rows in self.features.items()},
        )


def _with_edges_for_each_seed(edges: Edges, seeds: Nodes) -> Edges:
    degrees = torch.bincount(edges.edge_index[1], minlength=seeds.distinct_seeds)
    starts = (degrees.cumsum(0) - degrees)[seeds.seed_index]
    counts = degrees[seeds.seed_index]
    rows = torch.repeat_interleave(counts)
    within = torch.arange(len(rows), device=rows.device) - (counts.cumsum(0) - counts)[rows]
    into_others = (edges.edge_index[1] >= seeds.distinct_seeds).nonzero().flatten()
    copied = edges.select(torch.cat([starts[rows] + within, into_others]))
    copied.edge_index[1] = torch.cat([rows, seeds.moved(edges.edge_index[1, into_others])])
    return copied


def _first_neighbourhoods(hops: Sequence[Edges], nodes: Tensor) -> list[Edges]:
    """One edge list has room for one neighbourhood a node."""
    has_edges = torch.zeros_like(nodes, dtype=torch.bool)
    kept = []
    for edges in hops:
        kept.append(edges.select(~has_edges[edges.edge_index[1]]))
        has_edges[edges.edge_index[1]] = True
    return kept


def _join_ids(parts: Sequence[Tensor]) -> Tensor:
    if not parts[0].is_cpu:
        return torch.cat(list(parts), dim=-1)
    # torch.cat wakes a pool of threads that then spin, on the cores that the samplers need.
    return torch.from_numpy(np.concatenate([part.numpy() for part in parts], axis=-1))


def _fill_edges(
    store: Any,
    hops: Sequence[Edges],
    sources: Nodes,
    destinations: Nodes,
    layout: str,
    edge_attr: str | None,
) -> None:
    kept = _first_neighbourhoods(hops, destinations.node_ids) if layout == "blocks" else hops
    if destinations.repeats:
        kept = [_with_edges_for_each_seed(edges, destinations) for edges in kept]
    if sources.repeats:
        kept = [
            replace(
                edges,
                edge_index=torch.stack([sources.moved(edges.edge_index[0]), edges.edge_index[1]]),
            )
            for edges in kept
        ]

    no_edges = sources.node_ids.new_empty((2, 0))
    store.edge_index = _join_ids([no_edges, *(edges.edge_index for edges in kept)])
    store.num_sampled_edges = [edges.edge_index.size(1) for edges in kept]
    if edge_ids := [edges.edge_ids for edges in kept if edges.edge_ids is not None]:
        store.e_id = _join_ids(edge_ids)
    names = kept[0].features if kept else {}
    features = {name: torch.cat([edges.features[name] for edges in kept]) for name in names}
    _attach(store, "edge_attr", edge_attr, features)


def fill(
    store_of: Callable[[Any], Any], batch: TypedBatch, x: Any, y: Any, edge_attr: Any, triplet: bool
) -> None:
    """`store_of` gives the data's store for a node type or a relation."""
    xs, ys = _choose_by_type("x", x, batch.features), _choose_by_type("y", y, batch.labels)
    nodes = {kind: Nodes(batch, kind) for kind in batch.node_ids}
    for kind, own in nodes.items():
        store = store_of(kind)
        own.fill(store, xs.get(kind))
        if batch.node_seeds is not None:
            store.batch = batch.node_seeds[kind]
        if batch.pairs is None:
            store.batch_size = len(own.seed_index)
            store.input_id = batch.input_index[kind]
            _attach(store, "y", ys.get(kind), batch.labels[kind])
            if batch.seed_times is not None:
                store.seed_time = batch.seed_times[kind]

    loaded = batch.hops[0].edge_features if batch.hops else {}
    attrs = _choose_by_type("edge_attr", edge_attr, loaded)
    for relation in batch.edge_types:
        edges = [
            Edges(
                hop.edge_index[relation],
                hop.edge_ids[relation] if hop.edge_ids else None,
                hop.edge_features[relation],
            )
            for hop in batch.hops
        ]
        source, _, destination = relation
        _fill_edges(
            store_of(relation),
            edges,
            nodes[source],
            nodes[destination],
            batch.layout,
            attrs.get(relation),
        )
    for relation in batch.seed_relations:
        _attach(store_of(relation), "edge_label", ys.get(relation), batch.labels[relation])
        _pyg_links.fill_links(store_of, batch, relation, triplet)
