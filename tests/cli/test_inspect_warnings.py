"""`graphfeed inspect`'s warnings, and their advice."""

import os
import re
import shlex

import numpy as np
import pytest

import graphfeed as gf
from support.folders import edited_json
from support.inspecting import column, inspect, text


def rings(**changes):
    """Four rings of 500 nodes, one to a partition, with nothing to warn of."""
    nodes = np.arange(2000)
    return {
        "edges": (nodes, nodes // 500 * 500 + (nodes + 1) % 500),
        "assignment": nodes // 500,
        "parts": 4,
        **changes,
    }


NODES = np.arange(2000)
TAILS, HEADS = rings()["edges"]


@pytest.mark.parametrize(
    ("changes", "codes", "advice"),
    [
        ({"node_features": {"train_mask": NODES % 2 == 0}}, [], ""),
        ({"assignment": NODES * 0, "parts": 1}, [], ""),
        ({"assignment": NODES % 4}, ["cut_near_random"], "--parts 4 --method metis"),
        ({"parts": 5}, ["empty_partitions"], "--parts 4 --out"),
        (
            {"assignment": NODES // 1500, "parts": 2},
            ["node_imbalance", "edge_imbalance"],
            "--parts 2 --method metis",
        ),
        (
            {"node_features": {"train_mask": NODES < 600}},
            ["training_imbalance"],
            "--train-mask train_mask",
        ),
        ({"node_features": {"train_mask": NODES < 0}}, ["no_training_nodes"], "--train-mask"),
        ({"node_features": {"it's": NODES / 2}}, ["float64_feature"], "--store-as it's=float32"),
        ({"edges": (TAILS[::2], HEADS[::2])}, ["no_in_edges"], "--undirected"),
        ({"edges": (TAILS[:0], HEADS[:0])}, ["empty_relation", "no_in_edges"], ""),
        (
            {"edges": (np.r_[TAILS, [1] * 1000], np.r_[HEADS, [0] * 1000])},
            ["edge_imbalance", "hub"],
            "max_batch_bytes",
        ),
    ],
)
def test_warnings_say_what_to_do(tmp_path, changes, codes, advice):
    folder = tmp_path / "my parts"
    gf.partition(folder, **rings(**changes))
    warnings = inspect(folder)["warnings"]
    assert sorted(column(warnings, "code")) == sorted(codes)
    shown = text(folder)
    assert all(each["message"] in shown and each["advice"] in shown for each in warnings)
    if warnings:
        assert advice in " ".join(shlex.split(warnings[-1]["advice"]))
    for command in re.findall(r"`(graphfeed partition .*)`", shown):
        assert shlex.split(command)[2] == str(folder)


def test_a_large_float32_feature_could_be_halved(tmp_path):
    gf.partition(tmp_path, edges=([0], [0]), node_features={"x": np.ones((1, 1), np.float32)})
    with edited_json(tmp_path / "graph.json") as manifest:
        manifest["node_types"][0]["features"][0]["row_shape"] = [2**26]
    os.truncate(tmp_path / "part0/nodes0.feature0.bin", 2**28)
    with edited_json(tmp_path / "part0/part.json") as manifest:
        (piece,) = (each for each in manifest["pieces"] if each[0] == "nodes0.feature0")
        piece[3] = manifest["files"]["nodes0.feature0.bin"] = 2**28
    (warning,) = inspect(tmp_path)["warnings"]
    assert warning["code"] == "large_float32_feature"
    assert "--store-as x=float16" in warning["advice"]


@pytest.mark.parametrize(("back", "advice"), [("rev_buys", "no edges"), ("likes", "--undirected")])
def test_reverses_are_not_advised_where_they_were_given(tmp_path, back, advice):
    edges = {("user", "buys", "item"): ([0], [0]), ("item", back, "user"): ([0], [0])}
    gf.partition(tmp_path, edges=edges, num_nodes={"user": 2, "item": 1})
    (warning,) = inspect(tmp_path)["warnings"]
    assert advice in warning["advice"]
