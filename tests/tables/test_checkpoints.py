"""Saving and loading tables, and the format of a checkpoint."""

import fcntl
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import xxhash

import graphfeed as gf
from support import embedding_trainer, graphs, jobs, processes, ranks
from support.graphs import NUMBERED_NODES

DATA = Path(__file__).parents[1] / "data"


def step(embedding, kind=gf.optim.SparseAdam):
    embedding(torch.arange(0, NUMBERED_NODES, 3)).square().sum().backward()
    kind(embedding, lr=0.1).step()


def data_folder(checkpoint):
    (folder,) = checkpoint.glob("graphfeed-save-*")
    return folder


@pytest.fixture
def saved(cluster, tmp_path):
    """A checkpoint of "nodes", with Adam's state, and of "labels". Both have changed since."""
    embedding, labels = gf.Embedding(cluster, "nodes", 8), cluster.table("labels", dtype=torch.int8)
    step(embedding)
    cluster.save_tables(tmp_path / "saved", state={"epoch": 3})
    embedding.table[:], labels[:] = 7, 7
    return tmp_path / "saved"


def check_unchanged(graph):
    assert [graph.table(name)[:].unique().tolist() for name in ("nodes", "labels")] == [[7], [7]]


def test_a_job_resumes_on_other_ranks_and_partitions(tmp_path):
    for parts in (1, 2, 4):
        gf.partition(tmp_path / f"parts{parts}", **graphs.numbered(), parts=parts, method="random")
    for parts, hosts, trainers, steps in [(4, 4, 1, ("0", "3")), (2, 1, 3, ("3", "5"))]:
        done = processes.graphfeed(
            "launch",
            f"--part-config={tmp_path}/parts{parts}",
            f"--hosts={jobs.loopback_hosts(hosts)}",
            f"--num-trainers={trainers}",
            f"--table-dir={tmp_path}/given",
            "--",
            *[sys.executable, embedding_trainer.__file__, *steps, tmp_path / "resumed"],
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert list((tmp_path / "given").iterdir()) == []

    with gf.open(tmp_path / "parts1") as graph:
        embedding_trainer.train(graph, 0, 5, tmp_path / "unbroken")
        unbroken = graph.table("nodes")[:], graph.load_tables(tmp_path / "unbroken").state
        resumed = graph.load_tables(tmp_path / "resumed")
        assert resumed.tables[0].steps == {"adam": 5}
        torch.testing.assert_close(
            (graph.table("nodes")[:], resumed.state), unbroken, rtol=0, atol=2e-5
        )
        assert (unbroken[0] - gf.Embedding(graph, "first", 16, seed=1).table[:]).abs().max() > 0.1


@pytest.mark.parametrize("kind", [gf.optim.SparseSGD, gf.optim.SparseAdagrad, gf.optim.SparseAdam])
def test_with_one_trainer_resuming_changes_no_byte(cluster, serve, tmp_path, kind):
    embedding = gf.Embedding(cluster, "nodes", 300)
    step(embedding, kind)
    cluster.save_tables(tmp_path / "saved")
    step(embedding, kind)

    other = serve(**graphs.numbered(), parts=7, method="random", seed=1, servers=2)
    assert other.load_tables(tmp_path / "saved").state is None
    step(resumed := gf.Embedding(other, "nodes", 300, seed=9), kind)
    assert torch.equal(resumed.table[:], embedding.table[:])


def test_typed_tables_with_sparse_ids_and_empty_partitions_move(serve, tmp_path):
    data = graphs.random_typed(4)
    one, other = (serve(**data, parts=parts, method="random", servers=2) for parts in (9, 2))
    for kind, ids in data["node_ids"].items():
        one.table("own", dtype=torch.int64, type=kind)[ids] = ids
    one.save_tables(tmp_path / "saved")
    other.load_tables(tmp_path / "saved")
    for kind, ids in data["node_ids"].items():
        assert other.table("own", type=kind)[ids].tolist() == ids.tolist()


def test_names_choose_what_is_saved_and_loaded(cluster, saved, tmp_path):
    assert [each.name for each in cluster.load_tables(saved, "labels").tables] == ["labels"]
    assert not cluster.table("labels")[:].any()
    assert cluster.table("nodes")[:].unique().tolist() == [7]
    cluster.save_tables(tmp_path / "some", ["nodes"])
    assert [each.last_checkpoint for each in cluster.tables()] == [
        str(saved),
        str(tmp_path / "some"),
    ]
    with pytest.raises(gf.InvalidArgumentError, match=r'no table "labels" \(it has: table "nodes"'):
        cluster.load_tables(tmp_path / "some", ["labels"])
    with pytest.raises(gf.InvalidArgumentError, match='no table "typo"'):
        cluster.save_tables(saved, ["nodes", "typo"])


def test_a_save_replaces_the_last_and_keeps_other_files(cluster, saved, monkeypatch):
    (saved / "notes.txt").write_text("mine")
    (saved / "graphfeed-save-old").mkdir()
    monkeypatch.chdir(saved.parent)
    cluster.save_tables("saved/")
    names = sorted(path.name for path in saved.iterdir())
    assert len(names) == 4
    assert {"notes.txt", "graphfeed-save-old", "tables.json"} < set(names)
    assert cluster.load_tables(saved).state is None
    check_unchanged(cluster)


def test_when_every_rank_saves_it_is_done_once(cluster, addresses, saved):
    def save(_, graph):
        graph.save_tables(saved)
        return json.loads((saved / "tables.json").read_text())["id"]

    with ranks.connected(addresses) as clients:
        (first,) = set(ranks.results(save, clients))
        assert save(0, clients[0]) != first
        cluster.table("labels")[0] = 1
        assert save(1, clients[1]) != first
        cluster.table("labels")[0] = 2
        ranks.results(lambda _, graph: graph.load_tables(saved), clients)
        assert cluster.table("labels")[0] == 1


def test_a_rank_without_a_state_does_not_undo_anothers_save(cluster, addresses, saved):
    with ranks.connected(addresses) as clients:
        for client, state in zip(clients, [None, "kept", None], strict=True):
            client.save_tables(saved, state=state)
    assert cluster.load_tables(saved).state == "kept"


def test_a_save_of_some_tables_does_not_destroy_the_others_checkpoint(cluster, saved):
    with pytest.raises(gf.InvalidArgumentError, match='"labels", which this save would remove'):
        cluster.save_tables(saved, "nodes")
    assert len(cluster.load_tables(saved).tables) == 2


def test_a_save_waits_for_another_jobs_load(cluster, saved):
    with ThreadPoolExecutor() as pool:
        loading = os.open(saved, os.O_RDONLY)
        fcntl.flock(loading, fcntl.LOCK_SH)
        saving = pool.submit(cluster.save_tables, saved, state="later")
        try:
            descriptors = Path(f"/proc/{processes.private_server(0).pid}/fd")
            processes.wait_until(lambda: saved in map(Path.resolve, descriptors.iterdir()))
            assert not saving.done()
        finally:
            os.close(loading)
        saving.result()
    assert cluster.load_tables(saved).state == "later"


def test_another_graph_or_shape_is_refused_with_both(cluster, saved, serve):
    other = serve(**graphs.numbered(degree=7))
    with pytest.raises(gf.InvalidArgumentError, match=f"{cluster.graph_id}.*{other.graph_id}"):
        other.load_tables(saved)
    cluster.drop_table("nodes")
    cluster.table("nodes", 9)[:] = 7
    with pytest.raises(gf.InvalidArgumentError, match=r"shape \[9\] here, and .* shape \[8\] in"):
        cluster.load_tables(saved)
    check_unchanged(cluster)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-3])]
)
def test_any_damaged_file_is_named_and_changes_no_row(cluster, saved, damage):
    files = [path for path in saved.rglob("*") if path.is_file()]
    assert len(files) == 3 + 4 * (3 + 2)
    for path in files:
        whole = path.read_bytes()
        damage(path)
        with pytest.raises(gf.Error, match=str(saved if path.name == "tables.json" else path)):
            cluster.load_tables(saved)
        path.write_bytes(whole)
    check_unchanged(cluster)
    assert cluster.load_tables(saved).state == {"epoch": 3}


