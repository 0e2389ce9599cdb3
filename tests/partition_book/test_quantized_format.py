"""Features in 8 or 4 bits: a folder already written, damaged tables, and what `inspect` shows."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import graphfeed as gf
from support.folders import edited_json
from support.inspecting import inspect, text
from support.partitioning import manifest
from support.processes import graphfeed
from support.quantized import decode

# Written from these, which it holds exactly. That folder must never be written again.
FORMAT_2 = Path(__file__).parents[1] / "data" / "partitions_v2"
X = np.float32([[0.1, 0, -3], [0.7, 1, 0], [1e30, 0, 2], [0.7, 1, 90]])
W = np.float32([[1, 0.25, -1], [2, 0, 0], [3, 0.5, 5]])


def test_a_folder_of_format_2_opens_whole():
    assert manifest(FORMAT_2)["version"] == 2
    assert graphfeed("verify", FORMAT_2).returncode == 0
    with gf.open(FORMAT_2, servers=2) as graph:
        np.testing.assert_array_equal(graph.node_feature("x")[:].numpy(), X, strict=True)
        np.testing.assert_array_equal(graph.edge_feature("w")[:].numpy(), W, strict=True)
    np.testing.assert_array_equal(decode(FORMAT_2, "w", of_edges=True), W, strict=True)


def test_inspect_shows_values_and_stored_sizes():
    assert (np.float32(inspect(FORMAT_2, "--node=2")["features"]["x"]) == X[2]).all()
    assert inspect(FORMAT_2, "--edge=2")["features"]["w"] == W[2].tolist()
    assert inspect(FORMAT_2)["relations"][0]["features"][0]["stored_bits"] == 4
    shown = " ".join(text(FORMAT_2).split())
    assert "float32[3] in 8 bits 12 bytes" in shown
    assert "float32[3] in 4 bits 6 bytes" in shown


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"bits": 5}, "must have 8 or 4 bits"),
        ({"steps": [1, 1]}, "steps must have 3 finite float32 numbers"),
        ({"lowest": [1, 1, 1e39]}, "lowest must have 3 finite"),
        ({"zeroes": [1, 1, None]}, "zeroes must have 3 finite"),
        ({"highest": [1, 1, 1]}, "does not match its checksum"),
        ({"bits": 4}, "lists 6 bytes of part0/nodes0.feature0, where the graph needs 4"),
    ],
)
def test_a_damaged_table_is_named(tmp_path, change, complaint):
    folder = shutil.copytree(FORMAT_2, tmp_path / "parts")
    with edited_json(folder / "graph.json") as edited:
        edited["node_types"][0]["features"][0]["quantization"] |= change
    with pytest.raises(gf.DamagedDataError, match=complaint):
        gf.open(folder)
    assert complaint in graphfeed("verify", folder).stderr


def test_codes_are_refused_in_version_1(tmp_path):
    folder = shutil.copytree(FORMAT_2, tmp_path / "parts")
    with edited_json(folder / "graph.json") as edited:
        edited["version"] = 1
    with pytest.raises(gf.DamagedDataError, match="its features are those of version 2"):
        gf.open(folder)
