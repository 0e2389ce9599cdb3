"""GraphStorm's own scripts and launcher, unchanged."""

import re
import shlex
import subprocess

import psutil
import pyarrow.parquet
import pytest
import torch

import graphfeed as gf
from bench import drop_in, network
from support import processes, ssh

SMALL = ["--node-feat-name=paper:feat", "--fanout=5,5", "--hidden-size=32"]


def make_job(tmp_path_factory, parts):
    return drop_in.make_job(tmp_path_factory.mktemp("mag"), 0.002, parts)


@pytest.fixture(scope="module")
def in_two(peer, tmp_path_factory):
    return make_job(tmp_path_factory, 2)


def script(peer, config, path, task):
    return ["python3", peer.graphstorm / path, f"--cf={config.with_name(task)}.yaml", *SMALL]


def best_score(output):
    return float(re.search(r"best_test_score: \{'\w+': ([\d.]+)", output)[1])


def exported(folder):
    """Each node type's vectors, in order of ID."""
    by_type = {}
    for kind in sorted(each for each in folder.iterdir() if each.is_dir()):
        rows, ids = (
            torch.cat([torch.load(file) for file in sorted(kind.glob(pattern))])
            for pattern in ("embed-*.pt", "embed_nids-*.pt")
        )
        assert ids.sort().values.equal(torch.arange(len(ids)))
        by_type[kind.name] = rows[ids.argsort()]
    return by_type


def test_links_over_ssh_with_few_descriptors_and_a_killed_sampler(peer, tmp_path, tmp_path_factory):
    config = make_job(tmp_path_factory, 4)
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 256 && exec {peer.graphfeed} "$@"\n')
    limited.chmod(0o755)

    def launch(cluster, name, *arguments, on_line=len):
        words = [*script(peer, config, f"gsgnn_lp/{name}.py", "link_prediction"), *arguments]
        flags = ["--num_trainers", 2, "--num_servers", 1, "--num_samplers", 2]
        flags += ["--workspace", tmp_path, "--graph_format", "csc,coo"]
        flags += [f"--remote-program={limited}"]
        flags += ["--extra_envs", "DGLBACKEND=pytorch", "USE_TF=0", "OUTDATED_IGNORE=1"]
        command = cluster.command(config, *flags, shlex.join(map(str, words)))
        command[command.index("graphfeed")] = limited
        output = ""
        with processes.started(command, stderr=subprocess.STDOUT, env=drop_in.environment()) as job:
            for line in job.stdout:
                output += line
                on_line(line)
            assert job.wait() == 0, output
        return output

    with ssh.cluster(2, tmp_path) as cluster:

        def kill_a_sampler(line):
            if "Epoch 00001 | Batch 000" in line:
                running = map(psutil.Process, cluster.hosts.processes(1))
                next(each for each in running if each.name().startswith("graphfeed-sampl")).kill()

        saving = ["--save-model-path=model", "--save-embed-path=first", "--num-epochs=4"]
        output = launch(cluster, "gsgnn_lp", *saving, on_line=kill_a_sampler)
        assert re.search(r"server\] .*sampler.*SIGKILL", output), output
        # Among 100 negatives, chance gives 0.05.
        assert best_score(output) > 0.2
        best = re.search(r"best model path: (\S+)", output)[1]
        launch(cluster, "lp_infer_gnn", f"--restore-model-path={best}", "--save-embed-path=second")
    first, second = exported(tmp_path / "first"), exported(tmp_path / "second")
    assert len(first["paper"]) == 1472
    assert torch.cosine_similarity(first["paper"], second["paper"]).mean() > 0.9


