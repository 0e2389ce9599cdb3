"""What the drop-in loaders do beyond giving PyG's batches, which inside/ compares."""

import copy
import io
import itertools
import pickle
import signal
import subprocess

import numpy as np
import psutil
import pytest
import torch
import torch_geometric.loader
from torch_geometric.data import Data

import graphfeed as gf
from graphfeed.pyg import (
    FeatureStore,
    GraphStore,
    LinkNeighborLoader,
    NeighborLoader,
    NeighborSampler,
)
from support import processes, pyg_graphs
from support.pyg_graphs import WRITES, check_all_same, check_same
from support.shares import check_even, check_shares


def node_loader(data, **options):
    return NeighborLoader(data, [2, 2], **{"batch_size": 6, "shuffle": True} | options)


def link_loader(data, **options):
    return LinkNeighborLoader(
        data, [2], **{"batch_size": 12, "shuffle": True, "neg_sampling_ratio": 1.5} | options
    )


def seeded(seed, loader):
    torch.manual_seed(seed)
    return [*loader, *loader]


def sampled(batches):
    return [batch.n_id.tolist() for batch in batches]


@pytest.mark.parametrize("make", [node_loader, link_loader])
def test_the_seed_of_pytorch_decides_the_batches_and_nothing_else_does(serve, make):
    data = pyg_graphs.plain()
    data.num_nodes = 40
    loader = make(data)
    expected = seeded(1, loader)
    assert sampled(expected[: len(loader)]) != sampled(expected[len(loader) :])
    assert sampled(seeded(2, loader)) != sampled(expected)
    check_all_same(seeded(1, loader), expected)
    check_all_same(seeded(1, make(data, num_workers=1, prefetch_factor=7)), expected)
    check_all_same(seeded(1, make(serve(data, parts=3, servers=3, method="random"))), expected)


def test_batches_are_built_ahead_and_their_rows_come_from_the_servers(monkeypatch):
    loader = node_loader(pyg_graphs.plain(), num_workers=1, prefetch_factor=4)
    monkeypatch.setattr(torch, "index_select", None)
    batches = iter(loader)
    next(batches)
    address = loader.node_sampler.graph.address
    processes.wait_until(
        lambda: any(each["queue_depth"] >= 3 for each in processes.status(address)["loaders"])
    )


def test_negatives_are_even_or_by_weight():
    data = Data(edge_index=torch.zeros(2, 100, dtype=torch.int64), num_nodes=4)
    weights = torch.tensor([2.0, 3, 4, 5])
    loader = link_loader(
        data,
        neg_sampling_ratio=None,
        neg_sampling={"mode": "binary", "amount": 16_000, "dst_weight": weights},
    )
    torch.manual_seed(0)
    ends = torch.cat(
        [batch.n_id[batch.edge_label_index[:, batch.edge_label == 0]] for batch in loader], dim=1
    )
    check_even(ends[0].bincount().numpy())
    check_shares(ends[1].bincount().numpy(), weights / weights.sum())


def test_a_batch_has_the_attributes_as_they_are_when_it_is_made():
    data = pyg_graphs.plain()
    loader = node_loader(data)
    batches = iter(loader)
    next(batches)
    data.x.mul_(2)
    data.y = data.y + 10
    data.added = torch.arange(40)
    data.edge_attr[:] = 0
    del data.train_mask
    for batch in itertools.chain(batches, loader):
        assert "train_mask" not in batch
        assert not batch.edge_attr.any()
        for name in ("x", "y", "added", "born"):
            assert torch.equal(batch[name], data[name][batch.n_id])


def test_gradients_reach_a_learnt_attribute():
    data = pyg_graphs.plain()
    loader = node_loader(data)
    data.x.requires_grad_()
    batch = next(iter(loader))
    batch.x.sum().backward()
    assert data.x.grad.any(dim=1).nonzero().flatten().tolist() == sorted(batch.n_id.tolist())


