"""Checks of random counts that a share 2% off its expected value would fail."""

import numpy as np

SIGMAS = 4.5


def check_shares(counts, shares):
    """Each outcome is as likely as its share, and the test is sharp enough to say so."""
    expected = np.sum(counts) * np.asarray(shares)
    tolerance = SIGMAS * np.sqrt(expected)
    assert (0.02 * expected > 2 * tolerance).all(), "too few draws to be sure of seeing a 2% bias"
    assert (np.abs(counts - expected) < tolerance).all(), "a share is off"


def check_even(counts):
    check_shares(counts, np.full(len(counts), 1 / len(counts)))
