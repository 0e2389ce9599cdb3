"""The time, memory and cut of `graphfeed partition`, as a whole command."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

from bench import large_graph, manifests, systems, workload
from bench.comparison import Result, compare, describe
from bench.peak_memory import measure
from bench.systems import Setting

SCALE = 10
CUT_PARTS = "--parts=4"


def files_of(data: Path) -> list[str]:
    ends = [f"--{end}={data / end}.npy" for end in ("src", "dst")]
    return ends + [
        f"--node-feature={name}={data / name}.npy" for name in ("feat", "label", "train_mask")
    ]


def given_halves(data: Path) -> list[str]:
    np.save(data / "halves.npy", workload.assignment(data, 2))
    return ["--parts=2", f"--assignment={data}/halves.npy"]


def time_command(out: Path, *flags: str) -> Result:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    done = measure("graphfeed", "partition", *flags, "--out", out)
    return {"ms": 1e3 * done.seconds, "MiB at most": done.peak_bytes / 2**20}


def quality(folder: Path) -> str:
    """The cut, and how far the fullest partition is over its share."""
    manifest = json.loads((folder / "graph.json").read_text())
    nodes, edges = (
        np.array(manifest[key][0]["partition_starts"]) for key in ("node_types", "relations")
    )
    cut = 0
    for part in range(manifest["partitions"]):
        for path, offset, size in manifests.pieces_of(folder, part, "edges0.sources"):
            sources = np.memmap(path, np.uint32, "r", offset, size // 4)
            cut += int(np.count_nonzero((sources < nodes[part]) | (sources >= nodes[part + 1])))
    over = [np.diff(starts).max() / np.diff(starts).mean() - 1 for starts in (nodes, edges)]
    return f"{cut / edges[-1]:.1%} cut, {over[0]:.1%} over in nodes, {over[1]:.1%} in edges"


def compare_writing(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, [])
    flags = [*files_of(data), *given_halves(data), "--memory=1G"]
    peers = [
        Setting("distdgl", "DGL partition_graph, tuned"),
        Setting("distdgl", "DGL partition_graph", tuned=False),
    ]
    with tempfile.TemporaryDirectory(dir=data) as out:
        compare(
            "Writing two partitions from a given assignment",
            {"Graphfeed, --memory 1G": lambda: time_command(Path(out), *flags)},
            {each.title: functools.partial(each.run, "write", data) for each in peers},
            rounds,
        )


def time_metis(out: Path, *flags: str) -> Result:
    """Only the time of the process that runs the library: no reading, preparing or writing."""
    command = ["graphfeed", "partition", *flags, "--method=metis", "--out", str(out)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        seen = []
        while process.poll() is None:
            if process.children():
                seen.append(time.perf_counter())
            time.sleep(0.1)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return {"ms": 1e3 * (seen[-1] - seen[0])}


def compare_stream(data: Path, nodes: int, rounds: int) -> None:
    systems.prepare(data, nodes, [])
    flags = [*files_of(data), CUT_PARTS]
    with tempfile.TemporaryDirectory(dir=data) as folder:
        stream, metis = Path(folder, "stream"), Path(folder, "metis")
        compare(
            "Four parts: all of the command with stream, and METIS's own time alone",
            {
                "stream, --memory 1G": lambda: time_command(
                    stream, *flags, "--method=stream", "--memory=1G"
                )
            },
            {"METIS": lambda: time_metis(metis, *flags)},
            rounds,
        )
        print(f"  stream: {quality(stream)}\n  METIS: {quality(metis)}", flush=True)


def compare_cuts(paths: Sequence[Path]) -> None:
    for path in paths:
        print(f"\n{path.name} in four parts, undirected, with three seeds")
        for method in ("stream", "metis"):
            for seed in range(3):
                with tempfile.TemporaryDirectory() as out:
                    flags = [
                        f"--edges={path}",
                        "--undirected",
                        f"--method={method}",
                        f"--seed={seed}",
                    ]
                    time_command(Path(out), *flags, CUT_PARTS)
                    print(f"  {method}: {quality(Path(out))}", flush=True)


def report_scale(data: Path, nodes: int, rounds: int) -> None:
    """The large graph takes 12 GB of disk, and its partitions and scratch files 25 GB more."""
    systems.prepare(data, nodes, [])
    large = large_graph.prepare(data, SCALE * nodes)
    for title in ("a given assignment", "stream"):
        print(f"\nAt {SCALE} times the size with --memory 4G, by {title}", flush=True)
        medians = []
        for source, repeats in ((data, rounds), (large, 1)):
            flags = [*files_of(source), "--memory=4G"]
            flags += [CUT_PARTS, "--method=stream"] if title == "stream" else given_halves(source)
            results = [time_command(source / "scaled", *flags) for _ in range(repeats)]
            medians.append(np.median([result["ms"] for result in results]))
            print(f"{describe(source.name, results)}  {quality(source / 'scaled')}", flush=True)
        print(f"  {medians[1] / medians[0]:.1f} times the time")
    print("\nServing those four parts, with features, blocks layout, per batch")
    for source in (data, large):
        result = Setting("graphfeed", "Graphfeed", ["--folder=scaled"]).run("features", source)
        print(describe(source.name, [result]), flush=True)
        shutil.rmtree(source / "scaled")
