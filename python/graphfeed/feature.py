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
    ) -> None:
        self.dtype: torch.dtype = getattr(torch, schema.dtype)
        self.shape = torch.Size([rows, *schema.row_shape])
        # For a feature that was given as text: what each value stands for.
        self.categories = schema.categories
        self._read = read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, ids: Index) -> torch.Tensor:
        rows = self._read(self._listed(ids))
        return rows[0] if _arguments.is_scalar(ids) else rows

    def _listed(self, ids: Index) -> npt.NDArray[np.int64]:
        if isinstance(ids, slice):
            return np.arange(*ids.indices(len(self)))
        if _arguments.is_scalar(ids):
            ids = [_arguments.integer("the ID", ids)]
        return _arguments.ids("the IDs", ids)
