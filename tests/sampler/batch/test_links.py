"""Link loaders: exclusion, masks and negatives, on graphs that can be checked by eye."""

import warnings

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs

BUYS, BOUGHT = ("user", "buys", "item"), ("item", "bought_by", "user")
ALL_HOPS = {"fanouts": [-1, -1], "batch_size": 8, "edge_ids": True}


def sampled(batch, relation=None):
    """The ends of the edges of every hop."""
    if relation is None:
        return {edge for hop in range(len(batch.hops)) for edge in graphs.edges_of(batch, hop)}
    return {
        pair for hop in batch.hops for pair in ends_of(batch, relation, hop.edge_index[relation])
    }


def ends_of(batch, relation, positions):
    sources, destinations = (
        batch.node_ids[relation[2 * side]][positions[side]].flatten().tolist() for side in (0, 1)
    )
    return list(zip(sources, destinations, strict=True))


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize("undirected", [False, True])
def test_a_two_way_star(serve, transport, layout, undirected):
    spokes = [(0, leaf) for leaf in range(1, 6)]
    both = spokes + [(leaf, 0) for _, leaf in spokes]
    edges = np.array(spokes if undirected else both).T
    graph = serve(
        edges=edges, undirected=undirected, parts=2, assignment=[0, 0, 0, 1, 1, 1], servers=2
    )

    def seen(seeds, **options):
        return sampled(
            graph.link_loader(
                seeds, **ALL_HOPS, layout=layout, transport=transport, **options
            ).batch(0, 0)
        )

    assert seen([3]) == set(both) - {(0, 4), (4, 0)}
    assert seen([3], exclude="target") == set(both) - {(0, 4)}
    assert seen([3], exclude="none") == set(both)
    assert seen([3, 8], exclude="target") == set(both) - {(0, 4), (4, 0)}


@pytest.mark.parametrize("bought", [[(2, 0), (0, 0), (1, 0), (1, 0)], [(1, 0), (2, 0)]])
def test_a_reverse_relation_in_another_order_or_with_fewer_edges(serve, transport, bought):
    buys = [(0, 0), (0, 1), (0, 2), (0, 1)]
    edges = {BUYS: np.array(buys).T, BOUGHT: np.array(bought).T}
    graph = serve(edges=edges, parts=2, assignment={"user": [0], "item": [0, 1, 1]}, servers=2)
    for reverse in ({"buys": "bought_by"}, {BOUGHT: BUYS}):
        batch = graph.link_loader(
            {"buys": [3]}, reverse=reverse, transport=transport, **ALL_HOPS
        ).batch(0, 0)
        assert sampled(batch, BOUGHT) == set(bought) - {(1, 0)}
        assert sampled(batch, BUYS) == {(0, item) for item, _ in bought} - {(0, 1)}


def test_an_added_reverse_relation_needs_no_naming(serve):
    graph = serve(edges={BUYS: ([0, 0], [0, 1])}, undirected=True)
    batch = graph.link_loader({BUYS: [1]}, **ALL_HOPS).batch(0, 0)
    assert (sampled(batch, BUYS), sampled(batch, ("item", "rev_buys", "user"))) == (
        {(0, 0)},
        {(0, 0)},
    )


def test_the_reverse_of_a_named_reverse_is_excluded_too(serve):
    graph = serve(edges={BUYS: ([0, 1], [0, 0]), BOUGHT: ([0, 0], [0, 1])}, undirected=True)
    batch = graph.link_loader({BUYS: [0]}, reverse={BUYS: BOUGHT}, **ALL_HOPS).batch(0, 0)
    assert [sampled(batch, relation) for relation in graph.edge_types] == [
        {(1, 0)},
        {(0, 1)},
        {(0, 1)},
        {(1, 0)},
    ]


