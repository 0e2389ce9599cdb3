"""Small graphs whose right batches can be told by eye."""

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs

ROWS = np.arange(10, dtype=np.float32)[:, None] * np.ones(3, dtype=np.float32)
TEN_NODES = {"feat": ROWS, "label": -np.arange(10)}


@pytest.mark.parametrize("replace", [False, True])
def test_isolated_seeds_have_rows_and_no_edges(serve, transport, replace):
    graph = serve(edges=([0, 1], [1, 0]), node_features=TEN_NODES)
    (batch,) = graphs.numbered_loader(graph, [9, 4, 6], replace=replace, transport=transport)
    graphs.check_numbered(batch)
    assert batch.node_ids.tolist() == batch.seeds.tolist() == [9, 4, 6]
    assert [hop.edge_index.shape for hop in batch.hops] == [(2, 0), (2, 0)]


def test_repeated_seeds_keep_their_order_and_labels(serve, transport):
    graph = serve(edges=([1, 7, 3], [7, 2, 1]), node_features=TEN_NODES)
    (batch,) = graphs.numbered_loader(graph, [7, 2, 7], transport=transport)
    assert batch.seeds.tolist() == [7, 2, 7]
    assert batch.seed_index.tolist() == [0, 1, 0]
    assert batch.input_index.tolist() == [0, 1, 2]
    assert batch.node_ids.tolist() == [7, 2, 1, 3]
    assert batch.labels["label"].tolist() == [-7, -2, -7]

    data = batch.to_pyg()
    assert data.batch_size == 3
    assert data.n_id.tolist() == data.x[:, 0].tolist() == [7, 2, 7, 1, 3]
    assert data.y.tolist() == [-7, -2, -7]
    assert data.edge_index.T.tolist() == [[3, 0], [0, 1], [3, 2], [4, 3]]


@pytest.mark.parametrize(
    ("layout", "second_hop"), [("subgraph", [(2, 1)]), ("blocks", [(1, 0), (2, 1)])]
)
def test_the_layout_says_which_nodes_are_expanded(serve, layout, second_hop):
    graph = serve(edges=([1, 2, 3], [0, 1, 2]))
    (batch,) = graph.node_loader([0], fanouts=[-1, -1], batch_size=1, layout=layout)
    assert [graphs.edges_of(batch, 0), graphs.edges_of(batch, 1)] == [[(1, 0)], second_hop]
    assert [(hop.num_dst, hop.num_src) for hop in batch.hops] == [(1, 2), (2, 3)]
    assert batch.hops[0].edge_ids is None


@pytest.mark.parametrize("servers", [1, 4])
def test_lone_nodes_empty_relations_and_empty_partitions(serve, transport, servers):
    owns, never = ("one", "owns", "many"), ("many", "never", "one")
    assignment = np.array([3, 0, 1, 0, 3, 1, 3, 0, 1])
    graph = serve(
        edges={owns: ([0] * 9, range(9)), never: ([], [])},
        node_features={"many": {"id": np.arange(9)}, "one": {"id": np.array([77])}},
        parts=4,
        assignment={"many": assignment, "one": [1]},
        servers=servers,
    )
    assert (graph.num_nodes("one"), graph.num_edges(never), graph.num_partitions) == (1, 0, 4)
    assert graph.node_feature("id", "many")[range(9)].tolist() == list(range(9))
    assert [ends.tolist() for ends in graph.find_edges(range(9), owns)] == [[0] * 9, list(range(9))]

    (batch,) = graph.node_loader(
        {"many": range(9)}, fanouts=[2, 2], batch_size=9, features=["id"], transport=transport
    )
    assert (
        batch.node_ids["many"].tolist() == batch.features["many"]["id"].tolist() == list(range(9))
    )
    assert batch.features["one"]["id"].tolist() == [77]
    assert batch.hops[0].edge_index[owns].tolist() == [[0] * 9, list(range(9))]
    assert batch.hops[1].edge_index[never].shape == (2, 0)


