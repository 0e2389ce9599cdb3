"""What becomes of tables when their servers die or are cut off."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

import graphfeed as gf
from bench import network
from support import jobs, processes
from support.graphs import NUMBERED_NODES

ALL = torch.arange(NUMBERED_NODES)


@pytest.mark.parametrize("position", [0, 1])
def test_a_restarted_server_names_the_checkpoint_until_it_is_loaded(cluster, tmp_path, position):
    embedding = gf.Embedding(cluster, "nodes", 64)
    optimizer = gf.optim.SparseSGD(embedding, lr=1)
    cluster.save_tables(tmp_path / "saved")
    saved = embedding.table[:]
    cluster.table("unsaved", 1)
    embedding(ALL).sum().backward()
    processes.kill(processes.private_server(position))

    for action in (
        lambda: embedding(ALL),
        lambda: embedding.table.__setitem__(ALL, 1),
        optimizer.step,
        lambda: gf.Embedding(cluster, "nodes", 64),
        lambda: cluster.save_tables(tmp_path / "saved"),
        lambda: embedding.table.export(tmp_path / "rows.npy"),
    ):
        with pytest.raises(
            gf.TableLostError, match=f'has restarted; .*checkpoint, "{tmp_path}/saved"'
        ):
            action()
    with pytest.raises(gf.TableLostError, match="no checkpoint of it is known"):
        cluster.table("unsaved", 1)
    assert all("has restarted" in each.lost_reason for each in cluster.tables())
    assert sorted(os.listdir(tmp_path)) == ["saved", "table-files"]

    cluster.load_tables(tmp_path / "saved")
    assert torch.equal(embedding.table[:], saved)
    embedding(ALL).sum().backward()
    optimizer.step()
    assert torch.equal(embedding.table[:], saved - 1)
    assert cluster.drop_table("unsaved")
    assert not cluster.table("unsaved", 2)[:].any()


def test_a_server_started_by_hand_tells_new_trainers(numbered_folder, tmp_path, table_dir):
    with processes.served_by_hand(numbered_folder) as (_, address), gf.connect(address) as graph:
        graph.table("dropped", 1).drop()
        graph.table("rows", 1)[:] = 5
        graph.save_tables(tmp_path / "saved")
        with processes.served_by_hand(numbered_folder) as (_, beside), gf.connect(beside) as other:
            assert other.tables() == []
    # As if the kill had come in the middle of an entry.
    (ledger,) = table_dir.iterdir()
    ledger.write_bytes(ledger.read_bytes() + b"\x40\0\0\0\x0a")

    with (
        processes.served_by_hand(numbered_folder) as (server, address),
        gf.connect(address) as graph,
    ):
        assert f'its last checkpoint is "{tmp_path}/saved"' in server.stderr.readline()
        (listed,) = processes.status(address)["tables"]
        assert (listed["lost"], listed["last_checkpoint"]) == (True, f"{tmp_path}/saved")
        with pytest.raises(gf.TableLostError, match=f"{tmp_path}/saved"):
            graph.table("rows", 1)
        graph.load_tables(tmp_path / "saved")
        assert graph.table("rows")[:].unique().tolist() == [5]
        graph.drop_table("rows")
    assert list(table_dir.iterdir()) == []


def test_a_replica_never_serves_a_table_and_a_new_machine_is_found_out(
    numbered_folder, tmp_path, monkeypatch
):
    flags = ["--replicas=2", "--recovery-timeout=1"]
    with (
        jobs.standing_servers([numbered_folder] * 2, *flags) as standing,
        gf.connect(standing.addresses[0]) as graph,
    ):
        table = graph.table("rows", 1)
        graph.save_tables(tmp_path / "saved")
        held = [processes.status(each)["tables"][0]["rows"] for each in standing.addresses]
        assert sum(held) == NUMBERED_NODES
        processes.kill(standing.servers[1])
        assert torch.equal(graph.node_feature("label")[:], -ALL)
        with pytest.raises(gf.UnavailableError, match=standing.addresses[1]):
            table[:]

        monkeypatch.setenv("TMPDIR", str(tmp_path))
        standing.start(1)
        for action in (lambda: table[:], lambda: graph.table("rows", 1)):
            with pytest.raises(
                gf.TableLostError, match=f"{standing.addresses[1]}.*{tmp_path}/saved"
            ):
                action()
        graph.load_tables(tmp_path / "saved")
        assert not table[:].any()


@pytest.mark.parametrize("victims", [[0], [1], [0, 1]])
def test_a_kill_during_a_save_leaves_the_last_checkpoint_whole(numbered_folder, tmp_path, victims):
    saved = tmp_path / "saved"
    with gf.open(numbered_folder, servers=2, max_restarts=0) as graph, ThreadPoolExecutor() as pool:
        table = graph.table("rows", 16384)
        table[:] = 1
        graph.save_tables(saved, state="first")
        table[:] = 2
        servers = [processes.private_server(position) for position in victims]
        (first,) = saved.glob("graphfeed-save-*")
        saving = pool.submit(graph.save_tables, saved, state="second")
        processes.wait_until(
            lambda: any(each.parent != first for each in saved.glob("*/*.ids.bin"))
        )
        for server in servers:
            server.kill()
        interrupted = saving.exception() is not None

    with gf.open(numbered_folder) as graph:
        state = graph.load_tables(saved).state
        assert interrupted or state == "second"
        assert graph.table("rows")[:].unique().tolist() == [{"first": 1, "second": 2}[state]]
        graph.save_tables(saved)
        assert len(list(saved.iterdir())) == 2


def test_trainers_that_vanish_in_mid_step_leave_the_table_whole(cluster, addresses):
    """Each is closed at another moment of its step, whose gradients are then thrown away."""
    table = gf.Embedding(cluster, "nodes", 4096, init="zeros").table
    for turn in range(40):
        with gf.connect(addresses[1]) as graph:
            embedding = gf.Embedding(graph, "nodes", 4096, init="zeros")
            optimizer = gf.optim.SparseSGD(embedding, lr=1)
            embedding(torch.arange(2000)).sum().backward()
            closing = threading.Timer(turn / 1000, graph.close)
            closing.start()
            with contextlib.suppress(gf.Error):
                optimizer.step()
            closing.join()
    assert cluster.tables()[0].lost_reason is None
    processes.wait_until(
        lambda: table[:][:, 0].unique().tolist() == [-cluster.tables()[0].steps.get("sgd", 0)]
    )


ON_ONE_HOST = """
    import os, sys, warnings, torch, graphfeed as gf
    with gf.connect() as graph:
        embedding = gf.Embedding(graph, "nodes", 256, init="zeros")
        optimizer = gf.optim.SparseSGD(embedding, lr=1)
        for step in range(1, 61):
            embedding(torch.arange(2000)).sum().backward()
            optimizer.step()
            assert embedding.table[:].unique().tolist() == [-step]
            print("step", step, flush=True)
        warned = graph.table("warned", dtype=torch.int64)
        with warnings.catch_warnings(record=True) as caught:
            graph.save_tables(sys.argv[1], "nodes")
        warned[int(os.environ["RANK"])] = sum("do not share" in str(each) for each in caught)
        graph.barrier()
        assert warned[:].any()
        embedding.table[:] = 0
        graph.barrier()
        graph.load_tables(sys.argv[1])
        print(embedding.table[:].unique().tolist())
