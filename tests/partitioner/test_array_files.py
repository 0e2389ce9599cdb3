"""Parquet, NumPy's and SciPy's files."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import graphfeed as gf
from support.partitioning import edges_of, fingerprint, refusal, succeed, write


def test_parquet_tables(tmp_path):
    count = 70_000
    rng = np.random.default_rng(0)
    names = np.array([f"n{i:03}" for i in range(600)])
    ends, x = rng.integers(600, size=(2, count)), rng.random((600, 3), np.float32)
    (tmp_path / "edges").mkdir()
    edges = pa.table(
        {
            "when": pa.array(np.arange(count), pa.timestamp("ms")),
            "target": pa.DictionaryArray.from_arrays(ends[1].astype(np.int32), names),
            "source": pa.array(names[ends[0]], pa.large_string()),
            "odd": np.arange(count) % 2 == 1,
        }
    )
    pq.write_table(edges[:1001], tmp_path / "edges/part-0.parquet", row_group_size=300)
    pq.write_table(edges[1001:], tmp_path / "edges/part-1.parquet", compression="zstd")
    order = rng.permutation(600)
    nodes = {
        "id": names[order],
        "x": pa.array(list(x[order]), pa.list_(pa.float32())),
        "fixed": pa.FixedSizeListArray.from_arrays(x[order].ravel(), 3),
        "kind": np.where(order % 2, "odd", "even"),
    }
    pq.write_table(pa.table(nodes), tmp_path / "nodes.parquet")
    wide = {"a": order.astype(np.int8), "id": names[order], "b": x[order, 0]}
    pq.write_table(pa.table(wide), tmp_path / "wide.parquet")

    succeed(tmp_path, "--edges=edges", "--nodes=nodes.parquet", "--node-feature=w=wide.parquet")
    with gf.open(tmp_path / "parts") as graph:
        assert graph.ids().decode(range(600)) == names.tolist()
        assert edges_of(graph) == ends.tolist()
        assert graph.edge_feature("when")[:].tolist() == list(range(count))
        assert graph.edge_feature("odd")[:].tolist() == [False, True] * (count // 2)
        for name in ("x", "fixed"):
            assert np.array_equal(graph.node_feature(name)[:], x)
        assert graph.node_feature("kind")[:].tolist() == [0, 1] * 300
        expected = np.stack([np.arange(600).astype(np.int8), x[:, 0]], axis=1)
        assert np.array_equal(graph.node_feature("w")[:], expected)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"dst": [1, None]}, 'column "dst": row 1: a value is missing'),
        ({"dst": [1, 2.5]}, 'column "dst": row 1: 2.5 is not an ID'),
        ({"x": [[1], [1, 2]]}, 'column "x": row 1: its list differs in length'),
        ({"x": [[1], [None]]}, 'column "x": row 1: a value is missing'),
        ({"x": [{"a": 1}] * 2}, "is not supported; to leave the column out"),
    ],
)
def test_a_bad_parquet_column_is_named(tmp_path, columns, message):
    pq.write_table(pa.table({"src": [0, 1], "dst": [1, 2], **columns}), tmp_path / "e.parquet")
    error = refusal(tmp_path, "--edges=e.parquet")
    assert '"e.parquet"' in error
    assert message in error


def test_parquet_that_could_be_misread_is_refused(tmp_path):
    for name, kind in [("ms", pa.timestamp("ms")), ("plain", pa.int64())]:
        edges = {"src": [0], "dst": [1], "when": pa.array([1], kind)}
        pq.write_table(pa.table(edges), tmp_path / f"{name}.parquet")
    assert "times at only one of" in refusal(tmp_path, "--edges", "ms.parquet", "plain.parquet")
    pq.write_table(pa.table({"x": [0.5, 2], "__index_level_0__": [1, 0]}), tmp_path / "x.parquet")
    assert "looks like an index" in refusal(
        tmp_path, "--edges=ms.parquet", "--node-feature=x=x.parquet"
    )
    assert "give --id-column" in refusal(tmp_path, "--edges=ms.parquet", "--nodes=x.parquet")


def test_files_that_are_cut_short_are_named(tmp_path):
    pq.write_table(pa.table({"src": [0, 1], "dst": [1, 2]}), tmp_path / "e.parquet")
    scipy.sparse.save_npz(tmp_path / "e.npz", scipy.sparse.eye(3, format="csr"))
    for name, cause in [("e.parquet", "cannot be read as Parquet"), ("e.npz", "not a whole ZIP")]:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
        assert f'"{name}": it' in (error := refusal(tmp_path, "--edges", name))
        assert cause in error


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_sparse_matrices_as_edges_and_as_features(tmp_path, form):
    adjacency = scipy.sparse.random(50, 50, 0.02, form, rng=0)
    x = scipy.sparse.random(50, 30_000, 0.001, form, np.float32, rng=1)
    scipy.sparse.save_npz(tmp_path / "a.npz", adjacency)
    scipy.sparse.save_npz(tmp_path / "x.npz", x, compressed=False)
    succeed(tmp_path, "--edges=a.npz", "--node-feature=x=x.npz")
    entries = adjacency.tocoo()
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [entries.row.tolist(), entries.col.tolist()]
        assert np.array_equal(graph.edge_feature("weight")[:], entries.data)
        assert np.array_equal(graph.node_feature("x")[:], x.toarray())


def test_a_sparse_feature_with_an_entry_twice_is_refused(tmp_path):
    write(tmp_path, edges_csv="0,1\n")
    twice = scipy.sparse.coo_matrix(([1, 2], ([1, 1], [0, 0])), (2, 2))
    scipy.sparse.save_npz(tmp_path / "x.npz", twice)
    error = refusal(tmp_path, "--edges=edges.csv", "--node-feature=x=x.npz")
    assert "two entries at (1, 0)" in error


def test_arrays_in_any_order_and_in_an_archive(tmp_path):
    rng = np.random.default_rng(0)
    edges, x = rng.integers(3000, size=(2, 500)), rng.random((3000, 7, 11))
    gf.partition(tmp_path / "clean", edges=edges, node_features={"x": x})
    np.savez_compressed(tmp_path / "all.npz", edges=edges.astype(float), other=[1])
    np.save(tmp_path / "x.npy", np.asfortranarray(x.astype(">f8")))
    flags = ["--edges=all.npz", "--node-feature=x=x.npy"]
    assert '--member FILE=NAME (valid: "edges", "other")' in refusal(tmp_path, *flags)
    succeed(tmp_path, *flags, "--member=edges", parts=1)
    assert fingerprint(tmp_path / "parts") == fingerprint(tmp_path / "clean")
