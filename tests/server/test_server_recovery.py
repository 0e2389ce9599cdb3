"""Servers that die, stop or come back with other partitions."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
from support import graphs, jobs, processes
from support.graphs import numbered_loader


@pytest.fixture(scope="module")
def expected(numbered_folder):
    with gf.open(numbered_folder) as graph:
        return graphs.digests(numbered_loader(graph))


@pytest.fixture(scope="module")
def other_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other") / "parts"
    gf.partition(folder, **graphs.numbered(), parts=4, method="random", seed=1)
    return folder


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_server_is_restarted_and_changes_no_batch(
    numbered_folder, expected, transport, victim
):
    with gf.open(numbered_folder, servers=2) as graph:
        loaders = [numbered_loader(graph, transport=transport) for _ in range(2)]
        kept = []
        for pair in zip(*loaders, strict=True):
            kept.append(pair)
            if pair[0].step in (1, 20):
                processes.kill(processes.private_server(victim))
        assert [graphs.digests(each) for each in zip(*kept, strict=True)] == [expected] * 2
        assert loaders[1].stats().reconnections == (2 if victim == 0 else 0)
        address = f"127.0.0.1:{processes.port_of(processes.private_server(victim))}"
        assert processes.status(address)["server_restarts"] == 2


@pytest.mark.parametrize("victim", [0, 1])
def test_reads_and_registrations_wait_for_a_restart(numbered_folder, victim):
    with gf.open(numbered_folder, servers=2) as graph:
        processes.kill(processes.private_server(victim))
        assert torch.equal(graph.node_feature("label")[:], -torch.arange(graphs.NUMBERED_NODES))
        processes.kill(processes.private_server(victim))
        assert len(numbered_loader(graph, "even")) == 20


@pytest.mark.parametrize("victim", [0, 1])
def test_views_and_the_cache_are_built_again(serve, victim):
    made = graphs.numbered()
    weights = np.random.default_rng(0).random(len(made["edges"][0]))
    graph = serve(**made, edge_features={"w": weights}, parts=2, servers=2, cache_memory=2**16)
    options = {"fanouts": [3], "batch_size": 500, "features": "feat", "weight": "w"}
    loader = graph.link_loader(negatives=gf.Negatives(2, strict=True), **options)
    before = graphs.digests(loader)
    processes.kill(processes.private_server(victim))
    loader.set_epoch(0)
    assert graphs.digests(loader) == before


def test_a_stopped_server_is_killed_and_restarted(numbered_folder, expected):
    with gf.open(numbered_folder, recovery_timeout=4) as graph:
        loader = numbered_loader(graph)
        server = processes.private_server(0)
        processes.stop(server)
        assert graphs.digests(loader) == expected
        assert processes.is_gone(server)


def test_a_kept_tensor_keeps_only_its_own_slot_of_a_dead_servers_ring(serve):
    def shared_mib():
        maps = psutil.Process().memory_maps()
        return sum(each.rss for each in maps if "graphfeed-ring" in each.path) / 2**20

    graph = serve(**graphs.numbered(width=4096))
    loader = numbered_loader(graph, fanouts=[], batch_size=256, prefetch=4)
    for kept in loader:
        graphs.check_numbered(kept)
    assert shared_mib() > 16
    processes.kill(processes.private_server(0))
    loader.batch(0, 0)
    loader.close()
    assert shared_mib() < 8
    graphs.check_numbered(kept)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_server_past_its_restarts_is_an_error_that_names_it(numbered_folder, transport, victim):
    with gf.open(numbered_folder, servers=2, max_restarts=1) as graph:
        loader = numbered_loader(graph, transport=transport)
        port = processes.port_of(processes.private_server(victim))
        processes.kill(processes.private_server(victim))
        assert len(list(loader)) == 40
        server = processes.private_server(victim)
        family = [server, *server.children()]
        server.kill()
        processes.wait_until(lambda: all(map(processes.is_gone, family)))
        with pytest.raises(
            gf.UnavailableError,
            match=f"server at 127.0.0.1:{port} was killed by SIGKILL.* all of its 1 restarts",
        ):
            list(loader)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_server_that_stays_away_is_named_and_the_pass_goes_on_once_it_is_back(
    numbered_folder, expected, victim
):
    with (
        jobs.standing_servers([numbered_folder] * 2, "--recovery-timeout=0.5") as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        batches, received = iter(numbered_loader(graph)), []
        processes.kill(cluster.servers[victim])
        with pytest.raises(
            gf.UnavailableError,
            match=f"recovery timeout of 0.5 s: .*server at {cluster.addresses[victim]}",
        ):
            received.extend(batches)
        cluster.start(victim)
        assert graphs.digests([*received, *batches]) == expected


@pytest.mark.parametrize("fault", [processes.kill, processes.stop])
def test_reads_fail_over_to_a_replica(numbered_folder, expected, fault):
    """Server 0 lacks only the last share, which both of the others hold."""
    flags = ["--replicas=2", "--recovery-timeout=3"]
    with (
        jobs.standing_servers([numbered_folder] * 3, *flags) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        held = [processes.status(address)["partitions"] for address in cluster.addresses]
        assert held == [[0, 1, 2], [2, 3], [0, 1, 3]]
        batches = iter(numbered_loader(graph))
        first = next(batches)
        (sampler,) = processes.samplers(cluster.servers[0])

        def holders_in_use():
            ports = {each.raddr.port for each in sampler.net_connections() if each.raddr}
            return [each for each in cluster.servers[1:] if processes.port_of(each) in ports]

        processes.wait_until(lambda: len(holders_in_use()) == 1)
        fault(*holders_in_use())
        assert graphs.digests([first, *batches]) == expected
        assert graph.node_feature("label")[:].tolist() == [*range(0, -graphs.NUMBERED_NODES, -1)]


def check_refuse_each_other(addresses):
    for own, other in (addresses, reversed(addresses)):
        # A peer that takes over a second to answer is passed over.
        with pytest.raises(gf.DamagedDataError, match=f"server at {other} .* another run"):
            processes.wait_until(lambda own=own: gf.connect(own).close())


def test_servers_of_two_versions_refuse_each_other(numbered_folder, tmp_path):
    """The other version is this one, with its number changed in a copy of the program."""
    program, number = Path(shutil.which("graphfeed")), gf.__version__.encode()
    other = tmp_path / "graphfeed"
    other.write_bytes(program.read_bytes().replace(number + b"\0", b"9" + number[1:] + b"\0"))
    other.chmod(0o700)
    listed = jobs.loopback_hosts(2)
    flags = [numbered_folder, f"--hosts={listed}", "--num-samplers=0"]
    with (
        processes.started([other, "serve", *flags, "--host-rank=1"]),
        processes.served_by_hand(*flags, "--host-rank=0") as (_, address),
        pytest.raises(gf.InvalidArgumentError, match=f'has Graphfeed "9{gf.__version__[1:]}"'),
    ):
        processes.wait_until(lambda: gf.connect(address).close())


def test_a_server_from_another_run_of_the_partitioner_is_refused_on_connecting(
    numbered_folder, other_folder
):
    with jobs.standing_servers([numbered_folder, other_folder]) as cluster:
        check_refuse_each_other(cluster.addresses)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_server_that_comes_back_with_other_partitions_is_refused(
    numbered_folder, other_folder, victim
):
    with (
        jobs.standing_servers([numbered_folder] * 2) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        loader = numbered_loader(graph)
        processes.kill(cluster.servers[victim])
        cluster.start(victim, other_folder)
        for use in (lambda: list(loader), lambda: graph.node_feature("label")[:]):
            with pytest.raises(
                gf.DamagedDataError, match=f"server at {cluster.addresses[victim]} .* another run"
            ):
                use()
        check_refuse_each_other(cluster.addresses)


def test_closing_ends_the_wait_for_a_lost_server(numbered_folder):
    with (
        processes.served_by_hand(numbered_folder, "--recovery-timeout=600") as (server, address),
        gf.connect(address) as graph,
        ThreadPoolExecutor() as pool,
    ):
        loader = numbered_loader(graph)
        processes.kill(psutil.Process(server.pid))
        pull, read = pool.submit(list, loader), pool.submit(graph.find_edges, [0])
        processes.wait_until(lambda: pull.running() and read.running())
        graph.close()
        for waiting in (pull, read):
            with pytest.raises(gf.Error, match="is closed"):
                waiting.result(30)


@pytest.mark.parametrize(
    ("option", "value"),
    [("recovery_timeout", 0.01), ("sampler_timeout", "1"), ("max_restarts", -1), ("verify", "no")],
)
def test_bad_settings_are_refused(numbered_folder, option, value):
    with pytest.raises(gf.InvalidArgumentError, match=f"{option} is .*valid"):
        gf.open(numbered_folder, **{option: value})


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_trainer_whose_server_is_gone_moves_if_the_rest_have_the_graph(
    numbered_folder, expected, replicas, capfd
):
    flags = [f"--replicas={replicas}", "--recovery-timeout=0.5"]
    with (
        jobs.standing_servers([numbered_folder] * 3, *flags) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
    ):
        batches, sampler = iter(numbered_loader(graph)), graph.sampler(fanouts=[2])
        first, requested = [next(batches) for _ in range(3)], graphs.digest(sampler.sample([5]))
        processes.kill(cluster.servers[0])
        if replicas == 1:
            with pytest.raises(gf.UnavailableError, match=f"gave up .* {cluster.addresses[0]}"):
                list(batches)
            return
        assert graphs.digests([*first, *batches]) == expected
        assert graphs.digest(sampler.sample([5])) == requested
        assert graph.node_feature("label")[np.arange(2000)].tolist() == [*range(0, -2000, -1)]
        assert graph.address == cluster.addresses[1]
        assert capfd.readouterr().err.count(f"going on with the one at {graph.address}") == 1
