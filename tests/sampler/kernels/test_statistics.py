"""Each test has draws enough that a share 2% off its expected value fails it."""

import itertools

import numpy as np
import pytest
import torch

import graphfeed as gf
from support.shares import check_even, check_shares


def fans(count, degree):
    """Nodes from `degree` upward each have the in-neighbours 0 to `degree` - 1."""
    targets = np.arange(degree, degree + count)
    return targets, (np.tile(np.arange(degree), count), np.repeat(targets, degree))


def drawn_sources(loader, epochs, fanout):
    batches = (batch for _ in range(epochs) for batch in loader)
    return (
        torch.cat([batch.node_ids[batch.hops[0].edge_index[0]] for batch in batches])
        .view(-1, fanout)
        .numpy()
    )


def test_the_check_catches_a_two_percent_bias():
    shares = np.array([1.02, 0.995, 0.995, 0.995, 0.995]) / 5
    with pytest.raises(AssertionError, match="a share is off"):
        check_even(np.random.default_rng(0).multinomial(1_100_000, shares))


def test_two_of_five_neighbours(serve, transport):
    targets, edges = fans(50_000, 5)
    loader = serve(edges=edges).node_loader(
        targets, fanouts=[2], batch_size=10_000, transport=transport
    )
    drawn = drawn_sources(loader, 45, 2)
    assert (drawn[:, 0] != drawn[:, 1]).all()

    def pair_counts(rows):
        codes = np.bincount(rows.min(axis=1) * 5 + rows.max(axis=1), minlength=25)
        return np.array([codes[a * 5 + b] for a, b in itertools.combinations(range(5), 2)])

    first_epoch = drawn[:50_000]
    assert np.abs(np.bincount(first_epoch.ravel()) / 50_000 - 0.4).max() < 0.01
    assert np.abs(pair_counts(first_epoch) / 50_000 - 0.1).max() < 0.01
    check_even(np.bincount(drawn.ravel()))
    check_even(pair_counts(drawn))


def test_draws_with_replacement_are_independent(serve):
    targets, edges = fans(50_000, 3)
    loader = serve(edges=edges).node_loader(targets, fanouts=[4], batch_size=10_000, replace=True)
    drawn = drawn_sources(loader, 40, 4)
    for first, second in itertools.combinations(range(4), 2):
        check_even(np.bincount(drawn[:, first] * 3 + drawn[:, second]))


def test_neighbouring_nodes_and_epochs_draw_independently(serve):
    targets, edges = fans(50_000, 3)
    loader = serve(edges=edges).node_loader(targets, fanouts=[1], batch_size=50_000)
    drawn = drawn_sources(loader, 40, 1).reshape(40, -1)
    check_even(np.bincount((drawn[:, 1:] * 3 + drawn[:, :-1]).ravel()))
    check_even(np.bincount((drawn[1:] * 3 + drawn[:-1]).ravel()))


