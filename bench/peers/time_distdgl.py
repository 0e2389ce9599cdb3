"""Time DistDGL on one of two hosts. Runs in DGL's own environment."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import torch

import mag_graph
from bench import workload
from bench.peers import distdgl_tables
from bench.peers.time_dgl_links import EXCLUSION, make_graph

WARM_UP_BATCHES = 5


def folder_of(data: Path, links: bool, graphbolt: bool) -> Path:
    return data / ("dgl2" + "-mag" * links + "-graphbolt" * graphbolt)


def partition(graph: Any, assignment: Any, folder: Path, graphbolt: bool) -> None:
    # DGL takes no assignment, so this one stands where its call of METIS does.
    dgl.distributed.partition.metis_partition_assignment = lambda *_, **__: torch.from_numpy(
        assignment
    )
    dgl.distributed.partition_graph(graph, "graph", 2, str(folder), use_graphbolt=graphbolt)


def read_graph(data: Path) -> Any:
    src, dst, feat, label, train_mask = (
        torch.from_numpy(workload.load(data, name))
        for name in ("src", "dst", "feat", "label", "train_mask")
    )
    graph = dgl.graph((src, dst), num_nodes=len(feat))
    graph.ndata.update(feat=feat, label=label, train_mask=train_mask.byte())
    return graph


def prepare(data: Path) -> None:
    for graphbolt in (False, True):
        folder = folder_of(data, False, graphbolt)
        partition(read_graph(data), workload.assignment(data, 2), folder, graphbolt)


def time_writing(data: Path) -> None:
    """The call alone: neither reading the graph nor flushing the result to disk."""
    graph, assignment = read_graph(data), workload.assignment(data, 2)
    with tempfile.TemporaryDirectory(dir=data) as folder:
        start = time.perf_counter()
        partition(graph, assignment, Path(folder), False)
        elapsed = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    workload.report({"ms": 1e3 * elapsed, "MiB at most": peak})


def prepare_links(data: Path) -> None:
    graph = make_graph(data)
    by_type = mag_graph.assignment({kind: graph.num_nodes(kind) for kind in graph.ntypes}, 2)
    partition(graph, np.concatenate(list(by_type.values())), folder_of(data, True, False), False)


def run_host(args: argparse.Namespace) -> None:
    """Start this script again as the host's server and as its trainer, as DGL's launcher would."""
    links = args.measure == "links-hosts"
    settings = {
        "DGL_DIST_MODE": "distributed",
        "DGL_IP_CONFIG": args.ip_config,
        "DGL_CONF_PATH": folder_of(args.data, links, args.graphbolt) / "graph.json",
        "DGL_GRAPH_FORMAT": "csc,coo" if links else "csc",
        "DGL_NUM_SERVER": 1,
        "DGL_NUM_SAMPLER": args.samplers,
        "DGL_NUM_CLIENT": 2 * (1 + args.samplers),
        "DGL_SERVER_ID": args.host_rank,
        "RANK": args.host_rank,
        "WORLD_SIZE": 2,
        "MASTER_ADDR": Path(args.ip_config).read_text().split()[0],
        "MASTER_PORT": 29500,
        "GLOO_SOCKET_IFNAME": "eth0",
    }
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "bench.peers.time_distdgl", *sys.argv[1:]]
    with subprocess.Popen(command, env=environment | {"DGL_ROLE": "server"}) as server:
        trainer = subprocess.run(command, env=environment | {"DGL_ROLE": "client"})
        server.kill()
    sys.exit(trainer.returncode)


def node_batches(graph: Any) -> Iterator[tuple[int, int]]:
    loader = dgl.dataloading.DistNodeDataLoader(
        graph,
        dgl.distributed.node_split(graph.ndata["train_mask"], graph.get_partition_book()),
        dgl.dataloading.NeighborSampler(workload.FANOUTS[::-1]),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        drop_last=True,
    )
    for nodes, seeds, blocks in loader:
        rows, _ = graph.ndata["feat"][nodes], graph.ndata["label"][seeds]
        yield len(rows), sum(block.num_edges() for block in blocks)


def link_batches(graph: Any) -> Iterator[tuple[int, int]]:
    writes = mag_graph.WRITES
    seeds = dgl.distributed.edge_split(
        graph.edges[writes].data["seed"], graph.get_partition_book(), etype=writes
    )
    loader = dgl.dataloading.DistEdgeDataLoader(
        graph,
        {writes: seeds},
        dgl.dataloading.NeighborSampler(workload.LINK_FANOUTS[::-1]),
        negative_sampler=dgl.dataloading.negative_sampler.Uniform(workload.NEGATIVES),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        drop_last=True,
        **EXCLUSION,
    )
    for nodes, _, _, blocks in loader:
        graph.nodes["paper"].data["feat"][nodes["paper"]]
        yield sum(map(len, nodes.values())), sum(block.num_edges() for block in blocks)


def time_loader(batches: Iterator[tuple[int, int]]) -> dict[str, float]:
    next(batches)
    first_batch_ms = workload.since_launch_ms()
    result = workload.time_batches(batches, lambda size: size, WARM_UP_BATCHES)
    return {**result, "ms to the first batch": first_batch_ms}


def run_role(args: argparse.Namespace) -> None:
    # A server stays in this call.
    dgl.distributed.initialize(args.ip_config, use_graphbolt=args.graphbolt)
    graph = dgl.distributed.DistGraph("graph", part_config=os.environ["DGL_CONF_PATH"])
    if args.measure == "embeddings":
        result = distdgl_tables.time_steps(graph)
    elif args.measure == "inference":
        result = distdgl_tables.time_inference(graph, args.batch_size)
    else:
        result = time_loader(
            (link_batches if args.measure == "links-hosts" else node_batches)(graph)
        )
    graph.barrier()
    workload.report(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--ip-config")
    parser.add_argument("--host-rank", type=int)
    parser.add_argument("--samplers", type=int, default=0)
    parser.add_argument("--batch-size", type=int, help="for inference")
    parser.add_argument("--graphbolt", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        prepare(args.data)
    elif args.measure == "prepare-links":
        prepare_links(args.data)
    elif args.measure == "write":
        time_writing(args.data)
    elif "DGL_ROLE" in os.environ:
        run_role(args)
    else:
        run_host(args)


if __name__ == "__main__":
    main()
