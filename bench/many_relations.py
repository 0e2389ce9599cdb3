"""What many relations cost: beside the same edges in a few, and beside PyG."""

import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import graphfeed as gf
from bench import relations_workload
from bench.comparison import Result, compare
from bench.systems import CORES, Setting

FEW, MANY = 10, 1000
NODES, EDGES = 15_000, 300_000
BATCHES = 200

PYG = [
    *(
        Setting("pyg_relations", f"PyG, {each} threads", threads=each)
        for each in sorted({1, CORES})
    ),
    Setting("pyg_relations", f"PyG, {CORES} workers", [f"--workers={CORES}"]),
]
USES: dict[str, Callable[[gf.TypedBatch], object]] = {
    "pulling only": lambda _: None,
    "reading every edge_index": lambda batch: [hop.edge_index for hop in batch.hops],
}


def _partition_evenly(folder: Path, relations: int) -> float:
    """Return the folder's size in MiB."""
    ends = np.random.default_rng(0).integers(NODES, size=(2, EDGES))
    edges = {("n", f"r{i}", "n"): tuple(ends[:, i::relations]) for i in range(relations)}
    gf.partition(folder, edges=edges, num_nodes={"n": NODES})
    return sum(each.stat().st_size for each in folder.rglob("*") if each.is_file()) / 2**20


def _time_epoch(
    loader: gf.Loader[gf.TypedBatch], use: Callable[[gf.TypedBatch], object]
) -> tuple[float, float]:
    """Milliseconds a batch: the trainer's CPU time, and the sampler's time at work."""
    before, start = loader.stats(), time.process_time()
    for batch in loader:
        use(batch)
    trainer, after = time.process_time() - start, loader.stats()
    sampler = after.sample_seconds - before.sample_seconds
    sampler += after.gather_seconds - before.gather_seconds
    return 1e3 * trainer / len(loader), 1e3 * sampler / len(loader)


def report_growth(folder: Path, rounds: int) -> None:
    print(f"\nThe same {EDGES:,} edges in {MANY:,} relations against {FEW}", flush=True)
    sizes = [_partition_evenly(folder / str(count), count) for count in (FEW, MANY)]
    print(f"  {'on disk':28}{sizes[1]:.1f} MiB against {sizes[0]:.1f}  {sizes[1] / sizes[0]:.2f}x")
    with (
        gf.open(folder / str(FEW), num_samplers=1) as of_few,
        gf.open(folder / str(MANY), num_samplers=1) as of_many,
    ):
        loaders = [
            graph.node_loader({"n": None}, fanouts=[5, 5], batch_size=64, shuffle=True)
            for graph in (of_few, of_many)
        ]
        for title, use in USES.items():
            results = [[_time_epoch(each, use) for each in loaders] for _ in range(rounds)]
            few, many = np.median(results, axis=0)
            print(
                f"  {title:28}trainer + sampler, ms a batch: {many[0]:.2f} + {many[1]:.2f} against "
                f"{few[0]:.2f} + {few[1]:.2f}  {sum(many) / sum(few):.2f}x",
                flush=True,
            )


def _time_to_pyg(folder: Path, batch_size: int) -> Result:
    with gf.open(folder, num_samplers=CORES) as graph:
        loader = graph.node_loader(
            {"entity": relations_workload.seeds(batch_size, BATCHES)},
            fanouts=relations_workload.FANOUTS,
            batch_size=batch_size,
            features=["feat"],
            edge_ids=True,  # PyG always gives them.
        )
        return relations_workload.time_data(batch.to_pyg() for batch in loader)


def compare_with_pyg(folder: Path, rounds: int) -> None:
    gf.partition(
        folder,
        edges={relation: tuple(ends) for relation, ends in relations_workload.edges().items()},
        node_features={"entity": {"feat": relations_workload.features()}},
    )
    for size in relations_workload.BATCH_SIZES:
        compare(
            f"{relations_workload.RELATIONS} relations, {size} seeds, as HeteroData, per batch",
            {"Graphfeed": functools.partial(_time_to_pyg, folder, size)},
            {each.title: functools.partial(each.run, str(size), folder) for each in PYG},
            rounds,
        )


def report(_data: Path, _nodes: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report_growth(Path(folder), rounds)
        compare_with_pyg(Path(folder) / "skewed", rounds)
