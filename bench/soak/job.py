"""The four hosts of a soak, and their processes."""

import contextlib
import itertools
import os
import random
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil

from bench import network
from bench.soak.trainer import RANKS

_ROOT = Path(__file__).resolve().parents[2]
_LONGEST_WAIT = 120
KINDS = {"host": "host", "server": "serve", "sampler": "-sampler", "trainer": "trainer"}


def is_gone(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or bool(process.status() == psutil.STATUS_ZOMBIE)
    return True


class Job:
    def __init__(
        self,
        hosts: list[subprocess.Popen[bytes]],
        links: network.Network | None,
        log: Path,
        shared_memory_before: set[str],
    ) -> None:
        self.hosts = hosts
        self.links = links
        self.seen: set[psutil.Process] = set()
        self._log = log
        self._shared_memory_before = shared_memory_before

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT
        while not condition():
            if any(host.poll() for host in self.hosts) or time.monotonic() > deadline:
                raise RuntimeError(f"the job failed or hangs:\n{self._log.read_text()[-5000:]}")
            time.sleep(0.002)

    def wait_until_reconnected(self) -> None:
        """Wait until each host has found the others again, which may be after its trainer has.

        Otherwise it would take two outages in a row for one that outlasts the recovery timeout.
        """
        if self.links:
            for rank, peer in itertools.permutations(range(RANKS), 2):
                self.wait_until(partial(self.links.is_connected, rank, self.hosts[rank].pid, peer))

    def processes(self, rank: int, kind: str) -> list[psutil.Process]:
        host = psutil.Process(self.hosts[rank].pid)
        family = [host, *host.children(recursive=True)]
        self.seen.update(family)
        found = []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(word.endswith(KINDS[kind]) for word in process.cmdline()[:3]):
                    found.append(process)
        return found

    def pick(self, rank: int, kind: str, rng: random.Random) -> psutil.Process:
        found: list[psutil.Process] = []

        def look() -> bool:
            found.extend(self.processes(rank, kind))
            return bool(found)

        self.wait_until(look)
        # One draw however many there are, so that the later faults follow from the seed.
        return found[int(rng.random() * len(found))]

    def exit_statuses(self) -> list[int]:
        """Waits for the hosts to end."""
        return [host.wait(_LONGEST_WAIT) for host in self.hosts]

    def left_behind(self) -> list[str]:
        """List the processes and shared-memory names that remain after the hosts have ended."""
        # A ring has no name, and so cannot outlive the processes that map it.
        left = [str(each) for each in self.seen if not is_gone(each)]
        if self.links:
            left += [str(pid) for rank in range(RANKS) for pid in self.links.processes(rank)]
        # Another program on the machine may have a name there for a moment.
        deadline = time.monotonic() + _LONGEST_WAIT
        while (names := self._new_shared_memory_names()) and time.monotonic() < deadline:
            time.sleep(0.01)
        return left + names

    def _new_shared_memory_names(self) -> list[str]:
        # Every process that imports PyTorch, on the whole machine, has a name of OpenMP's there.
        new_names = set(os.listdir("/dev/shm")) - self._shared_memory_before
        return sorted(name for name in new_names if "KMP" not in name)


def _loopback_hosts() -> str:
    with contextlib.ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(RANKS)]
        return ",".join(f"127.0.0.1:{each.getsockname()[1]}" for each in taken)


@contextlib.contextmanager
def started(folder: Path, trainer_module: str, flags: list[str]) -> Iterator[Job]:
    """Start the job, in network namespaces if possible and otherwise on loopback."""
    environment = os.environ | {"GRAPHFEED_TOKEN": secrets.token_hex()}
    trainer = [sys.executable, "-m", trainer_module, str(folder)]
    shared_memory_before = set(os.listdir("/dev/shm"))
    with contextlib.ExitStack() as stack:
        links = None if network.obstacle() else stack.enter_context(network.network(RANKS))
        listed = f"--ip-config={links.host_file}" if links else f"--hosts={_loopback_hosts()}"
        log = stack.enter_context((folder / "log").open("w"))
        hosts = []
        for rank in range(RANKS):
            command = ["graphfeed", "host", f"--host-rank={rank}", listed, "--num-trainers=1"]
            command += [f"--part-config={folder / 'parts'}", *flags, "--", *trainer]
            host = subprocess.Popen(
                links.on(rank, *command) if links else command,
                cwd=_ROOT,
                env=environment,
                stdout=log,
                stderr=log,
            )
            stack.callback(host.wait)
            stack.callback(host.terminate)
            hosts.append(host)
        yield Job(hosts, links, folder / "log", shared_memory_before)
