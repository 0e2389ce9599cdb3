"""Hosts in network namespaces, which reach each other and nothing else. Needs root."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


def obstacle() -> str | None:
    """Return why these hosts cannot be made on this machine, or None if they can."""
    if os.geteuid() != 0:
        return "network namespaces need root"
    if not shutil.which("ip"):
        return "network namespaces need iproute2"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        return "this machine allows no network namespaces"
    return None


def delay_obstacle() -> str | None:
    """Return why a connection cannot be delayed on this machine, or None if it can."""
    if shutil.which("vde_switch") and shutil.which("wirefilter"):
        return None
    return "it needs vde_switch and wirefilter, as in Debian's vde2"


def _ip(namespace: str, words: str) -> None:
    subprocess.run(["ip", "-n", namespace, *words.split()], check=True)


class Network:
    def __init__(self, hosts: int, folder: Path) -> None:
        self.addresses = [f"10.77.0.{rank + 1}" for rank in range(hosts)]
        self.host_file = folder / "hosts.txt"
        self.host_file.write_text("".join(f"{address}\n" for address in self.addresses))
        self._folder = folder
        self._switch = f"graphfeed-{secrets.token_hex(4)}"
        self._hosts = [f"{self._switch}-{rank}" for rank in range(hosts)]
        self._helpers: list[subprocess.Popen[bytes]] = []

    def on(self, rank: int, *command: object) -> list[str]:
        """The command that runs `command` on a host."""
        return ["ip", "netns", "exec", self._hosts[rank], *map(str, command)]

    def processes(self, rank: int) -> list[int]:
        listed = subprocess.run(["ip", "netns", "pids", self._hosts[rank]], capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def connections(self, rank: int, peer: int) -> str:
        """List the TCP connections from host `rank` to host `peer`, with their processes."""
        command = self.on(rank, "ss", "-Htnp", "state", "established", "dst", self.addresses[peer])
        return subprocess.check_output(command, text=True)

    def is_connected(self, rank: int, pid: int, peer: int) -> bool:
        return f"pid={pid}," in self.connections(rank, peer)

    def set_link(self, rank: int, up: bool) -> None:
        _ip(self._switch, f"link set host{rank} {'up' if up else 'down'}")

    def _build(self, delay_ms: float | None) -> None:
        mtu = 9000 if delay_ms is None else 1500
        for namespace in [self._switch, *self._hosts]:
            subprocess.run(["ip", "netns", "add", namespace], check=True)
        _ip(self._switch, f"link add switch mtu {mtu} up type bridge")
        for rank, host in enumerate(self._hosts):
            peer = f"peer name eth0 mtu {mtu} netns {host}"
            _ip(self._switch, f"link add host{rank} mtu {mtu} up type veth {peer}")
            _ip(self._switch, f"link set host{rank} master switch")
            _ip(host, f"addr add {self.addresses[rank]}/24 dev eth0")
            _ip(host, "link set eth0 up")
            _ip(host, "link set lo up")
        if delay_ms is not None:
            self._delay_first_link(delay_ms)

    def _delay_first_link(self, delay_ms: float) -> None:
        """Delay host 0's connection with VDE's wirefilter, since not every kernel has netem."""
        _ip(self._switch, "link add near up type bridge")
        _ip(self._switch, "link set host0 master near")
        for tap, bridge in [("tap0", "near"), ("tap1", "switch")]:
            _ip(self._switch, f"tuntap add {tap} mode tap")
            _ip(self._switch, f"link set {tap} master {bridge} up")
        hub = self._folder / "hub"

        def start(*command: str) -> None:
            inside = ["ip", "netns", "exec", self._switch, *command]
            self._helpers.append(
                subprocess.Popen(
                    inside,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            )

        start("vde_switch", "--hub", "--tap", "tap0", "--sock", str(hub))
        deadline = time.monotonic() + 10
        while not (hub / "ctl").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        start("wirefilter", "-v", f"{hub}:tap://tap1", "-d", str(delay_ms))

    def _remove(self) -> None:
        for helper in self._helpers:
            helper.kill()
            helper.communicate()
        # Only what was started through on() can be in these namespaces.
        for rank in range(len(self._hosts)):
            for pid in self.processes(rank):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for namespace in [self._switch, *self._hosts]:
            subprocess.run(["ip", "netns", "delete", namespace], capture_output=True)


@contextlib.contextmanager
def network(hosts: int, delay_ms: float | None = None) -> Iterator[Network]:
    """Make the hosts. A delay applies to host 0's connection, in each direction."""
    with tempfile.TemporaryDirectory(prefix="graphfeed-network-") as folder:
        made = Network(hosts, Path(folder))
        try:
            made._build(delay_ms)
            yield made
        finally:
            made._remove()
