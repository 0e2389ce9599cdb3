"""Time DGL's node batches on one machine. Runs in DGL's own environment."""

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

# A batch's nodes, and its number of edges.
Batches = Iterator[tuple[torch.Tensor, int]]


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


def with_edges_in_order(graph: Any, feature: torch.Tensor) -> Any:
    """Put a node's edges' values side by side, which spares the sampler a cache miss on each."""
    offsets, sources, edge_ids = graph.adj_tensors("csc")
    ordered = dgl.graph(("csc", (offsets, sources, torch.arange(len(sources))))).formats("csc")
    ordered.edata["value"] = feature[edge_ids]
    return ordered


def classic_batches(graph: Any, seeds: torch.Tensor, measure: str, workers: int) -> Batches:
    graph.ndata.clear()
    if measure == "labor":
        sampler = dgl.dataloading.LaborSampler(workload.FANOUTS[::-1])
    else:
        weights = "value" if measure == "weighted" else None
        sampler = dgl.dataloading.NeighborSampler(workload.FANOUTS[::-1], prob=weights, fused=True)
    if workers == 0:
        samples = (sampler.sample_blocks(graph, some) for some in seeds.split(workload.BATCH_SIZE))
    else:
        samples = dgl.dataloading.DataLoader(
            graph, seeds, sampler, batch_size=workload.BATCH_SIZE, num_workers=workers
        )
    for nodes, _, blocks in samples:
        yield nodes, sum(block.num_edges() for block in blocks)


def to_graphbolt(graph: Any) -> Any:
    offsets, sources, _ = graph.adj_tensors("csc")
    values = {"value": graph.edata["value"]} if "value" in graph.edata else None
    return gb.fused_csc_sampling_graph(offsets.int(), sources.int(), edge_attributes=values)


def graphbolt_batches(graph: Any, seeds: torch.Tensor, measure: str) -> Batches:
    sample = graph.sample_layer_neighbors if measure == "labor" else graph.sample_neighbors
    for nodes in seeds.int().split(workload.BATCH_SIZE):
        edges = 0
        for fanout in workload.FANOUTS:
            layer = sample(
                nodes, torch.tensor([fanout]), probs_name="value" if measure == "weighted" else None
            )
            nodes, compacted = gb.unique_and_compact_csc_formats(layer.sampled_csc, nodes)
            edges += len(compacted.indices)
        yield nodes, edges


def temporal_batches(graph: Any, seeds: torch.Tensor, seed_times: torch.Tensor) -> Batches:
    """Each node is expanded once. GraphBolt does not look for repeats within a neighbourhood."""
    for nodes, times in zip(
        seeds.int().split(workload.BATCH_SIZE), seed_times.split(workload.BATCH_SIZE), strict=True
    ):
        layers = [nodes]
        for fanout in workload.FANOUTS:
            layer = graph.temporal_sample_neighbors(
                layers[-1], times, torch.tensor([fanout]), edge_timestamp_attr_name="value"
            ).sampled_csc
            times = times.repeat_interleave(layer.indptr.diff())
            layers.append(layer.indices)
        yield torch.cat(layers), sum(map(len, layers[1:]))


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
    parser.add_argument("measure")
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
    if name := {"weighted": "weight", "temporal": "time"}.get(args.measure):
        graph = with_edges_in_order(
            graph, torch.from_numpy(workload.edge_features(args.data)[name])
        )
    seeds = torch.from_numpy(workload.train_ids(args.data))
    order = torch.randperm(len(seeds))
    if args.measure == "temporal":
        times = torch.from_numpy(workload.seed_times(args.data))
        batches = temporal_batches(to_graphbolt(graph), seeds[order], times[order])
    elif args.graphbolt:
        batches = graphbolt_batches(to_graphbolt(graph), seeds[order], args.measure)
    else:
        batches = classic_batches(graph, seeds[order], args.measure, args.workers)

    def size_of(batch: tuple[torch.Tensor, int]) -> tuple[int, int]:
        nodes, edges = batch
        return len(nodes if args.measure == "sampling" else feat.index_select(0, nodes)), edges

    # Gathering happens as each batch is drawn, so that the warm-up covers its buffers too.
    workload.report(workload.time_peer(map(size_of, batches), WARM_UP_BATCHES))


if __name__ == "__main__":
    main()
