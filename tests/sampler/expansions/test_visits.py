import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, processes, walks
from support.shares import check_even, check_shares

NEAR, TO, BACK = ("a", "near", "a"), ("a", "to", "b"), ("b", "back", "a")
VISITS = ("a", "visits", "a")


@pytest.mark.parametrize("seed", range(12))
def test_visits_match_the_reference_in_every_configuration(serve, seed):
    rng = np.random.default_rng(seed)
    graph = walks.random_graph(rng, many_relations=seed % 5 == 0)
    metapath = [[NEAR], [TO, BACK], [NEAR, TO, BACK]][seed % 3]
    visits = gf.Visits(
        int(rng.integers(1, 30)), int(rng.integers(1, 5)), rng.choice([0, 0.4]), metapath
    )
    options = [{}, {"weight": "heft"}, {"edge_mask": "visible"}][seed // 4] | {
        "fanouts": [int(rng.choice([-1, 4])), 3],
        "strategy": "visits",
        "visits": visits,
        "direction": ["in", "out"][seed % 2],
        "layout": str(rng.choice(["subgraph", "blocks"])),
        "disjoint": seed % 4 == 3,
        "features": ["x"],
        "seed": seed,
    }
    is_out = options["direction"] == "out"
    lists, path = walks.Lists(graph, is_out, **options), metapath if is_out else metapath[::-1]
    seeds = {"a": graph["node_ids"]["a"][:20]}
    loader = serve(**graph).node_loader(seeds, **options, batch_size=8)
    batches = [*loader, *loader]
    for batch in batches:
        nodes, first = batch.node_ids["a"].tolist(), 0
        assert torch.equal(batch.features["a"]["x"], batch.node_ids["a"] * 2)
        for number, (hop, fanout) in enumerate(zip(batch.hops, options["fanouts"], strict=True)):
            sources, destinations = hop.edge_index[VISITS].tolist()
            counts = hop.edge_features[VISITS]["visits"].tolist()
            assert list(
                zip(destinations, (nodes[each] for each in sources), counts, strict=True)
            ) == [
                (position, *found)
                for position in range(first, hop.num_dst["a"])
                for found in walks.most_visited(
                    lists, batch, number, nodes[position], fanout, path, visits, seed
                )
            ]
            if options["disjoint"]:
                assert torch.equal(*batch.node_seeds["a"][hop.edge_index[VISITS]])
            first = hop.num_dst["a"] if options["layout"] == "subgraph" else 0

    spread = serve(**graph, parts=4, servers=4, method="random")
    other = spread.node_loader(seeds, **options, batch_size=8, transport="grpc")
    assert graphs.digests([*other, *other]) == graphs.digests(batches)
    again = spread.sampler(**options).sample(batches[-1].seeds, epoch=1, step=batches[-1].step)
    assert graphs.digest(again.hops) == graphs.digest(batches[-1].hops)


def visit_counts(graph, starts, fanout, visits, epochs):
    loader = graph.node_loader(
        starts, fanouts=[fanout], strategy="visits", visits=visits, batch_size=10_000
    )
    counts = np.zeros(4)
    for batch in (batch for _ in range(epochs) for batch in loader):
        (hop,) = batch.hops
        counts += np.bincount(batch.node_ids[hop.edge_index[0]], hop.edge_features["visits"], 4)
    return counts


def test_counts_follow_the_chances_of_the_walks(serve):
    # A walk meets 0 or 1, and then 2 after 0 and 3 after 1, unless it ends first.
    starts = np.arange(4, 20_004)
    sources = np.concatenate([np.tile([0, 0, 1], len(starts)), [2, 3]])
    graph = serve(edges=(sources, np.concatenate([np.repeat(starts, 3), [0, 1]])))
    counts = visit_counts(graph, starts, -1, gf.Visits(walks=50, restart=0.25), 1)
    check_shares(counts, np.array([2, 1, 1.5, 0.75]) / 5.25)


