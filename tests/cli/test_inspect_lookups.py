"""`graphfeed inspect --node` and `--edge`."""

import itertools
import re

import numpy as np
import pytest
import torch

import graphfeed as gf
from support.folders import copy_without, edited_json, rewrite_in_format_1
from support.inspecting import WRITES, inspect, text


@pytest.mark.parametrize(("kind", "row"), [("paper", 3), ("paper", 299), ("author", 1)])
def test_a_node_has_its_owner_neighbors_and_features(library, kind, row):
    arguments = (library.folder, "--type", kind, "--node", library.ids[kind][row])
    found = inspect(*arguments, "--limit", 10_000)
    assert found.items() >= library.node(kind, row).items()
    if kind == "paper":
        assert found["features"] == {
            name: rows[row].ravel().tolist() if rows.ndim > 1 else rows[row]
            for name, rows in library.features.items()
        }
    for key, end in (("in_edges", 1), ("out_edges", 0)):
        relations = [relation for relation in library.rows if relation[2 * end] == kind]
        for listed, relation in zip(found[key], relations, strict=True):
            expected = library.neighbors(relation, end, row)
            assert (tuple(listed["relation"]), listed["degree"]) == (relation, len(expected))
            assert sorted(listed["neighbors"], key=lambda each: each["edge_id"]) == expected
        for short, whole in zip(inspect(*arguments, "--limit", 2)[key], found[key], strict=True):
            assert short == {**whole, "neighbors": whole["neighbors"][:2]}
    shown = text(*arguments, "--limit", 10_000)
    for each in library.neighbors(WRITES, 1, row) if kind == "paper" else []:
        assert re.search(rf'\n"{each["string"]}" +{each["partition"]} +{each["edge_id"]}\n', shown)


@pytest.mark.parametrize("in_format_1", [False, True])
def test_an_edge_is_found_wherever_it_can_be(library, tmp_path, in_format_1):
    whole = copy_without(library.folder, tmp_path / "whole")
    if in_format_1:
        rewrite_in_format_1(whole)
    folder = copy_without(whole, tmp_path / "parts", 1, 3)
    tails, heads = library.rows[WRITES]
    # An edge for each owner, in each of the runs of IDs that format 1 gives the partitions.
    cases = {(edge // 125, library.owners["paper"][heads[edge]]): edge for edge in range(500)}
    assert len(cases) == 16
    for (run, owner), edge in cases.items():
        here = owner % 2 == 0
        assert inspect(folder, "--relation", "writes", "--edge", edge) == {
            "relation": list(WRITES),
            "id": edge,
            "partition": owner if here or (in_format_1 and run % 2 == 0) else None,
            "source": library.node("author", tails[edge]) if here else None,
            "destination": library.node("paper", heads[edge]) if here else None,
            "features": {"weight": library.weights[edge]} if here else None,
            "absent_partitions": [1, 3],
        }
    shown = text(library.folder, "--relation", ":".join(WRITES), "--edge", 7)
    assert f'"{library.ids["author"][tails[7]]}", in partition' in shown
    assert re.search(rf'"weight" +{library.weights[7]}\n', shown)


def test_values_of_every_dtype_and_categories(tmp_path):
    floats = [1.5, -0.1, 6e-8, 65504, float("inf"), float("-inf"), float("nan")]
    features = {
        str(dtype): torch.tensor([floats], dtype=dtype)
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
    }
    for dtype in map("".join, itertools.product("iu", "1248")):
        features[dtype] = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype)
    gf.partition(tmp_path, edges=([0], [0]), node_features={"kind": [[1, 0, -1]], **features})
    with edited_json(tmp_path / "graph.json") as manifest:
        manifest["node_types"][0]["features"][0]["categories"] = ["cat", "dog"]

    found = inspect(tmp_path, "--node", 0)["features"]
    assert found.pop("kind") == ["dog", "cat", -1]
    assert found == {
        name: [value if np.isfinite(float(value)) else str(value) for value in rows[0].tolist()]
        for name, rows in features.items()
    }
    assert inspect(tmp_path)["node_types"][0]["features"][0]["categories"] == ["cat", "dog"]
    assert '2: "cat", "dog"' in text(tmp_path)
