"""The forms that a loader's `data` argument may take."""

import os
from typing import Any

import torch
import torch_geometric.data as pyg

import graphfeed as gf
from graphfeed.pyg._stores import FeatureStore, GraphStore, Wanted


def count_samplers(num_workers: int) -> int:
    """`num_workers=0` still needs samplers, because the trainer never samples."""
    return min(num_workers, len(os.sched_getaffinity(0))) if num_workers > 0 else 2


def is_in_memory(data: Any) -> bool:
    return isinstance(data, pyg.Data | pyg.HeteroData)


def is_served(data: Any) -> bool:
    return not is_in_memory(data) and isinstance(data[1], GraphStore)


def resolve(data: Any, samplers: int, features: Wanted = None, edge_features: Wanted = None) -> Any:
    """Return a Data or HeteroData as it is, and anything else as a pair of stores."""
    if isinstance(data, str | os.PathLike):
        data = gf.open(data, num_samplers=samplers)
    if isinstance(data, gf.Graph):
        return FeatureStore(data, features, edge_features), GraphStore(data)
    if features is not None or edge_features is not None:
        raise gf.InvalidArgumentError(
            "features and edge_features choose among those of a folder or an open graph; leave "
            "them out with a Data or a FeatureStore, whose batches have every attribute"
        )
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if is_in_memory(data) or (
        is_pair and isinstance(data[0], pyg.FeatureStore) and isinstance(data[1], pyg.GraphStore)
    ):
        return data
    raise gf.InvalidArgumentError(
        f"data is {type(data)} (valid: a Data, a HeteroData, a partition folder, an open graph, "
        "or a FeatureStore and a GraphStore)"
    )


def read_edges(stores: Any, time: str | None) -> Any:
    """Return the edges and times of another library's stores, as a Data or HeteroData."""
    features, graph = stores
    sizes = {attr.edge_type: attr.size for attr in graph.get_all_edge_attrs()}
    typed = list(sizes) != [None]
    data = pyg.HeteroData() if typed else pyg.Data()
    sources, destinations, _ = graph.coo()
    if not typed:
        data.edge_index, data.num_nodes = torch.stack([sources, destinations]), max(sizes[None])
    for key in sizes if typed else ():
        data[key].edge_index = torch.stack([sources[key], destinations[key]])
        for kind in key[::2]:
            data[kind].num_nodes = pyg.remote_backend_utils.num_nodes(features, graph, kind)
    for attr in features.get_all_tensor_attrs():
        if attr.attr_name == time:
            (data[attr.group_name] if typed else data)[time] = features.get_tensor(
                attr.group_name, time, None
            )
    return data
