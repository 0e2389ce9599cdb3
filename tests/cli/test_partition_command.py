"""`graphfeed partition`: the files it reads, and the folder it leaves."""

import contextlib
import os
import resource
import signal
import subprocess

import numpy as np
import psutil
import pytest

import graphfeed as gf
from support import graphs, processes
from support.partitioning import contents, partition, stored_edges
from support.processes import graphfeed

EDGES = np.array([[0, 1, 2], [1, 2, 4]])


@pytest.mark.parametrize(
    "text",
    [
        b"0,1\n1,2\n2,4",
        b"src,dst\n0,1\n1,2\n2,4\n",
        b"target,source\n1,0\n2,1\n4,2\n",
        b'\xef\xbb\xbf"from","to"\r\n"0", 1\r\n\r\n1 ,+2\r\n2,4\r\n\r\n',
        b"dst_id;src_id;\n1;0;\n;;\n2;1;\n4;2;\n",
        b"# dst,src\n1,0\n2,1\n# a remark\n4,2\n",
        b"0\t1\n1\t2\n2\t4\n",
        b"# a comment\r0,1\r1,2\r2,4\r",
    ],
)
def test_edges_from_csv(tmp_path, text):
    (tmp_path / "edges.csv").write_bytes(text)
    assert "3 edges" in partition(tmp_path, "--edges", "edges.csv").stdout
    assert stored_edges(tmp_path) == EDGES.tolist()


@pytest.mark.parametrize("array", [EDGES, EDGES.T, EDGES.T.copy(), EDGES.astype(">u2")])
def test_edges_from_npy(tmp_path, array):
    np.save(tmp_path / "edges.npy", array)
    assert partition(tmp_path, "--edges", "edges.npy").returncode == 0
    assert stored_edges(tmp_path) == EDGES.tolist()


def test_features_ids_and_an_assignment_from_files(tmp_path):
    cube = np.arange(4 * 2 * 3, dtype=np.float64).reshape(4, 2, 3)
    arrays = {
        "src": EDGES[0],
        "dst": EDGES[1],
        "ids": [4, 2, 1, 0],
        "cube": np.asfortranarray(cube),
        "to": [1, 1, 0, 1],
    }
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    (tmp_path / "x.csv").write_text("a,b\n1,2\n3,4.5\n-1e3,nan\n0,0\n")
    (tmp_path / "mask.csv").write_text("True\nFalse\nfalse\nTRUE\n")
    (tmp_path / "w.csv").write_text("weight\n7\n8\n9\n")
    done = partition(
        tmp_path,
        "--src=src.npy",
        "--dst=dst.npy",
        "--node-ids=ids.npy",
        "--assignment=to.npy",
        "--undirected",
        "--node-feature",
        "cube=cube.npy",
        "--node-feature",
        "x=x.csv",
        "--node-feature",
        "mask=mask.csv",
        "--edge-feature",
        "w=w.csv",
    )
    assert '"cube" float64[2][3], "x" float32[2], "mask" bool' in done.stdout
    assert "66.7% of edges cut" in done.stdout
    with gf.open(tmp_path / "parts") as graph:
        assert graph.node_feature("cube")[arrays["ids"]].tolist() == cube.tolist()
        assert graph.node_feature("x")[[4, 2]].tolist() == [[1, 2], [3, 4.5]]
        assert graph.node_feature("mask")[[0, 1, 2, 4]].tolist() == [True, False, False, True]
        assert graph.edge_feature("w")[range(6)].tolist() == [7, 8, 9] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0,1\n1,x\n", 'line 2: "x" is not a 64-bit integer'),
        (b"0,1\n1.5,2\n", 'line 2: "1.5" is not'),
        (b"0,1\n2\n", "line 2: it has 1 columns, and the table has 2"),
        (b"0,1\n2,\n", "line 2: a value is missing"),
        (b"0,one\n1,2\n", 'line 1: "one" is not'),
        (b"0,99999999999999999999\n", "not a 64-bit integer"),
        (b"0:1\n", "if it has more, give --separator"),
        (b"0,1\n#N/A,2\n", 'line 2: "#N/A" is not'),
        (b"src,dst\n#DIV/0!,1\n1,2\n", 'line 2: "#DIV/0!" is not'),
        (b"0\n1\n", "two columns"),
        (b"", "it is empty"),
        (b"\x1f\x8b\x08\x00", "gzip data is cut short"),
        (b"\xfd7zXZ\x00\x00", "if it is compressed"),
        (b"\x93NUMPY\x01\x00\xff\xff{'descr'", "header is cut short"),
        (np.eye(2, dtype=int), "could be rows or columns"),
        (np.zeros(3, dtype=int), "(2, E) or (E, 2)"),
        (np.array([["a", "b", "c"]] * 2), 'dtype "<U1" is not supported'),
        (np.array([[None] * 3] * 2), 'dtype "|O" is not supported'),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, message):
    path = tmp_path / "bad.npy"
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    done = partition(tmp_path, "--edges", path.name)
    assert done.returncode == 1
    assert '"bad.npy"' in done.stderr
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_truncated_npy_and_an_index_column_are_refused(tmp_path):
    np.save(tmp_path / "edges.npy", EDGES)
    (tmp_path / "x.csv").write_text(",a\n0,5\n")
    assert (
        "looks like an index"
        in partition(tmp_path, "--edges=edges.npy", "--node-feature=x=x.csv").stderr
    )
    os.truncate(tmp_path / "edges.npy", (tmp_path / "edges.npy").stat().st_size - 8)
    assert (
        "40 bytes of data, and its header calls for 48"
        in partition(tmp_path, "--edges=edges.npy").stderr
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n1\n2\n3\n4\n5\n", "could be a header of column numbers"),
        ("0,1,2\n" + "4,4,4\n" * 5, "could be a header or a row"),
        ("nid,a\n" + "4,4\n" * 5, '4 is at both line 2 of "x.csv" and line 3'),
        ("".join(f"{7 - row},0.5\n" for row in range(8)), "column 1 looks like an index"),
        ("0.5\n9007199254740993\n1\n1\n1\n", "no float can hold 9007199254740993"),
        ("1,2\n,\n" + "4,4\n" * 4, "line 2: a value is missing"),
    ],
)
def test_a_feature_file_that_could_be_misread_is_refused(tmp_path, text, message):
    np.save(tmp_path / "edges.npy", EDGES)
    (tmp_path / "x.csv").write_text(text)
    assert message in partition(tmp_path, "--edges=edges.npy", "--node-feature=x=x.csv").stderr


