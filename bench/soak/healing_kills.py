"""Bursts of kills, each aimed at a phase of the job, and the count of where they landed."""

import contextlib
import enum
import json
import os
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.soak.healing_trainer import SAVE_EVERY, Ledger, Stage
from bench.soak.job import Job, is_gone
from bench.soak.trainer import RANKS

VICTIM_KINDS = ("trainer", "server", "sampler")
# An incident has this many steps, and so three saves, in which to find its phase.
STEPS_PER_INCIDENT = 3 * SAVE_EVERY + 1
_LONGEST_DELAY = 0.02


class Phase(enum.Enum):
    DENSE_STEP = "forward, backward or all-reduce"
    SPARSE_STEP = "the sparse optimiser's step"
    SAVE_CALL = "a save, before the copy"
    COPY = "a save's copy"
    WRITE = "a save's background write"
    RESTART = "a restart"
    IMPORT = "start-up: imports"
    RENDEZVOUS = "start-up: gloo's rendezvous"
    CONNECT = "start-up: table and loader"
    RESUME = "start-up: resume"
    AT_GATE = "waiting for the driver"


_PHASE_OF = {
    Stage.IMPORTING: Phase.IMPORT,
    Stage.RENDEZVOUS: Phase.RENDEZVOUS,
    Stage.CONNECTING: Phase.CONNECT,
    Stage.RESUMING: Phase.RESUME,
    Stage.DENSE_STEP: Phase.DENSE_STEP,
    Stage.SPARSE_STEP: Phase.SPARSE_STEP,
    Stage.SAVING: Phase.SAVE_CALL,
    Stage.AT_GATE: Phase.AT_GATE,
}
TRAINING_PHASES = (Phase.DENSE_STEP, Phase.SPARSE_STEP, Phase.COPY, Phase.WRITE)
RECOVERY_PHASES = (Phase.RESTART, Phase.IMPORT, Phase.RENDEZVOUS, Phase.CONNECT, Phase.RESUME)


@dataclass(frozen=True)
class Victim:
    kind: str
    rank: int
    choice: float  # Between 0 and 1, among the host's processes of that kind.
    delay: float  # From the start of the phase, or from the kill before it.


@dataclass(frozen=True)
class Burst:
    aim: Phase
    victims: list[Victim]


# An incident's later bursts land during the recovery from its first.
Incident = list[Burst]


@dataclass(frozen=True)
class Kill:
    kind: str
    phases: set[Phase]
    time: float


def plan(aims: Sequence[Sequence[Phase]], kills: int, rng: random.Random) -> list[Incident]:
    """Distribute the kills over the bursts. `aims` has each incident's target phases."""
    sizes = [1] * sum(map(len, aims))
    for _ in range(kills - len(sizes)):
        sizes[rng.randrange(len(sizes))] += 1

    def victim(kinds: Sequence[str]) -> Victim:
        delay = rng.uniform(0, _LONGEST_DELAY)
        return Victim(rng.choice(kinds), rng.randrange(RANKS), rng.random(), delay)

    def burst(aim: Phase, is_last: bool) -> Burst:
        first: Sequence[str] = VICTIM_KINDS
        if aim is Phase.RESTART:
            first = ["server"]  # There may be no trainer to kill.
        elif not is_last:
            first = ["trainer", "server"]  # A lost sampler brings no restart to aim at.
        return Burst(aim, [victim(first), *(victim(VICTIM_KINDS) for _ in range(sizes.pop() - 1))])

    return [[burst(aim, at == len(each)) for at, aim in enumerate(each, 1)] for each in aims]


def _is_alive(pid: int) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return pid != 0 and not is_gone(psutil.Process(pid))
    return False


