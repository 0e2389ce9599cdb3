"""Each test has draws enough that a share 2% off its expected value fails it."""

import itertools

import numpy as np
import pytest
import torch

SIGMAS = 4.5


def check_even(counts):
    """Every outcome is as likely as any other, and the test is sharp enough to say so."""
    counts = np.asarray(counts, dtype=float)
    expected = counts.mean()
    tolerance = SIGMAS * np.sqrt(expected)
    assert 0.02 * expected > 2 * tolerance, "too few draws to be sure of seeing a 2% bias"
    assert np.abs(counts - expected).max() < tolerance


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
    with pytest.raises(AssertionError, match="abs"):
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
