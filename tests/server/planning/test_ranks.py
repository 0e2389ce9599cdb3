"""How seeds are shared among ranks."""

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs


def loaders_of_all_ranks(graph, seeds, world_size, **options):
    return [
        graphs.numbered_loader(graph, seeds, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]


def seeds_of(batches):
    return [seed for batch in batches for seed in batch.seeds.tolist()]


@pytest.mark.parametrize("split", ["local", "global"])
def test_nine_seeds_on_four_ranks(numbered, split):
    options = {"batch_size": 2, "split": split, "shuffle": True}
    ranks = [list(loader) for loader in loaders_of_all_ranks(numbered, range(9), 4, **options)]
    assert [[batch.global_size for batch in batches] for batches in ranks] == [[8, 1]] * 4
    assert sorted(seed for batches in ranks for seed in seeds_of(batches)) == list(range(9))

    dropping = loaders_of_all_ranks(numbered, range(9), 4, drop_last=True, **options)
    assert [(len(loader), loader.dropped_seeds) for loader in dropping] == [(1, 1)] * 4
    assert len({seed for loader in dropping for seed in seeds_of(loader)}) == 8


@pytest.mark.parametrize("world_size", [2, 4, 6])
@pytest.mark.parametrize(
    ("batch_size", "split"), [(1, "local"), (2, "global"), (1024, "local"), (1024, "global")]
)
def test_ranks_take_equal_steps_without_padding(numbered, world_size, batch_size, split):
    seeds = np.arange(28_350) % graphs.NUMBERED_NODES
    loaders = loaders_of_all_ranks(
        numbered, seeds, world_size, batch_size=batch_size, split=split, shuffle=True, fanouts=[]
    )
    steps = -(-len(seeds) // (batch_size * world_size))
    assert {len(loader) for loader in loaders} == {steps}
    seen = []
    for batches in zip(*loaders, strict=True):
        assert {batch.features["feat"].shape[1:] for batch in batches} == {(20,)}
        assert {batch.global_size for batch in batches} == {
            sum(len(batch.seeds) for batch in batches)
        }
        seen += [index for batch in batches for index in batch.input_index.tolist()]
    assert sorted(seen) == list(range(len(seeds)))


def test_ranks_without_seeds_get_well_formed_empty_batches(serve, transport):
    graph = serve(**graphs.numbered(100), parts=2, assignment=np.arange(100) // 50)
    batches = [
        batch
        for loader in loaders_of_all_ranks(graph, [1, 2, 3], 8, transport=transport)
        for batch in loader
    ]
    assert [len(batch.seeds) for batch in batches] == [1, 1, 1, 0, 0, 0, 0, 0]
    empty = batches[-1].to_pyg()
    assert (empty.x.shape, empty.y.dtype, empty.edge_index.shape) == ((0, 20), torch.int64, (2, 0))
    assert batches[-1].global_size == 3


def test_the_local_split_follows_the_partitions(serve):
    graph = serve(**graphs.numbered(100), parts=2, assignment=np.arange(100) % 2)
    first, second = loaders_of_all_ranks(graph, range(100), 2)
    assert (seeds_of(first), seeds_of(second)) == (list(range(0, 100, 2)), list(range(1, 100, 2)))


def test_the_global_split_ignores_the_partitioning_and_the_rank_count(serve):
    options = {"split": "global", "shuffle": True, "layout": "blocks"}
    whole, spread = serve(**graphs.numbered()), serve(**graphs.numbered(), parts=4, servers=2)
    ranks = [
        list(loader)
        for loader in loaders_of_all_ranks(spread, range(500), 3, batch_size=20, **options)
    ]
    unspread = loaders_of_all_ranks(whole, range(500), 3, batch_size=20, **options)
    assert list(map(graphs.digests, ranks)) == list(map(graphs.digests, unspread))

    alone = graphs.numbered_loader(whole, range(500), batch_size=60, **options)
    for batch, *shares in zip(alone, *ranks, strict=True):
        assert sorted(seeds_of(shares)) == sorted(batch.seeds.tolist())
        assert {edge for share in shares for edge in graphs.edges_of(share, 1)} == set(
            graphs.edges_of(batch, 1)
        )


def test_without_a_split_the_seeds_are_all_this_ranks(numbered):
    loader = graphs.numbered_loader(numbered, range(70), rank=2, world_size=3, split="none")
    assert seeds_of(loader) == list(range(70))


def test_the_rank_comes_from_torchruns_variables(numbered, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert seeds_of(graphs.numbered_loader(numbered, range(6), split="global")) == [1, 3, 5]
    assert seeds_of(graphs.numbered_loader(numbered, range(3), world_size=1)) == [0, 1, 2]
    monkeypatch.setenv("RANK", "one")
    with pytest.raises(gf.InvalidArgumentError, match='RANK is "one"'):
        graphs.numbered_loader(numbered)


def test_a_pass_after_an_abandoned_one_needs_set_epoch(numbered):
    loader = graphs.numbered_loader(numbered, rank=0, world_size=2)
    next(iter(loader))
    with pytest.raises(gf.InvalidArgumentError, match=r"left at step 1 of 20.*set_epoch"):
        iter(loader)
    loader.set_epoch(0)
    assert [{batch.epoch for batch in loader} for _ in range(2)] == [{0}, {1}]


def test_a_world_without_a_rank_is_refused(numbered):
    with pytest.raises(gf.InvalidArgumentError, match="world_size is 2, so give rank"):
        graphs.numbered_loader(numbered, world_size=2)
