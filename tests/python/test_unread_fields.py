"""A typed batch makes its fields by relation when they are read, and nobody can tell."""

import copy
import dataclasses
import gc
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

import graphfeed as gf
from support import graphs, processes

NODES = 50
RELATIONS = [("n", f"r{index}", "n") for index in range(200)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Most relations have so few edges that a batch gets none of them."""
    rng = np.random.default_rng(0)
    edges = {
        relation: tuple(rng.integers(NODES, size=(2, 300 // (index + 1))))
        for index, relation in enumerate(RELATIONS)
    }
    folder = tmp_path_factory.mktemp("relations") / "parts"
    weights = {relation: {"w": rng.random(len(ends[0]))} for relation, ends in edges.items()}
    gf.partition(folder, edges=edges, num_nodes={"n": NODES}, edge_features=weights)
    return folder


@pytest.fixture
def graph(folder):
    with gf.open(folder, num_samplers=1) as opened:
        yield opened


@pytest.fixture
def links(graph):
    options = {"fanouts": [1, 1], "batch_size": 2, "negatives": 1, "edge_ids": True}
    with graph.link_loader({RELATIONS[1]: None}, edge_features=["w"], **options) as loader:
        yield loader


def live_tensors():
    gc.collect()
    return sum(type(each) is torch.Tensor for each in gc.get_objects())


def test_only_what_is_read_is_made(links):
    before = live_tensors()
    batch = links.batch(0, 0)
    assert (pulled := live_tensors()) - before < 5
    assert type(batch.hops[1].edge_index) is dict
    assert list(batch.hops[1].edge_index) == RELATIONS
    assert batch.hops[1].edge_index is batch.hops[1].edge_index
    assert live_tensors() - pulled == len(RELATIONS)


def test_to_pyg_makes_only_its_own_tensors(links):
    batch = links.batch(0, 0)
    before = live_tensors()
    data = batch.to_pyg()
    assert data.edge_types == RELATIONS
    # Each relation has edge_index, e_id and edge_attr.
    assert 0 <= live_tensors() - before - 3 * len(RELATIONS) < 5


@pytest.mark.parametrize(
    "remake",
    [
        copy.copy,
        copy.deepcopy,
        dataclasses.replace,
        lambda batch: batch.to("cpu"),
        lambda batch: pickle.loads(pickle.dumps(batch)),
        lambda batch: gf.TypedBatch(**vars(batch)),
        lambda batch: dataclasses.replace(
            batch, hops=[gf.TypedHop(**hop) for hop in dataclasses.asdict(batch)["hops"]]
        ),
    ],
)
def test_a_copy_of_an_unread_batch_is_whole(links, remake):
    remade = remake(links.batch(0, 0))
    assert type(remade) is gf.TypedBatch
    assert graphs.digest(remade) == graphs.digest(links.batch(0, 0))


def test_vars_has_the_fields_in_order_and_stays_live(links):
    batch = links.batch(0, 0)
    for record in (batch, batch.hops[0]):
        names = [field.name for field in dataclasses.fields(record)]
        record.note = 1
        assert list(vars(record)) == [*names, "note"]
        vars(record)["note"] = 2
        assert record.note == 2
    assert copy.copy(batch.hops[1]) == batch.hops[1]


def test_a_field_can_be_assigned_or_deleted_unread(links):
    hop, other = links.batch(0, 0).hops
    hop.edge_ids = None
    assert vars(hop)["edge_ids"] is None
    del other.edge_index
    assert not hasattr(other, "edge_index")
    assert list(other.edge_ids) == RELATIONS


def test_no_two_relations_share_an_empty_value(graph):
    loader = graph.node_loader({"n": [0]}, fanouts=[1], batch_size=1)
    (hop,) = loader.batch(0, 0).hops
    first, *others = (index for index in hop.edge_index.values() if not index.numel())
    first.t_()
    hop.edge_features[RELATIONS[0]]["mine"] = first
    assert {index.shape for index in others} == {(2, 0)}
    assert hop.edge_features[RELATIONS[1]] == {}
    (later,) = loader.batch(0, 0).hops
    assert {len(index) for index in later.edge_index.values()} == {2}
    assert not any(later.edge_features.values())


@pytest.mark.parametrize("transport", ["shm", "grpc"])
def test_unread_hops_outlive_later_batches_and_the_loader(graph, transport):
    options = {"fanouts": [2, 2], "batch_size": 2, "edge_ids": True, "transport": transport}
    with graph.node_loader({"n": None}, **options) as loader:
        expected = [graphs.digest(batch.hops) for batch in loader]
        loader.set_epoch(0)
        kept = [batch.hops for batch in loader]
    del loader
    gc.collect()
    assert [graphs.digest(hops) for hops in kept] == expected


def test_a_hop_whose_tensors_were_replaced_lets_the_ring_go(graph):
    gc.collect()
    before = processes.ring_mappings(psutil.Process())
    with graph.node_loader({"n": None}, fanouts=[2], batch_size=2) as loader:
        (hop,) = loader.batch(0, 0).hops
    assert processes.ring_mappings(psutil.Process()) != before
    hop.edge_index = {relation: index.clone() for relation, index in hop.edge_index.items()}
    assert processes.ring_mappings(psutil.Process()) == before


def test_a_field_first_read_in_inference_mode_can_be_trained_on(links):
    (hop, _) = links.batch(0, 0).hops
    with torch.inference_mode():
        sources = hop.edge_index[RELATIONS[0]][0]
    rows = torch.ones(NODES, requires_grad=True)
    rows[hop.edge_index[RELATIONS[0]][0]].sum().backward()
    assert rows.grad.sum() == len(sources) > 0


def test_threads_that_read_at_once_get_one_dict(links):
    barrier = threading.Barrier(4)

    def read(hop):
        barrier.wait()
        return hop.edge_index

    with ThreadPoolExecutor(4) as pool:
        for step in range(20):
            hop = links.batch(0, step).hops[0]
            assert all(each is hop.edge_index for each in pool.map(read, [hop] * 4))
