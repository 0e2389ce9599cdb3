"""Run as a script in DGL's own environment: compares `to_dgl` with DGL's own sampler.

The binding is built for another Python, so the batch comes as plain values, and the adapter is
imported without the rest of its package.
"""

import sys
import types
from pathlib import Path

import dgl
import torch


def import_adapter():
    sys.modules["graphfeed"] = package = types.ModuleType("graphfeed")
    package.__path__ = [str(Path(__file__).parents[2] / "python/graphfeed")]
    from graphfeed import _dgl

    return _dgl


def edges_of(graph, with_ids=True):
    found = {}
    for relation in graph.canonical_etypes:
        sources, destinations = graph.edges(etype=relation)
        columns = [
            graph.srcnodes[relation[0]].data[dgl.NID][sources],
            graph.dstnodes[relation[2]].data[dgl.NID][destinations],
        ]
        if with_ids and len(sources):
            columns.append(graph.edges[relation].data[dgl.EID])
        found[relation] = sorted(torch.stack(columns, 1).tolist())
    return found


def main():
    job = torch.load(sys.argv[1])
    batch = types.SimpleNamespace(**job["batch"])
    batch.hops = [types.SimpleNamespace(**hop) for hop in batch.hops]
    ours = import_adapter().convert(batch)

    graph = dgl.heterograph(job["edges"], job["counts"])
    sampler = dgl.dataloading.NeighborSampler([-1, -1], fused=False)
    seeds = {key: ids.unique() for key, ids in batch.seeds.items() if len(ids)}
    if batch.pairs is not None:
        sampler = dgl.dataloading.as_edge_prediction_sampler(sampler, exclude="self")
    _, outputs, theirs = sampler.sample(graph, seeds)
    if batch.negative_pairs is None:
        assert [edges_of(block) for block in ours] == [edges_of(block) for block in theirs]
    if batch.pairs is not None:
        assert edges_of(ours.pair_graph) == edges_of(outputs)
    if batch.negative_pairs is not None:
        for relation, pairs in edges_of(ours.negative_graph, with_ids=False).items():
            positives = edges_of(ours.pair_graph)[relation]
            assert [pair[0] for pair in pairs] == sorted(2 * [pair[0] for pair in positives])

    rows = {kind: ours[0].srcnodes[kind].data["x"] for kind in graph.ntypes}
    for kind, own in rows.items():
        assert torch.equal(own[:, 0].long(), ours[0].srcnodes[kind].data[dgl.NID])
        outer = ours[-1].dstnodes[kind].data
        assert batch.pairs is not None or torch.equal(outer["y"], -outer[dgl.NID])
    layer = dgl.nn.HeteroGraphConv({name: dgl.nn.SAGEConv(1, 1, "mean") for name in graph.etypes})
    for block in ours:
        rows = layer(block, rows)
    for kind, own in rows.items() if batch.pairs is not None else ():
        ours.pair_graph.nodes[kind].data["h"] = own
    print("equal")


if __name__ == "__main__":
    main()
