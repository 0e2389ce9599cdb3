"""Host copies of a few GPU tensors, so that sizes can be computed without waiting for the GPU.

trainer_client/device/host_copies.h says which tensors have a copy, and what it holds.
"""

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

_copies = WeakIdKeyDictionary()


def remember(tensor: Tensor, copy: Tensor) -> None:
    _copies[tensor] = (tensor._version, copy)


def find(tensor: Tensor) -> Tensor | None:
    """Return the tensor's host copy, or None if it has none or was modified since."""
    if not _copies.data:
        return None
    version, copy = _copies.get(tensor, (None, None))
    return copy if copy is not None and version == tensor._version else None


def read(tensor: Tensor) -> Tensor:
    """Return the tensor's values on the host. Without a copy, this waits for the GPU."""
    copy = find(tensor)
    return tensor.cpu() if copy is None else copy


def true_positions(mask: Tensor, count: int) -> Tensor:
    """As `mask.nonzero()`, but with a known count, so that it need not wait for the GPU."""
    return torch.searchsorted(mask.cumsum(0), torch.arange(1, count + 1, device=mask.device))
