"""Turns a sampler's output into the Data or HeteroData that PyG's loaders return."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader.utils import index_select
from torch_geometric.sampler import HeteroSamplerOutput

from graphfeed import tensor_frames
from graphfeed.pyg._copies import Copy, edge_stores, node_stores, stored_name
from graphfeed.pyg._outputs import Loaded
from graphfeed.pyg._stores import FeatureStore, Owner


class Sample:
    """A sampler's output, whose fields are read by node type or relation, typed or not."""

    def __init__(self, out: Any, loaded: Loaded) -> None:
        self.out, self.loaded = out, loaded
        self.typed = isinstance(out, HeteroSamplerOutput)

    def get(self, field: str, owner: Owner) -> Any:
        value = getattr(self.out, field)
        return value.get(owner) if self.typed and value is not None else value

    def edge_index(self, key: Owner) -> Tensor:
        if key in self.loaded.edge_index:
            return self.loaded.edge_index[key]
        if self.get("row", key) is None:
            return torch.empty(2, 0, dtype=torch.int64)
        return torch.stack([self.get("row", key), self.get("col", key)])

    def add_own_attributes(self, batch: Any) -> None:
        for kind, store in node_stores(batch).items():
            if "n_id" not in store:
                store["n_id"] = self.get("node", kind)
            for field in ("batch", "num_sampled_nodes"):
                if not self.typed or self.get(field, kind) is not None:
                    store[field] = self.get(field, kind)
        for key, store in edge_stores(batch).items():
            if "e_id" not in store:
                store["e_id"] = self.get("edge", key)
            store["num_sampled_edges"] = self.get("num_sampled_edges", key)


def from_data(data: Any, served: Copy, sample: Sample) -> Any:
    """Build the batch, gathering from `data` any rows that were not loaded or have changed."""
    batch = copy.copy(data)

    def pick(owner: Owner, store: Any, name: str, ids: Tensor, loaded: dict[str, Any]) -> Any:
        if stored_name(name) in loaded and served.is_current(data, owner, store, name):
            return loaded[stored_name(name)]
        value = store[name]
        where = (
            value.device if isinstance(value, Tensor) or tensor_frames.is_frame(value) else "cpu"
        )
        return index_select(value, ids.to(where), data.__cat_dim__(name, value, store))

    no_ids = torch.empty(0, dtype=torch.int64)
    for (kind, store), own in zip(
        node_stores(data).items(), node_stores(batch).values(), strict=True
    ):
        ids = no_ids if sample.get("node", kind) is None else sample.get("node", kind)
        loaded = tensor_frames.join(sample.loaded.node_rows.get(kind, {}))
        for name in store:
            if name == "num_nodes":
                own[name] = len(ids)
            elif store.is_node_attr(name):
                own[name] = pick(kind, store, name, ids, loaded)
    for (key, store), own in zip(
        edge_stores(data).items(), edge_stores(batch).values(), strict=True
    ):
        ids = no_ids if sample.get("row", key) is None else sample.get("edge", key)
        loaded = tensor_frames.join(sample.loaded.edge_rows.get(key, {}))
        for name in store:
            if name == "edge_index":
                own[name] = sample.edge_index(key).to(store[name].device)
            elif store.is_edge_attr(name):
                own[name] = None if ids is None else pick(key, store, name, ids, loaded)
    sample.add_own_attributes(batch)
    return batch


def from_servers(features: FeatureStore, sample: Sample, kind_of_batch: type | None) -> Any:
    """Build the batch, fetching from the servers any rows that were not loaded with it."""
    graph = features.graph
    batch = (kind_of_batch or (HeteroData if sample.typed else Data))()

    def fill(store: Any, names: list[str], loaded: dict[str, Tensor], fetch: Any) -> None:
        rows = {name: loaded[name] if name in loaded else fetch(name) for name in names}
        store.update(tensor_frames.join(rows))

    for key, names in features.edge_names.items():
        store = batch[key] if sample.typed else batch._store
        store["edge_index"] = sample.edge_index(key)
        if (ids := sample.get("edge", key)) is not None:
            fill(
                store,
                names,
                sample.loaded.edge_rows.get(key, {}),
                lambda name, key=key, ids=ids: graph.edge_feature(name, key)[ids],
            )
    for kind, names in features.node_names.items():
        store, ids = batch[kind] if sample.typed else batch._store, sample.get("node", kind)
        store["num_nodes"] = len(ids)
        fill(
            store,
            names,
            sample.loaded.node_rows.get(kind, {}),
            lambda name, kind=kind, ids=ids: graph.node_feature(name, kind)[ids],
        )
    sample.add_own_attributes(batch)
    return batch


def _store(batch: Any, owner: Owner) -> Any:
    return batch if owner is None else batch[owner]


def add_node_seeds(batch: Any, kind: Owner, metadata: Any) -> None:
    store = _store(batch, kind)
    store.input_id, store.seed_time = metadata
    store.batch_size = len(store.input_id)


def add_link_seeds(batch: Any, relation: Owner, metadata: Any, are_triplets: bool) -> None:
    store = _store(batch, relation)
    store.input_id, *rest = metadata
    if not are_triplets:
        store.edge_label_index, store.edge_label, store.edge_label_time = rest
        return
    sources, destinations = (_store(batch, relation and relation[side]) for side in (0, 2))
    sources.src_index, destinations.dst_pos_index, destinations.dst_neg_index, times = rest
    sources.seed_time = destinations.seed_time = times
    store.edge_label_index = store.edge_label_time = None
