import copy
import gc
import multiprocessing
import pickle

import pytest
import torch
from dgl.distributed import DistEmbedding, DistTensor, optim
from small_graph import WRITES

from graphfeed.distdgl import _store


def ones(shape, dtype):
    return torch.ones(shape, dtype=dtype)


def tables(g):
    return sorted(each.name for each in g._client.graph.tables())


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_copy_has_the_same_rows_and_outlives_the_original(g, duplicate):
    original = DistTensor(
        (1500,), torch.int64, "marks", part_policy=g.get_edge_partition_policy(WRITES)
    )
    other = duplicate(original)
    other[[7]] = torch.tensor([3])
    assert original[7].item() == 3
    del original
    DistTensor((200,), torch.int64, "later", persistent=True)
    assert other[7].item() == 3

    g.edges[WRITES].data["marks"] = other
    twin = duplicate(g)
    assert twin.edges[WRITES].data["marks"][7].item() == 3
    assert twin.nodes["paper"].data["feat"][0:200].equal(g.nodes["paper"].data["feat"][0:200])


def write_degrees(g, tensor):
    tensor[0:200] = g.sample_neighbors({"paper": range(200)}, -1).in_degrees(etype=WRITES)


def test_another_process_can_be_given_a_graph_and_a_tensor(g):
    # GraphStorm names some tensors after the keys of others.
    degrees = DistTensor((200,), torch.int64, "node~paper~in/degrees: é_0")
    child = multiprocessing.get_context("spawn").Process(target=write_degrees, args=(g, degrees))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert degrees[0:200].sum() == 1500


def test_a_tensor_that_is_dropped_frees_its_table_and_its_name(g):
    first = DistTensor((200, 2), torch.float32, "x", ones)
    assert DistTensor((200, 2), torch.float32, "x")[0].tolist() == [[1, 1]]
    DistTensor((300,), torch.int8)
    del first
    gc.collect()
    again = DistTensor((200, 3), torch.float16, "x")
    assert again[0].tolist() == [[0, 0, 0]]
    assert tables(g) == ["x"]


def test_large_reads_and_writes_go_in_pieces(g, monkeypatch):
    monkeypatch.setattr(_store, "_PIECE_BYTES", 1000)
    rows, ids = torch.randn(300, 4), torch.randperm(300)
    tensor = DistTensor((300, 4), torch.float32)
    tensor[ids] = rows
    assert tensor[ids].equal(rows)
    assert tensor.count_nonzero() == 1200


def test_initial_values_follow_from_the_seed(g):
    def made(seed):
        torch.manual_seed(seed)
        initializers = torch.nn.init.xavier_uniform_, torch.nn.init.normal_, torch.nn.init.uniform_
        return [
            DistTensor((300, 4), torch.float32, None, lambda shape, _, f=f: f(torch.empty(shape)))[
                0:300
            ].tolist()
            for f in initializers
        ]

    assert made(1) == made(1) != made(2)


def test_tensors_go_to_the_graph_of_their_policy(g, plain):
    tensor = DistTensor((300,), torch.int64, "of g", ones, g.get_node_partition_policy("author"))
    assert (tables(g), tables(plain)) == (["of g"], [])
    assert tensor.count_nonzero() == 300


def test_an_optimizer_with_an_update_of_its_own_takes_dgls_way(g, tmp_path):
    class Halving(optim.SparseAdagrad):
        def update(self, idx, grad, emb):
            emb._tensor[idx] -= grad / 2

    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", rank=0, world_size=1)
    embedding = DistEmbedding(1500, 2, "links", ones, g.get_edge_partition_policy(WRITES))
    for kind, after in [(Halving, 0.5), (optim.SparseAdagrad, 0.25)]:
        optimizer = kind([embedding], lr=0.25)
        optimizer.zero_grad()
        embedding(torch.tensor([1499])).sum().backward()
        optimizer.step()
        assert embedding.weight[1498:1500].tolist() == [[1, 1], [after, after]]
    torch.distributed.destroy_process_group()
