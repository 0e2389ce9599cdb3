"""Partition files that are damaged, before or while they are served."""

import os
import shutil

import pytest

import graphfeed as gf
from support import processes
from support.graphs import numbered_loader

FEATURE = "part2/nodes0.feature0.bin"


@pytest.fixture
def folder(numbered_folder, tmp_path):
    return shutil.copytree(numbered_folder, tmp_path / "parts")


@pytest.mark.parametrize("servers", [1, 4])
@pytest.mark.parametrize("name", ["edges0.sources.bin", "edges0.offsets.bin"])
def test_a_damaged_array_fails_the_batch_and_is_named(folder, name, servers):
    path = folder / "part2" / name
    path.write_bytes(b"\xee" * path.stat().st_size)
    with gf.open(folder, servers=servers) as graph:
        with pytest.raises(gf.DamagedDataError, match=f'step 0: .*part2/{name}" is damaged'):
            next(iter(numbered_loader(graph)))
        assert len(list(numbered_loader(graph, fanouts=[]))) == 40


@pytest.mark.parametrize("servers", [1, 4])
@pytest.mark.parametrize(
    ("name", "keep"),
    [
        (FEATURE, slice(0)),
        (FEATURE, slice(5000)),
        (FEATURE, slice(-1)),
        ("part2/edges0.sources.bin", slice(100)),
        ("part2/edges0.offsets.bin", slice(100)),
        ("nodes0.ids.bin", slice(0)),
    ],
)
def test_a_file_cut_short_while_in_use_is_named_and_no_process_dies(folder, name, keep, servers):
    with gf.open(folder, servers=servers) as graph:
        loader = numbered_loader(graph)
        list(loader)
        family = processes.servers() + processes.samplers()
        os.truncate(folder / name, len((folder / name).read_bytes()[keep]))
        for use in (lambda: list(loader), lambda: graph.node_feature("feat")[:]):
            with pytest.raises(gf.DamagedDataError, match=f'{name}" is damaged: it was cut short'):
                use()
        assert not any(map(processes.is_gone, family))
        assert processes.status(graph.address)["sampler_restarts"] == 0


def test_verify_finds_a_changed_feature_before_any_batch(folder):
    gf.open(folder, verify=True, servers=2).close()
    with (folder / FEATURE).open("r+b") as file:
        file.write(b"\x01")
    with pytest.raises(gf.DamagedDataError, match=f'{FEATURE}" is damaged: its checksum'):
        gf.open(folder, verify=True, servers=2)
