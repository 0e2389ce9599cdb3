"""Time one trainer of a job on several hosts."""

import argparse
import itertools
import json
from pathlib import Path

import graphfeed as gf
from bench import loaders, workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure")
    parser.add_argument("data", type=Path)
    parser.add_argument("--options", type=json.loads, default={}, help="for the loader")
    parser.add_argument("--batches", type=int, help="two epochs by default")
    args = parser.parse_args()

    with gf.connect() as graph:
        options = loaders.options_of(args.measure, args.data) | {"drop_last": True} | args.options
        loader = loaders.register(graph, options)
        epochs = itertools.chain.from_iterable(itertools.repeat(loader))
        next(epochs)
        first_batch_ms = workload.since_launch_ms()
        warm_up = 3 if args.batches else len(loader)
        result = workload.time_batches(
            itertools.islice(epochs, warm_up + (args.batches or 2 * len(loader))),
            loaders.size_of,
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
