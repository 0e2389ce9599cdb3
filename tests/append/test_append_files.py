"""`graphfeed append` and `graphfeed add-feature --replace`, from each kind of file."""

import gzip
import shutil

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import graphfeed as gf
from support.appending import change, refused_change, rows_of
from support.partitioning import succeed, write

NODES = "id,age,city\nann,30.5,oslo\nbo,41,rome\n"
EDGES = "src,dst,amount\nann,bo,1.5\nbo,ann,2\n"


@pytest.fixture
def bank(tmp_path):
    write(tmp_path, nodes_csv=NODES, edges_csv=EDGES)
    succeed(tmp_path, "--edges=edges.csv", "--nodes=nodes.csv")
    return tmp_path


def test_text_with_new_strings_new_categories_and_whole_numbers_for_floats(bank):
    write(
        bank, n_csv="city;id;age\nrome;cy;7\nbern;007;8\n", e_tsv="amount\tto\tfrom\n3\t007\tbo\n"
    )
    printed = change(bank, "append", "--edges=e.tsv", "--nodes=n.csv")
    assert "version 2" in printed
    assert "4 nodes: 2 new\n3 edges: 1 new (IDs 2 to 2)" in printed
    assert rows_of(bank / "parts") == {
        "node": {
            "id": ["ann", "bo", "007", "cy"],
            "age": [30.5, 41, 8, 7],
            "city": ["oslo", "rome", "bern", "rome"],
        },
        "edge": {"src": ["ann", "bo", "bo"], "dst": ["bo", "ann", "007"], "amount": [1.5, 2, 3]},
    }


def test_every_kind_of_file_gives_the_version_that_arrays_do(tmp_path):
    x, parts = np.float32([[0.5, 1], [2, 3]]), tmp_path / "parts"
    features = {"node_features": {"x": x}, "edge_features": {"w": x[0]}}
    for folder, ids in [(tmp_path / "start", [0, 1]), (tmp_path / "other", [2, 3])]:
        gf.partition(folder, edges=(ids, ids[::-1]), node_ids=ids, **features, parts=2)
    shutil.copytree(tmp_path / "start", parts)
    expected = gf.append(parts, edges=([2, 3], [3, 2]), **features).graph_id

    for name, values in {"x": x, "w": x[0], "src": [2, 3], "dst": [3, 2]}.items():
        np.save(tmp_path / name, values)
    np.savez(tmp_path / "both", x=x, w=x[0])
    for name, table in {
        "e": {"src": [2, 3], "dst": [3, 2], "w": x[0]},
        "n": {"id": [3, 2], "x": x[::-1].tolist()},
    }.items():
        pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / f"{name}.parquet")
    (tmp_path / "days").mkdir()
    write(tmp_path / "days", a_csv="src,dst,w\n2,3,0.5\n", b_csv="src,dst,w\n3,2,1\n")
    write(
        tmp_path,
        e_gz=gzip.compress(b"2 3 0.5\n3 2 1\n"),
        x_csv="id,a,b\n3,2,3\n2,0.5,1\n",
        day_yaml="nodes: {node: {table: n.parquet}}\n"
        "edges: [{relation: [node, edge, node], table: e.parquet}]\n",
    )
    for flags in [
        "--edges=e.parquet --nodes=n.parquet",
        "--src=src.npy --dst=dst.npy --edge-feature=w=w.npy --node-feature=x=x.npy --num-nodes=4",
        "--edges=days --node-feature=x=both.npz --member=both.npz=x --first-id=2",
        "--edges=e.gz --columns=src,dst,w --node-feature=x=x.csv",
        "day.yaml",
        "other",
    ]:
        shutil.rmtree(parts)
        shutil.copytree(tmp_path / "start", parts)
        assert f"version 2, graph {expected}" in change(tmp_path, "append", *flags.split()), flags


