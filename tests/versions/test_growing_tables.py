"""Live tables and checkpoints on a graph that is appended to."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import processes
from support.graphs import NUMBERED_NODES
from support.growing import EDGES_A_DAY, NODES_A_DAY

OLD, GROWN = NUMBERED_NODES, NUMBERED_NODES + NODES_A_DAY
OPTIMIZERS = [gf.optim.SparseSGD, gf.optim.SparseAdagrad, gf.optim.SparseAdam]


def train(embedding, optimizer, count):
    for first in range(2):
        optimizer.zero_grad()
        embedding(torch.arange(first, count, 3)).square().sum().backward()
        optimizer.step()


def trained_afresh(growing, kind):
    """What two days of training give if all the nodes are there from the start."""
    with growing.afresh(2) as graph:
        embedding = gf.Embedding(graph, "nodes", 8, seed=3)
        optimizer = kind(embedding, lr=0.1)
        for count in (OLD, GROWN):
            train(embedding, optimizer, count)
        return embedding.table[:]


@pytest.mark.parametrize("servers", [1, 3])
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_a_live_embedding_follows_with_its_optimizers_state(growing, kind, servers):
    with gf.open(growing.path, servers=servers) as graph:
        embedding = gf.Embedding(graph, "nodes", 8, seed=3)
        optimizer = kind(embedding, lr=0.1)
        train(embedding, optimizer, OLD)
        growing.append()
        graph.refresh()
        assert embedding.num_embeddings == GROWN
        train(embedding, optimizer, GROWN)
        assert torch.equal(embedding.table[:], trained_afresh(growing, kind))


@pytest.mark.parametrize("is_cut_again", [False, True])
def test_a_checkpoint_loads_into_a_later_version(growing, tmp_path, is_cut_again):
    with gf.open(growing.path, servers=2) as graph:
        embedding = gf.Embedding(graph, "nodes", 8, seed=3)
        train(embedding, gf.optim.SparseAdam(embedding, lr=0.1), OLD)
        graph.save_tables(tmp_path / "saved")
    growing.append()
    if is_cut_again:
        done = processes.graphfeed("partition", growing.path, "--parts=3", "--out", growing.path)
        assert done.returncode == 0, done.stderr
    with gf.open(growing.path, servers=3) as graph:
        with pytest.raises(gf.InvalidArgumentError, match=r'appended since; .*missing="init"'):
            graph.load_tables(tmp_path / "saved")
        assert graph.tables() == []
        graph.load_tables(tmp_path / "saved", missing="init")
        embedding = gf.Embedding(graph, "nodes", 8, seed=3)
        train(embedding, gf.optim.SparseAdam(embedding, lr=0.1), GROWN)
        assert torch.equal(embedding.table[:], trained_afresh(growing, gf.optim.SparseAdam))
        graph.save_tables(tmp_path / "later")
    with gf.open(growing.path) as graph:
        graph.load_tables(tmp_path / "later")
        assert torch.equal(graph.table("nodes")[:], trained_afresh(growing, gf.optim.SparseAdam))


def test_a_checkpoint_of_a_later_version_is_refused(growing, tmp_path):
    growing.append()
    with gf.open(growing.path) as graph:
        graph.table("seen", dtype=torch.int8)
        graph.save_tables(tmp_path / "saved")
        graph.refresh(1)
        with pytest.raises(gf.InvalidArgumentError, match="later version, refresh the graph"):
            graph.load_tables(tmp_path / "saved", missing="init")


@pytest.mark.parametrize("servers", [1, 3])
def test_trainers_on_two_versions_share_a_table(growing, tmp_path, servers):
    with gf.open(growing.path, servers=servers) as behind, gf.connect(behind.address) as ahead:
        old = behind.table("own", dtype=torch.int64)
        old[:] = torch.arange(OLD)
        growing.append()
        ahead.refresh()
        new = ahead.table("own")
        assert new[:].tolist() == [*range(OLD), *[0] * NODES_A_DAY]
        new[[7, GROWN - 1]] = -1
        old[OLD - 1] = -2
        assert (len(old), old[7], new[OLD - 1]) == (OLD, -1, -2)
        with pytest.raises(gf.InvalidArgumentError, match=f"ID {GROWN - 1} at position 0"):
            old[[GROWN - 1]]
        with pytest.raises(gf.InvalidArgumentError, match="refresh the graph before saving"):
            behind.save_tables(tmp_path / "saved")
        new.export(tmp_path / "rows.npy")
        assert np.array_equal(np.load(tmp_path / "rows.npy"), new[:])


@pytest.mark.parametrize("servers", [1, 3])
def test_rows_of_edges_stay_with_their_ids(growing, tmp_path, servers):
    with gf.open(growing.path, servers=servers) as graph:
        table = graph.table("own", dtype=torch.int64, rel="edge")
        for day in range(3):
            known = 0 if day == 0 else len(table) - EDGES_A_DAY
            assert table[:].tolist() == [*range(known), *[0] * (len(table) - known)]
            table[:] = torch.arange(len(table))
            graph.save_tables(tmp_path / "saved")
            growing.append()
            gf.append(growing.path, remove_edges=[day])
            graph.refresh()
        graph.drop_table("own", rel="edge")
        graph.load_tables(tmp_path / "saved", missing="init")
        rows = graph.table("own", rel="edge")[:].tolist()
        assert rows == [*range(8 * OLD + 2 * EDGES_A_DAY), *[0] * EDGES_A_DAY]


def test_new_strings_get_rows_and_old_ones_keep_theirs(tmp_path):
    gf.partition(tmp_path / "parts", edges=(["m", "z"], ["z", "b"]), parts=2)
    with gf.open(tmp_path / "parts", servers=2) as graph:
        graph.table("length", dtype=torch.int8)[["b", "m", "z"]] = torch.tensor([1, 2, 3]).char()
        graph.save_tables(tmp_path / "saved")
    gf.append(tmp_path / "parts", edges=(["a"], ["c"]))
    with gf.open(tmp_path / "parts") as graph:
        graph.load_tables(tmp_path / "saved", missing="init")
        assert graph.table("length")[["a", "b", "c", "m", "z"]].tolist() == [0, 1, 0, 2, 3]


def test_a_checkpoint_of_format_1_follows_its_folder(tmp_path):
    data = Path(__file__).parents[1] / "data"
    folder = shutil.copytree(data / "partitions_v1", tmp_path / "parts")

    def rows(graph):
        return {
            (each.name, each.type): graph.table(each.name, type=each.type)[
                {"user": range(4), "item": [7, 2**40]}[each.type]
            ].tolist()
            for each in graph.load_tables(data / "checkpoint_v1").tables
        }

    with gf.open(folder) as graph:
        before = rows(graph)
    gf.append(folder, edges={"knows": ([0], [2])})
    with gf.open(folder, servers=2) as graph:
        assert rows(graph) == before != {}
