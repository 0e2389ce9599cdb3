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
    with pytest.raises(
        gf.InvalidArgumentError, match='"gin" at position 1 is not a known "item" node'
    ):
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


def test_one_time_stands_for_all_seeds(shop):
    sampler = shop.sampler(fanouts=[-1], time="at")
    nodes = sampler.sample({"item": ["jam", "tea"]}, seed_times=25)
    links = sampler.sample_links(pairs=(["ann", "cy"], ["tea", "jam"]), seed_times=np.int32(25))
    assert nodes.seed_times["item"].tolist() == links.seed_times[BUYS].tolist() == [25, 25]


def test_ids_may_be_objects_or_an_empty_array_of_strings(shop, numbered):
    sampler, none = shop.sampler(fanouts=[1]), np.array(["ann"])[:0]
    assert sampler.sample({"user": none}).global_size == 0
    assert sampler.sample_links(pairs=(none, none.astype(object))).global_size == 0
    assert len(shop.node_feature("age", "user")[none]) == 0
    assert numbered.sampler(fanouts=[1]).sample(np.array([4, 2], object)).seeds.tolist() == [4, 2]


def test_negative_pairs_are_needed_for_every_relation_that_would_draw_some(serve):
    likes = ("user", "likes", "item")
    graph = serve(edges=dict.fromkeys([BUYS, likes], ([0, 1], [0, 1])))
    request = {"edges": {BUYS: [0], likes: [0]}, "negative_pairs": {BUYS: ([0], [1])}}
    with pytest.raises(gf.InvalidArgumentError, match=r'give some for .*"likes"'):
        graph.sampler(fanouts=[], negatives=2).sample_links(**request)
    assert graph.sampler(fanouts=[]).sample_links(**request).negative_pairs[likes].numel() == 0


def test_an_edge_whose_copies_cannot_be_told_is_not_excluded_in_silence(serve):
    reverse = ("item", "rev_buys", "user")
    graph = serve(
        edges={BUYS: ([0, 0], [0, 1]), reverse: ([0, 1], [0, 0])},
        edge_features={BUYS: {"at": [10, 20]}},
    )
    with pytest.warns(UserWarning, match="still to come"):
        sampler = graph.sampler(fanouts=[-1, -1], time="at", edge_ids=True)
    with pytest.raises(gf.InvalidArgumentError, match="have no times of their own"):
        sampler.sample({"user": [0]}, seed_times=30, exclude_edges={reverse: [1]})
    batch = sampler.sample({"user": [0]}, seed_times=30, exclude_edges={BUYS: [1]})
    assert batch.hops[0].edge_ids[reverse].tolist() == batch.hops[1].edge_ids[BUYS].tolist() == [0]


def test_exclusions_that_every_seed_repeats_are_bounded(serve):
    edges = np.arange(3000)
    graph = serve(edges=(edges, 0 * edges), edge_features={"at": edges})
    sampler = graph.sampler(fanouts=[2], time="at", edge_ids=True)
    request = {"seed_times": 3000, "exclude_edges": edges[1:]}
    with pytest.raises(gf.ResourceExhaustedError, match="8997000 in one hop"):
        sampler.sample(0 * edges, **request)
    assert sampler.sample([0, 0], **request).hops[0].edge_ids.tolist() == [0, 0]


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
    (gf.Request(np.arange(2000) < 3), "a request lists its seeds; for a mask"),
    (gf.Request({1, 3}), "an array, or a list() of it"),
    (gf.Request(edges=([1, 2], [3, 4])), "give ends as pairs="),
    (gf.Request(), "a request takes one of ids, edges and pairs"),
    (gf.Request([1], edges=[1]), "a request takes one of ids, edges and pairs"),
    (gf.Request([1], unknown="drop"), 'unknown is \'drop\' (valid: "error", "skip")'),
    (gf.Request([1], seed_times=[3]), "seed_times needs time"),
    (
        gf.Request([1], exclude_edges=[16000]),
        "exclude_edges: 16000 at position 0 is not a known edge ID",
    ),
    (gf.Request([1], negative_pairs=([1], [2])), "negative_pairs go with edges or pairs"),
    (gf.Request(edges=[16000]), "16000 at position 0 is not a known edge ID"),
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


def test_a_batch_over_the_bound_leaves_other_loaders_their_batches(numbered_folder):
    with gf.open(numbered_folder, num_samplers=1) as graph:
        loader = graphs.numbered_loader(graph, prefetch=200)
        sampler = graph.sampler(**OPTIONS, max_batch_bytes=30_000)
        processes.wait_until(lambda: loaders_at(graph)[0]["queue_depth"] == 200)
        with pytest.raises(gf.ResourceExhaustedError):
            sampler.sample(range(50))
        assert loaders_at(graph)[0]["queue_depth"] == 200
        loader.close()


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
        sampler = graph.sampler(**OPTIONS, transport=transport)
        stream = sampler.stream(REQUESTS)
        next(stream)
        unstarted = sampler.stream(REQUESTS)
        processes.stop(psutil.Process(server.pid))
        for each in (stream, unstarted):
            with pytest.raises(gf.UnavailableError):
                next(each)
        psutil.Process(server.pid).resume()
        assert [batch.step for batch in stream] == list(range(1, len(REQUESTS)))
        assert [batch.step for batch in unstarted] == list(range(len(REQUESTS)))
        graph.close()


def test_a_stream_goes_on_at_a_server_that_comes_back_with_fewer_samplers(numbered_folder):
    with processes.served_by_hand(numbered_folder, "--num-samplers=3") as (server, address):
        graph = gf.connect(address)
        stream = graph.sampler(**OPTIONS).stream(REQUESTS)
        next(stream)
        server.kill()
        server.wait()
    with processes.served_by_hand(numbered_folder, "--num-samplers=1", f"--listen={address}"):
        assert [batch.step for batch in stream] == list(range(1, len(REQUESTS)))
        graph.close()