"""
OWN_DISK = ["sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"']


def cut_until_a_call_fails(hosts, server):
    """Host 1's server is always waiting on host 0's, for a step or for rows."""

    def connections():
        with (
            open(f"/proc/{server.pid}/net/tcp6") as six,
            open(f"/proc/{server.pid}/net/tcp") as four,
        ):
            fields = [line.split() for line in [*six, *four]]
        return {each[1] for each in fields if each[3] == "01" and each[2].endswith(":7562")}

    before = connections()
    hosts.set_link(1, up=False)
    # The host's own watch on the other is one of them.
    processes.wait_until(lambda: len(before - connections()) >= 2)
    hosts.set_link(1, up=True)


def test_hosts_with_their_own_disks_ride_out_cut_links(numbered_folder, tmp_path):
    if reason := network.obstacle():
        pytest.skip(reason)
    (disk := tmp_path / "disk").mkdir()
    with network.network(2) as hosts:
        flags = [
            f"--ip-config={hosts.host_file}",
            f"--part-config={numbered_folder}",
            "--num-trainers=1",
        ]
        flags += ["--insecure", "--recovery-timeout=12"]
        trainer = processes.python_command(ON_ONE_HOST, disk / "saved")

        def command(rank):
            host = ["graphfeed", "host", f"--host-rank={rank}", *flags, "--", *trainer]
            return hosts.on(rank, *OWN_DISK, disk, *host)

        with processes.started(command(0)) as first, processes.started(command(1)) as second:
            for line in first.stdout:
                if line.endswith(("step 10\n", "step 30\n")):
                    (server,) = processes.servers(psutil.Process(second.pid))
                    cut_until_a_call_fails(hosts, server)
            assert line.endswith("[-60.0]\n")
            assert [first.wait(60), second.wait(60)] == [0, 0]
