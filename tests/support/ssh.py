"""Hosts in network namespaces, with a real sshd on all but the first."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from bench import network
from support import jobs, processes

SSHD = "/usr/sbin/sshd"


@dataclass
class Cluster:
    """The launcher runs on host 0. Each other host has a `private` folder of its own."""

    hosts: network.Network
    folder: Path
    daemons: list

    def command(self, parts, *words):
        flags = [f"--part_config={parts}", f"--ip_config={self.hosts.host_file}", "--ssh_port=2222"]
        flags += [f"--ssh-config={self.folder}/ssh_config", f"--log-dir={self.folder}/logs"]
        return self.hosts.on(0, "graphfeed", "launch", *flags, *words)

    def launch(self, parts, *words, timeout=300):
        command = self.command(parts, *words)
        return subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, env=jobs.environment()
        )

    def is_idle(self):
        running = {
            pid for rank in range(len(self.hosts.addresses)) for pid in self.hosts.processes(rank)
        }
        return running <= {daemon.pid for daemon in self.daemons}


@contextlib.contextmanager
def cluster(count, tmp_path):
    if reason := network.obstacle():
        pytest.skip(reason)
    if not os.path.exists(SSHD):
        pytest.skip("it needs OpenSSH's server")
    for key in ("host_key", "user_key"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True
        )
    (tmp_path / "known_hosts").write_text("* " + (tmp_path / "host_key.pub").read_text())
    (tmp_path / "ssh_config").write_text(
        f"IdentityFile {tmp_path}/user_key\nUserKnownHostsFile {tmp_path}/known_hosts\n"
        "StrictHostKeyChecking yes\n"
    )
    (tmp_path / "sshd_config").write_text(
        f"Port 2222\nHostKey {tmp_path}/host_key\nAuthorizedKeysFile {tmp_path}/user_key.pub\n"
        f"StrictModes no\nPidFile none\nUsePAM yes\nSetEnv HOME={tmp_path}\n"
    )
    (tmp_path / "private").mkdir()
    mounts = (
        'mount -t tmpfs tmpfs /run && mkdir /run/sshd && mount -t tmpfs tmpfs "$0" && exec "$@"'
    )
    daemon = [
        "sh",
        "-c",
        mounts,
        tmp_path / "private",
        SSHD,
        "-D",
        "-e",
        "-f",
        tmp_path / "sshd_config",
    ]
    with network.network(count) as hosts, contextlib.ExitStack() as stack:
        daemons = [
            stack.enter_context(
                processes.started(hosts.on(rank, *daemon), stderr=subprocess.STDOUT)
            )
            for rank in range(1, count)
        ]
        for each in daemons:
            assert "listening" in each.stdout.readline()
        made = Cluster(hosts, tmp_path, daemons)
        yield made
        processes.wait_until(made.is_idle)
