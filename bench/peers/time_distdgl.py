"""Time DistDGL on one of two hosts. Runs in DGL's own environment."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import dgl
import torch

from bench import workload

WARM_UP_BATCHES = 5


def folder_of(data: Path, graphbolt: bool) -> Path:
    return data / ("dgl2-graphbolt" if graphbolt else "dgl2")


def prepare(data: Path) -> None:
    src, dst, feat, label, train_mask = (
        torch.from_numpy(workload.load(data, name))
        for name in ("src", "dst", "feat", "label", "train_mask")
    )
    assignment = torch.from_numpy(workload.assignment(data, 2))
    # DGL takes no assignment, so this one stands where its call of METIS does.
    dgl.distributed.partition.metis_partition_assignment = lambda *_, **__: assignment
    for graphbolt in (False, True):
        graph = dgl.graph((src, dst), num_nodes=len(feat))
        graph.ndata.update(feat=feat, label=label, train_mask=train_mask.byte())
        folder = str(folder_of(data, graphbolt))
        dgl.distributed.partition_graph(graph, "graph", 2, folder, use_graphbolt=graphbolt)


def run_host(args: argparse.Namespace) -> None:
    """Start this script again as the host's server and as its trainer, as DGL's launcher would."""
    settings = {
        "DGL_DIST_MODE": "distributed",
        "DGL_IP_CONFIG": args.ip_config,
        "DGL_CONF_PATH": folder_of(args.data, args.graphbolt) / "graph.json",
        "DGL_GRAPH_FORMAT": "csc",
        "DGL_NUM_SERVER": 1,
        "DGL_NUM_SAMPLER": args.samplers,
        "DGL_NUM_CLIENT": 2 * (1 + args.samplers),
        "DGL_SERVER_ID": args.host_rank,
        "RANK": args.host_rank,
        "WORLD_SIZE": 2,
    }
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "bench.peers.time_distdgl", *sys.argv[1:]]
    with subprocess.Popen(command, env=environment | {"DGL_ROLE": "server"}) as server:
        trainer = subprocess.run(command, env=environment | {"DGL_ROLE": "client"})
        server.kill()
    sys.exit(trainer.returncode)


def run_role(args: argparse.Namespace) -> None:
    # A server stays in this call.
    dgl.distributed.initialize(args.ip_config, use_graphbolt=args.graphbolt)
    graph = dgl.distributed.DistGraph("graph", part_config=os.environ["DGL_CONF_PATH"])
    loader = dgl.dataloading.DistNodeDataLoader(
        graph,
        dgl.distributed.node_split(graph.ndata["train_mask"], graph.get_partition_book()),
        dgl.dataloading.NeighborSampler(workload.FANOUTS[::-1]),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        drop_last=True,
    )

    def sizes() -> Iterator[tuple[int, int]]:
        for nodes, seeds, blocks in loader:
            rows, _ = graph.ndata["feat"][nodes], graph.ndata["label"][seeds]
            yield len(rows), sum(block.num_edges() for block in blocks)

    batches = sizes()
    next(batches)
    first_batch_ms = workload.since_launch_ms()
    result = workload.time_batches(batches, lambda size: size, WARM_UP_BATCHES)
    graph.barrier()
    workload.report({**result, "ms to the first batch": first_batch_ms})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["prepare", "hosts"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--ip-config")
    parser.add_argument("--host-rank", type=int)
    parser.add_argument("--samplers", type=int, default=0)
    parser.add_argument("--graphbolt", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        prepare(args.data)
    elif "DGL_ROLE" in os.environ:
        run_role(args)
    else:
        run_host(args)


if __name__ == "__main__":
    main()
