"""Which nodes a graph has, how rows find them, and IDs that are strings."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import graphfeed as gf
from support.partitioning import edges_of, fingerprint, partition, refusal, succeed, write

EDGES = "src,dst\n5,9\n9,70\n"
NAMED = "src,dst\nbob,ann\nann,zoë\n"


def test_a_node_table_may_be_in_any_order(tmp_path):
    write(
        tmp_path,
        edges_csv=EDGES,
        nodes_csv="age,node_id,city\n7,70,Rome\n1,1,Oslo\n5,5,Rome\n9,9,\n",
        x_csv="id,a,b\n9,9,0.5\n1,1,0.5\n70,70,0.5\n5,5,0.5\n",
        y_txt="700\n10\n50\n90\n",
        parts_csv="id,part\n1,1\n5,1\n9,0\n70,0\n",
        train_txt="node\n9\n1\n",
        held_txt="1\n",
    )
    printed = succeed(
        tmp_path,
        *("--edges=edges.csv", "--nodes=nodes.csv", "--assignment=parts.csv", "--undirected"),
        *("--node-feature", "x=x.csv", "y=y.txt", "--node-split=train_mask=train.txt"),
        "--edge-split=held=held.txt",
    )
    assert "50.0% of edges cut" in printed
    ids = [1, 5, 9, 70]
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("age")[ids].tolist() == [1, 5, 9, 7]
        assert graph.node_feature("x")[ids].tolist() == [[each, 0.5] for each in ids]
        assert graph.node_feature("y")[ids].tolist() == [10 * each for each in ids]
        assert graph.node_feature("city").categories == ["Oslo", "Rome"]
        assert graph.node_feature("city")[ids].tolist() == [0, 1, -1, 1]
        assert graph.edge_feature("held")[:].tolist() == [False, True, False, True]
        (batch,) = graph.node_loader("train_mask", fanouts=[1], batch_size=9)
        assert sorted(batch.seeds.tolist()) == [1, 9]


def test_columns_of_one_name_make_a_matrix(tmp_path):
    write(tmp_path, edges_csv=EDGES, nodes_tsv="9\t0\t1\tcat\n5\t1\t1\tdog\n70\t0\t0\tcat\n")
    flags = ["--nodes=nodes.tsv", "--columns=nodes.tsv=id,feat*,label", "--store-as=feat=float32"]
    succeed(tmp_path, "--edges=edges.csv", *flags)
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("feat").dtype == torch.float32
        assert graph.node_feature("feat")[[5, 9, 70]].tolist() == [[1, 1], [0, 1], [0, 0]]
        assert graph.node_feature("label")[[5, 9, 70]].tolist() == [1, 0, 0]


def test_rows_can_start_at_another_id(tmp_path):
    write(tmp_path, edges_csv="1,2\n2,3\n", x_txt="10\n20\n30\n")
    flags = ["--edges=edges.csv", "--node-feature=x=x.txt"]
    assert "has 3 rows for 4 nodes" in refusal(tmp_path, *flags)
    succeed(tmp_path, *flags, "--first-id=1")
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("x")[[3, 1]].tolist() == [30, 10]


@pytest.mark.parametrize(
    ("edges", "flag", "text", "message"),
    [
        (EDGES, "--nodes=", "id\n5\n9\n", '70 at line 3 of "edges.csv" is not one of the 2 node'),
        (EDGES, "--nodes=", "5\n9\n# c\n70\n9\n", '9 is at both line 2 of "f.csv" and line 5'),
        (EDGES, "--node-split=m=", "5\n6\n", '6 at line 2 of "f.csv" is not one of the 3 node'),
        ("0,1\n1,2\n", "--node-split=m=", "1\n0\n1\n", '1 is at both line 1 of "f.csv" and'),
        (EDGES, "--edge-split=m=", "2\n", "is not one of the 2 edge IDs (valid: 0 to 1)"),
        (EDGES, "--edge-feature=w=", "id,w\n1,5\n0,6\n", "looks like an index"),
        ("0,1\n", "--node-feature=x=", "user,age\n1,20\n0,30\n", '"user" looks like an index'),
        (NAMED, "--nodes=", "id\nann\nbob\n", '"edges.csv": line 3: "zoë" is not in the table'),
        (NAMED, "--node-feature=x=", "id,x\nann,1\nbob,2\n", '"zoë" has no row in the feature'),
        (NAMED, "--node-split=m=", "id\nann\nAnn\n", '"f.csv": line 3: "Ann" is not a known node'),
        ("0,1\n1,2\n", "--node-feature=y=", "5\n\n7\n8\n", "line 2 is empty, and could be"),
        ("0,1\n", "--node-feature=x=", "1.5,2\n,\n3,4\n", "line 2 is empty, and could be"),
        ("src,dst\nuser,bo\n", "--node-split=m=", "user\nbo\n", "could be a header or a node"),
        (NAMED, "--node-feature=x=", "1\n2\n3\n", "rows cannot be matched by position"),
    ],
)
def test_ids_that_do_not_fit_are_refused(tmp_path, edges, flag, text, message):
    write(tmp_path, edges_csv=edges, f_csv=text)
    assert message in refusal(tmp_path, "--edges=edges.csv", flag + "f.csv")


def test_a_count_of_nodes_settles_a_blank_line_and_an_empty_split_is_empty(tmp_path):
    write(tmp_path, edges_csv="1,0\n", y_txt="5\n\n7\n8\n", z_txt='z\n.5\n1\n""\n', val_txt="")
    flags = ["--node-feature", "y=y.txt", "z=z.txt", "--node-split=val=val.txt", "--num-nodes=3"]
    succeed(tmp_path, "--edges=edges.csv", *flags)
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("y")[:].tolist() == [5, 7, 8]
        assert graph.node_feature("z")[:].isnan().tolist() == [False, False, True]
        assert graph.node_feature("val")[:].tolist() == [False] * 3


def test_a_keyed_feature_must_cover_every_node(tmp_path):
    write(tmp_path, edges_csv=EDGES, nodes_txt="5\n9\n70\n", x_csv="id,x\n70,1\n5,2\n")
    error = refusal(tmp_path, "--edges=edges.csv", "--nodes=nodes.txt", "--node-feature=x=x.csv")
    assert "has 2 rows for 3 nodes; the first with none is 9" in error


def test_leading_zeros_survive(tmp_path):
    write(tmp_path, edges_csv='7,12\n007,7\n="07",12\n')
    assert "strings, because column 1" in succeed(tmp_path, "--edges=edges.csv")
    with gf.open(tmp_path / "parts") as graph:
        assert [graph.ids().decode(ends) for ends in edges_of(graph)] == [
            ["7", "007", "07"],
            ["12", "7", "12"],
        ]


def test_strings_map_both_ways_from_any_server(tmp_path):
    write(tmp_path, edges_csv=NAMED, nodes_csv="id,size\nzoë,3\nlone,4\nbob,2\nann,1\n")
    succeed(tmp_path, "--edges=edges.csv", "--nodes=nodes.csv")
    with gf.open(tmp_path / "parts", servers=2) as graph:
        ids = graph.ids()
        assert ids.are_strings
        assert ids.decode(range(4)) == ["ann", "bob", "lone", "zoë"]
        assert ids.decode(ids.encode("zoë")) == "zoë"
        assert ids.decode(ids.encode([])) == []
        assert graph.node_feature("size")[ids.encode(["lone", "ann"])].tolist() == [4, 1]
        (batch,) = graph.node_loader(ids.encode(["zoë"]), fanouts=[1, 1], batch_size=1)
        assert ids.decode(batch.node_ids) == ["zoë", "ann", "bob"]
        with pytest.raises(
            gf.InvalidArgumentError, match='"Ann" at position 1 is not a known node'
        ):
            ids.encode(["ann", "Ann"])
        with pytest.raises(gf.InvalidArgumentError, match=r"ID 4 at position 0 .*valid: 0 to 3"):
            ids.decode([4])


def test_integer_ids_have_no_mapping(numbered):
    assert not numbered.ids().are_strings
    with pytest.raises(gf.InvalidArgumentError, match="were given as integers"):
        numbered.ids().encode(["1"])


def test_python_numbers_strings_as_the_command_does(tmp_path):
    write(tmp_path, edges_csv=NAMED, nodes_csv="id,size\nzoë,3\nbob,2\nann,1\n")
    succeed(tmp_path, "--edges=edges.csv", "--nodes=nodes.csv")
    edges = (["bob", "ann"], np.array(["ann", "zoë"]))
    features = {"size": [1, 3, 2]}
    folder = tmp_path / "python"
    gf.partition(
        folder, edges=edges, node_ids=["ann", "zoë", "bob"], node_features=features, parts=2
    )
    assert fingerprint(folder) == fingerprint(tmp_path / "parts")
    with pytest.raises(gf.InvalidArgumentError, match="rows of nodes need node_ids"):
        gf.partition(folder, edges=edges, node_features=features)
    with pytest.raises(gf.InvalidArgumentError, match=r"'zoë'.*not in node_ids"):
        gf.partition(folder, edges=edges, node_ids=["ann", "bob"])


@pytest.mark.parametrize("form", ["csv", "npy", "parquet"])
@pytest.mark.parametrize("hashed", [np.int64(-81234567890123), np.uint64(2**63 + 5)])
def test_hashed_ids_become_strings(tmp_path, form, hashed):
    edges = np.array([[hashed, 1], [1, 2], [2, hashed]], hashed.dtype)
    np.savetxt(tmp_path / "edges.csv", edges, "%s", ",")
    np.save(tmp_path / "edges.npy", edges)
    pq.write_table(pa.table({"src": edges[:, 0], "dst": edges[:, 1]}), tmp_path / "edges.parquet")
    assert "--ids string" in refusal(tmp_path, f"--edges=edges.{form}", "--ids=integer")
    assert "has hashes" in partition(tmp_path, f"--edges=edges.{form}").stderr
    gf.partition(tmp_path / "from-python", edges=tuple(edges.T.astype(str)))
    for folder in ("parts", "from-python"):
        with gf.open(tmp_path / folder) as graph:
            found = [list(graph.ids().decode(ends)) for ends in edges_of(graph)]
        assert found == edges.T.astype(str).tolist()
