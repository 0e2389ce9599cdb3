"""Folders as Spark, pandas and Delta write them, and the choice of columns and rows.

tests/data/warehouse has small tables of made-up rows, written by Spark 4 and by delta-rs 1.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graphfeed as gf
from support.partitioning import (
    edges_of,
    partition,
    refusal,
    rows_of,
    stored_edges,
    succeed,
    write,
)

WAREHOUSE = Path(__file__).parents[1] / "data/warehouse"


@pytest.mark.parametrize(
    "given", [["edges"], ["edges/*/*/*.parquet"], ["edges/day=*"], ["edges/day=2", "edges/day=10"]]
)
def test_folders_named_by_keys_give_columns(tmp_path, given):
    frame = pd.DataFrame(
        {"src": [1, 2, 3], "dst": 0, "day": [2, 10, 10], "shop": ["b/c", "a", "d"]}
    )
    frame.to_parquet(tmp_path / "run=7/edges", partition_cols=["day", "shop"])
    succeed(tmp_path, "--edges", *(f"run=7/{each}" for each in given))
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[1, 2, 3], [0, 0, 0]]
        assert list(graph.edge_features()) == ["day", "shop"]
        assert graph.edge_feature("day")[:].tolist() == [2, 10, 10]
        shop = graph.edge_feature("shop")
        assert [shop.categories[code] for code in shop[:]] == ["b/c", "a", "d"]


def test_keys_of_text_files_may_be_times_and_relations(tmp_path):
    for folder, rows in [
        ("kind=buys/dt=1970-01-02", "1,2\n"),
        ("kind=likes/dt=1970-01-03", "2,3\n"),
    ]:
        (tmp_path / "edges" / folder).mkdir(parents=True)
        write(tmp_path / "edges" / folder, part_csv=rows)
    succeed(tmp_path, "--edges=edges", "--columns=src,dst", "--relation-column=kind")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph, "likes") == [[2], [3]]
        assert graph.edge_feature("dt", "likes")[:].tolist() == [2 * 86_400]


def test_a_table_that_spark_wrote(tmp_path):
    gf.partition(tmp_path, edges=([0], [1]), nodes=WAREHOUSE / "spark")
    assert rows_of(tmp_path, "features") == [[0, 0, 5], [0, 0, 0], [1, 2, 3]]
    assert rows_of(tmp_path, "amount") == [None, -1.25, 12.5]
    assert rows_of(tmp_path, "group") == [-1, 0, 0]
    days = np.array(["9999-12-31", "2020-01-01", "2024-01-01"], "datetime64[us]")
    assert rows_of(tmp_path, "until") == days.astype(int).tolist()


@pytest.mark.parametrize("pattern", ["", "/*/*.parquet"])
def test_a_delta_table_has_only_its_live_rows(tmp_path, pattern):
    """It was overwritten, and then a row was deleted."""
    assert "a Delta table at version 2" in succeed(tmp_path, f"--edges={WAREHOUSE}/delta{pattern}")
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[0, 2], [1, 3]]
        assert graph.edge_feature("shop").categories == ["a b", "c"]


def commit(action):
    return lambda table: (table / f"_delta_log/{3:020}.json").write_text(json.dumps(action))


def make(path):
    def make(table):
        shutil.rmtree(table / "_delta_log")
        (table / path).parent.mkdir(exist_ok=True)
        (table / path).touch()

    return make


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (commit({"add": {"path": "x", "deletionVector": {"cardinality": 1}}}), "deletion vectors"),
        (commit({"metaData": {"configuration": {"delta.columnMapping.mode": "id"}}}), "mapping"),
        (commit({"protocol": {"minReaderVersion": 3, "readerFeatures": ["new"]}}), 'feature "new"'),
        (commit({"add": {"path": "../elsewhere.parquet"}}), "is not among the folder's"),
        (commit({"add": 5}), "is damaged"),
        (lambda table: (table / f"_delta_log/{0:020}.json").unlink(), "no longer starts at"),
        (make(".hoodie/hoodie.properties"), "is a Hudi table"),
        (make("metadata/v1.metadata.json"), "is an Iceberg table"),
        (make("_spark_metadata/0"), "the output of a Spark stream"),
    ],
)
def test_a_log_that_is_not_read_is_refused_by_name(tmp_path, change, message):
    change(shutil.copytree(WAREHOUSE / "delta", tmp_path / "edges"))
    assert message in refusal(tmp_path, "--edges=edges")


@pytest.mark.parametrize(
    "index", [pd.Index([2, 0, 1], name="paper"), pd.RangeIndex(2, -1, -1, name="paper")]
)
def test_rows_go_by_the_index_of_pandas(tmp_path, index):
    frame = pd.DataFrame({"rank": [1, 2, 0], "x": index * 0.5}, index)
    frame.to_parquet(tmp_path / "n.parquet")
    for nodes in (frame, tmp_path / "n.parquet"):
        features = {"only": gf.Source(nodes, features=["x"])}
        gf.partition(tmp_path / "parts", edges=([0], [1]), nodes=nodes, node_features=features)
        assert rows_of(tmp_path / "parts", "x") == [0, 0.5, 1]
        assert rows_of(tmp_path / "parts", "only") == [0, 0.5, 1]


def test_columns_are_chosen_and_grouped(tmp_path):
    write(
        tmp_path,
        e_csv="src,dst,w,junk\n0,1,2,x\n",
        n_csv="note,user,age,income,e_0,e_1\nhi,1,30,0.5,1,2\n{'a': 1},0,,1.5,3,4\n",
        g_yaml="""
            nodes:
              node:
                table:
                  files: n.csv
                  id_column: user
                  features: {x: [age, income], e: e_*}
                  fill: {age: 0}
            edges: [{relation: [node, edge, node], table: {files: e.csv, features: []}}]
        """,
    )
    flags = ["--edges=e.csv", "--nodes=n.csv", "--id-column=user", "--fill=n.csv=age:0"]
    for given in (["g.yaml"], [*flags, "--features=none", "--features=n.csv=x:age+income,e:e_*"]):
        assert "1 edges, features: none" in succeed(tmp_path, *given).replace(
            '("node", "edge", "node") ', ""
        )
        assert rows_of(tmp_path / "parts", "x") == [[0, 1.5], [30, 0.5]]
        assert rows_of(tmp_path / "parts", "e") == [[3, 4], [1, 2]]


def test_triples_become_relations_and_can_be_appended_to(tmp_path):
    write(
        tmp_path,
        a_tsv="ann\tlikes\tbo\nbo\thates\tann\nbo\tlikes\tcy\n",
        b_tsv="s\tp\to\ncy\thates\tdi\n",
    )
    succeed(tmp_path, "--edges=a.tsv", "--relation-column=2")
    source = gf.Source(tmp_path / "b.tsv", relation="p", header=True)
    gf.append(tmp_path / "parts", edges=source)
    with gf.open(tmp_path / "parts") as graph:
        assert graph.edge_types == [("node", "hates", "node"), ("node", "likes", "node")]
        assert edges_of(graph, "likes") == [[0, 1], [1, 2]]
        assert edges_of(graph, "hates") == [[1, 2], [0, 3]]


def test_an_error_in_a_split_or_filtered_table_has_its_own_row(tmp_path):
    write(tmp_path, e_csv="src,dst,r\n0,1,b\n0,1,b\n1,0,a\n1,9,b\n")
    error = refusal(
        tmp_path, "--edges=e.csv", "--relation-column=r", "--repeated=drop", "--num-nodes=2"
    )
    assert '9 at line 5 of "e.csv"' in error
    assert "--dangling drop" in error


@pytest.mark.parametrize("prefix", ["", "n"])
def test_dangling_and_repeated_rows_are_dropped_with_a_count(tmp_path, prefix):
    def named(text):
        return re.sub(r"#(\d)", prefix + r"\1", text)

    write(
        tmp_path,
        e_csv=named("src,dst,w\n#0,#1,1\n#0,#7,2\n#0,#1,1\n,#1,3\n#0,#1,4\n#2,#0,5\n"),
        n_csv=named("id,x\n#1,10\n#0,0\n#1,99\n#2,20\n"),
        y_csv=named("id,y\n#8,8\n#0,0\n#1,1\n#2,2\n"),
        z_txt="1\n0\n9\n2\n",
        m_txt=named("id\n#2\n#9\n"),
    )
    done = partition(
        tmp_path,
        *("--edges=e.csv", "--nodes=n.csv", "--node-feature", "y=y.csv", "z=z.txt"),
        *(
            "--node-split=m=m.txt",
            "--repeated=drop",
            "--repeated=n.csv=drop",
            "--dangling=n.csv=drop",
        ),
    )
    assert re.findall(r'warning: "(.*)": rows dropped as (.*)', done.stderr) == [
        ("n.csv", "repeated: 1 of 4"),
        ("y.csv", "dangling: 1 of 4"),
        ("e.csv", "dangling: 2 of 6"),
        ("e.csv", "repeated: 1 of 6"),
        ("m.txt", "dangling: 1 of 2"),
    ]
    assert stored_edges(tmp_path) == [[0, 0, 2], [1, 1, 0]]
    assert rows_of(tmp_path / "parts", "w", of_edges=True) == [1, 4, 5]
    rows = [rows_of(tmp_path / "parts", name) for name in "xyzm"]
    assert rows == [[0, 10, 20], [0, 1, 2], [0, 1, 2], [False, False, True]]


@pytest.mark.parametrize("ids", [[5, 6, 7, 8], ["a", "b", "c", "d"]])
def test_an_append_drops_edges_to_nodes_that_neither_version_has(tmp_path, ids):
    a, b, new, unknown = ids
    gf.partition(tmp_path, edges=pa.table({"src": [a], "dst": [b]}), node_ids=[a, b])
    edges = gf.Source(pa.table({"src": [b, unknown, None], "dst": [new, a, a]}), dangling="drop")
    with pytest.warns(UserWarning, match="rows dropped as dangling: 2 of 3"):
        summary = gf.append(tmp_path, edges=edges, nodes=pa.table({"id": [new]}))
    assert (summary.new_nodes, summary.new_edge_ids) == (1, range(1, 2))


def test_a_split_by_edge_id_does_not_go_with_dropped_edges(tmp_path):
    write(tmp_path, e_csv="1,2\n1,2\n2,3\n", m_txt="2\n")
    error = refusal(tmp_path, "--edges=e.csv", "--repeated=drop", "--edge-split=m=m.txt")
    assert "dropping rows changes the IDs of later edges" in error


def test_a_key_may_be_an_end_or_a_code(tmp_path):
    frame = pd.DataFrame({"k": 9, "src": [0, 1, 2], "dst": 5, "zip": ["01234", "1234", "10"]})
    frame.to_parquet(tmp_path / "edges", partition_cols=["src", "zip"])
    succeed(tmp_path, "--edges=edges")
    assert stored_edges(tmp_path) == [[0, 1, 2], [5, 5, 5]]
    assert rows_of(tmp_path / "parts", "zip", of_edges=True) == [0, 2, 1]


def test_one_day_of_a_table_is_appended_with_its_key(tmp_path):
    frame = pd.DataFrame({"src": [0, 1], "dst": 5, "day": [1, 2]})
    frame[:1].to_parquet(tmp_path / "edges", partition_cols=["day"])
    succeed(tmp_path, "--edges=edges")
    frame[1:].to_parquet(tmp_path / "run=3", partition_cols=["day"])
    gf.append(tmp_path / "parts", edges=tmp_path / "run=3/day=2")
    assert rows_of(tmp_path / "parts", "day", of_edges=True) == [1, 2]


def test_a_column_that_only_some_files_have_needs_a_fill(tmp_path):
    pd.DataFrame({"src": [0], "dst": 5}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"w": [2, 3], "src": [1, 2], "dst": 5}, [7, 1]).to_parquet(tmp_path / "2.parquet")
    assert '"1.parquet" has no column "w", which' in refusal(tmp_path, "--edges=*.parquet")
    assert "edges, features: none" in succeed(tmp_path, "--edges=*.parquet", "--features=none")
    succeed(tmp_path, "--edges=*.parquet", "--fill=w:1")
    assert rows_of(tmp_path / "parts", "w", of_edges=True) == [1, 2, 3]


def test_plain_folders_within_a_folder_need_a_pattern(tmp_path):
    for number, name in enumerate(["d-2", "d"]):
        (tmp_path / "g" / name).mkdir(parents=True)
        write(tmp_path / "g" / name, e_csv=f"{number},5\n")
    assert 'a pattern such as "g/*/*"' in refusal(tmp_path, "--edges=g")
    succeed(tmp_path, "--edges=g/*/*")
    assert stored_edges(tmp_path) == [[0, 1], [5, 5]]


def test_a_delta_log_is_found_above_folders_of_any_name(tmp_path):
    for folder in ("_delta_log", "aB"):
        (tmp_path / "t" / folder).mkdir(parents=True)
    for number in (1, 2):
        pd.DataFrame({"src": [number], "dst": 5}).to_parquet(tmp_path / f"t/aB/{number}.parquet")
    (tmp_path / f"t/_delta_log/{0:020}.json").write_text('{"add": {"path": "aB/2.parquet"}}')
    succeed(tmp_path, "--edges=t/*/*.parquet")
    assert stored_edges(tmp_path) == [[2], [5]]


def test_an_index_that_could_be_misread_is_refused(tmp_path):
    sliced = pa.Table.from_pandas(pd.DataFrame({"x": [0.0, 1, 2]}).rename_axis("id"))[1:]
    two = pd.DataFrame({"venue_id": [1, 0]}, pd.Index([0, 1], name="paper_id"))
    for nodes, message in [(sliced, "is about other rows"), (two, "could be the IDs")]:
        with pytest.raises(gf.InvalidArgumentError, match=message):
            gf.partition(tmp_path, edges=([0], [1]), nodes=nodes)
    numbered = pd.DataFrame({"user_id": [1, 0], "x": [10, 0]}).rename_axis("row")
    gf.partition(tmp_path, edges=([0], [1]), nodes=numbered)
    assert rows_of(tmp_path, "x") == [0, 10]


def test_columns_that_are_named_after_types_are_their_ids(tmp_path):
    buys = pd.DataFrame({"order_id": [5, 6], "itemId": [10, 11], "user_id": [0, 1]})
    users = pd.DataFrame({"rank": [0, 1], "user_id": [1, 0]})
    gf.partition(tmp_path, edges={("user", "buys", "items"): buys}, nodes={"user": users})
    with gf.open(tmp_path) as graph:
        assert edges_of(graph) == [[0, 1], [10, 11]]
    assert rows_of(tmp_path, "rank", owner="user") == [1, 0]
    with pytest.warns(UserWarning, match='taken from column "rank", as it comes first'):
        gf.partition(tmp_path, edges=([0], [1]), nodes=users)


def test_an_append_does_not_depend_on_the_order_of_columns_in_silence(tmp_path):
    edges = pd.DataFrame({"account": [1], "payee": [0], "e_9": 9, "e_10": 10})
    ends = {"src": "payee", "dst": "account"}
    gf.partition(tmp_path, edges=gf.Source(edges, **ends, features={"e": "e_*"}))
    gf.append(tmp_path, edges=gf.Source(edges.iloc[:, ::-1], **ends, features={"e": "e_*"}))
    assert rows_of(tmp_path, "e", of_edges=True) == [[9, 10]] * 2
    gf.partition(tmp_path, edges=gf.Source(edges, **ends, features=[]))
    with pytest.warns(UserWarning, match='go from column "account" to column "payee", by their'):
        gf.append(tmp_path, edges=edges[["account", "payee"]])
