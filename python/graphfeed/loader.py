"""Loaders, their statistics, and the iterator over one epoch."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from graphfeed import _arguments, _core, _gpu
from graphfeed.batch import Batch, TypedBatch
from graphfeed.schema import LoaderSchema

BatchType = TypeVar("BatchType", Batch, TypedBatch)

_STATE_KEYS = ("version", "epoch", "step", "terms")


@dataclass(frozen=True)
class LoaderStats:
    """Totals over the batches that a loader has delivered. See docs/guides/monitoring.md.

    `trainer_seconds`, `starved_seconds` and `transport_seconds` divide up the time of the passes
    over the loader, counted from each pass's first batch. A row is one node's or edge's values in
    one feature.

    Attributes:
        batches: The batches delivered, including those of `Loader.batch`.
        wait_seconds: All the time spent waiting for those batches.
        sample_seconds: The samplers' time spent sampling, including waits for other servers.
        gather_seconds: The samplers' time spent gathering rows, including waits for other servers.
        requests: The calls to other servers.
        round_trips: The round trips to other servers. Calls that are in flight together count as
            one.
        remote_bytes: The bytes exchanged with other servers.
        remote_rows: The rows fetched from other servers.
        cached_rows: The rows found in the cache.
        thinned_batches: The batches that were thinned to fit `max_batch_bytes`.
        reconnections: How many times the loader was registered with a server again.
        trainer_seconds: The time that the trainer spent between pulls.
        starved_seconds: The time that the trainer waited for a batch to be built.
        transport_seconds: The time that the trainer spent receiving batches.
        bottleneck: `"samplers"` if the trainer was starved for over a tenth of the time; add
            samplers or memory. Otherwise `"trainer"` or `"transport"`, whichever took longer.
        uploaded_bytes: The bytes sent to a GPU.
        device_cached_rows: The feature rows found in the GPU's cache.
        reused_rows: How many of `cached_rows` came from the look-ahead cache. See
            docs/guides/memory.md#looking-ahead.
        memory_rows: The rows of this server's partitions that were read from memory.
        disk_rows: The rows of this server's partitions that were read from disk.
        disk_reads: The reads from disk that fetched those rows.
        disk_bytes: The bytes read from disk.
        advised_feature_memory: The `feature_memory` that would serve 90% of this server's rows from
            memory, judging by the reads so far. It is 0 while all rows fit. Under
            `gf.open(servers=N)` it covers all N servers, as `feature_memory` does.
    """

    batches: int
    wait_seconds: float
    sample_seconds: float
    gather_seconds: float
    requests: int
    round_trips: int
    remote_bytes: int
    remote_rows: int
    cached_rows: int
    thinned_batches: int
    reconnections: int
    trainer_seconds: float
    starved_seconds: float
    transport_seconds: float
    bottleneck: str
    uploaded_bytes: int
    device_cached_rows: int
    reused_rows: int = 0
    memory_rows: int = 0
    disk_rows: int = 0
    disk_reads: int = 0
    disk_bytes: int = 0
    advised_feature_memory: int = 0

    @property
    def hit_rate(self) -> float:
        """The share of the rows that came neither from disk nor from another server."""
        hits = self.memory_rows + self.cached_rows
        misses = self.disk_rows + self.remote_rows
        return hits / (hits + misses) if misses else 1.0


class Loader(Generic[BatchType]):
    """An iterable of batches over a fixed set of seeds.

    `Graph.node_loader`, `Graph.link_loader` and `Graph.walk_loader` return one. Each pass over it
    is the next epoch, unless `set_epoch` names another. A pass that takes no batch does not count.
    `len(loader)` is the number of steps in an epoch, and `with` closes the loader. See
    docs/guides/loaders.md#epochs.
    """

    def __init__(
        self,
        feed: _core.Feed,
        read: Callable[[_core.BatchView], BatchType],
        schema: LoaderSchema,
        on_gpu: bool,
    ) -> None:
        self._feed = feed
        self._schema = schema
        self._on_gpu = on_gpu
        self._read: Callable[[_core.BatchView], BatchType] = read

    def __repr__(self) -> str:
        return f"<{self._feed.label}: {len(self)} steps, by {self.transport}>"

    def __len__(self) -> int:
        return self._feed.steps

    def __iter__(self) -> Iterator[BatchType]:
        return _Pass(self)

    @property
    def schema(self) -> LoaderSchema:
        """The dtypes and row shapes of the batches' tensors, and the bounds on a batch's size."""
        return self._schema

    @property
    def dropped_seeds(self) -> int:
        """How many seeds `drop_last` leaves out of each epoch, over all ranks."""
        return self._feed.dropped_seeds

    @property
    def transport(self) -> str:
        """The transport in use: `"shm"` or `"grpc"`."""
        return "shm" if self._feed.shares_memory else "grpc"

    def stats(self) -> LoaderStats:
        """Return counters that show where the loader's time goes and where its rows come from."""
        return LoaderStats(**self._feed.stats())

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of the next pass.

        With several ranks, you must call this after abandoning a pass. Otherwise a peek at one
        batch could put one rank an epoch ahead of the others.
        """
        self._feed.set_epoch(_arguments.integer("epoch", epoch, unsigned=True))

    def state_dict(self) -> dict[str, Any]:
        """Return which batch comes next, as a few plain values that JSON can hold.

        The state names the batch after the last one delivered, so take it once you have trained on
        that one. See docs/guides/resuming.md#a-loaders-state.
        """
        return dict(zip(_STATE_KEYS, self._feed.state(), strict=True))

    def load_state_dict(self, state: Mapping[str, Any], *, strict: bool = True) -> None:
        """Start the next pass at the batch where `state` was taken.

        Args:
            state: A result of `state_dict`. It may come from any rank, unless the ranks have
                different seeds.
            strict: Reject the state unless its loader gave the same batches as this one. If false,
                the state's epoch and step are used anyway.
        """
        if not isinstance(state, Mapping) or not isinstance(state.get("terms"), Mapping):
            raise _arguments.refuse("the state", state, "what a loader's state_dict() returned")
        version, epoch, step = (
            _arguments.integer(f"the state's {key}", state.get(key), unsigned=True)
            for key in _STATE_KEYS[:3]
        )
        terms = {
            _arguments.text("a term's name", name): _arguments.text(f"the term {name!r}", value)
            for name, value in state["terms"].items()
        }
        self._feed.load_state(version, epoch, step, terms, _arguments.flag("strict", strict))

    def batch(self, epoch: int, step: int) -> BatchType:
        """Return the batch of any epoch and step, without changing the loader's position."""
        epoch = _arguments.integer("epoch", epoch, unsigned=True)
        step = _arguments.integer("step", step, unsigned=True)
        return self._read(_gpu.with_room_made(self._on_gpu, lambda: self._feed.batch(epoch, step)))

    def close(self) -> None:
        """Free the loader's memory. Batches already delivered stay valid."""
        self._feed.close()

    def __enter__(self) -> Loader[BatchType]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Pass(_core.UnbrokenIterator):
    """Iterates over one epoch. Unlike a generator, it can retry a step after Ctrl-C or an error."""

    def __init__(self, loader: Loader[Any]) -> None:
        super().__init__()
        self._loader = loader
        self._lock = threading.Lock()
        position = loader._feed.begin_pass()
        self._pull = functools.partial(loader._feed.current, position)
        self._advance = functools.partial(loader._feed.advance, position)

    def __iter__(self) -> _Pass:
        return self

    def _current(self) -> Any:
        view = _gpu.with_room_made(self._loader._on_gpu, self._pull)
        if view is None:
            raise StopIteration
        return self._loader._read(view)
