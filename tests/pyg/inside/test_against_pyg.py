"""With full neighbourhoods, every attribute equals PyG's. It needs pyg-lib and torch-sparse."""

import functools
import itertools

import pytest
import torch
import torch_geometric.loader as theirs
import torch_geometric.typing
from torch_geometric.sampler import NegativeSampling, NeighborSampler

import graphfeed as gf
import graphfeed.pyg as ours
from support import pyg_graphs
from support.pyg_graphs import CITES, WRITES, WRITTEN, check_all_same, check_same

assert torch_geometric.typing.WITH_PYG_LIB
assert torch_geometric.typing.WITH_TORCH_SPARSE

ALL = [-1, -1]
RULES = [
    {},
    {"disjoint": True},
    {"replace": True},
    {"subgraph_type": "bidirectional"},
    {"subgraph_type": "bidirectional", "disjoint": True},
    {"subgraph_type": "induced"},
    {"weight_attr": "edge_weight"},
    {"time_attr": "born"},
    {"time_attr": "edge_time"},
    {"time_attr": "born", "subgraph_type": "bidirectional"},
    {"time_attr": "edge_time", "temporal_strategy": "last", "num_neighbors": [2, 1]},
    {"num_neighbors": [-1, 0, -1]},
]
NEGATIVES = [None, ("binary", 1), ("binary", 0.3), ("binary", 2.5), ("triplet", 1), ("triplet", 3)]


def name_of(value):
    return "-".join(map(str, value.values())) if isinstance(value, dict) else str(value)


@pytest.fixture(autouse=True)
def _keep_the_order_of_edges(monkeypatch):
    """PyG sorts the edges by destination, and leaves their order within one to chance."""
    stably = functools.partial(torch_geometric.utils.index_sort, stable=True)
    monkeypatch.setattr("torch_geometric.sampler.utils.index_sort", stably)


@pytest.fixture(
    scope="module",
    params=list(itertools.product(["plain", "typed"], ["data", "folder"])),
    ids="-".join,
)
def given(request, tmp_path_factory):
    """What PyG gets, and what Graphfeed does."""
    kind, form = request.param
    data = getattr(pyg_graphs, kind)()
    if form == "data":
        yield (pyg_graphs.with_odd_attributes(data),) * 2
        return
    folder = tmp_path_factory.mktemp("graph") / "parts"
    gf.partition(folder, data, parts=3, method="random")
    for store in data.node_stores:
        store.num_nodes = store.num_nodes
    with gf.open(folder, servers=2) as graph:
        yield data, graph


def is_typed(data):
    return hasattr(data, "node_types")


def arbitrary(data, options):
    """Of an edge and its reverse, PyG keeps either one's rows."""
    if options.get("subgraph_type") == "bidirectional" and not is_typed(data):
        return ("e_id", "edge_attr", "edge_weight", "edge_time")
    return ()


def seeded(loader):
    torch.manual_seed(5)
    return list(loader)


@pytest.mark.parametrize("seeds", ["all", "mask", "ids"])
@pytest.mark.parametrize("rule", RULES, ids=name_of)
def test_node_batches(given, rule, seeds):
    data, source = given
    store = data["paper"] if is_typed(data) else data
    nodes = {"all": None, "mask": store.train_mask, "ids": torch.tensor([7, 3, 39, 0, 12])}[seeds]
    options = {
        "num_neighbors": ALL,
        "batch_size": 4,
        "shuffle": True,
        "drop_last": seeds == "mask",
    } | rule
    options["input_nodes"] = ("paper", nodes) if is_typed(data) else nodes
    if rule.get("time_attr") == "edge_time" or ("time_attr" in rule and seeds == "ids"):
        count = {"all": 40, "mask": int(store.train_mask.sum()), "ids": 5}[seeds]
        options["input_time"] = torch.arange(count) * 7 % 20
    mine, other = ours.NeighborLoader(source, **options), theirs.NeighborLoader(data, **options)
    assert (len(mine), mine.dataset, type(mine.sampler)) == (
        len(other),
        other.dataset,
        type(other.sampler),
    )
    check_all_same(seeded(mine), seeded(other), arbitrary(data, rule))
    check_same(mine([2, 0]), other([2, 0]), arbitrary(data, rule))


class Scripted(NegativeSampling):
    """Its draws do not depend on PyTorch's generator, so both loaders get the same."""

    def sample(self, num_samples, endpoint, num_nodes=None):
        return (torch.arange(num_samples) * 7 + ord(endpoint[0]) + num_samples) % num_nodes


@pytest.mark.parametrize("negatives", NEGATIVES, ids=name_of)
@pytest.mark.parametrize("rule", RULES, ids=name_of)
def test_link_batches(given, rule, negatives):
    data, source = given
    for relation in (WRITES, CITES, WRITTEN) if is_typed(data) else (None,):
        edges = (data if relation is None else data[relation]).edge_index
        is_whole = relation == CITES or (relation is None and negatives is None)
        pairs = edges if is_whole else edges[:, :11].roll(1, 1)
        count = pairs.size(1)
        options = {
            "num_neighbors": ALL,
            "batch_size": 30 if is_whole else 4,
            "shuffle": True,
        } | rule
        listed = None if is_whole else pairs
        options["edge_label_index"] = listed if relation is None else (relation, listed)
        options["neg_sampling"] = negatives and Scripted(*negatives)
        if "time_attr" in rule:
            options["edge_label_time"] = torch.arange(count) * 7 % 20
        if relation != WRITTEN and (negatives is None or negatives[0] == "binary"):
            options["edge_label"] = torch.arange(count) % 3
        mine, other = (
            ours.LinkNeighborLoader(source, **options),
            theirs.LinkNeighborLoader(data, **options),
        )
        check_all_same(seeded(mine), seeded(other), arbitrary(data, rule))


