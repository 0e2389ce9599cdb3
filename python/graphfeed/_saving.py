"""Saving and resuming a whole job. See docs/guides/resuming.md."""

from __future__ import annotations

import atexit
import os
import random
import sys
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core
from graphfeed.errors import Error, InvalidArgumentError
from graphfeed.loader import Loader
from graphfeed.table import pack_state, unpack_state


def _has_state(part: Any) -> bool:
    return hasattr(part, "state_dict") and hasattr(part, "load_state_dict")


def _embedding_tables(part: Any) -> set[str]:
    # Imported here to avoid a cycle: they import graph.py, which imports this module.
    from graphfeed.embedding import Embedding
    from graphfeed.optim import SparseOptimizer

    if isinstance(part, SparseOptimizer):
        modules: list[Any] = list(part._embeddings.values())
    else:
        modules = list(part.modules()) if isinstance(part, torch.nn.Module) else []
    return {f"{m.table.name} ({m.table._owner})" for m in modules if isinstance(m, Embedding)}


def _state_of(part: Any) -> Any:
    if _has_state(part):
        return part.state_dict()
    return part.item() if isinstance(part, np.generic) else part


def _packed(states: dict[str, Any], whole: Any) -> bytes:
    """Serialise `whole`, which contains `states`. An error names the state at fault."""
    try:
        return pack_state(whole)
    except InvalidArgumentError:
        for name, state in states.items():
            try:
                pack_state(state)
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"cannot save {name!r}: {error}") from error
        raise


class Parts:
    """The named objects and values that a job saves with its tables."""

    def __init__(self, parts: Any, per_rank: Any) -> None:
        if not isinstance(parts, Mapping) or not all(isinstance(name, str) for name in parts):
            raise _arguments.refuse("parts", parts, 'a dict by name, such as {"model": model}')
        self._parts = parts
        self._per_rank = set(_arguments.names("per_rank", per_rank))
        self._loaders = {name for name, part in parts.items() if isinstance(part, Loader)}
        # These are loaded in place.
        self._objects = {
            name: part
            for name, part in parts.items()
            if _has_state(part) or isinstance(part, torch.nn.Parameter)
        }
        self._tables = {table for part in parts.values() for table in _embedding_tables(part)}

    def pack(self, rank: int) -> tuple[bytes, bytes]:
        """Return the job's state, which only rank 0 gives, and this rank's own."""
        if unknown := self._per_rank - set(self._parts):
            raise _arguments.refuse("per_rank", sorted(unknown), f"any of {list(self._parts)}")

        def states(names: set[str]) -> dict[str, Any]:
            return {name: _state_of(part) for name, part in self._parts.items() if name in names}

        own = states(self._per_rank | self._loaders)
        shared = states(set(self._parts) - set(own)) if rank == 0 else None
        rank_state = {
            "parts": own,
            "objects": list(self._objects),
            "embeddings": sorted(self._tables),
            "random": _random_state(),
        }
        return _packed(shared or {}, shared), _packed(own, rank_state)

    def restore(
        self, folder: str, shared: bytes, own: bytes, same_ranks: bool, strict: bool
    ) -> dict[str, Any]:
        """Return the saved values that belong to no object."""
        rank_state = unpack_state(own) if own else {"parts": {}}
        saved = unpack_state(shared) if shared else {}
        if not isinstance(saved, dict):
            raise InvalidArgumentError(f"the state in {folder!r} is not a dict; use load_tables")
        saved |= rank_state["parts"]
        if lacking := [name for name in self._objects if name not in saved]:
            raise InvalidArgumentError(
                f"the checkpoint {folder!r} has no {lacking} (it has: {list(saved)})"
            )
        if own and strict:
            self._check_strictly(f"the checkpoint {folder!r}", rank_state, same_ranks)
        # Loaders go first: they are likeliest to reject a state, and the rest is then unchanged.
        for name in sorted(self._objects, key=lambda name: name not in self._loaders):
            part, state = self._objects[name], saved.pop(name)
            if isinstance(part, torch.nn.Parameter):
                torch.nn.ParameterList([part]).load_state_dict({"0": state})
            else:
                part.load_state_dict(state, **{"strict": strict} if name in self._loaders else {})
        if same_ranks:
            _set_random_state(rank_state["random"])
        return saved

    def _check_strictly(self, label: str, rank_state: dict[str, Any], same_ranks: bool) -> None:
        if left := [name for name in rank_state["objects"] if name not in self._objects]:
            raise InvalidArgumentError(
                f"{label} also has {left}; give them too, or pass strict=False"
            )
        if new := sorted(self._tables - set(rank_state["embeddings"])):
            raise InvalidArgumentError(
                f"{label} has no embedding {new} (it has: {rank_state['embeddings']}); with "
                "strict=False, the embedding keeps its initial rows"
            )
        if rank_state["parts"] and not same_ranks:
            raise InvalidArgumentError(
                f"{label} has {sorted(rank_state['parts'])} for another number of ranks; with "
                "strict=False, a new rank takes rank 0's state"
            )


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

    def __init__(self, graph: object) -> None:
        self.pending: tuple[_core.PendingSave, str] | None = None
        self._process = os.getpid()
        # Private servers end with the graph or the process, and must finish the save by then.
        _unattended.add(self)
        weakref.finalize(graph, self.wait_unattended)

    def wait_unattended(self) -> None:
        try:
            self.wait()
        except Error as error:
            print(f"graphfeed: the latest save has failed: {error}", file=sys.stderr)
            _failed_in.add(os.getpid())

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


_unattended: weakref.WeakSet[LatestSave] = weakref.WeakSet()
_failed_in: set[int] = set()  # Process IDs, so that a forked child does not inherit a failure.


@atexit.register
def _finish_saves() -> None:
    """Exit with 1 if the last save failed. Raising in an atexit handler would still exit with 0."""
    for save in list(_unattended):
        save.wait_unattended()
    if os.getpid() in _failed_in:
        sys.stdout.flush()
        os._exit(1)
