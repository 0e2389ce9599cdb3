"""Kills, full disks, damage and other writers."""

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest

import graphfeed as gf
from support import folders, processes
from support.appending import change, refused_change, stored_files
from support.model_checks import verify

FILES = ["--edges=edges.npy", "--node-feature=x=x.npy"]
APPEND = ["graphfeed", "append", "parts", *FILES]


@pytest.fixture
def job(tmp_path):
    """Many partitions make for many files, and so for time between the first and the last."""
    rng = np.random.default_rng(0)
    edges, x = rng.integers(4000, size=(2, 100_000)), rng.random((2000, 8), np.float32)
    gf.partition(
        tmp_path / "parts", edges=edges // 2, node_features={"x": x}, parts=16, method="random"
    )
    np.save(tmp_path / "edges", edges)
    np.save(tmp_path / "x", x)
    return tmp_path


def counts(job):
    return [(each.nodes, each.edges) for each in gf.versions(job / "parts")]


def is_writing(pid, parts):
    with contextlib.suppress(OSError):
        links = [os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")]
        return any(link.startswith(f"{parts}/#") for link in links)
    return False


MOMENTS = {
    "writing": is_writing,
    "naming": lambda _, parts: any(name.startswith(".") for name in os.listdir(parts)),
    "moving": lambda _, parts: (parts / "part7/part.2.json").exists(),
}


@pytest.mark.parametrize("has_come", MOMENTS.values(), ids=MOMENTS)
def test_a_kill_leaves_a_whole_version_and_the_next_append_works(job, has_come):
    parts = job / "parts"
    with processes.started(APPEND, cwd=job) as writer:
        # With no pause between looks, since the later moments are short.
        while not has_come(writer.pid, parts) and writer.poll() is None:
            pass
        writer.kill()
        assert writer.wait() in (0, -signal.SIGKILL)
    verify(parts)
    left = counts(job)
    assert left in ([(2000, 100_000)], [(2000, 100_000), (4000, 200_000)])
    change(job, "append", *FILES)
    verify(parts)
    assert counts(job) == [*left, (left[-1][0] + 2000, left[-1][1] + 100_000)]
    assert not list(parts.glob(".*"))


def test_what_a_kill_before_the_last_rename_leaves_is_ignored_and_then_removed(job):
    parts = job / "parts"
    change(job, "append", *FILES)
    shutil.copy(parts / "graph.1.json", parts / "graph.json")
    verify(parts)
    assert counts(job) == [(2000, 100_000)]
    assert gf.append(parts, remove_edges=[0]).version == 2
    verify(parts)
    sizes = [path.stat().st_size for path in parts.rglob("*.bin")]
    assert sum(sizes) == sum(each.own_bytes for each in gf.versions(parts))


def test_a_failed_write_makes_no_version(job):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "File too large" in refused_change(job, "append", *FILES, preexec_fn=limit)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_disk_that_fills_at_any_point_leaves_the_last_version(job):
    script = f"""
        mount -t tmpfs -o size=64m tmpfs disk || exit 77
        cp -r parts *.npy disk && cd disk
        size=$(du -sk . | cut -f1)
        until mount -o remount,size=$((size += 600))k . && {" ".join(APPEND)}; do
            diff -r -x writer.lock ../parts parts && [ $size -lt 30000 ] || exit 1
        done
        graphfeed verify parts
    """
    (job / "disk").mkdir()
    command = ["unshare", "--mount", "bash", "-c", script]
    done = subprocess.run(command, cwd=job, capture_output=True, text=True, check=False)
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip(f"a small disk cannot be mounted: {done.stderr}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stderr.count("No space left on device") > 3
    assert "version 2" in done.stdout


def test_appends_at_once_say_that_they_wait_and_all_arrive(job):
    with contextlib.ExitStack() as stack:
        with (job / "parts/writer.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            writers = [stack.enter_context(processes.started(APPEND, cwd=job)) for _ in range(3)]
            for writer in writers:
                assert "waiting for another command" in writer.stdout.readline()
            assert len(counts(job)) == 1
        assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    assert counts(job) == [(2000 * days, 100_000 * days) for days in range(1, 5)]
    verify(job / "parts")


def test_damage_is_never_copied_under_a_new_checksum(tmp_path):
    start, parts, ids = tmp_path / "start", tmp_path / "parts", np.arange(40)
    gf.partition(
        start,
        edges=(ids[:6], ids[3:9]),
        node_features={"x": ids},
        edge_features={"w": ids[:6]},
        out_edges=True,
        assignment=ids % 2,
        parts=2,
    )
    growth = {
        "edges": ([40, 41], [41, 40]),
        "node_features": {"x": [1, 2]},
        "edge_features": {"w": [1, 2]},
        "assignment": [0, 1],
        "replace_node_features": {"x": ([20, 21], [1, 2])},
    }
    # It copies none of the arrays by which its row is found.
    patch = {"replace_edge_features": {"w": ([0], [9])}}
    for name in folders.array_names(start):
        shutil.copytree(start, parts)
        content = folders.read_array(parts, name, "u1")
        content[0] ^= 1
        folders.overwrite(parts, name, content.tobytes())
        before = stored_files(parts)
        for arguments in [growth, patch][: 1 + name.endswith(("by_id", "id_set"))]:
            with pytest.raises(gf.DamagedDataError):
                gf.append(parts, **arguments)
        assert stored_files(parts) == before, name
        shutil.rmtree(parts)