@pytest.mark.parametrize("name", ["rev_buys", "rev-buys", "buys-rev", "buys_rev", "buyer"])
def test_a_reverse_is_known_by_its_name_unless_the_user_says_otherwise(serve, name):
    reverse, unrelated = ("item", name, "user"), ("item", "tempts", "user")
    graph = serve(edges={BUYS: ([0, 0], [0, 1]), reverse: ([1, 0], [0, 0]), unrelated: ([0], [0])})

    def seen(relation, **options):
        return sampled(graph.link_loader({BUYS: [0]}, **options, **ALL_HOPS).batch(0, 0), relation)

    assert seen(reverse) == ({(0, 0), (1, 0)} if name == "buyer" else {(1, 0)})
    assert seen(unrelated) == {(0, 0)}
    assert seen(reverse, reverse=False) == {(0, 0), (1, 0)}
    assert seen(reverse, reverse={BUYS: unrelated}) == {(0, 0), (1, 0)}


@pytest.mark.parametrize("servers", [1, 3])
@pytest.mark.parametrize("named", [{}, {"reverse": {"buys": "buys-rev"}}])
@pytest.mark.parametrize("rule", [{"edge_mask": "train"}, {"time": "at"}])
def test_a_reverse_that_lacks_the_mask_or_the_times_follows_its_edge(serve, servers, named, rule):
    """Item 0 is the link's, item 2 is held out and comes later, and item 3 has no forward edge."""
    reverse = ("item", "buys-rev", "user")
    graph = serve(
        edges={BUYS: ([0, 0, 0], [0, 1, 2]), reverse: ([2, 3, 0, 1], [0, 0, 0, 0])},
        edge_features={BUYS: {"train": np.array([1, 1, 0], np.int8), "at": [5, 4, 6]}},
        parts=3,
        assignment={"user": [0], "item": [0, 1, 2, 1]},
        servers=servers,
    )
    loader = graph.link_loader({BUYS: [0]}, **named, **rule, **ALL_HOPS)
    assert sampled(loader.batch(0, 0), reverse) == {(1, 0), (3, 0)}


@pytest.mark.parametrize(
    ("rule", "seen"), [({"edge_mask": "train"}, "masked out"), ({"time": "at"}, "still to come")]
)
def test_node_seeds_are_warned_of_a_reverse_that_lacks_the_feature(serve, rule, seen):
    graph = serve(
        edges={BUYS: ([0], [0]), ("item", "rev_buys", "user"): ([0], [0])},
        edge_features={BUYS: {"train": [True], "at": [5]}},
    )
    times = {"seed_times": [1]} if "time" in rule else {}
    with pytest.warns(UserWarning, match=f'"rev_buys", "user". lacks .* that are {seen}'):
        graph.node_loader({"user": [0]}, **rule, **times, **ALL_HOPS)
    with warnings.catch_warnings(action="error"):
        graph.link_loader({BUYS: [0]}, **rule, **ALL_HOPS)


@pytest.mark.parametrize("servers", [1, 2])
@pytest.mark.parametrize(("follow", "items"), [("always", {0}), ("never", {0, 1})])
def test_follow_settles_it_for_nodes_and_links_without_a_warning(serve, servers, follow, items):
    reverse = ("item", "rev_buys", "user")
    graph = serve(
        edges={BUYS: ([0, 0], [0, 1]), reverse: ([1, 0], [0, 0])},
        edge_features={BUYS: {"train": [True, False]}},
        parts=2,
        assignment={"user": [0], "item": [1, 1]},
        servers=servers,
    )
    assert (graph.reverse_of("buys"), graph.reverse_of(reverse)) == (reverse, BUYS)
    options = {"edge_mask": "train", "follow": follow, **ALL_HOPS}
    with warnings.catch_warnings(action="error"):
        of_nodes = graph.node_loader({"user": [0]}, **options)
        of_links = graph.link_loader({BUYS: [0]}, exclude="none", **options)
    for loader in (of_nodes, of_links):
        assert sampled(loader.batch(0, 0), reverse) == {(item, 0) for item in items}


