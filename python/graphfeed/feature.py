"""Rows that the servers hold, one for each node or edge."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from graphfeed import _arguments, _core
from graphfeed._arguments import ArrayLike, is_one_id
from graphfeed.ids import NodeIds

Index = ArrayLike | int | str | slice


class Feature:
    """A stored feature. `Graph.node_feature` and `Graph.edge_feature` return one.

    `feature[ids]` reads the rows of those IDs, in the same order. A mask is rejected as `ids`. If
    the IDs have no gaps, a slice stands for a range of them, and `np.asarray(feature)` reads every
    row.

    Attributes:
        name: The feature's name.
        dtype: The dtype of its rows.
        categories: For a feature that was given as text, the text that each value stands for. The
            value -1 means a missing text.
        time_unit: For a feature that was given as times, `"D"`, `"s"`, `"ms"`, `"us"` or `"ns"`.
    """

    def __init__(
        self,
        connection: _core.Connection,
        schema: _core.FeatureSchema,
        rows: int,
        read: Callable[[npt.NDArray[np.int64]], torch.Tensor],
        node_type: str | None = None,
    ) -> None:
        self._connection = connection
        self._rows = rows
        self._describe(schema, read, node_type)

    def _describe(
        self,
        schema: _core.FeatureSchema,
        read: Callable[[npt.NDArray[np.int64]], torch.Tensor],
        node_type: str | None,
    ) -> None:
        self.name = schema.name
        self.dtype: torch.dtype = getattr(torch, schema.dtype)
        self.categories = schema.categories
        self.time_unit = schema.time_unit
        self._row_shape = schema.row_shape
        self._read = read
        self._node_type = node_type

    def _graph(self) -> _core.Connection:
        return self._connection

    @property
    def shape(self) -> torch.Size:
        """The number of rows, followed by the shape of one row."""
        return torch.Size([len(self), *self._row_shape])

    def __repr__(self) -> str:
        return f"Feature({self.name!r}, shape={tuple(self.shape)}, {self.dtype})"

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, ids: Index) -> torch.Tensor:
        rows = self._read(self._listed(ids))
        return rows[0] if is_one_id(ids) else rows

    def __iter__(self) -> Iterator[torch.Tensor]:
        return iter(self[:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.asarray(self[:].numpy(), dtype)

    def _listed(self, ids: Index) -> npt.NDArray[np.int64]:
        if isinstance(ids, slice):
            if self._node_type is not None and not self._graph().has_dense_ids(self._node_type):
                raise _arguments.refuse(
                    "the index",
                    ids,
                    "IDs, since this type's IDs have gaps; graph.node_ids() lists them",
                )
            return np.arange(*ids.indices(len(self)))
        if isinstance(ids, tuple):
            raise _arguments.refuse("the index", ids, "a list of IDs; rows are taken whole")
        ids = _arguments.listed(ids)
        if self._node_type is None:
            return _arguments.ids("the IDs", ids, len(self))
        return NodeIds(self._graph(), self._node_type)._numbers("the IDs", ids)
