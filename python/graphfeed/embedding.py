"""A learnable row for each node or edge, held by the servers. See docs/guides/tables.md."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, Literal, NoReturn

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from graphfeed import _arguments, _core
from graphfeed._arguments import ArrayLike, RelationName
from graphfeed.errors import InvalidArgumentError
from graphfeed.graph import Graph
from graphfeed.table import Table, owner

# A script may make its optimiser after the first backward pass, but hardly after this many.
_PASSES_BEFORE_WARNING = 20


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, anchor: Tensor, embedding: Embedding, ids: npt.NDArray[np.int64]
    ) -> Tensor:
        # The caller may reuse its IDs before the backward pass.
        context.embedding, context.ids = embedding, ids.copy()
        rows, context.generations = embedding._gradients.look_up(ids)
        return rows

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, None]:
        context.embedding._add_gradient(context.ids, gradient, context.generations)
        return None, None, None


class Embedding(torch.nn.Module):
    """A learnable float32 row for each node or edge, held by the servers.

    Call it with IDs, like `torch.nn.Embedding`, and train it with an optimiser from
    `graphfeed.optim`. If the job already has a table of this name, the embedding attaches to it
    and keeps its rows. Otherwise it creates the table. See docs/guides/tables.md#embeddings.

    Args:
        graph: The graph from `gf.open` or `gf.connect`.
        name: The name of the table.
        dim: The number of values in a row.
        type: The node type. An untyped graph needs none.
        init: The initial values: `"normal"`, with the standard deviation `scale`; `"uniform"`,
            between `-scale` and `scale`; or `"zeros"`.
        scale: The scale of the initial values.
        seed: The random seed. Initial values depend only on it and on the ID, so give two
            embeddings of one type different seeds. The default is the type's position in
            `graph.node_types`, and relations are numbered after the node types.
        rel: A relation, in place of `type`, for an embedding of its edges by edge ID.

    Attributes:
        table: The `Table` that holds the rows.
        embedding_dim: The number of values in a row.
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
        seed: int | None = None,
        rel: RelationName | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise _arguments.refuse("the graph", graph, "what gf.open or gf.connect returned")
        opened = _core.open_embedding(
            graph._connection,
            _arguments.text("the embedding's name", name),
            *owner(type, rel),
            _arguments.integer("dim", dim),
            _arguments.choice("init", init, _core.Init),
            _arguments.number("scale", scale),
            None if seed is None else _arguments.integer("seed", seed, unsigned=True),
        )
        self.table = Table(opened)
        self.embedding_dim = self.table.shape[1]
        self._gradients = _core.Gradients(opened)
        # Makes autograd call our backward. It is not a parameter, or DistributedDataParallel would
        # wait for its gradient.
        self._anchor = torch.empty(0, device="cpu", requires_grad=True)
        # Tracks the dtype and device that `to` sets. It is not a buffer, or DistributedDataParallel
        # would broadcast it on every forward pass.
        self._like = torch.empty(0, dtype=torch.float32, device="cpu")
        self._has_optimizer = False
        self._backward_passes = 0

    @property
    def num_embeddings(self) -> int:
        """The number of rows."""
        return len(self.table)

    def forward(self, ids: ArrayLike) -> Tensor:
        """Return a row for each ID. The IDs may have any shape.

        The rows have the dtype and device that `to()` has given the embedding. If it has not been
        moved off the CPU, they are on the device of the IDs.
        """
        shape = _arguments.shape("the IDs", ids)
        flat = self.table._listed(ids.reshape(-1) if isinstance(ids, Tensor) else np.ravel(ids))
        learning = torch.is_grad_enabled() and self._anchor.requires_grad
        look_up: Callable[..., Tensor] = _LookUp.apply
        rows = look_up(self._anchor, self, flat) if learning else self.table[flat]
        if len(shape) != 1:
            rows = rows.view(*shape, self.embedding_dim)
        place = ids if self._like.is_cpu and isinstance(ids, Tensor) else self._like
        return rows.to(place.device, self._like.dtype)

    def add_gradient(self, ids: ArrayLike, gradient: Tensor) -> None:
        """Add gradients for the optimiser's next update, as a backward pass does.

        Args:
            ids: The IDs of the rows.
            gradient: A tensor of shape `(len(ids), embedding_dim)`.
        """
        listed = self.table._listed(ids)
        wanted = (len(listed), self.embedding_dim)
        if not isinstance(gradient, Tensor) or gradient.shape != wanted:
            shape = _arguments.shape("the gradient", gradient)
            raise _arguments.refuse("the shape of the gradient", shape, f"a tensor of {wanted}")
        self._add_gradient(listed, gradient.detach(), [])

    def _add_gradient(
        self, ids: npt.NDArray[np.int64], gradient: Tensor, generations: list[int]
    ) -> None:
        self._gradients.add(ids, lambda room: room.copy_(gradient), generations)
        self._backward_passes += 1
        if self._backward_passes == _PASSES_BEFORE_WARNING and not self._has_optimizer:
            warnings.warn(
                f"{self} is not learning, and its gradients pile up; give it to an optimizer of "
                "graphfeed.optim, or call its requires_grad_(False)",
                stacklevel=1,
            )

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Embedding:
        self._like = fn(self._like)
        return self

    def __getstate__(self) -> NoReturn:
        raise InvalidArgumentError(
            f"{self} cannot be copied or pickled, as the servers have its rows; "
            "use graph.save_tables, and state_dict() for the rest of the model"
        )

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Discard the collected gradients. A parent module's `zero_grad` does not call this."""
        self._gradients.clear()

    def requires_grad_(self, requires_grad: bool = True) -> Embedding:
        """Freeze or unfreeze the rows. A parent module's `requires_grad_` does not call this."""
        self._anchor.requires_grad_(requires_grad)
        return self

    def extra_repr(self) -> str:
        """Return the name, the width and the node type or relation, for `repr`."""
        return f"{self.table.name!r}, {self.embedding_dim}, {self.table._owner}"
