"""The workload whose features are larger than memory, and the timing that all its systems share."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

NODES_PER_USUAL_NODE = 6
DEGREE = 14
TAIL = 1.8
WIDTH = 384
FANOUTS = [10, 5]

# The disk may be shared, so a run ends at the first of these limits.
SECONDS = 40
MOST_BYTES = 40 * 10**9


def bytes_read() -> int:
    """Return the bytes read so far from all of the machine's disks."""
    counts = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return int(counts["pgpgin"]) * 1024


def time_batches(node_counts: Iterable[int], seconds: float) -> dict[str, float]:
    """Return means over the second half of the run. The first half fills the caches."""
    marks = [(time.perf_counter(), bytes_read(), 0)]
    for nodes in node_counts:
        marks.append((time.perf_counter(), bytes_read(), nodes))
        if marks[-1][0] - marks[0][0] > seconds or marks[-1][1] - marks[0][1] > MOST_BYTES:
            break
    half = np.array(marks[(len(marks) - 1) // 2 :])
    elapsed, read, _ = (half[-1] - half[0]) / (len(half) - 1)
    return {"ms": 1e3 * elapsed, "nodes": half[1:, 2].mean(), "kB read": read / 1e3}
