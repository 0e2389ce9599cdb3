"""The batch that a thread is making ahead of the trainer."""

from __future__ import annotations

import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from graphfeed.distdgl._samplers import Samplers
    from graphfeed.distdgl._store import Store


@dataclass
class Task:
    generator: torch.Generator
    samplers: Samplers
    # By node type: the features that the script will read for the input nodes, and their rows.
    features: dict[str, tuple[str, ...]]
    arrived: dict[str, dict[str, torch.Tensor]] = field(default_factory=dict)
    store: Store | None = None  # The store of the graph that the task has sampled.
    _is_settled: threading.Event = field(default_factory=threading.Event)
    _is_abandoned: bool = False

    def make_due(self) -> None:
        self._is_settled.set()

    def abandon(self) -> None:
        self._is_abandoned = True
        self._is_settled.set()

    def wait_until_due(self) -> None:
        """Wait until the trainer asks for this batch, to avoid racing with it on shared data."""
        self._is_settled.wait()
        if self._is_abandoned:
            raise CancelledError("the pass has ended, and this batch will not be asked for")


class _OfThread(threading.local):
    task: Task | None = None


of_thread = _OfThread()


def current() -> Task | None:
    """None on the trainer's own thread."""
    return of_thread.task
