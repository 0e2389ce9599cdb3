"""`graphfeed verify` on files whose checksums are right and whose contents are not."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.folders import (
    array_names,
    copy_without,
    edited_array,
    edited_json,
    file_of,
    read_array,
    rewrite_in_format_1,
)
from support.processes import graphfeed

NAMES = ["aa", "ab", "ba", "bb", "é"]
ITEMS = [10, 20, 30, 2**40]
# Partition 1 has the items 30 and 2^40. Item 30's in-edges are 0, 1 and 2, and come first.
BUYS = (
    ["aa", "aa", "ba", "bb", "é", "ab", "aa", "bb"],
    [30, 30, 30, 2**40, 10, 10, 20, 20],
)


def write_shop(folder, **changes):
    shop = {
        "edges": {("user", "buys", "item"): BUYS},
        "node_ids": {"user": NAMES, "item": ITEMS},
        "node_features": {"item": {"price": np.arange(4.0)}},
        "assignment": {"user": [0, 1, 0, 1, 0], "item": [0, 0, 1, 1]},
    }
    gf.partition(folder, **shop | changes, parts=2)
    assert read_array(folder, "part1/edges0.ids", "i8").tolist() == [0, 1, 2, 3]
    return folder


@pytest.fixture
def format_1(tmp_path):
    rewrite_in_format_1(write_shop(tmp_path / "parts"))
    return tmp_path / "parts"


@pytest.fixture
def format_2(tmp_path):
    return write_shop(tmp_path / "parts", out_edges=True)


@pytest.fixture(params=["format_1", "format_2"])
def folder(request):
    return request.getfixturevalue(request.param)


def complaint(folder, *arguments):
    done = graphfeed("verify", folder, *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def put(position, value):
    return lambda array: np.put(array, position, value)


def swap(one, other):
    return lambda array: np.put(array, [one, other], array[[other, one]])


def repeat(position):
    return lambda array: np.put(array, position + 1, array[position])


@pytest.mark.parametrize(
    ("name", "dtype", "damage", "message"),
    [
        ("nodes1.ids", "i8", put(0, -1), "entry 0 is -1"),
        ("nodes1.ids", "i8", repeat(0), "comes after"),
        ("nodes1.ids", "i8", swap(0, 3), "comes after"),
        ("nodes0.ids", "i8", lambda ids: np.put(ids, ids.argmax(), 5), "is 5"),
        ("nodes1.by_id", "u4", put(3, 4), "entry 3 is out of range"),
        ("nodes1.by_id", "u4", swap(0, 1), "node 10 comes after node 20"),
        ("nodes1.by_id", "u4", repeat(2), "node 30 comes after node 30"),
        ("nodes0.string_offsets", "u8", put(0, 1), "does not start at 0"),
        ("nodes0.string_offsets", "u8", put(2, 1), "entry 1 is out of range"),
        ("nodes0.string_offsets", "u8", put(2, 2**63), "entry 1 is out of range"),
        ("nodes0.string_offsets", "u8", put(4, 9), "string 3 is not UTF-8"),
        ("nodes0.string_offsets", "u8", put(5, 9), "the offsets end at 9"),
        ("nodes0.strings", "u1", put(3, ord("a")), "string 1 repeats"),
        ("nodes0.strings", "u1", put(0, ord("c")), "string 1 is out of order"),
        ("nodes0.strings", "u1", put(9, 0xFF), "string 4 is not UTF-8"),
        ("part1/edges0.offsets", "u8", put(0, 1), "from 1 to 4"),
        ("part1/edges0.offsets", "u8", put(2, 3), "should from 0 to 4"),
        ("part1/edges0.offsets", "u8", put(1, 2**40), "entry 2 is below"),
        ("part0/edges0.offsets", "u8", put(1, 4), "not in order of source ID"),
        ("part1/edges0.sources", "u4", put(3, 5), "entry 3 is 5 (valid: below 5)"),
        ("part1/edges0.sources", "u4", swap(1, 2), "not in order of source ID"),
        ("part1/edges0.ids", "i8", put(2, 8), "entry 2 is 8"),
        ("part1/edges0.ids", "i8", put(2, -1), "valid: below 8"),
        ("part1/edges0.ids", "i8", repeat(2), "2 comes twice"),
        ("part0/edges0.ids", "i8", put(0, 3), "3 comes twice"),
        ("part1/edges0.ids", "i8", swap(2, 3), "does not map it back"),
    ],
)
def test_damaged_contents_are_named(folder, name, dtype, damage, message):
    check_named(folder, name, dtype, damage, message)


def check_named(folder, name, dtype, damage, message):
    with edited_array(folder, name, dtype) as array:
        damage(array)
    error = complaint(folder)
    assert f'"{file_of(folder, name)}"' in error
    assert name in error
    assert message in error


@pytest.mark.parametrize(
    ("damage", "message"),
    [(put(0, 8), "entry 0 is 8"), (repeat(0), "comes twice"), (swap(0, 3), "does not map it back")],
)
def test_format_1s_edges_by_id_are_checked(format_1, damage, message):
    check_named(format_1, "part1/edges0.by_id", "u8", damage, message)


@pytest.mark.parametrize(
    ("name", "dtype", "damage", "message"),
    [
        ("part1/edges0.by_id", "u4", put(0, 8), "does not map it back"),
        ("part1/edges0.by_id", "u4", repeat(0), "does not map it back"),
        ("part1/edges0.by_id", "u4", swap(0, 3), "does not map it back"),
        ("part1/edges0.id_set", "u2", swap(-1, -2), "its IDs do not rise"),
        ("part1/edges0.id_set", "u2", put(0, 1), "its IDs do not rise"),
        ("part1/edges0.id_set", "u2", put(-1, 5), "the second lacks 3"),
        ("part0/out0.offsets", "u8", put(0, 1), "from 1 to 5"),
        ("part0/out0.destinations", "u4", put(0, 4), "entry 0 is 4 (valid: below 4)"),
        ("part0/out0.destinations", "u4", put(0, 0), "has other ends among the in-edges"),
        ("part0/out0.ids", "i8", repeat(0), "comes twice"),
        ("part0/out0.ids", "i8", swap(0, 4), "has other ends among the in-edges"),
        ("part0/out0.ids", "i8", swap(1, 2), "out-edges are not in order of edge ID"),
    ],
)
def test_format_2s_own_arrays_are_checked(format_2, name, dtype, damage, message):
    check_named(format_2, name, dtype, damage, message)


@pytest.mark.parametrize(
    ("name", "dtype", "damage", "message"),
    [
        ("part0/edges3.nodes", "u2", swap(-1, -2), "its nodes do not rise"),
        ("part0/nodes0.relations", "u4", put(0, 7), "list 0 is not of the relations"),
        ("part0/nodes0.relation_offsets", "u8", put(1, 0), "is not of the relations"),
    ],
)
def test_the_lists_of_many_rare_relations_are_checked(tmp_path, name, dtype, damage, message):
    edges = {("a", f"r{i}", "a"): ([0, 1], [i, i + 20]) for i in range(20)}
    gf.partition(tmp_path, edges=edges)
    check_named(tmp_path, name, dtype, damage, message)


def test_parallel_edges_must_be_in_order_of_id(folder):
    is_format_1 = (folder / "part0/edges0.by_id.bin").exists()
    by_id = ("part0/edges0.by_id", "u8") if is_format_1 else ("part1/edges0.by_id", "u4")
    for name, dtype in (("part1/edges0.ids", "u8"), by_id):
        with edited_array(folder, name, dtype) as array:
            swap(0, 1)(array)
    error = complaint(folder)
    assert "part1/edges0.ids" in error
    assert "not in order of edge ID" in error


@pytest.mark.parametrize(
    ("manifest", "name"),
    [("graph.json", "nodes0.ids.bin"), ("part1/part.json", "part1/nodes1.feature0.bin")],
)
def test_a_wrong_recorded_size_is_named(format_1, manifest, name):
    with edited_json(format_1 / manifest) as content:
        content["files"][name]["bytes"] += 1
    error = complaint(format_1)
    assert f'{manifest}" is damaged: it records' in error
    assert name in error


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        (1, lambda _: "../nodes0.ids.bin", "has no place in a listed file"),
        (2, lambda offset: offset + 64, "has no place in a listed file"),
        (3, lambda size: size - 8, "bytes of part1/nodes1.feature0, where the graph needs 16"),
    ],
)
def test_a_wrong_piece_is_named(format_2, field, change, message):
    with edited_json(format_2 / "part1/part.json") as content:
        (piece,) = (each for each in content["pieces"] if each[0] == "nodes1.feature0")
        piece[field] = change(piece[field])
    error = complaint(format_2)
    assert "part1/part.json" in error
    assert message in error


def test_a_feature_lost_from_the_schema_is_noticed(folder):
    with edited_json(folder / "graph.json") as manifest:
        manifest["node_types"][1]["features"] = []
    assert "part0/nodes1.feature0" in complaint(folder)


def test_a_host_checks_the_partitions_that_it_has(folder, tmp_path):
    is_format_1 = (folder / "part0/edges0.by_id.bin").exists()
    folder = copy_without(folder, tmp_path / "share", 0)
    assert "lacks partitions: 0; copy them, or name those to check with --part" in complaint(folder)
    assert "part0/part.json" in complaint(folder, "--part", 0)
    assert "valid: 0 to 1" in complaint(folder, "--part", 2)
    assert "intact; partitions not checked: 0\n" in graphfeed("verify", "--part", 1, folder).stdout

    # In format 1, this run's IDs are of the absent partition's edges, and now one claims one here.
    with edited_array(folder, "part1/edges0.by_id", "u8" if is_format_1 else "u4") as by_id:
        by_id[0] = 7
    assert "part1/edges0.by_id" in complaint(folder, "--part", 1)
    assert graphfeed("verify", folder, "--no-parts").returncode == 0


@pytest.mark.parametrize("seed", range(6))
def test_what_the_partitioner_writes_is_intact(tmp_path, seed):
    options = {"parts": 1 + seed, "undirected": seed % 2 == 0, "out_edges": seed % 3 == 0}
    gf.partition(tmp_path, **graphs.random_typed(seed), **options)
    arrays = len(array_names(tmp_path))
    assert graphfeed("verify", tmp_path).stdout == f"all {arrays} arrays are intact\n"
    assert graphfeed("verify", tmp_path, "--part", seed).returncode == 0
