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
    """A stored feature. Indexing it with IDs fetches their rows, in that order."""

    def __init__(
        self,
        connection: _core.Connection,
        schema: _core.FeatureSchema,
        rows: int,
        read: Callable[[npt.NDArray[np.int64]], torch.Tensor],
        node_type: str | None = None,
    ) -> None:
        self._connection = connection
        self.name = schema.name
        self.dtype: torch.dtype = getattr(torch, schema.dtype)
        self.shape = torch.Size([rows, *schema.row_shape])
        # For a feature that was given as text: what each value stands for.
        self.categories = schema.categories
        self._read = read
        self._node_ids = None if node_type is None else NodeIds(connection, node_type)
        self._has_dense_ids = node_type is None or connection.has_dense_ids(node_type)

    def __repr__(self) -> str:
        return f"Feature({self.name!r}, shape={tuple(self.shape)}, {self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, ids: Index) -> torch.Tensor:
        rows = self._read(self._listed(ids))
        return rows[0] if is_one_id(ids) else rows

    def __iter__(self) -> Iterator[torch.Tensor]:
        return iter(self[:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.asarray(self[:].numpy(), dtype)

    def _listed(self, ids: Index) -> npt.NDArray[np.int64]:
        if isinstance(ids, slice):
            if not self._has_dense_ids:
                raise _arguments.refuse(
                    "the index", ids, "IDs, as this type's have gaps; graph.node_ids() lists them"
                )
            return np.arange(*ids.indices(len(self)))
        if isinstance(ids, tuple):
            raise _arguments.refuse("the index", ids, "a list of IDs; rows are taken whole")
        ids = _arguments.listed(ids)
        if self._node_ids is None:
            return _arguments.ids("the IDs", ids, len(self))
        return self._node_ids._numbers("the IDs", ids)
