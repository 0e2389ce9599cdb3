"""The same tables mean the same on Spark as on one machine."""

import numpy as np
import pyarrow as pa
import pytest

import graphfeed as gf
import graphfeed.spark
from support.spark_checks import check_as_on_one_machine, frame_of, shop, write_files

RANDOM = {"parts": 3, "method": "random"}


def write_texts(folder, *texts):
    folder.mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.csv").write_text(text)
    return folder


def test_frames_of_nodes_and_an_assignment(spark, tmp_path):
    tables = shop(tmp_path)
    frames = {kind: frame_of(spark, path) for kind, path in tables["nodes"].items()}
    assigned = {
        kind: frame.selectExpr("id", "pmod(hash(id), 4) as part") for kind, frame in frames.items()
    }
    on_one = {kind: gf.Source(frame.toArrow()) for kind, frame in assigned.items()}
    on_spark = {"nodes": {kind: f.repartition(5) for kind, f in frames.items()}}
    check_as_on_one_machine(
        tmp_path, **tables, assignment=on_one, parts=5, on_spark=on_spark | {"assignment": assigned}
    )


@pytest.mark.parametrize(
    "form", [lambda ids: ids + 5, lambda ids: ids**4, lambda ids: ids.astype(str)]
)
def test_nodes_that_only_edges_mention(tmp_path, form):
    ends = form(np.random.default_rng(0).integers(0, 200, (2, 3000)))
    edges = write_files(tmp_path / "edges", {"src": ends[0], "dst": ends[1]})
    check_as_on_one_machine(tmp_path, edges=edges, **RANDOM)


def test_a_yaml_with_rows_by_position_and_splits(tmp_path):
    rng = np.random.default_rng(0)
    arrays = {
        "src": rng.integers(0, 50, 900),
        "dst": rng.integers(1, 41, 900).astype(np.int16),
        "w": rng.random((900, 3)).astype(np.float16),
        "some": rng.permutation(900)[:70],
        "x": rng.random((50, 2, 2)),
        "train": np.array([7, 3, 40]),
        "a": rng.integers(0, 3, 50),
        "b": rng.integers(0, 2, 45),
    }
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    many = "".join(
        f"  - {{relation: [b, r{i}, b], src: dst.npy, dst: dst.npy}}\n" for i in range(2)
    )
    (tmp_path / "graph.yaml").write_text(f"""
nodes:
  a: {{features: {{x: x.npy}}, splits: {{train_mask: train.npy}}, assignment: a.npy}}
  b: {{count: 45, first_id: 1, assignment: b.npy}}
edges:
  - relation: [a, to, b]
    src: src.npy
    dst: dst.npy
    features: {{w: w.npy}}
    splits: {{test_mask: some.npy}}
    undirected: true
{many}""")
    check_as_on_one_machine(tmp_path, tmp_path / "graph.yaml", parts=3)


def test_many_relations_and_an_empty_one(spark, tmp_path):
    rng = np.random.default_rng(0)
    ends = rng.integers(0, 60, (17, 2, 20))
    edges = {
        ("n", f"r{i}", "n"): write_files(tmp_path / f"r{i}", {"src": one, "dst": other}, 1)
        for i, (one, other) in enumerate(ends)
    }
    empty = frame_of(spark, tmp_path / "r0").where("src < 0")
    name = ("n", "none", "n")
    warned = check_as_on_one_machine(
        tmp_path,
        edges=edges | {name: empty.toArrow()},
        **RANDOM,
        on_spark={"edges": edges | {name: empty}},
    )
    assert warned == [f"edges[{name}] has no rows"]


def test_files_that_would_alone_be_read_otherwise(tmp_path):
    edges = write_texts(
        tmp_path / "edges",
        "src,dst,weight,label,nothing\n1,2,1,0,\n2,3,2,1,\n",
        "",
        "src,dst,weight,label,nothing\n3,x7,0.25,,\n",
        "src,dst,weight,label,nothing\n4,1,,2,\n",
    )
    check_as_on_one_machine(tmp_path, edges=edges, **RANDOM)


def test_a_folders_key_that_is_text_in_one_file_is_text_in_all(tmp_path):
    (tmp_path / "edges").mkdir()
    for key in ("0", "7", "eu"):
        write_files(tmp_path / f"edges/region={key}", {"src": [0, 1], "dst": [1, 2]}, 1)
    check_as_on_one_machine(tmp_path, edges=tmp_path / "edges", **RANDOM)


