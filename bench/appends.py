"""What appending costs: beside partitioning again, to a running job, and to later sampling."""

import contextlib
import functools
import itertools
import os
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

import graphfeed as gf
from bench import append_workload, disk_workload, manifests, time_disk, workload
from bench.append_workload import APPENDS, PARTS, WIDE_APPENDS, GrowingFolder
from bench.comparison import Result, compare, describe

# Each partitioning writes every feature row, so more would take minutes.
MOST_PARTITIONINGS = 3
SWITCHES = WIDE_APPENDS - MOST_PARTITIONINGS
BATCHES = 150
SECONDS_BETWEEN_REQUESTS = 0.002
MOST_REQUESTS = 500_000


def _ms_since(start: float) -> float:
    return 1e3 * (time.perf_counter() - start)


def _median(results: list[Result]) -> float:
    return statistics.median(result["ms"] for result in results)


def _batches(loader: gf.Loader[gf.Batch], count: int) -> Iterator[gf.Batch]:
    return itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count)


def _feature_pieces(folder: Path, version: int) -> set[manifests.Piece]:
    return {
        piece
        for part in range(PARTS)
        for piece in manifests.pieces_of(folder, part, "nodes0.feature0", version)
    }


def _time_append(folder: GrowingFolder) -> Result:
    """Time an append to a freshly partitioned folder."""
    os.sync()
    start = time.perf_counter()
    summary = folder.append()
    ms = _ms_since(start)
    pieces = _feature_pieces(folder.path, summary.version) - _feature_pieces(folder.path, 1)
    written = sum(piece.bytes for piece in pieces)
    new = workload.load(folder.data, folder.feature, mapped=True)[: summary.new_nodes].nbytes
    return {"ms": ms, "bytes of feature rows": written, "of them old": written - new}


def _time_partitioning(folder: GrowingFolder) -> Result:
    """Time partitioning again. The result replaces the folder, for the next round's append."""
    assignment = append_workload.assignment_in(folder.path)
    shutil.rmtree(folder.path)
    os.sync()
    start = time.perf_counter()
    folder.partition(folder.path, assignment)
    ms, written = _ms_since(start), sum(each.bytes for each in _feature_pieces(folder.path, 1))
    return {"ms": ms, "bytes of feature rows": written}


def compare_with_partitioning(folder: GrowingFolder, rounds: int) -> float:
    """Return the time of an append."""
    print(f"\nAdding 1% of the nodes and edges to {PARTS} partitions", flush=True)
    appends, partitionings = [], []
    for _ in range(min(rounds, MOST_PARTITIONINGS)):
        appends.append(_time_append(folder))
        partitionings.append(_time_partitioning(folder))
    print(f"{describe('append', appends)}  {_median(partitionings) / _median(appends):.2f}x")
    print(describe("partition, from an assignment", partitionings), flush=True)
    return _median(appends)


def _send_requests(graph: gf.Graph, stop: threading.Event) -> tuple[list[float], list[gf.Error]]:
    """Return each request's time, which includes any change of sampler, and the failures."""
    rng, version, failures = np.random.default_rng(3), 0, []
    times: list[float] = []
    with contextlib.ExitStack() as stack:
        while len(times) < MOST_REQUESTS and not stop.wait(SECONDS_BETWEEN_REQUESTS):
            start = time.perf_counter()
            try:
                if (newest := graph.version) != version:
                    stack.close()
                    nodes = graph.num_nodes()
                    sampler = graph.sampler(fanouts=disk_workload.FANOUTS, features=["wide"])
                    stack.enter_context(sampler)
                    version = newest
                sampler.sample(rng.integers(nodes, size=4))
            except gf.Error as error:
                failures.append(error)
            times.append(_ms_since(start))
    return times, failures


