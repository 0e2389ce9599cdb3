"""Makes a run a function of `torch.manual_seed`, though its batches are made on other threads.

The trainer draws a key for each pass, and each batch gets a generator of its own from that. If a
user's sampler drew from PyTorch's global generator, it would race with the model's dropout.
"""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from graphfeed.distdgl import _task

_TAKING_GENERATORS = {
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.normal, torch.poisson),
    *(torch.bernoulli, torch.binomial, torch.multinomial),
    *(torch._standard_gamma, torch._sample_dirichlet),
    *(torch.Tensor.bernoulli, torch.Tensor.multinomial, torch.Tensor.bernoulli_),
    *(torch.Tensor.uniform_, torch.Tensor.normal_, torch.Tensor.random_),
    *(torch.Tensor.exponential_, torch.Tensor.geometric_),
    *(torch.Tensor.cauchy_, torch.Tensor.log_normal_),
}
# These take no generator, but are equivalent to filling an empty tensor.
_FILLING: dict[Any, Callable[..., torch.Tensor]] = {
    torch.rand_like: torch.Tensor.uniform_,
    torch.randn_like: torch.Tensor.normal_,
    torch.randint_like: torch.Tensor.random_,
}


class _OfThread(threading.local):
    generator: torch.Generator | None = None


_of_thread = _OfThread()


@functools.lru_cache(maxsize=4096)
def _may_draw_within(function: Any) -> bool:
    """Whether the function may draw internally, as dropout does, unseen by a function mode."""
    module, name = (str(getattr(function, each, "")) for each in ("__module__", "__name__"))
    return module.startswith("torch.nn.") or "dropout" in name or "rrelu" in name


class _OwnGeneratorWithin(TorchDispatchMode):
    """Intercepts every kernel, which is too slow to leave on for a whole sampler."""

    def __torch_dispatch__(
        self,
        func: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = dict(kwargs or {})
        names_left = (each.name for each in func._schema.arguments[len(args) :])
        if "generator" in names_left and _draws_on_cpu(args, keywords):
            keywords["generator"] = _of_thread.generator
        return func(*args, **keywords)


def _draws_on_cpu(args: Sequence[Any], keywords: Mapping[str, Any]) -> bool:
    """Whether the call would draw from the global CPU generator."""
    tensors = [each for each in (*args, *keywords.values()) if isinstance(each, torch.Tensor)]
    device = keywords.get("device") or (tensors[0].device if tensors else "cpu")
    return keywords.get("generator") is None and torch.device(device).type == "cpu"


class _OwnGenerator(TorchFunctionMode):
    """Redirects PyTorch's draws to the batch's generator, on the thread that enters the mode."""

    def __torch_function__(
        self,
        func: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        keywords = dict(kwargs or {})
        if _may_draw_within(func):
            with _OwnGeneratorWithin():  # type: ignore[no-untyped-call]
                return func(*args, **keywords)
        is_random = func in _TAKING_GENERATORS or func in _FILLING
        if not is_random or not _draws_on_cpu(args, keywords):
            return func(*args, **keywords)
        if func not in _FILLING:
            # Some functions pass their default generator, None, as the last argument.
            given = args[:-1] if args and args[-1] is None else args
            return func(*given, **keywords | {"generator": _of_thread.generator})
        like, *bounds = args or [keywords.pop("input")]
        if "low" in keywords:
            bounds.insert(0, keywords.pop("low"))
        if "high" in keywords:
            bounds.append(keywords.pop("high"))
        keywords.pop("generator", None)
        filled = torch.empty_like(like, **keywords)
        _FILLING[func](filled.detach(), *bounds, generator=_of_thread.generator)
        return filled


@contextlib.contextmanager
def drawing_from(generator: torch.Generator) -> Iterator[None]:
    outer, _of_thread.generator = _of_thread.generator, generator
    try:
        with _OwnGenerator():
            yield
    finally:
        _of_thread.generator = outer


def for_users_code() -> contextlib.AbstractContextManager[Any]:
    task = _task.current()
    return contextlib.nullcontext() if task is None else drawing_from(task.generator)


def derive(key: int, number: int) -> int:
    digest = hashlib.blake2b(f"{key} {number}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def draw_key(number: int) -> int:
    """Draw a key and mix in `number`, so that ranks with one random seed get different keys."""
    task = _task.current()
    generator = None if task is None else task.generator
    return derive(int(torch.randint(2**62, (), generator=generator, device="cpu")), number)


def _redirect(name: str, to_own: Callable[..., Any]) -> None:
    to_global = getattr(torch, name)

    @functools.wraps(to_global)
    def redirected(*arguments: Any, **keywords: Any) -> Any:
        if _of_thread.generator is None:
            return to_global(*arguments, **keywords)
        return to_own(_of_thread.generator, *arguments, **keywords)

    for module in (torch, torch.random):
        setattr(module, name, redirected)


def install() -> None:
    """A sampler that calls `torch.manual_seed` must seed its batch's generator only."""
    _redirect("manual_seed", lambda own, seed: own.manual_seed(int(seed)))
    _redirect("get_rng_state", torch.Generator.get_state)
    _redirect("set_rng_state", lambda own, new_state: own.set_state(new_state))
