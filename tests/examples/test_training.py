"""The examples learn, on a generated graph and on public ones."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import graphfeed as gf
import graphsage
import synthetic_graph
from support import graphs


def last_accuracy(*command, cwd=None):
    output = subprocess.check_output(list(map(str, command)), text=True, timeout=600, cwd=cwd)
    return float(output.splitlines()[-1].split("accuracy")[1].split()[0])


def test_the_demo_learns():
    assert last_accuracy("graphfeed", "demo") > 0.9


def test_the_cpp_example_learns_a_generated_graph(tmp_path):
    made = synthetic_graph.generate(10_000, degree=16, width=32, classes=5, signal=0.15)
    gf.partition(tmp_path, edges=(made.src, made.dst), node_features=made.node_features(), parts=2)
    assert last_accuracy("graphsage", tmp_path, 5, 5) > 0.85


def test_cora(tmp_path):
    gf.partition(tmp_path, **graphs.public_graph("cora"), parts=4, train_mask="train_mask")
    with gf.open(tmp_path, servers=4) as graph:
        accuracies = [graphsage.train(graph, 7, 30, 64, seed, test_every=30) for seed in range(3)]
    assert np.mean(accuracies) >= 0.78
    assert last_accuracy("graphsage", tmp_path, 7) >= 0.75


def test_cora_from_its_files_as_the_guide_shows(tmp_path):
    guide = (Path(graphsage.__file__).parents[1] / "docs/guides/input-files.md").read_text()
    script = guide[guide.index("graphfeed partition --edges cora/") :].split("```")[0]
    (tmp_path / "cora").symlink_to(graphs.public_folder("cora"))
    (tmp_path / "examples").symlink_to(Path(graphsage.__file__).parent)
    assert last_accuracy("bash", "-ec", script, cwd=tmp_path) >= 0.75


def test_facebook_pages(tmp_path):
    gf.partition(
        tmp_path, **graphs.public_graph("facebook_pages"), parts=4, train_mask="train_mask"
    )
    with gf.open(tmp_path) as graph:
        assert graphsage.train(graph, 4, 3, 512, test_every=3) >= 0.93


def test_the_scoring_example_answers_each_line_and_marks_unknown_ids():
    lines = ["user-3 user-5004 stranger", "", "nobody", "user-11"]
    output = subprocess.check_output(
        [sys.executable, Path(graphsage.__file__).with_name("scoring.py")],
        input="\n".join(lines),
        text=True,
        timeout=600,
    )
    answers = [json.loads(line) for line in output.splitlines()]
    assert [list(answer) for answer in answers] == [line.split() for line in lines]
    found = {name: each and each["class"] for answer in answers for name, each in answer.items()}
    assert found == {"user-3": 3, "user-5004": 0, "stranger": None, "nobody": None, "user-11": 3}
