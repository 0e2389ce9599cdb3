"""Every expansion gives the same batches from disk, through the caches and after a crash."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs, processes
from support.expansions import EXPANSIONS, register


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiers") / "parts"
    made = graphs.numbered(nodes=20_000, width=256)
    weights = {"w": np.random.default_rng(0).random(len(made["edges"][0]))}
    gf.partition(folder, **made, edge_features=weights, out_edges=True, parts=2, method="random")
    return folder


@pytest.mark.parametrize("options", EXPANSIONS.values(), ids=EXPANSIONS)
def test_tiers_and_a_lost_server_change_no_batch(folder, options):
    with gf.open(folder) as graph:
        expected = graphs.digests(register(graph, weight="w", **options))
    with gf.open(folder, servers=2, feature_memory=12 << 20, cache_memory=4 << 20) as graph:
        loader = register(graph, weight="w", **options)
        assert graphs.digests(loader) == expected
        assert loader.stats().disk_rows > 0
        assert loader.stats().remote_rows > 0
        processes.kill(processes.private_server(1))
        loader.set_epoch(0)
        assert graphs.digests(loader) == expected


def test_a_server_that_holds_no_partition_gives_the_same_batches(folder):
    def batches(graph):
        walks = graph.walk_sampler(length=3).sample(range(100), exclude_edges=range(80_000))
        return graphs.digests(
            [walks, *(register(graph, **each).batch(0, 0) for each in EXPANSIONS.values())]
        )

    with (
        processes.served_by_hand(folder) as (_, holder),
        processes.served_by_hand(folder, "--no-parts", f"--hosts={holder}") as (_, other),
        gf.connect(holder) as one,
        gf.connect(other) as two,
    ):
        assert batches(two) == batches(one)
