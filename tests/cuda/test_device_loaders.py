"""Loaders for a GPU against those for the CPU: on a simulated GPU, and on any real one."""

import itertools
import subprocess
import types

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, jobs, processes
from support.expansions import EXPANSIONS, register
from support.graphs import NUMBERED_NODES, numbered_loader

ROW_BYTES = 80


def digests(batches):
    return [graphs.digest(batch.to("cpu")) for batch in batches]


def compare(make_loader, **device_options):
    with make_loader() as on_cpu, make_loader(device="cuda", **device_options) as on_gpu:
        for _ in range(2):
            assert digests(on_gpu) == digests(on_cpu)
        assert on_gpu.state_dict() == on_cpu.state_dict()
        return on_gpu.stats()


@pytest.mark.parametrize("share", [0, 0.001, 0.2, 0.9, 5])
def test_values_equal_the_cpus_with_any_cache(gpu, numbered_folder, transport, share):
    with gf.open(numbered_folder, servers=2, cache_memory=20_000) as graph:
        stats = compare(
            lambda **more: numbered_loader(
                graph, features=["feat", "even"], shuffle=True, transport=transport, **more
            ),
            device_cache=int(share * NUMBERED_NODES * (ROW_BYTES + 1)),
        )
    assert (stats.device_cached_rows > 0) == (share > 0)
    if share > 1:
        assert stats.uploaded_bytes < stats.device_cached_rows / 2 * ROW_BYTES


@pytest.mark.parametrize("options", EXPANSIONS.values(), ids=EXPANSIONS)
def test_every_expansion_equals_the_cpus(gpu, serve, options):
    graph = serve(**graphs.numbered(), out_edges=True)
    compare(lambda **more: register(graph, **options, **more), device_cache=200 * ROW_BYTES)


@pytest.mark.parametrize("seed", range(8))
def test_typed_nodes_and_links_equal_the_cpus(gpu, serve, seed):
    data = graphs.random_typed(seed)
    graph = serve(**data, parts=7, method="random", servers=2)
    common = {
        "fanouts": [3, 2],
        "batch_size": 64,
        "features": {kind: list(named) for kind, named in data["node_features"].items()},
        "edge_features": {key: list(named) for key, named in data["edge_features"].items()},
        "edge_ids": True,
    }
    pairs = {key: ends for key, ends in data["edges"].items() if len(ends[0])}
    labels = {key: np.arange(len(ends[0])) for key, ends in pairs.items()}
    compare(
        lambda **more: graph.node_loader(dict.fromkeys(graph.node_types), **common, **more),
        device_cache=600,
    )
    compare(
        lambda **more: graph.link_loader(
            pairs=pairs, pair_labels=labels, negatives=2, **common, **more
        ),
        device_cache=600,
    )


def test_the_cache_has_the_rows_that_batches_meet_most(gpu, serve):
    rng = np.random.default_rng(0)
    hubs = rng.choice(NUMBERED_NODES, 100, replace=False)
    edges = (rng.choice(hubs, 20_000), rng.integers(NUMBERED_NODES, size=20_000))
    graph = serve(**{**graphs.numbered(), "edges": edges}, parts=2, method="random")
    loader = numbered_loader(graph, device="cuda", device_cache=200 * ROW_BYTES)
    met = sum(np.isin(batch.node_ids.cpu(), hubs).sum() for batch in loader)
    assert met <= loader.stats().device_cached_rows <= met + 100


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("cache", [0, 30_000])
def test_widening_equals_pytorchs_for_every_value(gpu, serve, dtype, cache):
    every = torch.arange(-(2**15), 2**15).short().view(dtype).view(-1, 16)
    features = {"feat": every, "label": every[:, 0].clone(), "count": torch.arange(4096).short()}
    graph = serve(**{**graphs.numbered(len(every)), "node_features": features})
    options = {
        "features": ["feat", "count"],
        "device": "cuda",
        "device_cache": cache,
        "widen": True,
    }
    loader = numbered_loader(
        graph, None, batch_size=1000, expect={"feat": torch.float32, "label": dtype}, **options
    )
    assert [each.dtype for each in loader.schema.features.values()] == [torch.float32, torch.int16]
    for batch in (each.to("cpu") for each in loader):
        expected = every[batch.node_ids].float()
        torch.testing.assert_close(batch.features["feat"], expected, rtol=0, atol=0, equal_nan=True)
        assert torch.equal(batch.features["count"], batch.node_ids.short())
        assert batch.labels["label"].dtype == dtype


@pytest.mark.parametrize("cache", [ROW_BYTES, 10**9])
def test_a_cache_changes_neither_the_bound_nor_how_a_batch_is_thinned(gpu, numbered, cache):
    options = {"fanouts": [3, 8], "max_batch_bytes": 70_000, "on_oversize": "thin"}
    stats = compare(lambda **more: numbered_loader(numbered, **options, **more), device_cache=cache)
    assert stats.thinned_batches > 0


