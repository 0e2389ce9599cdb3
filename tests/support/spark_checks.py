"""Compares what Spark has written with what one machine writes."""

import json
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import graphfeed as gf
import graphfeed.spark
from support import folders, processes


def write_files(folder, columns, files=3):
    """Write the columns as Parquet files, keeping the order of the rows."""
    folder.mkdir()
    table = pa.table(columns)
    cuts = np.linspace(0, len(table), files + 1).astype(int)
    for number in range(files):
        pq.write_table(table[cuts[number] : cuts[number + 1]], folder / f"part-{number}.parquet")
    return folder


def contents(folder):
    """Return a folder's contents, without the IDs of the graph and of the partitioning."""
    manifest = json.loads((folder / "graph.json").read_text())
    for key in ("graph_id", "partitioning_id", "files", "pieces"):
        del manifest[key]
    return manifest, folders.all_arrays(folder)


def check_equal(folder, expected):
    verified = processes.graphfeed("verify", folder)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    (manifest, arrays), (wanted, wanted_arrays) = contents(folder), contents(expected)
    assert manifest == wanted
    assert [
        name for name in arrays | wanted_arrays if arrays.get(name) != wanted_arrays.get(name)
    ] == []


def check_as_on_one_machine(tmp_path, *data, on_spark=None, **options):
    """Compare both folders, and return Spark's warnings. `on_spark` overrides arguments."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        expected = gf.partition(tmp_path / "one", *data, **options)
        warnings.simplefilter("always", UserWarning)
        summary = graphfeed.spark.partition(tmp_path / "spark", *data, **options | (on_spark or {}))
    check_equal(tmp_path / "spark", tmp_path / "one")
    counts = [(each.nodes, each.edges, each.cut_edges) for each in (summary, expected)]
    assert counts[0] == counts[1]
    assert not list(tmp_path.glob(".*"))
    return [str(each.message) for each in caught]


def shop(tmp_path, users=300, items=200, edges=4000):
    """A typed graph's tables, as the arguments of partition()."""
    rng = np.random.default_rng(0)
    names = np.array([f"u\N{LATIN SMALL LETTER E WITH ACUTE}{i}" for i in rng.permutation(users)])
    codes = rng.choice(1 << 50, items, replace=False)
    tables = {
        "user": {
            "id": names,
            "x": list(rng.random((users, 4), np.float32)),
            "city": np.sort(rng.choice(["Oslo", "Lima", "Pune", "Kyiv"], users))[::-1],
            "train_mask": rng.random(users) < 0.3,
        },
        "item": {"id": codes, "city": rng.choice(["Oslo", "Baku"], items)},
        "buys": {
            "src": rng.choice(names, edges),
            "dst": rng.choice(codes, edges),
            "at": rng.integers(0, 1 << 40, edges).astype("datetime64[us]"),
            "price": rng.random(edges),
        },
        "knows": {"src": rng.choice(names, edges), "dst": rng.choice(names[:9], edges)},
    }
    paths = {name: write_files(tmp_path / name, columns) for name, columns in tables.items()}
    return {
        "nodes": {kind: paths[kind] for kind in ("user", "item")},
        "edges": {
            ("user", "buys", "item"): paths["buys"],
            ("user", "knows", "user"): paths["knows"],
        },
    }


def frame_of(spark, folder):
    """Read a folder as a DataFrame with a Spark partition for each file, in order."""
    first, *rest = (spark.read.parquet(str(path)) for path in sorted(folder.iterdir()))
    for frame in rest:
        first = first.union(frame)
    return first
