"""Rows in 8 or 4 bits arrive as their files decode, by every way of reading them."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.quantized import decode
from support.reference import check_rows

NODES, EDGES = 3000, 20_000
OPTIONS = {"fanouts": [6, 4], "features": ["x", "one"], "edge_features": ["w"], "edge_ids": True}


def write(folder, bits, parts=4):
    rng = np.random.default_rng(0)
    gf.partition(
        folder,
        edges=rng.integers(NODES, size=(2, EDGES)),
        node_features={
            "x": rng.standard_t(3, (NODES, 101)).astype(np.float32),
            "one": rng.random(NODES),
            "y": rng.standard_normal((NODES, 3, 5)).astype(np.float16),
        },
        edge_features={"w": rng.standard_normal((EDGES, 9)), "heft": rng.random(EDGES)},
        store_as=dict.fromkeys(["x", "one", "y", "w", "heft"], bits),
        undirected=True,
        parts=parts,
        method="random",
    )
    return folder


@pytest.fixture(scope="module", params=["8bit", "4bit"])
def bits(request):
    return request.param


@pytest.fixture(scope="module")
def folder(tmp_path_factory, bits):
    return write(tmp_path_factory.mktemp("quantized") / "parts", bits)


@pytest.mark.parametrize(
    ("servers", "cache", "level"),
    [(1, 0, "avx512"), (2, 0, "avx2"), (2, 50_000, "avx512"), (4, 50_000, "baseline")],
)
def test_every_way_of_reading_gives_the_decoded_files(
    folder, monkeypatch, transport, servers, cache, level
):
    if level != "avx512":
        monkeypatch.setenv("GRAPHFEED_SIMD", level)
    x, one, y = (decode(folder, name) for name in ("x", "one", "y"))
    w = decode(folder, "w", of_edges=True)
    np.testing.assert_array_equal(w[:EDGES], w[EDGES:])
    options = OPTIONS | {"transport": transport}
    with gf.open(folder, servers=servers, cache_memory=cache) as graph:
        loader = graph.node_loader(range(600), batch_size=200, labels=["y"], **options)
        nodes = [*loader, graph.sampler(labels=["y"], **options).sample([5, 2999])]
        links = list(graph.link_loader(range(50), batch_size=50, labels=["w"], **options))
        for batch in nodes + links:
            check_rows(batch.features["x"], x[batch.node_ids])
            check_rows(batch.features["one"], one[batch.node_ids])
            for hop in batch.hops:
                check_rows(hop.edge_features["w"], w[hop.edge_ids])
        for batch in nodes:
            check_rows(batch.labels["y"], y[batch.seeds])
        check_rows(links[0].labels["w"], w[:50])
        assert (loader.stats().cached_rows > 0) == (cache > 0)

        ids = np.random.default_rng(1).integers(NODES, size=30_000)
        check_rows(graph.node_feature("x")[ids], x[ids])
        check_rows(graph.node_feature("y")[ids[:3]], y[ids[:3]])
        check_rows(graph.edge_feature("w")[:], w)


def test_the_partitioning_changes_no_batch(folder, bits, tmp_path):
    def batches(path):
        with gf.open(path) as graph:
            return graphs.digests(graph.node_loader(range(600), batch_size=200, **OPTIONS))

    assert batches(folder) == batches(write(tmp_path / "parts", bits, parts=1))


def test_rows_travel_between_servers_as_they_are_stored(folder, bits):
    with gf.open(folder, servers=2) as graph:
        loader = graph.node_loader(range(NODES), fanouts=[], batch_size=NODES, features=["x"])
        list(loader)
        stats = loader.stats()
    stored, index = {"8bit": 101, "4bit": 51}[bits], 8
    assert stored <= stats.remote_bytes / stats.remote_rows < stored + index + 1


def test_a_reverse_relation_has_the_forward_rows_and_an_empty_one_none(tmp_path):
    buys, empty = ("user", "buys", "item"), ("user", "hates", "item")
    values = np.random.default_rng(0).standard_normal((200, 5))
    gf.partition(
        tmp_path,
        edges={buys: (np.arange(200) % 7, np.arange(200)), empty: np.zeros((2, 0), int)},
        edge_features={buys: {"w": values}, empty: {"w": values[:0]}},
        store_as={"w": "8bit"},
        undirected=True,
        parts=2,
    )
    expected = decode(tmp_path, "w", of_edges=True)
    np.testing.assert_allclose(expected, values, atol=0.02)
    with gf.open(tmp_path) as graph:
        for relation in ("buys", "rev_buys"):
            check_rows(graph.edge_feature("w", relation)[:], expected)
        check_rows(graph.edge_feature("w", "rev_hates")[:], expected[:0])


@pytest.mark.parametrize(
    ("seeds", "options", "complaint"),
    [
        ([0], {"weight": "heft"}, 'weight: .*"heft" is stored in . bits, .* without store_as'),
        ([0], {"time": "heft"}, 'time: .*"heft" is stored in . bits'),
        ([0], {"time": "one"}, 'time: .*"one" is stored in . bits'),
        ([0], {"edge_mask": "heft"}, "is not a mask"),
        ("one", {}, "is not a mask"),
    ],
)
def test_codes_are_no_weights_times_or_masks(folder, seeds, options, complaint):
    with gf.open(folder) as graph, pytest.raises(gf.InvalidArgumentError, match=complaint):
        graph.node_loader(seeds, fanouts=[1], batch_size=1, **options)
