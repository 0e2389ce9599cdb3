"""Tables and embeddings with a row for each edge."""

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, processes

EDGES = 8 * graphs.NUMBERED_NODES


def test_rows_go_by_edge_id_whichever_server_is_asked(cluster, addresses):
    ids = torch.randperm(EDGES, generator=torch.Generator().manual_seed(0))
    table = cluster.table("scores", 2, torch.int64, rel="edge")
    table[ids] = torch.stack([ids, -ids], 1)
    assert (table.shape, table.type, table.relation) == ((EDGES, 2), "", ("node", "edge", "node"))
    with gf.connect(addresses[2]) as other:
        assert other.table("scores", rel="edge")[:][:, 1].equal(-torch.arange(EDGES))
    shares = [processes.status(each)["tables"][0]["rows"] for each in addresses]
    assert sorted(map(int, shares)) == [EDGES // 4, EDGES // 4, EDGES // 2]
    for wrong in (-1, EDGES):
        with pytest.raises(gf.InvalidArgumentError, match=f"{wrong} at position 0 .* edge ID"):
            table[[wrong]]


def test_a_name_may_be_that_of_a_table_of_nodes_too(cluster):
    cluster.table("seen", dtype=torch.int8)[0] = 1
    cluster.table("seen", dtype=torch.int8, rel="edge")[0] = 2
    assert cluster.drop_table("seen", rel="edge")
    assert [each.relation for each in cluster.tables()] == [None]
    assert cluster.table("seen")[0] == 1
    with pytest.raises(gf.InvalidArgumentError, match="give type or rel"):
        cluster.table("seen", type="node", rel="edge")
    with pytest.raises(gf.InvalidArgumentError, match="cites"):
        cluster.table("seen", 1, rel="cites")


def test_they_learn_and_are_saved_and_exported_under_any_partitioning(cluster, serve, tmp_path):
    embedding = gf.Embedding(cluster, "links", 3, rel="edge")
    expected = embedding.table[:]
    embedding(torch.tensor([[0], [EDGES - 1]])).sum().backward()
    gf.optim.SparseSGD(embedding, lr=1).step()
    expected[[0, -1]] -= 1
    cluster.save_tables(tmp_path / "saved")

    other = serve(**graphs.numbered(), parts=3, method="random", servers=2)
    (info,) = other.load_tables(tmp_path / "saved").tables
    assert (info.relation, info.steps) == (("node", "edge", "node"), {"sgd": 1})
    other.table("links", rel="edge").export(tmp_path / "links.npy")
    assert np.array_equal(np.load(tmp_path / "links.npy"), expected)
    assert np.array_equal(np.load(tmp_path / "links.ids.npy"), np.arange(EDGES))
