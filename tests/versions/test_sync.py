"""What `graphfeed sync` makes of the folder that a host already has."""

import shutil

import pytest

import graphfeed as gf
from support import graphs, processes
from support.growing import loader_of
from support.partitioning import contents

pytestmark = pytest.mark.skipif(not shutil.which("rsync"), reason="it needs rsync")


def sync(source, copy):
    return processes.graphfeed("sync", source, "--hosts=127.0.0.1", "--to", copy)


def test_a_host_that_has_missed_pruned_versions_catches_up_while_it_serves(growing, tmp_path):
    copy = tmp_path / "not/yet/there"
    assert sync(growing.path, copy).returncode == 0
    with gf.open(copy) as graph:
        old = loader_of(graph)
        for _ in range(3):
            growing.append()
        gf.prune(growing.path, keep=1)
        assert sync(growing.path, copy).returncode == 0
        assert graph.refresh() == 4
        assert graphs.digests(loader_of(graph)) == growing.expected(4)
        assert graphs.digests(old) == growing.expected(1)


@pytest.mark.parametrize("change", ["partitioned again", "appended to apart", "ahead"])
def test_a_folder_that_is_no_earlier_version_is_left_alone(growing, tmp_path, change):
    copy = shutil.copytree(growing.path, tmp_path / "copy")
    if change == "partitioned again":
        gf.partition(copy, **graphs.numbered(), parts=4, method="random", seed=1)
    else:
        gf.append(copy, edges=([0], [1]))
    if change == "appended to apart":
        growing.append()
    before = contents(copy)
    done = sync(growing.path, copy)
    assert done.returncode == 1
    assert "is not a version of this folder" in done.stderr
    assert contents(copy) == before
