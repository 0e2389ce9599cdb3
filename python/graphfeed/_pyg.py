"""Fills PyG's data objects from a batch, one node type or relation at a time.

A small request spends much of its time here, so a plain node batch makes few calls to PyTorch or
PyG. If a typed batch's hops are still unread, the binding joins them, by the same rules as here.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor

from graphfeed import _host_copies, _pyg_links, _pyg_stores, _unread
from graphfeed._arguments import EdgeType, refuse
from graphfeed._indexing import pick_rows
from graphfeed._pyg_stores import Store
from graphfeed.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphfeed.batch import TypedBatch

Key = TypeVar("Key", bound=Hashable)

# The name of a loaded tensor, False for none, or None for the default.
Choice = str | Literal[False] | None

# Layers expect these attributes to have a row for each node or edge, so no label may take them.
_LAYER_INPUTS = ("x", "edge_attr", "edge_weight")


def _listed(names: Any) -> str:
    return ", ".join(f'"{name}"' for name in names) or "none was loaded"


def _choose_by_type(
    argument: str, chosen: object, loaded: Mapping[Key, Mapping[str, Tensor]], typed: bool
) -> Mapping[Key, Choice]:
    if chosen is None:
        return {}
    if chosen is False:
        return dict.fromkeys(loaded, False)
    if isinstance(chosen, str):
        choices = {key: chosen for key, tensors in loaded.items() if chosen in tensors}
        if not choices:
            raise refuse(argument, chosen, _listed(sorted(set().union(*loaded.values()))))
        return choices
    valid = "a name, False or None"
    if not isinstance(chosen, Mapping) or (chosen and not typed):
        raise refuse(argument, chosen, f"{valid}, or a dict of those" if typed else valid)
    for key, choice in chosen.items():
        if key not in loaded:
            raise refuse(f"a key of {argument}", key, _listed(loaded))
        if not (choice is None or choice is False or isinstance(choice, str)):
            raise refuse(f"{argument}[{key!r}]", choice, valid)
    return chosen


class Loaded:
    """Puts features and labels into stores, as `x`, `y` and so on, and under their own names."""

    def __init__(self) -> None:
        self._groups: list[tuple[Store, str, Choice, Mapping[str, Tensor]]] = []

    def attach(
        self, store: Store, attribute: str, chosen: Choice, tensors: Mapping[str, Tensor]
    ) -> None:
        argument = "y" if attribute == "edge_label" else attribute
        if chosen is None:
            if not tensors:
                return
            if len(tensors) == 1:
                (chosen,) = tensors
            elif attribute in tensors:
                chosen = attribute
            elif attribute != "edge_attr":
                raise InvalidArgumentError(
                    f"to_pyg needs {argument}= to choose from {_listed(tensors)}, "
                    f"or {argument}=False"
                )
        if chosen is False:
            store[attribute] = None  # Keeps a tensor of this name out.
        elif chosen is not None:
            if chosen not in tensors:
                raise refuse(argument, chosen, _listed(tensors))
            store[attribute] = tensors[chosen]
        self._groups.append((store, attribute, chosen, tensors))

    def add_own_names(self) -> None:
        """Call this last. In a clash, PyG's attributes win, and then tensors not chosen for one."""
        for store, _, chosen, tensors in self._groups:
            for name, tensor in tensors.items():
                if name != chosen:
                    store.setdefault(name, tensor)
        for store, attribute, chosen, tensors in self._groups:
            if isinstance(chosen, str) and (
                attribute in _LAYER_INPUTS or chosen not in _LAYER_INPUTS
            ):
                store.setdefault(chosen, tensors[chosen])
        for store, attribute, chosen, _ in self._groups:
            if chosen is False and store[attribute] is None:
                del store[attribute]


