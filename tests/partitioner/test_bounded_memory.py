"""The memory bound, and the method that keeps to it."""

import os
import pty
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import graphfeed as gf
import synthetic_graph
from bench.peak_memory import measure
from support import graphs, processes
from support.partitioning import fingerprint, refusal, succeed

BOUND = 128 * 2**20


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its edges, and each of its features, are too large for the bound's buffers."""
    folder = tmp_path_factory.mktemp("large")
    made = synthetic_graph.generate(200_000, degree=50, width=200, classes=12, signal=0)
    arrays = {"src": made.src, "dst": made.dst, "x": made.feat, "w": np.arange(len(made.src))}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return folder, arrays


def test_the_bound_holds_and_changes_no_byte(large, tmp_path):
    folder, arrays = large
    assert sum(array.nbytes for array in arrays.values()) > 2.9 * BOUND
    files = [f"--{end}={folder}/{end}.npy" for end in ("src", "dst")]
    files += [f"--node-feature=x={folder}/x.npy", f"--edge-feature=w={folder}/w.npy"]
    command = ["graphfeed", "partition", "--parts=4", f"--memory={BOUND}"]
    bounded = measure(*command, *files, "--out", tmp_path / "bounded")
    assert "method: stream, because METIS may need" in bounded.output
    assert bounded.peak_bytes <= BOUND
    assert measure(*command, tmp_path / "bounded", "--out", tmp_path / "again").peak_bytes <= BOUND
    succeed(tmp_path, *files, "--method=stream", "--memory=2G", parts=4)
    assert fingerprint(tmp_path / "bounded") == fingerprint(tmp_path / "parts")
    assert fingerprint(tmp_path / "again") == fingerprint(tmp_path / "parts")

    ids = np.random.default_rng(0).integers(len(arrays["w"]), size=50_000)
    with gf.open(tmp_path / "bounded") as graph:
        assert np.array_equal(graph.find_edges(ids), [arrays["src"][ids], arrays["dst"][ids]])
        assert np.array_equal(graph.edge_feature("w")[ids], ids)
        assert np.array_equal(graph.node_feature("x")[ids // 50], arrays["x"][ids // 50])


def test_text_keeps_to_the_bound_too(tmp_path):
    (tmp_path / "edges.txt").write_text(
        "".join(f"n{i} n{i * 7 % 9973}\n" for i in range(50_000)) * 100
    )
    command = ["graphfeed", "partition", "--parts=2", f"--memory={BOUND}", "--method=random"]
    done = measure(*command, "--edges", tmp_path / "edges.txt", "--out", tmp_path / "parts")
    assert "5000000 edges" in done.output
    assert done.peak_bytes <= BOUND


def write_lists(table, path):
    rows = pa.FixedSizeListArray.from_arrays(np.zeros(2000 * 20_000, np.float32), 20_000)
    pq.write_table(table[:2000].append_column("x", rows), path)


def write_wide(table, path):
    columns = {f"x{i}": table["w"][:150_000] for i in range(150)}
    pq.write_table(pa.table({end: table[end][:150_000] for end in ("src", "dst")} | columns), path)


@pytest.mark.parametrize(
    ("save", "flags"),
    [
        (lambda table, path: pq.write_table(table, path, row_group_size=len(table)), []),
        (pyarrow.feather.write_feather, []),
        (pq.write_table, ["--repeated=drop", "--dangling=drop", "--relation-column=kind"]),
        (write_lists, []),
        (write_wide, ["--features=x:x*"]),
    ],
    ids=["one row group", "Feather", "dropping and splitting", "long lists", "many columns"],
)
def test_tables_keep_to_the_bound(tmp_path, save, flags):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(50_000, size=(2, 5_000_000))
    table = pa.table({"src": src, "dst": dst, "w": rng.random(len(src)), "kind": src % 3})
    assert table.nbytes > BOUND
    save(table, tmp_path / "edges")
    command = [
        "graphfeed",
        "partition",
        "--parts=2",
        f"--memory={BOUND}",
        "--method=random",
        *flags,
    ]
    done = measure(*command, "--edges", tmp_path / "edges", "--out", tmp_path / "parts")
    assert done.peak_bytes <= BOUND


def test_a_frame_is_read_within_the_bound(tmp_path):
    code = f"""
        import sys, numpy as np, pandas as pd, pyarrow, graphfeed as gf
        def status(key):
            return next(int(line.split()[1]) for line in open("/proc/self/status") if key in line)
        ids = np.random.default_rng(0).integers(50_000, size=(12_000_000, 2))
        frame = pd.DataFrame(ids, columns=["src", "dst"], copy=False)
        before = status("VmRSS")
        gf.partition(sys.argv[1], edges=frame, memory={BOUND})
        print(1024 * (status("VmHWM") - before))
    """
    assert int(subprocess.check_output(processes.python_command(code, tmp_path))) <= BOUND


def test_a_record_batch_that_cannot_fit_is_refused(tmp_path):
    table = pa.table({end: np.zeros(10_000_000, int) for end in ("src", "dst")})
    pyarrow.feather.write_feather(table, tmp_path / "edges", chunksize=len(table))
    assert "no room for one page or record batch" in refusal(
        tmp_path, "--edges=edges", "--memory=128M"
    )


def test_what_cannot_fit_is_refused_with_the_figures(large, tmp_path):
    files = [f"--{end}={large[0]}/{end}.npy" for end in ("src", "dst")]
    for flags, message in [
        (
            ["--memory=128M", "--method=metis"],
            'the memory bound is 128.0 MiB; use the method "stream"',
        ),
        (["--memory=128M", "--num-nodes=50000000"], "(381.5 MiB) in the memory bound of 128.0 MiB"),
        (["--memory=1M"], "the memory bound is 1.0 MiB (valid: 128.0 MiB or more)"),
    ]:
        assert message in refusal(tmp_path, *files, *flags)


def test_progress_is_one_line_on_a_terminal(large, tmp_path):
    screen, terminal = pty.openpty()
    command = ["graphfeed", "partition", "--parts=2", "--out", tmp_path / "parts"]
    command += [f"--{end}={large[0]}/{end}.npy" for end in ("src", "dst")]
    with processes.started(command, stderr=terminal):
        os.close(terminal)
        drawn = b""
        while drawn.count(b"\x1b[K") < 3:
            drawn += os.read(screen, 4096)
    os.close(screen)
    assert drawn.startswith(b"\r[0s] ")
    assert b"\n" not in drawn


def imbalance(sizes):
    return max(sizes) / np.mean(sizes) - 1


def grid(side):
    ids = np.random.default_rng(0).permutation(side * side).reshape(side, side)
    return np.hstack(
        [[ids[1:].ravel(), ids[:-1].ravel()], [ids[:, 1:].ravel(), ids[:, :-1].ravel()]]
    )


def communities():
    made = synthetic_graph.generate(30_000, degree=20, width=1, classes=23, signal=0)
    return {"edges": (made.src, made.dst)}


@pytest.mark.parametrize(
    ("make", "parts", "most_over_metis"),
    [
        (communities, 4, 1.2),
        (communities, 32, 1.2),
        (lambda: {"edges": np.random.default_rng(0).integers(20_000, size=(2, 300_000))}, 64, 1.2),
        (
            lambda: {"edges": graphs.public_graph("facebook_pages")["edges"], "undirected": True},
            4,
            1.2,
        ),
        # Moving one node at a time cannot straighten a border, so a mesh is the worst case.
        (lambda: {"edges": grid(300), "undirected": True}, 4, 2),
    ],
)
def test_stream_cuts_about_as_well_as_metis(tmp_path, make, parts, most_over_metis):
    graph = make()
    stream, metis = (
        gf.partition(tmp_path, **graph, parts=parts, method=each) for each in ("stream", "metis")
    )
    assert stream.cut_edges <= most_over_metis * metis.cut_edges
    assert imbalance(stream.nodes) <= 0.05
    assert imbalance(stream.edges) <= 0.05


def test_stream_spreads_training_nodes_that_lie_together(tmp_path):
    made = synthetic_graph.generate(20_000, degree=16, width=1, classes=4, signal=0)
    train = (made.label == 0) & made.train_mask
    options = {"node_features": {"train": train}, "train_mask": "train", "method": "stream"}
    summary = gf.partition(tmp_path, edges=(made.src, made.dst), parts=4, **options)
    masks = [np.fromfile(tmp_path / f"part{part}/nodes0.feature0.bin", bool) for part in range(4)]
    assert imbalance([mask.sum() for mask in masks]) <= 0.05
    assert imbalance(summary.nodes) <= 0.05
    assert summary.cut_edges < 0.5 * len(made.src)


@pytest.mark.parametrize(
    "edges",
    [
        (np.arange(1, 100_000), np.zeros(99_999, int)),
        (np.zeros(300_000, int), np.ones(300_000, int)),
        (np.arange(10), np.arange(10)),
    ],
    ids=["star", "one pair many times", "loops alone"],
)
def test_stream_balances_nodes_whatever_the_edges(tmp_path, edges):
    summary = gf.partition(tmp_path, edges=edges, num_nodes=100_000, parts=4, method="stream")
    assert imbalance(summary.nodes) <= 0.05


@pytest.mark.parametrize("seed", range(4))
def test_stream_on_typed_graphs_depends_on_the_seed_alone(tmp_path, seed):
    graph = graphs.random_typed(seed) | {
        "undirected": seed % 2 == 1,
        "parts": 3,
        "method": "stream",
    }
    gf.partition(tmp_path / "one", **graph)
    gf.partition(tmp_path / "other", **graph, memory=BOUND)
    assert fingerprint(tmp_path / "one") == fingerprint(tmp_path / "other")
