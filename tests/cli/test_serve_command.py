"""Servers started by hand."""

import re
import signal

import psutil
import pytest

import graphfeed as gf
from support import graphs, processes
from support.processes import graphfeed, served_by_hand


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_server_outlives_its_clients_and_takes_its_samplers_with_it(numbered_folder, ending):
    with served_by_hand(numbered_folder, "--num-samplers=3", "--ring-memory=64M") as (
        server,
        address,
    ):
        for _ in range(2):
            with gf.connect(address) as graph:
                graphs.check_numbered(graphs.numbered_loader(graph).batch(0, 0))
        samplers = psutil.Process(server.pid).children()
        assert len(samplers) == 3
        server.send_signal(ending)
        assert server.wait(30) == (-ending if ending == signal.SIGKILL else 0)
        processes.wait_until(lambda: all(map(processes.is_gone, samplers)))


def test_a_taken_port_is_refused_and_a_freed_one_works_at_once(numbered_folder):
    with served_by_hand(numbered_folder) as (_, address), gf.connect(address):
        refused = graphfeed("serve", numbered_folder, "--listen", address)
        assert (refused.returncode, refused.stderr) == (
            1,
            f"graphfeed: cannot listen on {address}: Address already in use\n",
        )
    with served_by_hand(numbered_folder, "--listen", address), gf.connect(address) as graph:
        assert graph.num_nodes() == graphs.NUMBERED_NODES


def test_a_partition_that_nobody_holds_is_named(numbered_folder):
    assert (
        "no partition 4 (valid: 0 to 3)"
        in graphfeed("serve", numbered_folder, "--part=4", "--listen=127.0.0.1:0").stderr
    )
    with (
        served_by_hand(numbered_folder, "--part=0", "--part=1") as (_, address),
        gf.connect(address) as graph,
        pytest.raises(gf.UnavailableError, match="no server holds partition 2"),
    ):
        graphs.numbered_loader(graph)


def test_an_address_beyond_loopback_is_refused(tmp_path):
    # There is no folder, so even a broken guard could not get as far as listening.
    assert "loopback" in graphfeed("serve", tmp_path / "none", "--listen=0.0.0.0:0").stderr


def test_usage():
    assert graphfeed("--version").stdout == f"graphfeed {gf.__version__}\n"
    assert graphfeed().returncode == 2
    listed = graphfeed("--help").stdout.split("SUBCOMMANDS:")[1].split("Example:")[0]
    commands = re.findall(r"^  (\w[\w-]*)", listed, re.MULTILINE)
    assert {"partition", "launch", "check-gpu"} < set(commands)
    for command in commands:
        assert f"graphfeed {command}" in graphfeed(command, "--help").stdout.split("Example:")[1]
        assert graphfeed(command, "--version").stdout == f"graphfeed {gf.__version__}\n"
    assert "Example:\n" in graphfeed("--help").stdout