def test_the_first_id_says_where_rows_start_and_must_agree_with_a_count(tmp_path):
    banner = "%%MatrixMarket matrix coordinate pattern symmetric\n"
    write(tmp_path, a_mtx=banner + "2 2 1\n2 1\n", b_mtx=banner + "4 4 1\n3 1\n")
    succeed(tmp_path, "--edges=a.mtx")
    change(tmp_path, "append", "--edges=b.mtx")
    assert rows_of(tmp_path / "parts") == {
        "node": {"id": [1, 2, 3, 4]},
        "edge": {"src": [2, 1, 3, 1], "dst": [1, 2, 1, 3]},
    }
    gf.partition(tmp_path / "parts", edges=([0], [1]), undirected=True)
    assert "start at 0" in refused_change(tmp_path, "append", "--edges=b.mtx")

    gf.partition(tmp_path / "parts", edges=([0], [1]), node_features={"x": [5, 6]})
    np.save(tmp_path / "x", [7, 8])
    change(tmp_path, "append", "--node-feature=x=x.npy", "--first-id=10")
    assert rows_of(tmp_path / "parts")["node"] == {"id": [0, 1, 10, 11], "x": [5, 6, 7, 8]}


def test_a_typed_graph_takes_flags_for_one_type_and_relation(tmp_path):
    buys, knows = ("user", "buys", "item"), ("user", "knows", "user")
    gf.partition(
        tmp_path / "parts",
        edges={buys: ([0], [0]), knows: ([0], [1])},
        node_features={"item": {"seen": [True]}},
        edge_features={buys: {"test": [True]}},
        parts=2,
    )
    write(tmp_path, e_csv="src,dst\n5,1\n0,2\n", n_txt="1\n2\n", one_txt="1\n", where_txt="1\n1\n")
    assert "buys" in refused_change(tmp_path, "append", "--edges=e.csv")
    flags = "--relation=buys --edges=e.csv --edge-split=test=one.txt --type=item --nodes=n.txt"
    change(tmp_path, "append", *flags.split(), "--node-split=seen=one.txt")
    rows = rows_of(tmp_path / "parts")
    assert rows["user"] == {"id": [0, 1, 5]}
    assert rows["item"] == {"id": [0, 1, 2], "seen": [True, True, False]}
    assert rows["buys"] == {"src": [0, 5, 0], "dst": [0, 1, 2], "test": [True, False, True]}


def test_rows_are_replaced_and_edges_removed_by_id(bank):
    write(
        bank, age_csv="id,age\nbo,42\n", city_csv="id,city\nann,bern\n", w_txt="9\n", one_txt="1\n"
    )
    assert "--replace" in refused_change(bank, "add-feature", "--node-feature=age=age.csv")
    flags = "--node-feature age=age.csv city=city.csv --edge-feature amount=w.txt"
    change(bank, "add-feature", "--replace", *flags.split(), "--edge-ids=one.txt")
    rows = rows_of(bank / "parts")
    assert rows["node"] == {"id": ["ann", "bo"], "age": [30.5, 42], "city": ["bern", "rome"]}
    assert rows["edge"]["amount"] == [1.5, 9]

    assert "1 edges: 1 removed" in change(bank, "append", "--remove-edges=one.txt")
    write(bank, age_csv="id,a,b\nbo,1,2\nann,3,4\n", w_txt="0.25\n0\n")
    flags = "--node-feature age=age.csv --edge-feature amount=w.txt"
    change(bank, "add-feature", "--replace", *flags.split())
    mistyped = refused_change(bank, "add-feature", "--replace", "--edge-feature=more=w.txt")
    assert 'no edge feature "more" to replace' in mistyped
    change(bank, "add-feature", "--edge-feature=more=w.txt")
    rows = rows_of(bank / "parts", removed=[1])
    assert rows["node"]["age"] == [[3, 4], [1, 2]]
    assert rows["edge"] == {"src": ["ann"], "dst": ["bo"], "amount": [0.25], "more": [0.25]}


def test_a_file_that_happens_to_list_every_node_keeps_dtypes_and_codes(bank):
    write(bank, age_csv="id,age\nbo,1\nann,2\n", city_csv="id,city\nann,rome\nbo,bern\n")
    flags = ["--replace", "--node-feature", "age=age.csv", "city=city.csv"]
    assert '"age" float32, "city" int64 for 3 texts' in change(bank, "add-feature", *flags)
    with gf.open(bank / "parts", num_samplers=1) as graph:
        assert graph.node_feature("city")[:].tolist() == [1, 2]
    write(bank, age_csv="id,age\nbo,1.5\nann,2\n")
    assert "in 8 bits" in change(bank, "add-feature", *flags, "--store-as=age=8bit")


