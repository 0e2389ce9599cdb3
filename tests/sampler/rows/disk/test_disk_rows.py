"""Rows that a server's budget leaves on disk."""

import os

import numpy as np
import pytest

import graphfeed as gf
import synthetic_graph
from support import processes
from support.budgets import least_feature_memory

NODES = 40_000
OPTIONS = {"fanouts": [5, 5], "batch_size": 16, "features": ["feat"], "shuffle": True}
SEEDS = range(0, NODES, 20)


@pytest.fixture(params=["io_uring", "threads"])
def method(request, monkeypatch):
    monkeypatch.setenv("GRAPHFEED_DISK_READS", request.param)
    return request.param


@pytest.fixture(scope="module")
def made():
    return synthetic_graph.generate(NODES, degree=10, width=64, classes=4, signal=0.1)


def write(folder, made, **options):
    features = {"feat": made.feat, "other": -made.feat, "label": made.label}
    gf.partition(folder, edges=(made.src, made.dst), node_features=features, **options)
    return folder


@pytest.fixture(scope="module")
def folder(made, tmp_path_factory):
    return write(tmp_path_factory.mktemp("disk") / "parts", made, parts=2, method="random")


def storage(graph):
    return processes.status(graph.address)["storage"]


def hit_rate_of_an_epoch(graph, made, name="feat", **options):
    """Of the rows that stay in memory."""
    with graph.node_loader(SEEDS, **OPTIONS | {"features": [name]} | options) as loader:
        for batch in loader:
            sign = 1 if name == "feat" else -1
            np.testing.assert_array_equal(batch.features[name], sign * made.feat[batch.node_ids])
        stats = loader.stats()
    return stats.memory_rows / (stats.memory_rows + stats.cached_rows + stats.disk_rows)


def test_with_room_for_everything_nothing_is_read(folder, made):
    for budget in (None, 2 * made.feat.nbytes + made.label.nbytes):
        with gf.open(folder, feature_memory=budget) as graph:
            assert hit_rate_of_an_epoch(graph, made) == 1
            held = storage(graph)
        assert held["resident_bytes"] == held["feature_bytes"] == 2 * made.feat.nbytes + 8 * NODES
        assert held["disk_reads"] == held["advised_feature_memory"] == 0