class Killer:
    def __init__(self, job: Job, ledger: Ledger, checkpoint: Path, rng: random.Random) -> None:
        self.kills: list[Kill] = []
        self._job, self._ledger, self._checkpoint, self._rng = job, ledger, checkpoint, rng
        self._found: dict[Victim, psutil.Process | None] = {}
        self._killed: set[psutil.Process] = set()
        self._closed_saves: set[str] = set()  # The folders of committed and abandoned saves.

    def run(self, incidents: Sequence[Incident]) -> None:
        for incident in incidents:
            self._run_incident(incident)

    def _run_incident(self, incident: Incident) -> None:
        first_step = int(self._ledger.gate[0])
        self._ledger.gate[0] += STEPS_PER_INCIDENT
        if incident[0].aim in TRAINING_PHASES:
            start = first_step + self._rng.randint(1, SAVE_EVERY)

            def have_arrived() -> bool:
                self._phases()  # So that no save closes unseen.
                return bool((self._ledger.ranks["step"] >= start).all())

            self._job.wait_until(have_arrived)
        for burst in incident:
            self._kill_first(burst)
            for victim in burst.victims[1:]:
                self._kill_next(victim)

    def _kill_first(self, burst: Burst) -> None:
        def is_due() -> bool:
            # Find all victims beforehand, since that takes longer than some phases do.
            found = [self._find(victim) for victim in burst.victims]
            return bool(found[0] and self._phases() & due)

        # At the gate the phase has been missed, and the burst lands there.
        due, delay = {burst.aim, Phase.AT_GATE}, burst.victims[0].delay
        while True:
            self._job.wait_until(is_due)
            time.sleep(delay)
            comes_again = burst.aim in TRAINING_PHASES
            if self._kill(burst.victims[0], due if comes_again else set(Phase)):
                return
            delay /= 4

    def _kill_next(self, victim: Victim) -> None:
        """Kill the victim or, if it is dead already, its replacement as soon as that starts."""
        time.sleep(victim.delay)
        self._job.wait_until(lambda: self._kill(victim, set(Phase)))

    def _kill(self, victim: Victim, only_in: set[Phase]) -> bool:
        process, phases = self._find(victim), self._phases()
        if process is None or not phases & only_in or is_gone(process):
            return False
        try:
            process.kill()
        except psutil.NoSuchProcess:
            return False
        self._killed.add(process)
        self.kills.append(Kill(victim.kind, phases, time.monotonic()))
        return True

    def _find(self, victim: Victim) -> psutil.Process | None:
        known = self._found.get(victim)
        if known is None or known in self._killed or is_gone(known):
            alive = [
                process
                for process in self._job.processes(victim.rank, victim.kind)
                if process not in self._killed
            ]
            self._found[victim] = alive[int(victim.choice * len(alive))] if alive else None
        return self._found[victim]

    def _phases(self) -> set[Phase]:
        """Return the phase of the rank that is furthest behind, and WRITE during a save's write."""
        pids = self._ledger.ranks["pid"].tolist()
        if absent := [rank for rank, pid in enumerate(pids) if not _is_alive(pid)]:
            self._closed_saves |= self._saves()
            have_started = all(self._job.processes(rank, "trainer") for rank in absent)
            return {Phase.IMPORT if have_started else Phase.RESTART}
        files = self._files_of_open_save()
        phase = _PHASE_OF[Stage(self._ledger.ranks["stage"].min())]
        if files is None or phase in RECOVERY_PHASES:
            return {phase}
        # The servers make the folder as they begin to copy, and no rank returns before they end.
        return {Phase.COPY} if phase is Phase.SAVE_CALL and not files else {phase, Phase.WRITE}

    def _files_of_open_save(self) -> list[str] | None:
        """List the files of these trainers' save that has begun but is not committed, if any."""
        pointer = self._checkpoint / "tables.json"
        with contextlib.suppress(FileNotFoundError):
            if pointer.exists():
                self._closed_saves.add(f"graphfeed-save-{json.loads(pointer.read_text())['id']}")
            for name in self._saves() - self._closed_saves:
                return os.listdir(self._checkpoint / name)
        return None

    def _saves(self) -> set[str]:
        return {folder.name for folder in self._checkpoint.glob("graphfeed-save-*")}
