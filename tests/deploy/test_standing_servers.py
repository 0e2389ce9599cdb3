"""Servers started by hand on several hosts, and jobs that come and go."""

import contextlib
import os
import subprocess

from support import jobs, processes


@contextlib.contextmanager
def serving(hosts, rank, *words, token="sesame"):
    command = hosts.on(rank, "graphfeed", "serve", *words)
    environment = os.environ | {"GRAPHFEED_TOKEN": token}
    with processes.started(command, env=environment, stderr=subprocess.PIPE) as server:
        yield server.stderr.readline()


def test_jobs_under_torchrun_share_a_cluster_from_hosts_with_and_without_partitions(
    namespaces, numbered_folder, numbered
):
    environment = jobs.environment() | {"GRAPHFEED_TOKEN": "sesame"}
    torchrun = ["torchrun", "--master-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
    with namespaces(3) as hosts, contextlib.ExitStack() as stack:
        listed = f"--hosts={','.join(hosts.addresses[:2])}"
        for rank, flags, held in [
            (0, [], 2),
            (1, [], 2),
            (2, ["--no-parts", "--cache-memory=50K"], 0),
        ]:
            line = stack.enter_context(serving(hosts, rank, numbered_folder, listed, *flags))
            assert f"serving {held} of 4" in line
        trainers = [
            stack.enter_context(
                processes.started(hosts.on(rank, *torchrun, *jobs.DIGESTS), env=environment)
            )
            for rank in (1, 2)
        ]
        expected = [digest for (digest,) in jobs.expected_digests(numbered, 2).values()]
        for each in trainers:
            output = each.communicate(timeout=300)[0]
            assert [digest in output for digest in expected] == [True, True]

        # A trainer with no server of its own has its batches streamed.
        remote = environment | {"GRAPHFEED_ADDRESS": f"{hosts.addresses[0]}:30050"}
        output = subprocess.check_output(
            hosts.on(2, *jobs.DIGESTS), env=remote, text=True, timeout=120
        )
        assert output.split() == jobs.expected_digests(numbered, 1)[0]


def test_listening_beyond_loopback_needs_a_token_or_insecure(namespaces, numbered_folder):
    with namespaces(1) as hosts:
        listen = f"--listen={hosts.addresses[0]}:0"
        with serving(hosts, 0, numbered_folder, listen, token="") as line:
            assert "without a token; set GRAPHFEED_TOKEN, or pass --insecure" in line
        with serving(hosts, 0, numbered_folder, listen, "--insecure", token="") as line:
            assert "serving" in line
