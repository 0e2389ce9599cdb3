"""Trainers for launched jobs, and ways to read what they print."""

import collections
import contextlib
import os
import re
import socket
import sys
import types
from pathlib import Path

import psutil

from support import graphs, processes

ROOT = Path(__file__).resolve().parents[2]
DATA_PARALLEL = [sys.executable, ROOT / "examples/data_parallel.py"]

# Prints one digest of an epoch of the numbered graph.
DIGESTS = processes.python_command("""
    import graphfeed as gf
    from support import jobs
    with gf.connect() as graph:
        print(jobs.epoch_digest(graph))
""")
# Prints its process ID and that of a child that ignores SIGTERM in a session of its own, and waits.
WAITER = [
    "bash",
    "-c",
    """setsid bash -c 'trap "" TERM; echo $PPID $$; exec sleep 600' & wait""",
]


def epoch_digest(graph, **options):
    with graphs.numbered_loader(graph, shuffle=True, split="global", **options) as loader:
        return graphs.digest(list(loader))


def expected_digests(graph, ranks):
    return {rank: [epoch_digest(graph, rank=rank, world_size=ranks)] for rank in range(ranks)}


def environment():
    return os.environ | {"PYTHONPATH": f"{os.environ.get('PYTHONPATH', '')}:{ROOT / 'tests'}"}


def with_names(hosts_file):
    """Return a prefix that gives this /etc/hosts to a command in its own mount namespace."""
    return ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts_file]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def loopback_hosts(count):
    return ",".join(f"127.0.0.1:{port}" for port in free_ports(count))


@contextlib.contextmanager
def standing_servers(folders, *flags):
    """Serve each folder on loopback. Give the addresses, and a way to restart a server."""
    listed = loopback_hosts(len(folders))
    with contextlib.ExitStack() as stack:

        def start(rank, folder=None):
            place = [f"--hosts={listed}", f"--host-rank={rank}", "--num-samplers=1"]
            server, _ = stack.enter_context(
                processes.served_by_hand(folder or folders[rank], *place, *flags)
            )
            return psutil.Process(server.pid)

        yield types.SimpleNamespace(
            addresses=listed.split(","), servers=list(map(start, range(len(folders)))), start=start
        )


def lines_by_rank(output):
    lines = collections.defaultdict(list)
    for rank, line in re.findall(r"^\[\S+ rank (\d+)\] (.*)$", output, re.MULTILINE):
        lines[int(rank)].append(line)
    return dict(lines)


def check_equal_weights(output, ranks):
    """Check that the data-parallel example's ranks ended alike, and return the accuracy."""
    results = lines_by_rank(output)
    assert sorted(results) == list(range(ranks))
    (result,) = {lines[-1] for lines in results.values()}
    return float(re.fullmatch(r"accuracy (\S+)  weights \w{16}", result)[1])