def test_passes_peeks_and_resuming_are_as_on_the_cpu(gpu, numbered):
    def wander(loader):
        seen = digests(itertools.islice(loader, 3))
        state = loader.state_dict()
        batches = iter(loader)
        seen += digests([next(batches)]) + digests([loader.batch(1, 1)]) + digests([next(batches)])
        loader.load_state_dict(state)
        seen += digests(loader)
        loader.set_epoch(7)
        return seen + digests(itertools.islice(loader, 2)), loader.stats().batches

    on_cpu, on_gpu = (
        numbered_loader(numbered, shuffle=True, device=each) for each in ("cpu", "cuda")
    )
    assert wander(on_gpu) == wander(on_cpu)


def test_the_next_batch_is_uploaded_before_it_is_asked_for(simulated, numbered):
    batches = iter(numbered_loader(numbered, device="cuda", transport="grpc"))
    for step in range(3):
        graphs.check_numbered(next(batches))
        processes.wait_until(lambda wanted=step + 2: simulated.uploads == wanted)


@pytest.mark.parametrize(("width", "transport"), [(20, "shm"), (2000, "shm"), (2000, "grpc")])
def test_memory_is_allocated_and_locked_once_and_all_given_back(simulated, serve, width, transport):
    graph = serve(**graphs.numbered(width=width))
    options = {"device": "cuda", "max_batch_bytes": 4000 * width, "transport": transport}
    with numbered_loader(graph, **options) as loader:
        for batch in itertools.chain(loader, loader, loader):
            graphs.check_numbered(batch)
        assert simulated.allocations == 3
        assert 0 < simulated.locks < 60
        assert simulated.unlocked_uploads == 0
    assert simulated.locked_bytes == 0
    graphs.check_numbered(batch)
    del batch
    assert simulated.allocated_bytes == 0


def test_a_slot_that_the_server_has_emptied_is_locked_anew(simulated, serve):
    graph = serve(**graphs.numbered(width=1000), ring_memory=4 * 2**20)
    options = {"fanouts": [], "batch_size": 200, "prefetch": 1}
    with numbered_loader(graph, **options) as on_cpu:
        seeds = [batch.seeds.tolist() for batch in on_cpu]
    loader = numbered_loader(graph, device="cuda", **options)
    for _ in range(10):
        for batch in loader:
            graphs.check_numbered(batch)
            # Stale pages would have a whole batch too, but an earlier one.
            assert batch.seeds.tolist() == seeds[batch.step]
        processes.wait_until(lambda: processes.status(graph.address)["loaders"][0]["queue_depth"])
        # This takes all the memory that the server can find, and is then refused.
        with pytest.raises(gf.ResourceExhaustedError):
            numbered_loader(graph, fanouts=[], batch_size=1000).batch(0, 0)
    # All are of one size, so there would otherwise be one lock for each of the seven slots at most.
    assert simulated.locks > 7


def test_a_ring_with_room_for_two_batches_waits_for_a_slow_gpu(simulated, serve, monkeypatch):
    # The simulated GPU does a side stream's work only when the host waits for it.
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda _: types.SimpleNamespace(cuda_stream=8)
    )
    graph = serve(**graphs.numbered(width=2000), ring_memory=4 * 2**20)
    loader = numbered_loader(graph, None, fanouts=[], batch_size=200, prefetch=1, device="cuda")
    assert [batch.step for batch in loader] == list(range(len(loader)))


def test_a_restart_changes_no_batch(gpu, numbered_folder):
    with gf.open(numbered_folder) as graph:
        expected, seen = digests(numbered_loader(graph)), []
        for batch in numbered_loader(graph, device="cuda", device_cache=50_000):
            seen += digests([batch])
            if batch.step in (1, 20):
                processes.kill(processes.private_server(0))
    assert seen == expected


@pytest.mark.parametrize("prefetch", [1, 5])
def test_any_tensor_may_be_kept_from_every_step(gpu, numbered, prefetch):
    def keep(device):
        loader = numbered_loader(numbered, device=device, prefetch=prefetch)
        kept = []
        for batch in loader:
            data = batch.to_pyg()
            kept += [data.n_id[: data.batch_size], data.x[:2], data.y, batch.hops[0].edge_index]
            kept.append(loader.batch(3, batch.step).node_ids[:1])
        return [graphs.digest(each.cpu()) for each in kept], digests(list(loader))

    assert keep("cuda") == keep("cpu")


def test_kept_tensors_hold_two_buffers_in_all_and_the_rest_are_copies(simulated, numbered):
    before = simulated.allocated_bytes
    with numbered_loader(numbered, device="cuda", max_batch_bytes=80_000) as loader:
        buffer_bytes = (simulated.allocated_bytes - before) // 3
        kept = [batch.node_ids[:50] for batch in loader]
        assert simulated.allocations <= 4
    assert simulated.allocated_bytes - before == 2 * buffer_bytes
    assert torch.equal(torch.cat(kept).sort().values, torch.arange(NUMBERED_NODES))
    # Only memory from PyTorch's allocator can be resized.
    assert [each.untyped_storage().resizable() for each in kept] == [False] * 2 + [True] * 38


