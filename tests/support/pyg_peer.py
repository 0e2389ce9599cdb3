"""Run as a script in PyG's own environment: prints what NeighborLoader samples for a job."""

import json
import sys

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborLoader


def summarize(data):
    """The nodes and edges that each hop adds, without their order."""

    def by_hop(items, counts):
        return [sorted(part.tolist()) for part in items.split([int(count) for count in counts])]

    if not isinstance(data, HeteroData):
        nodes, edges = {"a": data}, {("a", "r", "a"): data}
    else:
        nodes, edges = dict(data.node_items()), dict(data.edge_items())
    summary = {kind: by_hop(store.n_id, store.num_sampled_nodes) for kind, store in nodes.items()}
    for (source, name, destination), store in edges.items():
        ends = [
            nodes[source].n_id[store.edge_index[0]],
            nodes[destination].n_id[store.edge_index[1]],
        ]
        summary[source + name + destination] = by_hop(
            torch.stack([store.e_id, *ends], dim=1), store.num_sampled_edges
        )
    summary["seeds"] = nodes["a"].n_id[: nodes["a"].batch_size].tolist()
    summary["input_id"] = nodes["a"].input_id.tolist()
    return summary


def main():
    job = json.load(sys.stdin)
    seeds = torch.tensor(job["seeds"])
    if job["typed"]:
        data, seeds = HeteroData(), ("a", seeds)
        for kind, count in job["counts"].items():
            data[kind].num_nodes = count
        for relation, ends in job["edges"]:
            data[tuple(relation)].edge_index = torch.tensor(ends)
    else:
        data = Data(edge_index=torch.tensor(job["edges"][0][1]), num_nodes=job["counts"]["a"])
    loader = NeighborLoader(
        data, [-1] * job["hops"], input_nodes=seeds, batch_size=job["batch_size"]
    )
    print(json.dumps([summarize(batch) for batch in loader]))


if __name__ == "__main__":
    main()
