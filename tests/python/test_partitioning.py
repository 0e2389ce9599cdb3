"""What gf.partition takes, and what can be read back."""

import re

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import graphfeed as gf
import synthetic_graph
from support import graphs

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"


@pytest.mark.parametrize("servers", [1, 3])
def test_features_of_every_dtype_and_rank_round_trip(serve, transport, servers):
    generator = torch.Generator().manual_seed(0)
    features = {
        f"{dtype}{shape}": (torch.rand(30, *shape, generator=generator) * 100)
        .floor()
        .to(getattr(torch, dtype))
        for dtype in DTYPES.split()
        for shape in [(), (1,), (0,), (2, 3, 7)]
    }
    ring = (np.arange(30), np.roll(np.arange(30), 1))
    graph = serve(
        edges=ring, node_features=features, edge_features=features, parts=3, servers=servers
    )
    (batch,) = graph.node_loader(
        range(30),
        fanouts=[1],
        batch_size=30,
        features=list(features),
        edge_features=list(features),
        transport=transport,
    )
    ids = [29, 3, 3, 0]
    for name, rows in features.items():
        assert graphs.digest(batch.features[name]) == graphs.digest(rows)
        assert graphs.digest(batch.hops[0].edge_features[name]) == graphs.digest(
            torch.cat([rows[1:], rows[:1]])
        )
        for stored in (graph.node_feature(name), graph.edge_feature(name)):
            assert (stored.dtype, stored.shape) == (rows.dtype, rows.shape)
            assert graphs.digest(stored[ids]) == graphs.digest(torch.stack([rows[i] for i in ids]))
            assert stored[[]].shape == (0, *rows.shape[1:])


def test_arrays_of_any_layout_give_their_values(serve):
    rows = np.arange(24, dtype=np.float32).reshape(4, 6)
    frozen = rows.copy()
    frozen.flags.writeable = False
    forms = {
        "fortran": np.asfortranarray(rows),
        "big_endian": rows.astype(">f4"),
        "strided": np.repeat(rows, 2, axis=1)[:, ::2],
        "frozen": frozen,
        "transposed": torch.tensor(rows.T.copy(), requires_grad=True).T,
        "sparse": torch.tensor(rows).to_sparse(),
        "lists": rows.tolist(),
    }
    graph = serve(edges=torch.tensor([[0, 1], [1, 3]], dtype=torch.int32), node_features=forms)
    for name in forms:
        assert graph.node_feature(name)[range(4)].tolist() == rows.tolist()


def test_without_rows_or_a_count_the_nodes_are_those_that_edges_mention(serve):
    graph = serve(edges=([3, 80, 5], [5, 3, 10**12]), parts=2)
    assert graph.num_nodes() == 4
    assert [ends.tolist() for ends in graph.find_edges([2, 0])] == [[5, 3], [10**12, 5]]


def test_reverse_edges_have_their_own_ids_and_share_features(serve):
    knows, buys = ("user", "knows", "user"), ("user", "buys", "item")
    graph = serve(
        edges={knows: ([0, 1], [1, 2]), buys: ([0, 2], [7, 9])},
        edge_features={knows: {"w": [10, 11]}, "buys": {"w": [20, 21]}},
        undirected=True,
        parts=2,
        servers=2,
    )
    assert graph.edge_types == [knows, buys, ("item", "rev_buys", "user")]
    assert torch.stack(graph.find_edges(range(4), knows)).tolist() == [[0, 1, 1, 2], [1, 2, 0, 1]]
    assert graph.edge_feature("w", knows)[range(4)].tolist() == [10, 11, 10, 11]
    assert torch.stack(graph.find_edges([0, 1], "rev_buys")).tolist() == [[7, 9], [0, 2]]
    assert graph.edge_feature("w", "rev_buys")[[0, 1]].tolist() == [20, 21]


