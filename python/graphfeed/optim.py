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
    """The base class of the optimisers for embeddings. PyTorch's schedulers work with them.

    The servers hold the moments and the counts of updates. These belong to the table, with one set
    for each kind of optimiser, so a new optimiser continues from them.
    See docs/guides/tables.md#optimisers.
    """

    # This makes a GradScaler call `step`, which then explains why scaling is not supported.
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
        """Add a group of embeddings, under the key `"params"`, with options of its own."""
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
        """Discard the gradients that the embeddings have collected."""
        for embedding in self._embeddings.values():
            embedding.zero_grad()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Apply the gradients, averaged over the ranks, and clear them. Every rank must call it.

        After an `UnavailableError` or Ctrl-C, you may call it again, without the closure. The
        update is still applied only once. See docs/guides/tables.md#steps.

        Args:
            closure: A function that computes the loss and its gradients. It is called first.

        Returns:
            The closure's result, or `None` without a closure.

        Raises:
            UnavailableError: A rank has exited, or did not call `step` within the timeout.
            TableLostError: A table is lost, or a rank's gradients come from rows that it read
                before a checkpoint was loaded.
        """
        if hasattr(self, "grad_scale"):
            # The scaler removes these attributes only if `step` returns normally.
            for name in ("grad_scale", "found_inf"):
                vars(self).pop(name, None)
            self.zero_grad()  # Or the next update would apply the gradients, still scaled.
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
    """SGD for embeddings. It matches `torch.optim.SGD` without momentum.

    Args:
        params: An embedding, a module that contains embeddings, a list of those, or parameter
            groups as in PyTorch.
        lr: The learning rate.
        rank: This trainer's rank. The default is as for a loader.
        world_size: The number of ranks. The default is as for a loader.
        timeout: Seconds that `step` waits for the other ranks.
    """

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
    """Adagrad for embeddings. It matches `torch.optim.Adagrad` with sparse gradients.

    Args:
        params: An embedding, a module that contains embeddings, a list of those, or parameter
            groups as in PyTorch.
        lr: The learning rate.
        lr_decay: The decay of the learning rate.
        initial_accumulator_value: The initial value of the sums of squared gradients.
        eps: A term added to the denominator, for numerical stability.
        rank: This trainer's rank. The default is as for a loader.
        world_size: The number of ranks. The default is as for a loader.
        timeout: Seconds that `step` waits for the other ranks.
    """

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
    """Adam for embeddings. It matches `torch.optim.SparseAdam`.

    Args:
        params: An embedding, a module that contains embeddings, a list of those, or parameter
            groups as in PyTorch.
        lr: The learning rate.
        betas: The decay rates of the first and second moments.
        eps: A term added to the denominator, for numerical stability.
        rank: This trainer's rank. The default is as for a loader.
        world_size: The number of ranks. The default is as for a loader.
        timeout: Seconds that `step` waits for the other ranks.
    """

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
    """Adagrad that matches DistDGL's `SparseAdagrad`.

    It divides each row's gradients by their number. Its state is an ordinary table, `NAME_sum`,
    where `NAME` is the embedding's name.

    Args:
        params: An embedding, a module that contains embeddings, a list of those, or parameter
            groups as in PyTorch.
        lr: The learning rate.
        eps: A term added to the denominator, for numerical stability.
        keep_root: Store each update's divisor, `sqrt(sum) + eps`, in place of the sum, so that the
            updates do not shrink over time. DistDGL does that when the gradients are on a CPU.
        rank: This trainer's rank. The default is as for a loader.
        world_size: The number of ranks. The default is as for a loader.
        timeout: Seconds that `step` waits for the other ranks.
    """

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
    """Adam that matches DistDGL's `SparseAdam`. It takes the same arguments as `SparseAdam`.

    It divides each row's gradients by their number, and corrects the bias by each row's own count
    of updates. Its state is in the ordinary tables `NAME_step`, `NAME_mem` and `NAME_power`, where
    `NAME` is the embedding's name.
    """

    def _rule(self, group: Mapping[str, Any]) -> _Rule:
        return _core.RowAdam(*_adam_options(group))
