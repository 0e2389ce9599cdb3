"""Time Graphfeed at the Python trainer."""

import argparse
import itertools
import json
import os
import time
from pathlib import Path

import psutil
import torch

import graphfeed as gf
from bench import loaders, workload
from bench.loaders import size_of


def size_through_pyg(batch: gf.Batch) -> tuple[int, int]:
    data = batch.to_pyg()
    return data.num_nodes, data.num_edges


def sampler_private_mib() -> float:
    """The most memory that any sampler holds outside the graph's files and the rings."""
    children = psutil.Process().children(recursive=True)
    samplers = [child.memory_info() for child in children if "sampler" in child.exe()]
    return float(max(memory.rss - memory.shared for memory in samplers)) / 2**20


def time_drop_in(measure: str, data: Path, samplers: int) -> None:
    """Time the drop-in loader, starting from a Data as the script for PyG does."""
    from torch_geometric.data import Data

    from graphfeed.pyg import NeighborLoader

    graph = Data(
        x=torch.from_numpy(workload.load(data, "feat")),
        edge_index=torch.load(data / "sorted_edge_index.pt"),
    )
    start = time.perf_counter()
    loader = NeighborLoader(
        graph,
        input_nodes=torch.from_numpy(workload.train_ids(data)),
        batch_size=workload.BATCH_SIZE,
        shuffle=True,
        num_workers=samplers,
        **workload.PYG_OPTIONS[measure],
    )
    made = {"ms to make the loader": 1e3 * (time.perf_counter() - start)}
    os.sync()  # The peers' files, too, are on the disk before they are timed.
    batches = itertools.chain(loader, loader, loader)
    workload.report(
        workload.time_batches(
            batches, lambda batch: (batch.num_nodes, batch.num_edges), skip=len(loader)
        )
        | made
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", default="parts1")
    parser.add_argument("--samplers", type=int, required=True)
    parser.add_argument("--options", type=json.loads, default={}, help="for the loader")
    args = parser.parse_args()
    if args.measure in workload.PYG_OPTIONS:
        return time_drop_in(args.measure, args.data, args.samplers)
    options = loaders.options_of(args.measure, args.data) | args.options

    start = time.perf_counter()
    with gf.open(args.data / args.folder, num_samplers=args.samplers) as graph:
        loader = loaders.register(graph, options)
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
            sizer = size_through_pyg if options.get("layout") == "subgraph" else size_of
            batches = itertools.islice(epochs, 3 * len(loader))
            workload.report(workload.time_batches(batches, sizer, skip=len(loader)))


if __name__ == "__main__":
    main()
