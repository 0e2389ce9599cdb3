"""Launching over a real sshd, onto hosts in network namespaces."""

import contextlib
import json
import shutil
import signal
import subprocess

import psutil
import pytest

from support import jobs, processes, ssh
from support.growing import GrowingFolder


@pytest.fixture
def cluster(tmp_path):
    with ssh.cluster(3, tmp_path) as made:
        yield made


def test_data_parallel_training_ends_with_equal_weights(cluster, learnable_folder):
    example = " ".join(map(str, jobs.DATA_PARALLEL)) + " --classes 4 --epochs 5"
    done = cluster.launch(learnable_folder, "--num_trainers=1", "--num_samplers=2", example)
    assert done.returncode == 0, done.stderr
    assert jobs.check_equal_weights(done.stdout, 3) > 0.85


def test_each_host_is_sent_only_its_partitions(cluster, numbered_folder, numbered):
    if not shutil.which("rsync"):
        pytest.skip("it needs rsync")
    parts = cluster.folder / "private/it's $a parts"
    missing = cluster.launch(parts, "--num-trainers=1", "--", "true", timeout=30)
    assert "it does not exist" in missing.stderr

    listed = cluster.launch(
        parts, "--num-trainers=1", f"--copy-from={numbered_folder}", "--", "ls", parts
    )
    held = jobs.lines_by_rank(listed.stdout)
    assert [[name for name in held[rank] if name.startswith("part")] for rank in range(3)] == [
        ["part0", "part1"],
        ["part2"],
        ["part3"],
    ]
    done = cluster.launch(parts, "--num-trainers=1", "--", *jobs.DIGESTS)
    assert jobs.lines_by_rank(done.stdout) == jobs.expected_digests(numbered, 3)


def test_sync_sends_each_host_only_the_new_files_of_its_partitions(cluster, tmp_path):
    growing, parts = GrowingFolder(tmp_path / "source"), cluster.folder / "private/parts"

    def sync_and_list():
        flags = [f"--ip-config={cluster.hosts.host_file}", "--ssh-port=2222", f"--to={parts}"]
        flags.append(f"--ssh-config={cluster.folder}/ssh_config")
        subprocess.run(cluster.hosts.on(0, "graphfeed", "sync", growing.path, *flags), check=True)
        find = ["find", parts, "-name", "*.bin", "-printf", "%P %i %C@\\n"]
        return jobs.lines_by_rank(cluster.launch(parts, "--num-trainers=1", "--", *find).stdout)

    before = sync_and_list()
    growing.append()
    after = sync_and_list()
    for rank, held in enumerate([{"part0", "part1"}, {"part2"}, {"part3"}]):
        assert set(before[rank]) < set(after[rank])
        new = [line.split()[0] for line in set(after[rank]) - set(before[rank])]
        assert all(name.endswith(".2.bin") for name in new)
        assert {name.split("/")[0] for name in new if "/" in name} == held
    done = cluster.launch(parts, "--num-trainers=1", "--", *jobs.DIGESTS)
    with growing.afresh(2) as graph:
        assert jobs.lines_by_rank(done.stdout) == jobs.expected_digests(graph, 3)


def test_words_pass_ssh_unchanged(cluster, numbered_folder):
    words = ["a b", "", "it's", '"', "$(id);", "\n~."]
    show = processes.python_command(
        "import json, os, sys; print(json.dumps([os.environ['V'], *sys.argv[1:]]))", *words
    )
    done = cluster.launch(
        numbered_folder, "--num-trainers=1", "--extra-envs", "V=' $x;", "--", *show
    )
    assert json.loads(jobs.lines_by_rank(done.stdout)[2][0]) == ["' $x;", *words]


