"""Time Graphfeed at the Python trainer, on features that may be larger than memory."""

import argparse
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import graphfeed as gf
from bench import disk_workload, workload


def register(graph: gf.Graph, seeds: npt.NDArray[np.int64], **options: Any) -> gf.Loader[Any]:
    return graph.node_loader(
        seeds,
        fanouts=disk_workload.FANOUTS,
        batch_size=workload.BATCH_SIZE,
        layout="blocks",
        shuffle=True,
        drop_last=True,
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder")
    parser.add_argument("--options", type=json.loads, default={}, help="for the loader")
    parser.add_argument("--seconds", type=float, default=disk_workload.SECONDS)
    args = parser.parse_args()

    with gf.open(args.data / args.folder) as graph:
        options = {"features": ["wide"], **args.options}
        loader = register(graph, workload.train_ids(args.data), **options)
        epochs = itertools.chain.from_iterable(itertools.repeat(loader))
        result = disk_workload.time_batches((len(each.node_ids) for each in epochs), args.seconds)
        stats = loader.stats()
    per_batch = {"reads": stats.disk_reads, "rows reused": stats.reused_rows}
    workload.report(result | {name: count / stats.batches for name, count in per_batch.items()})


if __name__ == "__main__":
    main()
