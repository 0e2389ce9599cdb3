"""Budgets that leave rows on disk."""

import re

import graphfeed as gf


def least_feature_memory(folder, make_loader, servers=1):
    """Return the feature memory that a server with a budget of 0 says the loader needs."""
    with gf.open(folder, feature_memory=0, num_samplers=1, servers=servers) as graph:
        try:
            make_loader(graph)
        except gf.ResourceExhaustedError as error:
            return int(re.search(r"needs (\d+) bytes", str(error))[1])
    raise AssertionError("the loader was not refused")
