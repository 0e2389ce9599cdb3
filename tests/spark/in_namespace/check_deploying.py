"""Lost executors, an object store and spark-submit."""

import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pyarrow
import pytest

import graphfeed as gf
import graphfeed.spark
from bench import spark_session
from graphfeed.spark import _writing
from support import graphs, jobs, processes
from support.s3_client import names_in, upload
from support.spark_checks import check_as_on_one_machine, check_equal, frame_of, shop, write_files


def after_writing(monkeypatch, action):
    """Has each task call `action` with its partition, once it has written that."""
    make_writer = _writing._Writer

    def make_spied(*arguments):
        write = make_writer(*arguments)
        return lambda part, pieces: (write(part, pieces), action(part))[0]

    monkeypatch.setattr(_writing, "_Writer", make_spied)


def killer(mark):
    def kill_own_executor(part):
        if part == 1 and not mark.exists():
            mark.touch()
            executor = next(each for each in psutil.Process().parents() if each.name() == "java")
            executor.kill()
            os.kill(os.getpid(), signal.SIGKILL)

    return kill_own_executor


def test_a_killed_executor_changes_nothing(spark, tmp_path, monkeypatch):
    tables = shop(tmp_path)
    frames = {"edges": {name: frame_of(spark, path) for name, path in tables["edges"].items()}}
    after_writing(monkeypatch, killer(tmp_path / "killed"))
    check_as_on_one_machine(tmp_path, **tables, parts=4, method="random", on_spark=frames)
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("later", [slice(None, None, -1), slice(0)])
def test_a_frame_that_changes_when_computed_again_is_refused(spark, tmp_path, monkeypatch, later):
    mark = tmp_path / "killed"

    def edges(batches):
        for batch in batches:
            ids = batch["id"].to_numpy()[later if mark.exists() else slice(None)]
            yield pyarrow.record_batch({"src": ids, "dst": ids})

    frame = spark.range(0, 80, 1, 8).mapInArrow(edges, "src long, dst long")
    after_writing(monkeypatch, killer(mark))
    with pytest.raises(gf.InvalidArgumentError, match="edges gave other rows, or another order"):
        graphfeed.spark.partition(tmp_path / "parts", edges=frame, parts=4, method="random")
    assert list(tmp_path.iterdir()) == [mark]


@pytest.fixture
def numbered_files(tmp_path):
    graph = graphs.numbered()
    (tmp_path / "lake").mkdir()
    write_files(
        tmp_path / "lake/edges",
        dict(zip(("src", "dst"), map(np.asarray, graph["edges"]), strict=True)),
    )
    for name, rows in graph["node_features"].items():
        np.save(tmp_path / f"lake/{name}.npy", np.asarray(rows))
    features = ", ".join(f"{name}: {name}.npy" for name in graph["node_features"])
    return tmp_path / "lake", graph, features


def test_a_folder_in_an_object_store_trains_through_the_launcher(numbered_files, tmp_path):
    lake, graph, _ = numbered_files
    upload(lake, "lake/in")
    features = {name: f"s3://lake/in/{name}.npy" for name in graph["node_features"]}
    gf.partition("s3://lake/parts", **graph, parts=7, method="random")
    graphfeed.spark.partition(
        "s3://lake/parts",
        edges="s3://lake/in/edges/",
        node_features=features,
        parts=4,
        method="random",
    )
    assert not [name for name in names_in("lake") if "work" in name or "part6" in name]

    launch = ["launch", "--part-config=s3://lake/parts", "--num-trainers=1"]
    done = processes.graphfeed(*launch, f"--hosts={jobs.loopback_hosts(2)}", "--", *jobs.DIGESTS)
    assert done.returncode == 0, done.stderr
    gf.partition(tmp_path / "one", **graph, parts=4, method="random")
    with gf.open(tmp_path / "one") as expected:
        assert jobs.lines_by_rank(done.stdout) == jobs.expected_digests(expected, 2)


def test_spark_submit_takes_a_yaml(numbered_files, tmp_path):
    lake, _, features = numbered_files
    (lake / "graph.yaml").write_text(
        f"nodes:\n  n: {{features: {{{features}}}}}\n"
        "edges:\n  - {relation: [n, to, n], table: edges/}\n"
    )
    script = subprocess.check_output(
        [sys.executable, "-m", "graphfeed.spark", "--script"], text=True
    )
    settings = [
        f"--conf={key}={value}" for key, value in spark_session.settings(tmp_path, 1).items()
    ]
    submit = [os.environ["SPARK_HOME"] + "/bin/spark-submit", *settings, script.strip()]
    flags = ["lake/graph.yaml", "--out=spark", "--parts=2", "--method=random", "--undirected"]
    done = subprocess.run([*submit, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2000 nodes and 32000 edges in 2 partitions" in done.stdout
    gf.partition(tmp_path / "one", lake / "graph.yaml", parts=2, method="random", undirected=True)
    check_equal(tmp_path / "spark", tmp_path / "one")
