"""Optimisers for `graphfeed.Embedding`, which the servers apply. See docs/guides/tables.md."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch

from graphfeed import _arguments, _core
from graphfeed.embedding import Embedding
from graphfeed.errors import InvalidArgumentError

# A module stands for every embedding within it. A dict is a group with options of its own.
Embeddings = torch.nn.Module | Iterable[torch.nn.Module | Mapping[str, Any]]
_Rule = _core.Sgd | _core.Adagrad | _core.Adam | _core.RowAdagrad | _core.RowAdam


def _within(modules: Any) -> list[Embedding]:
    valid = "embeddings, or modules that have some; not their parameters()"
    given = (
        [modules]
        if isinstance(modules, torch.nn.Module)
        else _arguments.items("params", modules, valid)
    )
    found = [
        each
        for module in given
        if isinstance(module, torch.nn.Module)
        for each in module.modules()
        if isinstance(each, Embedding)
    ]
    if not found or not all(isinstance(module, torch.nn.Module) for module in given):
        raise _arguments.refuse("params", modules, valid)
    return list(dict.fromkeys(found))


class SparseOptimizer(torch.optim.Optimizer):
    """What all of them share. Schedulers work on it. The servers have its moments."""

    # A GradScaler then calls `step`, which can say why that cannot work.
    _step_supports_amp_scaling = True

    def __init__(
        self, params: Embeddings, defaults: dict[str, Any], ranks: _arguments.Ranks
    ) -> None:
        self._ranks = ranks
        self._embeddings: dict[torch.Tensor, Embedding] = {}
        self._state_tables: dict[torch.Tensor, list[_core.Table]] = {}
        given: Any = params
        if not isinstance(params, torch.nn.Module):
            given = _arguments.items("params", params, "embeddings, or modules that have some")
        has_groups = (
            isinstance(given, list) and given and all(isinstance(each, Mapping) for each in given)
        )
        super().__init__(given if has_groups else [{"params": given}], defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        embeddings = _within(param_group.get("params"))
        rule = self._rule({**self.defaults, **param_group})
        _core.check_step_options(rule, self._ranks)
        state = {each._anchor: _core.open_state(each.table._table, rule) for each in embeddings}
        super().add_param_group({**param_group, "params": [each._anchor for each in embeddings]})
        self._state_tables |= state
        for each in embeddings:
            each._has_optimizer = True
            self._embeddings[each._anchor] = each

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        raise NotImplementedError

    def zero_grad(self, set_to_none: bool = True) -> None:
        for embedding in self._embeddings.values():
            embedding.zero_grad()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Apply the gradients of all ranks, averaged, and use them up. Every rank must call it.

        After an `UnavailableError` or Ctrl-C it may be called again, without the closure, and is
        then applied once.
        """
        if hasattr(self, "grad_scale"):
            # The scaler takes these off again only after a step that returns.
            for name in ("grad_scale", "found_inf"):
                vars(self).pop(name, None)
            self.zero_grad()  # Or the next step would apply them, still scaled.
            raise InvalidArgumentError(
                "the servers cannot unscale a GradScaler's gradients; use bfloat16 without one"
            )
        with torch.enable_grad():
            loss = None if closure is None else closure()
        updates = [
            (self._embeddings[anchor]._gradients, self._rule(group), self._state_tables[anchor])
            for group in self.param_groups
            for anchor in group["params"]
        ]
        _core.step(updates, self._ranks)
        return loss


def _numbers(group: Mapping[str, Any], *names: str) -> list[float]:
    return [_arguments.number(name, group[name]) for name in names]


def _adam_options(group: Mapping[str, Any]) -> tuple[float, float, float, float]:
    betas = _arguments.items("betas", group["betas"], "two numbers")
    if len(betas) != 2:
        raise _arguments.refuse("betas", group["betas"], "two numbers")
    lr, eps = _numbers(group, "lr", "eps")
    first, second = (_arguments.number("one of betas", beta) for beta in betas)
    return lr, first, second, eps


class SparseSGD(SparseOptimizer):
    """As `torch.optim.SGD` without momentum."""

    def __init__(
        self,
        params: Embeddings,
        lr: float = 1e-3,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        super().__init__(params, {"lr": lr}, _arguments.ranks(rank, world_size, timeout))

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        return _core.Sgd(*_numbers(group, "lr"))


class SparseAdagrad(SparseOptimizer):
    """As `torch.optim.Adagrad` with sparse gradients."""

    def __init__(
        self,
        params: Embeddings,
        lr: float = 1e-2,
        *,
        lr_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "eps": eps,
        }
        super().__init__(params, defaults, _arguments.ranks(rank, world_size, timeout))

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        return _core.Adagrad(*_numbers(group, "lr", "lr_decay", "initial_accumulator_value", "eps"))


class SparseAdam(SparseOptimizer):
    """As `torch.optim.SparseAdam`."""

    def __init__(
        self,
        params: Embeddings,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps}
        super().__init__(params, defaults, _arguments.ranks(rank, world_size, timeout))

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        return _core.Adam(*_adam_options(group))


class RowAdagrad(SparseOptimizer):
    """As DistDGL's `SparseAdagrad`. It averages each row's gradients, and its state is a table."""

    def __init__(
        self,
        params: Embeddings,
        lr: float = 1e-2,
        eps: float = 1e-10,
        *,
        keep_root: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        defaults = {"lr": lr, "eps": eps, "keep_root": keep_root}
        super().__init__(params, defaults, _arguments.ranks(rank, world_size, timeout))

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        lr, eps = _numbers(group, "lr", "eps")
        return _core.RowAdagrad(lr, eps, _arguments.flag("keep_root", group["keep_root"]))


class RowAdam(SparseAdam):
    """As DistDGL's `SparseAdam`. It is like `RowAdagrad`, and counts each row's steps."""

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        return _core.RowAdam(*_adam_options(group))
