"""Loaders whose batches the first release has pinned. Run it to print their digests as JSON."""

import hashlib
import json
import sys
import tempfile
import warnings

import numpy as np

import graphfeed as gf

NODES, EDGES = 6000, 60_000
USERS, ITEMS = 3000, 900
BUYS = ("user", "buys", "item")
BOUGHT_BY = ("item", "bought_by", "user")
FOLLOWS = ("user", "follows", "user")


def noise(stream, count, below):
    """SplitMix64, since NumPy does not promise that its generators stay the same."""
    values = (np.arange(count, dtype=np.uint64) + np.uint64(stream << 32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return ((values >> np.uint64(20)) % np.uint64(below)).astype(np.int64)


def skewed(stream, count, below):
    return noise(stream, count, below) * noise(stream + 1, count, below) // below


def edge_features(stream, count):
    return {
        "at": noise(stream, count, 500),
        "when": noise(stream + 1, count, 4000) / 8 - 100,
        "weight": noise(stream + 2, count, 20).astype(np.float32),
        "kept": noise(stream + 3, count, 4) > 0,
        "kind": noise(stream + 4, count, 7).astype(np.int16),
    }


def node_features(stream, count):
    return {
        "x": noise(stream, count * 19, 2000).reshape(count, 19).astype(np.float32),
        "half": noise(stream + 1, count * 3, 99).reshape(count, 3).astype(np.float16),
        "y": noise(stream + 2, count, 10),
        "born": noise(stream + 3, count, 300),
        "train": noise(stream + 4, count, 3) > 0,
    }


SPARSE_IDS = np.arange(NODES) * 7919 + 3
BOUGHT = (noise(40, 20_000, USERS), skewed(42, 20_000, ITEMS))
PLAIN = {
    "edges": (SPARSE_IDS[skewed(1, EDGES, NODES)], SPARSE_IDS[skewed(3, EDGES, NODES)]),
    "node_ids": SPARSE_IDS,
    "node_features": node_features(10, NODES),
    "edge_features": edge_features(20, EDGES),
    "parts": 4,
    "assignment": noise(30, NODES, 4),
}
GRAPHS = {
    "plain": PLAIN,
    "undirected": PLAIN | {"undirected": True},
    "typed": {
        "edges": {
            BUYS: BOUGHT,
            BOUGHT_BY: BOUGHT[::-1],
            FOLLOWS: (skewed(44, 15_000, USERS), noise(46, 15_000, USERS)),
        },
        "node_features": {"user": node_features(50, USERS), "item": node_features(60, ITEMS)},
        "edge_features": {
            BUYS: edge_features(70, 20_000),
            BOUGHT_BY: edge_features(70, 20_000),
            FOLLOWS: edge_features(80, 15_000),
        },
        "parts": 3,
        "assignment": {"user": noise(90, USERS, 3), "item": noise(91, ITEMS, 3)},
    },
}

RULES = {
    "uniform": {},
    "blocks": {"layout": "blocks"},
    "no hops": {"fanouts": []},
    "all": {"fanouts": [-1, 0, 2]},
    "wide": {"fanouts": [70]},
    "replace": {"replace": True},
    "weight": {"weight": "weight"},
    "weight with replace": {"weight": "weight", "replace": True, "layout": "blocks"},
    "mask": {"edge_mask": "kept"},
    "labor": {"strategy": "labor", "layout": "blocks"},
    "masked labor": {"strategy": "labor", "edge_mask": "kept"},
    "node time": {"time": "born"},
    "latest": {"time": "born", "strategy": "latest", "strict_time": True},
    "thinned": {"max_batch_bytes": 100_000, "on_oversize": "thin", "fanouts": [3, -1]},
    "large seed": {"seed": 2**64 - 1},
}
ORDERS = {
    "in order": {"shuffle": False},
    "drop_last": {"drop_last": True},
    **{
        f"rank {rank} {split}": {"rank": rank, "world_size": 3, "split": split}
        for split in ("local", "global", "none")
        for rank in (0, 2)
    },
}
LINK_RULES = {
    "no negatives": {"negatives": None},
    **{
        f"{mode}{' strict' * strict}": {"negatives": gf.Negatives(3, mode, strict)}
        for mode in ("uniform", "shared", "in_batch", "local")
        for strict in (False, True)
    },
    "target": {"exclude": "target"},
    "none": {"exclude": "none"},
    "edge time": {"time": "at"},
    "float time": {"time": "when", "strategy": "latest", "layout": "blocks"},
    "timed weights": {"time": "at", "weight": "weight", "edge_mask": "kept"},
    **{name: RULES[name] for name in ("blocks", "replace", "weight", "mask", "labor")},
    **ORDERS,
}


def cases():
    """Gives (graph, name, the loader's arguments)."""
    shared = {"fanouts": [4, 3], "batch_size": 61, "shuffle": True, "seed": 5, "edge_ids": True}
    shared |= {"features": ["x", "half"], "edge_features": ["kind"]}
    for graph in GRAPHS:
        typed = graph == "typed"
        nodes = shared | {"seeds": "train", "labels": ["y"]}
        links = shared | {"edges": {BUYS: "kept", FOLLOWS: None} if typed else "kept"}
        links |= {"labels": ["kind"], "negatives": 2}
        links |= {"reverse": {BUYS: BOUGHT_BY}} if typed else {}
        for name, options in (RULES | ORDERS).items():
            yield graph, f"nodes, {name}", nodes | options
        for name, options in LINK_RULES.items():
            yield graph, f"links, {name}", links | options

    repeated, others = (SPARSE_IDS[noise(stream, 5000, NODES)] for stream in (100, 101))
    times = noise(102, 5000, 500)
    given = gf.Negatives(destinations=np.stack([others[::-1], repeated], axis=1), strict=True)
    yield "plain", "repeated seeds", shared | {"seeds": repeated}
    yield "plain", "seed times", shared | {"seeds": repeated, "time": "at", "seed_times": times}
    yield "plain", "pairs", shared | {"pairs": (repeated, others), "negatives": given}
    timed = {"pairs": (repeated, others), "negatives": 2, "time": "born", "seed_times": times}
    yield "plain", "timed pairs", shared | timed
    fanouts = {BUYS: [2, 0], BOUGHT_BY: [-1, 3], FOLLOWS: [0, 5]}
    yield "typed", "fanouts by relation", shared | {"seeds": {"user": None}, "fanouts": fanouts}
    for count in (1, 2, 7, 64, 65, 1000, 1024, 1025, 4096, 4097, NODES):
        whole = {"seeds": SPARSE_IDS[:count], "fanouts": [], "batch_size": count, "shuffle": True}
        yield "plain", f"shuffle of {count}", whole | {"seed": count}


def digest(graph, options):
    """Hash the bytes of three batches, and the loader's saved state."""
    with warnings.catch_warnings(action="ignore"):
        loader = (graph.node_loader if "seeds" in options else graph.link_loader)(**options)
    with loader:
        state = loader.state_dict()
        # Each run of the partitioner draws a new one.
        state["terms"]["partitioning_id"] = "partitioning_id" in state["terms"]
        hashed = hashlib.sha256(json.dumps(state, sort_keys=True).encode())
        for epoch, step in ((0, 0), (1, len(loader) // 2), (2**40, len(loader) - 1)):
            hashed.update(loader._feed.batch(epoch, step).to_bytes())
    return hashed.hexdigest()[:16]


def digests(name, folder, servers=1):
    gf.partition(folder, **GRAPHS[name])
    with gf.open(folder, servers=servers) as graph:
        return {case: digest(graph, options) for owner, case, options in cases() if owner == name}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        json.dump(
            {name: digests(name, f"{temporary}/{name}") for name in GRAPHS}, sys.stdout, indent=1
        )