@pytest.mark.parametrize("fanout", [60, 5000])
def test_a_hub_is_drawn_from_evenly(serve, fanout):
    """A degree of 45,000 shows up any reduction through 16 bits."""
    targets, edges = fans(40, 45_000)
    loader = serve(edges=edges).node_loader(targets, fanouts=[fanout], batch_size=40)
    drawn = drawn_sources(loader, 60_000 // fanout, fanout)
    assert all(len(set(row)) == fanout for row in drawn[:100].tolist())
    check_even(np.bincount(drawn.ravel() // 4500))
    check_even(np.bincount(drawn.ravel() % 10))


def test_shuffling_sends_each_part_of_the_input_everywhere(numbered):
    seeds = np.zeros(90_000, dtype=np.int64)
    loader = numbered.node_loader(seeds, fanouts=[], batch_size=len(seeds), shuffle=True)
    orders = np.stack([next(iter(loader)).input_index.numpy() for _ in range(25)])
    assert (np.sort(orders) == np.arange(len(seeds))).all()
    check_even(np.bincount((orders // 30_000 * 3 + np.arange(len(seeds)) // 30_000).ravel()))
    check_even(np.bincount((orders[:, 1:] % 3 * 3 + orders[:, :-1] % 3).ravel()))


def weighted_fans(serve, weights):
    targets, edges = fans(50_000, len(weights))
    return targets, serve(edges=edges, edge_features={"w": np.tile(weights, len(targets))})


@pytest.mark.parametrize(("fanout", "replace"), [(1, False), (3, True)])
def test_weights_of_one_and_three(serve, fanout, replace):
    targets, graph = weighted_fans(serve, [0, 0, 1, 3])
    loader = graph.node_loader(
        targets, fanouts=[fanout], batch_size=10_000, weight="w", replace=replace
    )
    counts = np.bincount(drawn_sources(loader, 20, fanout).ravel())
    assert counts[:2].tolist() == [0, 0]
    check_shares(counts[2:], [0.25, 0.75])


@pytest.mark.parametrize("excluded", [False, True])
def test_each_weighted_draw_is_from_what_is_left(serve, excluded):
    """With a heavy edge excluded, most first tries hit it and are made again."""
    weights = np.array([2, 30 * excluded, 3, 5])
    targets, graph = weighted_fans(serve, weights)
    loader = graph.link_loader(
        4 * np.arange(len(targets)) + 1, fanouts=[2], batch_size=10_000, weight="w"
    )
    drawn = drawn_sources(loader, 60, 2)
    orders = list(itertools.permutations([0, 2, 3], 2))
    counts = np.bincount(drawn[:, 0] * 4 + drawn[:, 1], minlength=16)[
        [a * 4 + b for a, b in orders]
    ]
    assert counts.sum() == len(drawn)
    check_shares(counts, [weights[a] / 10 * weights[b] / (10 - weights[a]) for a, b in orders])


def test_uniform_draws_are_even_around_exclusions_and_within_a_time(serve):
    targets, edges = fans(50_000, 6)
    graph = serve(edges=edges, edge_features={"t": np.tile([1, 0, 1, 2, 1, 0], len(targets))})
    loader = graph.link_loader(
        6 * np.arange(len(targets)) + 2, fanouts=[2], batch_size=10_000, time="t"
    )
    counts = np.bincount(drawn_sources(loader, 10, 2).ravel())
    assert counts[2:4].tolist() == [0, 0]
    check_even(counts[[0, 1, 4, 5]])


def test_layer_sampling_takes_each_edge_and_each_pair_as_often_as_it_should(serve):
    """Every node has sources of its own, with consecutive IDs, so all draws are independent."""
    sources = np.arange(400_000)
    graph = serve(edges=(sources, 400_000 + sources // 4))
    loader = graph.node_loader(
        range(400_000, 500_000), fanouts=[2], batch_size=100_000, strategy="labor"
    )
    taken = np.zeros((40, len(sources)), dtype=int)
    for row in taken:
        row[drawn_sources(loader, 1, 1)] = 1
    check_even(np.bincount(taken.reshape(-1, 4) @ [1, 2, 4, 8]))
    check_even(np.bincount((2 * taken[1:] + taken[:-1]).ravel()))


def test_drifting_numbers_stay_even_and_are_redrawn_once_in_a_period(serve):
    """Each source is taken half of the time, so half of the redraws change whether it is."""
    sources, period = np.arange(400_000), 4
    graph = serve(edges=(sources, 400_000 + sources // 4))
    sampler = graph.sampler(fanouts=[2], strategy="labor", labor_drift=period)
    taken = np.zeros((20, period + 2, len(sources)), dtype=np.int8)
    for epoch, step in np.ndindex(taken.shape[:2]):
        batch = sampler.sample(np.arange(400_000, 500_000), epoch, step)
        taken[epoch, step, batch.node_ids[batch.hops[0].edge_index[0]]] = 1

    fours = taken[:, :period].reshape(len(taken), period, -1, 4) @ [1, 2, 4, 8]
    for step in range(period):
        check_even(np.bincount(fours[:, step].ravel() % 8))
    changed = taken[:, 1:] != taken[:, :-1]
    assert changed[:, :period].sum(axis=1).max() == changed[:, 1:].sum(axis=1).max() == 1
    for step in range(period + 1):
        check_shares(np.bincount(changed[:, step].ravel()), [1 - 0.5 / period, 0.5 / period])
    check_even(np.bincount((2 * taken[:, 1] + taken[:, 1 + period]).ravel()))


def test_a_drift_of_one_step_is_plain_labor(serve):
    targets, edges = fans(100, 50)
    graph, options = serve(edges=edges), {"fanouts": [5], "batch_size": 10, "strategy": "labor"}
    plain, drifting = (
        drawn_sources(graph.node_loader(targets, **options, labor_drift=drift), 2, 1).tolist()
        for drift in (None, 1)
    )
    assert plain == drifting


@pytest.mark.parametrize("mode", ["uniform", "local", "in_batch", "shared"])
def test_negatives_are_even_over_their_choices(serve, mode):
    graph = serve(edges=(np.zeros(7000, dtype=int), 10 * (np.arange(7000) % 7)))
    negatives = gf.Negatives(50 * (7000 if mode == "shared" else 1), mode)
    loader = graph.link_loader(fanouts=[], batch_size=7000, negatives=negatives)
    drawn = [
        batch.node_ids[batch.negative_nodes if mode == "shared" else batch.negative_pairs[1]]
        for _ in range(5)
        for batch in loader
    ]
    check_even(np.bincount(torch.cat(drawn).flatten() // 10))