def rewrite(checkpoint, change):
    """Change the arrays or contents.json, and mend the checksums."""

    def record(path):
        return {"bytes": path.stat().st_size, "xxh3": xxhash.xxh3_64_hexdigest(path.read_bytes())}

    folder = data_folder(checkpoint)
    contents = json.loads((folder / "contents.json").read_text())
    change(folder, contents)
    contents["files"] = {name: record(folder / name) for name in contents["files"]}
    (folder / "contents.json").write_text(json.dumps(contents))
    pointer = json.loads((checkpoint / "tables.json").read_text())
    pointer["files"]["contents.json"] = record(folder / "contents.json")
    (checkpoint / "tables.json").write_text(json.dumps(pointer))


def set_id(folder, value):
    ids = np.fromfile(folder / "table0.part1.ids.bin", np.int64)
    ids[0] = ids[1] if value is None else value
    ids.tofile(folder / "table0.part1.ids.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder, _: set_id(folder, None), "has two rows"),
        (lambda folder, _: set_id(folder, 2000), "2000 is the ID of no node"),
        (lambda folder, _: (folder / "table0.part1.rows.bin").write_bytes(b"x"), "does not have"),
        (lambda _, contents: contents.update(partitions=3), "nodes have no row"),
        (lambda _, contents: contents.update(partitions=5), "not listed"),
        (lambda _, contents: contents["tables"][1].update(steps={"lion": 1}), "lion"),
        (lambda _, contents: contents["tables"][0].update(steps={"adam": 1}), "adam"),
        (lambda _, contents: contents["tables"][1].update(row_shape=[0]), "shape"),
        (lambda _, contents: contents["tables"][1].update(node_type="cat"), 'no node type "cat"'),
        (lambda _, contents: contents["tables"].append(contents["tables"][0]), "twice"),
    ],
)
def test_contents_that_are_wrong_despite_their_checksums(cluster, saved, change, message):
    rewrite(saved, change)
    with pytest.raises(gf.DamagedDataError, match=message):
        cluster.load_tables(saved)
    check_unchanged(cluster)


