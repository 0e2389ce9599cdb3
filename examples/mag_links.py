"""Predict who writes which paper with R-GCN, on every rank of a job.

python examples/mag_graph.py parts --scale 0.05
graphfeed launch --part-config parts --num-trainers 4 --num-samplers 4 \\
    -- python examples/mag_links.py --checkpoint saved --export vectors

If it is started again, by hand with more --epochs or by --restart-trainers, it resumes from the
checkpoint, with any number of ranks and partitions.
"""

import argparse
import hashlib
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import graphfeed as gf
import rgcn
from mag_graph import WRITES
from mag_model import Scorer

VALIDATION_STEPS = 5


@torch.no_grad()
def filtered_mrr(model: Scorer, batches: Iterable[gf.TypedBatch]) -> float:
    """Rank each link among the pool's negatives, leaving out those that are true authorships."""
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


def train(graph: gf.Graph, model: Scorer, args: argparse.Namespace) -> None:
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
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    sparse = gf.optim.SparseAdam(model, lr=0.01)
    # Save only the epoch's number. A loader's state would tie the checkpoint to these ranks.
    parts = {"model": model, "optimizer": optimizer}
    saved = graph.resume(args.checkpoint, parts) if args.checkpoint else {}
    if args.resume and not saved:
        raise SystemExit(f"{args.checkpoint} has no checkpoint")

    parallel = DistributedDataParallel(model, find_unused_parameters=bool(args.checkpoint))
    for epoch in range(saved.get("epoch", -1) + 1, args.epochs):
        training.set_epoch(epoch)
        seen = hashlib.sha256()
        for step, batch in enumerate(training, 1):
            for ids in batch.node_ids.values():
                seen.update(ids.numpy().data)
            optimizer.zero_grad()
            (
                rgcn.softmax_loss(*parallel(batch)) * dist.get_world_size() / batch.global_size
            ).backward()
            optimizer.step()
            sparse.step()
            if step % args.validate_every == 0 or step == len(training):
                validation.set_epoch(0)
                mrr = filtered_mrr(model, itertools.islice(validation, VALIDATION_STEPS))
                progress = f"epoch {epoch}  step {step} of {len(training)}"
                print(f"{progress}  batches {seen.hexdigest()[:16]}  filtered MRR {mrr:.3f}")
        if args.checkpoint:
            graph.save(args.checkpoint, {**parts, "epoch": epoch})


def export(graph: gf.Graph, model: Scorer, folder: Path) -> None:
    inputs: dict[str, Any] = {**model.learnt, "paper": "feat"}
    vectors = gf.infer(graph, model.layers(), inputs, "vectors", batch_size=1024)
    if dist.get_rank() == 0:
        for kind, table in vectors.items():
            table.export(folder / f"{kind}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--fanouts", type=int, nargs="+", default=[5, 3])
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--validate-every", type=int, default=100, help="steps")
    parser.add_argument("--checkpoint", type=Path, help="a folder to save to and resume from")
    parser.add_argument("--resume", action="store_true", help="fail if there is no checkpoint")
    parser.add_argument("--export", type=Path, help="a folder for every node's vector")
    args = parser.parse_args()
    if args.resume and not args.checkpoint:
        parser.error("--resume needs --checkpoint")
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    with gf.connect() as graph:
        model = Scorer(graph, args.width, len(args.fanouts))
        train(graph, model, args)
        if args.export:
            export(graph, model, args.export)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
