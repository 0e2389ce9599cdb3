"""Converts Graphfeed's batches to the outputs of PyG's samplers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
import torch_geometric.sampler as pyg
from torch import Tensor

import graphfeed as gf
from graphfeed.pyg._copies import edge_stores, node_stores
from graphfeed.pyg._stores import Names, Owner

# `to_pyg` sets these attributes itself, so a feature with such a name is fetched separately.
_OWN = ("n_id", "e_id", "batch", "batch_size", "input_id", "seed_time", "num_nodes", "edge_index")


@dataclass
class Query:
    """A request, and the metadata that PyG attaches to the sampler's output."""

    request: gf.Request
    metadata: Any
    batch_of_seed: Tensor | None = None  # For links: PyG's `batch` value for each seed.


@dataclass
class Loaded:
    """The rows and edge indexes that arrived with a sample, kept as the output's `loaded`."""

    node_rows: dict[Owner, dict[str, Tensor]] = field(default_factory=dict)
    edge_rows: dict[Owner, dict[str, Tensor]] = field(default_factory=dict)
    edge_index: dict[Owner, Tensor] = field(default_factory=dict)


def _choice(attribute: str, names: Names, typed: bool) -> Any:
    """Have `to_pyg` give each feature under its own name, and no other."""
    chosen = {owner: attribute in own and attribute for owner, own in names.items() if own}
    return (chosen or None) if typed else chosen.get(None)


def _rows(stores: dict[Owner, Any], names: Names) -> dict[Owner, dict[str, Tensor]]:
    return {
        owner: {
            name: stores[owner][name] for name in own if name in stores[owner] and name not in _OWN
        }
        for owner, own in names.items()
    }


def _repeats_a_seed(batch: gf.TypedBatch) -> bool:
    return any(len(own) > batch.hops[0].num_dst[kind] for kind, own in batch.seeds.items())


def convert(query: Query, batch: Any, options: dict[str, Any], dtype: torch.dtype) -> Any:
    """`options` are those of the sampler that made the batch."""
    typed = isinstance(batch, gf.TypedBatch)
    of_nodes, of_edges = options["features"], options["edge_features"] if batch.hops else {}
    data = batch.to_pyg(
        x=_choice("x", of_nodes, typed), edge_attr=_choice("edge_attr", of_edges, typed)
    )
    nodes, edges = node_stores(data), edge_stores(data)
    indexes = {key: store["edge_index"].to(dtype) for key, store in edges.items()}
    if typed and options["subgraph"] == "bidirectional" and not _repeats_a_seed(batch):
        # PyG lists reverse edges in the order of their forward edges.
        for source, name, destination in list(indexes):
            if (destination, f"rev_{name}", source) in indexes:
                indexes[destination, f"rev_{name}", source] = indexes[
                    source, name, destination
                ].flip(0)

    def seeds_of(store: Any) -> Any:
        own = store["batch"]
        return (own if query.batch_of_seed is None else query.batch_of_seed[own]).to(dtype)

    def ids_of(store: Any) -> Any:
        return store["e_id"] if batch.hops else torch.empty(0, dtype=torch.int64)

    fields: dict[str, Any] = {
        "node": {kind: store["n_id"].to(dtype) for kind, store in nodes.items()},
        "row": {key: index[0] for key, index in indexes.items()},
        "col": {key: index[1] for key, index in indexes.items()},
        "edge": {
            key: ids_of(store) if options["edge_ids"] else None for key, store in edges.items()
        },
    }
    if options["disjoint"]:
        fields["batch"] = {kind: seeds_of(store) for kind, store in nodes.items()}
    if options["subgraph"] == "directional":
        for name, stores in (("num_sampled_nodes", nodes), ("num_sampled_edges", edges)):
            fields[name] = {owner: store[name] for owner, store in stores.items()}
    out = (
        pyg.HeteroSamplerOutput(**fields)
        if typed
        else pyg.SamplerOutput(**{name: own[None] for name, own in fields.items()})
    )
    out.metadata = query.metadata
    out.loaded = Loaded(_rows(nodes, of_nodes), _rows(edges, of_edges), indexes)
    return out
