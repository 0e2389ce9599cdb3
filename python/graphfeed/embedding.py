"""A learnable row for each node, held by the servers. See docs/tables.md."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from graphfeed import _arguments, _core
from graphfeed._arguments import ArrayLike
from graphfeed.graph import Graph
from graphfeed.table import Table


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, anchor: Tensor, embedding: Embedding, ids: npt.NDArray[np.int64]
    ) -> Tensor:
        # The caller may reuse its IDs before the backward pass.
        context.gradients, context.ids = embedding._gradients, ids.copy()
        return embedding.table[ids]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, None]:
        context.gradients.add(context.ids, lambda room: room.copy_(gradient))
        return None, None, None


class Embedding(torch.nn.Module):
    """Like `torch.nn.Embedding`, indexed by node IDs. Train it with `graphfeed.optim`.

    It attaches to the job's table of that name, or creates it with values that depend only on
    `seed` and the node's ID: normal with the deviation `scale`, uniform within it, or zeroes.
    """

    def __init__(
        self,
        graph: Graph,
        name: str,
        dim: int,
        type: str | None = None,
        *,
        init: Literal["normal", "uniform", "zeros"] = "normal",
        scale: float = 1,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise _arguments.refuse("the graph", graph, "what gf.open or gf.connect returned")
        opened = _core.open_embedding(
            graph._connection,
            _arguments.text("the embedding's name", name),
            _arguments.node_type(type),
            _arguments.integer("dim", dim),
            _arguments.choice("init", init, _core.Init),
            _arguments.number("scale", scale),
            _arguments.integer("seed", seed, unsigned=True),
        )
        self.table = Table(opened)
        self.num_embeddings, self.embedding_dim = self.table.shape
        self._gradients = _core.Gradients(opened)
        # It brings autograd here. As a parameter, DistributedDataParallel would wait for it.
        self._anchor = torch.empty(0, device="cpu", requires_grad=True)

    def forward(self, ids: ArrayLike) -> Tensor:
        """Return a row for each ID, in an array of any shape, on the IDs' device."""
        given = (
            ids if isinstance(ids, Tensor) and ids.ndim == 0 else _arguments.array("the IDs", ids)
        )
        flat = _arguments.ids("the IDs", given.reshape(-1))
        learning = torch.is_grad_enabled() and self._anchor.requires_grad
        rows: Tensor = _LookUp.apply(self._anchor, self, flat) if learning else self.table[flat]
        if given.ndim != 1:
            rows = rows.view(*given.shape, self.embedding_dim)
        return rows.to(ids.device) if isinstance(ids, Tensor) else rows

    def zero_grad(self, set_to_none: bool = True) -> None:
        self._gradients.clear()

    def requires_grad_(self, requires_grad: bool = True) -> Embedding:
        """Freeze it, or thaw it. A parent module's method of this name does not reach here."""
        self._anchor.requires_grad_(requires_grad)
        return self

    def extra_repr(self) -> str:
        return f"{self.table.name!r}, {self.embedding_dim}, type={self.table.type!r}"