class Nodes:
    """One node type. A batch lists a repeated seed once, where PyG wants a row for each."""

    def __init__(self, batch: TypedBatch, kind: str) -> None:
        self.node_ids = node_ids = batch.node_ids[kind]
        self.seed_index = seed_index = batch.seed_index[kind]
        self.features = batch.features[kind]
        self.seeds = seed_index.numel()
        self.added = added = [hop.num_src[kind] - hop.num_dst[kind] for hop in batch.hops]
        self.distinct_seeds = batch.hops[0].num_dst[kind] if added else node_ids.numel()
        self.repeats = max(self.seeds - self.distinct_seeds, 0)

    def _rows(self, tensor: Tensor) -> Tensor:
        return torch.cat([pick_rows(tensor, self.seed_index), tensor[self.distinct_seeds :]])

    def moved(self, positions: Tensor) -> Tensor:
        """Map positions in `node_ids` to PyG's rows, where each repeat of a seed has a row."""
        if not self.repeats:
            return positions
        table = torch.arange(len(self.node_ids), device=positions.device) + self.repeats
        rows = torch.arange(self.seeds, device=positions.device)
        return table.scatter_reduce(0, self.seed_index, rows, "amin", include_self=False)[positions]

    def fill(self, store: Store, loaded: Loaded, x: Choice) -> None:
        node_ids, features = self.node_ids, self.features
        if self.repeats:
            node_ids = self._rows(node_ids)
            features = {name: self._rows(rows) for name, rows in features.items()}
        store["n_id"] = node_ids
        store["num_nodes"] = node_ids.numel()
        store["num_sampled_nodes"] = [self.distinct_seeds + self.repeats, *self.added]
        loaded.attach(store, "x", x, features)


@dataclass
class Edges:
    """One relation at one hop, in order of destination."""

    edge_index: Tensor
    edge_ids: Tensor | None
    features: Mapping[str, Tensor]
    # For edges on a GPU: a host copy of the destinations of those that may be dropped or repeated.
    leading: Tensor | None = None

    def select(self, chosen: Tensor | slice) -> Edges:
        return Edges(
            self.edge_index[:, chosen],
            None if self.edge_ids is None else self.edge_ids[chosen],
            {name: pick_rows(rows, chosen) for name, rows in self.features.items()},
        )


def _with_edges_for_each_seed(edges: Edges, seeds: Nodes) -> Edges:
    destinations, device = edges.edge_index[1].contiguous(), edges.edge_index.device
    leading = destinations.cpu() if edges.leading is None else edges.leading
    degrees = torch.bincount(leading, minlength=seeds.distinct_seeds)[: seeds.distinct_seeds]
    into_seeds, total = int(degrees.sum()), int(degrees[_host_copies.read(seeds.seed_index)].sum())

    starts = torch.searchsorted(destinations, seeds.seed_index)
    counts = torch.searchsorted(destinations, seeds.seed_index, right=True) - starts
    rows = torch.repeat_interleave(counts, output_size=total)
    within = torch.arange(total, device=device) - (counts.cumsum(0) - counts)[rows]
    into_others = torch.arange(into_seeds, len(destinations), device=device)
    copied = edges.select(torch.cat([starts[rows] + within, into_others]))
    copied.edge_index[1] = torch.cat([rows, seeds.moved(destinations[into_seeds:])])
    return copied


def _first_neighbourhoods(hops: Sequence[Edges], nodes: Tensor) -> list[Edges]:
    """Keep only the first neighbourhood drawn for each node, as PyG has a single edge list."""
    has_edges = torch.zeros_like(nodes, dtype=torch.bool)
    on_host = torch.zeros(len(nodes), dtype=torch.bool, device="cpu")
    can_count = all(edges.leading is not None for edges in hops)
    kept = []
    for edges in hops:
        destinations = edges.edge_index[1]
        is_first = ~has_edges[destinations]
        if can_count and edges.leading is not None:
            leading = edges.leading[~on_host[edges.leading]]
            count = len(destinations) - len(edges.leading) + len(leading)
            chosen = _host_copies.true_positions(is_first, count)
            kept.append(replace(edges.select(chosen), leading=leading))
            on_host[leading] = True
        else:
            kept.append(edges.select(is_first))
        has_edges.index_fill_(0, destinations, True)
    return kept


def _join_ids(parts: list[Tensor]) -> Tensor:
    # An induced or bidirectional subgraph has all its edges in the last hop.
    if len(parts) > 1 and not any(part.numel() for part in parts[:-1]):
        return parts[-1]
    if not parts[0].is_cpu:
        return torch.cat(parts, dim=-1)
    # torch.cat wakes a pool of threads that then spin, on the cores that the samplers need.
    return torch.from_numpy(np.concatenate([part.numpy() for part in parts], axis=-1))


