"""What versions share, how they are listed, and what pruning frees."""

import json
import shutil

import pytest

import graphfeed as gf
from support.appending import change
from support.graph_model import EDGE, NODE
from support.model_checks import check_folder, check_lookups, verify
from support.partitioning import succeed
from support.random_changes import ChangingFolder


@pytest.fixture
def changing(tmp_path):
    return ChangingFolder(tmp_path / "parts", 0, parts=2)


def grow(changing, times=1):
    for _ in range(times):
        changing.append(changing.growth({NODE: 6}, {EDGE: 10}))


def arrays_in(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*.bin")}


def size_of(arrays):
    return sum(len(content) for _, content in arrays.values())


def test_old_files_are_untouched_and_no_old_row_of_a_node_is_written(changing):
    before = arrays_in(changing.folder)
    grow(changing)
    after = arrays_in(changing.folder)
    assert before.items() < after.items()
    new_rows = {path: after[path] for path in after.keys() - before if ".feature" in path.name}
    assert size_of(new_rows) == sum(rows.nbytes for rows in changing.node_rows(6).values())


def test_a_replacement_writes_only_that_feature_in_the_partitions_that_it_touches(changing):
    before = arrays_in(changing.folder)
    changing.append({"replace_node_features": {NODE: {"y": ([7], [1])}}})
    (path,) = arrays_in(changing.folder).keys() - before
    assert path.name == "nodes0.feature1.2.bin"


def test_versions_are_listed_and_pruning_frees_what_only_they_need(changing, tmp_path):
    folder = changing.folder
    grow(changing, 3)
    listed, size = gf.versions(folder), size_of(arrays_in(folder))
    assert [(each.version, each.nodes, each.edges, each.in_use) for each in listed] == [
        (1 + day, 60 + 6 * day, 200 + 10 * day, False) for day in range(4)
    ]
    assert len({each.graph_id for each in listed}) == 4
    assert sum(each.own_bytes for each in listed) == size
    assert json.loads(change(tmp_path, "versions", "--json")) == [
        vars(each) | {"written": each.written.strftime("%FT%TZ")} for each in listed
    ]
    assert [line.split()[0] for line in change(tmp_path, "versions").splitlines()[1:]] == [*"1234"]

    (folder / "notes.txt").write_text("mine")
    pruned = gf.prune(folder, keep=2)
    assert (pruned.removed, pruned.in_use) == ([1, 2], [])
    assert pruned.freed_bytes == listed[0].own_bytes + listed[1].own_bytes > 0
    assert gf.versions(folder) == listed[2:]
    assert "removed versions: 3;" in change(tmp_path, "prune", "--keep=1")
    assert size_of(arrays_in(folder)) == listed[-1].bytes
    assert (folder / "notes.txt").exists()
    verify(folder)
    check_folder(folder, changing.model)
    with pytest.raises(gf.InvalidArgumentError, match="version 2"):
        gf.open(folder, version=2)
    with pytest.raises(gf.InvalidArgumentError, match="keep is 0"):
        gf.prune(folder, keep=0)


def test_a_version_that_is_open_stays(changing, tmp_path):
    folder, first = changing.folder, ChangingFolder(tmp_path / "same", 0).model
    with gf.open(folder, servers=2, num_samplers=1) as graph:
        grow(changing, 2)
        assert [each.in_use for each in gf.versions(folder)] == [True, False, False]
        pruned = gf.prune(folder, keep=1)
        assert (pruned.removed, pruned.in_use) == ([2], [1])
        assert "kept, as they are in use: 1" in change(tmp_path, "prune", "--keep=1")
        check_lookups(graph, first)
        check_folder(folder, first, version=1)
    assert gf.prune(folder, keep=1).removed == [1]


def test_pruning_leaves_the_files_of_a_partition_whose_manifest_is_missing(changing, tmp_path):
    grow(changing, 2)
    listing = tmp_path / "parts/part1/part.3.json"
    listing.rename(tmp_path / "aside.json")
    assert gf.prune(tmp_path / "parts", keep=1).removed == [1, 2]
    (tmp_path / "aside.json").rename(listing)
    verify(tmp_path / "parts")


def test_what_a_copy_leaves_of_another_partitioning_is_no_version(changing, tmp_path):
    grow(changing, 2)
    copy = shutil.copytree(tmp_path / "parts", tmp_path / "copy")
    succeed(tmp_path, "parts")
    shutil.copytree(tmp_path / "parts", copy, dirs_exist_ok=True)
    assert [each.version for each in gf.versions(copy)] == [3]
    gf.prune(copy, keep=1)
    assert arrays_in(copy).keys() == {
        copy / path.relative_to(tmp_path / "parts") for path in arrays_in(tmp_path / "parts")
    }
    verify(copy)
