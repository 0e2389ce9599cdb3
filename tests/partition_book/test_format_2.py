"""Format 2: a folder already written, and what a folder costs as its relations grow."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import graphfeed as gf
from support import folders, graphs, processes
from support.partitioning import manifest

SAMPLE = Path(__file__).parents[1] / "data" / "versions_v2"
RARE = [("user", f"r{number}", "item") for number in range(16)]
KNOWS = ("user", "knows", "user")
ITEMS = 1000 * np.arange(24)


def write_sample(folder):
    """What SAMPLE was written by. Once it is released, that folder must never be written again."""
    gf.partition(
        folder,
        edges={KNOWS: (["bo", "cy", "bo"], ["cy", "zoë", "zoë"])}
        | {key: (["cy"], ITEMS[[number]]) for number, key in enumerate(RARE)},
        node_ids={"user": ["bo", "cy", "zoë"], "item": ITEMS},
        node_features={"item": {"price": ITEMS / 8}},
        edge_features={KNOWS: {"since": np.int16([1, 2, 3])}},
        out_edges=True,
        parts=2,
        assignment={"user": [0, 1, 0], "item": np.arange(24) % 2},
    )
    gf.append(
        folder,
        edges={KNOWS: (["al"], ["cy"]), RARE[3]: (["al", "bo"], [5, 3000])},
        node_ids={"user": ["al"], "item": [5]},
        node_features={"item": {"price": [0.5]}},
        edge_features={KNOWS: {"since": np.int16([4])}},
    )
    gf.append(
        folder, remove_edges={KNOWS: [1]}, replace_node_features={"item": {"price": ([0], [9.0])}}
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_of_the_sample_opens_whole(version):
    assert processes.graphfeed("verify", SAMPLE).returncode == 0
    knows = {0: ("bo", "cy"), 1: ("cy", "zoë"), 2: ("bo", "zoë"), 3: ("al", "cy")}
    ids = {1: [0, 1, 2], 2: [0, 1, 2, 3], 3: [0, 2, 3]}[version]
    with gf.open(SAMPLE, servers=2, version=version, verify=True) as graph:
        users = graph.ids("user")
        assert users.encode(["bo", "cy", "zoë"]).tolist() == [0, 1, 2]
        assert graph.num_edges(KNOWS) == len(ids)
        ends = map(users.decode, graph.find_edges(ids, KNOWS))
        assert list(zip(*ends, strict=True)) == [knows[edge] for edge in ids]
        assert graph.edge_feature("since", KNOWS)[ids].tolist() == [edge + 1 for edge in ids]
        assert graph.out_degrees(["bo", "cy"], KNOWS).tolist() == [2, version < 3]
        prices = graph.node_feature("price", "item")
        assert prices[ITEMS].tolist() == [9 * (version == 3), *ITEMS[1:] / 8]
        assert version == 1 or prices[5] == 0.5
        batch = graph.sampler(fanouts=[-1], edge_ids=True).sample({"item": ITEMS})
        expected = {key: [0] for key in RARE} | {RARE[3]: [0] if version == 1 else [2, 0]}
        assert {key: batch.hops[0].edge_ids[key].tolist() for key in RARE} == expected


def test_the_partitioner_still_writes_the_sample(tmp_path):
    write_sample(tmp_path)
    assert folders.all_arrays(tmp_path) == folders.all_arrays(SAMPLE)
    unnamed = {"partitioning_id": None}
    assert manifest(tmp_path) | unnamed == manifest(SAMPLE) | unnamed


def test_verify_finds_one_flipped_bit_in_any_array(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "parts")
    gf.prune(folder, keep=1)
    of_each_kind = {name.split(".")[-1] + name[6:9]: name for name in folders.array_names(folder)}
    assert len(of_each_kind) > 15
    for name in of_each_kind.values():
        intact = folders.read_array(folder, name, "u1").tobytes()
        folders.overwrite(folder, name, intact[:-1] + bytes([intact[-1] ^ 1]))
        done = processes.graphfeed("verify", folder)
        assert done.returncode == 1
        assert name in done.stderr
        folders.overwrite(folder, name, intact)


def test_files_mappings_and_bytes_do_not_grow_with_the_relations(tmp_path):
    rng = np.random.default_rng(0)
    ends = rng.integers(20_000, size=(2, 200_000))
    costs = []
    for relations in (20, 1000):
        folder = tmp_path / str(relations)
        edges = {("a", f"r{i}", "a"): ends[:, i::relations] for i in range(relations)}
        gf.partition(folder, edges=edges, parts=2, method="random")
        files = [path for path in folder.rglob("*") if path.is_file()]
        with gf.open(folder, num_samplers=1) as graph:
            graphs.digest(graph.sampler(fanouts=[2]).sample({"a": range(9)}))
            family = processes.servers() + processes.samplers()
            maps = [
                Path(f"/proc/{each.pid}/maps").read_text().count(str(folder)) for each in family
            ]
        costs.append((len(files), maps, sum(path.stat().st_size for path in files)))
    few, many = costs
    assert many[:2] == few[:2]
    assert many[2] < 1.5 * few[2]