def test_from_pyg_data(serve):
    data = Data(
        x=torch.rand(4, 2),
        y=torch.arange(4),
        edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]),
        edge_attr=torch.rand(3, 5),
        train_mask=torch.tensor([True, False, True, False]),
        title="four",
    )
    graph = serve(data, parts=2)
    assert (graph.typed, graph.num_nodes(), graph.num_edges()) == (False, 4, 3)
    assert torch.equal(graph.node_feature("x")[range(4)], data.x)
    assert torch.equal(graph.edge_feature("edge_attr")[range(3)], data.edge_attr)
    assert graph.node_loader("train_mask", fanouts=[], batch_size=4).batch(0, 0).seeds.tolist() == [
        0,
        2,
    ]


def test_from_pyg_hetero_data(serve):
    data = HeteroData()
    data["paper"].x = torch.rand(4, 2)
    data["author"].num_nodes = 6
    data["author", "writes", "paper"].edge_index = torch.tensor([[0, 1, 2], [1, 2, 0]])
    data["author", "writes", "paper"].year = torch.tensor([1999, 2005, 2020])
    graph = serve(data, parts=2)
    assert (graph.node_types, graph.edge_types) == (["author", "paper"], data.edge_types)
    assert graph.num_nodes("author") == 6
    assert torch.equal(graph.node_feature("x", "paper")[range(4)], data["paper"].x)
    assert graph.edge_feature("year", "writes")[[2]].tolist() == [2020]


def test_metis_cuts_few_edges_and_balances_nodes_edges_and_training_nodes(tmp_path):
    made = synthetic_graph.generate(20_000, degree=10, width=1, classes=16, signal=0)
    # All training nodes are in a quarter of the communities, so only the constraint spreads them.
    training = made.label < 4
    graph = {"edges": (made.src, made.dst), "node_features": {"train": training}, "parts": 4}
    random = gf.partition(tmp_path / "random", **graph, method="random")
    metis = gf.partition(tmp_path / "metis", **graph, train_mask="train")
    assert random.nodes == [5000] * 4
    assert metis.cut_edges < 0.5 * random.cut_edges
    assert metis.graph_id == random.graph_id
    assert metis == gf.partition(tmp_path / "again", **graph, train_mask="train")

    masks = [
        np.fromfile(tmp_path / f"metis/part{part}/nodes0.feature0.bin", dtype=bool)
        for part in range(4)
    ]
    for counts in (metis.nodes, metis.edges, [mask.sum() for mask in masks]):
        assert max(counts) < 1.05 * np.mean(counts)


@pytest.mark.parametrize(
    ("nodes", "edges", "parts"), [(1, 0, 4), (50, 0, 4), (16, 200, 4), (40, 3, 8)]
)
def test_metis_takes_degenerate_graphs_quietly(tmp_path, capfd, nodes, edges, parts):
    ends = np.random.default_rng(0).integers(nodes, size=(2, edges))
    summary = gf.partition(
        tmp_path / "parts",
        edges=ends,
        node_features={"none": np.zeros(nodes, dtype=bool)},
        parts=parts,
        train_mask="none",
    )
    assert (sum(summary.nodes), sum(summary.edges)) == (nodes, edges)
    assert capfd.readouterr() == ("", "")


def test_the_graph_id_follows_the_edges_and_not_the_features(tmp_path):
    def graph_id(edges, **more):
        return gf.partition(tmp_path / "parts", edges=edges, num_nodes=3, **more).graph_id

    plain = graph_id(([0, 1], [1, 2]))
    assert (
        graph_id(np.array([[0, 1], [1, 2]], dtype=np.int8), node_features={"x": [1, 2, 3]}, parts=2)
        == plain
    )
    assert graph_id(([0, 1], [1, 0])) != plain
    assert graph_id(([0, 1], [1, 2]), undirected=True) != plain


