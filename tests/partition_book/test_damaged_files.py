"""Partition files that are damaged, before or while they are served."""

import os
import shutil

import pytest

import graphfeed as gf
from support import folders, processes
from support.graphs import numbered_loader

FEATURE = "part2/nodes0.feature0"


@pytest.fixture(params=[1, 2], ids="format {}".format)
def folder(numbered_folder, tmp_path, request):
    copy = shutil.copytree(numbered_folder, tmp_path / "parts")
    if request.param == 1:
        folders.rewrite_in_format_1(copy)
    return copy


@pytest.mark.parametrize("servers", [1, 4])
@pytest.mark.parametrize("name", ["part2/edges0.sources", "part2/edges0.offsets"])
def test_a_damaged_array_fails_the_batch_and_is_named(folder, name, servers):
    folders.overwrite(folder, name, b"\xee" * len(folders.read_array(folder, name, "u1")))
    named = f'step 0: .*{name}(.bin| in ".*/part2/edges.bin)" is damaged'
    with gf.open(folder, servers=servers) as graph:
        with pytest.raises(gf.DamagedDataError, match=named):
            next(iter(numbered_loader(graph)))
        assert len(list(numbered_loader(graph, fanouts=[]))) == 40


@pytest.mark.parametrize("servers", [1, 4])
@pytest.mark.parametrize(
    ("name", "keep"),
    [
        (FEATURE, slice(0)),
        (FEATURE, slice(5000)),
        (FEATURE, slice(-1)),
        ("part2/edges0.sources", slice(100)),
        ("part2/edges0.offsets", slice(100)),
        ("nodes0.ids", slice(0)),
    ],
)
def test_a_file_cut_short_while_in_use_is_named_and_no_process_dies(folder, name, keep, servers):
    with gf.open(folder, servers=servers) as graph:
        loader = numbered_loader(graph)
        list(loader)
        family = processes.servers() + processes.samplers()
        path = folders.file_of(folder, name)
        os.truncate(path, len(path.read_bytes()[keep]))
        for use in (lambda: list(loader), lambda: graph.node_feature("feat")[:]):
            with pytest.raises(gf.DamagedDataError, match=f'{path}" is damaged: it was cut short'):
                use()
        assert not any(map(processes.is_gone, family))
        assert processes.status(graph.address)["sampler_restarts"] == 0


def test_verify_finds_a_changed_feature_before_any_batch(folder):
    gf.open(folder, verify=True, servers=2).close()
    with folders.file_of(folder, FEATURE).open("r+b") as file:
        file.write(b"\x01")
    with pytest.raises(gf.DamagedDataError, match=f'{FEATURE}.bin" is damaged: its checksum'):
        gf.open(folder, verify=True, servers=2)
