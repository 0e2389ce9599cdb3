"""Batches that are sampled ahead, so that a row which several need is fetched once."""

import itertools

import numpy as np
import pytest

import graphfeed as gf
import synthetic_graph
from support import graphs, processes

NODES = 40_000
SEEDS = range(0, NODES, 10)
OPTIONS = {"fanouts": [5, 5], "batch_size": 16, "features": ["feat"], "shuffle": True}
ROW_BYTES = 1024
BUDGET = NODES * ROW_BYTES // 5
TIERS = {
    "disk": {"feature_memory": BUDGET},
    "peers": {"servers": 2, "cache_memory": BUDGET // 2},
    "both": {"servers": 2, "cache_memory": BUDGET // 2, "feature_memory": BUDGET},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = synthetic_graph.generate(NODES, degree=10, width=ROW_BYTES // 4, classes=4, signal=0.1)
    folder = tmp_path_factory.mktemp("ahead") / "parts"
    features = {"feat": made.feat, "other": made.feat[:, :9], "label": made.label}
    gf.partition(
        folder, edges=(made.src, made.dst), node_features=features, parts=2, method="random"
    )
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    with gf.open(folder) as graph:
        yield graph


def run(graph, epochs=1, **options):
    with graph.node_loader(SEEDS, **OPTIONS | options) as loader:
        return graphs.digests(itertools.chain(*[loader] * epochs)), loader.stats()


@pytest.mark.parametrize("samplers", [1, 3])
@pytest.mark.parametrize("tier", TIERS)
def test_rows_are_reused_and_each_is_counted_once(folder, plain, tier, samplers):
    expected, in_memory = run(plain, epochs=2, labels=["label"])
    with gf.open(folder, num_samplers=samplers, **TIERS[tier]) as graph:
        digests, stats = run(graph, epochs=2, labels=["label"])
    assert digests == expected
    fetched = stats.disk_rows + stats.remote_rows
    assert stats.memory_rows + stats.cached_rows + fetched == in_memory.memory_rows
    assert stats.hit_rate == pytest.approx(1 - fetched / in_memory.memory_rows)
    assert stats.cached_rows >= stats.reused_rows > 0.05 * fetched


def test_a_previews_requests_count_with_its_batch(folder):
    with gf.open(folder, num_samplers=3, **TIERS["peers"]) as graph:
        _, stats = run(graph)
    assert stats.reused_rows > 0
    assert stats.requests == 3 * stats.batches


@pytest.mark.parametrize("tier", TIERS)
def test_a_sampler_that_came_first_does_not_keep_a_loader_from_looking_ahead(folder, tier):
    with gf.open(folder, **TIERS[tier]) as graph, graph.sampler(fanouts=[2], features=["feat"]):
        assert run(graph)[1].reused_rows > 0


def test_the_memory_for_looking_ahead_at_the_disk_goes_with_the_last_loader(folder):
    others = set(processes.servers())
    with gf.open(folder, **TIERS["disk"]) as graph:
        (server,) = set(processes.servers()) - others
        with graph.node_loader(SEEDS, **OPTIONS):
            assert processes.mappings(server, "graphfeed-cache")
        processes.wait_until(lambda: not processes.mappings(server, "graphfeed-cache"))
        assert run(graph)[1].reused_rows > 0


@pytest.mark.parametrize("tier", TIERS)
def test_loaders_of_different_features_share_the_cache(folder, plain, tier):
    kinds = [{"features": ["feat"]}, {"features": ["other", "feat"], "seed": 1, "edge_ids": True}]
    expected = list(zip(*(run(plain, **each)[0] for each in kinds), strict=True))
    with gf.open(folder, **TIERS[tier]) as graph:
        loaders = [graph.node_loader(SEEDS, **OPTIONS | each) for each in kinds]
        assert [tuple(graphs.digests(pair)) for pair in zip(*loaders, strict=True)] == expected
        assert all(loader.stats().reused_rows > 0 for loader in loaders)


def test_jumps_peeks_and_thinning_give_the_same_batches(folder, plain):
    def wander(graph):
        loader = graph.node_loader(SEEDS, **OPTIONS, max_batch_bytes=300_000, on_oversize="thin")
        seen = []
        for epoch in (0, 5, 5, 2**40):
            loader.set_epoch(epoch)
            for step, batch in enumerate(itertools.islice(loader, 30)):
                seen += graphs.digests([batch, loader.batch(1, step)][: 1 + (step % 7 == 0)])
        assert loader.stats().thinned_batches > 0
        assert (loader.stats().reused_rows > 0) == (graph is not plain)
        return seen

    with gf.open(folder, **TIERS["both"]) as graph:
        assert wander(graph) == wander(plain)


def test_samplers_that_are_killed_change_no_batch(folder, plain):
    expected = run(plain)[0]
    others = set(processes.samplers())
    rng = np.random.default_rng(0)
    with gf.open(folder, **TIERS["both"]) as graph:
        seen, loader = [], graph.node_loader(SEEDS, **OPTIONS)
        for step, batch in enumerate(loader):
            seen += graphs.digests([batch])
            if step % 12 == 0 and (own := list(set(processes.samplers()) - others)):
                processes.kill(own[rng.integers(len(own))])
        assert loader.stats().reused_rows > 0
        assert processes.status(graph.address)["sampler_restarts"] > 10
    assert seen == expected


def test_looking_ahead_gives_way_to_batches_and_frees_its_memory(folder, plain):
    expected = run(plain)[0]
    for ring_memory in (1_500_000, 6_000_000):
        with gf.open(folder, ring_memory=ring_memory, **TIERS["disk"]) as graph:
            digests, stats = run(graph)
            assert digests == expected
            assert stats.reused_rows > 0 or ring_memory < 6_000_000
            processes.wait_until(lambda: processes.status(graph.address)["ring_bytes"] == 0)
