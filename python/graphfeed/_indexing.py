"""Picks rows from a tensor of any dtype that a feature may have."""

import torch
from torch import Tensor

# PyTorch cannot index these on a GPU, and its older releases cannot on the CPU either.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def pick_rows(rows: Tensor, chosen: Tensor | slice) -> Tensor:
    if rows.dtype in _SIGNED:
        return rows.view(_SIGNED[rows.dtype])[chosen].view(rows.dtype)
    return rows[chosen]
