"""Columns of node IDs, and their ranks: a node's position among its type's sorted IDs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphfeed import _core
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._job import Array, Job, SharedArray, integer_type

Strings = Any  # Arrow's large binaries.
EXAMPLES = 3


def to_strings(offsets: Any, text: Any) -> Strings:
    import pyarrow

    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(text)]
    return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(buffers[1]) // 8 - 1, buffers)


def layout_of(strings: Strings) -> tuple[Array, Array]:
    """Return the strings' offsets and their bytes."""
    if not len(strings):
        return np.zeros(1, np.uint64), np.zeros(0, np.uint8)
    _, offsets, text = strings.buffers()
    own = np.frombuffer(offsets, np.uint64)[strings.offset :][: len(strings) + 1]
    return own, np.frombuffer(text, np.uint8)[: int(own[-1])]


def distinct(parts: Iterable[Any], are_strings: bool) -> Any:
    """Return the distinct IDs of all the parts, in ascending order."""
    if not are_strings:
        ids = np.sort(np.concatenate([np.zeros(0, np.int32), *parts]))
        return ids[np.append(True, ids[1:] != ids[:-1])[: len(ids)]]
    import pyarrow

    return pyarrow.chunked_array(list(parts), pyarrow.large_binary()).unique().sort()


@dataclass
class Ids:
    """A column of IDs, as integers or as positions in `strings`. A missing ID is negative."""

    codes: Array
    strings: Strings = None

    @classmethod
    def of(cls, codes: Array, strings: Strings) -> Ids:
        """Keep only the strings that are used, and store the codes in the narrowest type."""
        if strings is not None:
            used, positions = np.unique(codes, return_inverse=True)
            codes = positions - np.count_nonzero(used < 0)
            strings = strings.take(used[used >= 0])
        widest = max(int(codes.max(initial=0)), -int(codes.min(initial=0)))
        return cls(codes.astype(integer_type(widest + 1)), strings)

    def present(self) -> Any:
        return self.codes[self.codes >= 0] if self.strings is None else self.strings

    def show(self, row: int) -> str:
        code = int(self.codes[row])
        if code == -1:
            return "a missing ID"
        return str(code) if self.strings is None else repr(self.strings[code].as_py().decode())


@dataclass
class Keys:
    """The sorted IDs of one node type. A node's rank is its position among them."""

    count: int
    first: int = 0
    listed: SharedArray | None = None  # Set for integer IDs that are not consecutive.
    strings: tuple[SharedArray, SharedArray] | None = None  # Set for string IDs.

    @classmethod
    def of(cls, job: Job, name: str, ids: Any) -> Keys:
        """`ids` must be distinct and sorted."""
        if not isinstance(ids, np.ndarray):
            offsets, text = layout_of(ids)
            shared = job.share(f"{name}-offsets", offsets), job.share(f"{name}-text", text)
            return cls(len(ids), strings=shared)
        if not len(ids) or int(ids[-1]) - int(ids[0]) == len(ids) - 1:
            return cls(len(ids), int(ids[0]) if len(ids) else 0)
        return cls(len(ids), listed=job.share(name, ids.astype(np.int64)))

    @property
    def are_consecutive(self) -> bool:
        return not self.listed and not self.strings

    def stored_ids(self) -> Array:
        return self.listed.values if self.listed else self.first + np.arange(self.count)

    def stored_strings(self) -> tuple[Array, Array] | None:
        return self.strings and (self.strings[0].values, self.strings[1].values)

    def show(self, rank: int) -> str:
        strings = self.stored_strings()
        if strings:
            return Ids(np.array([rank]), to_strings(*strings)).show(0)
        return str(self.stored_ids()[rank])

    def ranks_of(self, ids: Ids) -> Array:
        """Return each ID's rank, or -1 if no node has that ID."""
        codes = ids.codes
        if strings := self.stored_strings():
            found = np.frombuffer(_core.find_strings(*strings, *layout_of(ids.strings)), np.int64)
            ranks = np.append(found, -1)[codes]
        elif self.listed:
            # Searching in sorted order makes better use of the CPU's caches.
            listed, order = self.listed.values, np.argsort(codes)
            found = np.searchsorted(listed, codes[order].astype(np.int64)).clip(max=self.count - 1)
            ranks = np.empty_like(found)
            ranks[order] = np.where(listed[found] == codes[order], found, -1)
        elif self.first == 0 and codes.min(initial=0) >= 0 and codes.max(initial=-1) < self.count:
            ranks = codes
        else:
            ranks = codes.astype(np.int64) - self.first
            ranks[(codes < self.first) | (ranks >= self.count)] = -1
        return ranks.astype(integer_type(self.count), copy=False)


@dataclass
class BadRows:
    """The rows of a table that have one fault, with the first few as examples."""

    count: int = 0
    examples: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def of(cls, is_bad: Array, ids: Ids, first_row: int) -> BadRows:
        rows = np.flatnonzero(is_bad)
        return cls(len(rows), [(first_row + int(row), ids.show(row)) for row in rows[:EXAMPLES]])

    def __add__(self, other: BadRows) -> BadRows:
        return BadRows(self.count + other.count, sorted(self.examples + other.examples)[:EXAMPLES])

    def settle(self, job: Job, label: str, rows: int, cause: str, may_drop: bool) -> None:
        """Warn if the rows may be dropped, or else raise. `cause` is "dangling" or "repeated"."""
        if self.count and may_drop:
            job.warnings.append(f"{label}: rows dropped as {cause}: {self.count} of {rows}")
        elif self.count:
            fault = "that no node has" if cause == "dangling" else "that an earlier row has"
            examples = ", ".join(f"{id_} at row {row}" for row, id_ in self.examples)
            raise InvalidArgumentError(
                f"{label}: {self.count} of {rows} rows have an ID {fault}, such as {examples}; "
                f'to leave them out, give {cause}="drop"'
            )
