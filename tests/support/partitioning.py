"""Runs `graphfeed partition` in a folder, and reads its result back through a server."""

import json

import numpy as np
import torch

import graphfeed as gf
from support.folders import all_arrays
from support.processes import graphfeed


def partition(folder, *arguments, parts=2, out="parts", **options):
    return graphfeed("partition", "--parts", parts, "--out", out, *arguments, cwd=folder, **options)


def succeed(folder, *arguments, **options):
    done = partition(folder, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(folder, *arguments, **options):
    done = partition(folder, *arguments, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert not (folder / "parts").exists()
    return done.stderr


def write(folder, **files):
    """Write a file for each keyword. The last underscore of a name stands for its dot."""
    for name, content in files.items():
        path = folder / ".".join(name.rsplit("_", 1))
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def edges_of(graph, relation=None):
    return torch.stack(graph.find_edges(range(graph.num_edges(relation)), relation)).tolist()


def stored_edges(folder):
    with gf.open(folder / "parts") as graph:
        return edges_of(graph)


def rows_of(folder, name, of_edges=False, owner=None):
    """Return a feature's rows in order of ID, with None for NaN."""
    with gf.open(folder, num_samplers=0) as graph:
        if of_edges:
            rows = graph.edge_feature(name, owner)[:].numpy()
        else:
            rows = graph.node_feature(name, owner)[graph.node_ids(owner)].numpy()
    return np.where(rows == rows, rows, None).tolist()


def manifest(folder):
    return json.loads((folder / "graph.json").read_text())


def fingerprint(folder):
    """Equal for folders that hold the same graph, features and assignment."""
    of_the_run = {"partitioning_id", "graph_version", "files", "pieces"}
    arrays = {name: hash(content) for name, content in all_arrays(folder).items()}
    return {key: value for key, value in manifest(folder).items() if key not in of_the_run}, arrays


def contents(folder):
    return {
        path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("*")
    }
