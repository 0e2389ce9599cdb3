"""Where clients may have a standing server read and write."""

import shutil

import pytest

import graphfeed as gf
from support import jobs, processes

OUTSIDE = "leads outside the server's --file-root"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").mkdir()
    return tmp_path / "root"


@pytest.fixture
def confined(numbered_folder, root):
    flags = [f"--file-root={root}", f"--file-root={root.parent / 'second'}"]
    with (
        jobs.standing_servers([numbered_folder] * 2, *flags) as cluster,
        gf.connect(cluster.addresses[1]) as graph,
    ):
        graph.table("rows", 2)[:] = 3
        yield graph


def test_paths_within_the_roots_work(confined, root):
    (root / "real").mkdir()
    (root / "link").symlink_to("real")
    for folder in (root / "a/b", root / "link/c", root / "real/../d", root.parent / "second"):
        confined.save_tables(folder)
        confined.load_tables(folder)
        confined.table("rows").export(folder / "rows.npy")
        assert (folder / "rows.ids.npy").exists()


@pytest.mark.parametrize(
    "path",
    [
        "../outside/x",
        "../root-other/x",
        "out/x",
        "broken/x",
        "new/../out/x",
        "../outside/new/../../root/x",
    ],
)
def test_no_call_reaches_outside(confined, root, path):
    (root / "out").symlink_to("../outside")
    (root / "broken").symlink_to("../outside/absent")
    before = sorted(root.parent.rglob("*"))
    for call in (
        lambda: confined.save_tables(root / path),
        lambda: confined.load_tables(root / path),
        lambda: confined.save(root / path, {}),
        lambda: confined.resume(root / path, {}),
        lambda: confined.table("rows").export(root / f"{path}.npy"),
    ):
        with pytest.raises(
            gf.InvalidArgumentError, match=f'{OUTSIDE}; use a path within "{root}/"'
        ):
            call()
    assert sorted(root.parent.rglob("*")) == before


@pytest.mark.parametrize(
    "linked", ["tables.json", "graphfeed-save-*", "*/*.rows.bin", "*/state.bin"]
)
def test_a_checkpoint_is_not_read_through_a_link(confined, root, linked):
    confined.save_tables(root / "saved", state=1)
    path = max((root / "saved").glob(linked))
    path.symlink_to(shutil.move(path, root.parent / "outside"))
    with pytest.raises(gf.InvalidArgumentError, match=OUTSIDE):
        confined.load_tables(root / "saved")


def test_an_export_does_not_replace_a_link_that_leads_in(confined, root):
    (root / "rows.npy").touch()
    link = root.parent / "outside/rows.npy"
    link.symlink_to(root / "rows.npy")
    with pytest.raises(gf.InvalidArgumentError, match=OUTSIDE):
        confined.table("rows").export(link)
    assert link.is_symlink()


def test_a_standing_server_without_a_root_says_so(numbered_folder, root):
    for flags, warns in (([], True), ([f"--file-root={root}"], False)):
        with processes.served_by_hand(numbered_folder, *flags) as (server, address):
            processes.status(address)
            server.terminate()
            assert ("pass --file-root" in server.stderr.read()) == warns


def test_nothing_is_exported_into_a_partition_folder(numbered, numbered_folder, tmp_path):
    (tmp_path / "link").symlink_to(numbered_folder)
    for folder in (numbered_folder, numbered_folder / "new", tmp_path / "link"):
        with pytest.raises(gf.InvalidArgumentError, match="will not export within the partition"):
            numbered.table("rows", 1).export(folder / "rows.npy")
    assert not (numbered_folder / "new").exists()
