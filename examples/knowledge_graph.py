"""Knowledge-graph completion with R-GCN, whichever loader feeds it."""

import collections
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import rgcn

BATCH_SIZE = 4096
NEGATIVES = 1
POOL = 256
WIDTH = 64


@dataclass
class Triples:
    """Rows of (source, relation, destination). Relation r has the inverse r + relations / 2."""

    entities: int
    relations: int
    train: Tensor
    valid: Tensor
    test: Tensor


@dataclass
class Sample:
    """One batch. Edges, pairs and negatives are given as positions in `node_ids`."""

    node_ids: Tensor
    edges: list[Tensor]  # By relation.
    pairs: Tensor
    pair_relations: Tensor
    negatives: Tensor


def read(folder: Path) -> Triples:
    """The folder has train.csv, valid.csv and test.csv, each with the header src,rel,dst."""
    splits = [
        torch.from_numpy(np.loadtxt(folder / f"{name}.csv", np.int64, delimiter=",", skiprows=1))
        for name in ("train", "valid", "test")
    ]
    source, relation, destination = (torch.cat(splits).amax(0) + 1).tolist()
    shift = torch.tensor([0, relation, 0])
    return Triples(
        max(source, destination),
        2 * relation,
        *(torch.cat([rows, rows.flip(1) + shift]) for rows in splits),
    )


def by_relation(edge_index: Tensor, relations: Tensor, count: int) -> list[Tensor]:
    return [edge_index[:, relations == relation] for relation in range(count)]


@torch.no_grad()
def filtered_mrr(model: rgcn.RGCN, embeddings: Tensor, triples: Triples) -> float:
    """Rank each test triple against all entities that are not known to complete it too."""
    known = collections.defaultdict(list)
    for source, relation, destination in torch.cat(
        [triples.train, triples.valid, triples.test]
    ).tolist():
        known[source, relation].append(destination)
    rows = model(
        embeddings, [by_relation(triples.train[:, ::2].T, triples.train[:, 1], triples.relations)]
    )
    ranks = []
    for some in triples.test.split(512):
        scores = model.queries(rows[some[:, 0]], some[:, 1]) @ rows.T
        positives = scores[torch.arange(len(some)), some[:, 2]]
        for row, (source, relation, _) in enumerate(some.tolist()):
            scores[row, known[source, relation]] = -torch.inf
        ranks.append(rgcn.reciprocal_ranks(positives, scores))
    return float(torch.cat(ranks).mean())


def train(triples: Triples, epoch_of_samples: Callable[[], Iterable[Sample]], epochs: int) -> float:
    """Return the filtered MRR on the test triples."""
    embeddings = nn.Parameter(torch.randn(triples.entities, WIDTH) / WIDTH**0.5)
    model = rgcn.RGCN(triples.relations, WIDTH, layers=1)
    optimizer = torch.optim.Adam([embeddings, *model.parameters()], lr=0.01)
    for _ in range(epochs):
        for sample in epoch_of_samples():
            rows = model(embeddings.index_select(0, sample.node_ids), [sample.edges])
            sources, destinations = (rows.index_select(0, ends) for ends in sample.pairs)
            queries = model.queries(sources, sample.pair_relations)
            # Negatives are uniform, so all links can share them, and many teach more than one.
            pool = rows.index_select(0, sample.negatives.flatten()[:POOL])
            # The source is a negative too, or DistMult would rank it first among its destinations.
            negatives = torch.cat(
                [queries @ pool.T, (queries * sources).sum(1, keepdim=True)], dim=1
            )
            optimizer.zero_grad()
            (
                rgcn.softmax_loss((queries * destinations).sum(1), negatives) / len(queries)
            ).backward()
            optimizer.step()
    return filtered_mrr(model, embeddings, triples)
