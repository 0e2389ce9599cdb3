"""Layer-wise inference, against PyG's pass over the whole graph."""

import collections
import functools
import re

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATConv, GCNConv, HeteroConv, SAGEConv

import graphfeed as gf
from support import graphs, ranks
from support.graphs import NUMBERED_NODES


def on_blocks(conv, activation=torch.relu):
    return lambda block: activation(conv((block.x, block.x_dst), block.edge_index))


def unchanged(rows):
    return rows


def compare_with_pyg(serve, data):
    x = torch.as_tensor(data["node_features"]["feat"])
    edge_index = torch.as_tensor(np.array(data["edges"]))
    loops = edge_index[0] == edge_index[1]
    data["node_features"]["degree"] = 1.0 + edge_index[1, ~loops].bincount(minlength=len(x))
    graph = serve(**data, parts=4, servers=4)
    torch.manual_seed(0)
    sage, gat, gcn = SAGEConv(x.size(1), 16), GATConv(16, 4, heads=2), GCNConv(8, 7)
    with torch.no_grad():
        expected = gcn(gat(sage(x, edge_index).relu(), edge_index).relu(), edge_index)

    def last(block):
        scale = block.batch.features["degree"][:, None] ** -0.5
        rows = gcn.lin(block.x) * scale
        sources, destinations = block.edge_index[:, block.edge_index[0] != block.edge_index[1]]
        return rows.index_add(0, destinations, rows[sources]) * scale + gcn.bias

    def run(rank, own):
        layers = [on_blocks(sage), on_blocks(gat), last]
        return gf.infer(
            own, layers, "feat", "out", batch_size=300, features=["degree"], rank=rank, world_size=3
        )[:]

    with ranks.connected([graph.address] * 3) as clients:
        for rows in ranks.results(run, clients):
            torch.testing.assert_close(rows, expected, rtol=1e-4, atol=1e-5)
    assert [each.name for each in graph.tables()] == ["out"]


def test_cora_in_4_partitions_matches_pyg(serve):
    compare_with_pyg(serve, graphs.public_graph("cora"))


def test_a_graph_with_a_hub_loops_and_isolated_nodes_matches_pyg(serve):
    rng = np.random.default_rng(0)
    edges = (rng.random((2, 6000)) ** 4 * 1500).astype(np.int64)
    feat = rng.standard_normal((1600, 12), dtype=np.float32)
    compare_with_pyg(serve, {"edges": edges, "node_features": {"feat": feat}})


def test_a_typed_graph_with_sparse_ids_and_embeddings_matches_pyg(serve):
    rng = np.random.default_rng(0)
    ids = {
        kind: rng.choice(2**40, count, replace=False)
        for kind, count in [("a", 90), ("b", 40), ("c", 1)]
    }
    relations = [("a", "r", "a"), ("a", "s", "b"), ("b", "t", "a"), ("b", "u", "c")]
    positions = {
        key: np.stack([rng.integers(len(ids[key[end]]), size=200) for end in (0, 2)])
        for key in relations
    }
    feat = torch.randn(90, 5)
    graph = serve(
        edges={
            key: (ids[key[0]][ends[0]], ids[key[2]][ends[1]]) for key, ends in positions.items()
        },
        node_ids=ids,
        node_features={"a": {"feat": feat}},
        parts=3,
        method="random",
        servers=2,
    )
    inputs = {
        "a": "feat",
        "b": gf.Embedding(graph, "in", 5, "b"),
        "c": graph.table("in", 5, type="c"),
    }
    # The second layer gives nothing for "c".
    convs = [
        HeteroConv({key: SAGEConv(5, 5) for key in chosen}) for chosen in (relations, relations[:3])
    ]
    expected = {"a": feat, "b": inputs["b"].table[ids["b"]], "c": torch.zeros(1, 5)}
    with torch.no_grad():
        for conv in convs:
            expected = conv(
                expected, {key: torch.as_tensor(ends) for key, ends in positions.items()}
            )

    layers = [lambda block, conv=conv: conv(block.x, block.edge_index) for conv in convs]
    tables = gf.infer(graph, layers, inputs, "out", batch_size=16)
    torch.testing.assert_close({kind: table[ids[kind]] for kind, table in tables.items()}, expected)


def test_each_node_is_computed_once_in_blocks_of_bounded_size(addresses):
    seen, sizes = collections.Counter(), []

    def layer(block):
        seen.update(block.batch.node_ids[: block.num_dst].tolist())
        sizes.append(block.num_dst)
        return block.x_dst[:, 0].long()

    def run(rank, graph):
        return gf.infer(graph, [layer], "feat", "ids", batch_size=111, rank=rank, world_size=3)

    with ranks.connected(addresses) as clients:
        assert ranks.results(run, clients)[2][:].tolist() == list(range(NUMBERED_NODES))
    assert seen == collections.Counter(range(NUMBERED_NODES))
    assert max(sizes) == 111


