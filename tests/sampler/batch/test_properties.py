"""Random typed multigraphs, against the naive reference and across configurations."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs, processes
from support.budgets import least_feature_memory
from support.properties import (
    SPREADS,
    add_reverse,
    add_rule,
    add_seed_times,
    check_link_loader,
    check_node_loader,
    check_requests,
    random_loader,
    sampler_for,
    with_many_relations,
)
from support.reference import Reference, with_followed_features


@with_many_relations(range(32), 3)
def test_batches_match_the_reference_in_every_configuration(serve, seed, relations):
    graph = graphs.random_typed(seed, relations=relations)
    seeds, options = random_loader(graph, seed)
    check_node_loader(serve, graph, seed, seeds, options, SPREADS, parts=1, num_samplers=1)


@pytest.mark.parametrize("relations", [None, 48])
def test_ten_servers_give_the_batches_of_one(serve, relations):
    graph = graphs.random_typed(5, relations=relations)
    seeds, options = random_loader(graph, 5)
    one, ten = (
        serve(**graph, parts=count, servers=count, method="random", num_samplers=1)
        for count in (1, 10)
    )
    assert graphs.digests(ten.node_loader(seeds, **options)) == graphs.digests(
        one.node_loader(seeds, **options)
    )


@with_many_relations(range(100, 132), 6)
def test_each_sampling_rule_matches_the_reference(serve, seed, relations):
    graph = graphs.random_typed(seed, relations=relations)
    seeds, options = random_loader(graph, seed)
    add_rule(graph, options, seed)
    add_seed_times(options, seeds, graph["node_features"], seed)
    check_node_loader(serve, graph, seed, seeds, options, SPREADS[-1:])


@with_many_relations(range(200, 288), 8)
def test_link_batches_match_the_reference(serve, seed, relations):
    rng = np.random.default_rng([seed, 4])
    graph = graphs.random_typed(seed, relations=relations)
    reverse = add_reverse(graph, rng)
    options = random_loader(graph, seed)[1]
    add_rule(graph, options, seed)
    seen_graph = graph
    if seed >= 264:
        ((forward, back),) = reverse.items()
        del graph["edge_features"][back]["visible"], graph["edge_features"][back]["at"]
        names = (options["edge_mask"], options.get("time"))
        seen_graph = with_followed_features(graph, forward, back, names)
    check_link_loader(serve, graph, seed, rng, options, reverse, seen_graph)


@with_many_relations(range(300, 324), 3)
def test_requests_that_exclude_edges_match_the_reference(serve, seed, relations):
    rng = np.random.default_rng([seed, 5])
    graph = graphs.random_typed(seed, relations=relations)
    reverse = add_reverse(graph, rng)
    seeds, options = random_loader(graph, seed)
    add_rule(graph, options, seed)
    add_seed_times(options, seeds, graph["node_features"], seed)
    options |= {"reverse": reverse, "exclude": ["both", "target", "none"][seed % 3]}
    excluded = {
        relation: rng.permutation(len(sources))[: len(sources) // 3]
        for relation, (sources, _) in graph["edges"].items()
    }
    reference = Reference(graph, options)
    for servers in (1, 3):
        sampler = sampler_for(serve(**graph, parts=3, method="random", servers=servers), options)
        batch = sampler.sample(
            seeds, 2, 5, seed_times=options.get("seed_times"), exclude_edges=excluded
        )
        reference.check(batch, seeds, exclude_edges=excluded)


def raw_batches(loader):
    return [loader._feed.batch(0, step).to_bytes() for step in range(len(loader))]


@pytest.mark.parametrize("rule", [{}, {"weight": "w"}, {"strategy": "latest"}])
def test_many_links_to_a_hub_at_one_time_match_the_reference(serve, rule):
    rng = np.random.default_rng(0)
    relation, ids = ("a", "r", "a"), np.arange(60)
    graph = {
        "edges": {relation: (rng.choice(ids, 400), rng.choice(ids[:3], 400))},
        "node_ids": {"a": ids},
        "node_features": {"a": {"x": ids, "y": ids}},
        "edge_features": {relation: {"w": rng.random(400), "at": rng.integers(2, size=400)}},
    }
    options = random_loader(graph, 0)[1] | rule | {"time": "at", "exclude": "both", "labels": ["w"]}
    options |= {"fanouts": {relation: [3, 2]}, "batch_size": 100}
    seeds, reference = {relation: np.arange(200)}, Reference(graph, options)
    for batch in serve(**graph, parts=2, method="random", servers=2).link_loader(seeds, **options):
        reference.check(batch, seeds)


@pytest.mark.parametrize("level", ["baseline", "avx2"])
@pytest.mark.parametrize(("strategy", "drift"), [("uniform", None), ("labor", None), ("labor", 7)])
def test_slots_are_equal_to_the_byte_whatever_the_cpu_and_the_history(
    serve, monkeypatch, level, strategy, drift
):
    options = {
        "fanouts": [7, 3],
        "strategy": strategy,
        "labor_drift": drift,
        "shuffle": True,
        "edge_ids": True,
        "layout": "blocks",
    }
    graph = graphs.numbered(degree=70, width=37)
    expected = raw_batches(graphs.numbered_loader(serve(**graph), **options))

    monkeypatch.setenv("GRAPHFEED_SIMD", level)
    for spread in (serve(**graph, parts=3), serve(**graph, parts=3, servers=2)):
        loader = graphs.numbered_loader(spread, **options, transport="grpc")
        list(loader)
        assert raw_batches(loader) == expected


def test_the_seed_the_epoch_and_the_step_each_change_the_draws(numbered):
    def drawn(seed, epoch, step):
        loader = graphs.numbered_loader(numbered, [*range(50)] * 2, seed=seed)
        return tuple(loader.batch(epoch, step).node_ids.tolist())

    assert drawn(0, 0, 0) == drawn(0, 0, 0)
    assert len({drawn(0, 0, 0), drawn(1, 0, 0), drawn(0, 1, 0), drawn(0, 0, 1)}) == 4


def test_a_graph_far_larger_than_the_batch_matches_the_reference(serve):
    """Such a graph is relabelled through the hash table, which has to grow in mid-batch."""
    rng = np.random.default_rng(0)
    nodes, relation = 300_000, ("a", "r", "a")
    hubs = rng.choice(nodes, 3000, replace=False)
    graph = {
        "edges": {relation: (rng.choice(hubs, 60_000), rng.choice(hubs, 60_000))},
        "node_ids": {"a": np.arange(nodes)},
        "node_features": {"a": {"x": np.arange(nodes, dtype=np.float32), "y": np.arange(nodes)}},
        "edge_features": {relation: {"w": rng.random(60_000)}},
    }
    seeds, options = {"a": hubs[:90]}, random_loader(graph, 0)[1]
    options |= {"fanouts": {relation: [10, 10]}, "batch_size": 30}
    reference = Reference(graph, options)
    batches = list(serve(**graph).node_loader(seeds, **options))
    assert len(batches) == 3
    for batch in batches:
        reference.check(batch, seeds)


@pytest.mark.parametrize("seed", range(300, 316))
def test_no_tier_budget_or_way_of_reading_changes_a_byte(tmp_path, monkeypatch, seed):
    graph = graphs.random_typed(seed, scale=40)
    seeds, options = random_loader(graph, seed)
    add_rule(graph, options, seed)
    rng = np.random.default_rng([seed, 5])
    options |= {"fanouts": rng.integers(1, 4, 2).tolist(), "batch_size": 4}
    relation = max(graph["edges"], key=lambda key: len(graph["edges"][key][0]))
    of_links = seed % 3 == 0 and len(graph["edges"][relation][0]) > 0
    if of_links:
        seeds = {relation: rng.integers(len(graph["edges"][relation][0]), size=40)}
        options |= {"labels": ["w"], "negatives": 1}
    add_seed_times(options, seeds, {}, seed)
    for features in graph["node_features"].values():
        features["x"] = features["x"].astype(np.float32)
        # So that a budget for one batch is never one for everything.
        features["unused"] = np.zeros((len(features["x"]), 1000), np.uint8)
    stored = {"x": ["float16", "8bit", "4bit", "float32"][seed // 4 % 4]}
    gf.partition(tmp_path, **graph, parts=4, method="random", store_as=stored)

    def make_loader(served, **more):
        register = served.link_loader if of_links else served.node_loader
        return register(seeds, **options, **more)

    with gf.open(tmp_path) as in_memory:
        loader = make_loader(in_memory)
        batches = [*loader, *loader]
        assert loader.stats().disk_rows == 0
    expected = graphs.digests(batches)
    least = least_feature_memory(tmp_path, make_loader)
    for servers, budget, cache, method in [
        (1, least, 0, "io_uring"),
        (1, 2 * least, 0, "threads"),
        (2, 2 * least, 0, "threads"),
        (4, 4 * least, 20_000, "io_uring"),
    ]:
        monkeypatch.setenv("GRAPHFEED_DISK_READS", method)
        with gf.open(
            tmp_path, servers=servers, feature_memory=budget, cache_memory=cache
        ) as served:
            for transport in ("shm", "grpc"):
                other = make_loader(served, transport=transport)
                assert graphs.digests([*other, *other]) == expected
                check_requests(sampler_for(served, options, transport=transport), batches)
            storage = processes.status(served.address)["storage"]
            assert storage["disk_method"] == method
            # A batch of LABOR's may have every row, so its least budget has room for most.
            assert storage["disk_rows"] > 0 or budget > least or options.get("strategy") == "labor"
