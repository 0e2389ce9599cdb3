"""The partition format: folders already written, damaged ones, and very large ones."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import folders, graphs
from support.processes import graphfeed

FORMAT_1 = Path(__file__).parents[1] / "data" / "partitions_v1"
KNOWS, BUYS = ("user", "knows", "user"), ("user", "buys", "item")
# What FORMAT_1 was written from. That folder must never be written again.
FORMAT_1_GRAPH = {
    "edges": {KNOWS: ([0, 1, 1, 3, 3], [1, 2, 2, 3, 0]), BUYS: ([0, 2, 2], [2**40, 7, 2**40])},
    "node_ids": {"item": [2**40, 7]},
    "node_features": {
        "user": {
            "x": torch.arange(16).view(4, 2, 2).bfloat16(),
            "train": np.array([1, 0, 1, 1], dtype=bool),
        },
        "item": {"price": np.array([9.5, 0.25])},
    },
    "edge_features": {BUYS: {"count": np.array([3, 1, 2], dtype=np.int16)}},
    "undirected": True,
    "parts": 3,
    "assignment": {"user": [0, 2, 2, 0], "item": [2, 0]},
}


def test_a_folder_of_format_1_opens_whole():
    assert graphfeed("verify", FORMAT_1).returncode == 0
    with gf.open(FORMAT_1, servers=2) as graph:
        assert graph.edge_types == [KNOWS, BUYS, ("item", "rev_buys", "user")]
        for relation, ends in FORMAT_1_GRAPH["edges"].items():
            assert [
                each.tolist() for each in graph.find_edges(range(len(ends[0])), relation)
            ] == list(ends)
        for kind, ids in {"user": range(4), "item": [2**40, 7]}.items():
            for name, rows in FORMAT_1_GRAPH["node_features"][kind].items():
                assert graphs.digest(graph.node_feature(name, kind)[ids]) == graphs.digest(
                    torch.as_tensor(rows)
                )
        assert graph.edge_feature("count", "rev_buys")[range(3)].tolist() == [3, 1, 2]
        (batch,) = graph.node_loader("train", fanouts=[-1], batch_size=3, edge_ids=True)
        assert batch.hops[0].edge_ids[KNOWS].tolist() == [5, 4, 1, 2, 9, 3, 8]


def test_strings_and_categories_of_format_1_open_whole():
    folder = FORMAT_1.with_name("strings_v1")
    assert graphfeed("verify", folder).returncode == 0
    with gf.open(folder) as graph:
        ends = [graph.ids().decode(each) for each in graph.find_edges([0, 1])]
        assert ends == [["zoë", "007"], ["007", "a,b"]]
        kind = graph.edge_feature("kind")
        assert [kind.categories[code] for code in kind[:]] == ["pays", "calls"]


def test_format_2_holds_what_format_1_did_under_the_same_graph_id(tmp_path):
    def contents(folder):
        return {
            path.relative_to(folder): path.read_bytes()
            if path.suffix == ".bin"
            else json.loads(path.read_text()) | {"partitioning_id": None}
            for path in folder.rglob("*")
            if path.suffix in (".bin", ".json")
        }

    gf.partition(tmp_path, **FORMAT_1_GRAPH)
    folders.rewrite_in_format_1(tmp_path)
    assert contents(tmp_path) == contents(FORMAT_1)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "parts")


def test_verify_finds_one_flipped_bit_in_any_array(copy):
    arrays = [path for path in copy.rglob("*.bin") if path.stat().st_size]
    assert len(arrays) > 30
    for path in arrays:
        intact = path.read_bytes()
        path.write_bytes(intact[:-1] + bytes([intact[-1] ^ 1]))
        done = graphfeed("verify", copy)
        assert done.returncode == 1
        assert f'{path}" is damaged' in done.stderr
        path.write_bytes(intact)


def test_a_short_missing_or_foreign_file_is_named_on_opening(copy, tmp_path):
    os.truncate(copy / "part2/nodes1.feature0.bin", 3)
    with pytest.raises(
        gf.DamagedDataError,
        match=r'part2/nodes1.feature0.bin" is damaged: it is cut short: it has 3 bytes',
    ):
        gf.open(copy)
    (copy / "nodes0.ids.bin").unlink()
    with pytest.raises(gf.OperatingSystemError, match=r'nodes0.ids.bin": No such file'):
        gf.open(copy)
    gf.partition(tmp_path / "newer", **FORMAT_1_GRAPH)
    shutil.copytree(tmp_path / "newer/part0", copy / "part0", dirs_exist_ok=True)
    with pytest.raises(gf.DamagedDataError, match=r'part0/part.json": it comes from another run'):
        gf.open(copy)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "'graph_version' not found"),
        ('"version": 1', '"version": 3', "format version is 3, .* upgrade it"),
        ('"partitions": 3', '"partitions": 4', "one step per partition"),
        ('"partitions": 3', '"partitions": -3', "partitions must be a whole number"),
        ('"source_type": 1', '"source_type": 2', "source_type must be"),
        ('"bfloat16"', '"float8"', 'unknown dtype "float8"'),
        ('"typed": true', '"typed": false', "an untyped graph has one"),
        ('"relations"', '"relation"', "'relations' not found"),
        ("{", "", "parse error"),
    ],
)
def test_a_damaged_manifest_is_named(copy, old, new, message):
    (copy / "graph.json").write_text((copy / "graph.json").read_text().replace(old, new))
    with pytest.raises(gf.DamagedDataError, match=f'graph.json": .*{message}'):
        gf.open(copy)


def write_huge_folder(folder, in_edges, nodes, edges):
    """Only the entries that matter are written; the files are holes everywhere else."""
    gf.partition(folder, edges=([0], [0]), parts=2, assignment=[1])
    folders.rewrite_in_format_1(folder)
    manifest = json.loads((folder / "graph.json").read_text())
    manifest["index_bytes"] = 8
    manifest["node_types"][0] |= {"count": nodes, "partition_starts": [0, 0, nodes]}
    manifest["relations"][0] |= {"count": edges, "partition_starts": [0, 0, edges]}
    (folder / "graph.json").write_text(json.dumps(manifest))

    def write(name, length, entries):
        with open(folder / name, "wb") as file:
            file.truncate(8 * length)
            for position, value in entries.items():
                os.pwrite(file.fileno(), value.to_bytes(8, "little"), 8 * position)

    offsets, sources = {}, {}
    for node, (first, degree, listed) in in_edges.items():
        offsets |= {node: first, node + 1: first + degree}
        sources |= dict(enumerate(listed, first))
    same = {node: node for node in [*in_edges, *sources.values(), nodes - 1]}
    write("nodes0.ids.bin", nodes, same)
    write("nodes0.by_id.bin", nodes, same)
    write("part1/edges0.offsets.bin", nodes + 1, offsets)
    write("part1/edges0.sources.bin", edges, sources)
    write("part1/edges0.ids.bin", edges, {edge: edge for edge in sources})
    for part in range(2):
        write(f"part{part}/edges0.by_id.bin", edges // 2, {})


@pytest.mark.parametrize("servers", [1, 2])
def test_offsets_and_indexes_around_the_32_bit_limits(tmp_path, transport, servers):
    around = [2**31 - 1, 2**31, 2**32 - 1, 2**32]
    hub = 2**32 + 4
    in_edges = {
        2**31 - 1: (2**31 - 2, 4, around),
        2**32: (2**32 - 2, 4, around[::-1]),
        hub: (2**33, 2**32 + 2, []),
    }
    write_huge_folder(tmp_path, in_edges, nodes=2**32 + 8, edges=2**34)
    with gf.open(tmp_path, servers=servers) as graph:
        assert (graph.num_nodes(), graph.num_edges()) == (2**32 + 8, 2**34)
        (batch,) = graph.node_loader(
            list(in_edges), fanouts=[4], batch_size=3, edge_ids=True, transport=transport
        )
    assert graphs.edges_of(batch, 0) == [
        *((source, 2**31 - 1) for source in around),
        *((source, 2**32) for source in around[::-1]),
        *[(0, hub)] * 4,
    ]
    assert batch.hops[0].edge_ids[:8].tolist() == [
        *range(2**31 - 2, 2**31 + 2),
        *range(2**32 - 2, 2**32 + 2),
    ]