def test_loaders_of_the_same_tensors_share_a_copy_that_goes_with_them(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    data = pyg_graphs.plain()
    loaders = [node_loader(data), link_loader(copy.copy(data))]
    assert len(list(tmp_path.iterdir())) == 1
    data.edge_index[0] = 5
    loaders.append(node_loader(data, input_nodes=[int(data.edge_index[1, 0])]))
    assert 5 in next(iter(loaders[-1])).n_id
    assert len(list(tmp_path.iterdir())) == 2
    loaders.clear()
    assert not list(tmp_path.iterdir())
    processes.wait_until(lambda: not psutil.Process().children())


def test_the_copy_of_a_killed_process_is_removed_by_the_next(tmp_path, monkeypatch):
    script = processes.python_command("""
        import os, signal, torch
        from torch_geometric.data import Data
        from graphfeed.pyg import NeighborLoader
        loader = NeighborLoader(Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2), [1])
        os.kill(os.getpid(), signal.SIGKILL)
    """)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert subprocess.run(script).returncode == -signal.SIGKILL
    (left,) = tmp_path.glob("graphfeed-pyg-*")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kept = node_loader(pyg_graphs.plain())
    node_loader(pyg_graphs.plain(1))
    assert not left.exists()
    assert len(list(kept)) == 7


@pytest.mark.parametrize("make", [node_loader, link_loader])
@pytest.mark.parametrize("own_generator", [False, True])
def test_a_state_resumes_at_the_same_batch(make, own_generator):
    data = pyg_graphs.plain()

    def loader_with(seed, **options):
        torch.manual_seed(seed)
        return make(
            data,
            generator=torch.Generator().manual_seed(seed) if own_generator else None,
            **options,
        )

    loader = loader_with(0)
    batches = iter(loader)
    for _ in range(3):
        next(batches)
    torch.save(loader.state_dict(), saved := io.BytesIO())
    state = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
    rest = list(batches)
    assert loader.state_dict() == {"step": 0}

    resumed = loader_with(9)
    resumed.load_state_dict(state)
    iter(resumed)
    check_all_same(resumed, rest)
    assert len(list(resumed)) == len(loader)

    other = loader_with(9, batch_size=5)
    other.load_state_dict(state)
    with pytest.raises(gf.InvalidArgumentError, match="another order of seeds"):
        next(iter(other))
    with pytest.raises(gf.InvalidArgumentError, match="the state is not"):
        other.load_state_dict({"epoch": 1})


def test_a_folder_takes_stored_masks_and_gives_the_chosen_features(tmp_path):
    data = pyg_graphs.typed()
    gf.partition(tmp_path / "parts", data, parts=2)
    by_name, by_mask = (
        node_loader(
            tmp_path / "parts",
            input_nodes=("paper", mask),
            features={"paper": ["x", "y"]},
            edge_features=[],
        )
        for mask in ("train_mask", data["paper"].train_mask)
    )
    batches = seeded(0, by_name)
    check_all_same(batches, seeded(0, by_mask))
    assert set(batches[0]["author"]) == {"n_id", "num_nodes", "num_sampled_nodes"}
    assert set(batches[0][WRITES]) == {"edge_index", "e_id", "num_sampled_edges"}
    assert torch.equal(batches[0]["paper"].y, data["paper"].y[batches[0]["paper"].n_id])


def test_ids_with_gaps_and_strings_stay_the_users(serve):
    ids = np.array([5, 70, 900, 11_000])
    graph = serve(edges=(ids, np.roll(ids, 1)), node_ids=ids, node_features={"x": ids})
    assert sorted(next(iter(node_loader(graph))).x.tolist()) == ids.tolist()
    torch.manual_seed(0)
    batch = next(iter(link_loader(graph, neg_sampling_ratio=20)))
    assert set(batch.x[batch.edge_label_index[0, 4:]].tolist()) == set(ids.tolist())
    with pytest.raises(gf.InvalidArgumentError, match="no gaps"):
        node_loader(graph, input_nodes=torch.ones(4, dtype=torch.bool))

    named = serve(edges=(["ann", "bo"], ["bo", "cy"]))
    batch = next(iter(node_loader(named, input_nodes=["cy"])))
    assert named.ids().decode(batch.n_id) == ["cy", "bo", "ann"]


def test_a_repeated_seed_has_a_row_and_edges_each_time():
    data = pyg_graphs.plain()
    batch = next(iter(NeighborLoader(data, [-1], input_nodes=[3, 8, 3], batch_size=3)))
    assert batch.n_id[:3].tolist() == [3, 8, 3]
    assert torch.equal(batch.x, data.x[batch.n_id])
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])
    assert torch.equal(*(batch.e_id[batch.edge_index[1] == row] for row in (0, 2)))


