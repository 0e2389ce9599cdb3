"""A thread that makes batches in order, in the place of one of DistDGL's sampler processes."""

import atexit
import functools
import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import dgl
import torch

from graphfeed.distdgl import _task

_Result = TypeVar("_Result")
_Work = tuple[_task.Task | None, Callable[[], Any], Future[Any]]

# Python may abort if it exits under a running thread, and a user's sampler may never return.
_SECONDS_TO_WAIT_AT_EXIT = 3


def _prepare(device: int | None) -> None:
    # With several threads, DGL numbers a block's nodes nondeterministically, so use one. PyTorch
    # resets the thread count on a thread's first call, so make that call first.
    torch.get_num_threads()
    dgl.utils.set_num_threads(1)
    dgl.seed(0)  # DGL gives each thread a stream of random numbers, in the order that they ask.
    if device is not None:
        torch.cuda.set_device(device)


class _Thread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="graphfeed-lane", daemon=True)
        self.queue: queue.SimpleQueue[_Work | None] = queue.SimpleQueue()
        self.task: _task.Task | None = None
        self.is_stopping = False

    def run(self) -> None:
        while self._do_next():
            pass

    def _do_next(self) -> bool:
        """A separate function, so that no local keeps a batch alive while the thread waits."""
        if (work := self.queue.get()) is None:
            return False
        self.task, make, future = work
        if self.is_stopping:
            return False
        _task.of_thread.task = self.task
        try:
            future.set_result(make())
        except BaseException as error:
            future.set_exception(error)
        self.task = _task.of_thread.task = None
        return True

    def stop(self) -> None:
        self.is_stopping = True
        self.queue.put(None)
        if (task := self.task) is not None:
            task.abandon()


def _stop_all() -> None:
    threads = [each for each in threading.enumerate() if isinstance(each, _Thread)]
    for thread in threads:
        thread.stop()
    deadline = time.monotonic() + _SECONDS_TO_WAIT_AT_EXIT
    for thread in threads:
        thread.join(deadline - time.monotonic())


@functools.cache
def _stop_all_at_exit() -> None:
    """Register late, so that the threads stop before the graph is closed at exit."""
    atexit.register(_stop_all)


class Lane:
    """Runs work in order on one thread, which stops when the lane is collected."""

    def __init__(self) -> None:
        self._thread = _Thread()
        self._thread.start()
        weakref.finalize(self, self._thread.stop)
        _stop_all_at_exit()
        device = torch.cuda.current_device() if torch.cuda.is_initialized() else None
        self.submit(None, functools.partial(_prepare, device)).result()

    def submit(self, task: _task.Task | None, make: Callable[[], _Result]) -> Future[_Result]:
        future: Future[_Result] = Future()
        self._thread.queue.put((task, make, future))
        return future
