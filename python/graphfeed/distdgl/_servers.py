"""Servers under DGL's and GraphStorm's launchers, which start the user's script as each server.

That process runs `graphfeed host`, and stops it when the job ends. Each trainer on the host holds a
Unix socket to the process, which therefore notices when they exit, for whatever reason.
"""

import contextlib
import json
import os
import secrets
import select
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dgl.distributed import DistGraphServer

from graphfeed import InvalidArgumentError, UnavailableError
from graphfeed.distdgl import _conversion, _patching, _settings
from graphfeed.distdgl._settings import Place

# Seconds by which a host's server and its trainers may differ in reaching `initialize`.
_ARRIVAL_TIMEOUT = 600
# Seconds for which a server that failed to start waits to tell its trainers.
_FAREWELL = 20
_TICK = 0.05
_MOST_SAMPLERS = 255
_DEFAULT_PORT = "30050"


def _read_addresses(ip_config: Any) -> list[str]:
    if not ip_config:
        raise InvalidArgumentError("under DGL's launcher, initialize needs the ip_config file")
    lines = [line.split() for line in Path(ip_config).read_text().splitlines() if line.strip()]
    return [f"{words[0]}:{[*words, _DEFAULT_PORT][1]}" for words in lines]


def _socket_name(address: str) -> str:
    return f"\0graphfeed-distdgl-{os.getuid()}-{address}"


