"""Exported tables, as NumPy and Arrow read them."""

import os

import numpy as np
import pyarrow.parquet
import pytest
import torch

import graphfeed as gf
from support import graphs, processes


def read(path):
    """The IDs as a list, and the rows as an array."""
    if path.suffix == ".npy":
        return np.load(path.with_suffix(".ids.npy")).tolist(), np.load(path)
    table = pyarrow.parquet.ParquetFile(path).read()
    values, shape = table["value"].combine_chunks(), [len(table)]
    while pyarrow.types.is_fixed_size_list(values.type):
        shape.append(values.type.list_size)
        values = values.flatten()
    return table["id"].to_pylist(), values.to_numpy(zero_copy_only=False).reshape(shape)


@pytest.fixture(params=["npy", "parquet"])
def path(request, tmp_path):
    return tmp_path / "new folder" / f"my.rows.{request.param}"


def test_every_dtype_and_shape_in_order_of_sparse_ids(serve, path):
    ids = np.random.default_rng(0).choice(2**62, 50, replace=False)
    graph = serve(edges=(ids[:1], ids[1:2]), node_ids=ids, parts=3, method="random", servers=2)
    for number, dtype in enumerate(
        ["bool", "int8", "uint16", "int64", "float16", "bfloat16", "float32", "float64"]
    ):
        shape = [(), (3,), (2, 3)][number % 3]
        rows = (torch.arange(50 * int(np.prod(shape))).view(50, *shape) % 11).to(
            getattr(torch, dtype)
        )
        table = graph.table(dtype, shape, dtype)
        table[ids] = rows
        table.export(path)
        found_ids, found = read(path)
        assert found_ids == sorted(ids)
        expected = (rows.float() if dtype == "bfloat16" else rows).numpy()[np.argsort(ids)]
        np.testing.assert_array_equal(found, expected, strict=True)
    assert len(os.listdir(path.parent)) == (2 if path.suffix == ".npy" else 1)


def test_string_ids(serve, path):
    names = ["zoë", "007", "a,b\n", "日本語のとても長い名前", "😀"]
    graph = serve(edges=(names[:-1], names[1:]), parts=2, method="random", servers=2)
    table = graph.table("lengths", dtype=torch.int64)
    table[graph.ids().encode(names)] = list(map(len, names))
    table.export(path)
    found_ids, found = read(path)
    assert dict(zip(found_ids, found, strict=True)) == {name: len(name) for name in names}


def test_a_table_of_several_blocks_can_be_a_feature_again(cluster, path, tmp_path):
    embedding = gf.Embedding(cluster, "wide", 4500)
    embedding.table.export(path)
    assert np.array_equal(read(path)[1], embedding.table[:])

    gf.partition(tmp_path / "parts", **graphs.numbered())
    done = processes.graphfeed("add-feature", tmp_path / "parts", f"--node-feature=learnt={path}")
    assert done.returncode == 0, done.stderr
    with gf.open(tmp_path / "parts") as graph:
        assert torch.equal(graph.node_feature("learnt")[:], embedding.table[:])


def test_a_type_without_nodes(serve, path):
    graph = serve(
        edges={("a", "r", "a"): ([0], [1]), ("a", "s", "b"): ([], [])}, num_nodes={"b": 0}
    )
    graph.table("none", 3, type="b").export(path)
    ids, rows = read(path)
    assert (ids, rows.shape) == ([], (0, 3))


def test_a_failure_leaves_the_earlier_file(numbered, path):
    table = numbered.table("rows", 2)
    table.export(path)
    before = {each: each.read_bytes() for each in path.parent.iterdir()}
    with pytest.raises(gf.InvalidArgumentError, match=r"\.npy or \.parquet"):
        table.export(path.with_suffix(".csv"))
    with pytest.raises(gf.OperatingSystemError, match="cannot create"):
        table.export(path / path.name)
    table.drop()
    with pytest.raises(gf.TableLostError):
        table.export(path)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == before
