"""Saving and resuming a whole job. See docs/resuming.md."""

from __future__ import annotations

import os
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core
from graphfeed.errors import InvalidArgumentError
from graphfeed.loader import Loader
from graphfeed.table import pack_state, unpack_state


def _has_state(part: Any) -> bool:
    return hasattr(part, "state_dict") and hasattr(part, "load_state_dict")


class Parts:
    """What a job saves beside its tables, by name."""

    def __init__(self, parts: Any, per_rank: Any) -> None:
        if not isinstance(parts, Mapping) or not all(isinstance(name, str) for name in parts):
            raise _arguments.refuse("parts", parts, 'a dict by name, such as {"model": model}')
        self._parts = parts
        self._per_rank = set(_arguments.names("per_rank", per_rank))
        if unknown := self._per_rank - set(parts):
            raise _arguments.refuse("per_rank", sorted(unknown), f"any of {list(parts)}")
        self._loaders = {name for name, part in parts.items() if isinstance(part, Loader)}

    def pack(self, rank: int) -> tuple[bytes, bytes]:
        """Return the job's state, which only rank 0 gives, and this rank's own."""

        def states(names: set[str]) -> dict[str, Any]:
            listed = ((name, part) for name, part in self._parts.items() if name in names)
            return {name: part.state_dict() if _has_state(part) else part for name, part in listed}

        own_names = self._per_rank | self._loaders
        own = {
            "parts": states(own_names),
            "objects": [name for name, part in self._parts.items() if _has_state(part)],
            "random": _random_state(),
        }
        shared = pack_state(states(set(self._parts) - own_names)) if rank == 0 else b""
        return shared, pack_state(own)

    def restore(
        self, folder: str, shared: bytes, own: bytes, same_ranks: bool, strict: bool
    ) -> dict[str, Any]:
        """Return the saved values that belong to no object."""
        rank_state = unpack_state(own) if own else {"parts": {}, "objects": []}
        saved = unpack_state(shared) if shared else {}
        if not isinstance(saved, dict):
            raise InvalidArgumentError(f"the state in {folder!r} is no dict; use load_tables")
        saved |= rank_state["parts"]
        objects = {name: part for name, part in self._parts.items() if _has_state(part)}
        if lacking := [name for name in objects if name not in saved]:
            raise InvalidArgumentError(
                f"the checkpoint {folder!r} has no {lacking} (it has: {list(saved)})"
            )
        if left := [name for name in rank_state["objects"] if name not in objects and strict]:
            raise InvalidArgumentError(
                f"the checkpoint {folder!r} also has {left}; give them too, or pass strict=False"
            )
        if self._per_rank and not same_ranks and strict:
            raise InvalidArgumentError(
                f"the checkpoint {folder!r} has {sorted(self._per_rank)} for another number of "
                "ranks; with strict=False, a new rank takes rank 0's"
            )
        for name, part in objects.items():
            options = {"strict": strict} if name in self._loaders else {}
            part.load_state_dict(saved.pop(name), **options)
        if same_ranks:
            _set_random_state(rank_state["random"])
        return saved


def _random_state() -> dict[str, Any]:
    numpy: Any = np.random.get_state()
    return {
        "python": random.getstate(),
        "numpy": (numpy[0], numpy[1].tolist(), *numpy[2:]),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
    }


def _set_random_state(state: Mapping[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if state["cuda"] is not None and torch.cuda.is_available():
        torch.cuda.set_rng_state(state["cuda"])


def warn_of_split(folder: str) -> None:
    _arguments.warn(
        f"the hosts do not share {folder!r}, so each has only its part of the checkpoint; to load "
        "it elsewhere, merge their folders"
    )


class LatestSave:
    """A graph's save that nobody has waited for yet."""

    def __init__(self) -> None:
        self.pending: tuple[_core.PendingSave, str] | None = None
        self._process = os.getpid()

    def wait(self) -> None:
        pending, self.pending = self.pending, None
        if not pending or os.getpid() != self._process:
            return
        try:
            is_split = pending[0].wait()
        except KeyboardInterrupt:
            self.pending = pending
            raise
        if is_split:
            warn_of_split(pending[1])
