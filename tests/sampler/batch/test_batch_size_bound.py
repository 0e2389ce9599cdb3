import dataclasses
import re

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.graphs import numbered_loader

BOUND = 100_000


def with_hub():
    """Node 0 hears from all, and node 1 from node 0 alone."""
    made = graphs.numbered(degree=3)
    sources, destinations = made["edges"]
    kept = (destinations > 1) & (sources > 0)
    everyone = np.arange(graphs.NUMBERED_NODES)
    edges = (np.r_[sources[kept], everyone, 0], np.r_[destinations[kept], everyone * 0, 1])
    weights = np.random.default_rng(0).random(len(edges[0]))
    return made | {"edges": edges, "edge_features": {"w": weights}}


def size_of(graph, step, **options):
    """As the error for an oversized batch gives it."""
    with pytest.raises(gf.ResourceExhaustedError) as refusal:
        numbered_loader(graph, **options, max_batch_bytes=1000).batch(0, step)
    return int(re.search(r"the batch has (\d+) bytes", str(refusal.value))[1])


def test_an_oversized_batch_is_an_error_at_its_step_with_its_size(serve, transport):
    graph = serve(**with_hub())
    options = {"seeds": [5, 6, 1, 7, 8, 9], "fanouts": [-1, -1], "batch_size": 2}
    loader = numbered_loader(graph, **options, max_batch_bytes=BOUND, transport=transport)
    batches = iter(loader)
    assert not next(batches).thinned
    with pytest.raises(
        gf.ResourceExhaustedError,
        match=rf"step 1: the batch has \d+ bytes .* max_batch_bytes is {BOUND}; lower batch_size",
    ):
        next(batches)
    graphs.check_numbered(loader.batch(0, 2))

    size = size_of(graph, 1, **options)
    whole = numbered_loader(graph, **options, max_batch_bytes=size).batch(0, 1)
    assert size - 2000 < graphs.tensor_bytes(whole) <= size
    with pytest.raises(gf.ResourceExhaustedError):
        numbered_loader(graph, **options, max_batch_bytes=size - 1).batch(0, 1)


@pytest.mark.parametrize(
    "rule",
    [
        {"fanouts": [-1, -1]},
        {"fanouts": [-1, -1], "layout": "blocks", "edge_ids": True},
        {"fanouts": [5, 1900], "weight": "w", "edge_features": "w"},
        {"fanouts": [5, 1900], "strategy": "labor"},
        {"fanouts": [1, 5000], "replace": True},
        {"fanouts": [-1, -1], "time": "w", "seed_times": [1.0, 1.0]},
    ],
)
def test_a_thinned_batch_is_the_one_that_the_widest_fitting_fanout_gives(serve, rule):
    whole, spread = serve(**with_hub()), serve(**with_hub(), parts=3, servers=3)
    options = {"seeds": [1, 7], "batch_size": 2, **rule}
    loader = numbered_loader(whole, **options, max_batch_bytes=BOUND, on_oversize="thin")
    (batch,) = loader
    assert batch.thinned
    assert batch.to("cpu").thinned_to == batch.thinned_to > 100
    assert loader.stats().thinned_batches == 1
    assert graphs.tensor_bytes(batch) <= BOUND
    graphs.check_numbered(batch)

    def at(fanout):
        return options | {"fanouts": [rule["fanouts"][0], fanout]}

    (plain,) = numbered_loader(whole, **at(batch.thinned_to))
    assert graphs.digest(dataclasses.replace(batch, thinned_to=None)) == graphs.digest(plain)
    assert size_of(whole, 0, **at(batch.thinned_to + 1)) > BOUND
    elsewhere = numbered_loader(spread, **options, max_batch_bytes=BOUND, on_oversize="thin")
    assert graphs.digests(elsewhere) == [graphs.digest(batch)]


def test_thinning_leaves_other_batches_alone_and_never_repeats_an_edge(serve):
    graph = serve(**with_hub())
    options = {"seeds": [0, 7, 5, 6], "fanouts": [-1], "batch_size": 2, "replace": True}
    options["edge_ids"] = True
    hub, other = numbered_loader(graph, **options, max_batch_bytes=BOUND, on_oversize="thin")
    assert len(hub.hops[0].edge_ids.unique()) == len(hub.hops[0].edge_ids) > hub.thinned_to
    assert graphs.digest(other) == graphs.digest(numbered_loader(graph, **options).batch(0, 1))


def test_a_hub_in_an_inner_hop_cannot_be_thinned_away(serve):
    options = {"seeds": [0], "fanouts": [-1, 2], "max_batch_bytes": BOUND, "on_oversize": "thin"}
    with pytest.raises(gf.ResourceExhaustedError, match="even with no edge in its last hop"):
        list(numbered_loader(serve(**with_hub()), **options))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"max_batch_bytes": 0}, "max_batch_bytes is 0"),
        ({"on_oversize": "thin"}, "needs max_batch_bytes"),
        ({"on_oversize": "drop"}, '"error", "thin"'),
        ({"max_batch_bytes": 5000}, "needs 6000 bytes .* seeds alone, and max_batch_bytes is 5000"),
    ],
)
def test_a_bound_that_cannot_work_is_refused_at_registration(numbered, options, complaint):
    with pytest.raises(gf.Error, match=complaint):
        numbered_loader(numbered, **options)
