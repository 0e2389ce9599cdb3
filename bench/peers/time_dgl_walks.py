"""Time DGL's walks, PinSAGE's neighbours and induced subgraphs. Runs in DGL's own environment."""

import argparse
import functools
from pathlib import Path
from typing import Any

import dgl
import torch

from bench import workload
from bench.peers import time_dgl, walking


def with_out_edges(graph: Any) -> Any:
    """The graph has each edge both ways. Sorted lists let node2vec search them."""
    offsets, neighbours, _ = graph.adj_tensors("csc")
    count = graph.num_nodes()
    nodes = torch.repeat_interleave(offsets.diff())
    neighbours = (nodes * count + neighbours).sort().values % count
    lists = (offsets.int(), neighbours.int(), torch.tensor([], dtype=torch.int32))
    return dgl.graph(("csr", lists), num_nodes=count, row_sorted=True, col_sorted=True).formats(
        "csr"
    )


def walk(graph: Any, measure: str, starts: torch.Tensor) -> Any:
    if measure == "walks":
        return dgl.sampling.random_walk(graph, starts.int(), length=workload.WALK_LENGTH)[0]
    return dgl.sampling.node2vec_random_walk(
        graph, starts.int(), *workload.WALK_BIASES[measure], workload.WALK_LENGTH
    )


def visit(graph: Any, seeds: torch.Tensor) -> tuple[torch.Tensor, int]:
    """PinSAGESampler is this class, with the two relations of a bipartite graph as the metapath."""
    nodes, edges = seeds.int(), 0
    for fanout in workload.VISIT_FANOUTS:
        sampler = dgl.sampling.RandomWalkNeighborSampler(
            graph,
            workload.VISIT_ROUNDS,
            workload.VISIT_RESTART,
            workload.VISIT_WALKS,
            fanout,
            graph.canonical_etypes * 2,
        )
        block = dgl.to_block(sampler(nodes), nodes)
        nodes, edges = block.srcdata[dgl.NID], edges + block.num_edges()
    return nodes, edges


def induce(graph: Any, seeds: torch.Tensor) -> tuple[torch.Tensor, int]:
    """As ShaDowKHopSampler, but each node is expanded once, as in PyG."""
    frontier = nodes = seeds
    for fanout in workload.INDUCED_FANOUTS:
        met = dgl.sampling.sample_neighbors(graph, frontier, fanout).edges()[0].unique()
        frontier = met[~torch.isin(met, nodes)]
        nodes = torch.cat([nodes, frontier])
    return nodes, dgl.node_subgraph(graph, nodes).num_edges()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=0)
    args = parser.parse_args()
    graph, feat = time_dgl.load(args.data)
    graph.ndata.clear()
    if args.measure in workload.WALK_BIASES:
        return walking.time_walks(
            args.data, functools.partial(walk, with_out_edges(graph), args.measure), args.workers
        )
    is_induced = args.measure == "induced"
    make = (
        functools.partial(induce, graph)
        if is_induced
        else functools.partial(visit, with_out_edges(graph))
    )
    sizes = (
        (len(feat.index_select(0, nodes) if is_induced else nodes), edges)
        for nodes, edges in walking.batches(args.data, make, args.workers)
    )
    workload.report(workload.time_peer(sizes, walking.WARM_UP_BATCHES))


if __name__ == "__main__":
    main()
