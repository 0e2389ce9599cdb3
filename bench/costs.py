"""What Graphfeed's own options and limits cost, with no peer to compare with."""

import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import graphfeed as gf
from bench import loaders, systems
from bench.systems import Setting

HUBS = 16


def report_memory(data: Path, nodes: int, _rounds: int) -> None:
    systems.prepare(data, nodes, ["parts1"])
    memory = Setting("graphfeed", "Graphfeed").run("memory", data)
    print(f"\nA sampler's private memory: {memory['early_mib']:.1f} MiB after 200 batches,")
    print(f"and {memory['late_mib']:.1f} MiB after 20,000 more")


def build_seconds(loader: gf.Loader[Any]) -> float:
    """The samplers' time for one epoch."""
    before = loader.stats()
    for _ in loader:
        pass
    after = loader.stats()
    return (
        after.sample_seconds + after.gather_seconds - before.sample_seconds - before.gather_seconds
    )


def report_exclusion(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, ["mag1"])
    print("\nWhat exclusion adds to a sampler's time for a link batch")
    with gf.open(data / "mag1", num_samplers=1) as graph:
        for title, features in [("with features", ["feat"]), ("without features", [])]:
            options = loaders.options_of("links", data) | {"features": features}
            excluding, plain = (
                loaders.register(graph, options | {"exclude": each}) for each in ("both", "none")
            )
            with excluding, plain:
                ratios = [
                    build_seconds(excluding) / build_seconds(plain) for _ in range(1 + 3 * rounds)
                ]
            print(f"  {title:42}{statistics.median(ratios[1:]) - 1:8.1%}", flush=True)


def report_hubs(_data: Path, _nodes: int, _rounds: int) -> None:
    print(f"\nNanoseconds per drawn edge, from {HUBS} hubs with a fanout of 50")
    rules: dict[str, dict[str, Any]] = {
        "uniform": {},
        "weighted": {"weight": "value"},
        "temporal": {"time": "value", "seed_times": np.ones(HUBS * 500)},
    }
    for degree in (10**2, 10**4, 10**6):
        edges = (np.tile(np.arange(degree), HUBS), np.repeat(np.arange(HUBS), degree))
        values = np.random.default_rng(0).lognormal(size=HUBS * degree)
        with tempfile.TemporaryDirectory() as folder:
            gf.partition(folder, edges=edges, edge_features={"value": values})
            line = f"  degree {degree:<12,}"
            with gf.open(folder, num_samplers=1) as graph:
                for name, rule in rules.items():
                    loader = graph.node_loader(
                        np.tile(np.arange(HUBS), 500), fanouts=[50], batch_size=HUBS, **rule
                    )
                    drawn = sum(batch.hops[0].edge_index.size(1) for batch in loader)
                    line += f"{1e9 * build_seconds(loader) / drawn:8.0f} {name}"
        print(line, flush=True)
