"""Seeded Data and HeteroData with attributes of every kind, and a comparison of batches."""

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

WRITES, WRITTEN, CITES = (
    ("author", "writes", "paper"),
    ("paper", "rev_writes", "author"),
    ("paper", "cites", "paper"),
)


def _edges(generator, sources, destinations, count):
    """Sorted, so that PyG lists a node's neighbours as Graphfeed does."""
    ends = [torch.randint(size, (count,), generator=generator) for size in (sources, destinations)]
    return torch.stack(ends).unique(dim=1).contiguous()


def _fill_nodes(store, generator, count):
    store.x = torch.randn(count, 3, generator=generator)
    store.y = torch.randint(5, (count,), generator=generator)
    store.train_mask = torch.rand(count, generator=generator) < 0.4
    store.born = torch.randint(20, (count,), generator=generator)


def _fill_edges(store, generator, edge_index):
    count = edge_index.size(1)
    store.edge_index = edge_index
    store.edge_attr = torch.randn(count, 2, generator=generator).half()
    store.edge_weight = torch.rand(count, generator=generator) + 0.1
    store.edge_time = torch.randint(20, (count,), generator=generator)


def plain(seed=0, nodes=40):
    generator, data = torch.Generator().manual_seed(seed), Data()
    _fill_nodes(data, generator, nodes)
    _fill_edges(data, generator, _edges(generator, nodes, nodes, 2 * nodes + 9))
    return data


def typed(seed=0):
    generator, data = torch.Generator().manual_seed(seed), HeteroData()
    for kind, count in (("paper", 40), ("author", 25), ("venue", 3)):
        _fill_nodes(data[kind], generator, count)
    writes = _edges(generator, 25, 40, 70)
    for key, ends in (
        (WRITES, writes),
        (CITES, _edges(generator, 40, 40, 90)),
        (WRITTEN, writes.flip(0)),
    ):
        _fill_edges(data[key], generator, ends)
    return data


def with_odd_attributes(data):
    """Add attributes that the servers do not hold, or that a batch passes on unchanged."""
    nodes = data if isinstance(data, Data) else data["paper"]
    nodes.array = np.arange(40.0)
    nodes.learnt = torch.nn.Parameter(torch.randn(40, 2))
    nodes.pair_index = torch.arange(80).view(2, 40)
    nodes.num_nodes = 40
    data.title, data.global_row = "a graph", torch.ones(1, 7)
    return data


def attributes(batch):
    return {(store._key, name): value for store in batch.stores for name, value in store.items()}


def check_same(ours, theirs, but=()):
    assert type(ours) is type(theirs)
    found, expected = (
        {key: value for key, value in attributes(each).items() if key[1] not in but}
        for each in (ours, theirs)
    )
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        assert type(found[key]) is type(value), key
        if isinstance(value, torch.Tensor):
            torch.testing.assert_close(
                found[key], value, rtol=0, atol=0, msg=lambda text, key=key: f"{key}: {text}"
            )
            assert found[key].requires_grad == value.requires_grad, key
        else:
            assert found[key] == value, key


def check_all_same(ours, theirs, but=()):
    for one, other in zip(ours, theirs, strict=True):
        check_same(one, other, but)
