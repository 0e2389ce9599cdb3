"""Time DGL on one machine. Runs in DGL's own environment."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dgl
import dgl.graphbolt as gb
import torch

from bench import workload

WARM_UP_BATCHES = 10


def prepare(data: Path) -> None:
    """Save the graph as DGL's own file, ready for sampling, and as a DistDGL partition."""
    ends = [torch.from_numpy(workload.load(data, name)) for name in ("src", "dst")]
    feat = torch.from_numpy(workload.load(data, "feat"))
    graph = dgl.graph(tuple(ends), num_nodes=len(feat))
    graph.ndata["feat"] = feat
    dgl.distributed.partition_graph(graph, "graph", 1, str(data / "dgl1"))
    dgl.save_graphs(str(data / "graph.dgl"), [graph], formats="csc")


def load(data: Path) -> tuple[Any, torch.Tensor]:
    (graph,), _ = dgl.load_graphs(str(data / "graph.dgl"))
    return graph.formats("csc"), graph.ndata.pop("feat")


def fused_batches(
    graph: Any, seeds: torch.Tensor, workers: int
) -> Iterator[tuple[torch.Tensor, int]]:
    graph.ndata.clear()
    sampler = dgl.dataloading.NeighborSampler(workload.FANOUTS[::-1], fused=True)
    if workers == 0:
        samples = (sampler.sample_blocks(graph, some) for some in seeds.split(workload.BATCH_SIZE))
    else:
        samples = dgl.dataloading.DataLoader(
            graph, seeds, sampler, batch_size=workload.BATCH_SIZE, num_workers=workers
        )
    for nodes, _, blocks in samples:
        yield nodes, sum(block.num_edges() for block in blocks)


def graphbolt_batches(graph: Any, seeds: torch.Tensor) -> Iterator[tuple[torch.Tensor, int]]:
    offsets, sources, _ = graph.adj_tensors("csc")
    fused = gb.fused_csc_sampling_graph(offsets.int(), sources.int())
    for nodes in seeds.int().split(workload.BATCH_SIZE):
        edges = 0
        for fanout in workload.FANOUTS:
            layer = fused.sample_neighbors(nodes, torch.tensor([fanout]))
            nodes, compacted = gb.unique_and_compact_csc_formats(layer.sampled_csc, nodes)
            edges += len(compacted.indices)
        yield nodes, edges


def time_start(data: Path, distributed: bool) -> None:
    """Time what must happen before sampling can begin. The first batch itself is left out."""
    start = time.perf_counter()
    if distributed:
        graph, *_ = dgl.distributed.load_partition(str(data / "dgl1/graph.json"), 0)
        graph.formats("csc").create_formats_()
    else:
        load(data)
    workload.report({"ms": 1e3 * (time.perf_counter() - start)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["prepare", "features", "sampling", "start"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--graphbolt", action="store_true")
    parser.add_argument("--distributed", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        return prepare(args.data)
    if args.measure == "start":
        return time_start(args.data, args.distributed)

    graph, feat = load(args.data)
    seeds = torch.from_numpy(workload.train_ids(args.data))
    seeds = seeds[torch.randperm(len(seeds))]

    def size_of(batch: tuple[torch.Tensor, int]) -> tuple[int, int]:
        nodes, edges = batch
        return len(feat.index_select(0, nodes) if args.measure == "features" else nodes), edges

    batches = (
        graphbolt_batches(graph, seeds)
        if args.graphbolt
        else fused_batches(graph, seeds, args.workers)
    )
    # Gathering happens as each batch is drawn, so that the warm-up covers its buffers too.
    workload.report(
        workload.time_batches(map(size_of, batches), lambda size: size, WARM_UP_BATCHES)
    )


if __name__ == "__main__":
    main()
