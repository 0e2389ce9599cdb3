"""`graphfeed verify` on files whose checksums are right and whose contents are not."""

import numpy as np
import pytest

import graphfeed as gf
from support import graphs
from support.folders import copy_without, edited_array, edited_json
from support.processes import graphfeed

NAMES = ["aa", "ab", "ba", "bb", "é"]
ITEMS = [10, 20, 30, 2**40]
# Partition 1 has the items 30 and 2^40. Item 30's in-edges are 0, 1 and 2, and come first.
BUYS = (
    ["aa", "aa", "ba", "bb", "é", "ab", "aa", "bb"],
    [30, 30, 30, 2**40, 10, 10, 20, 20],
)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify") / "parts"
    gf.partition(
        folder,
        edges={("user", "buys", "item"): BUYS},
        node_ids={"user": NAMES, "item": ITEMS},
        node_features={"item": {"price": np.arange(4.0)}},
        parts=2,
        assignment={"user": [0, 1, 0, 1, 0], "item": [0, 0, 1, 1]},
    )
    assert np.fromfile(folder / "part1/edges0.ids.bin", "i8").tolist() == [0, 1, 2, 3]
    return folder


@pytest.fixture
def folder(intact, tmp_path):
    return copy_without(intact, tmp_path / "parts")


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
        ("nodes1.ids.bin", "i8", put(0, -1), "entry 0 is -1"),
        ("nodes1.ids.bin", "i8", repeat(0), "comes after"),
        ("nodes1.ids.bin", "i8", swap(0, 3), "comes after"),
        ("nodes0.ids.bin", "i8", lambda ids: np.put(ids, ids.argmax(), 5), "is 5"),
        ("nodes1.by_id.bin", "u4", put(3, 4), "entry 3 is out of range"),
        ("nodes1.by_id.bin", "u4", swap(0, 1), "node 10 comes after node 20"),
        ("nodes1.by_id.bin", "u4", repeat(2), "node 30 comes after node 30"),
        ("nodes0.string_offsets.bin", "u8", put(0, 1), "does not start at 0"),
        ("nodes0.string_offsets.bin", "u8", put(2, 1), "entry 1 is out of range"),
        ("nodes0.string_offsets.bin", "u8", put(2, 2**63), "entry 1 is out of range"),
        ("nodes0.string_offsets.bin", "u8", put(4, 9), "string 3 is not UTF-8"),
        ("nodes0.string_offsets.bin", "u8", put(5, 9), "the offsets end at 9"),
        ("nodes0.strings.bin", "u1", put(3, ord("a")), "string 1 repeats"),
        ("nodes0.strings.bin", "u1", put(0, ord("c")), "string 1 is out of order"),
        ("nodes0.strings.bin", "u1", put(9, 0xFF), "string 4 is not UTF-8"),
        ("part1/edges0.offsets.bin", "u8", put(0, 1), "from 1 to 4"),
        ("part1/edges0.offsets.bin", "u8", put(2, 3), "should from 0 to 4"),
        ("part1/edges0.offsets.bin", "u8", put(1, 2**40), "entry 2 is below"),
        ("part0/edges0.offsets.bin", "u8", put(1, 4), "not in order of source ID"),
        ("part1/edges0.sources.bin", "u4", put(3, 5), "entry 3 is 5 (valid: below 5)"),
        ("part1/edges0.sources.bin", "u4", swap(1, 2), "not in order of source ID"),
        ("part1/edges0.ids.bin", "i8", put(2, 8), "entry 2 is 8"),
        ("part1/edges0.ids.bin", "i8", put(2, -1), "valid: below 8"),
        ("part1/edges0.ids.bin", "i8", repeat(2), "2 comes twice"),
        ("part0/edges0.ids.bin", "i8", put(0, 3), "3 comes twice"),
        ("part1/edges0.ids.bin", "i8", swap(2, 3), "does not map it back"),
        ("part1/edges0.by_id.bin", "u8", put(0, 8), "entry 0 is 8"),
        ("part1/edges0.by_id.bin", "u8", repeat(0), "comes twice"),
        ("part1/edges0.by_id.bin", "u8", swap(0, 3), "does not map it back"),
    ],
)
def test_damaged_contents_are_named(folder, name, dtype, damage, message):
    with edited_array(folder, name, dtype) as array:
        damage(array)
    error = complaint(folder)
    assert f'"{folder / name}"' in error
    assert message in error


def test_parallel_edges_must_be_in_order_of_id(folder):
    for name in ("part1/edges0.ids.bin", "part0/edges0.by_id.bin"):
        with edited_array(folder, name, "u8") as array:
            swap(0, 1)(array)
    error = complaint(folder)
    assert "part1/edges0.ids.bin" in error
    assert "not in order of edge ID" in error


@pytest.mark.parametrize(
    ("manifest", "name"),
    [("graph.json", "nodes0.ids.bin"), ("part1/part.json", "part1/nodes1.feature0.bin")],
)
def test_a_wrong_recorded_size_is_named(folder, manifest, name):
    with edited_json(folder / manifest) as content:
        content["files"][name]["bytes"] += 1
    error = complaint(folder)
    assert f'{manifest}" is damaged: it records' in error
    assert name in error


def test_a_feature_lost_from_the_schema_is_noticed(folder):
    with edited_json(folder / "graph.json") as manifest:
        manifest["node_types"][1]["features"] = []
    assert "part0/nodes1.feature0.bin" in complaint(folder)


def test_a_host_checks_the_partitions_that_it_has(intact, tmp_path):
    folder = copy_without(intact, tmp_path / "parts", 0)
    assert "lacks partitions: 0; copy them, or name those to check with --part" in complaint(folder)
    assert "part0/part.json" in complaint(folder, "--part", 0)
    assert "valid: 0 to 1" in complaint(folder, "--part", 2)
    assert "intact; partitions not checked: 0\n" in graphfeed("verify", "--part", 1, folder).stdout

    # The IDs of this run belong to edges of the absent partition, and now one claims an edge here.
    with edited_array(folder, "part1/edges0.by_id.bin", "u8") as by_id:
        by_id[0] = 7
    assert "part1/edges0.by_id.bin" in complaint(folder, "--part", 1)
    assert graphfeed("verify", folder, "--no-parts").returncode == 0


@pytest.mark.parametrize("seed", range(6))
def test_what_the_partitioner_writes_is_intact(tmp_path, seed):
    gf.partition(tmp_path, **graphs.random_typed(seed), parts=1 + seed, undirected=seed % 2 == 0)
    arrays = len(list(tmp_path.rglob("*.bin")))
    assert graphfeed("verify", tmp_path).stdout == f"all {arrays} arrays are intact\n"
    assert graphfeed("verify", tmp_path, "--part", seed).returncode == 0
