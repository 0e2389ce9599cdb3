"""Weights, times and layer sampling, on graphs that can be checked by eye."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
import synthetic_graph
from support import graphs, processes


def sources_of(batch, hop=0):
    return [source for source, _ in graphs.edges_of(batch, hop)]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.uint8])
@pytest.mark.parametrize("replace", [False, True])
def test_edges_without_weight_are_never_drawn(serve, transport, dtype, replace):
    weights = torch.tensor([0, 0, 1, 3, 0, 0], dtype=dtype)
    graph = serve(
        edges=([0, 1, 2, 3, 0, 1], [4, 4, 4, 4, 5, 5]),
        edge_features={"w": weights[:, None]},
        parts=2,
        servers=2,
    )
    loader = graph.node_loader(
        [4, 5],
        fanouts=[40 if replace else 3],
        batch_size=1,
        weight="w",
        replace=replace,
        transport=transport,
    )
    first, second = loader
    assert (set(sources_of(first)), sources_of(second)) == ({2, 3}, [])


def test_the_lightest_edges_are_drawn_once_the_heavy_are_taken(serve):
    weights = np.array([1e300, 1e-300, 1e308, 5e-324, 1])
    graph = serve(edges=(np.arange(5), np.full(5, 5)), edge_features={"w": weights})
    drawn = sources_of(graph.node_loader([5], fanouts=[4], batch_size=1, weight="w").batch(0, 0))
    assert (drawn[:2], len(set(drawn))) == ([2, 0], 4)


@pytest.mark.parametrize("servers", [1, 2])
@pytest.mark.parametrize(
    ("option", "bad"), [("weight", np.nan), ("weight", np.inf), ("weight", -0.5), ("time", np.nan)]
)
def test_a_bad_weight_or_time_is_refused_naming_its_edge(serve, servers, option, bad):
    edges = ([1, 0, 0], [0, 1, 1])
    graph = serve(
        edges=edges, edge_features={"f": [1, 1, bad]}, parts=2, assignment=[0, 1], servers=servers
    )
    times = {"seed_times": [0]} if option == "time" else {}
    with pytest.raises(gf.InvalidArgumentError, match=f"(?i){option}: edge 2 has {bad}"):
        graph.node_loader([0], fanouts=[1], batch_size=1, **{option: "f"}, **times)
    assert sources_of(graph.node_loader([0], fanouts=[1], batch_size=1).batch(0, 0)) == [1]


@pytest.mark.parametrize("dtype", [np.int64, np.float64, np.int32])
def test_a_seeds_time_bounds_every_hop(serve, transport, dtype):
    """Node 0 has in-edges from 4, 5 and 6 at those times, and node 4 from 13, 15 and 17."""
    sources = np.array([4, 5, 6, 13, 15, 17])
    times = (sources % 10).astype(dtype)
    graph = serve(
        edges=(sources, [0, 0, 0, 4, 4, 4]), edge_features={"t": times}, parts=2, servers=2
    )

    def batch(seed_times, **options):
        options = {"fanouts": [-1, -1], "batch_size": 2, "transport": transport} | options
        return graph.node_loader(
            [0] * len(seed_times), time="t", seed_times=seed_times, **options
        ).batch(0, 0)

    assert (sources_of(batch([5])), sources_of(batch([5]), 1)) == ([4, 5], [13, 15])
    assert batch([5.0], strict_time=True).node_ids.tolist() == [0, 4, 13]
    assert batch([6], strategy="latest", fanouts=[2]).node_ids.tolist() == [0, 5, 6]
    assert batch([-(2**63)], strict_time=True).node_ids.tolist() == [0]
    twice = batch([4, 6])
    assert twice.node_ids.tolist() == [0, 0, 4, 4, 5, 6, 13, 13, 15]
    assert twice.node_seeds.tolist() == twice.to_pyg().batch.tolist() == [0, 1, 0, 1, 1, 1, 0, 1, 1]
    assert twice.seed_times.dtype == (torch.float64 if dtype == np.float64 else torch.int64)


def test_times_beyond_2_to_the_53_stay_exact_and_ties_go_by_source_and_edge(serve):
    times = 2**62 + np.array([1, 0, 0, 0])
    graph = serve(edges=([1, 3, 2, 3], [0] * 4), edge_features={"t": times})
    options = {"fanouts": [2], "batch_size": 1, "strategy": "latest", "edge_ids": True}
    batch = graph.node_loader([0], time="t", seed_times=[2**62], **options).batch(0, 0)
    assert batch.hops[0].edge_ids.tolist() == [1, 3]


def test_seed_times_are_rounded_as_float32_times_were(serve):
    graph = serve(edges=([0, 1], [2, 2]), edge_features={"t": np.float32([0.3, 0.7])})
    loader = graph.link_loader(
        pairs=([1], [2]), seed_times=[0.7], time="t", fanouts=[-1], batch_size=1
    )
    assert sources_of(loader.batch(0, 0)) == [0]


def test_weights_that_a_later_edge_would_flatten_are_refused_with_time(serve):
    graph = serve(
        edges=(range(4), [4] * 4), edge_features={"t": range(4), "w": np.exp([0, 5, 10, 80])}
    )
    with pytest.raises(gf.InvalidArgumentError, match=r"edge 1 has 148.* too wide a range"):
        graph.node_loader([4], seed_times=[2], time="t", weight="w", fanouts=[1], batch_size=1)


def test_only_contacts_at_the_seeds_own_time_are_excluded(serve):
    edges = ([0, 0, 0, 0, 2], [1, 1, 1, 1, 1])
    graph = serve(edges=edges, edge_features={"t": [3, 5, 5, 7, 5]}, undirected=True)
    batch = graph.link_loader([1, 3], fanouts=[-1], batch_size=2, time="t", edge_ids=True).batch(
        0, 0
    )
    hop = batch.hops[0]
    seen = [
        sorted(hop.edge_ids[batch.node_seeds[hop.edge_index[1]] == seed].tolist())
        for seed in (0, 1)
    ]
    assert seen == [[0, 4, 5], [0, 1, 2, 4, 5, 6, 7]]


def test_layer_sampling_needs_far_fewer_nodes_for_the_same_edges(serve):
    made = synthetic_graph.generate(50_000, degree=100, width=1, classes=10, signal=0)
    graph = serve(edges=(made.src, made.dst))
    options = {"fanouts": [5], "batch_size": 4000}
    plain, layered = (
        list(graph.node_loader(None, strategy=strategy, **options))
        for strategy in ("uniform", "labor")
    )

    def edges(batches):
        return sum(batch.hops[0].edge_index.size(1) for batch in batches)

    def sources(batches):
        return sum(len(batch.hops[0].edge_index[0].unique()) for batch in batches)

    assert edges(layered) == pytest.approx(edges(plain), rel=0.03)
    assert sources(layered) < 0.7 * sources(plain)


def test_a_view_is_built_once_however_many_loaders_ask_at_once(tmp_path):
    """Each server has more registrations waiting on the other than it has threads for them."""
    graph = graphs.numbered()
    gf.partition(tmp_path, **graph, edge_features={"w": np.ones(len(graph["edges"][0]))}, parts=2)
    with gf.open(tmp_path, servers=2):
        ports = [
            connection.laddr.port
            for server in processes.servers()
            for connection in server.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]

        def first_batch(port):
            with gf.connect(f"127.0.0.1:{port}") as served:
                return graphs.digest(graphs.numbered_loader(served, weight="w").batch(0, 0))

        with ThreadPoolExecutor(16) as pool:
            assert len(set(pool.map(first_batch, ports * 8))) == 1
        assert [
            len(processes.mappings(server, "graphfeed-view")) for server in processes.servers()
        ] == [1, 1]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"weight": "wide"}, 'weight: the edge feature "wide" has 2 numbers a row'),
        ({"weight": "none"}, r'weight: there is no edge feature "none" \(valid: '),
        ({"weight": np.ones(2)}, "the name of a stored feature"),
        ({"edge_mask": "w"}, 'edge_mask: the edge feature "w" is not a mask'),
        ({"time": "wide"}, "time: .* has 2 numbers a row"),
        ({"time": "none"}, "neither nodes nor edges"),
        ({"time": "both"}, "both nodes and edges"),
        ({"time": "t"}, "give seed_times"),
        ({"time": "t", "seed_times": [1, 2]}, "there are 2 for 1 node seeds"),
        ({"time": "t", "seed_times": [1.5]}, "1.5 at position 0 is not a time that int64 can hold"),
        ({"time": "w", "seed_times": [2**53 + 1]}, "not a time that float64 can hold"),
        ({"time": "w", "seed_times": [np.nan]}, "nan at position 0"),
        ({"seed_times": [1]}, "seed_times needs time"),
        ({"strict_time": True}, "strict_time needs time"),
        ({"strategy": "latest"}, '"latest" needs time'),
        ({"strategy": "latest", "time": "born", "weight": "w"}, "cannot be combined with weight"),
        ({"strategy": "labor", "replace": True}, "cannot be combined with replace"),
        ({"strategy": "labor", "time": "born"}, "cannot be combined with time"),
        ({"labor_drift": 4}, 'labor_drift needs strategy "labor"'),
        ({"strategy": "labor", "labor_drift": 0}, r"labor_drift is 0 \(valid: 1 to"),
        ({"strategy": "labor", "labor_drift": 2**31}, "labor_drift is 2147483648"),
        ({"strategy": "labor", "labor_drift": 1.5}, "labor_drift is 1.5"),
        ({"negatives": 1}, "no loader option negatives"),
        ({"negatives": gf.Negatives(1, "shared"), "time": "t"}, "shared pool cannot be combined"),
    ],
)
def test_mistakes_are_refused_at_registration(serve, options, complaint):
    graph = serve(
        edges=([0, 1], [1, 0]),
        node_features={"born": [1, 2], "both": [1, 2]},
        edge_features={"w": [1.0, 2.0], "t": [1, 2], "both": [1, 2], "wide": np.ones((2, 2))},
    )
    register = graph.link_loader if "pool" in complaint else graph.node_loader
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        register([0], fanouts=[1], batch_size=1, **options)
