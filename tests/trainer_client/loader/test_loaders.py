"""Loaders and their rings, through their whole life."""

import concurrent.futures
import gc
import itertools
import os
import subprocess

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
from support import graphs, processes
from support.graphs import digests, numbered_loader


def test_a_paused_loader_goes_on_after_another_is_drained(numbered, transport):
    training = {"shuffle": True, "transport": transport}
    validation = {"seeds": range(1000, 1500), "fanouts": [-1], "transport": transport}
    expected = digests(numbered_loader(numbered, **training))
    expected_validation = digests(numbered_loader(numbered, **validation))

    batches = iter(numbered_loader(numbered, **training))
    seen = digests(itertools.islice(batches, 2))
    assert digests(numbered_loader(numbered, **validation)) == expected_validation
    assert seen + digests(batches) == expected


def test_nothing_stale_arrives_after_leaving_an_epoch_or_closing(numbered, transport):
    options = {"shuffle": True, "prefetch": 8, "transport": transport}
    plain = numbered_loader(numbered, **options)
    epochs = [digests(plain) for _ in range(6)]
    loader, bystander = (
        numbered_loader(numbered, **options),
        iter(numbered_loader(numbered, **options)),
    )

    for epoch in range(5):
        assert digests(itertools.islice(loader, epoch + 1)) == epochs[epoch][: epoch + 1]
        with numbered_loader(numbered, **options) as brief:
            next(iter(brief))
    assert digests(loader) == epochs[5]
    loader.set_epoch(2)
    assert digests(loader) + digests(loader) == epochs[2] + epochs[3]
    assert digests(bystander) == epochs[0]