def _fill_edges(
    store: Store, hops: Sequence[Edges], sources: Nodes, destinations: Nodes, layout: str
) -> dict[str, Tensor]:
    """Put one relation's edges into `store`, and return their features."""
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

    indices = [edges.edge_index for edges in kept]
    store["edge_index"] = _join_ids(indices or [sources.node_ids.new_empty((2, 0))])
    store["num_sampled_edges"] = [index.shape[1] for index in indices]
    if edge_ids := [edges.edge_ids for edges in kept if edges.edge_ids is not None]:
        store["e_id"] = _join_ids(edge_ids)
    names = kept[0].features if kept else ()
    return {name: torch.cat([edges.features[name] for edges in kept]) for name in names}


def _join_hops(
    batch: TypedBatch, nodes: Mapping[str, Nodes]
) -> tuple[list[Store], list[dict[str, Tensor]]]:
    """Return each relation's attributes, and each relation's edge features."""
    stores, features = [], []
    for relation in batch.edge_types:
        edges = [
            Edges(
                hop.edge_index[relation],
                hop.edge_ids[relation] if hop.edge_ids else None,
                hop.edge_features[relation],
                _host_copies.find(hop.edge_index[relation]),
            )
            for hop in batch.hops
        ]
        source, _, destination = relation
        store: Store = {}
        stores.append(store)
        features.append(_fill_edges(store, edges, nodes[source], nodes[destination], batch.layout))
    return stores, features


def _join_unread_hops(
    source: _unread.Source, nodes: Mapping[str, Nodes], layout: str
) -> tuple[list[Store], list[dict[str, Tensor]]]:
    """As `_join_hops`, in one call of the binding."""
    described = [
        (own.node_ids.numel(), own.distinct_seeds, own.seed_index if own.repeats else None)
        for own in map(nodes.__getitem__, source.node_types)
    ]
    return source.view.pyg_edges(described, layout == "blocks", "edge_ids" in source.roles)


def convert(
    batch: TypedBatch, x: object, y: object, edge_attr: object, *, triplet: bool, typed: bool
) -> Any:
    """Return a `HeteroData` if `typed`, or else a `Data`."""
    unread_edges = unread_links = None
    whole = batch
    if typed:
        unread_edges = _unread.edges(batch)
        if batch.seed_relations:
            unread_links = None if triplet else _unread.links_with_negatives(batch)
            batch = _unread.only_seed_relations(batch)

    xs = _choose_by_type("x", x, batch.features, typed)
    ys = {} if y is None else _choose_by_type("y", y, whole.labels, typed)
    stores = _pyg_stores.Typed() if typed else _pyg_stores.Untyped()
    loaded = Loaded()

    nodes = {kind: Nodes(batch, kind) for kind in batch.node_ids}
    edges, features = (
        _join_hops(batch, nodes)
        if unread_edges is None
        else _join_unread_hops(unread_edges, nodes, batch.layout)
    )
    attrs: Mapping[EdgeType, Choice] = {}
    if edge_attr is not None:
        by_relation = dict(zip(batch.edge_types, features, strict=True)) if batch.hops else {}
        attrs = _choose_by_type("edge_attr", edge_attr, by_relation, typed)

    for kind, own in nodes.items():
        store = stores.of(kind)
        own.fill(store, loaded, xs.get(kind))
        if batch.node_seeds is not None:
            store["batch"] = batch.node_seeds[kind]
        if unread_links is None and batch.pairs is None:
            store["batch_size"] = own.seeds
            is_masked = kind in batch._masked or "" in batch._masked
            store["input_id"] = (batch.seeds if is_masked else batch.input_index)[kind]
            loaded.attach(store, "y", ys.get(kind), batch.labels[kind])
            if batch.seed_times is not None:
                store["seed_time"] = batch.seed_times[kind]

    edges = stores.add_relations(batch.edge_types, edges)
    if attrs or any(features):
        for relation, store, tensors in zip(batch.edge_types, edges, features, strict=True):
            loaded.attach(store, "edge_attr", attrs.get(relation), tensors)

    joined = None if unread_links is None else unread_links.view.pyg_links()
    for position, relation in enumerate(batch.seed_relations):
        store = stores.of(relation)
        loaded.attach(store, "edge_label", ys.get(relation), batch.labels[relation])
        if joined is None:
            _pyg_links.fill_links(stores.of, batch, relation, triplet)
        else:
            _pyg_links.fill_joined_links(store, batch.input_index[relation], *joined[position])
    loaded.add_own_names()
    return stores.data