@pytest.mark.parametrize("negatives", [{"neg_sampling_ratio": 0.7}, {"neg_sampling": "triplet"}])
def test_a_call_draws_pygs_own_negatives(given, negatives):
    data, source = given
    options = {
        "num_neighbors": ALL,
        "edge_label_index": WRITES if is_typed(data) else None,
    } | negatives
    batches = []
    for loader in (
        ours.LinkNeighborLoader(source, **options),
        theirs.LinkNeighborLoader(data, **options),
    ):
        torch.manual_seed(1)
        batches.append(loader([4, 1, 8]))
    check_same(*batches)


def test_transforms_see_and_give_the_same(given):
    data, source = given

    def drop_last_edges(out):
        for name in ("row", "col", "edge"):
            value = getattr(out, name)
            setattr(
                out,
                name,
                {key: own[:-1] for key, own in value.items()} if is_typed(data) else value[:-1],
            )
        return out

    def count_edges(batch):
        batch.counted = batch.num_edges
        return batch

    options = {
        "num_neighbors": ALL,
        "batch_size": 9,
        "input_nodes": "paper" if is_typed(data) else None,
    }
    options |= {"transform": count_edges, "transform_sampler_output": drop_last_edges}
    check_all_same(ours.NeighborLoader(source, **options), theirs.NeighborLoader(data, **options))


@pytest.mark.parametrize("kind", ["plain", "typed"])
@pytest.mark.parametrize("rule", [{}, {"disjoint": True}, {"time_attr": "born"}], ids=name_of)
def test_pygs_own_loaders_take_the_stores_and_the_sampler(tmp_path, kind, rule):
    data = getattr(pyg_graphs, kind)()
    gf.partition(tmp_path / "parts", data, parts=2, method="random")
    for store in data.node_stores:
        store.num_nodes = store.num_nodes
    # With stores, PyG fetches no features of edges.
    but = ("edge_attr", "edge_weight", "edge_time")
    with gf.open(tmp_path / "parts") as graph:
        stores = ours.FeatureStore(graph), ours.GraphStore(graph)
        mine, other = ours.NeighborSampler(stores, ALL, **rule), NeighborSampler(data, ALL, **rule)
        nodes = "paper" if is_typed(data) else torch.arange(40)
        check_all_same(
            theirs.NodeLoader(stores, mine, nodes, batch_size=8),
            theirs.NodeLoader(data, other, nodes, batch_size=8),
            but,
        )
        relation, pairs = WRITES if is_typed(data) else None, torch.arange(20).view(2, 10)
        options = {"batch_size": 4, "neg_sampling": Scripted("binary", 1.5)}
        options["edge_label_time"] = torch.arange(10) + 5 if "time_attr" in rule else None
        check_all_same(
            theirs.LinkLoader(stores, mine, (relation, pairs), **options),
            theirs.LinkLoader(data, other, (relation, pairs) if relation else pairs, **options),
            but,
        )


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32])
@pytest.mark.parametrize(
    "rule", [{}, {"disjoint": True}, {"weight_attr": "edge_weight"}], ids=name_of
)
def test_a_multigraph_in_any_order_differs_only_in_the_order_within_a_hop(dtype, rule):
    data = pyg_graphs.plain()
    data.edge_index = torch.randint(
        12, data.edge_index.shape, generator=torch.Generator().manual_seed(0)
    ).to(dtype)
    data.edge_weight[::3] = 0

    def unordered(batch):
        nodes = torch.stack([batch.n_id, batch.get("batch", batch.n_id), batch.y], dim=1)
        edges = torch.cat(
            [*nodes[batch.edge_index.long()], batch.e_id[:, None], batch.edge_time[:, None]], dim=1
        )
        hops = (*nodes.split(batch.num_sampled_nodes), *edges.split(batch.num_sampled_edges))
        dtypes = {name: getattr(value, "dtype", None) for name, value in batch.items()}
        return [sorted(hop.tolist()) for hop in hops], dtypes

    options = {"num_neighbors": ALL, "batch_size": 5} | rule
    assert list(map(unordered, ours.NeighborLoader(data, **options))) == list(
        map(unordered, theirs.NeighborLoader(data, **options))
    )


def test_sampling_backward_finds_the_same_edges():
    data = pyg_graphs.plain()
    mine, other = (
        theirs.NodeLoader(data, kind(data, ALL, sample_direction="backward"), batch_size=7)
        for kind in (ours.NeighborSampler, NeighborSampler)
    )
    for one, expected in zip(mine, other, strict=True):
        assert torch.equal(one.n_id, expected.n_id)
        assert torch.equal(
            one.edge_index[:, one.e_id.argsort()], expected.edge_index[:, expected.e_id.argsort()]
        )
