"""Makes a run a function of `torch.manual_seed`, though its batches are made on other threads.

The trainer draws a key for each pass, and each batch gets a generator of its own from that. If a
user's sampler drew from PyTorch's global generator, it would race with the model's dropout.
"""

import contextlib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from graphfeed.distdgl import _task

_TAKING_GENERATORS = {
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.normal, torch.poisson),
    *(torch.bernoulli, torch.binomial, torch.multinomial),
    *(torch._standard_gamma, torch._sample_dirichlet),
    *(torch.Tensor.bernoulli, torch.Tensor.multinomial, torch.Tensor.bernoulli_),
    *(torch.Tensor.uniform_, torch.Tensor.normal_, torch.Tensor.random_),
    *(torch.Tensor.exponential_, torch.Tensor.geometric_),
    *(torch.Tensor.cauchy_, torch.Tensor.log_normal_),
    # These hand themselves to a mode, which then does not see the calls within them.
    *(torch.nn.init.uniform_, torch.nn.init.normal_, torch.nn.init.kaiming_uniform_),
}
# These take none, and are the same as filling an empty tensor.
_FILLING: dict[Any, Callable[..., torch.Tensor]] = {
    torch.rand_like: torch.Tensor.uniform_,
    torch.randn_like: torch.Tensor.normal_,
    torch.randint_like: torch.Tensor.random_,
}


class _OwnGenerator(TorchFunctionMode):
    """A mode holds only on the thread that has entered it."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def __torch_function__(
        self,
        func: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = dict(kwargs or {})
        is_random = func in _TAKING_GENERATORS or func in _FILLING
        if not is_random or keywords.get("generator") is not None:
            return func(*args, **keywords)
        tensors = [each for each in (*args, *keywords.values()) if isinstance(each, torch.Tensor)]
        device = keywords.get("device") or (tensors[0].device if tensors else "cpu")
        if torch.device(device).type != "cpu":
            return func(*args, **keywords)
        if func not in _FILLING:
            # Some pass on their default as the last argument.
            given = args[:-1] if args and args[-1] is None else args
            return func(*given, **keywords | {"generator": self._generator})
        like, *bounds = args or [keywords.pop("input")]
        if "low" in keywords:
            bounds.insert(0, keywords.pop("low"))
        if "high" in keywords:
            bounds.append(keywords.pop("high"))
        keywords.pop("generator", None)
        filled = torch.empty_like(like, **keywords)
        _FILLING[func](filled.detach(), *bounds, generator=self._generator)
        return filled


def drawing_from(generator: torch.Generator) -> contextlib.AbstractContextManager[Any]:
    return _OwnGenerator(generator)


def for_users_code() -> contextlib.AbstractContextManager[Any]:
    task = _task.current()
    return contextlib.nullcontext() if task is None else drawing_from(task.generator)


def derive(key: int, number: int) -> int:
    digest = hashlib.blake2b(f"{key} {number}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def draw_key(number: int) -> int:
    """Ranks that are seeded alike get other keys by giving other numbers."""
    task = _task.current()
    generator = None if task is None else task.generator
    return derive(int(torch.randint(2**62, (), generator=generator, device="cpu")), number)