def test_more_ranks_than_nodes(serve):
    graph = serve(edges=([0], [1]), node_features={"feat": torch.tensor([[1.0], [2.0]])})

    def run(rank, own):
        return gf.infer(
            own, [lambda block: block.x_dst * 2] * 2, "feat", "out", rank=rank, world_size=4
        )[:].tolist()

    with ranks.connected([graph.address] * 4) as clients:
        assert ranks.results(run, clients) == [[[4], [8]]] * 4


def test_edge_features_and_masks_reach_the_layer(serve):
    features = {"weight": torch.tensor([1.0, 10, 100]), "train": torch.tensor([True, False, True])}
    graph = serve(
        edges=([0, 1, 2], [2, 2, 2]), node_features={"x": torch.ones(3)}, edge_features=features
    )

    def layer(block):
        weights = block.batch.hops[0].edge_features["weight"]
        return torch.zeros(block.num_dst).index_add(0, block.edge_index[1], weights)

    out = gf.infer(graph, [layer], "x", "out", edge_features=["weight"], edge_mask="train")
    assert out[:].tolist() == [0, 0, 101]


def test_an_existing_table_is_replaced_only_on_request(numbered):
    numbered.table("out", 3)[:] = 1
    with pytest.raises(gf.InvalidArgumentError, match="overwrite=True"):
        gf.infer(numbered, [lambda block: block.x], "label", "out")
    with pytest.raises(gf.InvalidArgumentError, match="batch_size"):
        gf.infer(numbered, [lambda block: block.x], "label", "out", overwrite=True, batch_size=0)
    with pytest.raises(gf.InvalidArgumentError, match="no input has"):
        gf.infer(numbered, [lambda block: block.x], numbered.table("out"), "out", overwrite=True)
    with pytest.raises(gf.InvalidArgumentError, match="layer 0"):
        gf.infer(numbered, [lambda _: None] * 2, "label", "out", overwrite=True)
    assert numbered.table("out")[:].all()
    assert gf.infer(numbered, [lambda block: block.x], "label", "out", overwrite=True)[5] == -5


@pytest.mark.parametrize(
    ("layer", "error", "message"),
    [
        (lambda block: block.x[:3], gf.InvalidArgumentError, r"result of layer 1 is \(3, 20\)"),
        (lambda _: None, gf.InvalidArgumentError, "result of layer 1 is None"),
        (lambda block: block.x[:, : 1 + block.batch.step], gf.InvalidArgumentError, "shape"),
        (lambda block: block.x * (1 // (3 - block.batch.step)), ZeroDivisionError, "zero"),
    ],
)
def test_a_layer_that_fails_leaves_no_table(numbered, layer, error, message):
    with pytest.raises(error, match=message):
        gf.infer(numbered, [lambda block: block.x, layer], "feat", "out", batch_size=100)
    assert numbered.tables() == []


def test_one_ranks_failure_reaches_the_others_and_all_may_try_again(addresses):
    def run(rank, graph, failing_step):
        def layer(block):
            return block.x_dst * (1 // ((rank, block.batch.step) != (1, failing_step)))

        place = {"rank": rank, "world_size": 3}
        return gf.infer(graph, [layer], "label", "out", batch_size=5, **place)[:].tolist()

    with ranks.connected(addresses) as clients:
        for step in (3, 130):
            errors = ranks.outcomes(functools.partial(run, failing_step=step), clients)
            assert isinstance(errors[1], ZeroDivisionError)
            for error in errors[::2]:
                assert re.match("rank 1 is at .* failed with ZeroDivisionError", str(error))
            assert clients[0].tables() == []
        expected = [-node for node in range(NUMBERED_NODES)]
        assert ranks.results(functools.partial(run, failing_step=None), clients) == [expected] * 3


def test_a_type_without_nodes_is_an_input_of_every_layer(serve):
    graph = serve(
        edges={("a", "r", "a"): ([0], [1]), ("b", "s", "a"): ([], [])}, num_nodes={"a": 2, "b": 0}
    )
    inputs = {kind: graph.table("in", 3, type=kind) for kind in "ab"}
    tables = gf.infer(
        graph, [lambda block: {kind: block.x[kind] for kind in "ab"}] * 2, inputs, "out"
    )
    assert [table.shape for table in tables.values()] == [(2, 3), (0, 3)]


def test_a_type_that_is_left_out_of_some_blocks_is_refused(serve):
    graph = serve(
        edges={("a", "r", "b"): ([0, 1], [0, 1])}, node_features={"a": {"x": torch.ones(2)}}
    )
    with pytest.raises(gf.InvalidArgumentError, match='"a" in some blocks'):
        gf.infer(
            graph,
            [lambda block: {} if block.batch.step else block.x],
            {"a": "x"},
            "out",
            batch_size=1,
        )
    assert graph.tables() == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers": []}, "layers"),
        ({"layers": unchanged}, "layers"),
        ({"inputs": "missing"}, '"missing"'),
        ({"inputs": torch.ones(3)}, "an input"),
        ({"device": "gpu"}, "the device 'gpu'"),
        ({"fanouts": [3]}, "no option fanouts"),
    ],
)
def test_bad_arguments(numbered, changes, message):
    with pytest.raises(gf.InvalidArgumentError, match=message):
        gf.infer(numbered, **{"layers": [unchanged], "inputs": "feat", "name": "out", **changes})
