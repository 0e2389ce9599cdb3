"""Jobs that lose a server or a link. test_soak.py has the losses that a job must not notice."""

import contextlib
import subprocess

import psutil

from support import jobs, processes


@contextlib.contextmanager
def hosts_running(commands):
    """Give the hosts once each one's trainer has printed a line."""
    with contextlib.ExitStack() as stack:
        hosts = [
            stack.enter_context(processes.started(command, stderr=subprocess.PIPE))
            for command in commands
        ]
        for host in hosts:
            assert " rank " in host.stdout.readline()
        yield hosts


def host_command(rank, folder, *words):
    flags = [f"--host-rank={rank}", f"--part-config={folder}", "--num-trainers=1"]
    return ["graphfeed", "host", *flags, "--stop-timeout=1", *words]


def test_a_server_past_its_restarts_ends_every_host_with_the_cause(numbered_folder):
    listed = jobs.loopback_hosts(2)
    flags = [f"--hosts={listed}", "--max-restarts=1", "--recovery-timeout=600", "--metrics-port=0"]
    commands = [host_command(rank, numbered_folder, *flags, "--", *jobs.WAITER) for rank in (0, 1)]
    with hosts_running(commands) as hosts:
        address = listed.split(",")[1]
        processes.kill(*processes.servers(psutil.Process(hosts[1].pid)))
        assert "was killed by SIGKILL" in hosts[1].stderr.readline()
        processes.wait_until(lambda: processes.graphfeed("status", address).returncode == 0)
        status = processes.status(address)
        assert status["server_restarts"] == 1
        assert status["metrics_address"].startswith("127.0.0.1:")

        processes.kill(psutil.Process(status["process"]["pid"]))
        for host in hosts:
            assert host.wait(30) == 1
            assert f"host 1 (127.0.0.1): the server at {address} was killed" in host.stderr.read()


def test_a_link_that_stays_cut_is_an_error_that_names_the_peer(namespaces, numbered_folder):
    with namespaces(2) as network:
        flags = [f"--ip-config={network.host_file}", "--insecure", "--recovery-timeout=1"]
        commands = [
            network.on(rank, *host_command(rank, numbered_folder, *flags, "--", *jobs.WAITER))
            for rank in (0, 1)
        ]
        with hosts_running(commands) as hosts:
            network.set_link(1, up=False)
            for host, peer in zip(hosts, reversed(network.addresses), strict=True):
                assert host.wait(60) == 1
                assert f"({peer}) was lost: gave up after the recovery" in host.stderr.read()


def test_a_job_that_finishes_while_a_link_is_cut_ends_well(namespaces, numbered_folder, tmp_path):
    trainer = ["sh", "-c", 'echo ready; until [ -e "$0" ]; do sleep 0.01; done; echo done']
    with namespaces(2) as network:
        flags = [f"--ip-config={network.host_file}", "--insecure", "--recovery-timeout=6"]
        words = [*flags, "--", *trainer, tmp_path / "go"]
        commands = [
            network.on(rank, *host_command(rank, numbered_folder, *words)) for rank in (0, 1)
        ]
        with hosts_running(commands) as hosts:
            network.set_link(1, up=False)
            (tmp_path / "go").touch()
            assert all("done" in host.stdout.readline() for host in hosts)
            server = f"{network.addresses[1]}:30050"
            processes.wait_until(lambda: server not in network.connections(0, 1))
            network.set_link(1, up=True)
            assert [host.wait(60) for host in hosts] == [0, 0]