def _is_same_user(peer: socket.socket) -> bool:
    credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def _shared_token(folder: Path) -> str:
    """DGL's launchers make no token, so keep one in a file beside the shared converted folder."""
    path = folder.with_name(f"{folder.name}.token-{os.getuid()}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            print(secrets.token_hex(), file=draft, flush=True)
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    status = path.stat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise InvalidArgumentError(f"others can read or replace {str(path)!r}; set GRAPHFEED_TOKEN")
    return path.read_text().strip()


class _Trainers:
    """One host's trainers. Each sends their count, and gets a reply once the servers are up."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._present: list[socket.socket] = []
        self._waiting: list[socket.socket] = []
        self._expected = 1
        self._arrived = 0

    @property
    def have_come(self) -> bool:
        return self._arrived >= self._expected

    @property
    def are_gone(self) -> bool:
        return self._arrived > 0 and not self._present

    def attend(self, answer: dict[str, Any] | None) -> None:
        for each in select.select([self._listener, *self._present], [], [], _TICK)[0]:
            if each is self._listener:
                trainer = each.accept()[0]
                self._present.append(trainer) if _is_same_user(trainer) else trainer.close()
                continue
            with contextlib.suppress(ConnectionError):
                if count := each.recv(64):
                    self._expected, self._arrived = int(count), self._arrived + 1
                    self._waiting.append(each)
                    continue
            self._present.remove(each)
        while answer is not None and self._waiting:
            with contextlib.suppress(ConnectionError):
                self._waiting.pop().send(json.dumps(answer).encode())


def _keep_up(
    process: "subprocess.Popen[bytes]", fifo: str, trainers: _Trainers, answer: Any
) -> int:
    """The host runs `cat FIFO`: the FIFO opens once the servers are up, and closing ends them."""
    lifeline, deadline = None, float("inf")
    while process.poll() is None and not trainers.are_gone:
        if lifeline is None:
            with contextlib.suppress(OSError):
                lifeline = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
                deadline = time.monotonic() + _ARRIVAL_TIMEOUT
        if time.monotonic() > deadline and not trainers.have_come:
            print(f"graphfeed: trainers are missing after {_ARRIVAL_TIMEOUT} s", file=sys.stderr)
            break
        trainers.attend(None if lifeline is None else answer)
    if lifeline is None or not trainers.are_gone:
        process.terminate()
    if lifeline is not None:
        os.close(lifeline)
    status = process.wait()
    deadline = time.monotonic() + _FAREWELL
    while lifeline is None and not trainers.have_come and time.monotonic() < deadline:
        trainers.attend({})
    return status


def serve(server_id: int, ip_config: str, per_host: int, clients: int, part_config: str) -> int:
    """Return the exit status. A host needs one server, or none beside standing ones."""
    host, number = divmod(server_id, per_host)
    if number > 0 or os.environ.get("GRAPHFEED_ADDRESS"):
        return 0
    addresses, folder = _read_addresses(ip_config), _conversion.folder_for(part_config)
    per_trainer = _settings.samplers_per_trainer()
    samplers = clients // len(addresses) // (1 + per_trainer) * per_trainer
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
        tempfile.TemporaryDirectory() as scratch,
    ):
        listener.bind(_socket_name(addresses[host]))
        listener.listen(socket.SOMAXCONN)
        token = os.environ.get("GRAPHFEED_TOKEN") or _shared_token(folder)
        os.mkfifo(fifo := f"{scratch}/lifeline")
        flags = {
            "part-config": Path(part_config).absolute(),
            "import-to": folder,
            "hosts": ",".join(addresses),
            "host-rank": host,
            "num-trainers": 1,
            "num-samplers": min(samplers, _MOST_SAMPLERS),
        }
        words = [f"--{flag}={value}" for flag, value in flags.items()]
        process = subprocess.Popen(
            [_conversion.PROGRAM, "host", *words, "--", "cat", fifo],
            env=os.environ | {"GRAPHFEED_TOKEN": token},
        )
        try:
            return _keep_up(
                process, fifo, _Trainers(listener), {"token": token, "clients": clients}
            )
        finally:
            process.terminate()


def serve_for_launcher() -> int:
    return serve(
        _settings.number("DGL_SERVER_ID", 0),
        os.environ["DGL_IP_CONFIG"],
        _settings.number("DGL_NUM_SERVER", 1),
        _settings.number("DGL_NUM_CLIENT", 1),
        os.environ["DGL_CONF_PATH"],
    )


def _greet(address: str, trainers: int) -> socket.socket:
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    deadline = time.monotonic() + _ARRIVAL_TIMEOUT
    while server.connect_ex(_socket_name(address)) != 0:
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"no server for {address} has started on this machine in {_ARRIVAL_TIMEOUT} s; it "
                "needs GRAPHFEED_DISTDGL=1 too"
            )
        time.sleep(_TICK)
    if not _is_same_user(server):
        raise UnavailableError(f"another user's process has the socket of the server at {address}")
    server.send(str(trainers).encode())
    return server


@contextlib.contextmanager
def attend(ip_config: Any, place: Place) -> Iterator[None]:
    """Keep this host's server up, and name it in the environment, as `graphfeed launch` would."""
    addresses = _read_addresses(ip_config or os.environ.get("DGL_IP_CONFIG"))
    if len(addresses) < place.hosts:
        raise InvalidArgumentError(
            f"the trainers are on {place.hosts} hosts, and ip_config lists {len(addresses)}"
        )
    with contextlib.ExitStack() as sockets:
        own = sockets.enter_context(_greet(addresses[place.host], place.trainers_per_host))
        # A test may start several servers on one machine for one trainer.
        for address in addresses[place.hosts :] if place.rank == 0 else ():
            sockets.enter_context(_greet(address, 1))
        answer = {}
        with contextlib.suppress(ConnectionError):
            answer = json.loads(own.recv(1 << 16) or "{}")
        if not answer:
            raise UnavailableError(
                f"the server at {addresses[place.host]} has failed; see its output"
            )
        clients = place.world_size * (1 + _settings.samplers_per_trainer())
        if answer["clients"] != clients:
            raise InvalidArgumentError(
                f"the servers expect {answer['clients']} clients, and WORLD_SIZE and "
                f"DGL_NUM_SAMPLER make {clients}; start the trainers with torchrun's variables"
            )
        os.environ.update(GRAPHFEED_ADDRESS=addresses[place.host], GRAPHFEED_TOKEN=answer["token"])
        os.environ["GRAPHFEED_JOB"] = "distdgl"
        try:
            yield
        finally:
            del os.environ["GRAPHFEED_ADDRESS"]


def _create(
    self: Any,
    server_id: int,
    ip_config: str,
    num_servers: int,
    num_clients: int,
    part_config: str,
    *unused: Any,
    **unused_keywords: Any,
) -> None:
    self._arguments = server_id, ip_config, num_servers, num_clients, part_config


def _start(self: Any) -> None:
    if status := serve(*self._arguments):
        raise UnavailableError(f"the server has ended with the status {status}; see its output")


def install() -> None:
    _patching.replace_method(DistGraphServer, "__init__", _create)
    _patching.replace_method(DistGraphServer, "start", _start)
