"""When Graphfeed takes DistDGL's place, and that a script never runs alone by accident."""

import os

import pytest

from bench import drop_in, network
from support import jobs

OPENING = """
import sys, dgl
from dgl.distributed import DistGraph, initialize
initialize(sys.argv[1])
print("store:", type(DistGraph("small", part_config=sys.argv[2])._client).__module__)
"""
OURS, STANDALONE = "store: graphfeed.distdgl", "store: dgl.distributed.standalone_kvstore"


def opening(peer, python=None, parts=1):
    return [python or peer.python, "-c", OPENING, "", peer.graph(parts)]


def test_without_the_variable_or_the_launcher_dgl_is_left_alone(peer):
    assert STANDALONE in peer.run(*opening(peer))
    assert OURS in peer.run(*opening(peer), GRAPHFEED_DISTDGL="1")


def test_it_can_be_turned_off_for_the_launcher_or_for_the_command(peer):
    config, command = peer.graph(1), opening(peer)
    assert STANDALONE in peer.launch(config, 1, *command, GRAPHFEED_DISTDGL="0")
    assert STANDALONE in peer.launch(config, 1, "env", "GRAPHFEED_DISTDGL=0", *command)


def test_a_program_that_imports_no_dgl_loads_nothing_and_keeps_its_sitecustomize(peer, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    listing = "import sys; print(sorted({'torch', 'graphfeed'} & sys.modules.keys()))"
    output = peer.launch(
        peer.graph(1), 1, "env", f"PYTHONPATH={tmp_path}", peer.python, "-c", listing
    )
    assert jobs.lines_by_rank(output) == {0: ["own", "[]"]}


def test_a_python_without_the_wheel_stops_and_says_so(peer):
    command = opening(peer, os.environ["GRAPHFEED_DGL_PYTHON"])
    output = peer.launch(peer.graph(1), 2, *command, succeeds=False)
    assert "this Python has not loaded Graphfeed" in output
    assert "store:" not in output


def test_ranks_without_servers_are_refused(peer):
    output = peer.run(
        *opening(peer), succeeds=False, GRAPHFEED_DISTDGL="1", WORLD_SIZE="2", RANK="1"
    )
    assert "each rank would train alone" in output


def test_a_script_that_names_another_graph_than_the_launcher_is_refused(peer, tmp_path):
    other = tmp_path / "other.json"
    other.write_text(peer.graph(1).read_text().replace('"num_nodes": 500', '"num_nodes": 501'))
    output = peer.launch(peer.graph(1), 1, *opening(peer)[:-1], other, succeeds=False)
    assert "give the launcher and the script the same graph" in output


def test_another_release_of_dgl_is_refused_only_at_initialize(peer):
    script = """
import dgl, graphfeed.distdgl
dgl.__version__ = "1.1.3"
graphfeed.distdgl.install()
print(dgl.graph(([0], [1])).num_nodes(), "nodes")
dgl.distributed.initialize("")
"""
    output = peer.run(peer.python, "-c", script, succeeds=False)
    assert "2 nodes" in output
    assert "does not cover DGL 1.1.3" in output


def run_as_dgl_launches(peer, config, script, **variables):
    with network.network(2) as hosts:
        command = [peer.python, "-c", script, hosts.host_file, config]
        environment = drop_in.environment() | {"GRAPHFEED_DISTDGL": "1"} | variables
        with pytest.raises(SystemExit) as failure:
            drop_in.run_as_dgl_launches(hosts, config, command, environment)
    return str(failure.value)


def test_under_dgls_launcher_a_killed_trainer_ends_the_job_and_its_servers(peer):
    dying = """
import os
g = DistGraph("small")
g.barrier() if g.rank() == 0 else os.kill(os.getpid(), 9)
"""
    assert "rank 1" in run_as_dgl_launches(peer, peer.graph(2), OPENING + dying)


def test_under_dgls_launcher_a_server_that_fails_stops_its_trainers(peer, tmp_path):
    (tmp_path / "small.json").write_text("{")
    output = run_as_dgl_launches(peer, tmp_path / "small.json", OPENING)
    assert "it is not JSON" in output
    assert "has failed; see its output" in output
