"""A typed graph, partitioned by DGL. It has no parallel edges, and `writes-rev` has no mask."""

import sys

import dgl
import torch

WRITES, WRITTEN_BY = ("author", "writes", "paper"), ("paper", "writes-rev", "author")
CITES = ("paper", "cites", "paper")
COUNTS = {"author": 300, "paper": 200}


def distinct_pairs(sources, destinations, count):
    chosen = torch.randperm(sources * destinations)[:count]
    return chosen // destinations, chosen % destinations


def typed():
    torch.manual_seed(0)
    authors, papers = distinct_pairs(300, 200, 1500)
    edges = {WRITES: (authors, papers), WRITTEN_BY: (papers, authors)}
    graph = dgl.heterograph(edges | {CITES: distinct_pairs(200, 200, 900)}, COUNTS)
    graph.nodes["paper"].data.update(
        feat=torch.randn(200, 5), label=torch.arange(200) % 7, train_mask=torch.rand(200) < 0.6
    )
    graph.edges[WRITES].data.update(
        train_mask=(torch.rand(1500) < 0.7).to(torch.int8),
        weight=torch.rand(1500) * (torch.rand(1500) < 0.5),
        float_mask=(torch.arange(1500) % 2).float(),
    )
    return graph


def untyped():
    """Each edge has its reverse."""
    torch.manual_seed(0)
    graph = dgl.to_bidirected(dgl.graph(distinct_pairs(200, 200, 700), num_nodes=200))
    graph.ndata["feat"] = torch.randn(200, 5)
    return graph


def partition(graph, folder, parts):
    dgl.seed(0)
    dgl.distributed.partition_graph(graph, "small", parts, str(folder), part_method="random")
    return f"{folder}/small.json"


if __name__ == "__main__":
    partition(typed(), sys.argv[1], int(sys.argv[2]))