def test_every_hop_lists_every_type_and_relation(serve, transport):
    a_a, a_b = ("A", "knows", "A"), ("A", "likes", "B")
    graph = serve(edges={a_a: ([1], [0]), a_b: ([0], [0])}, num_nodes={"A": 2, "B": 1, "C": 3})
    (batch,) = graph.node_loader(
        {"B": [0]}, fanouts=[5, 5], batch_size=1, edge_ids=True, transport=transport
    )
    assert [{key: ids.tolist() for key, ids in hop.edge_ids.items()} for hop in batch.hops] == [
        {a_a: [], a_b: [0]},
        {a_a: [0], a_b: []},
    ]
    assert [hop.num_src for hop in batch.hops] == [
        {"A": 1, "B": 1, "C": 0},
        {"A": 2, "B": 1, "C": 0},
    ]
    assert {kind: ids.tolist() for kind, ids in batch.seeds.items()} == {"A": [], "B": [0], "C": []}
    assert batch.features == {"A": {}, "B": {}, "C": {}}


def test_relations_of_one_name_stay_apart(serve, transport):
    film, book = ("user", "rates", "film"), ("user", "rates", "book")
    graph = serve(edges={film: (range(5), [0] * 5), book: (range(5), [0] * 5)})
    seeds = {"film": [0], "book": [0]}
    (batch,) = graph.node_loader(
        seeds, fanouts={film: [1], book: [3]}, batch_size=2, transport=transport
    )
    assert {key: edges.size(1) for key, edges in batch.hops[0].edge_index.items()} == {
        film: 1,
        book: 3,
    }
    with pytest.raises(gf.InvalidArgumentError, match=r'"rates" is ambiguous.*"film".*"book"'):
        graph.node_loader(seeds, fanouts={"rates": [1]}, batch_size=2)
    with pytest.raises(gf.InvalidArgumentError, match="ambiguous"):
        graph.num_edges("rates")


@pytest.mark.parametrize("method", ["metis", "random"])
def test_loops_parallel_edges_and_the_last_isolated_node_survive(serve, transport, method):
    sources, destinations = [3, 3, 1, 1, 1, 0], [3, 3, 2, 2, 2, 1]
    graph = serve(
        edges=(sources, destinations),
        node_features=TEN_NODES,
        edge_features={"row": np.arange(6)},
        parts=2,
        method=method,
        servers=2,
    )
    (batch,) = graphs.numbered_loader(
        graph, range(10), fanouts=[-1], edge_ids=True, edge_features=["row"], transport=transport
    )
    graphs.check_numbered(batch)
    (hop,) = batch.hops
    assert graph.num_nodes() == 10
    assert torch.equal(hop.edge_features["row"], hop.edge_ids)
    found = dict(zip(hop.edge_ids.tolist(), graphs.edges_of(batch, 0), strict=True))
    assert found == dict(enumerate(zip(sources, destinations, strict=True)))


def test_ids_around_the_32_bit_limits_round_trip(serve, transport):
    ids = np.array([2**32, 2**31 - 1, 2**63 - 1, 0, 2**32 - 1, 2**31, 2**32 + 1])
    graph = serve(
        edges=(ids, np.roll(ids, 1)), node_ids=ids, node_features={"id": ids}, parts=3, servers=3
    )
    (batch,) = graph.node_loader(
        ids, fanouts=[1], batch_size=7, features=["id"], transport=transport
    )
    assert batch.node_ids.tolist() == batch.features["id"].tolist() == ids.tolist()
    assert graphs.edges_of(batch, 0) == list(
        zip(np.roll(ids, -1).tolist(), ids.tolist(), strict=True)
    )
    with pytest.raises(
        gf.InvalidArgumentError, match=r"seed 5 .*7 IDs from 0 to 9223372036854775807"
    ):
        graph.node_loader([5], fanouts=[1], batch_size=1)


@pytest.mark.parametrize("servers", [1, 3])
def test_a_stored_mask_gives_its_nodes_in_order_of_id(numbered_folder, servers):
    with gf.open(numbered_folder, servers=servers) as graph:
        by_name = list(graphs.numbered_loader(graph, "even"))
        assert torch.cat([batch.seeds for batch in by_name]).tolist() == list(range(0, 2000, 2))
        by_array = graphs.numbered_loader(graph, torch.arange(2000) % 2 == 0)
        assert graphs.digests(by_array) == graphs.digests(by_name)


def test_a_batch_moves_to_a_device_whole(numbered):
    batch = graphs.numbered_loader(numbered, edge_ids=True).batch(0, 0)
    moved = batch.to("meta")
    tensors = [
        moved.seeds,
        moved.features["feat"],
        moved.hops[1].edge_index,
        moved.hops[0].edge_ids,
    ]
    assert {tensor.device.type for tensor in tensors} == {"meta"}
    assert moved.hops[1].num_src == len(batch.node_ids)
    assert graphs.digest(batch.to("cpu")) == graphs.digest(batch)
