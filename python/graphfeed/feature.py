"""Rows that the servers hold, one for each node or edge."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import torch

from graphfeed import _arguments, _core
from graphfeed._arguments import ArrayLike

Index = ArrayLike | int | slice


class Feature:
    """A stored feature. Indexing it with IDs fetches their rows, in that order."""

    def __init__(
        self,
        schema: _core.FeatureSchema,
        rows: int,
        read: Callable[[npt.NDArray[np.int64]], torch.Tensor],
        has_dense_ids: bool = True,
    ) -> None:
        self.dtype: torch.dtype = getattr(torch, schema.dtype)
        self.shape = torch.Size([rows, *schema.row_shape])
        # For a feature that was given as text: what each value stands for.
        self.categories = schema.categories
        self._read = read
        self._has_dense_ids = has_dense_ids

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, ids: Index) -> torch.Tensor:
        rows = self._read(self._listed(ids))
        return rows[0] if _arguments.is_scalar(ids) else rows

    def _listed(self, ids: Index) -> npt.NDArray[np.int64]:
        if isinstance(ids, slice):
            if not self._has_dense_ids:
                raise _arguments.refuse("the index", ids, "IDs, as this type's have gaps")
            return np.arange(*ids.indices(len(self)))
        if isinstance(ids, tuple):
            raise _arguments.refuse("the index", ids, "a list of IDs; rows are taken whole")
        given = [_arguments.integer("the ID", ids)] if _arguments.is_scalar(ids) else ids
        listed = _arguments.array("the IDs", given)
        if _arguments.is_byte_mask(listed, len(self)):
            raise _arguments.refuse("the index", ids, "IDs, and not a mask")
        return _arguments.ids("the IDs", listed)
