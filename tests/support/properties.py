"""Random loaders, and their checks against the reference and across configurations."""

import dataclasses

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.reference import Reference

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
    """Run each random seed with a few relations, and some again with enough to list by node."""
    first, *others = seeds[:: len(seeds) // many]
    cases = [(seed, None) for seed in seeds] + [(first, 48)]
    cases += [pytest.param(seed, 48, marks=pytest.mark.long) for seed in others]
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
    """Check that requests reproduce the batches.

    input_index and negative_valid are not compared: a request numbers its own seeds, and cannot
    know which negatives are only placeholders.
    """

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
    method, expected = ["random", "metis"][seed % 2], graphs.digests(batches)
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
                assert graphs.digests([*other, *other]) == expected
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
    if time := options.get("time"):
        options["seed_times"] = {
            key: rng.integers(-4, 5, len(own))
            for key, own in seeds.items()
            if (time.get(key) if isinstance(time, dict) else time) not in stored.get(key, {})
            or rng.random() < 0.3
        }


def add_reverse(graph, rng):
    """Most of the first relation's edges, turned round and in another order."""
    (source, name, destination), (sources, destinations) = next(iter(graph["edges"].items()))
    rows = rng.permutation(len(sources))[: len(sources) * 9 // 10]
    reverse = (destination, "back", source)
    graph["edges"][reverse] = (destinations[rows], sources[rows])
    graph["edge_features"][reverse] = {"w": rng.random(len(rows))}
    return {(source, name, destination): reverse}


def check_link_loader(serve, graph, seed, rng, options, reverse, seen_graph):
    as_pairs = rng.random() < 0.25
    modes = ["uniform", "in_batch"] + ["shared"] * (
        "time" not in options and not options.get("disjoint")
    )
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