def test_a_relation_whose_times_have_another_name_is_warned_of(serve):
    viewed, likes = ("user", "viewed", "item"), ("user", "likes", "item")
    graph = serve(
        edges=dict.fromkeys([BUYS, viewed, likes], ([0], [0])),
        edge_features={BUYS: {"bought_at": [3]}, viewed: {"viewed_at": [9]}},
    )
    options = {"time": "bought_at", "batch_size": 1}
    with pytest.warns(UserWarning, match='"viewed", "item". is sampled with no bound') as warned:
        graph.link_loader({BUYS: [0]}, fanouts=[1], **options)
    assert [("viewed_at" in str(each.message), each.filename) for each in warned] == [
        (True, __file__)
    ]
    with warnings.catch_warnings(action="error"):
        graph.link_loader({BUYS: [0]}, fanouts={BUYS: [1], viewed: [0], likes: [1]}, **options)


@pytest.mark.parametrize("rule", [{}, {"weight": "w"}, {"replace": True}, {"time": "w"}])
def test_exclusion_leaves_the_fanout_full_even_at_a_hub(serve, rule):
    """Each of 5,000 sources with scattered IDs has two edges to the hub. All but two are seeds."""
    sources = np.random.default_rng(0).choice(10**6, 5000, replace=False) + 1
    edges = (np.tile(sources, 2), np.zeros(10_000, dtype=int))
    graph = serve(edges=edges, edge_features={"w": np.ones(10_000)}, parts=2, servers=2)
    batch = graph.link_loader(range(2, 5000), fanouts=[3], batch_size=5000, **rule).batch(0, 0)
    assert {source for source, _ in sampled(batch)} <= set(sources[:2])
    assert batch.hops[0].edge_index.size(1) == 3 * int((batch.node_ids == 0).sum())


def test_masked_edges_are_never_sampled_yet_serve_as_seeds(serve, transport):
    ring = np.arange(10)
    held_out = np.isin(ring, [2, 7])
    features = {"train": ~held_out, "test": held_out, "y": 10 * ring}
    graph = serve(edges=(ring, (ring + 1) % 10), edge_features=features, parts=2, servers=2)
    options = {**ALL_HOPS, "edge_mask": "train", "transport": transport}
    every = graph.node_loader(None, **options | {"batch_size": 10}).batch(0, 0)
    assert sorted(every.hops[0].edge_ids.tolist()) == [0, 1, 3, 4, 5, 6, 8, 9]

    batch = graph.link_loader("test", labels=["y"], exclude="none", **options).batch(0, 0)
    assert (batch.seeds.tolist(), batch.labels["y"].tolist()) == ([2, 7], [20, 70])
    assert batch.node_ids[batch.pairs].tolist() == [[2, 7], [3, 8]]
    assert sampled(batch) == {(1, 2), (6, 7), (0, 1), (5, 6)}
    assert len(graph.link_loader(held_out, fanouts=[], batch_size=1)) == 2
    assert len(graph.link_loader(fanouts=[], batch_size=1)) == 10


@pytest.fixture
def shop(serve):
    """3 users, 1,000 items and 50 tags, whose IDs do not overlap."""
    rng = np.random.default_rng(0)
    ids = {"user": np.arange(3), "item": np.arange(1000, 2000), "tag": np.arange(100, 150)}
    edges = {
        BUYS: (rng.choice(ids["user"], 200), rng.choice(ids["item"], 200)),
        ("item", "has", "tag"): (rng.choice(ids["item"], 500), rng.choice(ids["tag"], 500)),
    }
    assignment = {kind: own % 2 for kind, own in ids.items()}
    return serve(edges=edges, node_ids=ids, parts=2, assignment=assignment, servers=2)


