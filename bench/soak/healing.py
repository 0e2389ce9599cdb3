"""Four hosts train a model and an embedding under kills, and must end as if undisturbed."""

import itertools
import random
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.soak import growth, job
from bench.soak.healing_kills import (
    RECOVERY_PHASES,
    STEPS_PER_INCIDENT,
    TRAINING_PHASES,
    VICTIM_KINDS,
    Incident,
    Kill,
    Killer,
    Phase,
    plan,
)
from bench.soak.healing_trainer import SAVE_EVERY, STEPS_PER_EPOCH, Ledger, digest

FULL_KILLS = 100
# The first incident comes before there is any checkpoint.
FULL_AIMS: list[Sequence[Phase]] = [
    [Phase.IMPORT, Phase.CONNECT],
    *itertools.product(TRAINING_PHASES, RECOVERY_PHASES),
    *([phase] for phase in TRAINING_PHASES),
]
_OVERLAP = 0.05


@dataclass(frozen=True)
class Digests:
    # These two are by rank.
    models: list[str]
    tables: list[str]
    # The last checkpoint's arrays, which include the moments of the table's optimiser.
    saved_tables: str


@dataclass(frozen=True)
class Outcome:
    digests: Digests
    kills: list[Kill]
    restarts: int
    steps: int
    repeated_steps: int
    resumed_from: list[int]
    seconds: float
    exit_statuses: list[int]
    left_behind: list[str]

    def landed(self, phase: Phase) -> Counter[str]:
        """Count the kills that landed in that phase, by kind of victim."""
        return Counter(kill.kind for kill in self.kills if phase in kill.phases)

    @property
    def overlapping_kills(self) -> int:
        pairs = itertools.pairwise(self.kills)
        return sum(later.time - earlier.time < _OVERLAP for earlier, later in pairs)


def _train(folder: Path, steps: int, incidents: Sequence[Incident], rng: random.Random) -> Outcome:
    checkpoint, table_dir = folder / "checkpoint", folder / "tables"
    table_dir.mkdir(parents=True)
    growth.partition(folder / "parts", version=1)
    ledger = Ledger(folder, steps)
    # No kill may cost more than one restart.
    kills = sum(len(burst.victims) for incident in incidents for burst in incident)
    flags = [
        "--num-samplers=2",
        f"--table-dir={table_dir}",
        f"--max-restarts={kills}",
        f"--restart-trainers={kills}",
    ]
    start = time.monotonic()
    with job.started(folder, "bench.soak.healing_trainer", flags) as running:
        killer = Killer(running, ledger, checkpoint, rng)
        killer.run(incidents)
        ledger.gate[0] = steps
        running.wait_until(lambda: all(host.poll() is not None for host in running.hosts))
        exit_statuses, left_behind = running.exit_statuses(), running.left_behind()

    saves = sorted(each for each in checkpoint.iterdir() if each.name != "tables.json")
    left_behind += map(str, [*(saves if len(saves) > 1 else []), *table_dir.iterdir()])
    arrays = sorted(saves[0].glob("table*.bin"))
    assert arrays, f"{saves[0]} has no table"
    return Outcome(
        digests=Digests(
            models=[each.decode() for each in ledger.ranks["model"]],
            tables=[each.decode() for each in ledger.ranks["table"]],
            saved_tables=digest(each.read_bytes() for each in arrays),
        ),
        kills=killer.kills,
        restarts=int(ledger.ranks["restarts"].max()),
        steps=steps,
        repeated_steps=int(ledger.steps["trained"].sum()) - steps,
        resumed_from=ledger.steps["resumed_from"].nonzero()[0].tolist(),
        seconds=time.monotonic() - start,
        exit_statuses=exit_statuses,
        left_behind=left_behind,
    )


def soak(
    folder: Path, aims: Sequence[Sequence[Phase]], kills: int, seed: int
) -> tuple[Outcome, Outcome]:
    """Return the undisturbed job's outcome, and the other's. Their logs are left in `folder`."""
    rng = random.Random(seed)
    incidents = plan(aims, kills, rng)
    # The run ends with a save, after the last incident.
    steps = (len(incidents) * STEPS_PER_INCIDENT // SAVE_EVERY + 1) * SAVE_EVERY
    undisturbed = _train(folder / "undisturbed", steps, [], rng)
    return undisturbed, _train(folder / "disturbed", steps, incidents, rng)


def _print_ending(title: str, outcome: Outcome) -> None:
    print(f"  {title}: {outcome.seconds:.0f} s, {outcome.restarts} restarts of all trainers")
    print(f"    model on each rank: {' '.join(outcome.digests.models)}")
    print(f"    table on each rank: {' '.join(outcome.digests.tables)}")
    print(f"    saved table and moments: {outcome.digests.saved_tables}")
    print(f"    exit statuses: {outcome.exit_statuses}; left behind: {outcome.left_behind}")


def report(data: Path, nodes: int, rounds: int) -> None:
    folder = data.absolute() / "healing"
    shutil.rmtree(folder, ignore_errors=True)
    undisturbed, disturbed = soak(folder, FULL_AIMS, FULL_KILLS, seed=0)
    print(f"\nHealing from {len(disturbed.kills)} kills in {disturbed.steps} steps")
    print(f"  within {_OVERLAP * 1000:.0f} ms of the kill before: {disturbed.overlapping_kills}")
    print(f"  {'kills during':32}", *(f"{kind:>8}" for kind in VICTIM_KINDS))
    for phase in Phase:
        print(f"  {phase.value:32}", *(f"{disturbed.landed(phase)[k]:8}" for k in VICTIM_KINDS))
    print("  A kill during a write also counts for what the trainers were doing.")
    mid_epoch = sum(step % STEPS_PER_EPOCH != 0 for step in disturbed.resumed_from)
    print(f"  resumed from {len(disturbed.resumed_from)} different steps, {mid_epoch} mid-epoch")
    print(f"  steps trained again: {disturbed.repeated_steps}")
    _print_ending("undisturbed", undisturbed)
    _print_ending("disturbed", disturbed)
    is_same = disturbed.digests == undisturbed.digests
    print(f"  the same bytes: {'yes' if is_same else 'NO'}")
    ended_badly = (each.left_behind or any(each.exit_statuses) for each in (undisturbed, disturbed))
    if not is_same or any(ended_badly):
        raise SystemExit(f"the soak failed; its logs are in {folder}")
