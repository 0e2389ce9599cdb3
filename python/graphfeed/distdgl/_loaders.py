"""`DistDataLoader` and its subclasses, with their batches made ahead of the trainer.

The trainer's thread chooses each batch's seeds, as in DistDGL. In place of each of DistDGL's
sampler processes there is a lane: a thread that takes every n-th batch, and waits for Graphfeed's
samplers or runs the user's Python.
"""

import collections
import copy
import functools
import os
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

import dgl
import torch
from dgl.distributed import DistDataLoader

from graphfeed.distdgl import _job, _links, _neighbors, _patching, _randomness, _settings, _task
from graphfeed.distdgl._lane import Lane
from graphfeed.distdgl._prefetch import Offer, Prefetch
from graphfeed.distdgl._samplers import Samplers

_on_the_spot = DistDataLoader.__next__
_NodeCollator, _EdgeCollator = _links.collators.NodeCollator, _links.collators.EdgeCollator


def _stock_collator(collate: Any) -> Any:
    """The collator that `collate` is a method of, if it will make its batch with one request."""
    collator, function = getattr(collate, "__self__", None), getattr(collate, "__func__", None)
    if function is _NodeCollator.collate:
        assert collator is not None
        return collator if _neighbors.is_stock(collator.graph_sampler, collator.g) else None
    return collator if function is _EdgeCollator.collate and _links.is_stock(collator) else None


def _seeds_of(collator: Any) -> Any:
    return collator.nids if isinstance(collator, _NodeCollator) else collator.eids


def _next_seeds(loader: Any, seeds: Any) -> Any:
    """Choose the same seeds as DGL's `_next_data`, without its Python loop over every seed."""
    first, count = loader.current_pos, len(loader.dataset)
    if first == count or (loader.drop_last and first + loader.batch_size > count):
        return None
    loader.current_pos = min(first + loader.batch_size, count)
    places = torch.as_tensor(loader.data_idx[first : loader.current_pos])
    if not isinstance(seeds, Mapping):
        return seeds[places]
    chosen, start = {}, 0
    for key, ids in seeds.items():
        own = places[(places >= start) & (places < start + len(ids))]
        if len(own):
            chosen[key] = ids[own - start]
        start += len(ids)
    return chosen


def _collate_seeds(collate: Any, seeds: Any) -> Any:
    collator = collate.__self__
    if isinstance(collator, _NodeCollator):
        return collator.graph_sampler.sample_blocks(collator.g, seeds)
    return _links.collate_grouped(collator, seeds)


def _collate_items(collate: Any, items: Any) -> Any:
    with _randomness.for_users_code():
        return collate(items)


def _runs_users_code(loader: Any) -> bool:
    """DGL's and GraphStorm's own samplers read nothing that the trainer changes."""
    collator = getattr(loader.collate_fn, "__self__", None)
    samplers = (getattr(collator, name, None) for name in ("graph_sampler", "negative_sampler"))
    parts = [loader.collate_fn, loader._next_data, collator, *samplers]
    modules = (str(getattr(part, "__module__", "")) for part in parts if part is not None)
    return not all(each.startswith(("dgl.", "graphstorm.", "graphfeed.")) for each in modules)


def _run(task: _task.Task, make: Callable[[], Any], prefetch: Prefetch, with_grad: bool) -> Any:
    try:
        dgl.seed(task.generator.initial_seed() % 2**31)
        with torch.set_grad_enabled(with_grad):
            batch = make()
        return batch, prefetch.prepare(batch, task.arrived)
    except StopIteration as error:
        raise RuntimeError("the sampler raised StopIteration, which would end the epoch") from error
    finally:
        task.arrived = {}


