"""Input, partitions, checkpoints and exports in a real S3 server."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from support import jobs
from support.object_store import s3_store
from support.partitioning import fingerprint, refusal, succeed, write


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One for all the tests, because a new server holds back its first write for 15 seconds."""
    with s3_store(tmp_path_factory.mktemp("s3")) as store:
        yield store


@pytest.fixture
def store(server, tmp_path):
    return server.emptied(tmp_path)


def failure(store, *words, **environment):
    done = store.run("graphfeed", *words, **environment)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def test_a_graph_is_read_from_a_store_and_written_to_it(store, tmp_path):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(3000, size=(20_000, 2)), columns=["src", "dst"])
    edges.assign(day=edges.src % 3).to_parquet(tmp_path / "in/edges", partition_cols=["day"])
    pd.DataFrame({"id": range(3000), "y": 0.5}).to_csv(tmp_path / "in/nodes.csv.gz", index=False)
    np.savez(tmp_path / "in/x.npz", rng.random((3000, 2000), np.float32))
    write(
        tmp_path / "in",
        graph_yaml="nodes: {n: {table: 'nodes.*', features: {x: x.npz}}}\n"
        "edges: [{relation: [n, to, n], table: edges}]",
    )
    succeed(tmp_path, "in/graph.yaml")
    store.python('upload("in", "lake/in")')
    command = ["partition", "s3://lake/in/graph.yaml"]
    for parts in (3, 2):
        done = store.run("graphfeed", *command, f"--parts={parts}", "--out=s3://lake/parts/")
        assert done.returncode == 0, done.stderr
    store.python("""
        import os, pyarrow.fs
        for name in names_in("lake/parts"):
            os.makedirs(os.path.dirname(name), exist_ok=True)
            pyarrow.fs.copy_files(name, os.path.abspath(name), source_filesystem=s3)
    """)
    assert fingerprint(tmp_path / "lake/parts") == fingerprint(tmp_path / "parts")
    assert not (tmp_path / "lake/parts/part2").exists()
    assert not list(tmp_path.glob("s3:*")) + list(tmp_path.glob("*graphfeed-upload*"))

    command.append("--parts=2")
    assert 'it holds "edges"' in failure(store, *command, "--out=s3://lake/in")
    assert "does not exist" in failure(store, *command, "--out=s3://pond/parts")
    assert '"s3://lake/no.csv"' in failure(
        store, "partition", "--edges=s3://lake/no.csv", "--dry-run"
    )
    assert "ACCESS_DENIED" in failure(store, *command, "--dry-run", AWS_SECRET_ACCESS_KEY="wrong")
    for words in (["inspect"], ["append", "--edges=in/edges"]):
        assert "copy it to a disk" in failure(store, words[0], "s3://lake/parts", *words[1:])


def test_an_upload_that_is_killed_leaves_no_folder_that_opens(store, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((40_000, 1000), np.float32))
    write(tmp_path, e_csv="1,2\n")
    store.python("""
        import subprocess
        from support.processes import wait_until
        gf.partition("s3://lake/parts", edges=([0], [1]))
        command = ["graphfeed", "partition", "--edges=e.csv", "--node-feature=x=x.npy"]
        command += ["--parts=40", "--method=random", "--out=s3://lake/parts"]
        with subprocess.Popen(command) as uploading:
            wait_until(lambda: s3.get_file_info("lake/parts/part1/part.json").is_file, 120)
            uploading.kill()
        assert uploading.returncode == -9
        try:
            gf.open("s3://lake/parts")
        except gf.InvalidArgumentError as error:
            assert "not yet a whole one" in str(error), error
        else:
            raise AssertionError("it opens")
        gf.partition("s3://lake/parts", edges=([0, 1], [1, 2]))
        with gf.open("s3://lake/parts") as graph:
            assert graph.num_edges() == 2
    """)


def test_each_host_fetches_and_verifies_only_its_share(store, numbered_folder, numbered):
    store.python(f'upload("{numbered_folder}", "lake/g")')
    serve = ["serve", "s3://lake/g", "--part=1", "--listen=127.0.0.1:0"]
    with store.started("graphfeed", *serve, stderr=subprocess.PIPE) as server:
        assert "serving" in server.stderr.readline()
    assert [path.name for path in store.fetched.glob("*/part*")] == ["part1"]

    (copy,) = store.fetched.glob("*/part1/edges.bin")
    copy.write_bytes(bytes(copy.stat().st_size))
    launch = ["graphfeed", "launch", "--part-config=s3://lake/g", "--num-trainers=1"]
    done = store.run(*launch, f"--hosts={jobs.loopback_hosts(2)}", "--", *jobs.DIGESTS)
    assert done.returncode == 0, done.stderr
    assert jobs.lines_by_rank(done.stdout) == jobs.expected_digests(numbered, 2)

    store.python(f'put("lake/g/part1/edges.bin", bytes({copy.stat().st_size}))')
    copy.unlink()
    assert '"s3://lake/g/part1/edges.bin" is damaged' in failure(store, *serve)


def test_a_newer_version_in_the_store_is_fetched_on_refresh(store):
    store.python("""
        gf.partition("parts", edges=([0], [1]), parts=2)
        upload("parts", "lake/g")
        with gf.open("s3://lake/g", servers=2) as graph:
            loader = graph.node_loader([1], fanouts=[-1], batch_size=1)
            gf.append("parts", edges=([2], [1]))
            upload("parts", "lake/g")
            graph.refresh()
            assert (graph.version, graph.num_edges()) == (2, 2)
            assert loader.batch(0, 0).node_ids.tolist() == [1, 0]
    """)


def test_checkpoints_and_exports(store, numbered_folder):
    store.python(f"""
        import pyarrow.parquet, torch
        with gf.open("{numbered_folder}", servers=2) as graph:
            table = gf.Embedding(graph, "emb", 8).table
            graph.save_tables("s3://lake/saved")
            table[[3]] = torch.ones(1, 8)
            rows = table[graph.node_ids()]
            graph.save_tables("s3://lake/saved/", state={{"epoch": 2}})
            table.export("s3://lake/emb.parquet")
            table.export("s3://lake/emb.npy")
        assert len({{name.split("/")[2] for name in names_in("lake/saved")}}) == 2
        with gf.open("{numbered_folder}") as graph:
            assert graph.load_tables("s3://lake/saved").state == {{"epoch": 2}}
            assert torch.equal(graph.table("emb")[graph.node_ids()], rows)
        exported = pyarrow.parquet.read_table("lake/emb.parquet", filesystem=s3)
        assert exported["value"].to_pylist() == rows.tolist()
        assert np.array_equal(np.load(s3.open_input_file("lake/emb.npy")), rows)
    """)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hdfs://name/parts", "is not a usable URL"),
        ("s3://key:hush@lake/parts", "neither credentials nor options"),
        ("s3://lake/parts?secret_key=hush", "neither credentials nor options"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused(tmp_path, url, message):
    """Before any request is made."""
    write(tmp_path, e_csv="1,2\n")
    for error in (refusal(tmp_path, "--edges=e.csv", out=url), refusal(tmp_path, f"--edges={url}")):
        assert message in error
        assert "hush" not in error
    assert [path.name for path in tmp_path.iterdir()] == ["e.csv"]
