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
    """Made by `Graph.table`. It is indexed like a feature, and can be assigned to as well."""

    def __init__(self, table: _core.Table) -> None:
        self._table = table  # First, so that it is what refuses to be pickled.
        self._describe(table.schema, table.read, None if table.relation else table.type)
        self.type = table.type
        self.relation = table.relation  # For a table of edges, whose type is empty.

    # It follows the graph's refreshes, and so keeps no version of its own.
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
        """Of an ID's rows the last counts. Once this returns, every reader sees them."""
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
        """These have no dtype of their own, so they may take the table's if they fit it."""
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

        NAME.parquet gets the columns id and value. NAME.npy gets the rows, NAME.ids.npy the IDs.
        """
        self._table.export(_arguments.path(path, "the file"))

    def drop(self) -> None:
        """Free the table, for every rank. Dropping it again does nothing."""
        self._table.drop()


@dataclass(frozen=True)
class TableInfo:
    name: str
    type: str
    dtype: torch.dtype
    row_shape: tuple[int, ...]
    steps: dict[str, int]  # By optimiser, such as "adam".
    last_checkpoint: str | None
    lost_reason: str | None  # Why its rows are gone, if they are.
    relation: EdgeType | None = None  # For a table of edges, whose type is empty.


@dataclass(frozen=True)
class Checkpoint:
    """What `Graph.load_tables` loaded."""

    tables: list[TableInfo]
    state_bytes: bytes = field(repr=False)

    @functools.cached_property
    def state(self) -> Any:
        """What was saved with the tables, or None."""
        return unpack_state(self.state_bytes) if self.state_bytes else None


def unpack_state(packed: bytes) -> Any:
    return torch.load(io.BytesIO(packed), map_location="cpu", weights_only=True)


def pack_state(state: Any) -> bytes:
    """Refuse now what could not be loaded later."""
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
