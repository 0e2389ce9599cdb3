"""Compares a served graph with its model."""

import collections

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.processes import graphfeed
from support.reference import Reference, check_rows

RULES = [{}, {"weight": "heft"}, {"time": "at"}, {"time": "at", "strategy": "latest"}]


def verify(folder):
    done = graphfeed("verify", folder)
    assert done.returncode == 0, done.stderr


def _check_nodes(graph, kind, nodes):
    assert graph.node_ids(kind).tolist() == sorted(nodes.ids)
    if nodes.strings:
        assert graph.ids(kind).encode(list(nodes.strings)).tolist() == list(nodes.strings.values())
        assert graph.ids(kind).decode(list(nodes.strings.values())) == list(nodes.strings)
    assert graph.node_features(kind).keys() == nodes.features.keys()
    for name, rows in nodes.features.items():
        check_rows(graph.node_feature(name, kind)[nodes.ids], rows)


def _check_edges(graph, model, key):
    relation = model.name(key)
    sources, destinations, kept, features = model.by_id(key)
    ids = np.flatnonzero(kept)
    assert graph.num_edges(relation) == len(ids)
    for found, ends in zip(graph.find_edges(ids, relation), (sources, destinations), strict=True):
        check_rows(found, ends[ids])
    for name, rows in features.items():
        check_rows(graph.edge_feature(name, relation)[ids], rows[ids])
    for removed in np.flatnonzero(~kept)[:2]:
        with pytest.raises(gf.InvalidArgumentError, match="removed"):
            graph.find_edges([removed], relation)

    sides = [(graph.in_degrees, key[2], destinations), (graph.out_degrees, key[0], sources)]
    for degrees, kind, ends in sides[: 1 + model.out_edges]:
        counts, nodes = collections.Counter(ends[ids].tolist()), model.nodes[kind].ids
        assert degrees(nodes, relation).tolist() == [counts[node] for node in nodes.tolist()]
    pairs = set(zip(sources[ids].tolist(), destinations[ids].tolist(), strict=True))
    asked = np.tile(sources, 2), np.concatenate([destinations, np.roll(destinations, 1)])
    assert graph.has_edges(*asked, relation).tolist() == [
        pair in pairs for pair in zip(*(each.tolist() for each in asked), strict=True)
    ]


def check_lookups(graph, model):
    for kind, nodes in model.nodes.items():
        _check_nodes(graph, model.name(kind), nodes)
    for key in model.forward:
        _check_edges(graph, model, key)


def node_case(model, seed):
    """Seeds and options. The latest nodes are always among the seeds."""
    rng = np.random.default_rng([seed, 1])
    seeds = {
        kind: np.concatenate([nodes.ids[-4:], rng.choice(nodes.ids, 8)])
        for kind, nodes in model.nodes.items()
    }
    options = RULES[seed % len(RULES)] | {
        "fanouts": {key: rng.choice([-1, 1, 3], 2).tolist() for key in model.forward},
        "batch_size": 20,
        "layout": str(rng.choice(["subgraph", "blocks"])),
        "shuffle": True,
        "seed": seed,
        "features": ["x"],
        "labels": ["y"],
        "edge_features": ["w"],
        "edge_ids": True,
    }
    if "time" in options:
        options["seed_times"] = {key: rng.integers(9, size=len(own)) for key, own in seeds.items()}
    return seeds, options


def node_batches(graph, model, seeds, options):
    by_type = {name: options[name] for name in ("fanouts", "seed_times") if name in options}
    with graph.node_loader(**options | model.arguments(by_type | {"seeds": seeds})) as loader:
        return list(loader)


def _check_links(graph, model, options):
    """Compare two batches of a link loader over the first relation's remaining edges."""
    key = next(iter(model.edges))
    seeds = {key: np.flatnonzero(model.by_id(key)[2])}
    options = {name: value for name, value in options.items() if name != "seed_times"}
    options |= {"labels": ["w"], "batch_size": 5, "negatives": gf.Negatives(2, strict=True)}
    options["exclude"] = "both"
    options["reverse"] = {given: own for own, given in model.forward.items() if own != given}
    if not len(seeds[key]):
        return []
    by_type = model.arguments({"edges": {key: None}, "fanouts": options["fanouts"]})
    with graph.link_loader(**options | by_type | {"reverse": None}) as loader:
        assert len(loader) == -(-len(seeds[key]) // 5)
        batches = [loader.batch(0, 0), loader.batch(0, len(loader) - 1)]
    reference = Reference(model.for_reference(), options)
    for batch in batches:
        reference.check(batch.with_types(), seeds)
    return batches


def check_batches(graph, model, seed):
    """Compare batches with the reference sampler's, and return their digests."""
    seeds, options = node_case(model, seed)
    batches = node_batches(graph, model, seeds, options)
    reference = Reference(model.for_reference(), options)
    for batch in batches:
        reference.check(batch.with_types(), seeds)
    return graphs.digests(batches + _check_links(graph, model, options))


def check_folder(folder, model, seed=0, **serving):
    with gf.open(folder, num_samplers=1, **serving) as graph:
        check_lookups(graph, model)
        return check_batches(graph, model, seed)
