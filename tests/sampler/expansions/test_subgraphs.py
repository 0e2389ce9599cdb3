"""disjoint, subgraph, direction, and times by type or within a window."""

import datetime
import itertools

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, properties
from support.shares import check_even, check_shares

FORMS = list(itertools.product(["directional", "bidirectional", "induced"], ["in", "out", "both"]))


def add_form(graph, options, seed):
    rng = np.random.default_rng([seed, 6])
    subgraph, direction = FORMS[seed % len(FORMS)]
    options |= {"subgraph": subgraph, "direction": direction, "disjoint": rng.random() < 0.5}
    graph["out_edges"] = direction != "in"
    if (subgraph, direction) != FORMS[0]:
        options["layout"] = "subgraph"
    if subgraph == "bidirectional":
        options |= {"edge_ids": False, "edge_features": []}
    if options["disjoint"] or "time" in options:
        options["fanouts"] = {key: [int(rng.choice([0, 1, 4])), 2] for key in graph["edges"]}
    if "time" not in options:
        return
    if rng.random() < 0.6:
        options["time_window"] = [0, 1, 2.25, 3][rng.integers(4)]
    if rng.random() < 0.5:
        stored = graph["edge_features" if options["time"] == "at" else "node_features"]
        name, options["time"] = options["time"], {}
        for index, (owner, features) in enumerate(stored.items()):
            if name in features:
                options["time"][owner] = f"{name}{index}"
                features[f"{name}{index}"] = features.pop(name)


@pytest.mark.filterwarnings("ignore:.*has no known reverse")
@properties.with_many_relations(range(400, 472), 3)
def test_node_batches_match_the_reference(serve, seed, relations):
    graph = graphs.random_typed(seed, relations=relations)
    seeds, options = properties.random_loader(graph, seed)
    properties.add_rule(graph, options, seed)
    add_form(graph, options, seed)
    properties.add_seed_times(options, seeds, graph["node_features"], seed)
    properties.check_node_loader(serve, graph, seed, seeds, options, properties.SPREADS[-1:])


@pytest.mark.filterwarnings("ignore:.*has no known reverse")
@pytest.mark.parametrize("seed", range(500, 536))
def test_link_batches_match_the_reference(serve, seed):
    rng = np.random.default_rng([seed, 4])
    graph = graphs.random_typed(seed)
    reverse = properties.add_reverse(graph, rng)
    options = properties.random_loader(graph, seed)[1]
    properties.add_rule(graph, options, seed)
    add_form(graph, options, seed)
    properties.check_link_loader(serve, graph, seed, rng, options, reverse, graph)


def simple_edges(nodes=60, count=300, seed=0):
    pairs = np.random.default_rng(seed).integers(nodes, size=(count, 2))
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).T


@pytest.mark.parametrize("typed", [False, True])
def test_added_reverses_give_the_batches_of_stored_out_edges(serve, typed):
    edges = simple_edges()
    weights = np.random.default_rng(1).random(edges.shape[1])
    if typed:
        forward, back = ("a", "r", "b"), ("b", "rev_r", "a")
        added = {"edges": {forward: edges}, "edge_features": {forward: {"w": weights}}}
        stored = {
            "edges": {forward: edges, back: edges[::-1]},
            "edge_features": {key: {"w": weights} for key in (forward, back)},
        }
        counts, seeds = {"a": 60, "b": 60}, {"a": None}
    else:
        added = {"edges": edges, "edge_features": {"w": weights}}
        stored = {
            "edges": np.hstack([edges, edges[::-1]]),
            "edge_features": {"w": np.tile(weights, 2)},
        }
        counts, seeds = 60, None
    one = serve(**added, num_nodes=counts, undirected=True, parts=3, method="random", servers=3)
    other = serve(**stored, num_nodes=counts, out_edges=True)
    for more in ({}, {"weight": "w"}, {"weight": "w", "edge_ids": True, "edge_features": ["w"]}):
        options = {"fanouts": [3, 2], "batch_size": 16, "direction": "out"} | more
        assert graphs.digests(one.node_loader(seeds, **options)) == graphs.digests(
            other.node_loader(seeds, **options)
        )


def test_edges_keep_their_ids_outward_after_an_append(tmp_path):
    gf.partition(
        tmp_path / "parts", edges=([0, 1, 1], [1, 2, 3]), undirected=True, parts=2, method="random"
    )
    gf.append(tmp_path / "parts", edges=([0, 2], [3, 3]))
    with gf.open(tmp_path / "parts", servers=2) as graph:
        batch = graph.sampler(fanouts=[-1], direction="out", edge_ids=True).sample([0, 1, 2, 3])
        (hop,) = batch.hops
        assert sorted(hop.edge_ids.tolist()) == list(range(10))
        assert torch.equal(
            torch.stack(graph.find_edges(hop.edge_ids)), batch.node_ids[hop.edge_index]
        )


