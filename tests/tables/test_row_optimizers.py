"""The optimisers that follow DistDGL. tests/distdgl compares them with DistDGL itself."""

import pytest
import torch

import graphfeed as gf
from support import ranks
from support.graphs import NUMBERED_NODES

DIM = 19


def gradients(rank, step):
    generator = torch.Generator().manual_seed(10 * step + rank)
    ids = torch.randint(NUMBERED_NODES // (1 + step) ** 2, (300,), generator=generator)
    return ids, torch.randn(300, DIM, generator=generator)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(gf.optim.RowAdam, torch.optim.Adam), (gf.optim.RowAdagrad, torch.optim.Adagrad)],
)
def test_each_row_is_as_if_it_had_an_optimizer_of_its_own(cluster, addresses, ours, theirs):
    rows = [each.clone() for each in gf.Embedding(cluster, "nodes", DIM).table[:]]
    reference = theirs(rows, lr=0.05)
    for step in range(5):
        ids, values = map(torch.cat, zip(gradients(0, step), gradients(1, step), strict=True))
        reference.zero_grad()
        for row in ids.unique():
            rows[row].grad = values[ids == row].mean(0)
        reference.step()

    def train(rank, graph):
        embedding = gf.Embedding(graph, "nodes", DIM)
        optimizer = ours(embedding, lr=0.05, rank=rank, world_size=2)
        for step in range(5):
            embedding.add_gradient(*gradients(rank, step))
            optimizer.step()

    with ranks.connected(addresses[1:]) as graphs:
        ranks.results(train, graphs)
    torch.testing.assert_close(cluster.table("nodes")[:], torch.stack(rows), rtol=1e-4, atol=1e-5)


def push(embedding, optimizer, value):
    embedding.add_gradient([3, 1999], torch.full((2, DIM), value))
    optimizer.step()


@pytest.mark.parametrize(
    ("keep_root", "state", "row"), [(False, 90, -1.949), (True, 9.165, -1.982)]
)
def test_adagrad_can_keep_the_root_in_the_place_of_the_sum(cluster, keep_root, state, row):
    embedding = gf.Embedding(cluster, "nodes", DIM, init="zeros")
    optimizer = gf.optim.RowAdagrad(embedding, lr=1, keep_root=keep_root)
    for value in (3.0, 9.0):
        push(embedding, optimizer, value)
    assert cluster.table("nodes_sum")[[3]].tolist() == [pytest.approx([state] * DIM, abs=1e-3)]
    assert embedding.table[[3]].tolist() == [pytest.approx([row] * DIM, abs=1e-3)]


def test_the_state_is_in_tables_that_a_checkpoint_has(cluster, tmp_path):
    embedding = gf.Embedding(cluster, "nodes", DIM)
    optimizer = gf.optim.RowAdam(embedding)
    push(embedding, optimizer, 1.0)
    assert cluster.table("nodes_step")[[2, 3]].tolist() == [0, 1]
    cluster.save_tables(tmp_path / "saved")
    outcomes = []
    for _ in range(2):
        push(embedding, optimizer, -2.0)
        outcomes.append(embedding.table[:])
        cluster.load_tables(tmp_path / "saved")
    assert outcomes[0].equal(outcomes[1])
    assert not outcomes[0].equal(embedding.table[:])


def test_a_step_that_cannot_be_taken_changes_no_table(cluster):
    embedding = gf.Embedding(cluster, "nodes", DIM, init="zeros")
    optimizer = gf.optim.RowAdam(embedding)
    with pytest.raises(gf.InvalidArgumentError, match="overflow"):
        push(embedding, optimizer, 1e30)
    cluster.drop_table("nodes_power")
    with pytest.raises(gf.TableLostError, match="nodes_power"):
        push(embedding, optimizer, 1.0)
    assert not any(cluster.table(each.name)[:].any() for each in cluster.tables())

    cluster.table("nodes_sum", 1)
    with pytest.raises(gf.InvalidArgumentError, match='"nodes_sum" has float32 rows of shape'):
        gf.optim.RowAdagrad(embedding)
    with pytest.raises(gf.InvalidArgumentError, match="shape of the gradient"):
        embedding.add_gradient([3], torch.ones(DIM))