@pytest.mark.parametrize("width", [1, 37, 128, 3000, 2_500_000])
def test_rows_of_any_size_come_whole_however_they_are_asked_for(serve, method, width):
    nodes = max(min(2_000_000 // width, 30_000), 5)
    rng = np.random.default_rng(0)
    feat = rng.random((nodes, width), dtype=np.float32)
    ends = rng.integers(nodes, size=(2, nodes))
    graph = serve(
        edges=ends,
        node_features={"feat": feat},
        edge_features={"feat": -feat},
        parts=3,
        method="random",
        servers=3,
        feature_memory=0,
    )
    for ids in (np.arange(nodes), rng.integers(nodes, size=nodes // 50 + 1), [0, 0, nodes - 1, 0]):
        np.testing.assert_array_equal(graph.node_feature("feat")[ids], feat[ids])
        np.testing.assert_array_equal(graph.edge_feature("feat")[ids], -feat[ids])
    held = storage(graph)
    assert (held["resident_bytes"], held["disk_method"]) == (0, method)
    assert held["disk_rows"] > 0


def test_neighbouring_rows_share_a_read(folder, made, method):
    with gf.open(folder, feature_memory=0) as graph:
        np.testing.assert_array_equal(graph.node_feature("feat")[:], made.feat)
        held = storage(graph)
    assert held["disk_rows"] == NODES
    assert held["disk_reads"] < NODES / 10


def test_the_budget_goes_to_the_hot_rows_of_the_feature_that_is_read(folder, made):
    budget = made.feat.nbytes // 4
    with gf.open(folder, feature_memory=budget) as graph:
        for name in ("feat", "other"):
            # A quarter of the rows at random would serve a quarter, and an even split an eighth.
            processes.wait_until(
                lambda name=name: hit_rate_of_an_epoch(graph, made, name) > 0.5, 60
            )
            assert 0.8 * budget < storage(graph)["resident_bytes"] <= budget * 7 / 8


def test_the_advised_budget_serves_nine_rows_in_ten(folder, made):
    with gf.open(folder, feature_memory=made.feat.nbytes // 10) as graph:
        assert hit_rate_of_an_epoch(graph, made) < 0.6
        processes.wait_until(lambda: storage(graph)["advised_feature_memory"] > 0)
        loader = graph.node_loader(SEEDS, **OPTIONS)
        list(loader)
        advised = loader.stats().advised_feature_memory
        assert "--feature-memory" in processes.graphfeed("status", graph.address).stdout
    with gf.open(folder, feature_memory=advised) as graph:
        processes.wait_until(lambda: 0.88 < hit_rate_of_an_epoch(graph, made) < 0.92)


def test_a_budget_too_small_for_a_batch_is_refused_with_the_size_that_works(folder, made):
    needed = least_feature_memory(folder, lambda graph: graph.node_loader(SEEDS, **OPTIONS))
    assert needed == 16 * (1 + 5 + 25) * 64 * 4
    with gf.open(folder, feature_memory=needed - 1) as graph:
        with pytest.raises(
            gf.ResourceExhaustedError, match=f"needs {needed} bytes.*--feature-memory"
        ):
            graph.node_loader(SEEDS, **OPTIONS)
        assert len(list(graph.node_loader(SEEDS, **OPTIONS | {"features": []}))) == 125
    with gf.open(folder, feature_memory=needed) as graph:
        assert hit_rate_of_an_epoch(graph, made) < 0.5


@pytest.mark.parametrize("servers", [1, 2])
def test_a_file_that_is_cut_short_is_named_and_the_server_stays(tmp_path, made, method, servers):
    write(tmp_path, made, parts=2, method="random")
    damaged = tmp_path / "part1" / "nodes0.feature0.bin"
    with gf.open(tmp_path, feature_memory=400_000, servers=servers) as graph:
        loader = graph.node_loader(SEEDS, **OPTIONS)
        next(iter(loader))
        before = processes.servers()
        os.truncate(damaged, damaged.stat().st_size // 2)
        for read in (lambda: list(loader), lambda: graph.node_feature("feat")[:]):
            with pytest.raises(gf.DamagedDataError, match=f"{damaged}.*cut short"):
                read()
        assert processes.status(graph.address)["sampler_restarts"] == 0
        assert processes.servers() == before


def test_the_size_that_is_needed_is_for_all_of_a_graphs_servers(folder, made):
    def register(graph):
        return graph.node_loader(SEEDS, **OPTIONS)

    needed = least_feature_memory(folder, register, servers=2)
    assert needed == 2 * least_feature_memory(folder, register)
    with gf.open(folder, feature_memory=needed, servers=2, verify=True) as graph:
        assert next(iter(register(graph))).features["feat"].any()
        assert storage(graph)["feature_memory"] == needed


def test_inference_reads_rows_from_disk(folder, made):
    with gf.open(folder, feature_memory=made.feat.nbytes * 9 // 10) as graph:
        out = gf.infer(graph, [lambda block: block.x_dst], "feat", "copy")
        np.testing.assert_array_equal(out[:], made.feat)
        assert storage(graph)["disk_rows"] > 0


def test_a_folder_that_is_replaced_goes_on_giving_the_rows_that_it_had(tmp_path, made):
    write(tmp_path / "parts", made)
    with gf.open(tmp_path / "parts", feature_memory=400_000, num_samplers=1) as graph:
        graph.node_loader(SEEDS, **OPTIONS | {"features": []}).batch(0, 0)
        write(tmp_path / "parts", type(made)(**vars(made) | {"feat": made.feat + 1}))
        hit_rate_of_an_epoch(graph, made)
        np.testing.assert_array_equal(graph.node_feature("feat")[:], made.feat)


def test_an_unknown_way_of_reading_is_refused(folder, monkeypatch):
    monkeypatch.setenv("GRAPHFEED_DISK_READS", "uring")
    with pytest.raises(gf.InvalidArgumentError, match='GRAPHFEED_DISK_READS is "uring"'):
        gf.open(folder)
