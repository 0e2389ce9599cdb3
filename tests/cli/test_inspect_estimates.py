"""`graphfeed inspect --fanouts`, against real loaders."""

import itertools

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.inspecting import inspect, text
from support.processes import wait_until
from synthetic_graph import generate


def real_means(graph, host, seeds, **options):
    """Of the batches that the estimate for this host claims to have sampled."""

    def total(value, axis):
        return sum(each.shape[axis] for each in (value.values() if graph.typed else [value]))

    steps = host["sampled_batches"]
    with graph.node_loader(seeds, shuffle=True, rank=host["host"], **options) as loader:
        figures = [
            (
                total(batch.node_ids, 0),
                sum(total(hop.edge_index, 1) for hop in batch.hops),
                graphs.tensor_bytes(batch),
            )
            for batch in itertools.islice(loader, steps)
        ]
        return np.mean(figures, axis=0), loader.stats()


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
def test_typed_estimates_are_the_loaders_own_batches(library, layout):
    flags = ("--fanouts", "3,0,-1", "--batch-size", 10, "--layout", layout, "--num-hosts", 3)
    estimate = inspect(library.folder, *flags)["batch"]
    assert (estimate["features"], estimate["seeds"], len(estimate["by_host"])) == (["x"], 10, 3)
    options = {"fanouts": [3, 0, -1], "batch_size": 10, "layout": layout, "world_size": 3}
    features = {"paper": ["x"], "author": ["x"]}
    with gf.open(library.folder) as graph:
        for host in estimate["by_host"]:
            means, _ = real_means(graph, host, "train_mask", features=features, **options)
            assert [host["nodes"], host["edges"], host["bytes"]] == pytest.approx(means)


def test_a_feature_budget_hits_as_estimated(tmp_path):
    data = generate(nodes=60_000, degree=12, width=32, classes=8, signal=1)
    features = {"feat": data.feat, "train_mask": data.train_mask}
    gf.partition(tmp_path, edges=(data.src, data.dst), node_features=features)
    flags = ("--fanouts", "5,4", "--batch-size", 64)
    estimate = inspect(tmp_path, *flags)["batch"]
    advised = estimate["advised_feature_memory"]
    assert f"--feature-memory {-(-advised // 1024)}K serves 90%" in text(tmp_path, *flags)
    *_, quarter, _, whole = estimate["memory"]
    assert (whole["hit_share"], whole["disk_rows"]) == (1, 0)
    assert quarter["disk_rows"] == pytest.approx(
        (1 - quarter["hit_share"]) * estimate["nodes"], 1e-3
    )

    def hit_share(graph):
        options = {"fanouts": [5, 4], "batch_size": 64, "features": ["feat"]}
        with graph.node_loader("train_mask", **options) as loader:
            nodes = sum(len(batch.node_ids) for batch in loader)
            return loader.stats().memory_rows / nodes

    for budget, expected in ((quarter["feature_memory"], quarter["hit_share"]), (advised, 0.9)):
        with gf.open(tmp_path, feature_memory=budget) as graph:
            wait_until(lambda graph=graph, share=expected: abs(hit_share(graph) - share) < 0.03)


def test_the_suggested_cache_hits_as_estimated(tmp_path):
    data = generate(nodes=8000, degree=12, width=32, classes=8, signal=1)
    features = {"feat": data.feat, "other": data.feat[:, :3], "train_mask": data.train_mask}
    gf.partition(tmp_path, edges=(data.src, data.dst), node_features=features, parts=4)
    flags = ("--fanouts", "5,4", "--batch-size", 16, "--features", "feat", "--num-hosts", 2)
    estimate = inspect(tmp_path, *flags)["batch"]
    shares = {each["cache_memory"]: each["hit_share"] for each in estimate["cache"]}
    suggested = estimate["suggested_cache_memory"]
    assert shares[suggested // 2] < 0.8 <= shares[suggested]
    assert shares[max(shares)] == 1
    assert f"--cache-memory {suggested // 1024}K\n" in text(tmp_path, *flags)

    host = estimate["by_host"][0]
    options = {"fanouts": [5, 4], "batch_size": 16, "features": ["feat"], "world_size": 2}
    for cache in [
        each for each in host["cache"] if each["cache_memory"] in (suggested, suggested // 8)
    ]:
        with gf.open(tmp_path, servers=2, cache_memory=cache["cache_memory"]) as graph:
            (nodes, _, _), stats = real_means(graph, host, "train_mask", **options)
            remote = (stats.cached_rows + stats.remote_rows) / stats.batches
            assert host["remote_share"] == pytest.approx(remote / nodes)
            assert host["remote_feature_bytes"] == pytest.approx(remote * 32 * 4)
            copies = (stats.cached_rows - stats.reused_rows) / stats.batches
            assert cache["hit_share"] == pytest.approx(copies / remote)

            # A few batches must also speak for the whole epoch.
            epoch = {**host, "sampled_batches": data.train_mask.sum() // 32}
            means, _ = real_means(graph, epoch, "train_mask", **options)
            assert estimate["bytes"] == pytest.approx(means[2], rel=0.1)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8])
def test_any_byte_serves_as_a_mask(tmp_path, dtype):
    mask = np.array([0, 1, 0, -1]).astype(dtype)
    gf.partition(tmp_path, edges=([0, 1], [2, 3]), node_features={"train_mask": mask})
    assert inspect(tmp_path, "--fanouts", 1)["batch"]["seeds"] == 2
    with gf.open(tmp_path) as graph:
        (batch,) = graph.node_loader("train_mask", fanouts=[1], batch_size=4)
        assert batch.seeds.tolist() == [1, 3]
