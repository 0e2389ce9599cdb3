"""Four hosts train while their processes are killed and stopped, and their links cut."""

import itertools
import os
import random
import statistics
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import graphfeed as gf
from bench.soak import faults, job
from bench.soak.faults import Fault
from bench.soak.trainer import PREFETCH, RANKS, Ledger, digests, register

FULL_BATCHES = 100_000
FULL_FAULTS: Mapping[Fault, int] = {
    faults.kill_sampler: 500,
    faults.kill_server: 50,
    faults.kill_two_servers: 5,
    faults.stop_sampler: 10,
    faults.stop_server: 3,
    faults.pause_server: 10,
    faults.cut_link: 10,
}
RECOVERY_TIMEOUT = 12
# A trainer is past a fault once it has had this many more batches than were built before it.
_CLEAR = PREFETCH + 3
_LEAD = 30

Usage = dict[str, tuple[int, float]]


@dataclass
class Outcome:
    batches: int = 0
    wrong_batches: int = 0
    # By fault: the longest that any trainer waited for one batch, each time.
    costs: dict[str, list[float]] = field(default_factory=dict)
    # By kind of process: the most descriptors, and the most private MiB.
    early: Usage = field(default_factory=dict)
    late: Usage = field(default_factory=dict)
    exit_statuses: list[int] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)


def _partition(folder: Path) -> None:
    rng = np.random.default_rng(0)
    nodes, edges = 20_000, 200_000
    gf.partition(
        folder,
        edges=rng.integers(nodes, size=(2, edges)),
        num_nodes=nodes,
        node_features={"feat": rng.random((nodes, 16), dtype=np.float32)},
        edge_features={"weight": rng.random(edges)},
        parts=2 * RANKS,
        method="random",
    )


def _usage(running: job.Job) -> Usage:
    usage = {}
    for kind in job.KINDS:
        found = [each for rank in range(RANKS) for each in running.processes(rank, kind)]
        private = max(each.memory_info().rss - each.memory_info().shared for each in found)
        usage[kind] = (max(each.num_fds() for each in found), private / 2**20)
    return usage


def _disturb(
    running: job.Job, ledger: Ledger, counts: Mapping[Fault, int], seed: int, outcome: Outcome
) -> None:
    def advance(gate: int, goal: object) -> None:
        ledger.gate[0] = min(max(gate, ledger.gate[0]), steps)
        running.wait_until(lambda: (ledger.progress >= goal).all())

    rng = random.Random(seed)
    steps = ledger.entries.shape[1]
    planned = [fault for fault, count in counts.items() for _ in range(count)]
    planned = [fault for fault in planned if running.links or fault is not faults.cut_link]
    rng.shuffle(planned)
    moments = sorted(rng.randrange(steps // 20, steps * 17 // 20) for _ in planned)

    advance(steps // 20, steps // 20)
    outcome.early = _usage(running)
    for moment, fault in zip(moments, planned, strict=True):
        advance(moment + _LEAD, moment)
        ledger.gate[0] = min(ledger.progress.max() + _LEAD, steps)
        time.sleep(rng.uniform(0, 0.01))
        start = time.monotonic()
        fault(faults.Scene(running, rng, int(ledger.progress.argmin()), 0.8 * RECOVERY_TIMEOUT))
        goal = np.minimum(ledger.progress + _CLEAR, steps)
        advance(int(goal.max()), goal)
        cost = ledger.longest_wait(start, time.monotonic())
        outcome.costs.setdefault(fault.__name__, []).append(cost)
    advance(steps, steps)
    outcome.late = _usage(running)
    ledger.gate[0] = steps + 1


def soak(batches: int, counts: Mapping[Fault, int], seed: int, sampler_timeout: float) -> Outcome:
    steps, outcome = batches // RANKS, Outcome()
    flags = [
        "--num-samplers=2",
        "--cache-memory=128KB",
        "--feature-memory=128KB",
        f"--max-restarts={2 * sum(counts.values())}",
        f"--recovery-timeout={RECOVERY_TIMEOUT}",
        f"--sampler-timeout={sampler_timeout}",
    ]
    with tempfile.TemporaryDirectory(prefix="graphfeed-soak-") as name:
        folder = Path(name)
        _partition(folder / "parts")
        ledger = Ledger(folder, steps)
        names_before = set(os.listdir("/dev/shm"))
        with job.started(folder, flags) as running:
            _disturb(running, ledger, counts, seed, outcome)
            outcome.exit_statuses = [host.wait(60) for host in running.hosts]
            # A ring has no name, and so cannot outlive the processes that map it.
            outcome.left_behind = [str(each) for each in running.seen if not job.is_gone(each)]
            for rank in range(RANKS if running.links else 0):
                assert running.links
                outcome.left_behind += map(str, running.links.processes(rank))
        # Every process that imports PyTorch, on the whole machine, has a name of OpenMP's there.
        new_names = set(os.listdir("/dev/shm")) - names_before
        outcome.left_behind += sorted(name for name in new_names if "KMP" not in name)

        with gf.open(folder / "parts") as graph:
            for rank, entries in enumerate(ledger.entries):
                with register(graph, rank) as loader:
                    undisturbed = np.fromiter(itertools.islice(digests(loader), steps), np.uint64)
                outcome.batches += int(ledger.progress[rank])
                outcome.wrong_batches += int((entries["digest"] != undisturbed).sum())
    return outcome


def report(data: Path, nodes: int, rounds: int) -> None:
    start = time.monotonic()
    outcome = soak(FULL_BATCHES, FULL_FAULTS, seed=0, sampler_timeout=5)
    print(f"\nSoak of {outcome.batches} batches, in {time.monotonic() - start:.0f} s")
    print(f"  lost, repeated or different: {outcome.wrong_batches}")
    print(f"  exit statuses: {outcome.exit_statuses}; left behind: {outcome.left_behind}")
    for name, costs in sorted(outcome.costs.items()):
        waits = f"median {statistics.median(costs):.3f} s, at most {max(costs):.3f} s"
        print(f"  {name:17} {len(costs):4} times, longest wait: {waits}")
    for kind, (descriptors, mib) in outcome.early.items():
        late_descriptors, late_mib = outcome.late[kind]
        memory = f"private MiB {mib:.1f} to {late_mib:.1f}"
        print(f"  {kind:8} descriptors {descriptors} to {late_descriptors}, {memory}")
    if outcome.wrong_batches or outcome.left_behind or any(outcome.exit_statuses):
        raise SystemExit("the soak failed")
