"""What `import-dgl` finds besides the graph. tests/distdgl has it read gconstruct's own output."""

import json

import pyarrow.parquet
import pytest
import torch

import graphfeed as gf
from support import dgl_folders
from support.processes import graphfeed


def imported(config, out):
    done = graphfeed("import-dgl", config, "--out", out)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def config(tmp_path):
    return dgl_folders.copy("tiny_coo", tmp_path)


def first_type(config):
    """Its name, and each node's ID before partitioning."""
    return next(iter(torch.load(config.with_name("node_mapping.pt")).items()))


def write_map(config, kind, raw, numbers, names=("orig", "new")):
    """In two files, as a large one is."""
    (folder := config.parent / "raw_id_mappings" / kind).mkdir(parents=True)
    table = pyarrow.table(dict(zip(names, (raw, numbers), strict=True)))
    for number, part in enumerate([table[:2], table[2:]]):
        pyarrow.parquet.write_table(part, folder / f"part-{number:05}.parquet")


@pytest.mark.parametrize("names", [("orig", "new"), ("node_str_id", "node_int_id")])
def test_strings_are_kept_and_change_neither_the_ids_nor_the_graphs(config, tmp_path, names):
    kind, originals = first_type(config)
    imported(config, tmp_path / "without")
    numbers = list(range(len(originals)))[::-1]
    odd = [" a ", "NULL", "007", "é,\n"]
    raw = [odd[number] if number < len(odd) else f"n{number}" for number in numbers]
    write_map(config, kind, raw, numbers, names)
    assert "the nodes' strings" in imported(config, tmp_path / "with")
    assert graphfeed("verify", tmp_path / "with").returncode == 0
    expected = [raw[numbers.index(each)] for each in originals]
    with gf.open(tmp_path / "with") as graph, gf.open(tmp_path / "without") as plain:
        assert graph.graph_id == plain.graph_id
        assert graph.ids(kind).decode(range(len(raw))) == expected
        assert graph.node_feature("orig_id", kind)[expected].equal(originals)
        with pytest.raises(gf.InvalidArgumentError, match="zzz"):
            graph.ids(kind).encode(["zzz"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda raw, numbers: (raw[1:], numbers[1:]), "the raw IDs"),
        (lambda raw, numbers: ([raw[1], *raw[1:]], numbers), "the string in row"),
        (lambda raw, numbers: (raw, [-1, *numbers[1:]]), "the number in row 0"),
        (lambda raw, numbers: (raw, [1, *numbers[1:]]), "the number in row 1"),
        (lambda raw, numbers: ([None, *raw[1:]], numbers), "part-00000.parquet"),
    ],
)
def test_a_map_that_does_not_fit_is_left_out_with_the_cause(config, tmp_path, change, cause):
    kind, originals = first_type(config)
    numbers = list(range(len(originals)))
    write_map(config, kind, *change([f"n{each}" for each in numbers], numbers))
    (note,) = [
        line for line in imported(config, tmp_path / "out").splitlines() if "left out" in line
    ]
    assert cause in note
    with gf.open(tmp_path / "out") as graph:
        assert not graph.ids(kind).are_strings


def test_reverses_are_found_by_their_edges_and_not_by_their_names(tmp_path):
    config = dgl_folders.copy("hetero_4p", tmp_path)
    config.write_text(config.read_text().replace("rev_has_topic", "topic_of"))
    imported(config, tmp_path / "out")
    with gf.open(tmp_path / "out") as graph:
        assert graph.reverse_of("has_topic") == ("field", "topic_of", "paper")
        sizes = graph.partition_sizes()
    ranges = json.loads(config.read_text())
    assert sizes["paper"].tolist() == [end - start for start, end in ranges["node_map"]["paper"]]
    cites = ranges["edge_map"]["paper:cites:paper"]
    assert sizes["paper", "cites", "paper"].tolist() == [end - start for start, end in cites]


def test_if_stale_converts_once(config, tmp_path):
    runs = [graphfeed("import-dgl", config, "--out", tmp_path / "out", "--if-stale") for _ in "12"]
    assert [(each.returncode, "converting" in each.stderr) for each in runs] == [
        (0, True),
        (0, False),
    ]
    mixed = graphfeed("import-dgl", config, "--out", tmp_path / "out", "--if-stale", "--any-path")
    assert "excludes" in mixed.stderr
