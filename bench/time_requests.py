"""Time Graphfeed's batches on demand and its reads of rows."""

import argparse
import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

import graphfeed as gf
from bench import loaders, workload
from bench.comparison import Result
from bench.systems import CORES

THREADS = 8
ROWS = 300_000


def time_requests(graph: gf.Graph, data: Path) -> Result:
    sampler = graph.sampler(fanouts=workload.REQUEST_FANOUTS, features=["feat"])
    requests = list(torch.from_numpy(workload.requests(data)))
    result = workload.time_requests(lambda ids: sampler.sample(ids).to_pyg(), requests)

    def answer_all(_: int) -> None:
        for ids in requests[: len(requests) // 2]:
            sampler.sample(ids).to_pyg()

    with ThreadPoolExecutor(THREADS) as pool:
        start = time.perf_counter()
        list(pool.map(answer_all, range(THREADS)))
        rate = THREADS * (len(requests) // 2) / (time.perf_counter() - start)
    return result | {f"a second from {THREADS} threads": rate}


def time_epochs(graph: gf.Graph, data: Path, *, as_stream: bool) -> Result:
    """Time a loader, or a stream of the same batches that is started again for each epoch."""
    options = loaders.options_of("features", data)
    epochs: Iterable[Iterable[Any]]
    seeds_only: dict[str, Any] = {**options, "fanouts": [], "features": []}
    with graph.node_loader(**seeds_only) as orders:
        seeds = [[batch.seeds.clone() for batch in orders] for _ in range(3)]
    if as_stream:
        sampler = graph.sampler(
            **{name: options[name] for name in ("fanouts", "features", "layout")}
        )
        epochs = (sampler.stream(each, epoch) for epoch, each in enumerate(seeds))
    else:
        epochs = itertools.repeat(graph.node_loader(**options), len(seeds))
    return workload.time_batches(
        itertools.chain.from_iterable(epochs), loaders.size_of, len(seeds[0])
    )


def time_rows(read: Callable[[torch.Tensor], torch.Tensor], nodes: int) -> Result:
    times, total = [], 0.0
    for ids in torch.from_numpy(np.random.default_rng(0).integers(nodes, size=(25, ROWS))):
        start = time.perf_counter()
        rows = read(ids)
        times.append(time.perf_counter() - start)
        total += float(rows[::1000].abs().sum())
    return {"ms": 1e3 * statistics.median(times[5:]), "in the output's sum": total}


def time_index_select(data: Path) -> Result:
    stored = torch.from_numpy(workload.load(data, "feat"))
    reused = torch.empty(ROWS, workload.WIDTH)
    return time_rows(lambda ids: torch.index_select(stored, 0, ids, out=reused), len(stored))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    if args.measure == "index_select":
        return workload.report(time_index_select(args.data))
    if args.measure == "requests-hosts":
        with gf.connect() as graph:
            # Hosts share the cores, so the other one only answers.
            if os.environ["RANK"] == "0":
                workload.report(time_requests(graph, args.data))
            return graph.barrier()

    with gf.open(args.data / "parts1", num_samplers=CORES) as graph:
        if args.measure == "requests":
            workload.report(time_requests(graph, args.data))
        elif args.measure == "rows":
            workload.report(time_rows(graph.node_feature("feat").__getitem__, graph.num_nodes()))
        else:
            workload.report(time_epochs(graph, args.data, as_stream=args.measure == "stream"))


if __name__ == "__main__":
    main()
