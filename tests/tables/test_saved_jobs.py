"""Graph.save and Graph.resume."""

import fcntl
import os
import random
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import graphfeed as gf
from support import graphs, processes, ranks
from support.graphs import numbered_loader


def train(graph, folder, stop_after=None, has_table=True):
    """Three epochs, with a save every 7 steps. Gives a digest of all that it has learnt."""
    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    model = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(4, 1))
    optimizer = torch.optim.Adam(model.parameters())
    embedding = (
        gf.Embedding(graph, "e", 4) if has_table else lambda ids: ids[:, None].repeat(1, 4) / 99
    )
    optimizers = [optimizer, *([gf.optim.SparseAdam(embedding)] if has_table else [])]
    parts = {"model": model, "loader": numbered_loader(graph, batch_size=200, shuffle=True)}
    parts |= {f"optimizer{i}": each for i, each in enumerate(optimizers)}
    schedulers = [torch.optim.lr_scheduler.ExponentialLR(each, 0.9) for each in optimizers]
    parts |= {f"scheduler{i}": each for i, each in enumerate(schedulers)}
    saved = graph.resume(folder, parts)
    steps = saved.get("steps", 0)
    for epoch in range(saved.get("epoch", 0), 3):
        parts["loader"].set_epoch(epoch)
        for batch in parts["loader"]:
            optimizer.zero_grad()
            (model(embedding(batch.node_ids)).sum() * random.random() * np.random.rand()).backward()
            for each in optimizers + schedulers:
                each.step()
            steps += 1
            if steps % 7 == 0:
                graph.save(folder, {**parts, "epoch": epoch, "steps": steps})
            if steps == stop_after:
                return None
    return steps, graphs.digest([dict(model.state_dict()), has_table and embedding.table[:]])


@pytest.mark.parametrize("has_table", [True, False])
def test_a_resumed_job_ends_as_an_undisturbed_one(numbered_folder, tmp_path, has_table):
    with gf.open(numbered_folder) as graph:
        expected = train(graph, tmp_path / "plain", has_table=has_table)
    for servers, stop_after in [(1, 3), (2, 9), (3, 24), (1, None)]:
        with gf.open(numbered_folder, servers=servers) as graph:
            result = train(graph, tmp_path / "saved", stop_after, has_table)
    assert result == expected
    assert expected[0] == 30
    assert len(list((tmp_path / "saved").iterdir())) == 2


def test_each_rank_gets_back_its_own_loader_and_parts(addresses, tmp_path):
    def parts_of(rank, graph):
        own = range(rank * 500, rank * 500 + 100 * (rank + 1))
        return {"loader": numbered_loader(graph, own, split="none", rank=rank, world_size=3)}

    def save(rank, graph):
        parts = parts_of(rank, graph)
        batches = iter(parts["loader"])
        for _ in range(rank):
            next(batches)
        values = {"shared": rank + 10, "own": rank}
        graph.save(tmp_path / "saved", parts | values, per_rank="own", rank=rank, world_size=3)
        graph.wait_for_save()

    def resume(rank, graph):
        parts = parts_of(rank, graph)
        values = graph.resume(tmp_path / "saved", parts, rank=rank, world_size=3)
        return values, next(iter(parts["loader"])).step

    with ranks.connected(addresses) as connections:
        ranks.results(save, connections)
    with ranks.connected(addresses) as connections:
        assert ranks.results(resume, connections) == [
            ({"shared": 10, "own": r}, r) for r in range(3)
        ]
        error = ranks.errors(
            lambda rank, graph: graph.save(tmp_path / str(rank), {}, rank=rank, world_size=3),
            connections,
            gf.InvalidArgumentError,
        )
        assert f'rank 1 is at a save to "{tmp_path}/1", and rank 0 at a save to' in error
        for per_rank in ("own", ()):
            with pytest.raises(gf.InvalidArgumentError, match=r"'own'\] for another number"):
                connections[0].resume(
                    tmp_path / "saved", parts_of(0, connections[0]), per_rank=per_rank
                )


