"""Jobs on one server, of which one is slow, greedy or gone."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import graphfeed as gf
from support import graphs, jobs, processes
from support.graphs import numbered_loader

HUB_DEGREE = 300_000


@pytest.fixture(scope="module")
def hub_folder(tmp_path_factory):
    """Node 0, in partition 1, has so many weighted edges that many draws from it take minutes."""
    folder = tmp_path_factory.mktemp("hub") / "parts"
    weights = np.random.default_rng(0).pareto(0.5, HUB_DEGREE).astype(np.float32)
    gf.partition(
        folder,
        edges=(np.arange(HUB_DEGREE), np.zeros(HUB_DEGREE, int)),
        edge_features={"w": weights},
        parts=2,
        assignment=(np.arange(HUB_DEGREE) == 0).astype(int),
    )
    return folder


def endless_loader(graph):
    return graph.node_loader(
        [0] * 2000, fanouts=[100_000], weight="w", batch_size=2000, disjoint=True, prefetch=4
    )


def states(address):
    return sorted(each["state"] for each in processes.status(address)["samplers"])


def test_a_job_does_not_wait_for_anothers_batches_and_the_spare_sampler_goes(hub_folder):
    with gf.open(hub_folder, num_samplers=2) as slow:
        endless = endless_loader(slow)
        processes.wait_until(lambda: states(slow.address) == ["building"] * 2)
        with gf.connect(slow.address, job="quick") as quick:
            assert len(quick.sampler(fanouts=[3]).sample([0]).node_ids) == 4
            assert len(list(quick.node_loader(range(50), fanouts=[2], batch_size=5))) == 10
            assert states(slow.address).count("building") >= 2
            assert len(states(slow.address)) == 3
        assert endless.stats().batches == 0
        processes.wait_until(lambda: states(slow.address) == ["building"] * 2)


@pytest.mark.parametrize("servers", [1, 2])
def test_work_for_a_closed_loader_stops_in_the_sampler_and_in_the_peer(hub_folder, servers):
    with gf.open(hub_folder, num_samplers=1, servers=servers) as graph:
        worker = processes.private_server(1) if servers == 2 else processes.samplers()[0]

        def is_at_work():
            return any(each.status() == psutil.STATUS_RUNNING for each in threads_of(worker))

        with endless_loader(graph):
            start = worker.cpu_times().user
            processes.wait_until(lambda: worker.cpu_times().user > start + 0.5)
        processes.wait_until(lambda: states(graph.address) == ["idle"] and not is_at_work())
        assert processes.status(graph.address)["sampler_restarts"] == 0
        address = f"127.0.0.1:{processes.port_of(processes.private_server(servers - 1))}"
        processes.wait_until(lambda: processes.status(address)["memory_bytes"] == 0)


def threads_of(process):
    return [psutil.Process(each.id) for each in process.threads() if psutil.pid_exists(each.id)]


def test_a_job_that_keeps_asking_for_too_much_takes_no_prefetched_batch_from_another(serve):
    greedy = serve(**graphs.numbered(width=1000), ring_memory=6 << 20)
    with gf.connect(greedy.address, job="modest") as modest:
        loader = numbered_loader(modest, fanouts=[], batch_size=100, prefetch=3)
        oversized = iter(numbered_loader(greedy, fanouts=[8, 8], batch_size=100))
        batches = iter(loader)

        def modests():
            return processes.status(greedy.address)["loaders"][0]

        for _ in range(3):
            graphs.check_numbered(next(batches))
            processes.wait_until(lambda: modests()["queue_depth"] == 3)
            held = modests()["ring_bytes"]
            with pytest.raises(gf.ResourceExhaustedError, match=r"needs \d+ more bytes of ring"):
                next(oversized)
            assert (modests()["queue_depth"], modests()["ring_bytes"]) == (3, held)


def test_a_job_that_has_given_way_waits_until_the_other_has_its_batch(serve):
    graph = serve(**graphs.numbered(20_000, width=250), ring_memory=24 << 20)
    with gf.connect(graph.address, job="large") as other:
        for _ in range(4):
            with numbered_loader(graph, None, batch_size=300, prefetch=64, fanouts=[1]):
                processes.wait_until(lambda: processes.status(graph.address)["ring_bytes"] > 23e6)
                # It is over its own share, and fits only if the other has next to nothing.
                with numbered_loader(other, None, batch_size=20_000, fanouts=[]) as large:
                    graphs.check_numbered(large.batch(0, 0))


@pytest.mark.parametrize("job", [None, "newcomer"])
def test_prefetched_batches_make_room_for_a_new_loaders_seeds(serve, job):
    nodes = 200_000
    graph = serve(**graphs.numbered(nodes, degree=2), ring_memory=8 << 20, num_samplers=1)
    eager = numbered_loader(graph, range(50_000), batch_size=256, prefetch=256)
    processes.wait_until(lambda: processes.status(graph.address)["ring_bytes"] > 7.5 * 2**20)
    with gf.connect(graph.address, job=job) as other:
        graphs.check_numbered(numbered_loader(other, None).batch(0, 0))
    graphs.check_numbered(next(iter(eager)))


def test_calls_that_wait_for_a_peer_hold_up_no_other(numbered_folder):
    with (
        jobs.standing_servers([numbered_folder] * 2) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
        ThreadPoolExecutor(24) as pool,
    ):
        label, (own, peer) = graph.node_feature("label"), cluster.servers
        near, far = (int(graph.node_ids(partition=part)[0]) for part in (0, 3))
        assert label[[near, far]].tolist() == [-near, -far]
        processes.stop(peer)
        waiting = [pool.submit(label.__getitem__, [far]) for _ in range(24)]
        processes.wait_until(lambda: own.num_threads() > 24)
        assert label[[near]].tolist() == [-near]
        numbered_loader(graph, [near], fanouts=[]).close()
        assert not any(each.done() for each in waiting)
        peer.resume()
        assert [each.result().item() for each in waiting] == [-far] * 24
        processes.wait_until(lambda: own.num_threads() < 24)
