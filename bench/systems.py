"""Runs each system's script in its own environment, and makes the data that they read."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import graphfeed as gf
import mag_graph
import synthetic_graph
from bench import workload

CORES = len(os.sched_getaffinity(0))

# Spares a peer the page faults on each fresh batch.
TUNED_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}


@dataclass
class Setting:
    """One way of running one system: "graphfeed", or a script of bench/peers."""

    system: str
    title: str
    arguments: list[str] = field(default_factory=list)
    threads: int = CORES
    tuned: bool = True

    def command(self, measure: str, data: Path) -> list[str]:
        if self.system == "graphfeed":
            program = [sys.executable, "-m", "bench.time_graphfeed", f"--samplers={CORES}"]
        else:
            python = os.environ[f"GRAPHFEED_{'PYG' if 'pyg' in self.system else 'DGL'}_PYTHON"]
            program = [python, "-m", f"bench.peers.time_{self.system}"]
        return [*program, measure, str(data), *self.arguments]

    def environment(self) -> dict[str, str]:
        if self.system == "graphfeed":
            return dict(os.environ)
        peer = {
            "DGLBACKEND": "pytorch",
            "OMP_NUM_THREADS": str(self.threads),
            "PYTHONPATH": "examples",
        }
        return {**os.environ, **peer, **(TUNED_MALLOC if self.tuned else {})}

    def run(self, measure: str, data: Path) -> dict[str, float]:
        return read_result(run_checked(self.command(measure, data), self.environment()))


def run_checked(command: list[str], environment: dict[str, str]) -> str:
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=3600, check=False
    )
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def read_result(output: str) -> dict[str, float]:
    """The mean of the results in the output, of which each trainer gives one."""
    results = [
        json.loads(line.split("RESULT")[1]) for line in output.splitlines() if "RESULT" in line
    ]
    return {key: float(np.mean([each[key] for each in results])) for key in (results or [{}])[0]}


def generate(data: Path, nodes: int) -> None:
    graph = synthetic_graph.generate(
        nodes, workload.DEGREE, workload.WIDTH, workload.CLASSES, signal=0.1
    )
    for name, array in vars(graph).items():
        np.save(data / f"{name}.npy", array)


def partition(data: Path, parts: int, store_as: str = "") -> None:
    gf.partition(
        data / f"parts{parts}{store_as and '-'}{store_as}",
        edges=(workload.load(data, "src"), workload.load(data, "dst")),
        node_features={name: workload.load(data, name) for name in ("feat", "label")},
        parts=parts,
        assignment=workload.assignment(data, parts),
        store_as={"feat": store_as} if store_as else None,
    )


def partition_with_edge_features(data: Path) -> None:
    gf.partition(
        data / "rules",
        edges=(workload.load(data, "src"), workload.load(data, "dst")),
        node_features={"feat": workload.load(data, "feat")},
        edge_features=workload.edge_features(data),
    )


def partition_with_out_edges(data: Path, parts: int) -> None:
    gf.partition(
        data / f"outward{parts}",
        edges=(workload.load(data, "src"), workload.load(data, "dst")),
        num_nodes=len(workload.load(data, "label", mapped=True)),
        parts=parts,
        assignment=workload.assignment(data, parts),
        out_edges=True,
    )


def partition_mag(data: Path, parts: int) -> None:
    graph = mag_graph.generate(workload.mag_scale(data))
    gf.partition(
        data / f"mag{parts}",
        **graph,
        parts=parts,
        assignment=mag_graph.assignment(graph["num_nodes"], parts),
    )


def prepare(data: Path, nodes: int, steps: list[str]) -> None:
    """Do each step, once: "partsK", "partsK-8bit", "magK", "outwardK", "rules" or a peer."""
    data.mkdir(parents=True, exist_ok=True)
    for step in ["graph", *steps]:
        if (done := data / f"{step}.done").exists():
            continue
        print(f"preparing {step} in {data}", file=sys.stderr)
        if step == "graph":
            generate(data, nodes)
        elif step.startswith("parts"):
            parts, _, store_as = step.removeprefix("parts").partition("-")
            partition(data, int(parts), store_as)
        elif step.startswith("mag"):
            partition_mag(data, int(step.removeprefix("mag")))
        elif step.startswith("outward"):
            partition_with_out_edges(data, int(step.removeprefix("outward")))
        elif step == "rules":
            partition_with_edge_features(data)
        else:
            system, dash, task = step.partition("-")
            Setting(system, step, tuned=False).run(f"prepare{dash}{task}", data)
        os.sync()
        done.touch()