@pytest.mark.parametrize("mode", ["uniform", "in_batch", "local"])
def test_negatives_keep_their_source_and_have_an_item_as_destination(shop, transport, mode):
    loader = shop.link_loader(
        {BUYS: None},
        fanouts=[2],
        batch_size=64,
        negatives=gf.Negatives(5, mode),
        transport=transport,
    )
    drawn = set()
    for batch in loader:
        users, items = (batch.node_ids[kind] for kind in ("user", "item"))
        (sources, destinations), negatives = batch.pairs[BUYS], batch.negative_pairs[BUYS]
        assert users[sources].tolist() == shop.find_edges(batch.seeds[BUYS], BUYS)[0].tolist()
        assert (negatives[0] == sources[:, None]).all()
        assert batch.negative_valid[BUYS].all()
        assert mode != "in_batch" or torch.isin(negatives[1], destinations).all()
        assert mode != "local" or (items[negatives[1]] % 2 == items[destinations, None] % 2).all()
        drawn |= set(items[negatives[1]].flatten().tolist())
    assert len(drawn) > 150
    assert drawn <= set(range(1000, 2000))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("mode", ["uniform", "in_batch", "shared"])
@pytest.mark.parametrize("fanouts", [[], [1]])
def test_to_pyg_has_links_only_for_the_loaders_relations(shop, mode, strict, fanouts):
    loader = shop.link_loader(
        (BUYS, None), fanouts=fanouts, batch_size=30, negatives=gf.Negatives(2, mode, strict)
    )
    batch = loader.batch(0, 0)
    data = batch.to_pyg()
    assert (list(data.edge_label_index_dict), len(data.edge_index_dict)) == ([BUYS], 2)
    assert batch.to_pyg(triplet=True)["item"].dst_neg_index.shape == (30, 2)


def test_ranks_with_seeds_of_their_own_draw_negatives_of_their_own(shop):
    options = {"fanouts": [], "batch_size": 4, "negatives": 2, "split": "none", "world_size": 2}
    batches = [
        shop.link_loader({BUYS: range(4)}, rank=rank, **options).batch(0, 0) for rank in (0, 1)
    ]
    assert len({tuple(ends_of(batch, BUYS, batch.negative_pairs[BUYS])) for batch in batches}) == 2


def test_a_shared_pool_has_k_nodes_and_changes_with_the_step_and_the_rank(shop):
    def pools(rank):
        loader = shop.link_loader(
            {BUYS: None},
            fanouts=[],
            batch_size=50,
            negatives=gf.Negatives(7, "shared"),
            rank=rank,
            world_size=2,
        )
        return [
            tuple(batch.node_ids["item"][batch.negative_nodes[BUYS]].tolist()) for batch in loader
        ]

    assert [len(pool) for pool in {*pools(0), *pools(1)}] == [7] * 4


@pytest.mark.parametrize("missing", [{(1, 2)}, set()])
def test_strict_negatives_in_a_graph_that_is_nearly_or_wholly_complete(serve, transport, missing):
    edges = [(user, item) for user in range(3) for item in range(3) if (user, item) not in missing]
    graph = serve(edges={BUYS: np.array(edges).T}, parts=2, method="random", servers=2)
    negatives = gf.Negatives(4, strict=True)
    batch = graph.link_loader(
        {BUYS: None}, fanouts=[1], batch_size=9, negatives=negatives, transport=transport
    ).batch(0, 0)
    valid = batch.negative_valid[BUYS]
    assert valid.tolist() == [[bool(missing) and user == 1] * 4 for user, _ in edges]
    assert set(ends_of(batch, BUYS, batch.negative_pairs[BUYS][:, valid])) == missing
    assert batch.to_pyg()[BUYS].edge_label.tolist() == [1] * len(edges) + [0] * int(valid.sum())


