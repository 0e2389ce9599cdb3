"""Random typed multigraphs, against the naive reference and across configurations."""

import numpy as np
import pytest

from support import graphs
from support.reference import Reference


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


@pytest.mark.parametrize("seed", range(32))
def test_batches_match_the_reference_in_every_configuration(serve, seed):
    graph = graphs.random_typed(seed)
    seeds, options = random_loader(graph, seed)
    reference = Reference(graph)

    loader = serve(**graph, parts=1, num_samplers=1).node_loader(seeds, **options)
    batches = [*loader, *loader]
    for batch in batches:
        reference.check(batch, seeds, options)
    for kind, given in seeds.items():
        seen = np.concatenate([batch.input_index[kind] for batch in batches[: len(loader)]])
        assert sorted(seen) == list(range(len(given)))

    method = ["random", "metis"][seed % 2]
    for servers, samplers, cache in [(1, 3, 0), (4, 1, 0), (4, 3, 4000)]:
        with serve(
            **graph,
            parts=4,
            method=method,
            servers=servers,
            num_samplers=samplers,
            cache_memory=cache,
        ) as spread:
            for transport in ("shm", "grpc"):
                other = spread.node_loader(seeds, **options, transport=transport)
                assert other.transport == transport
                assert graphs.digests([*other, *other]) == graphs.digests(batches)


def raw_batches(loader):
    return [loader._feed.batch(0, step).to_bytes() for step in range(len(loader))]


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_slots_are_equal_to_the_byte_whatever_the_cpu_and_the_history(serve, monkeypatch, level):
    options = {"fanouts": [7, 3], "shuffle": True, "edge_ids": True, "layout": "blocks"}
    graph = graphs.numbered(width=37)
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
    reference = Reference(graph)
    batches = list(serve(**graph).node_loader(seeds, **options))
    assert len(batches) == 3
    for batch in batches:
        reference.check(batch, seeds, options)
