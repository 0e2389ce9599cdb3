"""Run as a script in PyG's own environment: saves all that its loaders give, for each case."""

import itertools
import pickle
import random
import sys
from pathlib import Path
from typing import NamedTuple

import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader
from torch_geometric.sampler import neighbor_sampler

NODES, EDGES, SEEDS, BATCH_SIZE, NEGATIVES = 40, 60, 11, 5, 2
RELATIONS = [("a", "forth", "b"), ("b", "back", "a"), ("a", "self", "a"), ("a", "out", "c")]
PROPERTIES = ["num_nodes", "num_edges", "num_node_features", "num_edge_features", "num_features"]


class Case(NamedTuple):
    relation: str | None  # That of the links, or None for an untyped graph.
    form: str
    time: str | None

    @property
    def of_nodes(self):
        return self.form in ("list", "mask")

    @property
    def links(self):
        return next(each for each in RELATIONS if each[1] == (self.relation or "self"))


CASES = [
    case
    for case in itertools.starmap(
        Case,
        itertools.product(
            [None, "forth", "self"],
            ["list", "mask", "links", "labelled", "binary", "labelled-binary", "triplet"],
            [None, "node_time", "edge_time"],
        ),
    )
    if not (case.of_nodes and case.relation == "self")
]


def inputs(case):
    """The graph and the seeds, the same under any release of PyTorch."""
    rng = random.Random(0)

    def draw(end, count):
        return torch.tensor(rng.choices(range(end), k=count))

    def rows(count, width):
        return draw(99, count * width).view(count, width).float()

    relations = RELATIONS if case.relation else [case.links]
    nodes = {
        kind: {
            "x": rows(NODES, 3),
            "pos": rows(NODES, 2),
            "y": draw(5, NODES),
            "train_mask": draw(2, NODES).bool(),
            "node_time": draw(9, NODES) * (torch.arange(NODES) % 4 > 0),
        }
        for kind in ("abc" if case.relation else "a")
    }
    edges = {
        relation: {
            "edge_index": draw(NODES, 2 * EDGES).view(2, EDGES),
            "edge_attr": rows(EDGES, 4),
            "edge_weight": rows(EDGES, 1).flatten(),
            "edge_time": draw(9, EDGES),
        }
        for relation in relations
    }
    chosen = torch.tensor(rng.sample(range(NODES), SEEDS))
    seeds = {
        "list": chosen,
        "mask": torch.isin(torch.arange(NODES), chosen),
        "pairs": draw(NODES, 2 * SEEDS).view(2, SEEDS),
        "labels": draw(3, SEEDS) + 1 if "labelled" in case.form else None,
        "times": draw(5, SEEDS) + 4 if case.time else None,
    }
    return nodes, edges, seeds


def negatives_of(destinations):
    """Every fourth node has the time 0, so none of these is later than its link."""
    return (destinations[:, None] + torch.arange(1, NEGATIVES + 1)) * 4 % NODES


def fixed_negatives(seed, _sampling, _num_nodes, seed_time, _node_time, endpoint):
    """Stands in for PyG's random draw. PyG reads timed negatives column by column."""
    table = negatives_of(seed) if endpoint == "dst" else seed[:, None].expand(-1, NEGATIVES)
    return (table if seed_time is None else table.T).flatten()


def describe(data, case):
    """Each store's attributes and properties, in a form that the order of nodes does not change."""
    data.validate()
    source, _, destination = case.links
    typed = isinstance(data, HeteroData)
    stores = dict([*data.node_items(), *data.edge_items()]) if typed else {case.links: data}

    def nodes_of(kind):
        store = data[kind] if typed else data
        seeds = store.batch if case.time else torch.zeros_like(store.n_id)
        return torch.stack([seeds, store.n_id], dim=1)

    def canonical(key, store, name, value):
        if not torch.is_tensor(value):
            return value
        if name in ("edge_index", "edge_label_index"):
            rows = torch.cat([nodes_of(key[0])[value[0]], nodes_of(key[2])[value[1]]], dim=1)
        elif name in ("src_index", "dst_pos_index", "dst_neg_index"):
            rows = nodes_of(source if name == "src_index" else destination)[value]
        else:
            rows = value
        rows = rows.tolist()
        if name in ("n_id", "batch", "x", "pos", "y", "train_mask", "node_time"):
            owners = nodes_of(key).tolist()
        elif name in ("edge_index", "e_id", "edge_attr", "edge_weight", "edge_time"):
            seeds = nodes_of(key[2])[store.edge_index[1], 0]
            owners = torch.stack([seeds, store.e_id], dim=1).tolist()
        else:
            return str(value.dtype), value.dim(), rows
        return str(value.dtype), value.dim(), dict(zip(map(tuple, owners), rows, strict=True))

    found = {}
    for key, store in stores.items():
        for name, value in store.to_dict().items():
            found[key, name] = canonical(key, store, name, value)
        for name in PROPERTIES:
            if hasattr(store, name):
                found[key, name] = getattr(store, name)
        if "batch_size" in store:
            found[key, "the first n_id"] = store.n_id[: store.batch_size].tolist()
    for name in [*PROPERTIES, "node_types", "edge_types"] if typed else ():
        value = getattr(data, name)
        found[None, name] = sorted(value) if isinstance(value, list) else value
    return found


def batches(case):
    nodes, edges, seeds = inputs(case)
    if case.relation:
        data = HeteroData({**nodes, **edges})
    else:
        data = Data(**nodes["a"], **edges[case.links])
    options = {"num_neighbors": [-1, -1], "batch_size": BATCH_SIZE, "time_attr": case.time}
    if case.of_nodes:
        given = ("a", seeds[case.form]) if case.relation else seeds[case.form]
        return NeighborLoader(data, input_nodes=given, input_time=seeds["times"], **options)
    mode = case.form.removeprefix("labelled-")
    return LinkNeighborLoader(
        data,
        edge_label_index=(case.links, seeds["pairs"]) if case.relation else seeds["pairs"],
        edge_label=seeds["labels"],
        edge_label_time=seeds["times"],
        neg_sampling={"mode": mode, "amount": NEGATIVES} if mode in ("binary", "triplet") else None,
        **options,
    )


def main():
    neighbor_sampler.neg_sample = fixed_negatives
    found = {tuple(case): [describe(data, case) for data in batches(case)] for case in CASES}
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main()
