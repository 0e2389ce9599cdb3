"""One epoch of a loader. PyTorch's sampler decides the order, and the batches are prefetched."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DistributedSampler
from torch.utils.data._utils.pin_memory import pin_memory

import graphfeed as gf
from graphfeed.pyg._marks import checksum
from graphfeed.pyg._outputs import Query
from graphfeed.pyg._sampler import Opened, draw_key


def _digest(*values: Any) -> int:
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=7).digest())


@contextlib.contextmanager
def _own_randomness() -> Iterator[torch.Generator]:
    """Restore PyTorch's global generator afterwards, so that draws in the block leave no trace."""
    with torch.random.fork_rng(devices=[]):
        yield torch.default_generator


@dataclass
class Position:
    """How far an epoch has got, with everything that is needed to resume it."""

    key: int  # Decides the draws.
    step: int = 0
    steps: int = 0  # Zero if the sampler has no length.
    plan: int = 0  # A digest of the seeds, the batch size and the number of ranks.
    rank: int = 0
    epoch: int = 0  # What the sampler's set_epoch was given.
    order_seed: int = 0  # The random seed of a DistributedSampler.
    last: int = 0  # A digest of the previous step's seeds.
    # The states of PyTorch's global generator and of the sampler's, before the order was drawn.
    random_state: Tensor | None = None
    generator_state: Tensor | None = None


def _list_of(index: Any) -> list[int]:
    return index if isinstance(index, list) else torch.as_tensor(index).reshape(-1).tolist()


def _plan_of(loader: Any) -> int:
    given = vars(loader.input_data).values()
    seeds = [checksum(each) for each in given if isinstance(each, Tensor)]
    return _digest(
        seeds, len(loader.dataset), loader.batch_size, getattr(loader.sampler, "num_replicas", 1)
    )


def _start(loader: Any, position: Position) -> Iterator[Any]:
    sampler = loader.sampler
    generator = getattr(sampler, "generator", None)
    position.plan = _plan_of(loader)
    with contextlib.suppress(TypeError):
        position.steps = len(loader)
    position.rank, position.epoch = getattr(sampler, "rank", 0), getattr(sampler, "epoch", 0)
    position.order_seed = sampler.seed if isinstance(sampler, DistributedSampler) else 0
    position.random_state = torch.get_rng_state()
    position.generator_state = None if generator is None else generator.get_state()
    return iter(loader._index_sampler)


def _resume(loader: Any, position: Position) -> Iterator[Any]:
    """Draw the same order again, and skip the steps that are done."""
    sampler = loader.sampler
    if hasattr(sampler, "set_epoch"):
        sampler.set_epoch(position.epoch)
    if isinstance(sampler, DistributedSampler):
        sampler.seed = position.order_seed
    if position.generator_state is not None and getattr(sampler, "generator", None):
        sampler.generator.set_state(position.generator_state.cpu())
    assert position.random_state is not None
    with _own_randomness() as generator:
        generator.set_state(position.random_state.cpu())
        order: Iterator[Any] = iter(loader._index_sampler)
        last: Any = next(itertools.islice(order, position.step - 1, None), [])
    rank = getattr(sampler, "rank", 0)
    # All ranks may load one rank's state, whose last step matches only on that rank.
    if position.plan != _plan_of(loader) or (
        rank == position.rank and _digest(_list_of(last)) != position.last
    ):
        raise gf.InvalidArgumentError(
            f"the state is at step {position.step} of another order of seeds; resume with the same "
            "seeds, batch_size, shuffle and number of ranks, or leave the state out"
        )
    position.rank, position.last = rank, _digest(_list_of(last))
    return order


def _seeded(make: Callable[[list[int]], Any], key: int, step: int, index: Any) -> tuple[Any, int]:
    """Return what `make` gives for a step, and the step's digest.

    PyTorch's generator is seeded for the step, so prefetching does not change what `make` draws.
    """
    listed = _list_of(index)
    digest = _digest(listed)
    with _own_randomness() as generator:
        generator.manual_seed(_digest(key, step, digest))
        return make(listed), digest


class _BuiltAhead:
    """Yields each step's number, digest and output, from a prefetching stream."""

    def __init__(
        self,
        opened: Opened,
        query_of: Callable[[list[int]], Query],
        position: Position,
        order: Iterator[Any],
    ) -> None:
        queries: dict[int, tuple[Query, int]] = {}
        key = position.key

        def request(step: int, index: Any) -> gf.Request:
            queries[step] = _seeded(query_of, key, step, index)
            return queries[step][0].request

        requests = map(request, itertools.count(position.step), order)
        self._opened, self._queries = opened, queries
        self._stream = opened.sampler.stream(requests, key, position.step)

    def __next__(self) -> tuple[int, int, Any]:
        batch = next(self._stream)
        query, digest = self._queries.pop(batch.step)
        return batch.step, digest, self._opened.output(query, batch)


class _OneByOne:
    """Like `_BuiltAhead`, but calls a subclass's overrides, which cannot be prefetched."""

    def __init__(
        self, collate: Callable[[list[int]], Any], position: Position, order: Iterator[Any]
    ) -> None:
        self._collate, self._key = collate, position.key
        self._steps = enumerate(order, position.step)

    def __next__(self) -> tuple[int, int, Any]:
        step, index = next(self._steps)
        out, digest = _seeded(self._collate, self._key, step, index)
        return step, digest, out


class Pass:
    def __init__(self, loader: Any, resumed: Position | None) -> None:
        self._loader = loader
        self._position = (
            dataclasses.replace(resumed) if resumed else Position(draw_key(loader.generator))
        )
        self._outputs: _BuiltAhead | _OneByOne | None = None

    def __iter__(self) -> Pass:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def _begin(self) -> _BuiltAhead | _OneByOne:
        """Runs at the first batch, because Lightning sets the epoch after calling iter()."""
        loader, position = self._loader, self._position
        if position.step > 0 and getattr(loader.sampler, "epoch", 0) > position.epoch:
            position.key, position.step = draw_key(loader.generator), 0
        order = (_resume if position.step > 0 else _start)(loader, position)
        loader._position, loader._resumed = position, None
        if loader._has_own_sampling():
            return _OneByOne(loader.collate_fn, position, order)
        return _BuiltAhead(loader._open(), loader._query, position, order)

    def __next__(self) -> Any:
        self._outputs = self._outputs or self._begin()
        try:
            step, self._position.last, out = next(self._outputs)
        except StopIteration:
            self._position.step = 0
            raise
        self._position.step = step + 1
        loader = self._loader
        is_filtered = isinstance(self._outputs, _OneByOne) and loader.filter_per_worker
        batch = out if is_filtered else loader.filter_fn(out)
        return pin_memory(batch) if loader.pin_memory and torch.cuda.is_available() else batch
