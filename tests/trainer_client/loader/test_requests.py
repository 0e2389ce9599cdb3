"""A sampler's requests and streams. tests/sampler/batch compares their batches with loaders'."""

import gc
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
from support import graphs, processes
from support.graphs import NUMBERED_NODES, check_numbered

OPTIONS = {"fanouts": [3, 2], "features": ["feat"], "labels": ["label"]}
REQUESTS = torch.arange(NUMBERED_NODES).split(50)
BUYS = ("user", "buys", "item")


def loaders_at(graph):
    return processes.status(graph.address)["loaders"]


@pytest.fixture
def shop(serve):
    return serve(
        edges={BUYS: (["ann", "bob", "bob", "cy"], ["jam", "jam", "tea", "tea"])},
        node_ids={"user": ["ann", "bob", "cy"], "item": ["jam", "tea"]},
        node_features={"user": {"age": [30, 40, 50]}, "item": {"price": [2, 3]}},
        edge_features={BUYS: {"stars": [5, 4, 3, 2], "at": [10, 20, 30, 40]}},
        parts=2,
        method="random",
        servers=2,
    )


def test_unknown_ids_are_refused_or_skipped(shop, numbered, transport):
    sampler = shop.sampler(fanouts=[-1], labels=["price", "age"], transport=transport)
    with pytest.raises(gf.InvalidArgumentError, match='"gin" at position 1 is no "item" node'):
        sampler.sample({"item": ["tea", "gin"]})
    batch = sampler.sample({"item": ["gin", "tea", "", "jam"], "user": "zoe"}, unknown="skip")
    assert batch.input_index["item"].tolist() == [1, 3]
    assert batch.labels["item"]["price"].tolist() == [3, 2]
    assert (batch.global_size, len(batch.seeds["user"])) == (2, 0)

    pairs = {BUYS: (["zoe", "ann", "cy"], ["jam", "tea", "gin"])}
    assert sampler.sample_links(pairs=pairs, unknown="skip").input_index[BUYS].tolist() == [1]
    assert sampler.sample_links([9, 2, -1], unknown="skip").seeds[BUYS].tolist() == [2]
    plain = numbered.sampler(**OPTIONS).sample([-4, 7, 2000, 7], unknown="skip")
    assert (plain.seeds.tolist(), plain.input_index.tolist()) == ([7, 7], [1, 3])


def test_skipped_seeds_take_their_times_with_them(shop):
    sampler = shop.sampler(fanouts=[-1], time="at", edge_ids=True)
    batch = sampler.sample({"item": ["gin", "tea"]}, seed_times=[99, 35], unknown="skip")
    assert batch.seed_times["item"].tolist() == [35]
    assert batch.hops[0].edge_ids[BUYS].tolist() == [2]


def test_negative_pairs_may_be_any_pairs_and_strict_marks_the_edges(shop, transport):
    sampler = shop.sampler(
        fanouts=[1], negatives=gf.Negatives(4, strict=True), labels="stars", transport=transport
    )
    given = (["cy", "bob", "ann"], ["jam", "tea", "tea"])
    batch = sampler.sample_links([0], negative_pairs=given)
    sources, destinations = batch.negative_pairs[BUYS][:, :, 0]
    assert shop.ids("user").decode(batch.node_ids["user"][sources]) == given[0]
    assert shop.ids("item").decode(batch.node_ids["item"][destinations]) == given[1]
    assert batch.negative_valid[BUYS].flatten().tolist() == [True, False, True]
    assert batch.to_pyg()[BUYS].edge_label.tolist() == [5, 0, 0]
    assert sampler.sample_links([0]).negative_pairs[BUYS].shape == (2, 1, 4)


MISTAKES = [
    (gf.Request([3, 2000]), "sampler, epoch 0, step 1: seed 2000 at position 1 is not a node ID"),
    (gf.Request([0.5]), "the dtype of the seeds"),
    (gf.Request(["ann"]), "were given as integers"),
    (gf.Request({"paper": [1]}), 'no node type "paper"'),
    (gf.Request({"node": None}), "a request lists its seeds"),
    (gf.Request(), "a request takes one of ids, edges and pairs"),
    (gf.Request([1], edges=[1]), "a request takes one of ids, edges and pairs"),
    (gf.Request([1], unknown="drop"), 'unknown is \'drop\' (valid: "error", "skip")'),
    (gf.Request([1], seed_times=[3]), "seed_times needs time"),
    (gf.Request([1], exclude_edges=[16000]), "exclude_edges: 16000 at position 0 is no edge ID"),
    (gf.Request([1], negative_pairs=([1], [2])), "negative_pairs go with edges or pairs"),
    (gf.Request(edges=[16000]), "16000 at position 0 is no edge ID"),
    (gf.Request(edges={"cites": [1]}), 'no relation "cites"'),
    (gf.Request(pairs=([1, 2], [3])), "2 sources and 1 destinations"),
    (gf.Request(edges=[1], negative_pairs=([1], [2, 3])), "the shape of negative_pairs"),
    (gf.Request(edges=[1], negative_pairs=([1], [-2])), "negative_pairs: destination -2"),
    (gf.Request(edges=[1], negative_pairs=([1], [2]), unknown="skip"), "cannot be combined"),
]


