"""The method "propagation"."""

import numpy as np
import pytest

import graphfeed as gf
import graphfeed.spark
from graphfeed.spark import _assignment
from support import folders
from support.spark_checks import check_equal, write_files

NODES, PARTS = 20_000, 4


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Communities of 500 under shuffled IDs, a tenth of the edges between them, and a hub."""
    rng = np.random.default_rng(0)
    one = rng.integers(0, NODES, 300_000)
    near = one // 500 * 500 + rng.integers(0, 500, len(one))
    other = np.where(rng.random(len(one)) < 0.9, near, rng.integers(0, NODES, len(one)))
    one[:6000] = 0
    ids = rng.permutation(NODES)
    folder = tmp_path_factory.mktemp("communities")
    columns = {"src": ids[one], "dst": ids[other]}
    nodes = {"id": ids, "train_mask": np.arange(NODES) < NODES // 2}
    return {
        "nodes": write_files(folder / "nodes", nodes),
        "edges": write_files(folder / "edges", columns),
        "train_mask": "train_mask",
        "undirected": True,
        "parts": PARTS,
    }, write_files(folder / "in-other-files", columns, 2)


@pytest.mark.parametrize("most_pairs", [20_000, 1 << 22])
def test_the_cut_is_near_that_of_stream_and_balanced(tables, tmp_path, monkeypatch, most_pairs):
    monkeypatch.setattr(_assignment, "MOST_PAIRS", most_pairs)
    monkeypatch.setattr(_assignment, "LINKS_IN_A_BLOCK", 400_000)
    options, in_other_files = tables
    summary = graphfeed.spark.partition(tmp_path / "spark", **options)
    assert (
        summary.cut_edges
        < 1.3 * gf.partition(tmp_path / "one", **options, method="stream").cut_edges
    )
    masks = (
        folders.read_array(tmp_path / "spark", f"part{i}/nodes0.feature0", np.uint8).tobytes()
        for i in range(PARTS)
    )
    for sizes in (summary.nodes, summary.edges, [sum(mask) for mask in masks]):
        assert max(sizes) <= 1.05 * np.mean(sizes)

    again = graphfeed.spark.partition(tmp_path / "again", **options | {"edges": in_other_files})
    assert again == summary
    check_equal(tmp_path / "again", tmp_path / "spark")
