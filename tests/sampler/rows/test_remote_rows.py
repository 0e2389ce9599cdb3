"""Rows that other servers hold: requests, the cache and half-width features."""

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
import synthetic_graph
from support import graphs, processes


def cache_sizes(process):
    """By inode."""
    with open(f"/proc/{process.pid}/maps") as maps:
        rows = [line.split() for line in maps if "graphfeed-cache" in line]
    spans = {row[4]: [int(end, 16) for end in row[0].split("-")] for row in rows}
    return {inode: end - start for inode, (start, end) in spans.items()}


def test_each_server_is_asked_once_a_hop_and_once_for_all_rows(serve):
    graph = serve(**graphs.numbered(), parts=4, method="random", servers=4)
    loader = graphs.numbered_loader(graph, edge_ids=True)
    for batch in loader:
        graphs.check_numbered(batch)
    stats = loader.stats()
    assert (stats.batches, stats.round_trips, stats.requests) == (40, 40 * 3, 40 * 3 * 3)
    assert stats.remote_bytes > stats.remote_rows * 8 > 0

    alone = graphs.numbered_loader(serve(**graphs.numbered(), parts=4))
    list(alone)
    assert (alone.stats().requests, alone.stats().remote_bytes) == (0, 0)


@pytest.mark.parametrize("width", [1, 37, 3000, 400_000])
def test_rows_of_any_size_cross_chunks_whole(serve, width):
    nodes = min(4_000_000 // width * 3, 60_000)
    feat = np.random.default_rng(0).random((nodes, width), dtype=np.float32)
    graph = serve(
        edges=([0], [1]), node_features={"feat": feat}, parts=3, method="random", servers=3
    )
    loader = graph.node_loader(None, fanouts=[], batch_size=nodes, features=["feat"], shuffle=True)
    for batch in loader:
        np.testing.assert_array_equal(batch.features["feat"], feat[batch.node_ids])
    assert loader.stats().remote_rows > nodes / 2


def test_the_cache_is_shared_keeps_to_its_size_and_holds_the_rows_that_are_met_most(serve):
    made = synthetic_graph.generate(20_000, degree=20, width=50, classes=4, signal=0.1)
    graph = {"edges": (made.src, made.dst), "node_features": {"feat": made.feat}}
    graph |= {"parts": 2, "assignment": made.label // 2, "servers": 2}
    seeds = np.flatnonzero(made.label < 2)[:2000]
    options = {"fanouts": [5, 5], "batch_size": 20, "features": ["feat"]}
    with serve(**graph) as uncached:
        plain = uncached.node_loader(seeds, **options)
        expected = graphs.digests(plain)

    budget = made.feat.nbytes // 10
    loader = serve(**graph, cache_memory=budget, num_samplers=3).node_loader(seeds, **options)
    assert graphs.digests(loader) == expected
    stats = loader.stats()
    assert stats.cached_rows + stats.remote_rows == plain.stats().remote_rows
    # A fifth of the remote rows fit, so a choice at random would serve a fifth.
    assert stats.cached_rows > 0.5 * plain.stats().remote_rows

    processes.wait_until(lambda: all(map(cache_sizes, processes.samplers())))
    ((_, size),) = {item for each in processes.samplers() for item in cache_sizes(each).items()}
    assert 0.95 * budget < size <= budget + 4096


@pytest.mark.parametrize("budget", [1, 700, 10**8])
def test_loaders_of_other_features_get_their_own_rows(serve, budget):
    graph = graphs.numbered()
    graph["node_features"]["twice"] = 2 * graph["node_features"]["feat"]
    served = serve(**graph, parts=2, method="random", servers=2, cache_memory=budget)

    def check(name, factor):
        loader = graphs.numbered_loader(served, features=[name], labels=["feat"])
        for batch in loader:
            assert (batch.features[name] == factor * batch.node_ids[:, None]).all()
            assert (batch.labels["feat"] == batch.seeds[:, None]).all()
        return loader

    with check("feat", 1) as first, check("twice", 2):
        assert (first.stats().remote_rows == 0) == (budget == 10**8)

    def the_cache_has_turned():
        with check("twice", 2) as second:
            return second.stats().cached_rows > second.stats().remote_rows

    if budget == 10**8:
        processes.wait_until(the_cache_has_turned)
    processes.wait_until(lambda: not any(map(cache_sizes, processes.samplers())))


def test_a_cache_beyond_the_memory_is_refused(numbered_folder):
    with pytest.raises(gf.InvalidArgumentError, match="cache memory"):
        gf.open(numbered_folder, cache_memory=2 * psutil.virtual_memory().total)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_narrowed_features_are_rounded_as_pytorch_does(serve, dtype, wide):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((500, 40)) * 10.0 ** rng.integers(-9, 4, (500, 40))
    values[0, :7] = [np.inf, -np.inf, np.nan, -0.0, 1 + 2**-11, 1 + 2**-8, 1 + 3 * 2**-8]
    values = values.astype(wide)
    graph = serve(
        edges=(np.arange(500), np.arange(500)),
        node_features={"x": values, "kept": values},
        edge_features={"x": values},
        store_as={"x": dtype},
        parts=2,
        servers=2,
    )
    batch = graph.node_loader(None, fanouts=[], batch_size=500, features=["x", "kept"]).batch(0, 0)
    for rows in (batch.features["x"], graph.edge_feature("x")[:]):
        expected = torch.from_numpy(values).float().to(dtype)
        torch.testing.assert_close(rows, expected, rtol=0, atol=0, equal_nan=True)
    np.testing.assert_array_equal(batch.features["kept"], values, strict=True)


@pytest.mark.parametrize(
    ("store_as", "complaint"),
    [
        ({"x": "float16"}, '"x": 70000 at row 1 is too large for float16'),
        ({"x": "int8"}, 'cannot be stored as "int8"'),
        ({"y": "bfloat16"}, '"y" is int64'),
        ({"z": "float16"}, r'no feature "z" .*valid: "x", "y"'),
    ],
)
def test_narrowing_that_would_lose_values_is_refused(tmp_path, store_as, complaint):
    features = {"x": [[1.0, 2.0], [3.0, 7e4]], "y": [1, 2]}
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        gf.partition(tmp_path / "out", edges=([0], [1]), node_features=features, store_as=store_as)
    assert not list(tmp_path.iterdir())


def test_the_command_narrows_too(tmp_path):
    (tmp_path / "edges.csv").write_text("0,1\n")
    np.save(tmp_path / "x.npy", np.array([0.1, 0.2], dtype=np.float32))
    flags = ["--edges=edges.csv", "--node-feature=x=x.npy", "--store-as=x=bfloat16", "--parts=1"]
    done = processes.graphfeed("partition", *flags, "--out=parts", cwd=tmp_path)
    assert '"x" bfloat16' in done.stdout
