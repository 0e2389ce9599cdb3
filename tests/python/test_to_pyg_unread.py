"""to_pyg() gives the same from a typed batch's bytes as from its tensors."""

import copy
import pickle

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs


def plain(value):
    return (value.dtype, value.shape, value.tolist()) if torch.is_tensor(value) else value


def contents(data):
    """With the order of the stores and of their attributes."""
    return [
        (store._key, name, plain(value)) for store in data.stores for name, value in store.items()
    ]


def check(unread, **choices):
    found = unread.to_pyg(**choices)
    # A copy has read every field.
    assert contents(found) == contents(copy.deepcopy(unread).to_pyg(**choices))
    return found


def typed_graph(seed):
    graph = graphs.random_typed(seed)
    rng = np.random.default_rng(seed)
    for relation, (sources, _) in graph["edges"].items():
        graph["edge_features"][relation] |= {
            "at": rng.integers(100, size=len(sources)),
            "rating": rng.integers(1, 6, size=len(sources)).astype(np.int8),
        }
    return graph


@pytest.mark.parametrize("seed", range(8))
def test_nodes(serve, seed):
    data = typed_graph(seed)
    graph, rng = serve(**data), np.random.default_rng(seed)
    first = graph.edge_types[0]
    seeds = {
        kind: np.append(rng.choice(ids[:6], 9), ids[:9]) for kind, ids in data["node_ids"].items()
    }
    for layout in ("subgraph", "blocks"):
        for hops, loaded, choices in [
            (0, {}, {}),
            (1, {"edge_ids": True, "transport": "grpc"}, {}),
            (2, {"edge_features": {first: ["w"]}}, {"edge_attr": False}),
            (4, {"edge_ids": True, "edge_features": ["rating", "w"]}, {"edge_attr": "w"}),
        ]:
            options = {"fanouts": [2] * hops, "batch_size": 9, "layout": layout}
            with graph.node_loader(seeds, features=["x"], **options, **loaded) as loader:
                for batch in loader:
                    check(batch, **choices)


@pytest.mark.parametrize("seed", range(6))
def test_links(serve, seed):
    graph = serve(**typed_graph(seed))
    with_edges = [relation for relation in graph.edge_types if graph.num_edges(relation)]
    strict = gf.Negatives(3, strict=True)
    for given in (with_edges[-1:], with_edges[::-1]):
        for options in [
            {},
            {"negatives": 2, "layout": "blocks"},
            {"negatives": strict, "labels": ["rating"]},
            {"negatives": gf.Negatives(3, "shared")},
            {"negatives": gf.Negatives(3, "shared", strict=True)},
            {"negatives": strict, "time": "at"},
        ]:
            edges = {relation: range(6) for relation in given}
            with graph.link_loader(edges, fanouts=[2, 2], batch_size=8, **options) as loader:
                for step in range(len(loader)):
                    check(loader.batch(0, step))
                    check(loader.batch(0, step), y=dict.fromkeys(graph.edge_types, False))
                    if options:
                        check(loader.batch(0, step), triplet=True)


ONE, OTHER = ("n", "one", "n"), ("n", "other", "n")


@pytest.fixture
def graph(serve):
    rng = np.random.default_rng(0)
    return serve(edges={each: tuple(rng.integers(20, size=(2, 90))) for each in (ONE, OTHER)})


@pytest.fixture
def links(graph):
    return graph.link_loader({ONE: None}, fanouts=[2, 2], batch_size=4, negatives=2, edge_ids=True)


def test_a_requests_own_negatives(graph):
    batch = graph.sampler(fanouts=[2]).sample_links(
        pairs={OTHER: ([1, 2], [3, 4])}, negative_pairs={OTHER: ([5, 6, 7], [8, 9, 10])}
    )
    assert check(batch)[OTHER].edge_label.tolist() == [1, 1, 0, 0, 0]


def test_labels_have_the_default_dtype(links):
    torch.set_default_dtype(torch.float64)
    try:
        assert check(links.batch(0, 0))[ONE].edge_label.dtype == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "change",
    [
        lambda batch, _: batch.hops[1].edge_index[ONE].zero_(),
        lambda batch, _: batch.hops[0].edge_ids.update({ONE: -batch.hops[0].edge_ids[ONE]}),
        lambda batch, _: setattr(batch.hops[0], "edge_ids", None),
        lambda batch, _: [hop.edge_features[ONE].update(w=torch.ones(1)) for hop in batch.hops],
        lambda batch, _: batch.hops.pop(),
        lambda batch, _: batch.hops.reverse(),
        lambda batch, other: batch.hops.__setitem__(1, other.hops[1]),
        lambda batch, _: batch.edge_types.remove(OTHER),
        lambda batch, _: batch.seed_relations.append(OTHER),
        lambda batch, _: batch.pairs.update({ONE: batch.pairs[ONE].flip(0)}),
        lambda batch, _: setattr(batch, "negative_pairs", None),
        lambda batch, _: setattr(batch, "negative_valid", {ONE: torch.eye(4, 2, dtype=torch.bool)}),
    ],
)
def test_what_the_trainer_changes_shows(links, change):
    batch = links.batch(0, 0)
    change(batch, links.batch(0, 1))
    assert contents(check(batch)) != contents(links.batch(0, 0).to_pyg())


def test_a_seed_index_out_of_range_is_refused(graph):
    (batch,) = graph.node_loader({"n": [1, 1, 2]}, fanouts=[2], batch_size=3)
    batch.seed_index["n"][0] = 99
    with pytest.raises(gf.InvalidArgumentError, match="seed_index has 99"):
        batch.to_pyg()


def test_the_stores_are_as_pyg_makes_them(links):
    data = links.batch(0, 0).to_pyg()
    store, own = data[OTHER], type(data)()[OTHER]
    assert (type(store), list(vars(store))) == (type(own), list(vars(own)))
    assert store._parent() is data
    assert store.size() == (data["n"].num_nodes,) * 2
    assert contents(pickle.loads(pickle.dumps(data))) == contents(data)
    # Else to keep or pickle one tensor would take the other relations' too.
    assert store.edge_index.untyped_storage().nbytes() == store.edge_index.nbytes
