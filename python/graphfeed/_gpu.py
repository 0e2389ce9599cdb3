"""The calls into PyTorch that a loader on a GPU needs."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from graphfeed import _arguments
from graphfeed.errors import InvalidArgumentError, ResourceExhaustedError

Result = TypeVar("Result")


def resolve_device(what: str, value: Any) -> str:
    """Return "cpu" or "cuda:N". For a GPU, PyTorch's CUDA state is initialised first."""
    try:
        device = torch.device("cuda", value) if isinstance(value, int) else torch.device(value)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise _arguments.refuse(what, value, '"cpu", "cuda" or "cuda:N"')
    if device.type == "cpu":
        return "cpu"
    if torch.version.hip or not torch.cuda.is_available():
        lack = "finds no GPU or driver" if torch.version.cuda else "was built without CUDA"
        raise InvalidArgumentError(f'{what} is "{device}", but this PyTorch {lack}')
    current = torch.cuda.current_device()
    return f"cuda:{current if device.index is None else device.index}"


def with_room_made(on_gpu: bool, action: Callable[[], Result]) -> Result:
    """Run `action`. If a GPU loader runs out of memory, empty PyTorch's cache and retry once.

    PyTorch releases its cached memory only when one of its own allocations fails.
    """
    try:
        return action()
    except ResourceExhaustedError:
        if not on_gpu:
            raise
    torch.cuda.empty_cache()
    return action()
