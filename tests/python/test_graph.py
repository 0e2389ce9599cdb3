"""Questions about a graph, the forms that IDs may take, and how objects show themselves."""

import collections
import copy
import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import torch

import graphfeed as gf
from support import graphs, processes
from support.graphs import NUMBERED_NODES, numbered_loader


@pytest.mark.parametrize("servers", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_answers_match_the_input(serve, seed, servers):
    made, rng = graphs.random_typed(seed), np.random.default_rng(seed)
    owners = {kind: rng.integers(3, size=len(ids)) for kind, ids in made["node_ids"].items()}
    graph = serve(**made, parts=3, assignment=owners, servers=servers)
    for kind, ids in made["node_ids"].items():
        assert graph.node_features(kind) == {
            "x": gf.TensorSpec(torch.float16, made["node_features"][kind]["x"].shape[1:]),
            "y": gf.TensorSpec(torch.int64, ()),
        }
        assert graph.node_ids(kind).tolist() == sorted(ids)
        assert graph.partition_of(ids, kind).tolist() == owners[kind].tolist()
        for part in range(3):
            assert graph.node_ids(kind, part).tolist() == sorted(ids[owners[kind] == part])
    for relation, (sources, destinations) in made["edges"].items():
        assert graph.edge_features(relation) == {"w": gf.TensorSpec(torch.float32, (3,))}
        ids, degrees = made["node_ids"][relation[2]], collections.Counter(destinations)
        assert graph.in_degrees(ids, relation).tolist() == [degrees[node] for node in ids]
        asked = (sources, rng.permutation(destinations))
        edges = set(zip(sources, destinations, strict=True))
        found = graph.has_edges(*asked, relation)
        assert found.dtype == torch.bool
        assert found.tolist() == [pair in edges for pair in zip(*asked, strict=True)]


def test_wrong_questions_are_refused(numbered):
    for ask, cause in [
        (lambda: numbered.node_ids(partition=4), r"partition is 4 \(valid: 0 to 3"),
        (lambda: numbered.partition_of([1, 2000]), "ID 2000 at position 1"),
        (lambda: numbered.in_degrees([-1]), "ID -1 at position 0"),
        (lambda: numbered.has_edges([1], [2, 3]), "1 sources and 2 destinations"),
        (lambda: numbered.has_edges([1], [2000]), "destination 2000 at position 0"),
        (lambda: numbered.edge_features("cites"), 'no relation "cites"'),
    ]:
        with pytest.raises(gf.InvalidArgumentError, match=cause):
            ask()


def test_large_reads_keep_their_rows_through_later_ones_and_a_restart(numbered):
    feature, rng = numbered.node_feature("feat"), np.random.default_rng(0)
    asked = [torch.from_numpy(rng.integers(NUMBERED_NODES, size=5000 + each)) for each in range(40)]
    kept = [feature[ids] for ids in asked[:30]]
    processes.kill(processes.private_server(0))
    kept = kept[::2] + [feature[ids] for ids in asked[30:]]
    for ids, rows in zip(asked[:30:2] + asked[30:], kept, strict=True):
        assert (rows == ids[:, None]).all()


@pytest.mark.parametrize("servers", [1, 3])
def test_a_read_on_several_cores_keeps_its_order_and_names_the_first_wrong_id(
    numbered_folder, servers
):
    ids = torch.from_numpy(np.random.default_rng(0).integers(NUMBERED_NODES, size=250_001))
    with gf.open(numbered_folder, servers=servers) as graph:
        feature = graph.node_feature("feat")
        assert (feature[ids] == ids[:, None]).all()
        for position in (200_000, 70_000):
            ids[position] = -position
            with pytest.raises(
                gf.InvalidArgumentError, match=f"-{position} at position {position}"
            ):
                feature[ids]


FORKS = """
    import os, sys, torch
    import graphfeed as gf

    graph = gf.open(sys.argv[1])
    table = graph.table("t", 20)
    table[:] = graph.node_feature("feat")[:]
    for stored in (graph.node_feature("feat"), table):
        rows, kept = stored[[1] * 9000], stored[[2] * 9000]
        wait, go = os.pipe()
        if os.fork() == 0:
            os.read(wait, 1)
            print(rows.numpy().max(), kept.numpy().max(), flush=True)
            kept.numpy()[:] = 9
            os._exit(0)
        del rows
        later = stored[[3] * 9000]
        kept.numpy()[0] = 4
        os.write(go, b"!")
        os.wait()
        print(later.numpy().max(), kept.numpy().max(), flush=True)
"""


def test_rows_that_a_fork_inherits_are_its_own(numbered_folder):
    command = processes.python_command(FORKS, numbered_folder)
    assert subprocess.check_output(command, text=True, timeout=120) == "1.0 2.0\n3.0 4.0\n" * 2


@pytest.mark.parametrize("form", [list, np.array, lambda ids: np.array(ids, object)])
def test_strings_are_accepted_wherever_ids_are(serve, form):
    graph = serve(
        edges=(["a", "b", "c"], ["b", "c", "c"]),
        node_ids=["c", "b", "a"],
        node_features={"x": [30, 20, 10]},
    )
    ids, options = form(["c", "a"]), {"fanouts": [1], "batch_size": 2}
    assert graph.node_feature("x")[ids].tolist() == [30, 10]
    assert graph.node_feature("x")["b"] == 20
    assert graph.in_degrees(ids).tolist() == [2, 0]
    assert graph.partition_of(ids).tolist() == [0, 0]
    assert graph.has_edges(ids, form(["c", "c"])).tolist() == [True, False]
    by_string, by_number = (graph.node_loader(seeds, **options) for seeds in (ids, [2, 0]))
    assert by_string.state_dict() == by_number.state_dict()
    links = [
        graph.link_loader(pairs=(own, own), negatives=gf.Negatives(destinations=others), **options)
        for own, others in ((ids, form([["a"], ["b"]])), ([2, 0], [[0], [1]]))
    ]
    assert graphs.digests(links[0]) == graphs.digests(links[1])
    table = graph.table("t", dtype=torch.int64)
    table[ids], table["b"] = [3, 1], 2
    assert table[:].tolist() == [1, 2, 3]
    embedding = gf.Embedding(graph, "e", 2)
    assert torch.equal(embedding(form([["c"], ["a"]])), embedding([[2], [0]]))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int8])
