"""Seeded graphs, as the arguments of gf.partition, and ways to compare batches."""

import dataclasses
import hashlib
import os
from pathlib import Path

import numpy as np
import pytest
import torch

SHARED_DATA = Path(
    os.environ.get("GRAPHFEED_TEST_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)
NUMBERED_NODES = 2000


def numbered(nodes=NUMBERED_NODES, degree=8, width=20):
    """Every value of a node's row is its ID, and its label is the ID's negative."""
    rng = np.random.default_rng(0)
    ids = np.arange(nodes)
    return {
        "edges": tuple(rng.integers(nodes, size=(2, nodes * degree))),
        "node_features": {
            "feat": np.repeat(ids[:, None], width, axis=1).astype(np.float32),
            "label": -ids,
            "even": ids % 2 == 0,
        },
    }


def numbered_loader(graph, seeds=range(NUMBERED_NODES), **options):
    defaults = {"fanouts": [3, 2], "batch_size": 50, "features": ["feat"], "labels": ["label"]}
    return graph.node_loader(seeds, **{**defaults, **options})


def check_numbered(batch):
    assert torch.equal(batch.node_ids[batch.seed_index], batch.seeds)
    assert torch.equal(batch.labels["label"], -batch.seeds)
    assert (batch.features["feat"] == batch.node_ids[:, None]).all()


def random_typed(seed, scale=1, relations=None):
    """A multigraph with sparse IDs, hubs, loops, and now and then an empty relation."""
    rng = np.random.default_rng(seed)
    node_ids = {}
    for kind in "abc"[: rng.integers(1, 4)]:
        count = scale * int(rng.choice([1, 5, 40, 300]))
        sparse = rng.random() < 0.5
        node_ids[kind] = (
            rng.choice(2**40, count, replace=False) if sparse else rng.permutation(count)
        )

    def ends(kind, count):
        return node_ids[kind][(rng.random(count) ** 3 * len(node_ids[kind])).astype(int)]

    edges = {}
    for index in range(relations or rng.integers(1, 6)):
        source, destination = map(str, rng.choice(list(node_ids), 2))
        count = scale * int(rng.choice([0, 7, 200, 1500], p=[0.1, 0.1, 0.4, 0.4]))
        edges[source, f"r{index}", destination] = (ends(source, count), ends(destination, count))
    return {
        "edges": edges,
        "node_ids": node_ids,
        "node_features": {
            kind: {
                "x": rng.standard_normal((len(ids), int(rng.integers(1, 70)))).astype(np.float16),
                "y": rng.integers(100, size=len(ids)),
            }
            for kind, ids in node_ids.items()
        },
        "edge_features": {
            relation: {"w": rng.standard_normal((len(sources), 3)).astype(np.float32)}
            for relation, (sources, _) in edges.items()
        },
    }


def _hash_into(hashed, value):
    if isinstance(value, torch.Tensor):
        hashed.update(f"{value.dtype} {value.shape}:".encode())
        if value.numel():
            hashed.update(value.flatten().view(torch.uint8).numpy().tobytes())
    elif dataclasses.is_dataclass(value):
        compared = (field.name for field in dataclasses.fields(value) if field.compare)
        _hash_into(hashed, {name: getattr(value, name) for name in compared})
    elif isinstance(value, dict):
        hashed.update(f"dict {list(value)}:".encode())
        _hash_into(hashed, list(value.values()))
    elif isinstance(value, list | tuple):
        hashed.update(f"{type(value).__name__} of {len(value)}:".encode())
        for item in value:
            _hash_into(hashed, item)
    else:
        hashed.update(f"{value!r};".encode())


def digest(value):
    """A hash of everything in a batch: names, dtypes, shapes and bytes."""
    hashed = hashlib.sha256()
    _hash_into(hashed, value)
    return hashed.hexdigest()


def tensor_bytes(value):
    if isinstance(value, torch.Tensor):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(tensor_bytes, value)) if isinstance(value, list) else 0


def digests(batches):
    return [digest(batch) for batch in batches]


def edges_of(batch, hop):
    """A hop of an untyped batch as (source, destination) IDs."""
    return list(map(tuple, batch.node_ids[batch.hops[hop].edge_index].T.tolist()))


def public_folder(name):
    if not (SHARED_DATA / name).is_dir():
        pytest.skip(f"the public graph {name} is not in {SHARED_DATA}")
    return SHARED_DATA / name


def public_graph(name):
    """One of the labelled public graphs, with the features that the examples expect."""
    import scipy.sparse

    folder = public_folder(name)
    label = np.load(folder / "labels.npy").astype(np.int64)
    features = {
        "feat": scipy.sparse.load_npz(folder / "features.npz").toarray().astype(np.float32),
        "label": label,
    }
    for split in ("train", "test"):
        features[f"{split}_mask"] = np.isin(
            np.arange(len(label)), np.load(folder / f"{split}_idx.npy")
        )
    edges = np.loadtxt(folder / "edges.csv", delimiter=",", skiprows=1, dtype=np.int64)
    return {"edges": edges.T, "node_features": features, "undirected": name == "facebook_pages"}
