"""Time Graphfeed beside DGL and PyG. docs/benchmarks.md gives the method."""

import argparse
import functools
from pathlib import Path

from bench import hosts, network, systems
from bench.comparison import compare
from bench.systems import CORES, Setting

OURS = [
    Setting("graphfeed", "Graphfeed"),
    Setting("graphfeed", "Graphfeed, 4 partitions", ["--folder=parts4"]),
]
DGL = [
    Setting("dgl", f"DGL fused, {CORES} threads"),
    Setting("dgl", f"DGL fused, {CORES} workers", [f"--workers={CORES}"]),
    Setting("dgl", f"DGL GraphBolt, {CORES} threads", ["--graphbolt"]),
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

COMPARISONS = {
    "features": ("With features, blocks layout, per batch", DGL),
    "sampling": ("Without features, blocks layout, per batch", DGL),
    "pyg": ("With features, subgraph layout, as PyG's Data, per batch", PYG),
    "start": ("Graphfeed from open to the first batch; DGL's load alone", DGL_LOADS),
}


def compare_on_one_machine(measure: str, data: Path, nodes: int, rounds: int) -> None:
    title, peers = COMPARISONS[measure]
    systems.prepare(data, nodes, ["parts1", "parts4", peers[0].system])
    ours, theirs = (
        {each.title: functools.partial(each.run, measure, data) for each in side}
        for side in (OURS, peers)
    )
    compare(title, ours, theirs, rounds)


def report_memory(data: Path, nodes: int) -> None:
    systems.prepare(data, nodes, ["parts1"])
    memory = OURS[0].run("memory", data)
    print(f"\nA sampler's private memory: {memory['early_mib']:.1f} MiB after 200 batches,")
    print(f"and {memory['late_mib']:.1f} MiB after 20,000 more")


def main() -> None:
    measures = [*COMPARISONS, "memory", "hosts", "traffic"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("measures", nargs="*", choices=measures, help="all by default")
    parser.add_argument("--data", type=Path, required=True, help="where the graph is kept")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    data = args.data / str(args.nodes)

    for measure in args.measures or measures:
        if measure in COMPARISONS:
            compare_on_one_machine(measure, data, args.nodes, args.rounds)
        elif measure == "memory":
            report_memory(data, args.nodes)
        elif reason := network.obstacle():
            print(f"\n{measure} is left out: {reason}")
        elif measure == "hosts":
            hosts.compare_two_hosts(data, args.nodes, args.rounds)
        else:
            hosts.report_traffic(data, args.nodes)


if __name__ == "__main__":
    main()
