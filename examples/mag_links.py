"""Predict who writes which paper with R-GCN, on every rank of a job.

python examples/mag_graph.py parts --scale 0.05
graphfeed launch --part-config parts --num-trainers 4 --num-samplers 4 \\
    -- python examples/mag_links.py
"""

import argparse
import hashlib
import itertools
from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import graphfeed as gf
import rgcn
from mag_graph import WRITES

VALIDATION_STEPS = 5


class Scorer(nn.Module):
    """Papers start from their features, and the other types from one learnt row each."""

    def __init__(self, graph: gf.Graph, width: int, layers: int) -> None:
        super().__init__()
        self.papers = nn.Linear(graph.node_feature("feat", "paper").shape[1], width)
        others = [kind for kind in graph.node_types if kind != "paper"]
        self.others = nn.ParameterDict({kind: torch.zeros(width) for kind in others})
        self.encoder = rgcn.RGCN(len(graph.edge_types), width, layers)
        self.relation = graph.edge_types.index(WRITES)

    def forward(self, batch: gf.TypedBatch) -> tuple[Tensor, Tensor]:
        """Return the scores of the links, and of each with the pool of negatives."""
        assert batch.pairs is not None
        assert batch.negative_nodes is not None
        inputs = [
            self.others[kind].expand(len(ids), -1)
            if kind in self.others
            else self.papers(batch.features[kind]["feat"])
            for kind, ids in batch.node_ids.items()
        ]
        # The encoder sees all types as one list of nodes.
        start = dict(
            zip(batch.node_ids, itertools.accumulate(map(len, inputs), initial=0), strict=False)
        )
        edges = [
            [
                index + torch.tensor([[start[source]], [start[destination]]])
                for (source, _, destination), index in hop.edge_index.items()
            ]
            for hop in reversed(batch.hops)
        ]
        rows = self.encoder(torch.cat(inputs), edges)
        authors, papers = batch.pairs[WRITES]
        queries = self.encoder.queries(rows[start["author"] + authors], self.relation)
        pool = rows[start["paper"] + batch.negative_nodes[WRITES]]
        return (queries * rows[start["paper"] + papers]).sum(1), queries @ pool.T


@torch.no_grad()
def filtered_mrr(model: Scorer, batches: Iterable[gf.TypedBatch]) -> float:
    """Among the negatives of the pool that are not true authorships."""
    totals = torch.zeros(2)
    for batch in batches:
        assert batch.negative_valid is not None
        positives, negatives = model(batch)
        ranks = rgcn.reciprocal_ranks(
            positives, negatives.masked_fill(~batch.negative_valid[WRITES], -torch.inf)
        )
        totals += torch.tensor([ranks.sum(), len(ranks)])
    dist.all_reduce(totals)
    return float(totals[0] / totals[1])


def train(graph: gf.Graph, args: argparse.Namespace) -> None:
    common: dict[str, Any] = {
        "fanouts": args.fanouts,
        "batch_size": args.batch_size,
        "layout": "blocks",
        "features": {"paper": ["feat"]},
        "edge_mask": "train_mask",
        "shuffle": True,
    }
    training = graph.link_loader(
        {WRITES: "train_mask"}, negatives=gf.Negatives(100, "shared"), name="train", **common
    )
    validation = graph.link_loader(
        {WRITES: "val_mask"},
        negatives=gf.Negatives(100, "shared", strict=True),
        name="validation",
        prefetch=1,
        **common,
    )
    model = Scorer(graph, args.width, len(args.fanouts))
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    seen = hashlib.sha256()
    for epoch in range(args.epochs):
        for step, batch in enumerate(training, 1):
            for ids in batch.node_ids.values():
                seen.update(ids.numpy().data)
            optimizer.zero_grad()
            (
                rgcn.softmax_loss(*parallel(batch)) * dist.get_world_size() / batch.global_size
            ).backward()
            optimizer.step()
            if step % args.validate_every == 0 or step == len(training):
                validation.set_epoch(0)
                mrr = filtered_mrr(model, itertools.islice(validation, VALIDATION_STEPS))
                progress = f"epoch {epoch}  step {step} of {len(training)}"
                print(f"{progress}  batches {seen.hexdigest()[:16]}  filtered MRR {mrr:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--fanouts", type=int, nargs="+", default=[5, 3])
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--validate-every", type=int, default=100, help="steps")
    args = parser.parse_args()
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    with gf.connect() as graph:
        train(graph, args)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
