"""DGL's sampling functions, and `NeighborSampler`, which takes one request for all hops."""

from collections.abc import Mapping
from typing import Any

import dgl
import torch
from dgl.dataloading import NeighborSampler
from dgl.distributed import DistGraph, graph_services

from graphfeed.distdgl import _in_edges, _own_draws, _patching, _requests

_hop_by_hop = NeighborSampler.sample_blocks


def _frontier(g: Any, edges: _in_edges.Edges) -> Any:
    counts = {kind: g.num_nodes(kind) for kind in g.ntypes}
    frontier = dgl.heterograph({relation: own[:2] for relation, own in edges.items()}, counts)
    for relation, (_, _, ids) in edges.items():
        frontier.edges[relation].data[dgl.EID] = ids
    return frontier


def sample_neighbors(
    g: Any,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    exclude_edges: Any = None,
    replace: bool = False,
    use_graphbolt: bool = False,
) -> Any:
    """In this function alone, a fanout is for all relations together."""
    if len(g.canonical_etypes) == 1 or isinstance(fanout, Mapping) or fanout <= 0:
        return sample_etype_neighbors(g, nodes, fanout, edge_dir, prob, exclude_edges, replace)
    rule: dict[str, Any] = {
        "edge_dir": edge_dir,
        "prob": prob,
        "replace": replace,
        "exclude_edges": exclude_edges,
    }
    return _frontier(g, _own_draws.draw(g, nodes, {tuple(g.canonical_etypes): int(fanout)}, **rule))


def sample_etype_neighbors(
    g: Any,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    exclude_edges: Any = None,
    replace: bool = False,
    etype_sorted: bool = True,
    use_graphbolt: bool = False,
) -> Any:
    rule: dict[str, Any] = {
        "edge_dir": edge_dir,
        "prob": prob,
        "replace": replace,
        "exclude_edges": exclude_edges,
    }
    if not _requests.is_set_by_script(g, prob):
        return _frontier(g, _in_edges.by_relation(g, nodes, fanout, **rule))
    fanouts = _requests.fanouts_of_hop(g, fanout).items()
    return _frontier(g, _own_draws.draw(g, nodes, {(each,): own for each, own in fanouts}, **rule))


def _sample_neighbors_of_graph(
    self: Any,
    seed_nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    exclude_edges: Any = None,
    replace: bool = False,
    etype_sorted: bool = True,
    output_device: Any = None,
) -> Any:
    return sample_etype_neighbors(self, seed_nodes, fanout, edge_dir, prob, exclude_edges, replace)


def in_subgraph(g: Any, nodes: Any) -> Any:
    """As in DistDGL, the result has one type, and IDs among all nodes and all edges."""
    book = g.get_partition_book()
    columns = [
        (
            book.map_to_homo_nid(sources, relation[0]),
            book.map_to_homo_nid(destinations, relation[2]),
            book.map_to_homo_eid(ids, relation),
        )
        for relation, (sources, destinations, ids) in _in_edges.by_relation(g, nodes, -1).items()
    ]
    sources, destinations, ids = map(torch.cat, zip(*columns, strict=True))
    subgraph = dgl.graph((sources, destinations), num_nodes=g.num_nodes())
    subgraph.edata[dgl.EID] = ids
    return subgraph


def _takes_one_request(sampler: Any, g: Any) -> bool:
    return (
        _patching.inherits(g, DistGraph, "sample_neighbors")
        and len(sampler.fanouts) > 0
        and not _requests.is_set_by_script(g, sampler.prob)
    )


def is_stock(sampler: Any, g: Any) -> bool:
    is_dgls = _patching.inherits(sampler, NeighborSampler, "sample_blocks")
    return is_dgls and _takes_one_request(sampler, g)


def options_of(sampler: Any, g: Any, **more: Any) -> Mapping[str, Any]:
    rule = {"edge_dir": sampler.edge_dir, "prob": sampler.prob, "replace": sampler.replace}
    return _requests.options(g, sampler.fanouts, compressed=True, **rule, **more)


def _sample_blocks(self: Any, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
    if not _takes_one_request(self, g):
        return _hop_by_hop(self, g, seed_nodes, exclude_eids)
    if len(g.ntypes) > 1 and not isinstance(seed_nodes, Mapping):
        raise dgl.DGLError("the graph has several node types, so give the seeds as a dict")
    seeds = _in_edges.seeds_by_type(g, seed_nodes)
    batch = _requests.ask(
        g,
        options_of(self, g),
        with_features=True,
        ids=seeds,
        exclude_edges=_in_edges.excluded_by_relation(g, exclude_eids),
    )
    # A batch has each node once. Leave repeated seeds to DGL's to_block.
    if any(batch.hops[0].num_dst[kind] != len(ids) for kind, ids in seeds.items()):
        return _hop_by_hop(self, g, seed_nodes, exclude_eids)
    return _requests.input_nodes_of(batch), seed_nodes, _requests.blocks_of(batch)


def install() -> None:
    _patching.replace(graph_services.sample_neighbors, sample_neighbors)
    _patching.replace(graph_services.sample_etype_neighbors, sample_etype_neighbors)
    _patching.replace(graph_services.in_subgraph, in_subgraph)
    _patching.replace_method(DistGraph, "sample_neighbors", _sample_neighbors_of_graph)
    _patching.replace_method(NeighborSampler, "sample_blocks", _sample_blocks)
