"""Time NumPy's gather from a mapped file at its best, with no read-ahead. Sampling is left out."""

import argparse
import mmap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench import disk_workload, workload


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=disk_workload.SECONDS)
    args = parser.parse_args()
    rows: Any = workload.load(args.data, "wide", mapped=True)
    rows.base.madvise(mmap.MADV_RANDOM)

    with ThreadPoolExecutor(args.threads) as pool, np.load(args.data / "batches.npz") as batches:

        def gather(ids: Any) -> int:
            shares = np.array_split(ids, args.threads)
            return sum(map(len, pool.map(lambda share: np.take(rows, share, axis=0), shares)))

        workload.report(disk_workload.time_batches(map(gather, batches.values()), args.seconds))


if __name__ == "__main__":
    main()
