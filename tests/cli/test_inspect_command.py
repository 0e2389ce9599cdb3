"""`graphfeed inspect`: its figures against NumPy's, and its errors."""

import re

import numpy as np
import pytest

from support.folders import (
    all_arrays,
    array_names,
    copy_without,
    edited_array,
    edited_json,
    read_array,
    replace_array,
)
from support.inspecting import CITES, PARTS, WRITES, column, inspect, text
from support.processes import graphfeed


def test_partitions_are_measured_as_numpy_does(library):
    report = inspect(library.folder)
    traffic = library.traffic()
    papers, arrays = library.owners["paper"], all_arrays(library.folder)
    expected = {
        "nodes": np.bincount(np.concatenate(list(library.owners.values()))),
        "edges": traffic.sum(axis=1),
        "training_nodes": np.bincount(papers[library.features["train_mask"]]),
        "bytes": np.array(
            [
                sum(len(own) for name, own in arrays.items() if name.startswith(f"part{part}/"))
                for part in range(PARTS)
            ]
        ),
    }
    for key, values in expected.items():
        assert column(report["partitions"], key) == values.tolist()
        assert report["imbalance"][key] == pytest.approx(values.max() / values.mean())
    cut = traffic.sum(axis=1) - traffic.diagonal()
    assert column(report["partitions"], "cut_edges") == cut.tolist()
    assert report["traffic"] == {"group_size": 1, "edges": traffic.tolist()}
    assert report["cut_share"] == pytest.approx(cut.sum() / 2500)
    assert (report["nodes"], report["edges"], report["random_cut_share"]) == (390, 2500, 0.75)

    other = inspect(library.folder, "--train-mask", "held_out")["partitions"]
    held_out = np.bincount(papers[library.features["held_out"] > 0])
    assert column(other, "training_nodes") == held_out.tolist()
    nodes, edges = expected["nodes"][2], expected["edges"][2]
    assert re.search(rf"\n2 +{nodes} +{edges:,} .* {cut[2] / edges:.1%}\n", text(library.folder))


