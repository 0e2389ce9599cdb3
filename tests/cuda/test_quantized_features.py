"""Features in 8 or 4 bits stay so until they are on the GPU, and then equal the CPU's."""

import numpy as np
import pytest
import torch

from support import graphs
from support.graphs import NUMBERED_NODES, numbered_loader

WIDTH = 64


@pytest.fixture(params=[8, 4])
def bits(request):
    return request.param


def serve_quantized(serve, bits, shape=(WIDTH,), **options):
    rng = np.random.default_rng(0)
    data = graphs.numbered()
    data["node_features"]["feat"] = rng.standard_t(3, (NUMBERED_NODES, *shape)).astype(np.float32)
    data["node_features"]["half"] = rng.random((NUMBERED_NODES, 5)).astype(np.float16)
    data["edge_features"] = {"w": rng.random((len(data["edges"][0]), 4)).astype(np.float32)}
    return serve(**data, store_as=dict.fromkeys(["feat", "w"], f"{bits}bit"), **options)


def digests(batches):
    return [graphs.digest(batch.to("cpu")) for batch in batches]


@pytest.mark.parametrize("shape", [(), (7,), (2, 3), (WIDTH,)])
def test_values_equal_the_cpus_with_any_cache(gpu, serve, bits, shape, transport):
    graph = serve_quantized(
        serve, bits, shape, parts=2, method="random", servers=2, cache_memory=900
    )
    options = {
        "features": ["feat", "half"],
        "labels": ["feat"],
        "edge_features": ["w"],
        "transport": transport,
        "batch_size": 300,
    }
    expected = digests(numbered_loader(graph, **options))
    for cache in (0, 5000, 10**7):
        loader = numbered_loader(graph, device="cuda", device_cache=cache, **options)
        assert loader.schema.features["feat"].dtype == torch.float32
        assert digests(loader) == expected


def test_links_and_requests_equal_the_cpus(gpu, serve, bits):
    graph = serve_quantized(serve, bits)

    def batches(**options):
        options |= {"fanouts": [3], "features": ["feat"], "negatives": 2}
        links = graph.link_loader(edges=range(200), batch_size=50, **options)
        return digests(links) + digests(graph.sampler(**options).stream(torch.arange(90).split(30)))

    assert batches(device="cuda", device_cache=9000) == batches()


def test_rows_are_uploaded_and_cached_narrow(simulated, serve, bits):
    graph = serve_quantized(serve, bits)
    row_bytes, table_bytes = WIDTH * bits // 8, 4 * WIDTH * 4
    options = {"fanouts": [], "batch_size": NUMBERED_NODES, "device": "cuda"}

    def stats(**more):
        with numbered_loader(graph, **options, **more) as loader:
            loader.batch(0, 0)
            return loader.stats()

    rows_uploaded = stats().uploaded_bytes - stats(features=[]).uploaded_bytes
    assert rows_uploaded == pytest.approx(NUMBERED_NODES * row_bytes, abs=256)
    assert stats(device_cache=500 * row_bytes).device_cached_rows == 500
    before = simulated.allocated_bytes
    with numbered_loader(graph, device_cache=500 * row_bytes, **options):
        assert simulated.allocated_bytes - before == 500 * row_bytes + table_bytes


@pytest.mark.parametrize("more", [{}, {"device_cache": 100}, {"widen": True}])
def test_the_bound_counts_delivered_bytes_and_no_buffer_is_replaced(simulated, serve, bits, more):
    graph = serve_quantized(serve, bits)
    options = {"fanouts": [3, 8], "max_batch_bytes": 180_000, "on_oversize": "thin"}
    loader = numbered_loader(graph, device="cuda", **options, **more)
    allocations = simulated.allocations
    assert digests(loader) == digests(numbered_loader(graph, **options))
    assert loader.stats().thinned_batches > 0
    assert simulated.allocations == allocations