def test_training_goes_on_while_a_save_is_written_and_changes_none_of_it(cluster, tmp_path):
    folder = tmp_path / "saved"
    table = cluster.table("rows", 20_000)
    table[:] = 1
    cluster.save(folder, {"step": 1})
    # The server holds the folder's lock for as long as it writes.
    with pytest.raises(BlockingIOError):
        fcntl.flock(descriptor := os.open(folder, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
    os.close(descriptor)
    table[:] = 2
    assert cluster.resume(folder, {}) == {"step": 1}
    assert table[:].unique().tolist() == [1]


def test_a_table_that_memory_cannot_copy_is_saved_all_the_same(numbered_folder, tmp_path):
    with gf.open(numbered_folder, memory=16 << 20) as graph:
        tables = [graph.table("large", 2000), graph.table("small", 2)]
        for value in (1, 2):
            for table in tables:
                table[:] = value
            if value == 1:
                graph.save(tmp_path / "saved", {})
        graph.resume(tmp_path / "saved", {})
        assert [table[:].unique().tolist() for table in tables] == [[1], [1]]


@pytest.mark.parametrize("hearer", ["save", "wait", "close", "save after a load"])
def test_a_save_that_fails_later_is_reported_and_leaves_the_one_before(
    numbered_folder, tmp_path, hearer
):
    folder = tmp_path / "saved"
    with gf.open(numbered_folder) as graph:
        graph.table("rows", 1)
        graph.save(folder, {"step": 1})
        graph.wait_for_save()
        processes.private_server(0).rlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        graph.save(folder, {"step": 2, "large": torch.zeros(1 << 20)})
        hear = {
            "save": lambda: graph.save(folder, {}),
            "wait": graph.wait_for_save,
            "close": graph.close,
            "save after a load": lambda: (graph.load_tables(folder), graph.save(folder, {})),
        }
        with pytest.raises(gf.Error, match="too large"):
            hear[hearer]()
    with gf.open(numbered_folder) as graph:
        assert graph.resume(folder, {}) == {"step": 1}
    assert len(list(folder.iterdir())) == 2


def test_a_process_that_ends_without_closing_finishes_its_save(numbered_folder, tmp_path):
    code = """
        import sys, graphfeed as gf
        graph = gf.open(sys.argv[1])
        graph.table("rows", 10_000)
        graph.save(sys.argv[2], {"step": 5})
    """
    subprocess.run(processes.python_command(code, numbered_folder, tmp_path / "saved"), check=True)
    with gf.open(numbered_folder) as graph:
        assert graph.resume(tmp_path / "saved", {}) == {"step": 5}


@pytest.mark.parametrize("ending", ["", "del graph"])
def test_a_process_whose_last_save_fails_is_no_success(numbered_folder, tmp_path, ending):
    code = f"""
        import resource, sys, psutil, torch, graphfeed as gf
        graph = gf.open(sys.argv[1])
        for child in psutil.Process().children(recursive=True):
            child.rlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        graph.save(sys.argv[2], dict(large=torch.zeros(1 << 20)))
        print("trained")
        {ending}
    """
    command = processes.python_command(code, numbered_folder, tmp_path / "saved")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "trained\n")
    assert "the latest save has failed" in done.stderr
    assert "too large" in done.stderr


def test_a_resume_waits_for_the_first_save_of_an_earlier_run(addresses, tmp_path):
    with gf.connect(addresses[0], job="earlier") as earlier, gf.connect(addresses[0]) as later:
        earlier.table("rows", 20_000)[:] = 1
        earlier.save(tmp_path / "saved", {"step": 1})
        assert later.resume(tmp_path / "saved", {}) == {"step": 1}
        for graph in (earlier, later):
            graph.table("rows").drop()


def test_a_folder_that_cannot_be_looked_into_is_not_taken_for_empty(numbered, tmp_path):
    (tmp_path / "tables.json").symlink_to("tables.json")
    with pytest.raises(gf.Error, match=r"cannot look for .*tables.json.*symbolic links"):
        numbered.resume(tmp_path, {})


def test_what_would_resume_wrongly_is_refused(numbered, tmp_path):
    folder, model = tmp_path / "saved", torch.nn.Linear(1, 1)
    numbered.save(folder, {"model": model, "loader": numbered_loader(numbered)})
    other = numbered_loader(numbered, batch_size=7)
    for parts, message in [
        ({"model": model, "optimizer": model}, r"has no \['optimizer'\]"),
        ({"model": model}, r"also has \['loader'\]; give them too"),
        ({"model": model, "loader": other}, "batch_size"),
        ([model], "a dict by name"),
    ]:
        with pytest.raises(gf.InvalidArgumentError, match=message):
            numbered.resume(folder, parts)
    assert numbered.resume(folder, {"model": model, "loader": other}, strict=False) == {}

    embedding = gf.Embedding(numbered, "late", 2)
    embedding(torch.arange(3)).sum().backward()
    gf.optim.SparseSGD(embedding).step()
    for place in (folder, tmp_path / "none"):
        with pytest.raises(gf.InvalidArgumentError, match="has been trained by an earlier run"):
            numbered.resume(place, {})


@pytest.mark.parametrize("holder", [gf.optim.SparseSGD, torch.nn.Sequential])
def test_a_renamed_embedding_does_not_resume_with_fresh_rows(numbered, tmp_path, holder):
    numbered.save(tmp_path, {"part": holder(gf.Embedding(numbered, "old", 2)), "epoch": 5})
    renamed = {"part": holder(gf.Embedding(numbered, "new", 2))}
    with pytest.raises(gf.InvalidArgumentError, match=r"has no embedding ..new .*it has: ..old"):
        numbered.resume(tmp_path, renamed)
    assert numbered.resume(tmp_path, renamed, strict=False) == {"epoch": 5}


def test_a_parameter_is_loaded_in_place_and_what_cannot_be_saved_is_named(numbered, tmp_path):
    saved, fresh = (torch.nn.Parameter(torch.tensor(value)) for value in (3.0, 0.0))
    numbered.save(tmp_path, {"temperature": saved, "best": np.float64(0.5)})
    assert numbered.resume(tmp_path, {"temperature": fresh}) == {"best": 0.5}
    assert fresh.item() == 3
    with pytest.raises(gf.InvalidArgumentError, match="cannot save 'odd': the state must be"):
        numbered.save(tmp_path, {"step": 1, "odd": object()})
    with pytest.raises(gf.InvalidArgumentError, match="is a part of a checkpoint"):
        numbered.resume(next(tmp_path.glob("graphfeed-save-*")), {})


def test_both_kinds_of_checkpoint_open_by_both_calls(numbered, tmp_path):
    table, model = numbered.table("rows", 2), torch.nn.Linear(1, 1)
    table[:] = 4
    numbered.save_tables(tmp_path / "tables", state={"model": model.state_dict(), "epoch": 2})
    numbered.save(tmp_path / "job", {"model": model, "epoch": 2})
    table[:] = 0
    fresh = torch.nn.Linear(1, 1)
    assert numbered.resume(tmp_path / "tables", {"model": fresh}) == {"epoch": 2}
    assert (fresh.weight, table[:].unique().item()) == (model.weight, 4)
    assert numbered.load_tables(tmp_path / "job").state["model"]["weight"] == model.weight


def test_a_stored_job_resumes_whole():
    """It must never be written again."""
    data = Path(__file__).parents[1] / "data"
    with gf.open(data / "partitions_v1", servers=2) as graph:
        embedding, model = gf.Embedding(graph, "learnt", 2, "user"), torch.nn.Linear(1, 1, False)
        sparse = gf.optim.SparseSGD(embedding)
        parts = {"model": model, "sparse": sparse}
        assert graph.resume(data / "saved_job_v1", parts) == {"epoch": 3, "own": 7}
        assert embedding.table[[0, 1, 2, 3]].flatten().tolist() == list(range(8))
    assert (model.weight.item(), sparse.param_groups[0]["lr"]) == (2, 0.5)
    assert random.random() == random.Random(1).random()