def test_a_later_version_asks_for_an_upgrade(cluster, saved):
    pointer = saved / "tables.json"
    pointer.write_text(json.dumps(json.loads(pointer.read_text()) | {"version": 2}))
    with pytest.raises(gf.DamagedDataError, match=r"version is 2.*upgrade"):
        cluster.load_tables(saved)


def test_mistakes_destroy_nothing(cluster, saved, numbered_folder, tmp_path):
    (tmp_path / "tables.json").write_text("mine")
    for folder, message in [
        (tmp_path, "will not replace"),
        (numbered_folder / "inner", "within the partition folder"),
        (tmp_path / "tables.json", "cannot create"),
        ("", "empty"),
    ]:
        with pytest.raises(gf.Error, match=message):
            cluster.save_tables(folder)
    assert (tmp_path / "tables.json").read_text() == "mine"
    assert not (numbered_folder / "inner").exists()
    with pytest.raises(gf.InvalidArgumentError, match="the state must be"):
        cluster.save_tables(saved, state=cluster)
    with (
        gf.connect(cluster.address, job="idle") as idle,
        pytest.raises(gf.Error, match="has no table"),
    ):
        idle.save_tables(saved)
    with pytest.raises(gf.InvalidArgumentError, match="does not exist"):
        cluster.load_tables(tmp_path / "nowhere")
    assert cluster.load_tables(saved).state == {"epoch": 3}


def test_a_checkpoint_of_format_1_loads_whole():
    """It was saved after one step of each optimiser, and must never be written again."""
    with gf.open(DATA / "partitions_v1", servers=2) as graph:
        loaded = graph.load_tables(DATA / "checkpoint_v1")
        assert loaded.state == {"epoch": 3}
        assert [(each.name, each.type, each.steps) for each in loaded.tables] == [
            ("learnt", "user", {"adagrad": 1, "adam": 1, "sgd": 1}),
            ("plain", "item", {}),
        ]
        assert graph.table("plain", (2, 1), torch.int16, "item")[[7, 2**40]].tolist() == [
            [[1], [2]],
            [[3], [4]],
        ]

        embedding = gf.Embedding(graph, "learnt", 2, "user")
        reference = torch.nn.Embedding.from_pretrained(
            torch.arange(8.0).view(4, 2), False, sparse=True
        )
        theirs = [
            kind(reference.parameters(), lr=0.5)
            for kind in (torch.optim.SGD, torch.optim.Adagrad, torch.optim.SparseAdam)
        ]
        ours = [
            kind(embedding, lr=0.5)
            for kind in (gf.optim.SparseSGD, gf.optim.SparseAdagrad, gf.optim.SparseAdam)
        ]
        for module, optimizers in [(reference, theirs * 2), (embedding, ours)]:
            for optimizer in optimizers:
                optimizer.zero_grad()
                module(torch.tensor([0, 1, 3])).sin().sum().backward()
                with torch.sparse.check_sparse_tensor_invariants():
                    optimizer.step()
        torch.testing.assert_close(embedding.table[:], reference.weight.detach())
