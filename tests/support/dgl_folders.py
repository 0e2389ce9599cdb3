"""The DistDGL graphs of tests/data/distdgl, and ways to compare and to change them."""

import json
import shutil
import struct
import zipfile

import numpy as np
import torch

import graphfeed as gf
from support.jobs import ROOT

FIXTURES = ROOT / "tests/data/distdgl"
GRAPHBOLT = "fused_csc_sampling_graph.pt"
TENSOR_MAGIC = struct.pack("<Q", 0xDD5E40F096B4A13F)
COO_MAGIC = struct.pack("<Q", 0xDD61FFD305DFF127)


def config_of(folder):
    (config,) = folder.glob("*.json")
    return config


def copy(name, into):
    return config_of(shutil.copytree(FIXTURES / name, into / name))


def edit_config(config, change):
    content = json.loads(config.read_text())
    change(content)
    config.write_text(json.dumps(content))


def keep_only_graphbolt(config):
    """Convert the folder to the form that DGL 2.5 writes."""

    def change(content):
        for part in range(content["num_parts"]):
            (config.parent / content[f"part-{part}"].pop("part_graph")).unlink()

    edit_config(config, change)


def replace_member(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in members.items():
            archive.writestr(each, change(data) if each.split("/", 1)[1] == name else data)


def flat_tensors(data):
    """Writable views of a file's flat int64 tensors, each with the three bytes before it."""
    start = -1
    while (start := data.find(TENSOR_MAGIC, start + 1)) >= 0:
        dimensions, kind, bits, _, count = struct.unpack_from("<iBBHq", data, start + 24)
        if (dimensions, kind, bits) == (1, 0, 64):
            yield bytes(data[start - 3 : start]), np.frombuffer(data, "<i8", count, start + 48)


def graph_columns(data):
    """Return the matrix's three tensors and the two ID columns of a graph.dgl with one layout."""
    tensors = list(flat_tensors(data))
    # Two schemas of three tensors come first.
    rows, columns, order = (values for _, values in tensors[6:9])
    nodes, edges = (values for key, values in tensors if key == b"_ID")
    return {"rows": rows, "columns": columns, "order": order, "nodes": nodes, "edges": edges}


def write_untyped(into, nodes, sources, destinations, edge_ids):
    """Gives a graph of one partition and no features, made by stretching a fixture's graph.dgl."""
    config = copy("homo_2p", into)
    part = config.parent / "part0"
    data = (part / "graph.dgl").read_bytes()

    def tensor(values):
        return (
            TENSOR_MAGIC
            + struct.pack("<QiiiBBHqq", 0, 1, 0, 1, 0, 64, 1, len(values), 8 * len(values))
            + np.asarray(values, "<i8").tobytes()
        )

    with open(part / "graph.dgl", "wb") as file:
        file.write(data[: data.index(COO_MAGIC)] + COO_MAGIC + struct.pack("<qq", nodes, nodes))
        file.writelines(map(tensor, (sources, destinations, [])))
        file.write(struct.pack("<2xQq", 1, nodes))
        for ids in (np.arange(nodes), edge_ids):
            file.writelines([struct.pack("<QQQ3s", 1, 1, 3, b"_ID"), tensor(ids)])
    for name in ("node_feat.dgl", "edge_feat.dgl"):
        shutil.copy(FIXTURES / "tiny_csc/part0/edge_feat.dgl", part / name)
    edges = len(edge_ids)
    counts = {"num_parts": 1, "num_nodes": nodes, "num_edges": edges}
    maps = {"node_map": {"_N": [[0, nodes]]}, "edge_map": {"_N:_E:_N": [[0, edges]]}}
    edit_config(config, lambda content: content.update(counts | maps))
    return config


def _check_features(stored, read, stem, count):
    paths = stem.parent.glob(f"{stem.name}.*.npy")
    expected = {path.name.split(".")[1]: np.load(path) for path in paths}
    assert {feature["name"] for feature in stored["features"]} == set(expected)
    for name, values in expected.items():
        rows = read(name)[range(count)]
        rows = rows.view(torch.int16) if rows.dtype == torch.bfloat16 else rows
        values = values.astype(np.uint8) if values.dtype == bool else values
        np.testing.assert_array_equal(rows.numpy(), values, strict=True)


def check_import(folder, expected, same_edge_ids=True):
    """Compares a partition folder, read through a server, with a fixture's expected/."""
    nodes = json.loads((expected / "nodes.json").read_text())
    manifest = json.loads((folder / "graph.json").read_text())
    with gf.open(folder, num_samplers=1) as graph:
        assert graph.typed == (list(nodes) != ["_N"])
        assert len(graph.node_types) == len(nodes)
        assert len(graph.edge_types) == len(list(expected.glob("*.csv")))
        for position, kind in enumerate(graph.node_types):
            name = kind if graph.typed else "_N"
            count, sizes = nodes[name]["count"], nodes[name]["per_partition"]
            assert graph.num_nodes(kind) == count
            stored = manifest["node_types"][position]
            assert np.diff(stored["partition_starts"]).tolist() == sizes
            owners = np.repeat(range(len(sizes)), sizes)
            stored_ids = np.fromfile(folder / f"nodes{position}.ids.bin", np.int64)
            assert owners[stored_ids].tolist() == owners.tolist()
            _check_features(
                stored,
                lambda feature, kind=kind: graph.node_feature(feature, kind),
                expected / name,
                count,
            )
        for relation, stored in zip(graph.edge_types, manifest["relations"], strict=True):
            stem = expected / "__".join(relation if graph.typed else ("_N", "_E", "_N"))
            table = np.loadtxt(f"{stem}.csv", np.int64, delimiter=",", skiprows=1, ndmin=2)
            assert graph.num_edges(relation) == len(table)
            ends = torch.stack(graph.find_edges(table[:, 0], relation), 1).tolist()
            arrange = list if same_edge_ids else sorted
            assert arrange(ends) == arrange(table[:, 1:].tolist())
            _check_features(
                stored,
                lambda feature, key=relation: graph.edge_feature(feature, key),
                stem,
                len(table),
            )