def test_out_edges_are_drawn_evenly_and_by_weight(serve):
    starts = np.arange(4, 50_004)
    edges = np.repeat(starts, 4), np.tile(np.arange(4), len(starts))
    graph = serve(edges=edges, edge_features={"w": edges[1] + 2.0}, out_edges=True)

    def counts(**options):
        loader = graph.node_loader(
            starts, fanouts=[1], batch_size=10_000, direction="out", **options
        )
        batches = (batch for _ in range(32) for batch in loader)
        return sum(
            np.bincount(batch.node_ids[batch.hops[0].edge_index[1]], minlength=4)
            for batch in batches
        )

    check_even(counts())
    check_shares(counts(weight="w"), np.array([2, 3, 4, 5]) / 14)


def test_draws_within_a_window_are_even_and_by_weight(serve):
    targets = np.arange(8, 50_008)
    edges = np.tile(np.arange(8), len(targets)), np.repeat(targets, 8)
    graph = serve(edges=edges, edge_features={"at": edges[0], "w": 9.0 - edges[0]})

    def counts(**options):
        loader = graph.node_loader(
            targets,
            fanouts=[1],
            batch_size=10_000,
            time="at",
            seed_times=5,
            time_window=2,
            **options,
        )
        batches = (batch for _ in range(20) for batch in loader)
        all_counts = sum(
            np.bincount(batch.node_ids[batch.hops[0].edge_index[0]], minlength=8)
            for batch in batches
        )
        assert all_counts[3:6].sum() == all_counts.sum()
        return all_counts[3:6]

    check_even(counts())
    check_shares(counts(weight="w"), np.array([6, 5, 4]) / 15)


@pytest.mark.parametrize(
    "window",
    [
        datetime.timedelta(days=2),
        np.timedelta64(48, "h"),
        np.timedelta64(2 * 86400 * 10**9 + 5, "ns"),
        2 * 86400,
    ],
)
def test_a_window_may_be_a_duration(serve, window):
    days = np.datetime64("2026-01-01", "s") + np.arange(6) * np.timedelta64(1, "D")
    graph = serve(edges=(np.arange(1, 7), np.zeros(6, int)), edge_features={"at": days})
    batch = graph.sampler(fanouts=[-1], time="at", time_window=window).sample(
        [0], seed_times=days[4]
    )
    assert batch.node_ids.tolist() == [0, 3, 4, 5]


def test_an_induced_subgraph_obeys_max_batch_bytes(serve):
    nodes = np.arange(200)
    graph = serve(edges=(np.repeat(nodes, 200), np.tile(nodes, 200)))
    options = {"fanouts": [50], "subgraph": "induced", "max_batch_bytes": 20_000}
    with pytest.raises(gf.ResourceExhaustedError, match="max_batch_bytes is 20000"):
        graph.sampler(**options).sample([0])
    batch = graph.sampler(**options, on_oversize="thin").sample([0])
    assert batch.thinned
    assert 15_000 < graphs.tensor_bytes(batch) <= 20_000
    assert batch.hops[-1].edge_index.size(1) == len(batch.node_ids) ** 2


def test_an_induced_subgraph_fetches_its_edges_and_not_whole_lists(serve):
    hubs = np.arange(20)
    edges = np.tile(np.arange(20_000), 20), np.repeat(hubs, 20_000)
    graph = serve(edges=edges, parts=2, servers=2, assignment=(np.arange(20_000) < 20).astype(int))
    loader = graph.node_loader(hubs, fanouts=[], subgraph="induced", batch_size=20, compressed=True)
    (batch,) = loader
    assert batch.hops[0].csc_offsets.tolist() == list(range(0, 401, 20))
    assert 0 < loader.stats().remote_bytes < 4 * len(edges[0]) / 20


def test_a_bidirectional_subgraph_gives_an_added_edge_the_row_of_the_drawn_one(serve):
    graph = serve(edges=([1, 0, 2], [0, 1, 0]), edge_features={"w": np.array([10, 11, 12])})
    options = {"fanouts": [-1, -1], "subgraph": "bidirectional", "edge_features": ["w"]}
    data = graph.sampler(**options).sample([0]).to_pyg()
    assert data.n_id[data.edge_index].T.tolist() == [[1, 0], [2, 0], [0, 1], [0, 2]]
    assert data.w.tolist() == [10, 12, 11, 12]


