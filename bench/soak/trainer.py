"""A soak's trainer. It notes each batch in a file that the driver reads as it goes."""

import hashlib
import itertools
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import graphfeed as gf

RANKS = 4
PREFETCH = 3
_ENTRY = np.dtype([("asked", "f8"), ("delivered", "f8"), ("version", "i8"), ("digest", "u8")])


class Ledger:
    """Shared memory for the driver and the trainers. Giving `steps` creates it."""

    def __init__(self, folder: Path, steps: int | None = None) -> None:
        def mapped(name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
            mode = "w+" if steps else "r+"
            return np.lib.format.open_memmap(folder / f"{name}.npy", mode, dtype, shape)

        self.entries = mapped("entries", _ENTRY, (RANKS, steps or 0))
        self.progress = mapped("progress", np.int64, (RANKS,))
        # Trainers wait at this step, so that none runs past the faults that are still to come.
        self.gate = mapped("gate", np.int64, (1,))
        # A trainer whose graph is older than this refreshes it before its next batch.
        self.wanted_versions = mapped("wanted_versions", np.int64, (RANKS,))

    def longest_wait(self, start: float, end: float) -> float:
        """Return the longest of the pulls that were under way between `start` and `end`."""
        asked, delivered = self.entries["asked"], self.entries["delivered"]
        return float((delivered - asked)[(delivered > start) & (asked < end)].max(initial=0))


def register(graph: gf.Graph, rank: int) -> gf.Loader[gf.Batch]:
    """Make a loader with weights and a name, to use server state that a restart loses."""
    return graph.node_loader(
        None,
        fanouts=[5, 3],
        batch_size=32,
        features="feat",
        weight="weight",
        shuffle=True,
        split="global",
        name=f"soak {graph.version}",  # Ranks may be on different versions.
        rank=rank,
        world_size=RANKS,
        prefetch=PREFETCH,
        transport="grpc" if rank % 2 else "shm",
    )


def digests(loader: gf.Loader[gf.Batch]) -> Iterator[int]:
    for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
        digest = hashlib.blake2b(f"{batch.epoch} {batch.step}".encode(), digest_size=8)
        edges = (hop.edge_index for hop in batch.hops)
        for tensor in (batch.seeds, batch.node_ids, batch.features["feat"], *edges):
            digest.update(tensor.numpy().tobytes())
        yield int.from_bytes(digest.digest())


def main() -> None:
    ledger, rank = Ledger(Path(sys.argv[1])), int(os.environ["RANK"])

    def wait_at(step: int) -> None:
        while ledger.gate[0] <= step:
            time.sleep(0.002)

    with gf.connect() as graph:
        loader, stats = register(graph, rank), []
        batches = digests(loader)
        for step in range(ledger.entries.shape[1]):
            wait_at(step)
            asked = time.monotonic()
            if (wanted := ledger.wanted_versions[rank]) > graph.version:
                if graph.refresh() < wanted:
                    raise SystemExit(f"refresh gave version {graph.version}, and not {wanted}")
                stats.append(loader.stats())
                loader.close()
                loader = register(graph, rank)
                batches = digests(loader)
            digest = next(batches)
            ledger.entries[rank, step] = (asked, time.monotonic(), graph.version, digest)
            ledger.progress[rank] = step + 1
        wait_at(ledger.entries.shape[1])
        stats.append(loader.stats())
    cached, reused, on_disk = np.sum(
        [(each.cached_rows, each.reused_rows, each.disk_rows) for each in stats], axis=0
    )
    if not cached > reused > 0 or on_disk == 0:
        raise SystemExit(f"the soak left out a tier of rows: {stats}")


if __name__ == "__main__":
    main()
