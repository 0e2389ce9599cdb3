"""Writable rows that the servers hold, one for each node or edge. See docs/guides/tables.md."""

from __future__ import annotations

import functools
import io
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core
from graphfeed._arguments import EdgeType, PathLike
from graphfeed.errors import InvalidArgumentError
from graphfeed.feature import Feature, Index


class Table(Feature):
    """Writable rows that the servers hold, one for each node of a type or edge of a relation.

    `Graph.table` returns one. `table[ids]` reads rows, in the order of `ids`, and
    `table[ids] = rows` writes them. If the IDs have no gaps, a slice stands for a range of IDs.
    See docs/guides/tables.md#tables.

    Attributes:
        name: The table's name.
        type: The node type. It is empty for a table of edges.
        relation: The relation for a table of edges, and otherwise `None`.
        dtype: The dtype of the rows.
        shape: The number of rows, followed by the shape of one row. For a table of edges, the
            number includes removed edges.
    """

    def __init__(self, table: _core.Table) -> None:
        self._table = table  # Set first, so that an attempt to pickle fails on this attribute.
        self._describe(table.schema, table.read, None if table.relation else table.type)
        self.type = table.type
        self.relation = table.relation

    # A table follows the graph's refreshes, so it does not keep a connection to one version.
    def _graph(self) -> _core.Connection:
        return self._table.connection

    def __len__(self) -> int:
        return self._table.rows

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {self._owner}, shape={tuple(self.shape)}, {self.dtype})"

    @property
    def _owner(self) -> str:
        return f"rel={self.relation!r}" if self.relation else f"type={self.type!r}"

    def __setitem__(self, ids: Index, rows: Any) -> None:
        """Write a row for each ID. Once this returns, every reader sees the rows.

        If an ID is repeated, its last row wins. Arrays must have the table's dtype. Plain numbers
        are converted to it.
        """
        listed = self._listed(ids)
        if not isinstance(rows, torch.Tensor | np.ndarray):
            rows = self._from_plain_numbers(rows)
            if rows.ndim == 0:
                count = () if _arguments.is_one_id(ids) else listed.shape
                rows = rows.expand((*count, *self.shape[1:]))
        if _arguments.is_one_id(ids):
            rows = rows[None]
        self._table.write(listed, _arguments.array("the rows", rows))

    def _from_plain_numbers(self, numbers: Any) -> torch.Tensor:
        """Convert Python numbers, which have no dtype, to the table's dtype if they fit it."""
        try:
            given = np.asarray(numbers)
            converted = torch.tensor(numbers, dtype=self.dtype)
        except (TypeError, ValueError, RuntimeError, OverflowError) as error:
            raise InvalidArgumentError(
                f"the rows are not an array of {self.dtype}: {error}"
            ) from None
        if not self.dtype.is_floating_point and converted.tolist() != given.tolist():
            raise _arguments.refuse("the rows", numbers, f"values of {self.dtype}")
        return converted

    def export(self, path: PathLike) -> None:
        """Write every ID and its row, in order of ID, to a file on the server's machine.

        See docs/guides/tables.md#export.

        Args:
            path: `NAME.parquet`, which gets the columns `id` and `value`, or `NAME.npy`, which gets
                the rows while `NAME.ids.npy` gets the IDs.
        """
        self._table.export(_arguments.path(path, "the file"))

    def drop(self) -> None:
        """Free the table, for every rank. Dropping it again does nothing."""
        self._table.drop()


@dataclass(frozen=True)
class TableInfo:
    """A description of one table, as `Graph.tables` lists it.

    Attributes:
        name: The table's name.
        type: The node type. It is empty for a table of edges.
        dtype: The dtype of the rows.
        row_shape: The shape of one row.
        steps: The number of updates that each kind of optimiser has made, by a name like `"adam"`.
        last_checkpoint: The folder of the table's last checkpoint, if it has one.
        lost_reason: Why the rows are gone, if the table is lost.
        relation: The relation for a table of edges, and otherwise `None`.
    """

    name: str
    type: str
    dtype: torch.dtype
    row_shape: tuple[int, ...]
    steps: dict[str, int]
    last_checkpoint: str | None
    lost_reason: str | None
    relation: EdgeType | None = None


@dataclass(frozen=True)
class Checkpoint:
    """The result of `Graph.load_tables`.

    Attributes:
        tables: The tables that were loaded.
        state_bytes: The saved state as raw bytes. Use it to read a state that C++ saved.
    """

    tables: list[TableInfo]
    state_bytes: bytes = field(repr=False)

    @functools.cached_property
    def state(self) -> Any:
        """The `state` that was saved with the tables, or `None` if there was none."""
        return unpack_state(self.state_bytes) if self.state_bytes else None


def unpack_state(packed: bytes) -> Any:
    return torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)


def pack_state(state: Any) -> bytes:
    """Serialise the state, and reject it at once if it could not be loaded again."""
    if state is None:
        return b""
    packed = io.BytesIO()
    try:
        torch.save(state, packed)
        unpack_state(packed.getvalue())
    except Exception as error:
        raise InvalidArgumentError(
            "the state must be tensors, numbers and strings, in dicts, lists and tuples"
        ) from error
    return packed.getvalue()


def read_infos(listed: list[Any]) -> list[TableInfo]:
    return [
        TableInfo(
            name,
            kind,
            getattr(torch, dtype),
            tuple(shape),
            steps,
            os.fsdecode(saved) or None,
            lost_reason or None,
            relation,
        )
        for name, kind, dtype, shape, steps, saved, lost_reason, relation in listed
    ]


def owner(type: Any, rel: Any) -> tuple[str, EdgeType | None]:
    if type is not None and rel is not None:
        raise InvalidArgumentError("a table is of a node type or of a relation; give type or rel")
    return _arguments.node_type(type), None if rel is None else _arguments.relation(rel)


def row_shape(shape: Any) -> list[int]:
    extents = [shape] if _arguments.is_scalar(shape) else shape
    listed = _arguments.items("shape", extents, "the shape of one row")
    return [_arguments.integer("an extent of shape", extent) for extent in listed]


def initializes_missing(missing: Any) -> bool:
    if missing not in ("error", "init"):
        raise _arguments.refuse("missing", missing, '"error" or "init"')
    return bool(missing == "init")


def chosen_names(names: Any) -> list[str]:
    if names is None:
        return []
    if not (listed := _arguments.names("names", names)):
        raise _arguments.refuse("names", names, "the names of tables, or None for all")
    return listed