def test_every_host_gets_the_switches_of_distdgl(cluster, numbered_folder, monkeypatch):
    switches = {"GRAPHFEED_DISTDGL": "0", "GRAPHFEED_MASK_REVERSES": "1"}
    for name, value in switches.items():
        monkeypatch.setenv(name, value)
    done = cluster.launch(numbered_folder, "--num-trainers=1", "--", "printenv", *switches)
    assert jobs.lines_by_rank(done.stdout) == {rank: ["0", "1"] for rank in range(3)}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_launcher_ends_the_job_on_every_host(cluster, numbered_folder, ending):
    command = cluster.command(
        numbered_folder, "--num-trainers=2", "--stop-timeout=1", "--", *jobs.WAITER
    )
    with processes.started(command) as launcher:
        waiters = [psutil.Process(int(launcher.stdout.readline().split()[-1])) for _ in range(6)]
        launcher.send_signal(ending)
        processes.wait_until(lambda: all(map(processes.is_gone, waiters)))
        assert launcher.wait(30) != 0


def test_hosts_stop_when_the_launcher_is_cut_off(cluster, numbered_folder):
    """Host 0 only launches, so the others hear nothing at all."""
    cluster.hosts.host_file.write_text("\n".join(cluster.hosts.addresses[1:]))
    command = cluster.command(
        numbered_folder,
        "--num-trainers=1",
        "--stop-timeout=1",
        "--recovery-timeout=1",
        "--",
        *jobs.WAITER,
    )
    with processes.started(command) as launcher:
        waiters = [psutil.Process(int(launcher.stdout.readline().split()[-1])) for _ in range(2)]
        cluster.hosts.set_link(0, up=False)
        processes.wait_until(lambda: all(map(processes.is_gone, waiters)), timeout=90)
        assert launcher.wait(30) != 0
    # Their sshd would wait on for a reader. These are the children of those that the test started.
    for daemon in cluster.daemons:
        for session in psutil.Process(daemon.pid).children():
            session.terminate()


def test_gloo_is_given_an_interface_where_a_hosts_own_name_is_loopback(
    namespaces, numbered_folder, tmp_path
):
    job = [
        "--hosts=a,b",
        f"--part-config={numbered_folder}",
        "--num-trainers=1",
        "--insecure",
        "printenv",
        "GLOO_SOCKET_IFNAME",
    ]
    with namespaces(2) as hosts, contextlib.ExitStack() as stack:
        running = []
        for rank, (own, other) in enumerate(["ab", "ba"]):
            (tmp_path / own).write_text(f"127.0.1.1 {own}\n{hosts.addresses[1 - rank]} {other}\n")
            command = hosts.on(
                rank,
                *jobs.with_names(tmp_path / own),
                "graphfeed",
                "host",
                f"--host-rank={rank}",
                *job,
            )
            running.append(stack.enter_context(processes.started(command)))
        assert [each.communicate(timeout=60)[0].split()[-1] for each in running] == ["eth0"] * 2


def test_an_unreachable_host_is_named(cluster, numbered_folder):
    cluster.hosts.set_link(2, up=False)
    done = cluster.launch(numbered_folder, "--num-trainers=1", "--", "true", timeout=30)
    assert done.returncode != 0
    assert "graphfeed: host 2 (10.77.0.3): ssh exited with status 255: ssh: connect" in done.stderr


def test_host_keys_are_checked_as_the_user_set_it(cluster, numbered_folder):
    (cluster.folder / "known_hosts").write_text("")
    done = cluster.launch(numbered_folder, "--num-trainers=1", "--", "true", timeout=30)
    assert done.returncode != 0
    assert "Host key verification failed" in done.stderr.splitlines()[-1]


def test_another_version_is_named(cluster, numbered_folder):
    """The other version is this one, sent a job whose version has been changed on the way."""
    program = cluster.folder / "older"
    version = processes.graphfeed("--version").stdout.split()[1]
    ours, theirs = (text.encode().hex().upper() for text in (version, "9" + version[1:]))
    program.write_text(
        f'#!/bin/bash\nexec {shutil.which("graphfeed")} "$@" < <(sed -u s/{ours}/{theirs}/)\n'
    )
    program.chmod(0o755)
    done = cluster.launch(
        numbered_folder, "--num-trainers=1", f"--remote-program={program}", "--", "true", timeout=30
    )
    assert done.returncode == 1
    assert f"it has Graphfeed {version}, and the launcher has" in done.stderr
