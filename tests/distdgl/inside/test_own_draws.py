"""Sampling by what the script has set itself, or with one fanout for all relations."""

import collections

import dgl
import pytest
import torch
from dgl.dataloading import DistEdgeDataLoader, NeighborSampler
from dgl.distributed import DistTensor
from small_graph import CITES, WRITES, WRITTEN_BY

import graphfeed as gf


def set_on_edges(g, relation, name, values):
    policy = g.get_edge_partition_policy(relation)
    tensor = DistTensor(values.shape, values.dtype, part_policy=policy)
    tensor[0 : len(values)] = values
    g.edges[relation].data[name] = tensor
    return tensor


def ids_in(graph, relation):
    return graph.edges[relation].data[dgl.EID]


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("name", ["own", "weight"])
def test_edges_are_drawn_in_proportion_to_the_scripts_weights(g, name, replace):
    own = ids_in(g.sample_neighbors({"paper": [4]}, -1), WRITES)
    weights = torch.full((1500,), 1e30)
    weights[own] = 0
    weights[own[:3]] = torch.tensor([1e-9, 2e-9, 5e-9])
    set_on_edges(g, WRITES, name, weights)
    torch.manual_seed(0)
    frontier = g.sample_neighbors({"paper": [0, 1, 9] + [4] * 8000}, 1, prob=name, replace=replace)
    counts = collections.Counter(ids_in(frontier, WRITES).tolist())
    assert [counts[each] for each in own.tolist()] == pytest.approx(
        [1000, 2000, 5000] + [0] * (len(own) - 3), rel=0.1
    )
    assert frontier.in_degrees(4, etype=CITES) == 8000
    for fanout, count in [(-1, 3), (0, 0), (5, 5 if replace else 3)]:
        frontier = g.sample_neighbors({"paper": [4]}, fanout, prob=name, replace=replace)
        assert frontier.num_edges(WRITES) == count


@pytest.mark.parametrize("in_place", [True, False])
def test_a_loader_excludes_and_follows_a_mask_that_the_script_changes(g, monkeypatch, in_place):
    # As in DistDGL, a sampler has its own copy of the graph, with the names that it had then.
    monkeypatch.setenv("DGL_NUM_SAMPLER", "2" if in_place else "0")
    masks = [set_on_edges(g, each, "on", torch.ones(1500).bool()) for each in (WRITES, WRITTEN_BY)]
    loader = DistEdgeDataLoader(
        g,
        {WRITES: torch.arange(60)},
        NeighborSampler([-1], mask="on"),
        batch_size=10,
        exclude="self",
    )
    shown = torch.ones(1500).bool()
    for step, (_, links, (block,)) in enumerate(loader):
        ends = block.dstnodes["paper"].data[dgl.NID]
        whole = ids_in(g.sample_neighbors({"paper": ends}, -1), WRITES)
        expected = set(whole[shown[whole]].tolist()) - set(ids_in(links, WRITES).tolist())
        assert sorted(ids_in(block, WRITES).tolist()) == sorted(expected)
        shown = torch.arange(1500) % (step + 2) == 0
        if in_place:
            masks[0][0:1500] = shown
        else:
            set_on_edges(g, WRITES, "on", shown)
    assert step == 5


def test_the_function_sample_neighbors_weighs_all_relations_together(g):
    torch.manual_seed(0)
    whole = g.sample_neighbors({"paper": [4]}, -1)
    weight = g.edges[WRITES].data["weight"][ids_in(whole, WRITES)].sum()
    frontier = dgl.distributed.sample_neighbors(g, {"paper": [4] * 8000}, 1, prob="weight")
    assert frontier.num_edges() == 8000
    share = weight / (weight + whole.num_edges(CITES))
    assert frontier.num_edges(WRITES) == pytest.approx(8000 * share.item(), rel=0.1)


def test_the_switch_refuses_a_mask_that_it_cannot_carry_to_the_reverse(g, monkeypatch):
    monkeypatch.setenv("GRAPHFEED_MASK_REVERSES", "1")
    set_on_edges(g, WRITES, "on", torch.ones(1500).bool())
    with pytest.raises(gf.InvalidArgumentError, match="cannot hide edges"):
        g.sample_neighbors({"author": [4]}, 1, prob="on")


def test_the_switch_knows_the_reverses_that_only_the_loader_is_told_of(g, monkeypatch):
    monkeypatch.setenv("GRAPHFEED_MASK_REVERSES", "1")
    monkeypatch.setattr(g._client, "reverses", {})
    set_on_edges(g, WRITES, "on", torch.ones(1500).bool())
    options = {"exclude": "reverse_types", "reverse_etypes": {WRITES: WRITTEN_BY}, "batch_size": 1}
    loader = DistEdgeDataLoader(g, {WRITES: [0]}, NeighborSampler([1], mask="on"), **options)
    with pytest.raises(gf.InvalidArgumentError, match="cannot hide edges"):
        next(iter(loader))


def test_bytes_are_a_mask_and_not_weights(g):
    own = ids_in(g.sample_neighbors({"paper": [4]}, -1), WRITES)
    values = torch.zeros(1500, dtype=torch.int8)
    values[own[:2]] = torch.tensor([-1, 100], dtype=torch.int8)
    set_on_edges(g, WRITES, "on", values)
    torch.manual_seed(0)
    drawn = ids_in(g.sample_neighbors({"paper": [4] * 2000}, 1, prob="on"), WRITES)
    assert [(drawn == each).sum().item() for each in own[:2]] == pytest.approx([1000] * 2, rel=0.1)
