"""Train GraphSAGE on every rank of a job, with DistributedDataParallel.

    graphfeed launch --part-config parts --ip-config hosts.txt --num-trainers 2 \\
        --restart-trainers 3 -- python examples/data_parallel.py --classes 4 --checkpoint saved

With --checkpoint it saves after each epoch, and goes on from there whenever it is started again.
The graph needs the node features feat, label, train_mask and test_mask.
"""

import hashlib

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel

import graphfeed as gf
import graphsage


def train_epoch(
    model: torch.nn.Module, optimizer: torch.optim.Optimizer, loader: gf.Loader[gf.Batch]
) -> None:
    model.train()
    for batch in loader:
        data = batch.to_pyg()
        out = model(data.x, data.edge_index)[: data.batch_size]
        # Gradients are averaged over ranks, so this weighs all seeds alike even where a rank's
        # last batch is short or empty.
        share = dist.get_world_size() / batch.global_size
        optimizer.zero_grad()
        (F.cross_entropy(out, data.y, reduction="sum") * share).backward()
        optimizer.step()


def checksum(model: torch.nn.Module) -> str:
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    return hashlib.sha256(weights.detach().numpy().tobytes()).hexdigest()[:16]


def main() -> None:
    parser = graphsage.make_parser(__doc__)
    parser.add_argument("--checkpoint", help="a folder to save to, and to resume from")
    args = parser.parse_args()
    dist.init_process_group("gloo")
    torch.manual_seed(args.seed + dist.get_rank())
    with gf.connect() as graph:
        model, optimizer = graphsage.make_model(graph, args.classes)
        # Without find_unused_parameters, DDP regroups the gradients after its first update, so a
        # resumed run would round differently from an uninterrupted one.
        parallel = DistributedDataParallel(model, find_unused_parameters=bool(args.checkpoint))
        training, testing = graphsage.make_loaders(graph, args.batch_size, args.seed)
        parts = {"model": model, "optimizer": optimizer, "training": training}
        saved = graph.resume(args.checkpoint, parts) if args.checkpoint else {}
        for epoch in range(saved.get("epoch", -1) + 1, args.epochs):
            train_epoch(parallel, optimizer, training)
            if args.checkpoint:
                graph.save(args.checkpoint, {**parts, "epoch": epoch})
        counts = torch.tensor(graphsage.count_correct(model, testing))
        dist.all_reduce(counts)
        print(f"accuracy {counts[0] / counts[1]:.3f}  weights {checksum(model)}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
