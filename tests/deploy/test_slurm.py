"""The Slurm script, on a real Slurm whose nodes are network namespaces."""

import contextlib
import os
import socket
import subprocess

import pytest

from support import jobs, processes

pytestmark = pytest.mark.skipif(
    "GRAPHFEED_KUBERNETES_TOOLS" not in os.environ, reason="run ./dev test --deploy"
)

CONFIGURATION = """
ClusterName=test
SlurmctldHost={controller}({addresses[0]})
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=node0 NodeAddr={addresses[0]} CPUs=1
NodeName=node1 NodeAddr={addresses[1]} CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(namespaces, tmp_path):
    """Runs one of Slurm's commands."""
    with namespaces(2) as hosts, contextlib.ExitStack() as stack:
        controller = socket.gethostname().split(".")[0]
        settings = CONFIGURATION.format(
            controller=controller, addresses=hosts.addresses, folder=tmp_path
        )
        (tmp_path / "slurm.conf").write_text(settings)
        # Version 2 would want the machine's own control groups. This one is loaded and left idle.
        (tmp_path / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        names = "".join(f"{address} node{rank}\n" for rank, address in enumerate(hosts.addresses))
        (tmp_path / "hosts").write_text(f"127.0.0.1 localhost {controller}\n{names}")
        environment = jobs.environment() | {"SLURM_CONF": str(tmp_path / "slurm.conf")}
        named = jobs.with_names(tmp_path / "hosts")

        def start(rank, *command):
            log = stack.enter_context(open(tmp_path / f"{command[0]}{rank}.log", "w"))
            on_host = hosts.on(rank, *named, *command)
            stack.enter_context(processes.started(on_host, env=environment, stdout=log, stderr=log))

        def run(*command):
            on_host = hosts.on(0, *named, *command)
            return subprocess.run(
                on_host, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300
            )

        subprocess.run(["mungekey", f"--keyfile={tmp_path}/munge.key"], check=True)
        files = [f"--{kind}-file={tmp_path}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start(0, "munged", "--foreground", "--force", f"--socket={tmp_path}/munge.socket", *files)
        processes.wait_until((tmp_path / "munge.socket").exists)
        start(0, "slurmctld", "-D")
        for rank in range(2):
            start(rank, "slurmd", "-D", "-N", f"node{rank}")
        processes.wait_until(lambda: run("sinfo", "-hN", "-o%t").stdout.split() == ["idle"] * 2, 90)
        yield run


def test_a_job_trains_and_a_failure_is_its_status(slurm, learnable_folder, tmp_path):
    submit = [
        "sbatch",
        "--wait",
        "--nodes=2",
        "--output=job.log",
        jobs.ROOT / "deploy/slurm/train.sbatch",
    ]
    submit += [f"--part-config={learnable_folder}", "--num-trainers=1", "--"]
    done = slurm(*submit, *jobs.DATA_PARALLEL, "--classes=4", "--epochs=5")
    output = (tmp_path / "job.log").read_text()
    assert done.returncode == 0, output
    assert jobs.check_equal_weights(output, 2) > 0.85

    failed = slurm(*submit, "bash", "-c", "[ $RANK = 0 ] || exit 7; sleep 600")
    assert failed.returncode == 7
    assert "host 1 (node1): rank 1 exited with status 7" in (tmp_path / "job.log").read_text()