@pytest.mark.parametrize("served", [False, True])
def test_a_loader_can_be_pickled_for_another_process(serve, served):
    loader = link_loader(serve(pyg_graphs.plain()) if served else pyg_graphs.plain())
    check_all_same(seeded(0, pickle.loads(pickle.dumps(loader))), seeded(0, loader))


def test_pygs_own_loader_works_with_spawned_workers(serve):
    data = pyg_graphs.plain()
    graph = serve(data)
    stores = FeatureStore(graph, ["x"]), GraphStore(graph)
    options = {
        "node_sampler": NeighborSampler(stores, [-1]),
        "input_nodes": torch.arange(40),
        "batch_size": 16,
    }
    script = processes.python_command("""
        import pickle, sys, torch
        from torch_geometric.loader import NodeLoader
        stores, options = pickle.load(sys.stdin.buffer)
        loader = NodeLoader(stores, **options, num_workers=1, multiprocessing_context="spawn")
        pickle.dump([batch.clone() for batch in loader], sys.stdout.buffer)
    """)
    output = subprocess.check_output(script, input=pickle.dumps((stores, options)), timeout=200)
    check_all_same(pickle.loads(output), torch_geometric.loader.NodeLoader(stores, **options))


def test_the_stores_give_rows_and_sizes_and_never_all_edges(serve):
    data = pyg_graphs.typed()
    graph = serve(data)
    features, edges = FeatureStore(graph), GraphStore(graph)
    rows = torch.tensor([3, 1])
    assert torch.equal(features["paper", "x", rows], data["paper"].x[rows])
    assert torch.equal(features.get_tensor(WRITES, "edge_attr", rows), data[WRITES].edge_attr[rows])
    assert features.get_tensor_size("author", "x") == (25, 3)
    assert {attr.edge_type: attr.size for attr in edges.get_all_edge_attrs()}[WRITES] == (25, 40)
    with pytest.raises(gf.InvalidArgumentError, match="all of a relation's edges"):
        edges.coo()
    with pytest.raises(gf.InvalidArgumentError, match=r"gf\.append"):
        features.put_tensor(rows, "paper", "new", None)