class _LookAhead:
    """Prefetches for one loader. It holds no reference to it, so the threads end with it."""

    def __init__(self) -> None:
        self._has_workers = _settings.samplers_per_trainer() > 0
        self._lanes = [Lane() for _ in range(max(_settings.samplers_per_trainer(), 1))]
        self._pending: collections.deque[tuple[_task.Task, Future[tuple[Any, Offer]]]]
        self._pending = collections.deque()
        self._prefetch = Prefetch()
        self._copies: tuple[Any, list[Any]] = None, []
        self._samplers = Samplers()
        self._key = 0
        self._has_made_one = False

    def begin_pass(self) -> None:
        self.end_pass()
        self._key = _randomness.draw_key(_job.place().rank)

    def end_pass(self) -> None:
        while self._pending:
            self._pending.pop()[0].abandon()
        self._samplers = Samplers()
        self._prefetch.offer = {}

    def _collate_of_lane(self, loader: Any, lane: int) -> Any:
        """Give each lane a copy of `collate_fn`, as each of DistDGL's sampler processes has."""
        collate = loader.collate_fn
        collator = _stock_collator(collate)
        is_all_dgls = collator is not None and getattr(collator, "negative_sampler", None) is None
        if is_all_dgls or not self._has_workers:
            return collate
        if self._copies[0] is not collate:
            owner = getattr(collate, "__self__", None)
            shared = [loader.dataset, *(getattr(owner, name, None) for name in ("nids", "eids"))]
            memo = {id(each): each for each in shared}
            try:
                self._copies = collate, [copy.deepcopy(collate, dict(memo)) for _ in self._lanes]
            except TypeError as error:
                error.add_note("each sampler takes a copy of collate_fn; --num_samplers 0 does not")
                raise
        return self._copies[1][lane]

    def _submit(self, loader: Any) -> bool:
        collator = _stock_collator(loader.collate_fn)
        is_plain = collator is not None and loader.dataset is collator.dataset
        is_plain = is_plain and _patching.inherits(loader, DistDataLoader, "_next_data")
        chosen = _next_seeds(loader, _seeds_of(collator)) if is_plain else loader._next_data()
        if chosen is None:
            return False
        step = loader.recv_idxs + loader.num_pending
        lane = step % len(self._lanes)
        collate = self._collate_of_lane(loader, lane)
        make = functools.partial(_collate_seeds if is_plain else _collate_items, collate, chosen)
        task = _task.Task(
            torch.Generator().manual_seed(_randomness.derive(self._key, step)),
            self._samplers,
            {} if collator is None else self._prefetch.input_features(),
        )
        run = functools.partial(_run, task, make, self._prefetch, torch.is_grad_enabled())
        self._pending.append((task, self._lanes[lane].submit(task, run)))
        loader.num_pending += 1
        return True

    def _fill(self, loader: Any, count: int) -> None:
        while len(self._pending) < count and self._submit(loader):
            pass

    def next(self, loader: Any) -> Any:
        self._prefetch.offer = {}
        # With no samplers, DistDGL makes a batch when it is asked for, and scripts may rely on it.
        may_run_ahead = self._has_workers or not _runs_users_code(loader)
        depth = len(self._lanes) + 1 if may_run_ahead else 0
        if loader.recv_idxs < loader.expected_idxs:
            self._fill(loader, max(depth, 1) if self._has_made_one else 1)
        if not self._pending:
            self.end_pass()
            raise StopIteration
        task, future = self._pending[0]
        task.make_due()
        future.exception()  # After Ctrl-C in this wait, the batch is still the next.
        self._pending.popleft()
        loader.recv_idxs += 1
        loader.num_pending -= 1
        batch, self._prefetch.offer = future.result()
        if task.store is not None:
            task.store.prefetches.add(self._prefetch)
        self._has_made_one = True
        self._fill(loader, min(depth, loader.expected_idxs - loader.recv_idxs))
        return batch


# Kept outside the loaders, so that those can still be copied.
_look_aheads: weakref.WeakKeyDictionary[Any, _LookAhead] = weakref.WeakKeyDictionary()


def _next(self: Any) -> Any:
    queueing = "_request_next_batch", "_get_data_from_result_queue"
    if not _patching.inherits(self, DistDataLoader, *queueing):
        return _on_the_spot(self)
    if self not in _look_aheads:
        if self.num_pending > 0:
            raise _patching.not_covered(
                "going on with a pass in a copy of its loader, or in a forked process",
                "begin a new pass",
            )
        _look_aheads[self] = _LookAhead()
    # Subclasses override `__iter__` without calling the base, so these counters mark a new epoch.
    if self.recv_idxs == 0 and self.num_pending == 0:
        _look_aheads[self].begin_pass()
    return _look_aheads[self].next(self)


def install() -> None:
    os.register_at_fork(after_in_child=_look_aheads.clear)  # The child has none of their threads.
    _patching.replace_method(DistDataLoader, "__next__", _next)