def test_numbers_from_files_are_taken_if_the_stored_dtype_holds_them(tmp_path):
    features = {"n": np.int32([1]), "f": np.float32([1])}
    gf.partition(tmp_path / "parts", edges=([0], [1]), edge_features=features)
    write(tmp_path, e_csv="src,dst,n,f\n1,0,-3.0,4\n", bad_csv="src,dst,n,f\n1,0,3.00000001,4\n")
    assert "3.00000001 at line 2" in refused_change(tmp_path, "append", "--edges=bad.csv")
    change(tmp_path, "append", "--edges=e.csv")
    assert rows_of(tmp_path / "parts")["edge"] == {
        "src": [0, 1],
        "dst": [1, 0],
        "n": [1, -3],
        "f": [1, 4],
    }

    np.save(tmp_path / "huge", np.uint64([2**64 - 1]))
    write(tmp_path, ids_csv="note,edge\nold,1\n")
    flags = "--replace --edge-feature=f=huge.npy --edge-ids=ids.csv --columns=ids.csv=-,edge"
    assert f"hold the {2**64 - 1}" in refused_change(tmp_path, "add-feature", *flags.split())


def test_a_split_of_an_undirected_graph_that_has_grown_goes_by_edge_id(tmp_path):
    gf.partition(tmp_path / "parts", edges=([0], [1]), undirected=True)
    gf.append(tmp_path / "parts", edges=([1, 2], [2, 0]))
    write(tmp_path, test_txt="3\n")
    change(tmp_path, "add-feature", "--edge-split=test=test.txt")
    assert rows_of(tmp_path / "parts")["edge"]["test"] == [0, 0, 0, 1, 0, 1]


def test_a_day_with_no_rows_changes_nothing(bank):
    write(bank, n_csv="id,age,city\n", e_csv="src,dst,amount\n")
    assert "nothing changes" in change(bank, "append", "--edges=e.csv", "--nodes=n.csv")


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("append --edges", "src,dst,amount\nann,bo,1\nann,cy,2\n", '"cy" at line 3 of "new.csv"'),
        ("append --edges", "src,dst,amount\nann,bo,much\n", "is given as text"),
        ("append --edges", "src,dst,sum\nann,bo,1\n", 'a feature "sum", which the stored'),
        ("append --edges", "src,dst,amount\nann,bo,16777217\n", "16777217 at line 2"),
        ("append --nodes", "id,age,city\ncy,1,oslo\nbo,2,oslo\n", '"bo" at line 3 of "new.csv"'),
        ("append --nodes", "id,age,city\ncy,1,5\n", "city:text"),
        ("append --remove-edges", "0\n2\n", '2 at line 2 of "new.csv"'),
        ("append --remove-edges", "src,dst\n0,1\n", "a list of IDs has one"),
        ("add-feature --replace --node-feature", "id,age\ncy,1\n", '"cy" at line 2'),
        ("add-feature --replace --node-feature age=all.txt", "id,age\nbo,1\n", "given twice"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(bank, flags, text, message):
    write(bank, new_csv=text, all_txt="1\n2\n")
    file = "age=new.csv" if "feature" in flags else "new.csv"
    assert message in refused_change(bank, *flags.split(), file)


def test_flags_for_files_reach_the_list_of_edges_to_remove(bank):
    write(bank, gone_csv="edge,why\n1,expired\n")
    change(bank, "append", "--remove-edges=gone.csv", "--columns=gone.csv=id,-")
    assert rows_of(bank / "parts", removed=[1])["edge"]["src"] == ["ann"]


def test_categories_are_not_lost_in_silence(bank):
    with pytest.warns(UserWarning, match='"city" is replaced whole by numbers'):
        gf.append(bank / "parts", replace_node_features={"city": [1, 0]})
