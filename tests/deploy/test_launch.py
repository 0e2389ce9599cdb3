"""The launcher and the per-host entry point, on loopback."""

import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import subprocess

import numpy as np
import psutil
import pytest

import graphfeed as gf
from support import graphs, jobs, processes
from support.processes import python_command

ODD_WORDS = [
    "two words",
    "",
    "it's",
    '"q"',
    "$HOME",
    "a;b",
    "`id`",
    "\\",
    "x\ny",
    "-n",
    "--",
    "é",
    "[a,b]",
    "++",
]


@pytest.fixture
def launch_command(numbered_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", jobs.environment()["PYTHONPATH"])

    def launch_command(*words, hosts=1, trainers=1, folder=numbered_folder):
        listed = jobs.loopback_hosts(hosts) if isinstance(hosts, int) else hosts
        flags = [f"--part-config={folder}", f"--num-trainers={trainers}"]
        return [
            "graphfeed",
            "launch",
            *flags,
            *([f"--hosts={listed}"] if hosts != 1 else []),
            *words,
        ]

    return launch_command


@pytest.fixture
def launch(launch_command):
    return lambda *words, **job: processes.graphfeed(*launch_command(*words, **job)[1:])


@contextlib.contextmanager
def waiting_job(command, ranks):
    """Give the launcher, once every rank runs, and all the processes under it."""
    with processes.started(
        [*command, "--stop-timeout=1", "--", *jobs.WAITER], stderr=subprocess.PIPE
    ) as launcher:
        for _ in range(ranks):
            assert " rank " in launcher.stdout.readline()
        yield launcher, psutil.Process(launcher.pid).children(recursive=True)


def test_batches_on_several_hosts_equal_those_of_one(launch, numbered, tmp_path):
    done = launch("--num-samplers=2", "--cache-memory=20K", "--job=j", "--", *jobs.DIGESTS, hosts=3)
    assert done.returncode == 0, done.stderr
    expected = jobs.expected_digests(numbered, 3)
    assert jobs.lines_by_rank(done.stdout) == expected
    assert (tmp_path / "graphfeed-logs/j/host2-rank2.log").read_text().split() == expected[2]


def test_dgls_flags_host_file_and_one_string_command(numbered_folder, tmp_path):
    first, second = jobs.free_ports(2)
    (tmp_path / "ips.txt").write_bytes(
        f"# two\r\n\r\n127.0.0.1 {first}\r\nlocalhost:{second} # b".encode()
    )
    (tmp_path / "train.py").write_text(
        "import os, sys\nprint(*(os.environ[name] for name in sys.argv[1:]))"
    )
    names = "RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE GROUP_RANK OMP_NUM_THREADS A B"
    flags = f"""--workspace {tmp_path} --num_trainers 2 --num_servers 1 --num_samplers 2
        --part_config {numbered_folder}/graph.json --ip_config ips.txt --ssh_port 2222
        --num_omp_threads 3
        --graph_format csc,coo --log_dir {tmp_path}/logs --extra_envs A=1 B=2"""
    done = subprocess.run(
        [jobs.ROOT / "deploy/launch.sh", *flags.split(), f"cd . && python3 train.py {names}"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert jobs.lines_by_rank(done.stdout) == {
        rank: [f"{rank} {rank % 2} 4 2 {rank // 2} 3 1 2"] for rank in range(4)
    }
    assert [line.split()[1] for line in done.stderr.splitlines()] == [
        "--num-servers",
        "--graph-format",
    ]


def test_arguments_and_variables_arrive_byte_for_byte(launch):
    show = python_command(
        """
        import json, os, sys
        print(json.dumps([sys.argv[1:], [os.environ[f"V{i}"] for i in range(len(sys.argv) - 1)]]))
        """,
        *ODD_WORDS,
    )
    settings = [f"V{i}={word}" for i, word in enumerate(ODD_WORDS)]
    done = launch("--extra-envs", *settings, "--", *show)
    assert json.loads(jobs.lines_by_rank(done.stdout)[0][0]) == [ODD_WORDS, ODD_WORDS]


def test_a_failing_rank_stops_the_rest_and_is_named_first(launch):
    script = (
        "if [ $RANK = 1 ]; then exit 7; fi; trap 'echo dying >&2; exit 1' TERM; sleep 600 & wait"
    )
    done = launch("--", "bash", "-c", script, hosts=2, trainers=1)
    assert done.returncode == 7
    assert (
        done.stderr.splitlines()[0] == "graphfeed: host 1 (127.0.0.1): rank 1 exited with status 7"
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_launcher_ends_its_job_and_no_other(launch_command, ending):
    with (
        waiting_job(launch_command(hosts=2), 2) as (launcher, own),
        waiting_job(launch_command(hosts=2), 2) as (other_launcher, others),
    ):
        launcher.send_signal(ending)
        assert launcher.wait(30) == (130 if ending == signal.SIGINT else -ending)
        processes.wait_until(lambda: all(map(processes.is_gone, own)))
        assert not any(map(processes.is_gone, others))
        other_launcher.terminate()
        assert other_launcher.wait(30) == 143
        assert all(map(processes.is_gone, others))


@pytest.mark.parametrize("victim", ["host", "serve"])
def test_a_killed_host_or_a_server_with_no_restarts_ends_the_job(launch_command, victim):
    with waiting_job(launch_command("--max-restarts=0", hosts=2), 2) as (launcher, own):
        [each for each in own if each.cmdline()[1:2] == [victim]][-1].kill()
        assert launcher.wait(30) != 0
        assert "graphfeed: host " in launcher.stderr.read()
        processes.wait_until(lambda: all(map(processes.is_gone, own)))


def test_a_host_that_is_done_keeps_serving_without_a_terminal(launch_command, numbered):
    late = python_command("""
        import os, time
        if os.environ["RANK"] == "1":
            time.sleep(5)  # The case itself: this rank ends long after the other.
            import graphfeed as gf
            from support import jobs
            print(jobs.epoch_digest(gf.connect()))
    """)
    command = [
        "setsid",
        "bash",
        "-c",
        'exec "$@" <&-',
        "bash",
        *launch_command("--", *late, hosts=2),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert jobs.lines_by_rank(done.stdout) == {1: jobs.expected_digests(numbered, 2)[1]}


def test_a_port_works_again_at_once_and_a_taken_one_is_named(launch):
    hosts = jobs.loopback_hosts(2)
    assert [launch("--", "true", hosts=hosts).returncode for _ in range(2)] == [0, 0]
    taken = hosts.split(",")[1]
    with socket.create_server(("127.0.0.1", int(taken.split(":")[1]))):
        done = launch("--", "true", hosts=hosts)
    assert done.returncode == 1
    assert f"host 1 (127.0.0.1): cannot listen on {taken}: Address already in use" in done.stderr


def test_a_missing_partition_names_its_host(launch, numbered_folder, tmp_path):
    shutil.copytree(numbered_folder, tmp_path / "parts", ignore=shutil.ignore_patterns("part3"))
    done = launch("--", "true", hosts=2, folder="parts")
    assert done.returncode == 1
    assert "host 1 (127.0.0.1): cannot open" in done.stderr
    assert "part3/part.json" in done.stderr


def test_two_jobs_with_one_graph_and_other_features_each_read_their_own(launch_command, tmp_path):
    read = python_command("""
        import os, time, graphfeed as gf
        graph = gf.connect()
        open(os.environ["GRAPHFEED_JOB"], "w").close()
        while not (os.path.exists("a") and os.path.exists("b")):
            time.sleep(0.01)
        print(graph.node_feature("feat")[:].unique().tolist())
    """)
    with contextlib.ExitStack() as stack:
        launchers = []
        for value, name in enumerate("ab"):
            folder = tmp_path / f"of-{name}/parts"
            folder.parent.mkdir()
            gf.partition(folder, edges=([0], [1]), node_features={"feat": np.full(2, value)})
            command = launch_command(f"--job={name}", "--", *read, folder=folder)
            launchers.append(stack.enter_context(processes.started(command)))
        outputs = [jobs.lines_by_rank(each.communicate(timeout=120)[0]) for each in launchers]
    assert outputs == [{0: ["[0]"]}, {0: ["[1]"]}]


def test_the_token_is_new_for_each_job_and_on_no_command_line(launch_command):
    tokens = set()
    for _ in range(2):
        command = launch_command(
            "--", "bash", "-c", "echo $GRAPHFEED_ADDRESS $GRAPHFEED_TOKEN; sleep 600"
        )
        with processes.started(command) as launcher:
            *_, address, token = launcher.stdout.readline().split()
            tokens.add(token)
            for each in psutil.Process(launcher.pid).children(recursive=True):
                assert token not in " ".join(each.cmdline())
            with pytest.raises(gf.AccessDeniedError):
                gf.connect(address)
            gf.connect(address, token=token).close()
            launcher.terminate()
            launcher.wait(30)
    assert [len(token) for token in tokens] == [32, 32]


@pytest.mark.parametrize(
    ("variables", "flags", "complaint"),
    [
        ({"GRAPHFEED_TOKEN": "other"}, [], "the token is wrong"),
        ({}, ["--job=other"], "its job is"),
        ({}, ["--part-config=again"], "another run of the partitioner"),
    ],
)
def test_hosts_that_disagree_name_each_other(
    numbered_folder, tmp_path, variables, flags, complaint
):
    gf.partition(tmp_path / "again", **graphs.numbered(), parts=4, method="random")
    host = ["graphfeed", "host", f"--hosts={jobs.loopback_hosts(2)}", "--num-trainers=1"]
    usual = [f"--part-config={numbered_folder}"]
    environment = os.environ | {"GRAPHFEED_TOKEN": "usual"}
    start = functools.partial(processes.started, cwd=tmp_path, stderr=subprocess.PIPE)
    odd = flags if "again" in str(flags) else usual + flags
    with (
        start([*host, *usual, "--host-rank=0", "--", "true"], env=environment) as first,
        start([*host, *odd, "--host-rank=1", "--", "true"], env=environment | variables) as second,
    ):
        for process, other in [(first, 1), (second, 0)]:
            errors = process.communicate(timeout=30)[1]
            assert process.returncode == 1
            assert f"cannot work with host {other}" in errors
            assert complaint in errors


def test_a_host_that_cannot_start_tells_the_others(numbered_folder, tmp_path):
    host = ["graphfeed", "host", f"--hosts={jobs.loopback_hosts(2)}", "--num-trainers=1"]
    with (
        processes.started(
            [*host, "--host-rank=0", f"--part-config={numbered_folder}", "true"],
            stderr=subprocess.PIPE,
        ) as first,
        processes.started(
            [*host, "--host-rank=1", f"--part-config={tmp_path}/none", "true"]
        ) as second,
    ):
        assert "cannot work with host 1 (127.0.0.1): " in (
            errors := first.communicate(timeout=30)[1]
        )
        assert "it does not exist" in errors
        assert (first.returncode, second.wait(30)) == (1, 1)


def test_ctrl_c_reaches_every_trainer_as_itself(launch_command):
    script = python_command("""
        import time
        try:
            print("running")
            time.sleep(600)
        except KeyboardInterrupt:
            print("saved")
    """)
    with processes.started(launch_command("--", *script, hosts=2)) as launcher:
        assert [launcher.stdout.readline().split()[-1] for _ in range(2)] == ["running"] * 2
        launcher.send_signal(signal.SIGINT)
        assert jobs.lines_by_rank(launcher.stdout.read()) == {0: ["saved"], 1: ["saved"]}


def test_ctrl_c_works_while_nobody_reads_the_output(launch_command):
    with processes.started(launch_command("--stop-timeout=0", "--", "yes")) as launcher:
        launcher.stdout.readline()
        own = psutil.Process(launcher.pid).children(recursive=True)
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(30) == 130
        processes.wait_until(lambda: all(map(processes.is_gone, own)))


def test_a_script_may_be_named_alone_or_in_one_string(launch, tmp_path):
    (tmp_path / "train.py").write_text("import sys; print(*sys.argv[1:])")
    for command in (["train.py", "--cf", "x"], ["train.py --cf x"]):
        assert jobs.lines_by_rank(launch(*command).stdout) == {0: ["--cf x"]}


def test_a_host_that_never_comes_is_named(numbered_folder):
    flags = [
        f"--part-config={numbered_folder}",
        f"--hosts={jobs.loopback_hosts(2)}",
        "--num-trainers=1",
    ]
    done = processes.graphfeed("host", *flags, "--host-rank=0", "--start-timeout=1", "--", "true")
    assert done.returncode == 1
    assert "cannot work with host 1" in done.stderr


def test_a_dry_run_starts_nothing(launch, tmp_path):
    done = launch("--dry-run", "--num-samplers=3", "--", "touch", "it ran", hosts=2, trainers=2)
    assert "command touch 'it ran'" in done.stdout
    assert "6 samplers, ranks 2 to 3\n  partitions 2, 3\n" in done.stdout
    assert "does not exist" in launch("--dry-run", "true", folder="none").stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "lists no host"),
        ("127.0.0.1 1 2", 'line 1: "127.0.0.1 1 2" is not HOST'),
        ("127.0.0.1\n\n127.0.0.1:30050", "line 3: 127.0.0.1:30050 is listed twice"),
        ("127.0.0.1:99999", "is not HOST"),
        ("-V", "is not HOST"),
    ],
)
def test_a_bad_host_file_is_refused_with_its_line(launch, tmp_path, text, complaint):
    (tmp_path / "hosts").write_text(text)
    done = launch("--ip-config=hosts", "--dry-run", "--", "true")
    assert done.returncode == 1
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ([], 1, "no command"),
        (["echo hello", "--dry-run"], 1, "put flags before it"),
        (["--num-smaplers=2", "true"], 1, 'no flag "--num-smaplers=2"'),
        (["--", "no-such-program"], 127, "cannot start no-such-program"),
        (["--workspace=nowhere", "--", "true"], 1, "cannot enter the workspace"),
    ],
)
def test_a_bad_command_line_is_refused(launch, words, status, complaint):
    done = launch(*words)
    assert done.returncode == status
    assert complaint in done.stderr


def test_facebook_pages_on_four_hosts(launch, tmp_path):
    gf.partition(
        tmp_path / "parts",
        **graphs.public_graph("facebook_pages"),
        parts=4,
        train_mask="train_mask",
    )
    example = [*jobs.DATA_PARALLEL, "--classes=4", "--epochs=3", "--batch-size=128"]
    done = launch("--", *example, hosts=4, folder="parts")
    assert jobs.check_equal_weights(done.stdout, 4) >= 0.93
