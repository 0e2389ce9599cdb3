"""What the driver and its tasks share: arrays, scratch space, shuffles and errors."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import gc
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from graphfeed import _core, errors

Array = npt.NDArray[Any]
Rdd = Any

# Well within the default of spark.driver.maxResultSize.
MOST_COLLECTED_BYTES = 256 << 20
# Spark holds up to a thousand records before it looks at their size.
PIECE_BYTES = 256 << 10
_TASK_ERROR = re.compile(r"^graphfeed\.errors\.(\w+): (.*?)\n\n", re.MULTILINE | re.DOTALL)


def is_url(path: str) -> bool:
    return _core.is_url(os.fsencode(path))


def make_workspace(memory: int | None) -> _core.Workspace:
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or tempfile.gettempdir()
    return _core.Workspace(os.fsencode(scratch), memory)


def integer_type(count: int) -> type[np.signedinteger[Any]]:
    """Return the narrower of int32 and int64 that holds -1 to `count` - 1."""
    return np.int32 if count <= 1 << 31 else np.int64


@dataclass
class SharedArray:
    """An array in the work folder. Tasks map it, so a host has one copy for all of them."""

    path: str
    dtype: np.dtype[Any]
    size: int
    held: Array | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "held": None}

    @property
    def values(self) -> Array:
        if self.held is None:
            self.held = self._map() if self.size else np.empty(0, self.dtype)
        return self.held

    def _map(self) -> Array:
        try:
            return np.asarray(np.memmap(self._local_path(), self.dtype, "r"))
        except FileNotFoundError:
            raise errors.InvalidArgumentError(
                f"an executor cannot see {os.path.dirname(self.path)!r}; write to a folder that "
                "all hosts share, or to an object store"
            ) from None

    def _local_path(self) -> str | Path:
        if not is_url(self.path):
            return self.path
        from pyspark import SparkFiles

        # Spark removes this folder with the executor.
        folder = Path(SparkFiles.getRootDirectory())
        copy = folder / f"graphfeed-{os.path.basename(self.path)}"
        with open(folder / "graphfeed.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not copy.exists():
                for earlier in folder.glob(f"{copy.stem}.*"):
                    earlier.unlink()
                partial = copy.with_suffix(".partial")
                _core.download_file(os.fsencode(self.path), os.fsencode(partial))
                partial.rename(copy)
        return copy


class Job:
    """The driver's Spark context and work folder. Cached RDDs are freed when `stack` closes."""

    def __init__(self, session: Any, work_folder: str, stack: contextlib.ExitStack) -> None:
        self.context = session.sparkContext
        self.workspace = make_workspace(None)
        self.work_folder = work_folder
        self.warnings: list[str] = []
        self._stack = stack
        self._latest: dict[str, str] = {}

    def share(self, name: str, values: Array) -> SharedArray:
        """Publish an array to the tasks, replacing any earlier array of that name."""
        path = f"{self.work_folder}/{name}.{uuid.uuid4().hex}"
        if is_url(path):
            with tempfile.NamedTemporaryFile() as file:
                values.tofile(file.name)
                _core.upload_file(os.fsencode(file.name), os.fsencode(path), self.workspace)
        else:
            values.tofile(path)
            if earlier := self._latest.get(name):
                os.unlink(earlier)
            self._latest[name] = path
        return SharedArray(path, values.dtype, values.size, values)

    def keep(self, rdd: Rdd) -> Rdd:
        """Cache the RDD on the executors' disks, where it takes none of their heap."""
        from pyspark import StorageLevel

        self._stack.callback(rdd.unpersist)
        return rdd.persist(StorageLevel.DISK_ONLY)

    def union(self, rdds: list[Rdd]) -> Rdd:
        return self.context.union(rdds) if rdds else self.context.emptyRDD()

    def shuffle(
        self, rdds: list[Rdd], count: int, take: Callable[[int, Iterator[Any]], Iterable[Any]]
    ) -> Rdd:
        """Group items into `count` tasks, and call `take` with each task's number and items.

        `rdds` hold pairs of a task's number and an item.
        """
        # After a union, the items would pass through a second worker on their way to the shuffle.
        dealt = [rdd.partitionBy(count, int) for rdd in rdds or [self.context.emptyRDD()]]
        joined = self.context.union(dealt)
        assert joined.getNumPartitions() == count
        return joined.mapPartitionsWithIndex(
            lambda number, pairs: take(number, (item for _, item in pairs))
        )

    def gather(self, rdd: Rdd, most_bytes: int = 0) -> Iterator[Any]:
        """Yield the RDD's items in order. A large RDD is computed at once, but fetched in parts."""
        try:
            if most_bytes <= MOST_COLLECTED_BYTES:
                yield from rdd.collect()
            else:
                self.keep(rdd).count()
                yield from rdd.toLocalIterator(prefetchPartitions=True)
                rdd.unpersist()
        except Exception as error:
            # Spark passes on a task's exception only as text.
            if found := _TASK_ERROR.search(f"{error}\n\n"):
                raise getattr(errors, found[1])(found[2]) from None
            raise


@functools.cache
def tune_worker() -> None:
    """Tune a worker process once. Spark reuses it, and collects garbage after every task."""
    _core.keep_freed_memory()
    # PyTorch's modules would otherwise take most of each collection.
    gc.collect()
    gc.freeze()


def deal(targets: Array, columns: list[Array]) -> Iterator[tuple[int, list[Array]]]:
    """Split the rows of `columns` by target. Yield each target's rows in order, in pieces."""
    if not len(targets):
        return
    order = np.argsort(targets, kind="stable")
    dealt = [column.take(order, axis=0) for column in columns]
    rows = max(PIECE_BYTES * len(order) // max(sum(each.nbytes for each in dealt), 1), 1)
    counts = np.bincount(targets)
    ends: list[int] = np.cumsum(counts[counts > 0]).tolist()
    for target, end in zip(np.flatnonzero(counts), ends, strict=True):
        for first in range(end - counts[target], end, rows):
            yield int(target), [each[first : min(first + rows, end)] for each in dealt]


def batched(
    arrays: Iterable[Any], least: int, size_of: Callable[[Any], int] = len
) -> Iterator[list[Any]]:
    """Groups arrays until their sizes sum to `least`."""
    waiting: list[Any] = []
    size = 0
    for array in arrays:
        waiting.append(array)
        if (size := size + size_of(array)) >= least:
            yield waiting
            waiting, size = [], 0
    if waiting:
        yield waiting