def test_a_wrong_request_fails_in_its_place_and_no_other_does(numbered, transport):
    sampler = numbered.sampler(**OPTIONS, transport=transport)
    for mistake, cause in MISTAKES:
        stream = sampler.stream([[5], mistake, [6], gf.Request(edges=[7])])
        assert next(stream).seeds.tolist() == [5]
        with pytest.raises(gf.InvalidArgumentError, match=re.escape(cause)):
            next(stream)
        assert [(batch.step, batch.seeds.tolist()) for batch in stream] == [(2, [6]), (3, [7])]
    with pytest.raises(gf.InvalidArgumentError, match="seed 2000"):
        sampler.sample([2000])
    check_numbered(sampler.sample([1999]))


def test_an_error_of_the_iterable_comes_after_the_batches_before_it(numbered):
    def requests():
        yield from ([1], [2])
        raise LookupError("the queue broke")

    stream = numbered.sampler(**OPTIONS).stream(requests())
    assert [next(stream).step for _ in range(2)] == [0, 1]
    with pytest.raises(LookupError, match="the queue broke"):
        next(stream)
    assert list(stream) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch_size": 4}, "there is no sampler option batch_size"),
        ({"labels": "lable"}, 'sampler: labels: there is no node feature "lable"'),
        ({"negatives": -1}, "negatives: k is -1"),
        ({"negatives": gf.Negatives(destinations=[[1]])}, "as negative_pairs"),
        ({"expect": {"feat": 21}}, "has rows of shape"),
    ],
)
def test_a_wrong_option_is_refused_at_once(numbered, options, cause):
    with pytest.raises(gf.InvalidArgumentError, match=cause):
        numbered.sampler(**OPTIONS | options)


def test_a_batch_over_the_bound_fails_alone_or_is_thinned(numbered):
    options = OPTIONS | {"max_batch_bytes": 30_000}
    stream = numbered.sampler(**options).stream([[1], range(50), [2]])
    next(stream)
    with pytest.raises(gf.ResourceExhaustedError, match=r"step 1: .* max_batch_bytes is 30000"):
        next(stream)
    assert next(stream).step == 2
    assert numbered.sampler(**options, on_oversize="thin").sample(range(50)).thinned


def test_requests_of_any_size_and_batches_that_are_kept(numbered, transport):
    sampler = numbered.sampler(**OPTIONS, transport=transport)
    sizes = [0, 1, 9000, 300_000, *range(2, 20)]
    kept = [sampler.sample(np.arange(size) % NUMBERED_NODES) for size in sizes]
    sampler.close()
    assert [len(batch.seeds) for batch in kept] == sizes
    for batch in kept:
        check_numbered(batch)
    with pytest.raises(gf.UnknownLoaderError, match="sampler is closed"):
        sampler.sample([1])


def test_threads_share_a_sampler_and_a_stream(numbered, transport):
    sampler = numbered.sampler(**OPTIONS, transport=transport)
    expected = graphs.digests(sampler.stream(REQUESTS))

    def ask_all(_):
        return graphs.digests(sampler.sample(ids, step=step) for step, ids in enumerate(REQUESTS))

    stream = sampler.stream(REQUESTS)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask_all, range(8))) == [expected] * 8
        shares = pool.map(lambda _: graphs.digests(stream), range(8))
        assert sorted(itertools.chain(*shares)) == sorted(expected)


def test_a_stream_is_built_ahead_and_reads_no_further(numbered):
    taken = []
    sampler = numbered.sampler(**OPTIONS, prefetch=4)
    stream = sampler.stream(taken.append(step) or [step] for step in itertools.count())
    next(stream)
    assert taken == [0, 1, 2, 3, 4]
    processes.wait_until(lambda: [each["queue_depth"] for each in loaders_at(numbered)] == [4])


@pytest.mark.parametrize("end", ["drop", "close", "close the sampler"])
def test_an_abandoned_stream_frees_its_slots(numbered, transport, end):
    sampler = numbered.sampler(**OPTIONS, transport=transport)
    stream = sampler.stream([*REQUESTS[:2], "not IDs", gf.Request(), *REQUESTS])
    batch = next(stream)
    assert processes.status(numbered.address)["ring_bytes"] > 0
    if end == "drop":
        del stream
        gc.collect()
    else:
        (stream if end == "close" else sampler).close()
    processes.wait_until(lambda: processes.status(numbered.address)["ring_bytes"] == 0)
    assert loaders_at(numbered) == []
    check_numbered(batch)


@pytest.mark.parametrize("victim", ["samplers", 0, 1])
def test_crashes_change_no_batch(numbered_folder, transport, victim):
    def crash():
        for each in (
            processes.samplers() if victim == "samplers" else [processes.private_server(victim)]
        ):
            processes.kill(each)

    with gf.open(numbered_folder, servers=2) as graph:
        sampler = graph.sampler(**OPTIONS, strategy="labor", transport=transport)
        expected = graphs.digests(sampler.stream(REQUESTS))
        seen = []
        for batch in sampler.stream(REQUESTS):
            seen.append(graphs.digest(batch))
            if batch.step == 3:
                crash()
        assert seen == expected
        crash()
        assert graphs.digest(sampler.sample(REQUESTS[7], step=7)) == expected[7]


def test_a_stream_goes_on_with_the_same_request_once_its_server_is_back(numbered_folder, transport):
    flags = ["--recovery-timeout=0.5"]
    with processes.served_by_hand(numbered_folder, *flags) as (server, address):
        graph = gf.connect(address)
        stream = graph.sampler(**OPTIONS, transport=transport).stream(REQUESTS)
        next(stream)
        processes.stop(psutil.Process(server.pid))
        with pytest.raises(gf.UnavailableError):
            next(stream)
        psutil.Process(server.pid).resume()
        assert [batch.step for batch in stream] == list(range(1, len(REQUESTS)))
        graph.close()
