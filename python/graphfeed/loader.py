"""A registered loader, and passes over it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from graphfeed import _arguments, _core
from graphfeed.batch import Batch, TypedBatch

BatchType = TypeVar("BatchType", Batch, TypedBatch)


@dataclass(frozen=True)
class LoaderStats:
    """Sums over the batches that a loader has delivered. docs/api.md explains each."""

    batches: int
    wait_seconds: float
    sample_seconds: float
    gather_seconds: float
    requests: int
    round_trips: int
    remote_bytes: int
    remote_rows: int
    cached_rows: int


class Loader(Generic[BatchType]):
    """A stream of batches. Each pass over it is the next epoch, unless `set_epoch` names one."""

    def __init__(self, feed: _core.Feed, read: Callable[[_core.BatchView], BatchType]) -> None:
        self._feed = feed
        self._read: Callable[[_core.BatchView], BatchType] = read

    def __len__(self) -> int:
        return self._feed.steps

    def __iter__(self) -> Iterator[BatchType]:
        return _Pass(self)

    @property
    def dropped_seeds(self) -> int:
        """How many seeds `drop_last` leaves out of each epoch, over all ranks."""
        return self._feed.dropped_seeds

    @property
    def transport(self) -> str:
        """The transport in use: "shm" or "grpc"."""
        return "shm" if self._feed.shares_memory else "grpc"

    def stats(self) -> LoaderStats:
        return LoaderStats(*self._feed.stats())

    def set_epoch(self, epoch: int) -> None:
        self._feed.set_epoch(_arguments.integer("epoch", epoch, unsigned=True))

    def batch(self, epoch: int, step: int) -> BatchType:
        """Build any one batch. This advances nothing."""
        epoch = _arguments.integer("epoch", epoch, unsigned=True)
        return self._read(self._feed.batch(epoch, _arguments.integer("step", step, unsigned=True)))

    def close(self) -> None:
        """Free the loader's memory. Batches already delivered stay valid."""
        self._feed.close()

    def __enter__(self) -> Loader[BatchType]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Pass(Iterator[BatchType]):
    """Not a generator, so that it can go on at the same step after Ctrl-C or an error."""

    def __init__(self, loader: Loader[BatchType]) -> None:
        self._loader: Loader[BatchType] = loader
        self._position = loader._feed.begin_pass()
        self._lock = threading.Lock()

    def __next__(self) -> BatchType:
        with self._lock:
            step = self._position.step
            try:
                view = self._loader._feed.next(self._position)
                if view is None:
                    raise StopIteration
                return self._loader._read(view)
            except BaseException:
                self._loader._feed.move_to(self._position, step)
                raise
