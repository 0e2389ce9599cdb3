"""Train the knowledge-graph example from PyG's loader. Runs in PyG's own environment."""

import sys
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data
from torch_geometric.loader import LinkNeighborLoader

import knowledge_graph
from bench import workload


def main() -> None:
    folder, epochs, seed = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    triples = knowledge_graph.read(folder)
    edge_index, relations = triples.train[:, ::2].T.contiguous(), triples.train[:, 1]
    torch.manual_seed(seed)
    # This loader takes one relation, so here the relations are a feature of the edges.
    loader = LinkNeighborLoader(
        Data(edge_index=edge_index, num_nodes=triples.entities),
        [-1],
        batch_size=knowledge_graph.BATCH_SIZE,
        neg_sampling={"mode": "triplet", "amount": knowledge_graph.NEGATIVES},
        shuffle=True,
    )

    def to_sample(batch: Any) -> knowledge_graph.Sample:
        return knowledge_graph.Sample(
            batch.n_id,
            knowledge_graph.by_relation(batch.edge_index, relations[batch.e_id], triples.relations),
            torch.stack([batch.src_index, batch.dst_pos_index]),
            relations[batch.input_id],
            batch.dst_neg_index,
        )

    workload.report({"mrr": knowledge_graph.train(triples, lambda: map(to_sample, loader), epochs)})


if __name__ == "__main__":
    main()
