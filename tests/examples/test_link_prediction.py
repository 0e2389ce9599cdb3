"""The link examples learn, on generated graphs and on public ones."""

import functools
import re
import resource
import subprocess
import sys

import pyarrow.parquet
import pytest
import torch

import graphfeed as gf
import knowledge_graph
import mag_model
import wn18rr
from support import graphs, jobs, processes

EXAMPLES = jobs.ROOT / "examples"


@pytest.fixture(scope="module")
def mag_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mag") / "parts"
    subprocess.run([sys.executable, EXAMPLES / "mag_graph.py", folder, "--scale=0.002"], check=True)
    return folder


@pytest.mark.parametrize("ranks", [1, pytest.param(4, marks=pytest.mark.long)])
def test_the_mag_job_gives_the_same_batches_at_every_sampler_count(mag_folder, tmp_path, ranks):
    few_descriptors = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    example = [
        sys.executable,
        EXAMPLES / "mag_links.py",
        f"--batch-size={256 // ranks}",
        "--validate-every=20",
    ]
    places = [[f"--num-trainers={ranks}", f"--num-samplers={samplers}"] for samplers in (0, 1, 4)]
    if ranks > 1:
        places.append(
            ["--num-trainers=1", "--num-samplers=4", f"--hosts={jobs.loopback_hosts(ranks)}"]
        )
    digests = []
    for place in places:
        done = processes.graphfeed(
            "launch",
            f"--part-config={mag_folder}",
            *place,
            "--",
            *example,
            cwd=tmp_path,
            preexec_fn=few_descriptors,
        )
        assert done.returncode == 0, done.stderr
        lines = jobs.lines_by_rank(done.stdout)
        assert [len(lines[rank]) for rank in range(ranks)] == [3] * ranks
        # Ranking at random among 100 would give 0.05.
        assert float(lines[0][-1].split()[-1]) > 0.15
        digests.append(
            [re.search(r"batches (\w+)", line)[1] for rank in range(ranks) for line in lines[rank]]
        )
    assert digests == [digests[0]] * len(places)


def run_mag_job(folder, ranks, *options):
    example = [sys.executable, EXAMPLES / "mag_links.py", f"--batch-size={512 // ranks}", *options]
    place = [f"--part-config={folder}", f"--num-trainers={ranks}"]
    done = processes.graphfeed("launch", *place, "--", *example)
    assert done.returncode == 0, done.stdout + done.stderr
    return jobs.lines_by_rank(done.stdout)[0]


def read_vectors(path):
    table = pyarrow.parquet.read_table(path)
    assert table["id"].to_pylist() == list(range(len(table)))
    return torch.tensor(table["value"].to_pylist())


def test_the_mag_job_resumes_elsewhere_and_exports_every_node(mag_folder, tmp_path):
    two_parts = tmp_path / "parts"
    command = [sys.executable, EXAMPLES / "mag_graph.py", two_parts, "--scale=0.002", "--parts=2"]
    subprocess.run(command, check=True)
    saving = f"--checkpoint={tmp_path}/saved"
    (first,) = run_mag_job(mag_folder, 1, saving)
    (second,) = run_mag_job(two_parts, 2, saving, "--resume", "--epochs=2", f"--export={tmp_path}")
    assert [line.split()[:2] for line in (first, second)] == [["epoch", "0"], ["epoch", "1"]]

    with gf.open(mag_folder) as graph:
        loaded = graph.load_tables(tmp_path / "saved")
        steps = sum(int(re.search(r"of (\d+)", line)[1]) for line in (first, second))
        assert {each.type: each.steps for each in loaded.tables} == {
            kind: {"adam": steps} for kind in ("author", "field", "institution")
        }
        model = mag_model.Scorer(graph, width=32, layers=2)
        model.load_state_dict(loaded.state["model"])
        everything = graph.node_loader(
            dict.fromkeys(graph.node_types), fanouts=[-1], batch_size=10**6
        ).batch(0, 0)
        ids = everything.node_ids
        inputs = {kind: learnt.table[ids[kind]] for kind, learnt in model.learnt.items()}
        inputs["paper"] = model.papers(graph.node_feature("feat", "paper")[ids["paper"]])
        edges = mag_model.shifted(everything.hops[0].edge_index, mag_model.starts(inputs))
        whole_graph = model.encoder(torch.cat(list(inputs.values())), [edges, edges])
    exported = [read_vectors(tmp_path / f"{kind}.parquet")[ids[kind]] for kind in inputs]
    torch.testing.assert_close(torch.cat(exported), whole_graph, rtol=1e-4, atol=1e-4)


def test_wn18rr():
    assert (
        wn18rr.train(knowledge_graph.read(graphs.public_folder("wn18rr")), epochs=4, seed=0) > 0.15
    )


def test_college_messages():
    command = [
        sys.executable,
        EXAMPLES / "temporal_links.py",
        graphs.public_folder("collegemsg") / "edges.csv",
        "--epochs=1",
    ]
    # Ranking at random among 20 would give 0.17.
    assert float(subprocess.check_output(command, text=True, timeout=600).split()[-1]) > 0.6