def test_a_mask_selects_seeds_and_is_never_taken_for_ids(numbered, dtype):
    mask = (torch.arange(NUMBERED_NODES) % 3 == 1).to(dtype)
    batch = numbered_loader(numbered, mask).batch(0, 1)
    assert batch.seeds.tolist() == batch.to_pyg().input_id.tolist() == list(range(151, 301, 3))
    assert batch.input_index.tolist() == list(range(50, 100))
    links = numbered.link_loader(mask.repeat(8), fanouts=[], batch_size=2)
    assert links.batch(0, 0).seeds.tolist() == [1, 4]
    for use in (
        lambda: numbered_loader(numbered, mask[:-1]),
        lambda: numbered.node_feature("feat")[mask],
        lambda: numbered.find_edges(mask),
        lambda: numbered.in_degrees(mask),
        lambda: gf.Embedding(numbered, "e", 1)(mask),
        lambda: numbered.link_loader(pairs=(mask, mask), fanouts=[], batch_size=1),
        lambda: numbered.sampler(fanouts=[1]).sample([0], exclude_edges=mask),
    ):
        with pytest.raises(gf.InvalidArgumentError, match="mask"):
            use()


def test_wide_integers_that_look_like_a_mask_are_warned_of(numbered):
    with pytest.warns(UserWarning, match="if they are a mask, give it as bools"):
        loader = numbered_loader(numbered, np.arange(NUMBERED_NODES) % 2)
    assert len(loader) == NUMBERED_NODES // 50


def test_a_mask_over_string_ids_is_warned_of(serve):
    graph = serve(edges=(["b"], ["a"]), node_ids=["b", "a"])
    with pytest.warns(UserWarning, match="numbered in sorted order"):
        loader = graph.node_loader(np.array([True, False]), fanouts=[], batch_size=1)
    assert graph.ids().decode(loader.batch(0, 0).seeds) == ["a"]


def test_a_table_of_pairs_is_refused_whichever_way_it_lies(numbered):
    with pytest.raises(gf.InvalidArgumentError, match="two of its columns"):
        numbered.link_loader(pairs=pa.table({"a": [1, 2], "b": [3, 4]}), fanouts=[], batch_size=1)


