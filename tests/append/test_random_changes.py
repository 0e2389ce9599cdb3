"""Random appends, replacements and removals, against a plain model and the reference sampler."""

import copy

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.folders import array_names, rewrite_in_format_1
from support.graph_model import EDGE, NODE
from support.model_checks import check_folder, node_batches, node_case, verify
from support.processes import graphfeed
from support.random_changes import ChangingFolder

KNOWS, BUYS, IN = ("a", "knows", "a"), ("a", "buys", "b"), ("b", "in", "c")
TYPED = {"relations": [BUYS, KNOWS, IN]}
MANY = [("ab"[index % 2], f"r{index}", "a") for index in range(18)]
CASES = {
    "one partition": {},
    "sparse": {"ids": {NODE: "sparse"}, "parts": 3, "out_edges": True},
    "strings": {"ids": {NODE: "strings"}, "parts": 2, "store_as": {"x": "4bit", "w": "8bit"}},
    "undirected": {"undirected": True, "parts": 4, "out_edges": True},
    "empty partitions": {"nodes": 2, "edges": 0, "parts": 7, "out_edges": True},
    "typed": TYPED | {"ids": {"a": "sparse", "b": "strings"}, "parts": 3},
    "reverses": TYPED | {"ids": {"b": "strings"}, "undirected": True, "parts": 2},
    "rare": TYPED
    | {"nodes": 900, "edges": {BUYS: 5, KNOWS: 500, IN: 0}, "parts": 3, "out_edges": True},
    "many relations": {"relations": MANY, "ids": {"a": "sparse"}, "edges": 9, "parts": 3},
}


def change_and_check(folder, seed, case):
    changing = ChangingFolder(folder, seed, **case)
    for step in range(6):
        version = changing.append(changing.random_change()).version
        verify(folder)
        if step == 1:
            earlier, its_model = version, copy.deepcopy(changing.model)
    check_folder(folder, its_model, seed + 1, version=earlier)
    gf.prune(folder, keep=1)
    digests = check_folder(folder, changing.model, seed, servers=min(2, case.get("parts", 1)))

    done = graphfeed("partition", folder, "--parts", 2, "--method", "random", "--out", folder)
    assert done.returncode == 0, done.stderr
    version = gf.versions(folder)[-1].version
    model = copy.deepcopy(changing.model)
    changing.append(changing.random_change())
    verify(folder)
    assert check_folder(folder, model, seed, version=version) == digests
    return changing


@pytest.mark.parametrize(("seed", "case"), list(enumerate(CASES.values())), ids=CASES)
def test_every_version_matches_the_model_and_outlasts_repartitioning(tmp_path, seed, case):
    change_and_check(tmp_path / "parts", seed, case)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(["sparse", "rare", "undirected"], 1)))
def test_batches_equal_those_of_a_folder_made_afresh(tmp_path, seed, name):
    changing = ChangingFolder(tmp_path / "grown", seed, **CASES[name])
    for _ in range(5):
        changing.append(changing.random_change(removals=False))
    model = changing.model
    gf.partition(tmp_path / "fresh", **model.afresh(), parts=2)
    seeds, options = node_case(model, seed)
    if model.undirected:
        # Afresh, all reverses come last, so edges have other IDs, and parallel ones another order.
        seeds, options = node_case(model, 0)
        options |= {"edge_ids": False, "edge_features": []}

    def digests(folder):
        with gf.open(folder, num_samplers=1) as graph:
            return graphs.digests(node_batches(graph, model, seeds, options))

    assert digests(tmp_path / "grown") == digests(tmp_path / "fresh")


@pytest.mark.parametrize("case", [TYPED | {"undirected": True}, CASES["many relations"]])
def test_a_folder_of_format_1_changes_alike(tmp_path, case):
    changing = ChangingFolder(tmp_path, 3, **case | {"parts": 3})
    rewrite_in_format_1(tmp_path)
    first = copy.deepcopy(changing.model)
    for _ in range(2):
        changing.append(changing.random_change())
        verify(tmp_path)
    check_folder(tmp_path, first, version=1)
    gf.prune(tmp_path, keep=1)
    check_folder(tmp_path, changing.model)


def test_many_appends_leave_a_bounded_number_of_pieces_and_files(tmp_path):
    relations = [("a", f"r{index}", "b") for index in range(36)]
    changing = ChangingFolder(tmp_path, 0, relations, {"a": "strings"}, nodes=9, edges=4)
    for step in range(45):
        changing.append(changing.growth({"a": 1 + step % 3}, {relations[step % 36]: 3}))
    gf.prune(tmp_path, keep=1)
    verify(tmp_path)
    check_folder(tmp_path, changing.model)
    assert 1 < len(list(tmp_path.glob("part0/nodes0.feature0.*"))) <= 32
    assert len(list(tmp_path.glob("part0/edge*"))) <= 32 + 3


def test_large_pieces_of_node_features_are_joined(tmp_path):
    """Those over 64 KiB are mapped side by side, and shorter ones copied."""
    rng = np.random.default_rng(0)
    pieces = [rng.random((count, 251), np.float32) for count in [70, *[66, 1, 131] * 12, 5000]]
    gf.partition(tmp_path, edges=([0], [1]), node_features={"x": pieces[0]})
    for rows in pieces[1:]:
        gf.append(tmp_path, node_features={"x": rows})
    verify(tmp_path)
    with gf.open(tmp_path) as graph:
        np.testing.assert_array_equal(graph.node_feature("x")[:], np.concatenate(pieces))


def test_wide_edge_features_stay_in_place_until_most_are_removed_or_some_replaced(tmp_path):
    folder = tmp_path / "parts"
    changing = ChangingFolder(folder, 0, edges=1500, width=601, parts=2, undirected=True)

    def is_in_place_after(**change):
        changing.append(changing.growth({NODE: 2}, {EDGE: 20}) | change)
        verify(folder)
        return any("places" in name for name in array_names(folder))

    assert is_in_place_after()
    assert is_in_place_after(remove_edges={EDGE: changing.some_edges(EDGE, 0.1)})
    digests = check_folder(folder, changing.model, servers=2)
    assert graphfeed("partition", folder, "--parts=3", "--out", tmp_path / "other").returncode == 0
    assert check_folder(tmp_path / "other", changing.model) == digests

    ids = changing.some_edges(EDGE, 0.05)
    patch = {"w": (ids, changing.edge_rows(len(ids))["w"])}
    assert not is_in_place_after(replace_edge_features={EDGE: patch})
    assert is_in_place_after()
    assert not is_in_place_after(remove_edges={EDGE: changing.some_edges(EDGE, 0.6)})
    check_folder(folder, changing.model)