def test_only_the_edge_table_says_that_edges_are_undirected(tmp_path):
    nodes = write_texts(tmp_path / "nodes", "id,type\n0,person\n1,person\n")
    edges = write_texts(tmp_path / "edges", "src,dst,type\n0,1,Undirected\n")
    check_as_on_one_machine(tmp_path, nodes=nodes, edges=edges, **RANDOM)


def test_a_column_with_a_dot_in_its_name(spark, tmp_path):
    frame = spark.range(0, 9, 1, 2).selectExpr("id as src", "id % 4 as dst", "id as `a.b`")
    on_spark = {"edges": frame}
    table = pa.table({"src": np.arange(9), "dst": np.arange(9) % 4, "a.b": np.arange(9)})
    check_as_on_one_machine(tmp_path, edges=table, **RANDOM, on_spark=on_spark)


def test_a_hub_needs_no_more_than_the_least_memory(tmp_path):
    rng = np.random.default_rng(0)
    sources = np.where(rng.random(6_000_000) < 0.6, 5, rng.integers(0, 1000, 6_000_000))
    columns = {"src": sources, "dst": np.zeros_like(sources), "w": sources.astype(np.float32)}
    edges = write_files(tmp_path / "edges", columns)
    check_as_on_one_machine(tmp_path, edges=edges, **RANDOM, on_spark={"memory": 128 << 20})


@pytest.fixture
def faulty(tmp_path):
    nodes = {"id": pa.array([10, 11, None, 12, 11, 10]), "x": np.arange(6.0)}
    edges = {"src": pa.array([10, 99, 11, None, 12, 77]), "dst": pa.array([11, 10, 12, 10, 98, 76])}
    return write_files(tmp_path / "nodes", nodes), write_files(tmp_path / "edges", edges)


def test_faulty_rows_are_dropped_on_request(tmp_path, faulty):
    nodes = gf.Source(faulty[0], dangling="drop", repeated="drop")
    warned = check_as_on_one_machine(tmp_path, nodes=nodes, edges=faulty[1], **RANDOM)
    assert [each.split("as ")[-1] for each in warned] == [
        "dangling: 1 of 6",
        "repeated: 2 of 6",
        "dangling: 4 of 6",
    ]


def test_faults_are_counted_and_leave_the_folder_as_it_was(spark, tmp_path, faulty):
    folder = tmp_path / "parts"
    gf.partition(folder, edges=([0], [1]))
    nodes, edges = (frame_of(spark, path) for path in faulty)
    whole = edges.where("src = 10")
    before = sorted(tmp_path.rglob("*"))
    for arguments, message in [
        (
            {"nodes": nodes},
            "nodes: 1 of 6 rows have an ID that no node has, such as a missing ID at row 2",
        ),
        (
            {"nodes": nodes.dropna()},
            "2 of 5 rows .* an earlier row has, such as 11 at row 3, 10 at row 4",
        ),
        (
            {"nodes": nodes.where("x in (0, 1, 3)"), "edges": edges},
            "edges: 4 of 6 rows .* such as 99 at row 1, a missing ID at row 3, 98 at row 4;",
        ),
        ({"edges": edges}, "edges: 1 of 6 rows .* a missing ID at row 3"),
        (
            {"num_nodes": 12, "node_features": {"x": nodes.where("x < 2")}},
            "no row for 10 of the 12",
        ),
        (
            {"assignment": nodes.where("x < 2").selectExpr("id", "7 as part")},
            "7, for 10, is not a part",
        ),
        (
            {"edges": whole.selectExpr("*", "1e30d as w"), "store_as": {"w": "float16"}},
            "too large for",
        ),
        ({"edges": whole.selectExpr("*", "1d as w"), "store_as": {"w": "8bit"}}, "8bit on Spark"),
        (
            {
                "edges": whole.selectExpr("*", "cast(null as int) as w").union(
                    whole.selectExpr("*", "1")
                )
            },
            "in partition 0 of the DataFrame: .*fill",
        ),
        ({"edges": gf.Source(whole, repeated="drop")}, "dropDuplicates"),
        ({"edges": np.zeros((2, 2))}, "a Spark DataFrame or a path"),
        ({"edges": whole.toDF("user_id", "item_id")}, "two kinds of thing"),
        (
            {"edges": whole.selectExpr("*", "interval '3' month as term")},
            "'term' is of the type interval month",
        ),
        ({"method": "metis"}, "propagation"),
        ({"train_mask": "absent"}, "the training mask 'absent' is not"),
    ]:
        with pytest.raises(gf.InvalidArgumentError, match=message):
            graphfeed.spark.partition(folder, **{"edges": whole, "parts": 2} | arguments)
        assert sorted(tmp_path.rglob("*")) == before
