import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import jobs

pytestmark = pytest.mark.long

SEEDS = 80


def train(folder, devices, *flags):
    """Gives each rank's steps, as (epoch, input IDs, nodes, labels), and its weights."""
    command = [
        sys.executable,
        Path(__file__).with_name("lightning_job.py"),
        folder,
        f"--devices={devices}",
        *flags,
    ]
    environment = jobs.environment() | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return zip(
        *(json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(devices)),
        strict=True,
    )


def of_epoch(steps, epoch):
    return [step for step in steps if step[0] == epoch]


def seeds_of(steps):
    return [seed for step in steps for seed in step[1]]


@pytest.mark.parametrize(("devices", "flags"), [(1, []), (2, ["--in-hook"]), (2, ["--links"])])
def test_ranks_share_the_seeds_and_resume_at_the_right_batch(tmp_path, devices, flags):
    by_rank, weights = train(tmp_path / "whole", devices, *flags)
    assert len(set(weights)) == 1
    orders = [
        [seed for steps in by_rank for seed in seeds_of(of_epoch(steps, epoch))]
        for epoch in range(3)
    ]
    assert all(sorted(order) == list(range(SEEDS)) for order in orders)
    assert orders[0] != orders[1]
    if "--links" in flags:
        assert all(
            labels == [seed % 2 + 1 for seed in seeds] + [0] * 8
            for _, seeds, _, labels in by_rank[1]
        )

    per_epoch = SEEDS // 8 // devices
    for done in [per_epoch + 2, 2 * per_epoch][: 2 if "--in-hook" in flags else 1]:
        checkpoint = tmp_path / "whole" / f"step={done}.ckpt"
        resumed, _ = train(tmp_path / f"from{done}", devices, *flags, f"--resume={checkpoint}")
        for steps, again in zip(by_rank, resumed, strict=True):
            assert of_epoch(again, 1) == steps[done : 2 * per_epoch]
            assert len(again) == len(steps) - done
        assert sorted(seed for steps in resumed for seed in seeds_of(of_epoch(steps, 2))) == list(
            range(SEEDS)
        )


def test_an_epoch_that_lightning_cut_short_is_not_resumed(tmp_path):
    train(tmp_path / "whole", 1, "--limit=7")
    (steps,), _ = train(tmp_path / "rest", 1, "--limit=7", f"--resume={tmp_path}/whole/step=7.ckpt")
    assert [step[0] for step in steps] == [1] * 7 + [2] * 7
