"""Link prediction with R-GCN on WN18RR, or on any knowledge graph in the same form."""

import argparse
import tempfile
from pathlib import Path
from typing import Literal

import torch

import graphfeed as gf
import knowledge_graph
from knowledge_graph import Sample, Triples


def to_sample(batch: gf.TypedBatch) -> Sample:
    assert batch.pairs is not None
    assert batch.negative_pairs is not None
    counts = torch.tensor([len(seeds) for seeds in batch.seeds.values()])
    return Sample(
        batch.node_ids["entity"],
        list(batch.hops[0].edge_index.values()),
        torch.cat(list(batch.pairs.values()), dim=1),
        torch.repeat_interleave(counts),
        torch.cat([pairs[1] for pairs in batch.negative_pairs.values()]),
    )


def train(
    triples: Triples, epochs: int, seed: int, exclude: Literal["both", "none"] = "both"
) -> float:
    relations = [("entity", str(number), "entity") for number in range(triples.relations)]
    edges = knowledge_graph.by_relation(
        triples.train[:, ::2].T, triples.train[:, 1], triples.relations
    )
    half = triples.relations // 2
    torch.manual_seed(seed)
    with tempfile.TemporaryDirectory() as folder:
        gf.partition(
            folder,
            edges=dict(zip(relations, edges, strict=True)),
            num_nodes={"entity": triples.entities},
            parts=4,
        )
        with gf.open(folder, num_samplers=1) as graph:
            loader = graph.link_loader(
                dict.fromkeys(relations),  # None selects every edge of a relation.
                fanouts=[-1],
                batch_size=knowledge_graph.BATCH_SIZE,
                negatives=knowledge_graph.NEGATIVES,
                reverse=dict(zip(relations[:half], relations[half:], strict=True)),
                exclude=exclude,
                shuffle=True,
                seed=seed,
            )
            return knowledge_graph.train(triples, lambda: map(to_sample, loader), epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with train.csv, valid.csv and test.csv")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print(f"filtered MRR {train(knowledge_graph.read(args.folder), args.epochs, args.seed):.3f}")


if __name__ == "__main__":
    main()
