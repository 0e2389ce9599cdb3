"""Tells whether tensors, or the TensorFrames that they make up, have changed."""

import weakref
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from graphfeed import tensor_frames

_SAMPLED_ROWS = 32
_ROWS_AT_ONCE = 1 << 16


def tensors_in(value: Any) -> Iterator[Any]:
    if not tensor_frames.is_frame(value):
        yield value
        return
    yield from () if value.y is None else (value.y,)
    for block in value.feat_dict.values():
        for each in block.values() if isinstance(block, Mapping) else (block,):
            yield from (each,) if isinstance(each, Tensor) else (each.values, each.offset)


def checksum(value: Any, *, sampled: bool = False) -> int:
    """Detects writes that PyTorch does not track. With `sampled`, it reads only a few rows."""
    total = 0
    for each in map(torch.as_tensor, tensors_in(value)):
        rows = each.detach()[:: max(len(each) // _SAMPLED_ROWS, 1) if sampled else 1]
        for part in rows.split(_ROWS_AT_ONCE) if rows.numel() else ():
            total = zlib.crc32(
                part.cpu().contiguous().view(-1).view(torch.uint8).numpy().data, total
            )
    return total


class Mark:
    """Two marks are equal if they are of the same tensors, with no tracked write in between."""

    def __init__(self, value: Any) -> None:
        tensors = list(tensors_in(value))
        # PyTorch does not track writes to tensors that were made in inference mode.
        self.is_known = bool(tensors) and all(
            isinstance(each, Tensor) and each.layout is torch.strided and not each.is_inference()
            for each in tensors
        )
        known = tensors if self.is_known else []
        self._tensors = list(map(weakref.ref, known))
        self._state = (
            *(
                (id(each), each._version, each.data_ptr(), each.dtype, each.shape, each.stride())
                for each in known
            ),
            repr(value.col_names_dict) if tensor_frames.is_frame(value) else None,
        )

    def __hash__(self) -> int:
        return hash(self._state)

    def __eq__(self, other: object) -> bool:
        # A freed tensor's id() may have been reused by another tensor.
        return (
            isinstance(other, Mark)
            and self.is_known
            and self._state == other._state
            and all(each() is not None for each in (*self._tensors, *other._tensors))
        )
