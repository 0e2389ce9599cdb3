"""The batch that a thread is making ahead of the trainer."""

from __future__ import annotations

import threading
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
    has_used_tables: bool = False
    store: Store | None = None  # Of the graph that it has sampled.


class _OfThread(threading.local):
    task: Task | None = None


of_thread = _OfThread()


def current() -> Task | None:
    """None on the trainer's own thread."""
    return of_thread.task
