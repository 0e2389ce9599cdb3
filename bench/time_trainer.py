"""Time one trainer of a job on several hosts."""

import argparse
import itertools
from pathlib import Path

import graphfeed as gf
from bench import workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-features", action="store_true")
    parser.add_argument("--prefetch", type=int)
    parser.add_argument("--batches", type=int, help="two epochs by default")
    args = parser.parse_args()

    with gf.connect() as graph:
        loader = graph.node_loader(
            workload.train_ids(args.data),
            fanouts=workload.FANOUTS,
            batch_size=workload.BATCH_SIZE,
            layout="blocks",
            features=[] if args.no_features else ["feat"],
            labels=["label"],
            shuffle=True,
            drop_last=True,
            prefetch=args.prefetch,
        )
        epochs = itertools.chain.from_iterable(itertools.repeat(loader))
        next(epochs)
        first_batch_ms = workload.since_launch_ms()
        warm_up = 3 if args.batches else len(loader)
        result = workload.time_batches(
            itertools.islice(epochs, warm_up + (args.batches or 2 * len(loader))),
            lambda batch: (len(batch.node_ids), sum(hop.edge_index.size(1) for hop in batch.hops)),
            skip=warm_up,
        )
        stats = loader.stats()
    workload.report(
        {
            **result,
            "ms to the first batch": first_batch_ms,
            "kB moved": stats.remote_bytes / stats.batches / 1e3,
            "requests": stats.requests / stats.batches,
            "round trips": stats.round_trips / stats.batches,
            "rows fetched": stats.remote_rows / stats.batches,
            "rows cached": stats.cached_rows / stats.batches,
        }
    )


if __name__ == "__main__":
    main()