def test_a_sampler_may_be_changed_between_passes():
    loader = node_loader(pyg_graphs.plain(), shuffle=False)
    loader.node_sampler.num_neighbors = [-1]
    check_same(next(iter(loader)), NeighborLoader(loader.data, [-1])(list(range(6))))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"worker_init_fn": print}, "worker_init_fn is not covered"),
        (
            {"num_workers": 1, "multiprocessing_context": "spawn"},
            "multiprocessing_context is not covered",
        ),
        ({"timeout": 5}, "timeout is not covered"),
        ({"neighbor_sampler": object()}, "neighbor_sampler is"),
        ({"temporal_strategy": "first"}, "temporal_strategy is 'first'"),
        ({"subgraph_type": "whole"}, "'whole' is not a valid SubgraphType"),
        ({"time_attr": "never"}, "time_attr is 'never'"),
        ({"weight_attr": "y"}, "weight_attr is 'y'"),
        ({"features": ["x"]}, "choose among those of a folder"),
        ({"no_such_argument": 1}, "no_such_argument"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(options, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        node_loader(pyg_graphs.plain(), **options)


def test_other_wrong_input_is_refused(serve):
    data = pyg_graphs.plain()
    with pytest.raises(gf.InvalidArgumentError, match="data has adj_t"):
        node_loader(Data(x=data.x, adj_t=torch.eye(40).to_sparse()))
    with pytest.raises(gf.InvalidArgumentError, match="data is <class 'list'>"):
        node_loader([data])
    with pytest.raises(gf.InvalidArgumentError, match="features has 'z'"):
        node_loader(serve(data), features=["z"])
    with pytest.raises(gf.InvalidArgumentError, match="seed 40 at position 0"):
        next(iter(node_loader(data, input_nodes=[40])))
    loader = node_loader(data, num_workers=1)
    with (
        loader.enable_memory_log(),
        pytest.raises(gf.InvalidArgumentError, match="worker_init_fn"),
    ):
        iter(loader)


def test_writes_that_pytorch_does_not_count_reach_the_next_batch_or_a_new_loader():
    data = pyg_graphs.plain(nodes=4000)
    loader = node_loader(data)
    batches = iter(loader)
    next(batches)
    data.x.data.mul_(2)
    batch = next(batches)
    assert torch.equal(batch.x, data.x[batch.n_id])

    earlier = node_loader(data)
    data.y.numpy()[7] = 99
    assert NeighborLoader(data, [1])([7]).y[0] == 99
    data.edge_index.numpy()[:, 1] = 5, 7
    assert 5 in NeighborLoader(data, [-1])([7]).n_id
    assert len(earlier) == len(loader)


def test_a_repeated_seed_has_its_edges_in_a_typed_bidirectional_batch():
    loader = NeighborLoader(
        pyg_graphs.typed(), [-1], ("author", [3, 3]), subgraph_type="bidirectional"
    )
    degrees = loader([0, 1])[pyg_graphs.WRITTEN].edge_index[1].bincount()
    assert degrees[0] == degrees[1] > 0


def test_weights_may_be_as_many_as_the_nodes():
    data = Data(
        edge_index=torch.tensor([[1, 2, 0], [0, 0, 1]]),
        weight=torch.tensor([0.0, 1, 1]),
        num_nodes=3,
    )
    assert NeighborLoader(data, [1], weight_attr="weight")([0]).n_id.tolist() == [0, 2]


@pytest.mark.parametrize(
    "change", [{"batch_size": 3}, {"ranks": 3}, {"nodes": torch.arange(1, 31)}]
)
def test_every_rank_refuses_the_state_of_other_steps(change):
    data = pyg_graphs.plain()

    def on(rank, ranks=2, batch_size=2, nodes=None):
        sampler = torch.utils.data.DistributedSampler(range(30), ranks, rank)
        nodes = torch.arange(30) if nodes is None else nodes
        return NeighborLoader(data, [1], nodes, batch_size=batch_size, sampler=sampler)

    first, other = on(0), on(1, **change)
    next(iter(first))
    other.load_state_dict(first.state_dict())
    with pytest.raises(gf.InvalidArgumentError, match="another order of seeds"):
        next(iter(other))


def test_a_subclasss_own_methods_are_called():
    class FirstSeed(NeighborSampler):
        def sample_from_nodes(self, inputs):
            return super().sample_from_nodes(inputs[[0]])

    class FirstLink(LinkNeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn(index[:1])

    data = pyg_graphs.plain()
    for loader in (
        node_loader(data, neighbor_sampler=FirstSeed(data, [2])),
        FirstLink(data, [2], batch_size=4),
    ):
        for batch in loader:
            assert len(batch.input_id) == 1
            assert torch.equal(batch.x, data.x[batch.n_id])


@pytest.mark.parametrize("served", [False, True])
def test_every_form_of_a_mask_and_an_n_id_of_ones_own_are_kept(serve, served):
    data = pyg_graphs.plain()
    data.n_id, mask = torch.arange(40) + 100, data.train_mask
    source = serve(data) if served else data
    for given in (mask, mask.numpy(), mask.byte(), "train_mask"):
        (batch,) = NeighborLoader(source, [0], given, batch_size=40)
        assert batch.n_id.tolist() == (mask.nonzero().flatten() + 100).tolist()


def test_a_type_without_times_is_no_cause_for_a_warning(recwarn):
    data = pyg_graphs.typed()
    del data["author"].born
    node_loader(data, input_nodes="paper", time_attr="born")
    assert not [each for each in recwarn if "no bound in time" in str(each.message)]