A_B = ("a", "to", "b")
MISTAKES = [
    (
        {"num_nodes": 16_461, "node_features": {"x": np.ones(4173)}},
        '"x" has 4173 rows for 16461 nodes',
    ),
    (
        {"edges": ([0], [16_460]), "node_features": {"x": np.ones(4173)}},
        '"x" has 4173 rows for 16461 nodes',
    ),
    (
        {"num_nodes": 2},
        "edge destinations: 2 at row 1 is not one of the 2 node IDs (valid: 0 to 1)",
    ),
    ({"num_nodes": -1}, "count is -1"),
    ({"edges": ([0, -4], [1, 1])}, "edge sources: -4 at row 1 is not a node ID"),
    ({"edges": ([0.0], [1.0])}, "edge sources must be integers, not float64"),
    ({"edges": ([0, 1], [1])}, "2 edge sources and 1 destinations"),
    ({"edges": np.zeros((5, 2), dtype=int)}, "(sources, destinations), or a 2 x E array"),
    ({"edges": None}, "give either data or edges"),
    ({"node_ids": [0, 1, 2, 1]}, "1 is at both row 1 and row 3"),
    ({"node_ids": [0, 1, 5]}, "2 at row 1 is not one of the 3 node IDs"),
    ({"edge_features": {"w": [1.0]}}, 'edge feature "w" has 1 rows for 2 edges'),
    ({"node_features": {"x": ["a", "b", "c"]}}, 'the dtype of node_features["x"]'),
    ({"node_features": {"x": torch.ones(3, dtype=torch.complex64)}}, "torch.complex64"),
    ({"node_features": {"": [1, 2, 3]}}, "has an empty name"),
    ({"parts": 0}, "parts is 0 (valid: 1 to 4096)"),
    ({"method": "best"}, 'no partitioning method "best"'),
    ({"parts": 2, "assignment": [0, 1, 2]}, "2 at row 2 is not a partition (valid: 0 to 1)"),
    ({"num_nodes": 3, "assignment": [0, 0]}, "assignment has 2 rows for 3 nodes"),
    ({"assignment": [0, 0, 0], "method": "metis"}, "either a method or an assignment"),
    ({"train_mask": "train"}, 'training mask "train" is not a node feature'),
    ({"edges": {"to": ([0], [0])}}, "(source type, name, destination type)"),
    ({"edges": {A_B: ([0], [0])}, "num_nodes": 3}, "a dict by type"),
    ({"edges": {A_B: ([0], [0])}, "assignment": {"a": [0]}}, '"b" node assignment is missing'),
    (
        {"edges": {A_B: ([0], [0])}, "edge_features": {"from": {}}},
        "a key of edge_features is 'from'",
    ),
    ({"edges": {A_B: ([0], [0]), ("b", "rev_to", "a"): ([0], [0])}, "undirected": True}, "twice"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, mistake, message):
    with pytest.raises(gf.InvalidArgumentError, match=re.escape(message)):
        gf.partition(tmp_path / "parts", **{"edges": ([0, 1], [1, 2]), **mistake})
    assert not list(tmp_path.iterdir())


def test_the_order_of_node_types_follows_the_relations_alone(serve):
    edges = {("b", "r", "a"): ([0, 1], [1, 0])}
    plain = serve(edges=edges)
    dressed = serve(
        edges=edges, node_features={"a": {"x": [1, 2]}}, assignment={"a": [0, 0], "b": [0, 0]}
    )
    assert plain.node_types == dressed.node_types == ["b", "a"]
    assert plain.graph_id == dressed.graph_id
    with pytest.raises(gf.InvalidArgumentError, match='no relation has the node type "A"'):
        serve(edges=edges, node_features={"A": {"x": [1, 2]}})


def test_pygs_index_attributes_are_not_taken_for_features(serve):
    from torch_geometric.data import Data

    edges = torch.tensor([[0, 1, 2], [1, 2, 3]])
    graph = serve(Data(x=torch.ones(4, 1), edge_index=edges, edge_label_index=edges))
    with pytest.raises(gf.InvalidArgumentError, match="valid: none"):
        graph.edge_feature("edge_label_index")


def test_an_absurd_node_count_is_a_lack_of_memory(tmp_path):
    with pytest.raises(gf.ResourceExhaustedError):
        gf.partition(tmp_path, edges=([0], [1]), num_nodes=2**62)