TYPED = {
    "edges": {("a", "r", "b"): ([0, 1], [1, 0]), ("b", "rev_r", "a"): ([1, 0], [0, 1])},
    "edge_features": {("a", "r", "b"): {"w": np.ones(2), "at": np.arange(2)}},
    "node_features": {"a": {"born": np.arange(2)}},
}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"subgraph": "induced", "layout": "blocks"}, 'layout "blocks" needs subgraph'),
        ({"subgraph": "whole"}, "subgraph is 'whole'"),
        ({"subgraph": "bidirectional", "edge_ids": True}, "leave out edge_ids"),
        ({"direction": "out", "layout": "blocks"}, 'needs direction "in"'),
        ({"direction": "both", "compressed": True}, 'compressed needs direction "in"'),
        ({"direction": "out", "edge_ids": True}, "does not tell their IDs.*--out-edges"),
        (
            {"direction": "out", "weight": "w"},
            "not have the same mask, times or weights.*--out-edges",
        ),
        (
            {"direction": "out", "reverse": False},
            r"run: graphfeed partition \S+ --out-edges --parts 1",
        ),
        (
            {"disjoint": True, "negatives": gf.Negatives(1, "shared")},
            "cannot be combined with disjoint",
        ),
        ({"time": {}}, "time is {}"),
        ({"time": {"a": "born", "r": "at"}}, "node types or of relations, not both"),
        ({"time": {"b": "born"}}, "time: .*born"),
        ({"time": {"c": "born"}}, 'time: .*"c"'),
        ({"time": {"r": "at", ("a", "r", "b"): "at"}}, "given twice"),
        ({"time_window": 3}, "time_window needs time"),
        ({"time": "born", "time_window": -1}, r"time_window is -1 \(valid: 0 or more"),
        ({"time": "born", "time_window": float("nan")}, "time_window is nan"),
        ({"time": "born", "time_window": "1D"}, "time_window is '1D'"),
        ({"time": "born", "time_window": np.timedelta64(1, "M")}, "weeks, days"),
        ({"time": "born", "time_window": datetime.timedelta(1)}, "stored times are plain numbers"),
    ],
)
def test_what_cannot_be_done_is_refused(serve, options, complaint):
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        serve(**TYPED).sampler(fanouts=[1], **options)


def test_a_relation_with_no_reverse_is_said_to_stay_as_drawn(serve):
    graph = serve(edges={("a", "r", "b"): ([0], [0])})
    with pytest.warns(UserWarning, match="has no known reverse"):
        graph.sampler(fanouts=[1], subgraph="bidirectional")


@pytest.mark.parametrize(
    "change", [{"time_window": 2}, {"time": {"a": "left"}}, {"subgraph": "induced"}]
)
def test_a_state_is_refused_if_one_of_these_differs(serve, change):
    graph = serve(**TYPED | {"node_features": {"a": {"born": np.arange(2), "left": np.arange(2)}}})
    options = {"fanouts": [1], "batch_size": 1, "time": {"a": "born"}, "time_window": 1}
    state = graph.node_loader({"a": None}, **options).state_dict()
    with pytest.raises(gf.InvalidArgumentError, match=rf"\b{next(iter(change))}\b"):
        graph.node_loader({"a": None}, **options | change).load_state_dict(state)


@pytest.mark.parametrize("edge_ids", [False, True])
def test_a_column_for_one_relation_hides_the_future_both_ways(serve, edge_ids):
    buys = ("user", "buys", "item")
    times = {"at": np.array([1, 5, 9]), "late": np.array([9, 1, 5])}
    graph = serve(
        edges={buys: ([0, 0, 0], [0, 1, 2])}, edge_features={buys: times}, undirected=True
    )

    def seen(time, direction):
        options = {"fanouts": [-1], "time": time, "direction": direction, "edge_ids": edge_ids}
        return (
            graph.sampler(**options).sample({"user": [0]}, seed_times=2).node_ids["item"].tolist()
        )

    assert seen({"buys": "at"}, "out") == seen({"buys": "at"}, "in") == [0]
    assert seen({"buys": "at", "rev_buys": "late"}, "out") == [0]
    assert seen({"buys": "at", "rev_buys": "late"}, "in") == [1]


def test_untimed_destinations_of_out_edges_are_warned_of(serve):
    features = {"a": {"born": np.arange(2)}, "b": {"made": np.arange(2)}}
    graph = serve(edges={("a", "r", "b"): ([0], [1])}, node_features=features, out_edges=True)
    with pytest.warns(UserWarning, match='"b" nodes have no feature "born"'):
        graph.sampler(fanouts=[1], time="born", direction="out")


@pytest.mark.parametrize("servers", [1, 2])
def test_a_hub_does_not_exhaust_a_small_induced_subgraph(serve, servers):
    others = np.arange(1, 400_000)
    graph = serve(
        edges=(
            np.concatenate([others, np.zeros(256, int)]),
            np.concatenate([0 * others, others[:256]]),
        ),
        parts=2,
        assignment=(np.arange(400_000) == 0).astype(int),
        servers=servers,
        ring_memory=8 << 20,
    )
    batch = graph.sampler(fanouts=[1], subgraph="induced", disjoint=True).sample(others[:256])
    outward = [(0, node) for node in range(1, 257)]
    assert graphs.edges_of(batch, 1) == outward + [edge[::-1] for edge in outward]
