"""Time Graphfeed beside DGL and PyG. docs/reference/benchmarks.md gives the method."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

from bench import (
    accuracy,
    appends,
    beyond_memory,
    costs,
    drop_in,
    hosts,
    many_relations,
    narrow_accuracy,
    network,
    on_demand,
    on_spark,
    partitioning,
    reading,
    systems,
    tables,
)
from bench.comparison import compare
from bench.soak import healing, neighbors
from bench.soak import run as soak
from bench.systems import CORES, Setting

DGL = [
    Setting("dgl", f"DGL, {CORES} threads"),
    Setting("dgl", f"DGL, {CORES} workers", [f"--workers={CORES}"]),
    Setting("dgl", f"DGL GraphBolt, {CORES} threads", ["--graphbolt"]),
]
DGL_LINKS = [
    Setting("dgl_links", f"DGL fused, {CORES} threads", ["--fused"]),
    Setting("dgl_links", f"DGL, {CORES} threads"),
    Setting("dgl_links", f"DGL, {CORES} workers", [f"--workers={CORES}"]),
    Setting("dgl_links", f"DGL GraphBolt, {CORES} threads", ["--graphbolt"]),
    Setting("dgl_links", f"DGL GraphBolt, {CORES} workers", ["--graphbolt", f"--workers={CORES}"]),
]
PYG = [
    *(
        Setting("pyg", f"PyG, {workers} workers", [f"--workers={workers}"])
        for workers in sorted({0, 1, CORES})
    ),
    Setting(
        "pyg", f"PyG, {CORES} workers that gather", [f"--workers={CORES}", "--gather-in-workers"]
    ),
]
DGL_LOADS = [
    Setting("dgl", "DGL load_graphs, saved as CSC", tuned=False),
    Setting("dgl", "DistDGL load_partition, then CSC", ["--distributed"], tuned=False),
]

DGL_WALKS = [
    Setting("dgl_walks", f"DGL, {CORES} threads"),
    Setting("dgl_walks", f"DGL, {CORES} workers", [f"--workers={CORES}"]),
]


def pyg_walks(*libraries: str) -> list[Setting]:
    return [
        Setting("pyg_walks", f"{library}, {CORES} {kind}", [f"--library={library}", *flags])
        for library in libraries
        for kind, flags in (("threads", []), ("workers", [f"--workers={CORES}"]))
    ]


BIASED_WALKS = [*pyg_walks("torch_cluster"), *DGL_WALKS]
PLAIN = ["parts1"]
# The title, Graphfeed's partition folders and the peers.
COMPARISONS = {
    "features": ("With features, blocks layout, per batch", PLAIN, DGL),
    "sampling": ("Without features, blocks layout, per batch", PLAIN, DGL),
    "start": ("Graphfeed from open to the first batch; DGL's load alone", PLAIN, DGL_LOADS),
    "links": ("Typed links with negatives, exclusion and features, per batch", ["mag1"], DGL_LINKS),
    "weighted": ("Weighted, with features, blocks layout, per batch", ["rules"], DGL),
    "temporal": ("Temporal, with features, as PyG's Data, per batch", ["rules"], [*PYG, DGL[-1]]),
    "labor": ("LABOR-0, with features, blocks layout, per batch", ["rules"], DGL),
    "drop-in": ("graphfeed.pyg.NeighborLoader on a Data, with features, per batch", PLAIN, PYG),
    "disjoint": ("The same, disjoint, per batch", PLAIN, PYG),
    "induced": ("The same, induced, per batch", PLAIN, [*PYG, *DGL_WALKS]),
    "walks": (
        "Uniform walks, per batch",
        ["outward1"],
        [*pyg_walks("pyg_lib", "torch_sparse"), *BIASED_WALKS],
    ),
    "node2vec": ("node2vec's walks, p=0.5 and q=2, per batch", ["outward1"], BIASED_WALKS),
    "node2vec-outward": ("The same, p=2 and q=0.5, per batch", ["outward1"], BIASED_WALKS),
    "visits": ("PinSAGE's neighbours, without features, per batch", PLAIN, DGL_WALKS),
}
ALONE = {
    "requests": on_demand.compare_requests,
    "streaming": on_demand.compare_streaming,
    "rows": on_demand.compare_rows,
    "memory": costs.report_memory,
    "exclusion": costs.report_exclusion,
    "hubs": costs.report_hubs,
    "relations": many_relations.report,
    "disk": beyond_memory.compare_with_mapping,
    "disk-sizes": beyond_memory.report_sizes,
    "disk-drift": beyond_memory.report_drift,
    "appends": appends.report,
    "soak": soak.report,
    "neighbors": neighbors.report,
    "healing": healing.report,
    "writing": partitioning.compare_writing,
    "stream": partitioning.compare_stream,
    "scale": partitioning.report_scale,
    "reading": reading.compare_reading,
}
ON_HOSTS: dict[str, Callable[[Path, int, int], None]] = {
    "requests-hosts": on_demand.report_two_hosts,
    "hosts": hosts.compare_nodes,
    "links-hosts": hosts.compare_links,
    "traffic": hosts.report_traffic,
    "spark": on_spark.compare_writing,
    "spark-scale": on_spark.report_scale,
    "embeddings": tables.compare_embeddings,
    "inference": tables.compare_inference,
    "inference-sizes": tables.compare_inference_sizes,
    "saving": tables.report_saving,
    "graphstorm-links": functools.partial(drop_in.compare_steps, "link_prediction", 1),
    "graphstorm-nodes": functools.partial(drop_in.compare_steps, "node_classification", 1),
    "graphstorm-links-hosts": functools.partial(drop_in.compare_steps, "link_prediction", 2),
    "graphstorm-nodes-hosts": functools.partial(drop_in.compare_steps, "node_classification", 2),
    "graphstorm-scores": drop_in.compare_scores,
}
# The main measures, with their rounds. Those with one take minutes for it.
HEADLINES = {
    **dict.fromkeys(
        ["features", "sampling", "drop-in", "walks", "links", "requests", "streaming", "rows"], 3
    ),
    **dict.fromkeys(["requests-hosts", "hosts", "embeddings", "inference", "writing"], 1),
}


def compare_on_one_machine(measure: str, data: Path, nodes: int, rounds: int) -> None:
    title, folders, peers = COMPARISONS[measure]
    systems.prepare(
        data, nodes, [*folders, *(peer.system.removesuffix("_walks") for peer in peers)]
    )
    settings = [
        Setting("graphfeed", f"Graphfeed, {folder}", [f"--folder={folder}"]) for folder in folders
    ]
    ours, theirs = (
        {each.title: functools.partial(each.run, measure, data) for each in side}
        for side in (settings, peers)
    )
    # DGL breaks ties between visit counts by ID, so its nodes pick the same neighbours more often.
    compare(title, ours, theirs, rounds, may_do_more=measure == "visits")


def main() -> None:
    measures = [*COMPARISONS, *ALONE, *ON_HOSTS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("measures", nargs="*", choices=measures, help="the main ones by default")
    parser.add_argument("--all", action="store_true", help="run every measure, which takes hours")
    parser.add_argument("--data", type=Path, required=True, help="where the graph is kept")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, help="by default 5, or fewer for the plain command")
    parser.add_argument(
        "--wn18rr", type=Path, help="compare MRR on the triples in this folder instead"
    )
    parser.add_argument(
        "--facebook",
        type=Path,
        help="compare accuracy in 8 and 4 bits and with labor_drift, on the graph in this folder",
    )
    parser.add_argument(
        "--cut",
        type=Path,
        nargs="+",
        help="compare stream's cut with METIS's on these edges instead",
    )
    args = parser.parse_args()
    data = args.data / str(args.nodes)
    if args.wn18rr:
        return accuracy.compare_mrr(args.wn18rr)
    if args.facebook:
        return narrow_accuracy.compare_accuracy(args.facebook)
    if args.cut:
        partitioning.compare_cuts(args.cut)
        return None if network.obstacle() else on_spark.compare_cuts(args.cut)

    named = measures if args.all else args.measures
    for measure, usual_rounds in (dict.fromkeys(named, 5) or HEADLINES).items():
        rounds = args.rounds or usual_rounds
        if measure in COMPARISONS:
            compare_on_one_machine(measure, data, args.nodes, rounds)
        elif measure in ON_HOSTS and (reason := network.obstacle()):
            print(f"\n{measure} is left out: {reason}")
        else:
            (ALONE | ON_HOSTS)[measure](data, args.nodes, rounds)


if __name__ == "__main__":
    main()