def test_ties_favour_no_node(serve):
    starts = np.arange(4, 50_004)
    graph = serve(edges=(np.tile(np.arange(4), len(starts)), np.repeat(starts, 4)))
    loader = graph.node_loader(
        starts, fanouts=[1], strategy="visits", visits=gf.Visits(3, 1), batch_size=10_000
    )
    batches = (batch for _ in range(18) for batch in loader)
    check_even(sum(np.bincount(batch.node_ids[batch.hops[0].edge_index[0]]) for batch in batches))


def test_walks_cross_neither_a_batchs_links_nor_the_future(serve):
    graph = serve(
        edges=([0, 1, 2], [1, 2, 3]), edge_features={"at": np.array([1, 9, 1])}, undirected=True
    )
    options = {"fanouts": [-1], "strategy": "visits", "visits": gf.Visits(200, 4, 0)}

    def visited(batch):
        return set(graphs.edges_of(batch, 0))

    apart = {(0, 1), (1, 1), (3, 2), (2, 2)}
    assert visited(graph.sampler(**options).sample_links([1])) == apart
    assert visited(graph.sampler(**options, time="at").sample([1, 2], seed_times=5)) == apart
    assert len(visited(graph.sampler(**options).sample([1, 2]))) == 8


def test_a_typed_batch_has_the_visits_as_a_relation_of_their_own(serve):
    graph = serve(**walks.random_graph(np.random.default_rng(0)))
    options = {
        "fanouts": [3, 2],
        "strategy": "visits",
        "visits": gf.Visits(metapath=["to", "back"]),
        "batch_size": 9,
    }
    data = graph.node_loader({"a": None}, **options).batch(0, 0).to_pyg()
    assert data.edge_types == [VISITS]
    assert data[VISITS].edge_attr.shape == (data[VISITS].num_edges,)
    links = graph.link_loader({TO: None}, **options, negatives=1).batch(0, 0).to_pyg()
    assert links[TO].edge_label_index.shape == (2, 18)
    assert links[VISITS].num_edges > 0


def test_a_large_batch_is_thinned(numbered):
    options = {
        "fanouts": [20],
        "strategy": "visits",
        "features": ["feat"],
        "max_batch_bytes": 20_000,
    }
    batch = numbered.sampler(**options, on_oversize="thin").sample(range(40))
    assert torch.bincount(batch.hops[0].edge_index[1]).max() == batch.thinned_to > 0
    assert graphs.tensor_bytes(batch) <= 20_000


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"visits": gf.Visits(0, metapath=[NEAR])}, "visits: walks is 0"),
        ({"visits": gf.Visits(2**10, 2**10, metapath=[NEAR])}, r"rounds is 1024 \(valid: 1 to 64"),
        ({"visits": gf.Visits(metapath=[TO])}, "ends at the type that it starts from"),
        ({"visits": None}, "say which a walk takes"),
        ({"visits": {"walks": 3}}, "a gf.Visits"),
        ({"strategy": "uniform"}, 'need strategy "visits"'),
        ({"edge_ids": True}, "takes no edge_ids"),
        ({"subgraph": "induced"}, "takes no subgraph"),
        ({"direction": "both"}, "takes no direction"),
        ({"replace": True}, "takes no replace"),
    ],
)
def test_what_cannot_be_done_is_refused(serve, options, complaint):
    graph = serve(**walks.random_graph(np.random.default_rng(0)))
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        graph.sampler(
            **{"fanouts": [2], "strategy": "visits", "visits": gf.Visits(metapath=[NEAR])} | options
        )


def test_long_walks_take_bounded_memory(serve):
    graph = serve(**graphs.numbered(), num_samplers=1)
    visits = gf.Visits(walks=1, rounds=65_536)
    graph.sampler(fanouts=[2], strategy="visits", visits=visits).sample(range(2000))
    (sampler,) = processes.samplers()
    memory = sampler.memory_info()
    assert memory.rss - memory.shared < 100 << 20
