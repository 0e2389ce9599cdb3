"""What gf.append takes, returns and refuses."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch
from torch_geometric.data import Data, HeteroData

import graphfeed as gf
from support.appending import change, refused_append, rows_of, stored_files
from support.model_checks import verify
from support.partitioning import write

DATA = Path(__file__).parents[1] / "data"
KNOWS, BUYS = ("user", "knows", "user"), ("user", "buys", "item")
X = np.float32([[0, 1], [2, 3], [4, 5]])
NEW = {
    "edges": ([3, 0], [1, 3]),
    "node_features": {"x": X[:1], "y": [9]},
    "edge_features": {"w": np.float32([3, 4])},
}


@pytest.fixture
def parts(tmp_path):
    gf.partition(
        tmp_path / "parts",
        edges=([0, 1], [1, 2]),
        node_features={"x": X, "y": np.int8([5, 6, 7])},
        edge_features={"w": np.float32([1, 2])},
        parts=2,
    )
    return tmp_path / "parts"


def test_lists_tensors_sparse_matrices_and_pyg_data_give_one_version(parts, tmp_path):
    ends, w, y = torch.tensor(NEW["edges"]), torch.tensor([3.0, 4.0]), torch.tensor([9])
    forms = [
        NEW | {"num_nodes": 4},
        {
            "edges": ends.int(),
            "node_ids": np.uint8([3]),
            "node_features": {"y": y[:, None], "x": scipy.sparse.csr_matrix(X[:1])},
            "edge_features": {"w": w.half()},
        },
        NEW | {"edge_features": {"w": [3.0, 4.0]}},
        {"data": Data(x=torch.tensor(X[:1]), y=y, edge_index=ends, w=w)},
    ]
    copies = [shutil.copytree(parts, tmp_path / f"copy{index}") for index in range(len(forms))]
    summary = gf.append(parts, **NEW)
    assert (summary.version, summary.new_nodes, summary.new_edge_ids) == (2, 1, range(2, 4))
    for copy, form in zip(copies, forms, strict=True):
        assert gf.append(copy, **form) == summary
    assert rows_of(parts) == {
        "node": {"id": [0, 1, 2, 3], "x": [*X.tolist(), [0, 1]], "y": [5, 6, 7, 9]},
        "edge": {"src": [0, 1, 3, 0], "dst": [1, 2, 1, 3], "w": [1, 2, 3, 4]},
    }


def test_heterodata_with_rows_for_one_type_and_a_count_for_another(tmp_path):
    def data(prices, users, ends):
        made = HeteroData()
        made["item"].x = torch.tensor(prices)
        made["user"].num_nodes = users
        made[BUYS].edge_index = torch.tensor(ends)
        return made

    gf.partition(tmp_path, data([[1.0]], 2, [[1], [0]]), undirected=True)
    summary = gf.append(tmp_path, data([[2.0], [3.0]], 3, [[2, 0], [2, 0]]))
    assert summary.new_nodes == {"user": 1, "item": 2}
    assert summary.new_edge_ids == {BUYS: range(1, 3), ("item", "rev_buys", "user"): range(1, 3)}
    rows = rows_of(tmp_path)
    assert rows["item"]["x"] == [[1], [2], [3]]
    assert rows["rev_buys"] == {"src": [0, 2, 0], "dst": [1, 2, 0]}


@pytest.mark.parametrize("count", [None, 5])
def test_nodes_that_only_edges_named_come_with_new_edges(tmp_path, count):
    gf.partition(tmp_path, edges=(["b", "d"], ["d", "f"]))
    assert gf.append(tmp_path, edges=(["z", "b"], ["c", "z"]), num_nodes=count).new_nodes == 2
    verify(tmp_path)
    assert rows_of(tmp_path) == {
        "node": {"id": ["b", "d", "f", "c", "z"]},
        "edge": {"src": ["b", "d", "z", "b"], "dst": ["d", "f", "c", "z"]},
    }


def test_no_ids_are_made_up_where_the_stored_ones_have_gaps(tmp_path):
    gf.partition(tmp_path, edges=([0, 1], [1, 3]))
    gf.append(tmp_path, edges=([2], [4]), num_nodes=5)
    gf.append(tmp_path, num_nodes=6)
    assert rows_of(tmp_path)["node"]["id"] == list(range(6))

    gf.partition(tmp_path, edges=([0], [7]), node_ids=[0, 7], node_features={"y": [1, 2]})
    assert "have gaps" in refused_append(tmp_path, node_features={"y": [3]})


def test_a_change_of_nothing_makes_no_version(parts):
    before, none = stored_files(parts), np.empty(0, np.int64)
    nothing = {"edges": ([], []), "node_ids": [], "remove_edges": [], "num_nodes": 3}
    summary = gf.append(parts, **nothing, replace_node_features={"y": (none, none)})
    assert (summary.version, summary.new_nodes, len(summary.new_edge_ids)) == (1, 0, 0)
    assert stored_files(parts) == before


def with_rows(**rows):
    return NEW | {"node_features": NEW["node_features"] | rows}


REFUSALS = [
    (NEW | {"edges": ([3, 0], [1, 4])}, "destinations: 4 at row 1 is neither a stored node"),
    (NEW | {"edges": ([3, -1], [1, 3])}, "sources: -1 at row 1 is neither"),
    (NEW | {"edges": ([3.5, 0], [1, 3])}, "must be integers"),
    (NEW | {"edges": (["a", "b"], ["b", "a"]), "node_ids": ["a"]}, "given as integers"),
    (NEW | {"node_ids": [2]}, "the node 2 at row 0 is in the graph already"),
    (NEW | {"node_ids": [-3]}, "-3 at row 0 is not a node ID"),
    (NEW | {"node_ids": [3, 4, 3]}, "3 is at both row 0 and row 2"),
    (NEW | {"node_ids": [3, 4]}, "has 1 rows for 2 new nodes"),
    (NEW | {"num_nodes": 1}, "give the count afterwards"),
    (NEW | {"assignment": [2]}, "2 at row 0"),
    (NEW | {"undirected": True}, "partitioned as directed"),
    (NEW | {"edge_features": {}}, 'the new edges lack the feature "w"'),
    (NEW | {"edge_features": {"w": X[0, :1]}}, "has 1 rows for 2 new edges"),
    (NEW | {"edge_features": {"w": [0.5, 0.1]}}, "cannot hold the 0.1 at row 1; to have it round"),
    (NEW | {"store_as": {"x": "float16"}}, "is stored as float32"),
    (NEW | {"store_as": {"z": "float16"}}, 'there is no feature "z"'),
    ({"store_as": {"x": "float16"}}, '"x" is stored as float32'),
    ({"num_nodes": 4}, 'the new nodes lack the feature "x"'),
    ({"edge_features": {"w": X[0]}}, "replace_edge_features"),
    (with_rows(z=[1]), 'have a feature "z", which the stored ones lack'),
    (with_rows(x=X[:1, :1]), "from row 0 on it is given float32 rows of shape"),
    (with_rows(y=[1.5]), "it is given float64"),
    (with_rows(y=[128]), "stored as int8, which cannot hold the 128 at row 0"),
    (with_rows(y=np.uint64([2**64 - 1])), "cannot hold the 18446744073709551615 at row 0"),
    ({"remove_edges": [0, 2]}, "2 at row 1 is the ID of no stored edge (valid: 0 to 1)"),
    ({"remove_edges": [0, 1] * 9}, "as in a mask"),
    ({"remove_edges": [False, True]}, "must be integers"),
    ({"replace_node_features": {"z": X}}, 'there is no node feature "z" to replace'),
    ({"replace_node_features": {"x": X[:2]}}, "has 2 rows for 3 nodes"),
    ({"replace_node_features": {"x": ([0, 7], X[:2])}}, "7 at row 1 is not a known node"),
    ({"replace_node_features": {"x": ([1, 0, 1], X)}}, "row 0 and row 2 replace the same row"),
    ({"replace_node_features": {"x": ([1], X)}}, "has 3 rows for 1 IDs"),
    ({"replace_node_features": {"x": ([2, 1, 0], X[:, :1])}}, "it is given float32 rows of shape"),
    ({"replace_edge_features": {"w": ([5], X[0, :1])}}, "5 at row 0 is the ID of no stored edge"),
    (NEW | {"replace_node_features": {"x": X}}, "rows for the stored ones need their IDs"),
    ({"remove_edges": [0], "replace_edge_features": {"w": X[0]}}, "need their IDs"),
]


@pytest.mark.parametrize(("arguments", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_bad_input_is_refused_and_makes_no_version(parts, arguments, message):
    assert message in refused_append(parts, **arguments)


def test_bad_strings_types_and_relations_are_named(tmp_path):
    graph = {"edges": {BUYS: (["ann"], [0])}, "node_ids": {"user": ["ann", "bo"]}}
    gf.partition(tmp_path, **graph, undirected=True)
    gf.append(tmp_path, remove_edges={"rev_buys": [0]})
    for arguments, message in [
        ({"edges": {BUYS: (["bo", "cy"], [0, 0])}}, '"cy" at row 1 is neither'),
        ({"edges": {BUYS: (["bo", "cy"], [0, 0])}, "num_nodes": {"user": 3}}, "list the new IDs"),
        ({"node_ids": {"user": ["cy", "bo"]}}, '"bo" at row 1 is in the graph already'),
        ({"node_ids": {"user": ["cy", "di", "cy"]}}, '"cy" is at both row 0 and row 2'),
        ({"node_ids": {"user": [2]}}, "needs a string"),
        ({"node_ids": {"shop": [2]}}, '"shop"'),
        ({"edges": {KNOWS: (["bo"], ["bo"])}}, '"knows"'),
        ({"edges": {"rev_buys": ([0], ["bo"])}}, "give the new edges there"),
        ({"edges": (["bo"], [0])}, "a dict by type"),
        ({"remove_edges": {"buys": [0]}}, "0 at row 0 has been removed already"),
    ]:
        assert message in refused_append(tmp_path, **arguments)


def test_new_rows_are_narrowed_as_the_stored_ones_were(tmp_path):
    rows = np.random.default_rng(0).random((200, 3))
    forms = {"a": "float16", "b": "bfloat16", "c": "8bit", "d": "4bit", "e": "float32"}
    features = dict.fromkeys(forms, rows)
    gf.partition(tmp_path, edges=([0], [1]), node_features=features, store_as=forms)
    gf.append(tmp_path, node_features=features, store_as={"e": "float32"})
    stored = rows_of(tmp_path)["node"]
    for name in forms:
        assert stored[name][200:] == stored[name][:200]

    with pytest.warns(UserWarning, match="3 of the new values lie beyond the range"):
        gf.append(tmp_path, replace_node_features={"c": ([0], [[50.0] * 3])})
    assert rows_of(tmp_path)["node"]["c"][0] == rows.astype(np.float32).max(0).tolist()
    for name, value, message in [("c", np.nan, "in 8 bits"), ("a", 1e9, "too large for float16")]:
        patch = {name: ([0, 1], [[0.0] * 3, [value] * 3])}
        refusal = refused_append(tmp_path, replace_node_features=patch)
        assert message in refusal
        assert "row 1" in refusal


def test_a_whole_replacement_keeps_only_its_own_features_narrow_form(tmp_path):
    features = {"user": {"x": np.float16([1])}, "item": {"x": np.float32([1])}}
    gf.partition(tmp_path, edges={BUYS: ([0], [0])}, node_features=features)
    rows = np.float32([[0.1, 0.2]])
    gf.append(tmp_path, replace_node_features={kind: {"x": rows} for kind in features})
    stored = rows_of(tmp_path)
    assert stored["user"]["x"] == rows.astype(np.float16).tolist()
    assert stored["item"]["x"] == rows.tolist()
    gf.append(tmp_path, replace_node_features={"user": {"x": rows}}, store_as={"x": "float32"})
    assert rows_of(tmp_path)["user"]["x"] == rows.tolist()


def test_the_samples_of_format_1_grow_and_keep_their_first_version(tmp_path):
    typed = shutil.copytree(DATA / "partitions_v1", tmp_path / "typed")
    before = rows_of(typed)
    gf.append(
        typed,
        edges={"knows": ([4], [0]), "buys": ([4], [8])},
        edge_features={"buys": {"count": [7]}},
        node_ids={"item": [8]},
        node_features={
            "user": {"x": torch.ones(1, 2, 2), "train": [True]},
            "item": {"price": [1.5]},
        },
    )
    verify(typed)
    assert rows_of(typed, version=1) == before
    gf.prune(typed, keep=1)
    after = rows_of(typed, servers=3)
    assert after["item"] == {"id": [7, 8, 2**40], "price": [0.25, 1.5, 9.5]}
    assert after["user"]["x"] == [*before["user"]["x"], [[1, 1], [1, 1]]]
    assert after["knows"]["src"] == [*before["knows"]["src"], 4, 0]
    assert after["rev_buys"]["count"] == [3, 1, 2, 7]

    strings = shutil.copytree(DATA / "strings_v1", tmp_path / "parts")
    write(tmp_path, nodes_csv="id\nbo\n", edges_csv="src,dst,kind\nbo,zoë,asks\n007,bo,pays\n")
    change(tmp_path, "append", "--edges=edges.csv", "--nodes=nodes.csv")
    verify(strings)
    assert rows_of(strings)["edge"] == {
        "src": ["zoë", "007", "bo", "007"],
        "dst": ["007", "a,b", "zoë", "bo"],
        "kind": ["pays", "calls", "asks", "pays"],
    }


def test_data_may_have_new_nodes_and_no_edges(tmp_path):
    gf.partition(tmp_path, Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]])))
    assert gf.append(tmp_path, Data(x=torch.zeros(1, 1))).new_nodes == 1
    assert rows_of(tmp_path)["node"]["x"] == [[1], [1], [0]]


def test_changing_one_side_of_a_supplied_reverse_is_warned_of(tmp_path):
    edges = {BUYS: ([0, 1], [1, 0]), ("item", "rev_buys", "user"): ([1, 0], [0, 1])}
    gf.partition(tmp_path, edges=edges)
    with warnings.catch_warnings(action="error"):
        gf.append(tmp_path, edges=edges, remove_edges={"buys": [0], "rev_buys": [0]})
    with pytest.warns(UserWarning, match=r"has edges removed, and its reverse .*rev_buys"):
        gf.append(tmp_path, remove_edges={"buys": [1]})
    with pytest.warns(UserWarning, match=r"rev_buys.* has edges added, and its reverse"):
        gf.append(tmp_path, edges={"rev_buys": ([0], [0])})


@pytest.mark.parametrize("pair", [([1], [0]), np.array([[1], [0]]), (["a"], ["b"])])
def test_the_ends_of_an_edge_to_remove_are_not_taken_for_ids(parts, pair):
    assert "not sources and destinations" in refused_append(parts, remove_edges=pair)