@pytest.mark.parametrize("split", ["local", "global"])
def test_pairs_keep_their_labels_times_and_given_negatives_on_every_rank(serve, split):
    ids = np.arange(40)
    graph = serve(
        edges=(ids, (ids + 3) % 40), edge_features={"t": ids}, parts=3, method="random", servers=2
    )
    negatives = gf.Negatives(destinations=(ids[:, None] + [2, 3]) % 40, strict=True)
    options = {"fanouts": [1], "batch_size": 7, "shuffle": True, "world_size": 3, "split": split}
    seen = []
    for rank in range(3):
        pairs = (ids, (ids + 1) % 40)
        for batch in graph.link_loader(
            pairs=pairs,
            pair_labels=ids / 2,
            negatives=negatives,
            time="t",
            seed_times=-ids,
            rank=rank,
            **options,
        ):
            own = batch.input_index
            assert torch.equal(batch.node_ids[batch.pairs], torch.stack([own, (own + 1) % 40]))
            assert torch.equal(
                batch.node_ids[batch.negative_pairs[1]], (own[:, None] + torch.tensor([2, 3])) % 40
            )
            assert batch.negative_valid.tolist() == [[True, False]] * len(own)
            assert (batch.labels["label"] * 2 == own).all()
            assert torch.equal(batch.seed_times, -own)
            seen += own.tolist()
    assert sorted(seen) == list(ids)


def test_the_local_split_gives_each_rank_the_edges_of_its_partition(shop):
    for rank in range(2):
        (batch,) = shop.link_loader(
            {BUYS: None}, fanouts=[], batch_size=100, rank=rank, world_size=2
        )
        assert (batch.node_ids["item"] % 2 == rank).float().mean() > 0.85


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (
            {"edges": {BUYS: [0, 200]}},
            r'200 at position 1 is not a known .*"buys".* ID \(valid: 0 to 199\)',
        ),
        ({"edges": {BUYS: [-1]}}, "-1 at position 0"),
        ({"edges": [0]}, "relation"),
        ({"edges": {}}, "no seeds"),
        ({"edges": {BUYS: np.zeros((2, 3), int)}}, "give ends as pairs="),
        ({"pairs": {BUYS: [(0, 1000), (1, 1001)]}}, "not a list of"),
        ({"edges": {BUYS: [0], "buys": [1]}}, "given twice"),
        ({"edges": "val"}, 'no edge feature "val"'),
        ({"pairs": {BUYS: ([0], [5])}}, 'destination 5 at position 0 is not a "item" node ID'),
        ({"pairs": {BUYS: ([0, 1], [1000])}}, "2 sources and 1 destinations"),
        ({"pairs": {BUYS: ([0], [1000])}, "pair_labels": [1, 0]}, "a row for each of the 1 pairs"),
        ({"pairs": {BUYS: ([0], [1000])}, "edges": {BUYS: [0]}}, "either edges or pairs"),
        ({"reverse": {"buys": "has"}}, '"has".* cannot be the reverse of .*"buys"'),
        ({"reverse": "has"}, "a dict from relations"),
        ({"exclude": "reverse"}, '"both", "target", "none"'),
        ({"negatives": -1}, "k is -1"),
        ({"negatives": 0.5}, "an integer"),
        ({"negatives": gf.Negatives(2, "hard")}, '"uniform", "shared"'),
        ({"negatives": gf.Negatives(2, "given")}, "have destinations"),
        (
            {"negatives": gf.Negatives(destinations=[[1000, 1001]])},
            "2 destinations are given for 2 .* need 2 each",
        ),
        (
            {"negatives": gf.Negatives(destinations=[1000, 3])},
            "negatives: destination 3 at position 1",
        ),
        ({"negatives": 2**20, "batch_size": 2**20}, "k times batch_size"),
    ],
)
def test_mistakes_are_refused_at_registration(shop, arguments, complaint):
    usual = {"fanouts": [1], "batch_size": 2} | (
        {} if "pairs" in arguments else {"edges": {BUYS: [0, 1]}}
    )
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        shop.link_loader(**usual | arguments)
    assert len(shop.link_loader({BUYS: [0]}, fanouts=[1], batch_size=1)) == 1
