"""One graph, in every format and unit, and from every kind of frame."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import torch
from torch_geometric.data import Data

import graphfeed as gf
from support import processes
from support.partitioning import edges_of, fingerprint, rows_of, succeed, write

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def to_file(write):
    def save(table, path):
        write(table, path)
        return path

    return save


def to_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, max_chunksize=97)


def to_parts(table, path):
    """Each in a form of its own."""
    path.mkdir()
    pq.write_table(table[:50], path / "part-2.parquet", use_deprecated_int96_timestamps=True)
    pq.write_table(table[50:50], path / "part-3.parquet")
    pyarrow.feather.write_feather(table[50:].select(table.column_names[::-1]), path / "part-10")


def to_polars_text(table, path):
    path.write_bytes(gzip.compress(pl.from_arrow(table).write_csv(separator="\t").encode()))


def to_dataset(table, path):
    pq.write_table(table, path, row_group_size=100)
    return pyarrow.dataset.dataset(path)


FORMS = {
    "pandas' CSV": to_file(lambda table, path: as_pandas(table).to_csv(path)),
    "Polars' text": to_file(to_polars_text),
    "Parquet": to_file(lambda table, path: pq.write_table(table, path, row_group_size=64)),
    "Polars' Parquet": to_file(lambda table, path: pl.from_arrow(table).write_parquet(path)),
    "Feather": to_file(pyarrow.feather.write_feather),
    "Polars' IPC": to_file(lambda table, path: pl.from_arrow(table).write_ipc(path)),
    "IPC stream": to_file(to_stream),
    "parts": to_file(to_parts),
    "table": lambda table, _: table,
    "reader": lambda table, _: table.to_reader(max_chunksize=33),
    "dataset": to_dataset,
    "pandas": lambda table, _: as_pandas(table),
    "Polars": lambda table, _: pl.from_arrow(table),
    "lazy Polars": lambda table, _: pl.from_arrow(table).lazy(),
}


def as_pandas(table):
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", FORMS)
def test_random_tables_give_one_graph(tmp_path, form, seed):
    rng = np.random.default_rng([seed, list(FORMS).index(form)])
    nodes, count = 80, int(rng.integers(300, 700))
    ids = np.sort(rng.choice(10**12, nodes, replace=False))
    if are_strings := seed % 2:
        ids = np.sort([rng.choice(["é", "a, b", 'q"q', "n"]) + str(each) for each in ids])
    ends, order = rng.integers(nodes, size=(2, count)), rng.permutation(nodes)
    seconds = rng.integers(-(10**9), 2 * 10**9, count)
    unit, zone = list(TICKS)[seed], rng.choice([None, "UTC", "America/Lima"])
    w = np.where(rng.random(count) < 0.2, np.nan, rng.integers(-999, 999, count) / 8)
    kinds, labels = rng.integers(-1, 3, count), rng.integers(-1, 5, nodes)
    texts = np.array(["blue", "dark red", "green"])
    kind = pa.array(texts[kinds], mask=kinds < 0)
    edges = {
        "when": pa.array(seconds * TICKS[unit], pa.timestamp(unit, zone)),
        "dst": ids[ends[1]],
        "w": pa.array(w, from_pandas=True),
        "src": ids[ends[0]],
        "kind": kind.dictionary_encode() if rng.random() < 0.5 else kind,
        "seen": seconds % 2 == 0,
    }
    rows = {"id": ids[order], "label": pa.array(labels[order], mask=labels[order] < 0)}
    save = FORMS[form]
    gf.partition(
        tmp_path / "parts",
        edges=save(pa.table(edges), tmp_path / "edges"),
        nodes=save(pa.table(rows), tmp_path / "nodes"),
    )
    with gf.open(tmp_path / "parts", num_samplers=0) as graph:
        found = [graph.ids().decode(each) if are_strings else each for each in edges_of(graph)]
        assert found == ids[ends].tolist()
        assert graph.node_feature("label")[graph.node_ids()].tolist() == labels.tolist()
        assert sorted(graph.edge_features()) == ["kind", "seen", "w", "when"]
        when = graph.edge_feature("when")
        assert when[:].tolist() == (seconds * TICKS[when.time_unit]).tolist()
        assert np.array_equal(graph.edge_feature("w")[:], w, equal_nan=True)
        assert graph.edge_feature("kind")[:].tolist() == kinds.tolist()
        assert graph.edge_feature("seen")[:].tolist() == edges["seen"].tolist()


def test_python_reads_what_the_command_does(tmp_path):
    write(
        tmp_path,
        e_csv="src,dst,w\nann,bo,1\nbo,cy,2\n",
        g_yaml="edges: [{relation: [a, to, a], table: e.csv, undirected: true}]",
    )
    for given, flags in [("g.yaml", ["g.yaml"]), ("e.csv", ["--edges=e.csv"])]:
        printed = succeed(tmp_path, *flags)
        summary = gf.partition(tmp_path / "python", tmp_path / given, parts=2)
        assert fingerprint(tmp_path / "python") == fingerprint(tmp_path / "parts")
        assert summary.notes[0].replace(f"{tmp_path}/", "") in printed


def test_arrays_go_beside_tables(tmp_path):
    edges = pl.DataFrame({"buyer": ["bo", "ann"], "bought": [1, 0]})
    gf.partition(
        tmp_path,
        edges={("user", "buys", "item"): edges, ("item", "like", "item"): ([0], [1])},
        node_ids={"user": ["bo", "ann"]},
        node_features={"user": {"x": torch.tensor([2, 1])}, "item": {"x": pd.DataFrame(np.eye(2))}},
        edge_features={"buys": {"w": [0.5, 2]}},
        assignment={"user": [0, 1], "item": [1, 0]},
        parts=2,
    )
    assert rows_of(tmp_path, "x", owner="user") == [1, 2]
    assert rows_of(tmp_path, "x", owner="item") == [[1, 0], [0, 1]]
    assert rows_of(tmp_path, "w", True, "buys") == [0.5, 2]


def test_a_long_pandas_frame_with_a_value_only_at_its_end(tmp_path):
    frame = pd.DataFrame({"src": np.arange(9000), "dst": 0, "kind": [None] * 8999 + ["last"]})
    gf.partition(tmp_path, edges=frame.sample(frac=1, random_state=0).sort_values("src"))
    assert rows_of(tmp_path, "kind", of_edges=True) == [-1] * 8999 + [0]


def test_a_column_of_mixed_objects_can_be_left_out(tmp_path):
    frame = pd.DataFrame({"src": [0, 1], "dst": 2, "junk": [1, "a"], "w": [5, 6]})
    gf.partition(tmp_path, edges=gf.Source(frame, features=["w"]))
    assert rows_of(tmp_path, "w", of_edges=True) == [5, 6]


def failing_reader():
    def batches():
        yield pa.record_batch({"src": [0], "dst": [1]})
        raise OSError("the warehouse hung up")

    schema = pa.schema({"src": pa.int64(), "dst": pa.int64()})
    return pa.RecordBatchReader.from_batches(schema, batches())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"edges": failing_reader()}, "the warehouse hung up"),
        (
            lambda: {"edges": pd.DataFrame({"src": [1, "a"], "dst": 0})},
            "cannot hold the column 'src'",
        ),
        (lambda: {"edges": gf.Source(pd.DataFrame([[1, 2]]), src=1)}, "numbers for names"),
        (lambda: {"edges": Path("s3://lake/edges")}, "a URL as a string"),
        (lambda: {"edges": gf.Source(np.eye(3))}, "a frame, a dataset or a path"),
        (lambda: {"edges": gf.Source("e.csv", id="x")}, "id=, which is for another table"),
        (lambda: {"edges": gf.Source("e.csv", dangling="skip")}, "valid: drop, error"),
        (lambda: {"edges": "e.csv", "nodes": "n.csv", "node_ids": [0]}, "either nodes or node_ids"),
        (lambda: {"data": "g.yaml", "nodes": "n.csv"}, "description of the graph or nodes"),
    ],
)
def test_a_mistake_in_python_is_named(tmp_path, make, message):
    with pytest.raises(gf.Error, match=message):
        gf.partition(tmp_path / "parts", **make())
    assert not (tmp_path / "parts").exists()


def test_what_python_leaves_out_or_takes_by_position_is_warned_of(tmp_path):
    ends = torch.tensor([[0, 1], [1, 0]])
    data = Data(
        edge_index=ends, edge_label_index=ends, edge_label=torch.ones(2), tf={}, num_nodes=2
    )
    with pytest.warns(UserWarning, match="'edge_label', 'edge_label_index', 'tf', which is left"):
        gf.partition(tmp_path, data)
    with gf.open(tmp_path, num_samplers=0) as graph:
        assert not graph.edge_features()
    series = pd.Series([5, 6], pd.Index([1, 0], name="paper"))
    with pytest.warns(UserWarning, match="has the index 'paper', and its rows go by position"):
        gf.partition(tmp_path, edges=ends, node_features={"x": series})
    with pytest.warns(UserWarning, match="two of Unicode's forms"):
        gf.partition(tmp_path, edges=(["Zo\u00eb"], ["Zoe\u0308"]))


@pytest.mark.parametrize(
    ("absent", "edges"),
    [
        (["pandas", "polars", "pyarrow"], "'e.csv'"),
        (["pandas", "pyarrow"], "__import__('polars').read_csv('e.csv')"),
    ],
)
def test_no_library_of_frames_is_needed(tmp_path, absent, edges):
    write(tmp_path, e_csv="src,dst\n4,5\n")
    code = f"""
        import sys
        sys.modules.update(dict.fromkeys({absent}))
        import graphfeed as gf
        gf.partition("parts", edges={edges})
    """
    subprocess.run(processes.python_command(code), cwd=tmp_path, check=True)
    with gf.open(tmp_path / "parts") as graph:
        assert edges_of(graph) == [[4], [5]]
