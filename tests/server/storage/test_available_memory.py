"""With no flag, a server follows the memory that the machine has to spare."""

import contextlib
import os
import subprocess
import tempfile

import pytest

import graphfeed as gf
import synthetic_graph
from support import graphs, processes

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a mount namespace needs root")

OPTIONS = {"fanouts": [5, -1], "batch_size": 8, "features": ["feat"], "edge_ids": True}


class Machine:
    """Stands in for /proc/meminfo."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def leave(self, available):
        # In one write of one size, as the server may be reading it.
        with self.path.open("r+") as file:
            file.write(f"MemAvailable: {available // 1024:20} kB\n")

    @contextlib.contextmanager
    def serving(self, folder, *flags):
        script = 'mount --bind "$0" /proc/meminfo && exec graphfeed serve --listen=127.0.0.1:0 "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, self.path, folder, *flags]
        with processes.started(command, stderr=subprocess.PIPE) as server:
            yield server.stderr.readline().split()[-1]


def test_rows_and_then_edges_go_to_disk_as_memory_shrinks_and_come_back(tmp_path):
    made = synthetic_graph.generate(30_000, degree=10, width=128, classes=4, signal=0.1)
    gf.partition(tmp_path / "parts", edges=(made.src, made.dst), node_features={"feat": made.feat})
    machine = Machine(tmp_path / "meminfo")
    machine.leave(10**9)
    with machine.serving(tmp_path / "parts") as address, gf.connect(address) as graph:
        loader = graph.node_loader(range(400), **OPTIONS)

        def epoch():
            """Its digests, and whether it read from disk."""
            loader.set_epoch(0)
            before = loader.stats().disk_rows
            return graphs.digests(loader), loader.stats().disk_rows > before

        def storage():
            return processes.status(address)["storage"]

        expected, has_read = epoch()
        assert not has_read

        machine.leave(made.feat.nbytes // 2)
        processes.wait_until(lambda: 0 < storage()["resident_bytes"] < made.feat.nbytes / 2)
        assert not storage()["edges_on_disk"]
        assert epoch() == (expected, True)

        machine.leave(10**6)
        processes.wait_until(lambda: storage()["edges_on_disk"])
        processes.wait_until(lambda: storage()["resident_bytes"] < 10**6)
        assert epoch() == (expected, True)

        machine.leave(10**9)
        processes.wait_until(lambda: storage()["resident_bytes"] == made.feat.nbytes)
        processes.wait_until(lambda: epoch() == (expected, False))


def test_servers_divide_a_machine_and_files_in_memory_need_no_room(tmp_path):
    made = synthetic_graph.generate(30_000, degree=2, width=128, classes=4, signal=0.1)
    machine = Machine(tmp_path / "meminfo")

    def fits(folder, available, *flags):
        gf.partition(folder, edges=(made.src, made.dst), node_features={"feat": made.feat})
        machine.leave(available)
        with machine.serving(folder, *flags) as address:
            storage = processes.status(address)["storage"]
        return storage["resident_bytes"] == made.feat.nbytes

    assert fits(tmp_path / "parts", made.feat.nbytes * 3 // 2)
    assert not fits(tmp_path / "parts", made.feat.nbytes * 3 // 2, "--servers-here=2")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        assert fits(f"{in_memory}/parts", made.feat.nbytes // 2)
