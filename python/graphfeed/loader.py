"""A registered loader, and passes over it."""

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
    """Sums over the batches that a loader has delivered. docs/guides/monitoring.md explains each."""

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
    """A stream of batches. Each pass over it is the next epoch, unless `set_epoch` names one."""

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
        return self._schema

    @property
    def dropped_seeds(self) -> int:
        """How many seeds `drop_last` leaves out of each epoch, over all ranks."""
        return self._feed.dropped_seeds

    @property
    def transport(self) -> str:
        """The transport in use: "shm" or "grpc"."""
        return "shm" if self._feed.shares_memory else "grpc"

    def stats(self) -> LoaderStats:
        return LoaderStats(**self._feed.stats())

    def set_epoch(self, epoch: int) -> None:
        self._feed.set_epoch(_arguments.integer("epoch", epoch, unsigned=True))

    def state_dict(self) -> dict[str, Any]:
        """Say which batch comes next, in a few plain values that JSON can hold."""
        return dict(zip(_STATE_KEYS, self._feed.state(), strict=True))

    def load_state_dict(self, state: Mapping[str, Any], *, strict: bool = True) -> None:
        """Start the next pass where `state` was taken. A state of any rank will do.

        If `strict`, the state is refused unless its loader gave the same batches as this one.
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
        """Build any one batch. This advances nothing."""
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
    """Not a generator, so that it can go on at the same step after Ctrl-C or an error."""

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
