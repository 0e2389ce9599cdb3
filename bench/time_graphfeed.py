"""Time Graphfeed at the Python trainer."""

import argparse
import itertools
import time
from pathlib import Path

import psutil

import graphfeed as gf
from bench import workload


def size_of(batch: gf.Batch) -> tuple[int, int]:
    return len(batch.node_ids), sum(hop.edge_index.size(1) for hop in batch.hops)


def size_through_pyg(batch: gf.Batch) -> tuple[int, int]:
    data = batch.to_pyg()
    return data.num_nodes, data.num_edges


def sampler_private_mib() -> float:
    """The most memory that any sampler holds outside the graph's files and the rings."""
    children = psutil.Process().children(recursive=True)
    samplers = [child.memory_info() for child in children if "sampler" in child.exe()]
    return float(max(memory.rss - memory.shared for memory in samplers)) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["features", "sampling", "pyg", "start", "memory"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", default="parts1")
    parser.add_argument("--samplers", type=int, required=True)
    args = parser.parse_args()
    seeds = workload.train_ids(args.data)

    start = time.perf_counter()
    with gf.open(args.data / args.folder, num_samplers=args.samplers) as graph:
        loader = graph.node_loader(
            seeds,
            fanouts=workload.FANOUTS,
            batch_size=workload.BATCH_SIZE,
            layout="subgraph" if args.measure == "pyg" else "blocks",
            features=[] if args.measure in ("sampling", "memory") else ["feat"],
            shuffle=True,
        )
        epochs = itertools.chain.from_iterable(itertools.repeat(loader))
        if args.measure == "start":
            next(epochs)
            workload.report({"ms": 1e3 * (time.perf_counter() - start)})
        elif args.measure == "memory":
            workload.time_batches(itertools.islice(epochs, 200), size_of)
            early = sampler_private_mib()
            workload.time_batches(itertools.islice(epochs, 20_000), size_of)
            workload.report({"early_mib": early, "late_mib": sampler_private_mib()})
        else:
            sizer = size_through_pyg if args.measure == "pyg" else size_of
            batches = itertools.islice(epochs, 3 * len(loader))
            workload.report(workload.time_batches(batches, sizer, skip=len(loader)))


if __name__ == "__main__":
    main()
