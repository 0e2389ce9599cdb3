"""Node IDs, which users may give as the strings that the nodes were partitioned with."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np
import numpy.typing as npt
import torch

from graphfeed import _arguments, _core
from graphfeed._arguments import ArrayLike


def as_strings(what: str, ids: Any) -> list[str] | None:
    """Return the IDs as a list if they are strings, in any list or array. Otherwise return None."""
    if isinstance(ids, torch.Tensor | str | range):
        return None
    if not isinstance(ids, Sequence):
        ids = np.asarray(ids) if hasattr(ids, "__array__") else None
        if ids is None or ids.ndim != 1 or ids.dtype.kind not in "OUT":
            return None
    if not len(ids) or not isinstance(ids[0], str):
        return None
    return [_arguments.text(f"one of {what}", each) for each in ids]


class NodeIds:
    """Maps a node type's strings to the integer IDs in batches, and back. `Graph.ids` returns one.

    Attributes:
        are_strings: Whether the type's nodes were given as strings.
    """

    def __init__(self, connection: _core.Connection, kind: str) -> None:
        self._connection = connection
        self._kind = kind
        self.are_strings = connection.schema.has_string_ids(kind)

    @property
    def are_dense(self) -> bool:
        """Whether the IDs run from 0 without gaps."""
        return self._connection.has_dense_ids(self._kind)

    def __repr__(self) -> str:
        return f"NodeIds(type={self._kind or None!r}, are_strings={self.are_strings})"

    def encode(self, strings: str | Iterable[str]) -> torch.Tensor:
        """Return a tensor with the ID of each string, or the ID of a single string."""
        if isinstance(strings, str):
            return self.encode([strings])[0]
        listed = _arguments.items("the strings", strings, "a list of strings")
        texts = [_arguments.text("one of the strings", each) for each in listed]
        return self._connection.encode_ids(self._kind, texts, False)

    @overload
    def decode(self, ids: int) -> str: ...

    @overload
    def decode(self, ids: ArrayLike) -> list[str]: ...

    def decode(self, ids: Any) -> str | list[str]:
        """Return a list with the string of each ID, or the string of a single ID."""
        if _arguments.is_scalar(ids):
            return self.decode([_arguments.integer("the ID", ids)])[0]
        return self._connection.decode_ids(self._kind, _arguments.ids("the IDs", ids))

    def _numbers(self, what: str, ids: Any, allow_unknown: bool = False) -> npt.NDArray[np.int64]:
        """Turn integers or strings into IDs. With `allow_unknown`, an unknown string becomes -1."""
        if (strings := as_strings(what, ids)) is None:
            return _arguments.ids(what, ids, self._connection.schema.num_nodes(self._kind))
        return self._connection.encode_ids(self._kind, strings, allow_unknown).numpy()

    def _rows_of_numbers(self, what: str, ids: Any) -> npt.NDArray[np.int64]:
        """As `_numbers`, for an array of any shape."""
        shape = _arguments.shape(what, ids)
        flat = ids.reshape(-1) if isinstance(ids, torch.Tensor) else np.ravel(ids)
        return self._numbers(what, flat).reshape(shape)
