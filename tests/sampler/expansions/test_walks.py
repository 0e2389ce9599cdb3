import itertools

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, walks
from support.shares import check_even, check_shares

NEAR, TO, BACK = ("a", "near", "a"), ("a", "to", "b"), ("b", "back", "a")
RULES = [
    {"metapath": [NEAR]},
    {"metapath": [TO, BACK, NEAR]},
    {"metapath": [NEAR], "p": 0.25, "q": 4},
    {"metapath": [NEAR], "p": 3, "q": 0.5, "restart": 0.2},
    {"metapath": [NEAR], "p": 100, "q": 100},
    {"metapath": [TO, BACK], "restart": 0.3},
    {"metapath": [NEAR, TO], "length": 2},
]
VIEWS = [{}, {"weight": "heft"}, {"edge_mask": "visible"}]


@pytest.mark.parametrize(("seed", "rule"), list(enumerate(itertools.product(RULES, VIEWS))))
def test_walks_match_the_reference_in_every_configuration(serve, seed, rule):
    rng = np.random.default_rng(seed)
    graph = walks.random_graph(rng, many_relations=seed % 2 == 1)
    options = {"length": 7, "walks_per_seed": 3, "seed": seed} | rule[0] | rule[1]
    seeds = {"a": rng.choice(graph["node_ids"]["a"], 40)}
    order = {"batch_size": 16, "shuffle": True}
    loader = serve(**graph).walk_loader(seeds, **options, **order)
    batches = [*loader, *loader]
    lists = walks.Lists(graph, True, **options)
    for batch in batches:
        assert batch.walks["a"].tolist() == walks.walks(
            lists, batch, batch.seeds["a"].tolist(), **options
        )
        assert batch.walks["b"].shape == (0, options["length"] + 1)

    spread = serve(**graph, parts=4, servers=4, method="random", num_samplers=3)
    other = spread.walk_loader(seeds, **options, **order, transport="grpc")
    assert graphs.digests([*other, *other]) == graphs.digests(batches)
    sampler = spread.walk_sampler(**options)
    for batch in batches:
        again = sampler.sample(batch.seeds, epoch=batch.epoch, step=batch.step)
        assert torch.equal(again.walks["a"], batch.walks["a"])


@pytest.mark.parametrize(
    "options", [{}, {"p": 0.5, "q": 2, "restart": 0.1}, {"subgraph": "induced", "disjoint": True}]
)
def test_many_walks_are_the_same_on_one_server_and_on_two(serve, options):
    graph = graphs.numbered() | {"undirected": True}
    options = options | {
        "length": 3,
        "walks_per_seed": 7,
        "batch_size": 2000,
        "features": ["label"],
    }
    one, two = (serve(**graph, parts=count, servers=count) for count in (1, 2))
    assert graphs.digests(one.walk_loader(None, **options)) == graphs.digests(
        two.walk_loader(None, **options)
    )


@pytest.mark.parametrize(("options", "most_for_a_step"), [({}, 1), ({"p": 0.5, "q": 2}, 8)])
def test_round_trips_follow_the_length_and_not_the_number(serve, options, most_for_a_step):
    graph = serve(**graphs.numbered(), undirected=True, parts=2, servers=2, method="random")
    for length, walks_per_seed in itertools.product([5, 20], [1, 100]):
        loader = graph.walk_loader(
            range(200), length=length, walks_per_seed=walks_per_seed, batch_size=200, **options
        )
        next(iter(loader))
        assert length <= loader.stats().round_trips <= most_for_a_step * length