def test_no_rank_removes_a_new_model_folder_that_others_may_be_writing_to(peer, in_two, tmp_path):
    reading = """
import sys
from graphstorm.config import GSConfig, get_argument_parser
sys.addaudithook(lambda event, details: event == "os.rmdir" and print("removed", details[0]))
for folder in sys.argv[2:]:
    flags = ["--cf", sys.argv[1], "--save-model-path", folder]
    GSConfig(get_argument_parser().parse_args(flags))
"""
    settings, new = in_two.with_name("link_prediction.yaml"), tmp_path / "runs/model"
    unwritable = settings / "model"
    output = peer.run(peer.python, "-c", reading, settings, new, unwritable, GRAPHFEED_DISTDGL="1")
    assert f"removed {new}" not in output
    assert [file.suffix for file in new.iterdir()] == [".yaml"]
    assert f"{unwritable} is not writable" in output


def test_edge_classification_learns(peer, in_two):
    command = script(peer, in_two, "gsgnn_ep/gsgnn_ep.py", "edge_classification")
    output = peer.launch(in_two, 2, *command, "--num-epochs=3", GRAPHFEED_MASK_REVERSES="1")
    assert best_score(output) > 0.8


def test_nodes_learn_and_inference_agrees_with_distdgls(peer, in_two, tmp_path):
    training = script(peer, in_two, "gsgnn_np/gsgnn_np.py", "node_classification")
    output = peer.launch(
        in_two, 1, *training, "--num-epochs=12", f"--save-model-path={tmp_path}/model"
    )
    assert best_score(output) > 0.6

    inference = script(peer, in_two, "gsgnn_emb/gsgnn_node_emb.py", "node_classification")
    inference += [f"--restore-model-path={tmp_path}/model/epoch-11", "--eval-fanout=-1,-1"]
    peer.launch(in_two, 2, *inference, f"--save-embed-path={tmp_path}/ours")
    with network.network(2) as hosts:
        inference += [f"--ip-config={hosts.host_file}", f"--part-config={in_two}"]
        command = [*inference, f"--save-embed-path={tmp_path}/theirs"]
        drop_in.run_as_dgl_launches(hosts, in_two, command, drop_in.environment())
    ours, theirs = exported(tmp_path / "ours"), exported(tmp_path / "theirs")
    assert ours["paper"].std() > 0.1
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-5)


@pytest.fixture(scope="module")
def constructed(peer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("constructed")
    peer.run(peer.python, peer.inside / "construct.py", folder)
    return folder


def test_an_import_keeps_gconstructs_ids_and_reverses(constructed, tmp_path):
    parts = tmp_path / "parts"
    done = processes.graphfeed("import-dgl", constructed / "out/shop.json", "--out", parts)
    assert done.returncode == 0, done.stderr
    assert (
        processes.graphfeed("partition", parts, "--out", tmp_path / "again", "--parts=3").returncode
        == 0
    )
    table = pyarrow.parquet.read_table(constructed / "buys.parquet").to_pydict()
    for folder in (parts, tmp_path / "again"):
        assert processes.graphfeed("verify", folder).returncode == 0
        with gf.open(folder) as graph:
            users, items = graph.find_edges(range(graph.num_edges("buys")), "buys")
            names = graph.ids("user").decode(users)
            numbers = graph.node_feature("raw_id", "item")[items].tolist()
            assert sorted(zip(names, numbers, strict=True)) == sorted(
                zip(*table.values(), strict=True)
            )
            assert graph.ids("user").encode(names).equal(users)
            assert graph.reverse_of("buys") == ("item", "buys-rev", "user")


def test_graphstorms_launcher_needs_only_the_variable(peer, constructed, tmp_path):
    flags = [f"--part-config={constructed}/one/shop.json", "--num-trainers=2", "--num-servers=2"]
    flags += ["--num-samplers=1", f"--workspace={tmp_path}", "--extra-envs", "GRAPHFEED_DISTDGL=1"]
    flags += [f"--cf={constructed}/users.yaml", f"--save-embed-path={tmp_path}/vectors"]
    output = peer.run(peer.python, "-m", "graphstorm.run.gs_node_classification", *flags)
    assert "runs on Graphfeed" in output
    # Its launcher has gone on to give the results their raw IDs.
    files = map(pyarrow.parquet.ParquetFile, (tmp_path / "vectors/user").glob("*.parquet"))
    assert any("user é7" in file.read()["nid"].to_pylist() for file in files)
