"""Trainers that die or are interrupted, and memory that runs short."""

import os
import signal
import socket
import sys
import threading
import traceback

import psutil
import pytest

import graphfeed as gf
from support import graphs, processes
from support.graphs import numbered_loader


def when_main_thread_waits(action):
    """Run `action` on another thread, which can get that far only if the wait releases the GIL."""
    main = threading.main_thread().ident

    def is_waiting():
        frames = traceback.walk_stack(sys._current_frames()[main])
        in_next = any(frame.f_code.co_name == "_current" for frame, _ in frames)
        with open(f"/proc/self/task/{os.getpid()}/stat") as stat:
            return in_next and stat.read().rsplit(")", 1)[1].split()[0] == "S"

    thread = threading.Thread(target=lambda: (processes.wait_until(is_waiting), action()))
    thread.start()
    return thread


def stop_samplers():
    samplers = processes.samplers()
    for sampler in samplers:
        sampler.suspend()
    processes.wait_until(lambda: all(each.status() == psutil.STATUS_STOPPED for each in samplers))
    return samplers


def test_ctrl_c_interrupts_a_wait_and_the_pass_goes_on(numbered, transport):
    expected = graphs.digests(numbered_loader(numbered))
    samplers = stop_samplers()
    batches = iter(numbered_loader(numbered, transport=transport))
    thread = when_main_thread_waits(lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    thread.join()
    for sampler in samplers:
        sampler.resume()
    assert graphs.digests(batches) == expected


def test_closing_from_another_thread_ends_a_wait(numbered):
    stop_samplers()
    loader = numbered_loader(numbered)
    thread = when_main_thread_waits(loader.close)
    with pytest.raises(gf.UnknownLoaderError):
        next(iter(loader))
    thread.join()


def test_a_killed_trainer_leaves_nothing_even_after_forking(numbered_folder):
    code = """
        import os, sys
        import graphfeed as gf

        graph = gf.open(sys.argv[1], servers=2)
        batch = next(iter(graph.node_loader("even", fanouts=[2], batch_size=10)))
        if os.fork():
            print("ready", flush=True)
        sys.stdin.read()
        os._exit(0)
    """
    names_before = set(os.listdir("/dev/shm"))
    with processes.started(processes.python_command(code, numbered_folder)) as trainer:
        assert trainer.stdout.readline() == "ready\n"
        root = psutil.Process(trainer.pid)
        family = processes.servers(root) + processes.samplers(root)
        assert len(family) == 4
        trainer.kill()
        processes.wait_until(lambda: all(map(processes.is_gone, family)))
    # A test that runs beside this one may have a name there for a moment.
    processes.wait_until(
        lambda: all("KMP" in name for name in set(os.listdir("/dev/shm")) - names_before)
    )


def test_one_of_two_trainers_is_killed_with_its_ring_full(numbered):
    code = """
        import sys
        import graphfeed as gf

        loader = gf.connect(sys.argv[1]).node_loader("even", fanouts=[2], batch_size=10, prefetch=8)
        kept = list(loader)
        print("ready", flush=True)
        sys.stdin.read()
    """

    def loaders():
        return processes.status(numbered.address)["loaders"]

    expected = graphs.digests(numbered_loader(numbered))
    family = processes.servers() + processes.samplers()
    with numbered_loader(numbered) as loader:
        batches = iter(loader)
        received = graphs.digests([next(batches)])
        with processes.started(processes.python_command(code, numbered.address)) as trainer:
            assert trainer.stdout.readline() == "ready\n"
            processes.wait_until(lambda: [each["queue_depth"] for each in loaders()] == [3, 8])
            assert any(map(processes.ring_mappings, family))
        processes.wait_until(lambda: len(loaders()) == 1)
        status = processes.status(numbered.address)
        assert status["ring_bytes"] == status["loaders"][0]["ring_bytes"]
        assert received + graphs.digests(batches) == expected
    processes.wait_until(lambda: not any(map(processes.ring_mappings, family)))
    with gf.connect(numbered.address) as newcomer:
        assert graphs.digests(numbered_loader(newcomer)) == expected


def test_seeds_that_outgrow_the_ring_memory_are_refused_at_registration(serve):
    graph = serve(**graphs.numbered(width=1000), ring_memory=2**20)
    with pytest.raises(
        gf.ResourceExhaustedError, match=r"needs 2020000 bytes .* the ring memory is 1048576"
    ):
        numbered_loader(graph, batch_size=500)


def test_too_little_ring_memory_is_an_error_with_the_bytes(serve, transport):
    graph = serve(**graphs.numbered(width=1000), ring_memory=2**20)
    with (
        numbered_loader(graph, transport=transport) as loader,
        pytest.raises(
            gf.ResourceExhaustedError,
            match=r"step 0: a batch of .* needs \d+ more bytes of ring memory",
        ),
    ):
        next(iter(loader))
    # The memory of each closed loader comes back.
    for _ in range(20):
        with numbered_loader(
            graph, range(8), batch_size=2, prefetch=1, transport=transport
        ) as loader:
            for batch in loader:
                graphs.check_numbered(batch)


def test_servers_listen_on_loopback_only(numbered_folder):
    with gf.open(numbered_folder, servers=2):
        family = processes.servers() + processes.samplers()
        listening = [
            each.laddr.ip
            for process in family
            for each in process.net_connections()
            if each.status == "LISTEN"
        ]
    assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"] * 2


def test_connecting_to_nothing_ends_at_the_timeout():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(gf.UnavailableError, match=f"no answer from the server at {address}"):
            gf.connect(address, timeout=0.2)


def test_prefetching_never_takes_the_memory_that_a_pulled_batch_needs(serve, transport):
    """There is room for three batches: one held and one pulled, but not eight ahead."""
    graph = serve(**graphs.numbered(width=1000), ring_memory=3 * 2**20)
    options = {"fanouts": [], "batch_size": 200, "prefetch": 8, "transport": transport}
    loaders = [numbered_loader(graph, **options) for _ in range(2)]
    for loader in loaders * 2:
        assert [batch.features["feat"][0, 0].item() for batch in loader] == [*range(0, 2000, 200)]
        loader.batch(0, 0)
