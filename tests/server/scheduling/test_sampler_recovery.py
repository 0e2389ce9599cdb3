"""Samplers that die, stop or get stuck."""

import contextlib
import ctypes
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import graphfeed as gf
from support import graphs, jobs, processes
from support.graphs import numbered_loader

PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_ALL = 0x4206, 0x4207, 0x40000000


def busy_sampler(address, other_than=()):
    """Wait for a sampler that is in the middle of a batch."""
    found = []

    def look():
        for sampler in processes.status(address)["samplers"]:
            if sampler["state"] != "idle" and sampler["process"]["pid"] not in other_than:
                found.append(psutil.Process(sampler["process"]["pid"]))
        return found

    processes.wait_until(look)
    return found[0]


@pytest.fixture
def stalled(numbered_folder):
    """Gives a graph whose only sampler has written its seeds and waits for a stopped server."""
    with (
        jobs.standing_servers([numbered_folder] * 2) as cluster,
        gf.connect(cluster.addresses[0]) as graph,
        ThreadPoolExecutor() as pool,
    ):
        expected = graphs.digests(numbered_loader(graph))
        peer = cluster.servers[1]
        processes.stop(peer)
        try:
            yield graph, peer, pool, expected
        finally:
            graph.close()


def test_a_sampler_killed_in_the_middle_of_a_write_changes_nothing(stalled, transport):
    graph, peer, pool, expected = stalled
    received = pool.submit(graphs.digests, numbered_loader(graph, transport=transport))
    processes.kill(busy_sampler(graph.address))
    peer.resume()
    assert received.result(60) == expected
    assert processes.status(graph.address)["sampler_restarts"] == 1


def test_a_batch_that_loses_every_sampler_is_an_error_at_its_step(stalled):
    graph, peer, pool, expected = stalled
    processes.wait_until(lambda: not processes.status(graph.address)["loaders"])
    # The sampler may still be on a batch of the loader before.
    killed = [processes.status(graph.address)["samplers"][0]["process"]["pid"]]
    processes.kill(psutil.Process(killed[0]))
    batches = iter(numbered_loader(graph, name="train", prefetch=1))
    first = pool.submit(next, batches)
    for _ in range(6):
        sampler = busy_sampler(graph.address, killed)
        killed.append(sampler.pid)
        sampler.kill()
    with pytest.raises(
        gf.UnavailableError,
        match=f'"train", epoch 0, step 0: every sampler .* ID {killed[-1]} was killed by SIGKILL',
    ):
        first.result(60)
    peer.resume()
    assert graphs.digests(numbered_loader(graph)) == expected
    assert graphs.digests(batches) == expected


def test_samplers_killed_at_every_few_steps_change_nothing(numbered, transport):
    expected = graphs.digests(numbered_loader(numbered))
    kept = []
    for batch in numbered_loader(numbered, transport=transport):
        kept.append(batch)
        for sampler in processes.samplers() if batch.step % 4 == 0 else []:
            processes.kill(sampler)
    assert graphs.digests(kept) == expected
    processes.wait_until(lambda: len(processes.samplers()) == 2)


def test_many_samplers_that_die_at_once_are_one_strike_against_a_loader(numbered_folder):
    with gf.open(numbered_folder, num_samplers=8) as graph:
        expected = graphs.digests(numbered_loader(graph))
        samplers = processes.samplers()
        for sampler in samplers:
            processes.stop(sampler)
        loader = numbered_loader(graph)
        with ThreadPoolExecutor() as pool:
            received = pool.submit(graphs.digests, loader)
            processes.wait_until(received.running)
            for sampler in samplers:
                sampler.kill()
            assert received.result(60) == expected


def test_a_stopped_sampler_is_killed_and_replaced(numbered_folder):
    with gf.open(numbered_folder, num_samplers=1, sampler_timeout=1) as graph:
        expected = graphs.digests(numbered_loader(graph))
        (sampler,) = processes.samplers()
        processes.stop(sampler)
        assert graphs.digests(numbered_loader(graph)) == expected
        assert processes.is_gone(sampler)


def test_a_stuck_sampler_is_killed_and_replaced(numbered_folder, capfd):
    """To its server, a process that a debugger holds looks like one that runs."""
    with (
        gf.open(numbered_folder, num_samplers=1, sampler_timeout=1) as graph,
        ThreadPoolExecutor() as pool,
    ):
        expected = graphs.digests(numbered_loader(graph))
        (sampler,) = processes.samplers()
        ptrace = ctypes.CDLL(None).ptrace
        if ptrace(PTRACE_SEIZE, sampler.pid, None, None) != 0:
            pytest.skip("this machine allows no tracing")
        assert ptrace(PTRACE_INTERRUPT, sampler.pid, None, None) == 0
        assert os.WIFSTOPPED(os.waitpid(sampler.pid, WAIT_FOR_ALL)[1])
        received = pool.submit(lambda: graphs.digests(numbered_loader(graph)))
        assert os.WIFSIGNALED(os.waitpid(sampler.pid, WAIT_FOR_ALL)[1])
        assert received.result(60) == expected
    assert "did not finish within the sampler timeout of 1 s" in capfd.readouterr().err


def test_samplers_that_cannot_run_are_an_error_and_the_server_goes_on(numbered):
    (server,) = processes.servers()
    expected = graphs.digests(numbered_loader(numbered))
    # New samplers inherit this, and cannot even be loaded.
    limits = server.rlimit(resource.RLIMIT_STACK)
    server.rlimit(resource.RLIMIT_STACK, (4096, limits[1]))
    for sampler in processes.samplers():
        processes.kill(sampler)
    batches, received = iter(numbered_loader(numbered)), []
    with pytest.raises(gf.Error, match="sampler"):
        next(batches)
    server.rlimit(resource.RLIMIT_STACK, limits)

    def works():
        with contextlib.suppress(gf.Error):
            received.extend(batches)
            return True

    processes.wait_until(works)
    assert graphs.digests(received) == expected
    assert processes.servers() == [server]
