"""Four hosts train while their graph grows, processes are killed and connections are cut."""

import random
import statistics
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import graphfeed as gf
from bench.soak import faults, growth, job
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
    faults.append: 20,
    faults.refresh: 20,
    faults.refresh_and_kill: 10,
    faults.prune: 10,
    faults.kill_and_prune: 10,
}
# An outage ends this many seconds before the recovery timeout, so that the job can reconnect.
_TIME_TO_RECONNECT = 2.4
# A trainer is past a fault once it has had this many more batches than were built before it.
_CLEAR = PREFETCH + 3
_LEAD = 30

_TIME_TO_CLOSE = 70
_SPARE_DESCRIPTORS = 8

Usage = dict[str, tuple[int, float]]


@dataclass
class Outcome:
    batches: int = 0
    wrong_batches: int = 0
    # By rank: the versions that its batches were of.
    versions: list[list[int]] = field(default_factory=list)
    # By fault: the longest that any trainer waited for one batch, each time.
    costs: dict[str, list[float]] = field(default_factory=dict)
    # By kind of process: the most descriptors, and the most private MiB.
    early: Usage = field(default_factory=dict)
    late: Usage = field(default_factory=dict)
    exit_statuses: list[int] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)


def _usage(running: job.Job) -> Usage:
    usage = {}
    for kind in job.KINDS:
        found = [each for rank in range(RANKS) for each in running.processes(rank, kind)]
        private = max(each.memory_info().rss - each.memory_info().shared for each in found)
        usage[kind] = (max(each.num_fds() for each in found), private / 2**20)
    return usage


def _settled_usage(running: job.Job, early: Usage) -> Usage:
    """Measure usage once connections and versions have had time to close. Leaks remain."""
    deadline = time.monotonic() + _TIME_TO_CLOSE
    while True:
        usage = _usage(running)
        grown = max(usage[kind][0] - descriptors for kind, (descriptors, _) in early.items())
        if grown <= _SPARE_DESCRIPTORS or time.monotonic() > deadline:
            return usage
        time.sleep(0.1)


def _disturb(scene: faults.Scene, counts: Mapping[Fault, int], outcome: Outcome) -> None:
    running, ledger, rng = scene.job, scene.ledger, scene.rng

    def advance(gate: int, goal: object) -> None:
        ledger.gate[0] = min(max(gate, ledger.gate[0]), steps)
        running.wait_until(lambda: (ledger.progress >= goal).all())

    steps = ledger.entries.shape[1] - _CLEAR  # The remaining steps are for the last refresh.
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
        fault(scene)
        goal = np.minimum(ledger.progress + _CLEAR, steps)
        advance(int(goal.max()), goal)
        cost = ledger.longest_wait(start, time.monotonic())
        outcome.costs.setdefault(fault.__name__, []).append(cost)
    ledger.wanted_versions[:] = growth.newest(scene.parts)
    steps += _CLEAR
    advance(steps, steps)


def _check(fresh: Path, ledger: Ledger, outcome: Outcome) -> None:
    """Check each batch against one undisturbed server on a fresh folder of its version."""
    versions = ledger.entries["version"]
    outcome.versions = [np.unique(each).tolist() for each in versions]
    for version in np.unique(versions):
        growth.partition(fresh, int(version))
        with gf.open(fresh) as graph:
            for rank, entries in enumerate(ledger.entries):
                got = entries["digest"][versions[rank] == version]
                with register(graph, rank) as loader:
                    wanted = np.fromiter(digests(loader), np.uint64, len(got))
                outcome.batches += len(got)
                outcome.wrong_batches += int((got != wanted).sum())


def soak(
    batches: int,
    counts: Mapping[Fault, int],
    seed: int,
    sampler_timeout: float,
    recovery_timeout: float,
) -> Outcome:
    steps, outcome = batches // RANKS, Outcome()
    flags = [
        "--num-samplers=2",
        "--cache-memory=128KB",
        "--feature-memory=128KB",
        f"--max-restarts={2 * sum(counts.values())}",
        f"--recovery-timeout={recovery_timeout}",
        f"--sampler-timeout={sampler_timeout}",
    ]
    with tempfile.TemporaryDirectory(prefix="graphfeed-soak-") as name:
        folder = Path(name)
        parts = folder / "parts"
        growth.partition(parts, version=1)
        ledger = Ledger(folder, steps)
        ledger.wanted_versions[:] = 1
        with job.started(folder, "bench.soak.trainer", flags) as running:
            longest_cut = recovery_timeout - _TIME_TO_RECONNECT
            scene = faults.Scene(running, parts, ledger, random.Random(seed), longest_cut)
            _disturb(scene, counts, outcome)
            _check(folder / "fresh", ledger, outcome)
            # No trainer is on an old version now, so the servers' leases on them must run out.
            running.wait_until(lambda: not gf.prune(parts, keep=1).in_use)
            outcome.late = _settled_usage(running, outcome.early)
            ledger.gate[0] = steps + 1
            outcome.exit_statuses = running.exit_statuses()
            outcome.left_behind = running.left_behind()
    return outcome


def report(data: Path, nodes: int, rounds: int) -> None:
    start = time.monotonic()
    outcome = soak(FULL_BATCHES, FULL_FAULTS, seed=0, sampler_timeout=5, recovery_timeout=12)
    print(f"\nSoak of {outcome.batches} batches, in {time.monotonic() - start:.0f} s")
    print(f"  lost, repeated or different: {outcome.wrong_batches}")
    print(f"  versions that each trainer had: {[len(each) for each in outcome.versions]}")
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
