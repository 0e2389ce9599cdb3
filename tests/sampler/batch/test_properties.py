"""Random typed multigraphs, against the naive reference and across configurations."""

import dataclasses

import numpy as np
import pytest

import graphfeed as gf
from support import graphs, processes
from support.budgets import least_feature_memory
from support.reference import Reference, with_followed_features

# Servers, samplers and bytes of cache.
SPREADS = [(1, 3, 0), (4, 1, 0), (4, 3, 4000)]
RULES = [
    {},
    {"weight": "heft"},
    {"strategy": "labor"},
    {"time": "at"},
    {"time": "born"},
    {"time": "at", "strategy": "latest"},
    {"time": "born", "strategy": "latest"},
    {"time": "at", "weight": "heft"},
]


def with_many_relations(seeds, many):
    """Each seed with a few relations, and every so often again with enough to be listed by node."""
    cases = [(seed, None) for seed in seeds] + [(seed, 48) for seed in seeds[:: len(seeds) // many]]
    return pytest.mark.parametrize(("seed", "relations"), cases)


def sampler_for(served, options, **more):
    of_loaders = {"batch_size", "shuffle", "seed_times"}
    return served.sampler(**{key: options[key] for key in options.keys() - of_loaders}, **more)


def request_for(batch, as_pairs=False, with_negatives=True):
    """The request that gives a loader's batch again."""
    if batch.pairs is None:
        return gf.Request(batch.seeds, seed_times=batch.seed_times)

    def of_seeds(by_relation):
        return by_relation and {key: by_relation[key] for key in batch.seed_relations}

    def ends(by_relation):
        return by_relation and {
            key: (batch.node_ids[key[0]][own[0]], batch.node_ids[key[2]][own[1]])
            for key, own in of_seeds(by_relation).items()
        }

    return gf.Request(
        **({"pairs": ends(batch.pairs)} if as_pairs else {"edges": of_seeds(batch.seeds)}),
        negative_pairs=ends(batch.negative_pairs) if with_negatives else None,
        seed_times=of_seeds(batch.seed_times),
    )


def ask(sampler, request, epoch, step):
    given = {name: value for name, value in vars(request).items() if value is not None}
    return (sampler.sample if "ids" in given else sampler.sample_links)(
        **given, epoch=epoch, step=step
    )


def check_requests(sampler, batches, as_pairs=False):
    """A request numbers its own seeds, and cannot know which negatives only hold a place."""

    def digests(some):
        left_out = {"input_index": None, "negative_valid": None}
        return graphs.digests(dataclasses.replace(batch, **left_out) for batch in some)

    first = [batch for batch in batches if batch.epoch == 0]
    streamed = sampler.stream(request_for(batch, as_pairs) for batch in first)
    asked = [
        ask(sampler, request_for(batch, as_pairs), batch.epoch, batch.step)
        for batch in batches[len(first) :]
    ]
    assert digests([*streamed, *asked]) == digests(batches)


def check_spread(serve, graph, seed, batches, make_loader, spreads, options, as_pairs=False):
    """`batches` are two epochs from one partition."""
    method = ["random", "metis"][seed % 2]
    for servers, samplers, cache in spreads:
        with serve(
            **graph,
            parts=4,
            method=method,
            servers=servers,
            num_samplers=samplers,
            cache_memory=cache,
        ) as spread:
            for transport in ("shm", "grpc"):
                other = make_loader(spread, transport=transport)
                assert other.transport == transport
                assert graphs.digests([*other, *other]) == graphs.digests(batches)
                check_requests(sampler_for(spread, options, transport=transport), batches, as_pairs)


def random_loader(graph, seed):
    rng = np.random.default_rng([seed, 1])
    kinds = [kind for kind in graph["node_ids"] if kind == "a" or rng.random() < 0.5]
    seeds = {kind: rng.choice(graph["node_ids"][kind], rng.integers(1, 40)) for kind in kinds}
    hops = rng.integers(1, 4)
    return seeds, {
        # 70 is beyond what the vector path draws.
        "fanouts": {
            key: rng.choice([-1, 0, 1, 2, 5, 17, 70], hops).tolist() for key in graph["edges"]
        },
        "batch_size": int(rng.integers(5, 30)),
        "layout": ["subgraph", "blocks"][seed % 2],
        "replace": seed % 4 >= 2,
        "shuffle": seed % 3 > 0,
        "seed": int(rng.integers(2**63)),
        "features": ["x"],
        "labels": ["y"],
        "edge_features": ["w"],
        "edge_ids": True,
    }


def check_node_loader(serve, graph, seed, seeds, options, spreads, **serving):
    reference = Reference(graph, options)

    def make_loader(served, **more):
        return served.node_loader(seeds, **options, **more)

    loader = make_loader(serve(**graph, **serving))
    batches = [*loader, *loader]
    for batch in batches:
        reference.check(batch, seeds)
    for kind, given in seeds.items():
        seen = np.concatenate([batch.input_index[kind] for batch in batches[: len(loader)]])
        assert sorted(seen) == list(range(len(given)))
    check_spread(serve, graph, seed, batches, make_loader, spreads, options)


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


def add_rule(graph, options, seed):
    """Give most types and relations what one of the sampling rules needs, and ask for that rule."""
    rng = np.random.default_rng([seed, 2])
    rule = RULES[seed % len(RULES)]
    time_step = [1, 0.25][seed // len(RULES) % 2]
    for index, (relation, features) in enumerate(graph["edge_features"].items()):
        count = len(graph["edges"][relation][0])
        for name, values in {
            "visible": rng.random(count) < 0.7,
            "heft": (
                rng.random(count) ** (3 if "time" in rule else 8) * (rng.random(count) < 0.8)
            ).astype(np.float32),
            "at": rng.integers(-4, 5, count) * time_step,
        }.items():
            if index == 0 or relation[1] == "back" or rng.random() < 0.8:
                features[name] = values
    for kind, features in graph["node_features"].items():
        if kind == "a" or rng.random() < 0.7:
            features["born"] = rng.integers(-4, 5, len(features["y"])) * time_step
    options |= rule | {"layout": str(rng.choice(["subgraph", "blocks"]))}
    options["replace"] = "strategy" not in rule and rng.random() < 0.4
    options["edge_mask"] = "visible" if not rule or rng.random() < 0.4 else None
    if rule.get("strategy") == "labor":
        options["labor_drift"] = [None, 2, 3, 5][seed // len(RULES) % 4]
    if "time" in rule:
        options["strict_time"] = rng.random() < 0.3
        options["fanouts"] = {key: [int(rng.choice([-1, 1, 3, 70])), 2] for key in graph["edges"]}


def add_seed_times(options, seeds, stored, seed):
    rng = np.random.default_rng([seed, 3])
    if "time" in options:
        options["seed_times"] = {
            key: rng.integers(-4, 5, len(own))
            for key, own in seeds.items()
            if options["time"] not in stored.get(key, {}) or rng.random() < 0.3
        }


@with_many_relations(range(100, 132), 6)
def test_each_sampling_rule_matches_the_reference(serve, seed, relations):
    graph = graphs.random_typed(seed, relations=relations)
    seeds, options = random_loader(graph, seed)
    add_rule(graph, options, seed)
    add_seed_times(options, seeds, graph["node_features"], seed)
    check_node_loader(serve, graph, seed, seeds, options, SPREADS[-1:])


def add_reverse(graph, rng):
    """Most of the first relation's edges, turned round and in another order."""
    (source, name, destination), (sources, destinations) = next(iter(graph["edges"].items()))
    rows = rng.permutation(len(sources))[: len(sources) * 9 // 10]
    reverse = (destination, "back", source)
    graph["edges"][reverse] = (destinations[rows], sources[rows])
    graph["edge_features"][reverse] = {"w": rng.random(len(rows))}
    return {(source, name, destination): reverse}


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
    as_pairs = rng.random() < 0.25
    modes = ["uniform", "in_batch"] + ["shared"] * ("time" not in options)
    options |= {
        "labels": [] if as_pairs else ["w"],
        "reverse": reverse,
        "exclude": str(rng.choice(["both", "target", "none"], p=[0.7, 0.2, 0.1])),
        "negatives": gf.Negatives(
            int(rng.integers(1, 4)), str(rng.choice(modes)), rng.random() < 0.5
        )
        if rng.random() < 0.8
        else None,
    }
    seeds = {}
    for index, (relation, (sources, destinations)) in enumerate(graph["edges"].items()):
        if index == 0 or rng.random() < 0.5:
            edges = rng.integers(
                max(len(sources), 1), size=rng.integers(1, 25) * (len(sources) > 0)
            )
            seeds[relation] = (
                np.stack([sources[edges], destinations[np.sort(edges)]], 1) if as_pairs else edges
            )
    add_seed_times(options, seeds, {} if as_pairs else graph["edge_features"], seed)
    given = {"pairs": {key: own.T for key, own in seeds.items()}} if as_pairs else {"edges": seeds}

    reference = Reference(seen_graph, options)
    served = serve(**graph)
    loader = served.link_loader(**given, **options)
    batches = [*loader, *loader]
    for batch in batches:
        reference.check(batch, seeds, as_pairs)
    for relation, own in seeds.items():
        seen = [
            index
            for batch in batches[: len(loader)]
            for index in batch.input_index[relation].tolist()
        ]
        assert sorted(seen) == list(range(len(own)))
    check_spread(
        serve,
        graph,
        seed,
        batches,
        lambda served, **more: served.link_loader(**given, **options, **more),
        SPREADS[-1:],
        options,
        as_pairs,
    )

    if not batches:
        return
    # A request that draws its own negatives.
    request = request_for(batches[0], as_pairs, with_negatives=False)
    own_seeds = request.edges or {key: np.stack(ends, 1) for key, ends in request.pairs.items()}
    own_times = request.seed_times and {key: own.numpy() for key, own in request.seed_times.items()}
    batch = ask(sampler_for(served, options), request, 3, 7)
    Reference(seen_graph, options | {"seed_times": own_times}).check(batch, own_seeds, as_pairs)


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
                assert graphs.digests([*other, *other]) == graphs.digests(batches)
                check_requests(sampler_for(served, options, transport=transport), batches)
            storage = processes.status(served.address)["storage"]
            assert storage["disk_method"] == method
            # A batch of LABOR's may have every row, so its least budget has room for most.
            assert storage["disk_rows"] > 0 or budget > least or options.get("strategy") == "labor"