def take_walks(graph, start, count, **options):
    loader = graph.walk_loader([start] * 20, batch_size=1, walks_per_seed=count // 20, **options)
    return torch.cat([batch.walks for batch in loader]).numpy()


def test_steps_are_even_and_independent(serve):
    nodes = np.arange(3)
    graph = serve(edges=(np.repeat(nodes, 3), np.tile(nodes, 3)), out_edges=True)
    rows = take_walks(graph, 0, 2_000_000, length=3)
    for first, second in itertools.combinations([1, 2, 3], 2):
        check_even(np.bincount(rows[:, first] * 3 + rows[:, second]))
    check_even(np.bincount(rows[1:, 1] * 3 + rows[:-1, 1]))


def test_steps_follow_the_weights(serve):
    graph = serve(
        edges=([0, 0, 0], [1, 2, 3]), edge_features={"w": np.array([1.0, 2, 4])}, undirected=True
    )
    rows = take_walks(graph, 0, 1_500_000, length=1, weight="w")
    check_shares(np.bincount(rows[:, 1])[1:], np.array([1, 2, 4]) / 7)


@pytest.mark.parametrize(
    ("p", "q", "weight"), [(0.5, 2, None), (2, 0.5, None), (3, 2, None), (0.5, 1.5, "w")]
)
def test_node2vec_has_its_biases(serve, p, q, weight):
    # From 1, having come from 0: 0 is back, 2 adjoins 0, and 3 does not.
    edges = np.array([[0, 1], [1, 0], [1, 2], [1, 3], [2, 0]]).T
    weights = np.array([1.0, 1, 2, 3, 1])
    graph = serve(edges=edges, edge_features={"w": weights}, out_edges=True)
    rows = take_walks(graph, 0, 1_500_000, length=2, p=p, q=q, weight=weight)
    biases = np.array([1 / p, 1, 1 / q]) * (weights[1:4] if weight else 1)
    check_shares(np.bincount(rows[:, 2])[[0, 2, 3]], biases / biases.sum())


def test_a_walk_restarts_as_often_as_it_is_told(serve):
    graph = serve(edges=([0, 1], [1, 2]), out_edges=True)
    rows = take_walks(graph, 0, 2_400_000, length=2, restart=0.3)
    check_shares(np.bincount(rows[:, 1] * 3 + rows[:, 2])[[0, 1, 3, 5]], [0.09, 0.21, 0.21, 0.49])


def test_a_named_reverse_serves_as_out_edges(serve):
    graph = serve(edges={("a", "r", "b"): ([0, 1], [1, 0]), ("b", "rev_r", "a"): ([1, 0], [0, 1])})
    batch = graph.walk_sampler(length=3, metapath=["r", "rev_r"]).sample({"a": [0]})
    assert batch.walks["a"].tolist() == [[0, 1, 0, 1]]


def test_features_and_induced_edges_are_those_of_the_visited_nodes(serve):
    given = graphs.numbered()
    graph = serve(**given, out_edges=True)
    options = {"length": 4, "batch_size": 100, "features": ["feat"], "labels": ["label"]}
    for batch in graph.walk_loader(range(200), **options, subgraph="induced", edge_ids=True):
        graphs.check_numbered(batch)
        assert sorted(batch.node_ids.tolist()) == sorted(set(batch.walks.flatten().tolist()) - {-1})
        inside = np.isin(given["edges"], batch.node_ids).all(axis=0)
        assert sorted(batch.to_pyg().e_id.tolist()) == np.flatnonzero(inside).tolist()


def test_walks_resume_and_obey_their_bounds(serve):
    graph = serve(**graphs.numbered(), out_edges=True)
    options = {"length": 9, "batch_size": 500, "shuffle": True, "q": 2}
    loader, other = (graph.walk_loader(None, **options) for _ in range(2))
    batches = iter(loader)
    assert graphs.tensor_bytes(next(batches)) <= loader.schema.max_batch_bytes
    other.load_state_dict(state := loader.state_dict())
    assert graphs.digests(other) == graphs.digests(batches)
    with pytest.raises(gf.InvalidArgumentError, match=r"walks\.q"):
        graph.walk_loader(None, **options | {"q": 2.5}).load_state_dict(state)
    with pytest.raises(gf.ResourceExhaustedError, match="max_batch_bytes"):
        graph.walk_loader(None, **options, max_batch_bytes=30_000).batch(0, 0)


def test_a_graph_without_out_edges_is_refused_with_the_command(numbered, numbered_folder):
    with pytest.raises(
        gf.InvalidArgumentError,
        match=f"graphfeed partition {numbered_folder} --out-edges --parts 4",
    ):
        numbered.walk_loader(None, length=2, batch_size=1)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"length": 0}, r"length is 0 \(valid: 1 to 65536"),
        ({"walks_per_seed": -1}, "walks_per_seed is -1"),
        ({"p": 0}, r"p is 0 \(valid: 0.01 to 100"),
        ({"q": float("inf")}, "q is inf"),
        ({"q": float("nan")}, "q is nan"),
        ({"restart": 1}, "restart is 1"),
        ({"restart": float("nan")}, "restart is nan"),
        ({"batch_size": 2**20, "walks_per_seed": 2**20}, "batch_size times walks_per_seed"),
        ({"metapath": None}, "3 relations; say which"),
        ({"metapath": "near"}, "metapath is 'near'"),
        ({"metapath": [TO, TO]}, "does not start where"),
        ({"metapath": [TO]}, "cannot be repeated for a length of 3"),
        ({"metapath": [TO, BACK], "q": 2}, "p and q need a walk along one relation"),
        ({"metapath": [BACK, TO]}, 'the seeds include "a" nodes'),
        ({"subgraph": "bidirectional"}, "walks take no subgraph"),
        ({"edge_ids": True}, "walks take no edge_ids"),
        ({"fanouts": [1]}, "there is no loader option fanouts"),
    ],
)
def test_what_cannot_be_done_is_refused(serve, options, complaint):
    graph = serve(**walks.random_graph(np.random.default_rng(0)))
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        graph.walk_loader(
            {"a": None}, **{"length": 3, "batch_size": 4, "metapath": [NEAR]} | options
        )


def test_an_excluded_edge_does_not_bias_a_walk(serve):
    edges = np.array([[0, 1], [1, 2], [1, 3], [2, 0]]).T
    options = {"length": 2, "walks_per_seed": 500, "q": 100}
    hidden = (
        serve(edges=edges, out_edges=True).walk_sampler(**options).sample([0], exclude_edges=[3])
    )
    absent = serve(edges=edges[:, :3], out_edges=True).walk_sampler(**options).sample([0])
    assert torch.equal(hidden.walks, absent.walks)
