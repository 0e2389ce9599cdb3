"""Copies on the host of a few tensors on a GPU, which give sizes without a wait for the device.

trainer_client/device/host_copies.h says which tensors have one, and what it holds.
"""

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

_copies = WeakIdKeyDictionary()


def remember(tensor: Tensor, copy: Tensor) -> None:
    _copies[tensor] = (tensor._version, copy)


def find(tensor: Tensor) -> Tensor | None:
    """None if it has no copy, or has been written to since."""
    if not _copies.data:
        return None
    version, copy = _copies.get(tensor, (None, None))
    return copy if copy is not None and version == tensor._version else None


def read(tensor: Tensor) -> Tensor:
    """Its values on the host. Without a copy, this waits for the device."""
    copy = find(tensor)
    return tensor.cpu() if copy is None else copy


def true_positions(mask: Tensor, count: int) -> Tensor:
    """As `mask.nonzero()`, which would wait for the device to learn the count."""
    return torch.searchsorted(mask.cumsum(0), torch.arange(1, count + 1, device=mask.device))