def test_a_feature_converts_whole_or_says_why_not(numbered, serve):
    labels = numbered.node_feature("label")
    assert np.asarray(labels).tolist() == list(labels) == [-id for id in range(NUMBERED_NODES)]
    sparse = serve(edges=([3], [9]), node_ids=[3, 9], node_features={"x": [1, 2]})
    for convert in (list, np.asarray):
        with pytest.raises(gf.InvalidArgumentError, match=r"have gaps; graph.node_ids"):
            convert(sparse.node_feature("x"))


def test_a_type_or_a_relation_as_seeds_is_told_the_form(serve):
    rates = ("user", "rates", "film")
    graph = serve(edges={rates: ([0], [1])})
    with pytest.raises(gf.InvalidArgumentError, match=r"that type, give \{'film': None\}"):
        graph.node_loader("film", fanouts=[1], batch_size=1)
    with pytest.raises(gf.InvalidArgumentError, match=r"give \{\('user', 'rates', 'film'\): None"):
        graph.link_loader(rates, fanouts=[1], batch_size=1)


def test_objects_show_what_they_are_and_refuse_to_be_pickled(numbered):
    loader = numbered_loader(numbered, name="train", fanouts=[0])
    shown = {
        numbered: f"<graph at {numbered.address}: 2,000 nodes, 16,000 edges>",
        loader: '<loader "train": 40 steps, by shm>',
        numbered.sampler(fanouts=[1]): "<sampler, by shm>",
        numbered.node_feature("feat"): "Feature('feat', shape=(2000, 20), torch.float32)",
        numbered.table("t", ()): "Table('t', type='node', shape=(2000,), torch.float32)",
        numbered.ids(): "NodeIds(type=None, are_strings=False)",
    }
    for each, text in shown.items():
        assert repr(copy.copy(each)) == text
        with pytest.raises(
            gf.InvalidArgumentError, match=r"cannot be pickled.*gf.connect"
        ) as error:
            pickle.dumps(each)
        assert isinstance(error.value, TypeError)
    batch = pickle.loads(pickle.dumps(loader.batch(1, 2)))
    assert repr(batch) == "Batch(epoch=1, step=2, seeds=50, nodes=50, edges=[0], features=['feat'])"


@pytest.mark.parametrize(
    ("method", "declared"),
    [
        ("node_loader", gf.NodeLoaderOptions),
        ("link_loader", gf.LinkLoaderOptions),
        ("sampler", gf.SamplerOptions),
    ],
)
def test_each_option_is_a_keyword_with_its_true_default_and_a_meaning(numbered, method, declared):
    make = getattr(numbered, method)
    parameters = inspect.signature(make).parameters
    for option in declared.__annotations__:
        assert parameters[option].kind is inspect.Parameter.KEYWORD_ONLY
        assert f"\n    {option}: " in make.__doc__
    assert "options" not in parameters

    def first_batch(**options):
        if method == "sampler":
            return graphs.digest(make(fanouts=[2], **options).sample([1]))
        loader = make(range(9), fanouts=[2], batch_size=4, **options)
        return graphs.digest(loader.batch(0, 0)), loader.state_dict()

    optional = declared.__optional_keys__
    assert first_batch(**{name: parameters[name].default for name in optional}) == first_batch()


SPAWNED_RANK = """
import os, sys, warnings, torch, graphfeed as gf
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
address, meeting, rank = sys.argv[1:]
torch.distributed.init_process_group("gloo", f"file://{meeting}", rank=int(rank), world_size=2)
with gf.connect(address) as graph:
    for place in ({}, {"world_size": 1}, {"rank": int(rank), "world_size": 2}):
        with warnings.catch_warnings(record=True, action="always") as warned:
            graph.node_loader(None, fanouts=[1], batch_size=2, **place)
        print([f"rank {rank} of 2" in str(each.message) for each in warned])
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_ranks_that_only_torch_knows_of_are_warned(numbered, tmp_path):
    def run(rank):
        command = [
            sys.executable,
            "-c",
            SPAWNED_RANK,
            numbered.address,
            tmp_path / "meet",
            str(rank),
        ]
        return subprocess.check_output(command, text=True, timeout=120).split()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == [["[True]", "[]", "[]"]] * 2