def _time_switches(graph: gf.Graph, folder: GrowingFolder) -> dict[str, list[Result]]:
    seeds = workload.train_ids(folder.data)

    def register() -> gf.Loader[gf.Batch]:
        return time_disk.register(graph, seeds[seeds < graph.num_nodes()], features=["wide"])

    loader, marks = register(), []
    for _ in range(SWITCHES):
        for _ in _batches(loader, BATCHES // 3):
            pass
        start = time.perf_counter()
        version = folder.append().version
        appended = time.perf_counter()
        if graph.refresh() != version:
            raise SystemExit(f"refresh gave version {graph.version} after the append of {version}")
        refreshed = time.perf_counter()
        with loader:
            loader = register()
            registered = time.perf_counter()
            next(iter(loader))
            marks.append((start, appended, refreshed, registered, time.perf_counter()))
    append, refresh, registering, batch = 1e3 * np.diff(marks).T
    times = {
        "to the first batch": refresh + registering + batch,
        "  refresh": refresh,
        "  new loader": registering,
        "  its first batch": batch,
        "the append, beside the job": append,
    }
    return {name: [{"ms": ms} for ms in each] for name, each in times.items()}


def report_switching(folder: GrowingFolder, append_ms: float) -> None:
    """Report the time to switch versions.

    Its share is relative to an append on an idle machine, since the running job slows appends down.
    """
    print(f"\nFrom the end of an append to the new version, {SWITCHES} times", flush=True)
    stop = threading.Event()
    with gf.open(folder.path) as graph, ThreadPoolExecutor(1) as pool:
        requests = pool.submit(_send_requests, graph, stop)
        try:
            (name, whole), *others = _time_switches(graph, folder).items()
        finally:
            stop.set()
        times, failures = requests.result()
    print(f"{describe(name, whole)}  {_median(whole) / append_ms:.1%} of an append alone")
    for name, results in others:
        print(describe(name, results))
    answers = describe("a request meanwhile", [{"ms": ms} for ms in times])
    print(f"{answers}  {len(failures)} of {len(times):,} failed", flush=True)
    if failures:
        raise SystemExit(f"the first request to fail: {failures[0]}")


def _tensors(batch: gf.Batch) -> list[torch.Tensor]:
    return [batch.node_ids, *(hop.edge_index for hop in batch.hops), *batch.features.values()]


def _time_sampling(loader: gf.Loader[gf.Batch]) -> Result:
    def size_of(batch: gf.Batch) -> tuple[int, int]:
        return len(batch.node_ids), sum(hop.edge_index.size(1) for hop in batch.hops)

    # The first batches were prefetched while the other folder was being timed.
    return workload.time_batches(_batches(loader, BATCHES), size_of, skip=10)


def compare_sampling(folder: GrowingFolder, fresh_path: Path, rounds: int) -> None:
    for _ in range(APPENDS):
        folder.append()
        gf.prune(folder.path, keep=1)
    folder.partition(fresh_path, append_workload.assignment_in(folder.path))
    os.sync()
    seeds = workload.train_ids(folder.data)
    with gf.open(folder.path) as of_appended, gf.open(fresh_path) as of_fresh:
        for title, features in {"without features": [], "with features": [folder.feature]}.items():
            with (
                time_disk.register(of_appended, seeds, features=features) as appended,
                time_disk.register(of_fresh, seeds, features=features) as fresh,
            ):
                # This also warms both up.
                both = zip(_batches(appended, BATCHES), _batches(fresh, BATCHES), strict=True)
                if not all(all(map(torch.equal, *map(_tensors, pair))) for pair in both):
                    raise SystemExit("the appended folder's batches differ from the fresh one's")
                compare(
                    f"Sampling equal batches {title}, per batch",
                    {f"after {APPENDS} appends": functools.partial(_time_sampling, appended)},
                    {"a fresh folder": functools.partial(_time_sampling, fresh)},
                    # Many short rounds, since a difference of a few percent matters here.
                    3 * rounds,
                )


def report(usual_data: Path, nodes: int, rounds: int) -> None:
    data = append_workload.prepare(usual_data, nodes)
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        folder = GrowingFolder(data, Path(scratch, "appended"), "wide")
        report_switching(folder, compare_with_partitioning(folder, rounds))
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        folder = GrowingFolder(data, Path(scratch, "appended"), "feat")
        compare_sampling(folder, Path(scratch, "fresh"), rounds)
