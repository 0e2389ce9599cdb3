"""Time DGL's typed link batches on one machine. Runs in DGL's own environment."""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dgl
import dgl.graphbolt as gb
import torch

import mag_graph
from bench import workload
from mag_graph import WRITES

WARM_UP_BATCHES = 10
WRITTEN_BY = ("paper", "rev_writes", "author")
EXCLUSION = {"exclude": "reverse_types", "reverse_etypes": {WRITES: WRITTEN_BY, WRITTEN_BY: WRITES}}

# A batch's nodes by type, and its number of edges.
Batches = Iterator[tuple[dict[str, torch.Tensor], int]]


def make_graph(data: Path) -> Any:
    """With the reverse edges that `undirected=True` adds."""
    made = mag_graph.generate(workload.mag_scale(data))
    edges = {}
    for (source, name, destination), ends in made["edges"].items():
        forth, back = map(torch.from_numpy, ends)
        if source == destination:
            edges[source, name, destination] = (torch.cat([forth, back]), torch.cat([back, forth]))
        else:
            edges[source, name, destination] = (forth, back)
            edges[destination, f"rev_{name}", source] = (back, forth)
    graph = dgl.heterograph(edges, made["num_nodes"])
    graph.nodes["paper"].data["feat"] = torch.from_numpy(made["node_features"]["paper"]["feat"])
    graph.edges[WRITES].data["seed"] = torch.from_numpy(
        made["edge_features"][WRITES]["val_mask"]
    ).byte()
    return graph


def classic_batches(graph: Any, seeds: torch.Tensor, workers: int, fused: bool) -> Batches:
    graph.create_formats_()
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler(workload.LINK_FANOUTS[::-1], fused=fused),
        negative_sampler=dgl.dataloading.negative_sampler.Uniform(workload.NEGATIVES),
        **EXCLUSION,
    )
    if workers == 0:
        samples = (
            sampler.sample(graph, {WRITES: some}) for some in seeds.split(workload.BATCH_SIZE)
        )
    else:
        samples = dgl.dataloading.DataLoader(
            graph, {WRITES: seeds}, sampler, batch_size=workload.BATCH_SIZE, num_workers=workers
        )
    for nodes, _, _, blocks in samples:
        yield nodes, sum(block.num_edges() for block in blocks)


def graphbolt_batches(graph: Any, seeds: torch.Tensor, workers: int) -> Batches:
    pairs = torch.stack(graph.find_edges(seeds, WRITES), dim=1)
    fused = gb.from_dglgraph(graph)
    forth, back = ":".join(WRITES), ":".join(WRITTEN_BY)
    steps = gb.ItemSampler(
        gb.ItemSetDict({forth: gb.ItemSet(pairs, names="seeds")}), workload.BATCH_SIZE
    )
    steps = steps.sample_uniform_negative(fused, workload.NEGATIVES)
    steps = steps.sample_neighbor(
        fused, [torch.full([len(graph.etypes)], fanout) for fanout in workload.LINK_FANOUTS[::-1]]
    )
    steps = steps.transform(
        functools.partial(
            gb.exclude_seed_edges, include_reverse_edges=True, reverse_etypes_mapping={forth: back}
        )
    )
    for batch in gb.DataLoader(steps, num_workers=workers):
        layers = (csc for layer in batch.sampled_subgraphs for csc in layer.sampled_csc.values())
        yield batch.input_nodes, sum(len(csc.indices) for csc in layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--fused", action="store_true")
    parser.add_argument("--graphbolt", action="store_true")
    args = parser.parse_args()
    if args.measure == "prepare":
        dgl.save_graphs(str(args.data / "mag.dgl"), [make_graph(args.data)], formats=["csc", "coo"])
        return

    (graph,), _ = dgl.load_graphs(str(args.data / "mag.dgl"))
    feat = graph.nodes["paper"].data.pop("feat")
    seeds = graph.edges[WRITES].data.pop("seed").nonzero().flatten()
    seeds = seeds[torch.randperm(len(seeds))]
    batches = (
        graphbolt_batches(graph, seeds, args.workers)
        if args.graphbolt
        else classic_batches(graph.formats(["csc", "coo"]), seeds, args.workers, args.fused)
    )

    def size_of(nodes: dict[str, torch.Tensor], edges: int) -> tuple[int, int]:
        feat.index_select(0, nodes["paper"])
        return sum(map(len, nodes.values())), edges

    workload.report(workload.time_peer((size_of(*batch) for batch in batches), WARM_UP_BATCHES))


if __name__ == "__main__":
    main()