def test_a_plain_loop_copies_no_features(simulated, numbered):
    loader = numbered_loader(numbered, device="cuda")
    assert not any(batch.features["feat"].untyped_storage().resizable() for batch in loader)


def test_a_samplers_batches_may_all_be_kept(gpu, numbered):
    on_cpu, on_gpu = (
        numbered.sampler(fanouts=[3], features=["feat"], device=each) for each in ("cpu", "cuda")
    )
    requests = torch.arange(200).split(2)
    assert digests(list(on_gpu.stream(requests))) == digests(on_cpu.stream(requests))


def test_the_upload_thread_ends_before_the_gpu_is_torn_down_at_exit(numbered_folder):
    code = """
        import ctypes, sys, psutil, pytest, graphfeed as gf
        from support import graphs, processes, simulated_gpu
        counts = simulated_gpu.install(pytest.MonkeyPatch())
        graph = gf.connect(sys.argv[1])
        batches = iter(graphs.numbered_loader(graph, device="cuda", transport="grpc"))
        next(batches)
        processes.wait_until(lambda: counts.uploads == 2 and counts.other_threads == 0)
        processes.stop(psutil.Process(int(sys.argv[2])))
        next(batches)
        processes.wait_until(lambda: counts.other_threads == 1)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(batches))  # As a daemon thread would keep it.
    """
    with processes.served_by_hand(numbered_folder) as (server, address):
        command = processes.python_command(code, address, server.pid)
        done = subprocess.run(
            command, cwd=jobs.ROOT / "tests", capture_output=True, text=True, timeout=120
        )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_lack_of_memory_gives_the_bytes_needed_and_free(simulated, numbered):
    simulated.capacity = simulated.allocated_bytes + 10_000
    for options, message in [
        ({"max_batch_bytes": 40_000}, "a batch needs 40000 bytes on GPU 0, which has 10000 free"),
        ({"device_cache": 16_000}, "device_cache needs 16000 bytes on GPU 0, which has 10000 free"),
    ]:
        with pytest.raises(gf.ResourceExhaustedError, match=message):
            numbered_loader(numbered, device="cuda", **options)
    batches = iter(numbered_loader(numbered, device="cuda"))
    with pytest.raises(gf.ResourceExhaustedError, match=r"a batch needs \d+ .* 10000 free"):
        next(batches)
    simulated.capacity = 2**32
    assert next(batches).step == 0


def test_pytorch_is_asked_for_the_memory_that_it_has_cached(simulated, numbered, monkeypatch):
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: setattr(simulated, "capacity", 2**32))
    for options in ({}, {"device_cache": 1000}):
        simulated.capacity = simulated.allocated_bytes
        with numbered_loader(numbered, device="cuda", **options) as loader:
            graphs.check_numbered(next(iter(loader)))


def test_gradients_are_the_same_on_a_real_side_stream(numbered):
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no real GPU")

    def gradient(device):
        weight = torch.ones(20, dtype=torch.float64, device="cuda", requires_grad=True)
        for batch in numbered_loader(numbered, device=device, layout="blocks"):
            data = batch.to("cuda").to_pyg()
            torch.cuda._sleep(10**7)
            (data.x.double() * weight)[data.edge_index[0]].sum().backward()
        return weight.grad.tolist()

    with torch.cuda.stream(torch.cuda.Stream()):
        assert gradient("cuda") == gradient("cpu")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "gpu"}, "device is 'gpu'"),
        ({"device": "meta"}, "device is 'meta'"),
        ({"device": "cuda:3"}, "there is no GPU 3"),
        ({"device_cache": 100}, 'need the device "cuda"'),
        ({"widen": True}, 'need the device "cuda"'),
        ({"device": 0, "device_cache": -1}, "device_cache is -1"),
    ],
)
def test_mistakes_are_refused_at_registration(simulated, numbered, options, message):
    with pytest.raises(gf.InvalidArgumentError, match=message):
        numbered_loader(numbered, **options)


def test_requests_and_streams_equal_the_cpus(gpu, numbered, transport):
    options = {"fanouts": [3, 2], "features": ["feat"], "labels": ["label"], "transport": transport}
    requests = [*torch.arange(600).split(50), gf.Request(edges=[1, 2])]
    on_cpu = numbered.sampler(**options)
    on_gpu = numbered.sampler(**options, device="cuda", device_cache=500 * ROW_BYTES)
    assert digests(on_gpu.stream(requests)) == digests(on_cpu.stream(requests))
    assert digests([on_gpu.sample([5, 6], 1, 2)]) == digests([on_cpu.sample([5, 6], 1, 2)])
