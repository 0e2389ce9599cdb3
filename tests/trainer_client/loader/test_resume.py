import itertools
import json
from pathlib import Path

import pytest
import torch

import graphfeed as gf
from support import graphs
from support.graphs import numbered_loader

DATA = Path(__file__).parents[2] / "data"
OPTIONS = {"shuffle": True, "seed": 3, "batch_size": 300}


def saved_at(loader, epoch, step):
    loader.set_epoch(epoch)
    list(itertools.islice(loader, step))
    return json.loads(json.dumps(loader.state_dict()))


def epoch_digests(loader, epoch):
    return graphs.digests(loader.batch(epoch, step) for step in range(len(loader)))


@pytest.mark.parametrize("step", [0, 1, 6, 7])
@pytest.mark.parametrize("names_epoch", [False, True])
def test_a_new_job_gets_exactly_the_batches_still_to_come(numbered_folder, step, names_epoch):
    with gf.open(numbered_folder) as graph:
        loader = numbered_loader(graph, **OPTIONS)
        expected = [epoch_digests(loader, 2)[step:], epoch_digests(loader, 3)]
        state = saved_at(loader, 2, step)
    assert (state["epoch"], state["step"]) == (2, step)
    with gf.open(numbered_folder, servers=2, num_samplers=1) as graph:
        loader = numbered_loader(graph, transport="grpc", prefetch=1, name="other", **OPTIONS)
        loader.load_state_dict(state)
        assert loader.state_dict() == state
        for epoch, digests in enumerate(expected, 2):
            if names_epoch:
                loader.set_epoch(epoch)
            assert graphs.digests(loader) == digests


def test_the_state_follows_passes_and_ignores_peeks(numbered):
    def place():
        return loader.state_dict()["epoch"], loader.state_dict()["step"]

    loader = numbered_loader(numbered, **OPTIONS)
    assert place() == (0, 0)
    for batch in loader:
        loader.batch(9, 0)
        assert place() == (0, batch.step + 1)
    assert place() == (1, 0)
    loader.load_state_dict(saved_at(numbered_loader(numbered, **OPTIONS), 4, 2))
    loader.set_epoch(5)
    assert place() == (5, 0)
    loader.close()
    assert place() == (5, 0)


def test_one_ranks_state_resumes_every_rank(numbered, tmp_path):
    loaders = [numbered_loader(numbered, rank=rank, world_size=2, **OPTIONS) for rank in range(2)]
    torch.save(saved_at(loaders[0], 1, 2), tmp_path / "state")
    for loader in loaders:
        loader.load_state_dict(torch.load(tmp_path / "state", weights_only=True))
        assert graphs.digests(loader) == epoch_digests(loader, 1)[2:]


def test_a_state_survives_repartitioning_unless_the_batches_would_not(numbered, serve):
    again = serve(**graphs.numbered(), parts=3)
    ranks = {"rank": 1, "world_size": 2, **OPTIONS}
    old = numbered_loader(numbered, "even", split="global", **ranks)
    new = numbered_loader(again, range(0, graphs.NUMBERED_NODES, 2), split="global", **ranks)
    new.load_state_dict(saved_at(old, 0, 1))
    assert graphs.digests(new) == epoch_digests(old, 0)[1:]

    state = numbered_loader(numbered, **ranks).state_dict()
    with pytest.raises(gf.InvalidArgumentError, match="partitioning_id is"):
        numbered_loader(again, **ranks).load_state_dict(state)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"batch_size": 200}, "batch_size is 200 here and 300 in the state"),
        ({"seed": 0}, "seed is the default here and 3 in the state"),
        ({"fanouts": [3, 3]}, r"fanouts is \[3, 3\] here and \[3, 2\]"),
        ({"seeds": range(1999, -1, -1)}, "seeds is 2000 nodes with the hash"),
        ({"rank": 0, "world_size": 2}, "world_size is 2 here and 1"),
        ({"layout": "blocks"}, "layout is blocks here"),
        ({"features": []}, "features is the default here and feat"),
    ],
)
def test_a_state_of_other_batches_is_refused_unless_strict_is_off(numbered, change, complaint):
    state = saved_at(numbered_loader(numbered, **OPTIONS), 1, 2)
    loader = numbered_loader(numbered, **OPTIONS | change)
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        loader.load_state_dict(state)
    assert loader.state_dict()["epoch"] == 0
    loader.load_state_dict(state, strict=False)
    first = next(iter(loader))
    assert (first.epoch, first.step) == (1, 2)


def test_link_states_tell_every_kind_of_seed_apart(numbered):
    def terms(*edges, **options):
        loader = numbered.link_loader(*edges, fanouts=[2], batch_size=2, **options)
        return json.dumps(loader.state_dict()["terms"])

    variants = [
        terms([1, 2]),
        terms([2, 1]),
        terms([1, 2], exclude="none"),
        terms([1, 2], negatives=1),
        terms([1, 2], negatives=gf.Negatives(1, strict=True)),
        terms([1, 2], negatives=gf.Negatives(1, "shared")),
        terms([1, 2], negatives=gf.Negatives(destinations=[5, 6])),
        terms([1, 2], negatives=gf.Negatives(destinations=[5, 7])),
        terms(pairs=([3, 4], [1, 2])),
        terms(pairs=([3, 5], [1, 2])),
        terms([1, 2], time="label", seed_times=[0, 1]),
        terms([1, 2], time="label", seed_times=[0, 2]),
    ]
    assert len(set(variants)) == len(variants)
    assert terms(None) == terms(range(numbered.num_edges()))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 2}, "version 2, and this Graphfeed reads version 1"),
        ({"step": 8}, "at step 8, and an epoch has 7"),
        ({"epoch": -1}, "epoch is -1"),
        ({"step": None}, "step is None"),
        ({"terms": None}, "what a loader's state_dict"),
        ({"terms": {"seed": 3}}, "the term 'seed' is 3"),
        ({"terms": {"a\nb": "\x1b"}}, r'"a\\x0ab" is the default here and "\\x1b"'),
    ],
)
def test_a_damaged_state_is_refused(numbered, change, complaint):
    loader = numbered_loader(numbered, **OPTIONS)
    with pytest.raises(gf.InvalidArgumentError, match=complaint):
        loader.load_state_dict(loader.state_dict() | change)


def test_states_of_version_1_give_the_batches_that_they_did():
    for saved in json.loads((DATA / "loader_states_v1.json").read_text()):
        with gf.open(DATA / "partitions_v1") as graph:
            loader = getattr(graph, saved["loader"])(saved["seeds"], **saved["options"])
            loader.load_state_dict(saved["state"])
            node_ids = [
                {kind: ids.tolist() for kind, ids in batch.node_ids.items()} for batch in loader
            ]
        assert node_ids == saved["node_ids"]