def test_the_schema_and_degrees(library):
    report = inspect(library.folder)
    assert column(report["node_types"], "string_ids") == [False, True]
    assert report["node_types"][0]["features"][0] == {
        "name": "x",
        "dtype": "float32",
        "row_shape": [2, 3],
        "categories": None,
    }
    reached = np.union1d(library.rows[CITES][1], library.rows[WRITES][1])
    assert column(report["node_types"], "nodes_without_in_edges") == [300 - len(reached), 90]
    for found, (relation, (_, heads)) in zip(
        report["relations"], library.rows.items(), strict=True
    ):
        assert (tuple(found["relation"]), found["edges"]) == (relation, len(heads))
        degrees = np.bincount(heads, minlength=len(library.ids[relation[2]]))
        figures = found["in_degree"]
        quantiles = np.quantile(degrees, [0, 0.5, 0.99, 1], method="inverted_cdf")
        assert [figures[key] for key in ("min", "median", "p99", "max")] == quantiles.tolist()
        assert figures["mean"] == pytest.approx(degrees.mean())
        assert figures["max_node"] == (
            library.node("paper", degrees.argmax()) if len(heads) else None
        )
        bins = np.bincount([int(degree).bit_length() for degree in degrees])
        assert figures["histogram"] == [
            {"min": 2**i // 2, "max": 2**i - 1, "nodes": nodes} for i, nodes in enumerate(bins)
        ]


def test_a_host_with_some_partitions_says_which_are_absent(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "some", 1, 2)
    whole, report = inspect(library.folder), inspect(folder, "--fanouts", 3, "--batch-size", 8)
    unknown = {"cut_edges": None, "training_nodes": None}
    assert report["absent_partitions"] == [1, 2]
    assert report["partitions"] == [
        each | unknown if each["partition"] in (1, 2) else each for each in whole["partitions"]
    ]
    traffic = library.traffic()
    assert report["traffic"]["edges"] == [traffic[0].tolist(), None, None, traffic[3].tolist()]
    assert report["cut_share"] == pytest.approx(
        1 - traffic.diagonal()[::3].sum() / traffic[::3].sum()
    )
    assert column(report["batch"]["by_host"], "host") == [0, 3]
    shown = text(folder, "--fanouts", "3,3")
    assert "Partitions not on this host: 1 to 2." in shown
    assert "Sizes are too low" in shown

    away = library.ids["paper"][library.owners["paper"] == 1][0]
    node = inspect(folder, "--type", "paper", "--node", away)
    assert (node["partition"], node["features"], node["in_edges"]) == (1, None, None)

    bare = copy_without(library.folder, tmp_path / "none", *range(PARTS))
    report = inspect(bare, "--html", tmp_path / "page.html")
    assert report["cut_share"] is None
    assert column(report["node_types"], "nodes_without_in_edges") == [None, None]
    assert column(report["relations"], "in_degree") == [None] * 3
    assert re.search(r" 2,000( +-){5}\n", text(bare))
    assert "no host has" in graphfeed("inspect", bare, "--fanouts", 3).stderr


def test_wide_indexes_change_only_the_bytes(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "parts")
    with edited_json(folder / "graph.json") as manifest:
        manifest["index_bytes"] = 8
    for name in filter(re.compile(r"^nodes.*by_id|sources").search, array_names(folder)):
        replace_array(folder, name, read_array(folder, name, "u4").astype("u8"))
    assert graphfeed("verify", folder).returncode == 0
    narrow, wide = (inspect(each, "--fanouts", "-1,2") for each in (library.folder, folder))
    assert wide["bytes"] == narrow["bytes"] + 4 * 2500
    assert (wide["traffic"], wide["batch"]) == (narrow["traffic"], narrow["batch"])
    node = ("--type", "paper", "--node", library.ids["paper"][0])
    assert inspect(folder, *node) == inspect(library.folder, *node)


def test_damage_is_never_a_crash_and_names_its_file(library, tmp_path):
    folder = copy_without(library.folder, tmp_path / "parts")
    modes = [
        ("--fanouts", "3,3"),
        ("--type", "author", "--node", library.ids["author"][0]),
        ("--relation", "writes", "--edge", 0),
    ]
    noticed = set()
    for name in filter(re.compile(r"nodes|part0/edges1").match, array_names(folder)):
        intact = read_array(folder, name, "u1")
        with edited_array(folder, name, "u1") as array:
            array[:] = 0x7F
        for mode in modes:
            done = graphfeed("inspect", folder, *mode)
            assert done.returncode in (0, 1)
            if done.returncode == 1:
                assert name in done.stderr
                noticed.add(name.split(".")[1])
        replace_array(folder, name, intact)
    assert noticed >= {"ids", "by_id", "strings", "string_offsets", "offsets", "sources"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--train-mask x", 'no node mask "x" (valid: "train_mask", "held_out")'),
        ("--node 5", "--type: the graph has several node types"),
        ("--node 5 --type paper", 'there is no "paper" node "5" (valid: 300 IDs from'),
        ("--node 5 --type author", 'there is no "author" node "5"'),
        ("--edge 0 --relation cites", "is ambiguous"),
        ("--edge 500 --relation writes", "(valid: 0 to 499)"),
        ("--edge 0 --relation paper:cites:author", "(valid: none)"),
        ("--type paper", "--type needs --node or --fanouts"),
        ("--fanouts 3,-2", "--fanouts has -2"),
        ("--fanouts 3 --batch-size 0", "--batch-size is 0"),
        ("--fanouts 3 --layout tree", '--layout is "tree"'),
        ("--fanouts 3 --features x,y", 'no node feature "y"'),
        ("--fanouts 3 --num-hosts 5", "--num-hosts is 5"),
        ("--batch-size 3", "requires --fanouts"),
        ("--html missing/page.html", 'cannot write "missing/page.html"'),
    ],
)
def test_mistakes_are_named(library, tmp_path, arguments, message):
    done = graphfeed("inspect", library.folder, *arguments.split(), cwd=tmp_path)
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert message in done.stderr
