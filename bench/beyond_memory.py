"""Features larger than memory: Graphfeed with no flag, beside a NumPy memory map."""

import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

import graphfeed as gf
import synthetic_graph
from bench import disk_workload, squeeze, systems, time_disk, workload
from bench.comparison import Result, compare, describe

# The features' size over the memory's, in the headline figure: 9.2 GB in 3.5 GiB.
USUAL_EXCESS = 9.216e9 / (3.5 * 2**30)
STORES = ["float32", "8bit"]


def generate(nodes: int) -> synthetic_graph.SyntheticGraph:
    return synthetic_graph.generate(
        nodes, disk_workload.DEGREE, 1, workload.CLASSES, 0.1, seed=3, tail=disk_workload.TAIL
    )


def write_rows(path: Path, nodes: int, width: int) -> None:
    rng = np.random.default_rng(0)
    rows = np.lib.format.open_memmap(path, "w+", np.float32, (nodes, width))
    for piece in np.array_split(rows, max(nodes // 50_000, 1)):
        rng.random(out=piece, dtype=np.float32)


def write_graph(data: Path, nodes: int) -> None:
    graph = generate(nodes)
    for name in ("src", "dst", "train_mask"):
        np.save(data / f"{name}.npy", getattr(graph, name))
    write_rows(data / "wide.npy", nodes, disk_workload.WIDTH)


def write_partitions(data: Path, store_as: str) -> None:
    gf.partition(
        data / store_as,
        edges=(workload.load(data, "src"), workload.load(data, "dst")),
        node_features={"wide": workload.load(data, "wide", mapped=True)},
        store_as={"wide": store_as},
    )


def write_batches(data: Path) -> None:
    """Save Graphfeed's batches, so that the peer reads the same rows."""
    with gf.open(data / "float32") as graph:
        loader = time_disk.register(graph, workload.train_ids(data))
        batches = [batch.node_ids.numpy().copy() for batch in loader]
    np.savez(data / "batches.npz", *batches)


def prepare(usual_data: Path, usual_nodes: int, stores: list[str]) -> Path:
    data = usual_data / "beyond-memory"
    data.mkdir(parents=True, exist_ok=True)
    steps: dict[str, Callable[[], None]] = {
        "graph": lambda: write_graph(data, disk_workload.NODES_PER_USUAL_NODE * usual_nodes),
        **{store: functools.partial(write_partitions, data, store) for store in stores},
        "batches": lambda: write_batches(data),
    }
    for name, step in steps.items():
        if not (done := data / f"{name}.done").exists():
            print(f"preparing {name} in {data}", file=sys.stderr)
            step()
            os.sync()
            done.touch()
    return data


def memory_for(data: Path, excess: float) -> int:
    return int(workload.load(data, "wide", mapped=True).nbytes / excess)


def run(data: Path, memory: int, module: str, *arguments: str) -> Result:
    squeeze.forget(data)
    with squeeze.leaving(memory):
        command = [sys.executable, "-m", module, str(data), *arguments]
        return systems.read_result(systems.run_checked(command, dict(os.environ)))


def run_ours(data: Path, memory: int, folder: str = "float32", **options: object) -> Result:
    return run(data, memory, "bench.time_disk", folder, f"--options={json.dumps(options)}")


def compare_with_mapping(usual_data: Path, nodes: int, rounds: int) -> None:
    data = prepare(usual_data, nodes, STORES)
    memory = memory_for(data, USUAL_EXCESS)
    compare(
        f"Features larger than {memory / 2**30:.1f} GiB of memory, per batch",
        {f"Graphfeed, {each}": functools.partial(run_ours, data, memory, each) for each in STORES},
        {
            f"NumPy's memory map, {threads} threads": functools.partial(
                run, data, memory, "bench.peers.time_mapped", f"--threads={threads}"
            )
            for threads in (8, 32)
        },
        rounds,
    )


def report_sizes(usual_data: Path, nodes: int, rounds: int) -> None:
    data = prepare(usual_data, nodes, ["float32"])
    print("\nFeatures of several times the memory, per batch")
    for excess in (0.5, 1, 2, 4):
        name, memory = f"{excess} times", memory_for(data, excess)
        if memory >= psutil.virtual_memory().available:
            print(f"  {name} is left out: the machine lacks the memory")
        else:
            print(describe(name, [run_ours(data, memory) for _ in range(rounds)]), flush=True)
    # The trainer's own memory takes about half of it.
    memory = memory_for(data, 17)
    results = [run_ours(data, memory, features=[]) for _ in range(rounds)]
    print(describe(f"edges alone, in {memory / 2**30:.1f} GiB", results), flush=True)


def report_drift(usual_data: Path, nodes: int, rounds: int) -> None:
    data = prepare(usual_data, nodes, ["float32"])
    memory = memory_for(data, USUAL_EXCESS)
    print(f"\nLABOR in {memory / 2**30:.1f} GiB of memory, per batch")
    for drift in (None, 16, 256):
        results = [
            run_ours(data, memory, strategy="labor", labor_drift=drift) for _ in range(rounds)
        ]
        print(describe(f"labor_drift={drift}", results), flush=True)
