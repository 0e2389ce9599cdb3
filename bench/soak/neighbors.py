"""A well-behaved job shares a standing server with one that misbehaves in many ways."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from bench.soak import misbehavior

BUDGET = 512 << 20
_ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Trial:
    alone: dict[str, Any]
    beside: dict[str, Any]
    rogue: dict[str, int]
    peak_bytes: int


@dataclass
class Outcome:
    trials: dict[str, list[Trial]] = field(default_factory=dict)
    bytes_before: int = 0
    bytes_after: int = 0
    sampler_restarts: int = 0
    stray_files: list[str] = field(default_factory=list)


def _wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"gave up waiting until {what}")
        time.sleep(0.02)


class _Server:
    def __init__(self, process: subprocess.Popen[str], address: str) -> None:
        self.process = psutil.Process(process.pid)
        self.address = address

    def status(self) -> Any:
        command = ["graphfeed", "status", self.address, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    def rogues_bytes(self) -> dict[str, int]:
        jobs = [job for job in self.status()["jobs"] if job.pop("name") == "rogue"]
        return dict(jobs[0]) if jobs else {}

    def memory(self) -> int:
        """Return the server's and its samplers' private pages and shared memory, by the kernel."""
        total = 0
        threads = Path(f"/proc/{self.process.pid}/task")
        samplers = (threads / str(self.process.pid) / "children").read_text().split()
        for pid in [self.process.pid, *samplers]:
            with contextlib.suppress(OSError):
                _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
                total += (resident - shared) * os.sysconf("SC_PAGESIZE")
        for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                if "memfd:" in os.readlink(descriptor):
                    total += 512 * descriptor.stat().st_blocks
        return total

    @contextlib.contextmanager
    def watched(self) -> Iterator[list[int]]:
        readings, done = [self.memory()], threading.Event()

        def watch() -> None:
            while not done.wait(0.025):
                readings.append(self.memory())

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield readings
        finally:
            done.set()
            thread.join()


def _start(stack: contextlib.ExitStack, *command: object, **options: Any) -> subprocess.Popen[str]:
    process = subprocess.Popen([*map(str, command)], text=True, cwd=_ROOT, **options)
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def _ask(tenant: subprocess.Popen[str], command: object) -> Any:
    assert tenant.stdin
    assert tenant.stdout
    print(command, file=tenant.stdin, flush=True)
    if not (reply := tenant.stdout.readline()):
        raise RuntimeError(f"a job has failed at {command!r}")
    return json.loads(reply)


def _serve(stack: contextlib.ExitStack, folder: Path) -> tuple[_Server, _Server]:
    """The jobs' server has the whole graph. The peer comes first, and so has some tables' rows."""
    with contextlib.ExitStack() as probes:
        taken = [probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in taken]
    command = ["graphfeed", "serve", folder / "parts", f"--hosts={','.join(addresses)}"]
    command += [f"--memory={BUDGET}", f"--file-root={folder / 'root'}", f"--table-dir={folder}"]
    peer, own = (
        _Server(
            _start(stack, *command, f"--host-rank={rank}", *parts, stderr=subprocess.DEVNULL),
            addresses[rank],
        )
        for rank, parts in enumerate([["--part=0", "--num-samplers=0"], ["--part=0", "--part=1"]])
    )
    return own, peer


def soak(seconds: float, rounds: int) -> Outcome:
    outcome = Outcome()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="graphfeed-soak-")))
        misbehavior.partition(folder / "parts")
        server, peer = _serve(stack, folder)
        tenant = [sys.executable, "-m", "bench.soak.tenants"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        sound = _start(stack, *tenant, "sound", server.address, **pipes)
        rogue = _start(stack, *tenant, "rogue", server.address, folder / "outside", **pipes)
        _ask(sound, seconds)
        outcome.bytes_before = server.memory()

        def run_trial(way: str) -> Trial:
            with server.watched():
                alone = _ask(sound, seconds)
            with server.watched() as readings:
                _ask(rogue, way)
                suspended = None
                if way == "suspended_readers":
                    _wait_until(
                        lambda: server.rogues_bytes().get("call_bytes", 0) > BUDGET // 2,
                        "all three read",
                    )
                    suspended = psutil.Process(rogue.pid)
                elif way == "calls_to_a_stopped_peer":
                    _wait_until(lambda: server.rogues_bytes().get("table_bytes"), "it has a table")
                    suspended = peer.process
                if suspended:
                    suspended.suspend()
                beside = _ask(sound, seconds)
                if suspended:
                    suspended.resume()
                counts = _ask(rogue, "stop")
            return Trial(alone, beside, counts, max(readings))

        for _ in range(rounds):
            for way in misbehavior.WAYS:
                outcome.trials.setdefault(way, []).append(run_trial(way))

        _wait_until(lambda: not any(server.rogues_bytes().values()), "its memory is freed")
        with contextlib.suppress(RuntimeError):
            most = outcome.bytes_before + BUDGET // 16
            _wait_until(lambda: server.memory() <= most, "the kernel has it back")
        outcome.bytes_after = server.memory()
        outcome.sampler_restarts = server.status()["sampler_restarts"]
        outcome.stray_files = [str(each) for each in folder.glob("outside*")]
    return outcome


def report(data: Path, nodes: int, rounds: int) -> None:
    outcome = soak(seconds=1.5, rounds=rounds)
    print(f"\nA sound job beside one that misbehaves, with --memory {BUDGET >> 20} MiB")
    print(f"  {'':26} batches/s alone, share kept   99th percentile alone, times   peak memory")
    for way, trials in outcome.trials.items():

        def median(value: Callable[[Trial], float], trials: list[Trial] = trials) -> float:
            return statistics.median(map(value, trials))

        rate = median(lambda each: each.alone["rate"])
        kept = median(lambda each: each.beside["rate"] / each.alone["rate"])
        tail = median(lambda each: each.alone["tail"])
        slower = median(lambda each: each.beside["tail"] / each.alone["tail"])
        peak = max(each.peak_bytes for each in trials) / BUDGET
        counts = trials[-1].rogue
        print(
            f"  {way:26} {rate:15.0f} {kept:10.0%} {1e3 * tail:19.2f} ms {slower:6.1f}x"
            f" {peak:12.2f}x   {counts['refusals']} of {counts['attempts']} refused"
        )
    before, after = outcome.bytes_before >> 20, outcome.bytes_after >> 20
    print(
        f"  MiB before and after: {before}, {after}; samplers replaced: {outcome.sampler_restarts}"
    )
    every = [each for trials in outcome.trials.values() for each in trials]
    if any(each.beside["digest"] != each.alone["digest"] for each in every) or outcome.stray_files:
        raise SystemExit("the soak failed")