def test_one_batch_can_be_rebuilt_without_disturbing_a_pass(numbered, transport):
    loader = numbered_loader(numbered, shuffle=True, transport=transport)
    first, second = digests(loader), digests(loader)
    loader.set_epoch(0)
    for step, batch in enumerate(loader):
        assert graphs.digest(loader.batch(1, step // 2)) == second[step // 2]
        assert graphs.digest(batch) == first[step]
    with pytest.raises(gf.InvalidArgumentError, match="no step 40; an epoch has 40"):
        loader.batch(0, 40)


def test_a_loader_can_be_pulled_as_soon_as_it_is_registered(numbered_folder, transport):
    with gf.open(numbered_folder, num_samplers=8) as graph:

        def first_seed(seed):
            with numbered_loader(graph, [seed] * 20, batch_size=1, transport=transport) as loader:
                return next(iter(loader)).seeds.item()

        with concurrent.futures.ThreadPoolExecutor(4) as threads:
            assert list(threads.map(first_seed, range(200))) == list(range(200))


@pytest.mark.long
def test_descriptors_and_memory_stay_flat(numbered_folder, transport):
    code = """
        import resource, sys
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        import graphfeed as gf

        def run(graph, loaders, batches):
            options = dict(fanouts=[3, 2], batch_size=4, features=["feat"], transport=sys.argv[2])
            for _ in range(loaders):
                with graph.node_loader(range(4 * batches), **options) as loader:
                    assert sum(1 for _ in loader) == batches
            print("paused", flush=True)
            input()

        with gf.open(sys.argv[1], servers=2) as graph:
            run(graph, 10, 100)
            run(graph, 200, 100)
    """
    with processes.started(processes.python_command(code, numbered_folder, transport)) as trainer:
        root = psutil.Process(trainer.pid)

        def usage():
            assert trainer.stdout.readline() == "paused\n"
            family = [root, *root.children(recursive=True)]
            processes.wait_until(lambda: not any(map(processes.ring_mappings, family)))
            private = [
                each.memory_info().rss - each.memory_info().shared
                for each in processes.samplers(root)
            ]
            figures = [each.num_fds() for each in family], np.array(private)
            print(file=trainer.stdin, flush=True)
            return figures

        (descriptors, memory), (descriptors_after, memory_after) = usage(), usage()
        assert len(descriptors) == 5
        assert descriptors_after == descriptors
        assert (memory_after - memory < 4 * 2**20).all()
        assert trainer.wait(60) == 0


def test_kept_batches_never_stall_or_change(numbered_folder, transport):
    with gf.open(numbered_folder) as graph:
        loader = numbered_loader(graph, shuffle=True, prefetch=2, transport=transport)
        kept = [(batch, graphs.digest(batch)) for _ in range(3) for batch in loader]
        loader.close()
    del loader, graph
    gc.collect()
    assert len(kept) == 120
    while kept:
        batch, digest = kept.pop(len(kept) // 3 if len(kept) > 8 else 0)
        assert graphs.digest(batch) == digest
        graphs.check_numbered(batch)


def test_one_tensor_keeps_its_slot_and_slots_return_in_any_order(numbered):
    rng = np.random.default_rng(0)
    loader = numbered_loader(numbered, shuffle=True)
    kept = []
    for batch in itertools.chain(loader, loader, loader):
        kept.append((batch.features["feat"][:, 3], batch.node_ids.clone()))
        kept = [pair for pair in kept if rng.random() < 0.75]
        assert all((column == ids).all() for column, ids in kept)


def test_tensors_are_views_of_the_ring_and_go_with_it(numbered):
    def mapping_of(tensor):
        with open("/proc/self/maps") as maps:
            for line in maps:
                start, end = (int(address, 16) for address in line.split()[0].split("-"))
                if start <= tensor.data_ptr() < end:
                    return line

    gc.collect()
    before = processes.ring_mappings(psutil.Process())
    with numbered_loader(numbered) as loader:
        assert all("graphfeed-ring" in mapping_of(batch.features["feat"]) for batch in loader)
        kept = loader.batch(0, 0).features["feat"]
    assert kept.mul_(2)[1, 0] == 2
    assert len(processes.ring_mappings(psutil.Process()) - before) == 1
    del kept
    assert processes.ring_mappings(psutil.Process()) == before


@pytest.mark.parametrize("servers", [1, 2])
def test_a_hub_arrives_whole(serve, transport, servers):
    rows = np.random.default_rng(0).random((100_001, 128), dtype=np.float32)
    edges = (np.arange(1, 100_001), np.zeros(100_000, dtype=int))
    graph = serve(
        edges=edges, node_features={"feat": rows}, parts=2, method="random", servers=servers
    )
    # A small batch comes first, so the slot has to grow.
    loader = graph.node_loader(
        [5, 0, 6, 0], fanouts=[-1], batch_size=1, features=["feat"], prefetch=1, transport=transport
    )
    for batch, nodes in zip(loader, [[5], range(100_001)] * 2, strict=True):
        assert len(batch.node_ids) == len(nodes)
        assert torch.equal(batch.features["feat"], torch.from_numpy(rows)[batch.node_ids])


def test_samplers_share_the_graph_and_hold_only_a_batch(serve):
    def private_memory(graph):
        for batch in numbered_loader(graph, range(0, 2000), prefetch=6):
            graphs.check_numbered(batch)
        memory = [sampler.memory_info() for sampler in processes.samplers()]
        graph.close()
        return max(each.rss - each.shared for each in memory)

    small = private_memory(serve(**graphs.numbered(2000, 4, 1), num_samplers=3))
    large = private_memory(serve(**graphs.numbered(1_500_000, 4, 1), num_samplers=3))
    assert large - small < 2 * 2**20


def test_closed_loaders_and_graphs_say_so(numbered):
    loader, other = numbered_loader(numbered, name="train"), numbered_loader(numbered)
    batches = iter(loader)
    loader.close()
    loader.close()
    with pytest.raises(gf.UnknownLoaderError, match='loader "train" is closed'):
        next(batches)
    numbered.close()
    with pytest.raises(gf.UnknownLoaderError):
        iter(other)
    with pytest.raises(gf.Error, match="the graph is closed"):
        numbered_loader(numbered)


def test_a_loader_keeps_its_graph_running(numbered_folder):
    loader = numbered_loader(gf.open(numbered_folder))
    gc.collect()
    assert len(list(loader)) == 40
    del loader
    assert not processes.servers()


def test_no_seeds_make_an_empty_epoch(numbered):
    loader = numbered_loader(numbered, [])
    assert (len(loader), list(loader)) == (0, [])


def test_a_forked_child_is_refused_and_harms_nothing(numbered_folder):
    code = """
        import os, sys
        import graphfeed as gf

        graph = gf.open(sys.argv[1])
        loader = graph.node_loader(range(100), fanouts=[2], batch_size=10, features=["feat"])
        with graph.node_loader([7], fanouts=[], batch_size=1, features=["feat"]) as closed:
            (kept,) = closed
        if os.fork() == 0:
            try:
                next(iter(loader))
            except gf.Error as error:
                print(error)
            graph.close()
            del kept, loader, graph, closed
            sys.exit()
        assert os.wait()[1] == 0
        print(kept.features["feat"][0, 0].item(), len(list(loader)))
    """
    environment = {**os.environ, "PYTHONWARNINGS": "ignore"}
    output = subprocess.check_output(
        processes.python_command(code, numbered_folder), text=True, timeout=120, env=environment
    )
    assert "cannot be used after a fork" in output
    assert output.endswith("7.0 10\n")


def test_opening_in_a_fork_of_a_user_is_refused_at_once(numbered_folder):
    code = """
        import os, sys
        import graphfeed as gf

        graph = gf.open(sys.argv[1])
        if os.fork() == 0:
            try:
                gf.connect(graph.address)
            except gf.Error as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    command = processes.python_command(code, numbered_folder)
    assert 'start processes with "spawn"' in subprocess.check_output(
        command, text=True, timeout=120
    )


def test_daemon_threads_that_are_pulling_do_not_spoil_the_exit(numbered_folder):
    """Many threads and quick switches, so that the exit finds some in the middle of a tensor."""
    code = """
        import sys, threading
        import graphfeed as gf

        graph = gf.open(sys.argv[1])
        pulling = threading.Semaphore(0)
        sys.setswitchinterval(1e-6)

        def pull():
            loader = graph.node_loader(None, fanouts=[1] * 20, batch_size=1)
            for _ in range(100):
                for batch in loader:
                    if batch.step == 10:
                        pulling.release()

        for _ in range(8):
            threading.Thread(target=pull, daemon=True).start()
        for _ in range(8):
            pulling.acquire()
    """
    for _ in range(3):
        assert subprocess.call(processes.python_command(code, numbered_folder), timeout=120) == 0


def test_threads_that_share_a_pass_get_each_batch_once(numbered, transport):
    batches = iter(numbered_loader(numbered, batch_size=5, transport=transport))
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        shares = list(threads.map(lambda _: [batch.step for batch in batches], range(4)))
    assert sorted(itertools.chain(*shares)) == list(range(400))


def test_a_batch_that_was_not_handed_over_comes_again(numbered, monkeypatch):
    loader = numbered_loader(numbered)
    batches = iter(loader)
    next(batches)

    def interrupt(view):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loader, "_read", interrupt)
        with pytest.raises(KeyboardInterrupt):
            next(batches)
    assert [batch.step for batch in batches] == list(range(1, 40))


def test_kept_labels_do_not_keep_their_batches(serve, transport):
    loader = numbered_loader(serve(**graphs.numbered(width=5000)), transport=transport)
    batch_bytes = max(batch.features["feat"].nbytes for batch in loader)
    before = psutil.Process().memory_info().rss
    labels = [batch.labels["label"] for _ in range(2) for batch in loader]
    assert psutil.Process().memory_info().rss - before < 10 * batch_bytes
    assert torch.equal(torch.cat(labels[:40]), -torch.arange(2000))


def test_seeds_as_masks_or_all(numbered, serve):
    def seeds(graph, given):
        return graph.node_loader(given, fanouts=[], batch_size=5000).batch(0, 0).seeds.tolist()

    mask = np.arange(2000) % 3 == 0
    assert seeds(numbered, mask) == seeds(numbered, mask.astype(np.uint8)) == [*range(0, 2000, 3)]
    assert seeds(numbered, None) == [*range(2000)]
    assert numbered.node_feature("label")[:3].tolist() == [0, -1, -2]

    sparse = serve(edges=([7, 1], [0, 7]))
    assert seeds(sparse, None) == [0, 1, 7]
    with pytest.raises(gf.InvalidArgumentError, match="needs the IDs to be 0 to 2"):
        seeds(sparse, [True, True, False])