def test_only_a_partition_folder_is_replaced(tmp_path):
    np.save(tmp_path / "edges.npy", EDGES)
    gf.partition(tmp_path / "parts", **graphs.numbered(), parts=3)
    with gf.open(tmp_path / "parts") as old:
        expected = graphs.digests(graphs.numbered_loader(old))
        assert partition(tmp_path, "--edges=edges.npy").returncode == 0
        assert graphs.digests(graphs.numbered_loader(old)) == expected
    assert stored_edges(tmp_path) == EDGES.tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edges.npy", "parts"]

    (tmp_path / "parts/part0/notes.txt").write_text("mine")
    before = contents(tmp_path)
    assert 'it holds "part0/notes.txt"' in partition(tmp_path, "--edges=edges.npy").stderr
    assert contents(tmp_path) == before


@pytest.fixture
def large_job(tmp_path):
    """A folder with large input, and an old partition folder that must survive."""
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).integers(200_000, size=(2, 4_000_000)))
    gf.partition(tmp_path / "parts", edges=EDGES)
    return tmp_path


def test_a_failed_write_leaves_the_old_folder(large_job):
    before = contents(large_job)
    done = partition(
        large_job,
        "--edges=edges.npy",
        "--method=random",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22)),
    )
    assert "cannot write" in done.stderr
    assert "File too large" in done.stderr
    assert contents(large_job) == before


def is_writing(pid, folder):
    with contextlib.suppress(FileNotFoundError):
        links = [os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")]
        return any(link.startswith(f"{folder}/#") for link in links)
    return False


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_leaves_the_old_folder(large_job):
    script = """
        mount -t tmpfs -o size=24m tmpfs disk || exit 77
        cp -r parts disk
        graphfeed partition --edges edges.npy --parts 2 --method random --out disk/parts
        diff -r parts disk/parts && ls -A disk
    """
    (large_job / "disk").mkdir()
    command = ["unshare", "--mount", "sh", "-c", script]
    done = subprocess.run(command, cwd=large_job, capture_output=True, text=True, check=False)
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip(f"a small disk cannot be mounted: {done.stderr}")
    assert "No space left on device" in done.stderr
    assert done.returncode == 0
    assert done.stdout.endswith("\nparts\n")
    assert "staging" not in done.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("through", ["command", "python"])
def test_an_interrupted_run_leaves_the_old_folder_and_nothing_else(large_job, through, ending):
    code = "import numpy, graphfeed; graphfeed.partition('parts', edges=numpy.load('edges.npy'))"
    commands = {
        "command": ["graphfeed", "partition", "--edges=edges.npy", "--parts=1", "--out=parts"],
        "python": processes.python_command(code),
    }
    before = contents(large_job)
    with processes.started(commands[through], cwd=large_job) as job:
        processes.wait_until(lambda: is_writing(job.pid, large_job), timeout=120)
        job.send_signal(ending)
        assert job.wait(60) == -ending
    assert contents(large_job) == before


def test_sigterm_during_metis_ends_it_cleanly(large_job):
    before = contents(large_job)
    command = ["graphfeed", "partition", "--edges=edges.npy", "--parts=64", "--out=parts"]
    with processes.started(command, cwd=large_job) as job:
        processes.wait_until(psutil.Process(job.pid).children, timeout=120)
        (metis,) = psutil.Process(job.pid).children()
        job.terminate()
        assert job.wait(60) == -signal.SIGTERM
    processes.wait_until(lambda: processes.is_gone(metis))
    assert contents(large_job) == before


def test_what_a_killed_run_had_to_name_is_swept_by_the_next(large_job):
    few_descriptors = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))}
    command = [
        "graphfeed",
        "partition",
        "--edges=edges.npy",
        "--parts=8",
        "--method=random",
        "--out=parts",
    ]
    with processes.started(command, cwd=large_job, **few_descriptors) as job:
        processes.wait_until(lambda: list(large_job.glob(".parts*")))
        psutil.Process(job.pid).kill()
    assert stored_edges(large_job) == EDGES.tolist()
    assert graphfeed(*command[1:], cwd=large_job, **few_descriptors).returncode == 0
    assert sorted(path.name for path in large_job.iterdir()) == ["edges.npy", "parts"]
    assert graphfeed("verify", large_job / "parts").returncode == 0
