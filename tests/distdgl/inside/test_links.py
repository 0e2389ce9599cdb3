import warnings

import dgl
import pytest
import torch
from dgl.dataloading import DistEdgeDataLoader, DistNodeDataLoader, NeighborSampler
from small_graph import CITES, WRITES, WRITTEN_BY

import graphfeed as gf
from graphfeed.distdgl import _requests


class OwnSampler(NeighborSampler):
    def sample_blocks(self, g, seeds, exclude_eids=None):
        frontier = g.sample_neighbors(seeds, -1, prob=self.prob, exclude_edges=exclude_eids)
        block = dgl.to_block(frontier, seeds)
        return block.srcdata[dgl.NID], seeds, [block]


SAMPLERS = pytest.mark.parametrize("sampler", [NeighborSampler, OwnSampler])


def pairs_in(graph, relation):
    sources, destinations = graph.edges(etype=relation)
    starts = graph.srcnodes[relation[0]].data[dgl.NID][sources]
    ends = graph.dstnodes[relation[2]].data[dgl.NID][destinations]
    return set(zip(starts.tolist(), ends.tolist(), strict=True))


def turned(pairs):
    return {(destination, source) for source, destination in pairs}


def left_out(g, links, sampler, **exclusion):
    """The batch's links, and what exclusion takes from each relation."""
    (_, pairs, (some,)), (_, _, (whole,)) = (
        next(iter(DistEdgeDataLoader(g, links, sampler([-1]), batch_size=99, **options)))
        for options in (exclusion, {})
    )
    return pairs, {
        each: pairs_in(whole, each) - pairs_in(some, each) for each in g.canonical_etypes
    }


@SAMPLERS
@pytest.mark.parametrize("exclude", ["self", "reverse_types"])
def test_exclusion_takes_the_links_and_their_true_reverses_and_no_more(g, sampler, exclude):
    ids = torch.arange(0, 1500, 50)
    # So a reverse cannot be found by its ID.
    assert not g.find_edges(ids, WRITES)[0].equal(g.find_edges(ids, WRITTEN_BY)[1])
    reverses = {"writes": "writes-rev"}
    pairs, gone = left_out(g, {"writes": ids}, sampler, exclude=exclude, reverse_etypes=reverses)
    links = pairs_in(pairs, WRITES)
    assert len(links) == 30
    backwards = turned(links) if exclude == "reverse_types" else set()
    assert gone == {WRITES: links, WRITTEN_BY: backwards, CITES: set()}


@SAMPLERS
def test_reverses_within_a_relation_are_found_by_their_ends(plain, sampler):
    stale = torch.arange(plain.num_edges()).flip(0)
    pairs, gone = left_out(
        plain, torch.arange(0, 900, 30), sampler, exclude="reverse_id", reverse_eids=stale
    )
    (relation,) = plain.canonical_etypes
    assert gone[relation] == pairs_in(pairs, relation) | turned(pairs_in(pairs, relation))


def test_negatives_may_be_any_pairs_of_any_relation(g):
    given = {"writes": ([1, 2, 3], [4, 5, 4]), CITES: (torch.tensor([7]), torch.tensor([8]))}
    loader = DistEdgeDataLoader(
        g, {WRITES: [0, 1]}, NeighborSampler([2]), batch_size=2, negative_sampler=lambda *_: given
    )
    _, pairs, negatives, (block,) = next(iter(loader))
    assert pairs.canonical_etypes == [WRITES]
    assert pairs.edata[dgl.EID].tolist() == [0, 1]
    found = {each: pairs_in(negatives, each) for each in negatives.canonical_etypes}
    assert found == {WRITES: {(1, 4), (2, 5), (3, 4)}, CITES: {(7, 8)}, WRITTEN_BY: set()}
    assert negatives.nodes["paper"].data[dgl.NID].equal(block.dstnodes["paper"].data[dgl.NID])


@SAMPLERS
@pytest.mark.parametrize("of_links", [False, True])
@pytest.mark.parametrize(
    ("switch", "leaks", "warnings_given"), [("", True, 1), ("0", True, 0), ("1", False, 0)]
)
def test_held_out_links_leak_as_on_distdgl_unless_the_switch_is_on(
    g, monkeypatch, sampler, of_links, switch, leaks, warnings_given
):
    monkeypatch.setenv("GRAPHFEED_MASK_REVERSES", switch)
    _requests._warn_of_leak.cache_clear()
    is_held_out = g.edges[WRITES].data["train_mask"][0:1500] == 0
    ends = g.find_edges(is_held_out.nonzero()[:, 0], WRITES)
    held_out = set(zip(*(each.tolist() for each in ends), strict=True))
    kind = DistEdgeDataLoader if of_links else DistNodeDataLoader
    seeds = {WRITES: torch.arange(400)} if of_links else {"author": torch.arange(300)}
    with warnings.catch_warnings(record=True, action="always") as given:
        blocks = [
            batch[-1][0]
            for batch in kind(g, seeds, sampler([-1], mask="train_mask"), batch_size=99)
        ]
    assert sum("GRAPHFEED_MASK_REVERSES=1" in str(each.message) for each in given) == warnings_given
    assert not any(pairs_in(block, WRITES) & held_out for block in blocks)
    seen = turned(set().union(*(pairs_in(block, WRITTEN_BY) for block in blocks)))
    assert bool(seen & held_out) == leaks
    assert seen - held_out


def test_a_mask_of_floats_warns_too_and_refuses_the_switch(g, monkeypatch):
    _requests._warn_of_leak.cache_clear()
    with pytest.warns(UserWarning, match="lacks the mask 'float_mask'"):
        g.sample_neighbors({"author": [0]}, 1, prob="float_mask")
    monkeypatch.setenv("GRAPHFEED_MASK_REVERSES", "1")
    with pytest.raises(gf.InvalidArgumentError, match="cannot hide edges"):
        g.sample_neighbors({"author": [0]}, 1, prob="float_mask")
