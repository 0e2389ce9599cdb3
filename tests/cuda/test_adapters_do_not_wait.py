"""to_pyg() must give the CPU's result without reading a value from the GPU."""

import numpy as np
import pytest
import torch

import graphfeed as gf
from graphfeed import _host_copies, _link_forms
from graphfeed.batch import _map_tensors
from support import graphs

NODES = 12
STRICT = gf.Negatives(3, strict=True)


@pytest.fixture
def dense(serve):
    """Node 0 has an edge to every node, so that no strict negative is found for its links."""
    rng = np.random.default_rng(0)
    from_hub = np.stack([np.zeros(NODES, int), np.arange(NODES)])
    edges = np.concatenate([from_hub, rng.integers(NODES, size=(2, 28))], axis=1)
    features = {"rating": rng.integers(1, 6, size=40), "at": rng.integers(100, size=40)}
    return serve(edges=edges, node_features={"x": np.eye(NODES)}, edge_features=features)


def without_values(batch):
    """On the device "meta", whatever would wait for a GPU's values raises an error."""

    def move(tensor):
        moved = tensor.to("meta")
        if (copy := _host_copies.find(tensor)) is not None:
            _host_copies.remember(moved, copy)
        return moved

    return _map_tensors(batch, move)


def attributes(data):
    return {
        (position, name): value
        for position, store in enumerate(data.stores)
        for name, value in store.items()
    }


def shapes(data):
    return {key: getattr(value, "shape", value) for key, value in attributes(data).items()}


def values(data):
    return {
        key: (value.dtype, value.shape, value.tolist()) if torch.is_tensor(value) else value
        for key, value in attributes(data).items()
    }


def check_loaders(make_loader):
    batches = []
    for on_gpu, on_cpu in zip(make_loader("cuda"), make_loader("cpu"), strict=True):
        expected = on_cpu.to_pyg()
        assert values(on_gpu.to_pyg()) == values(expected)
        assert shapes(without_values(on_gpu).to_pyg()) == shapes(expected)
        batches.append(on_cpu)
    assert batches
    return batches


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize(
    "options",
    [
        {"edges": range(40), "negatives": 2},
        {"edges": range(40), "negatives": STRICT, "labels": ["rating"]},
        {"pairs": ([0, 1, 2], [3, 4, 5]), "negatives": STRICT, "pair_labels": [1.0, 2.0, 3.0]},
        {"edges": range(40), "negatives": gf.Negatives(3, mode="shared")},
    ],
)
def test_links(gpu, dense, layout, options):
    common = {"fanouts": [2, 2, 2], "batch_size": 7, "features": ["x"], "layout": layout}
    batches = check_loaders(lambda device: dense.link_loader(device=device, **common, **options))
    if options["negatives"] is STRICT:
        assert not batches[0].negative_valid.all()


def test_links_in_time(gpu, dense):
    options = {"fanouts": [2], "batch_size": 7, "negatives": STRICT, "time": "at"}
    check_loaders(lambda device: dense.link_loader(edges=range(40), device=device, **options))


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize("hops", range(5))
def test_typed_nodes_with_and_without_repeated_seeds(gpu, serve, layout, hops):
    data = graphs.random_typed(hops + 2)
    graph = serve(**data)
    seeds = {
        kind: np.append(ids[[0, -1, 0, 0]], ids[:20]) for kind, ids in data["node_ids"].items()
    }
    options = {"fanouts": [2] * hops, "batch_size": 8, "layout": layout, "edge_ids": True}
    check_loaders(lambda device: graph.node_loader(seeds, device=device, **options))


def test_dgls_negative_pairs(gpu, dense):
    on_gpu, on_cpu = (
        dense.link_loader(
            edges=range(40), fanouts=[2], batch_size=20, negatives=STRICT, device=each
        ).batch(0, 0)
        for each in ("cuda", "cpu")
    )
    (relation,) = on_cpu.with_types().seed_relations
    expected = on_cpu.negative_pairs[:, on_cpu.negative_valid]
    assert torch.equal(
        _link_forms.valid_negative_pairs(on_gpu.with_types(), relation).cpu(), expected
    )
    blind = without_values(on_gpu).with_types()
    assert _link_forms.valid_negative_pairs(blind, relation).shape == expected.shape


def test_the_label_0_is_still_refused(gpu, dense):
    options = {"fanouts": [], "batch_size": 2, "negatives": 1, "device": "cuda"}
    (batch,) = dense.link_loader(pairs=([1, 2], [3, 4]), pair_labels=[1, 0], **options)
    with pytest.raises(gf.InvalidArgumentError, match="a link has the label 0"):
        without_values(batch).to_pyg()


@pytest.mark.parametrize("inference", [False, True])
def test_a_tensor_that_the_trainer_has_changed_is_read_again(gpu, dense, inference):
    def changed(device):
        options = {"fanouts": [2, 2], "batch_size": 20, "negatives": STRICT, "layout": "blocks"}
        batch = dense.link_loader(edges=range(40), device=device, **options).batch(0, 0)
        batch.negative_valid[:, 0] = False
        batch.hops[0].edge_index = batch.hops[0].edge_index[:, 5:]
        return values(batch.to_pyg())

    with torch.inference_mode(inference):
        assert changed("cuda") == changed("cpu")
