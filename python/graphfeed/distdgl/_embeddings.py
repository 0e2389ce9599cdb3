"""`DistEmbedding`, and DGL's two sparse optimisers, whose updates the servers apply.

DGL keeps the optimisers' state in `DistTensor`s, and the servers update those same tables. So DGL's
code for saving and loading works unchanged, and each system can load the other's files.
"""

import weakref
from typing import Any

import dgl
import torch
from dgl.distributed import DistEmbedding
from dgl.distributed.optim.pytorch.sparse_optim import (
    DistSparseGradOptimizer,
    SparseAdagrad,
    SparseAdam,
)

from graphfeed import Embedding, optim
from graphfeed.distdgl import _patching
from graphfeed.distdgl._settings import RANK_TIMEOUT
from graphfeed.distdgl._store import Store

_step_in_trainers = DistSparseGradOptimizer.step

# Kept outside the optimisers, so that those can still be pickled.
_served: weakref.WeakKeyDictionary[Any, tuple[optim.SparseOptimizer, list[Embedding]]]
_served = weakref.WeakKeyDictionary()


def _look_up(self: Any, idx: Any, device: Any = "cpu") -> Any:
    """Like DGL's look-up, but without its extra copy of the rows."""
    ids = dgl.utils.toindex(idx).tousertensor()
    rows = self._tensor[ids].to(device)
    if torch.is_grad_enabled():
        self._trace.append((ids.to(device, non_blocking=True), rows.requires_grad_()))
    return rows


def _attach(embedding: Any) -> Embedding:
    store: Store = embedding.kvstore
    name = store.rows(embedding.data_name).name
    owner = store.owner_keywords(embedding.weight.part_policy.type_name)
    return Embedding(store.graph, name, embedding.embedding_dim, init="zeros", **owner)


def _note_device(theirs: Any, ours: optim.SparseOptimizer) -> None:
    """DGL's Adagrad depends on the gradients' device. With no gradients, keep the last choice."""
    if looked_up := [rows for each in theirs._params for _, rows in each._trace]:
        ours.param_groups[0]["keep_root"] = all(rows.is_cpu for rows in looked_up)


def _step(self: Any) -> None:
    is_adam = _patching.inherits(self, SparseAdam, "update")
    if not is_adam and not _patching.inherits(self, SparseAdagrad, "update"):
        _step_in_trainers(self)
        return
    if not self._params:
        return
    if self not in _served:
        embeddings, place = list(map(_attach, self._params)), self._params[0].kvstore.place
        ranks = {"rank": place.rank, "world_size": place.world_size, "timeout": RANK_TIMEOUT}
        has_nccl = torch.distributed.is_initialized() and torch.distributed.get_backend() == "nccl"
        _served[self] = (
            optim.RowAdam(embeddings, **ranks)
            if is_adam
            else optim.RowAdagrad(embeddings, keep_root=not has_nccl, **ranks),
            embeddings,
        )
    optimizer, embeddings = _served[self]
    # Copied for each update: scripts change the rate, and loading a state changes every setting.
    optimizer.param_groups[0] |= {"lr": self._lr, "eps": self._eps}
    if is_adam:
        optimizer.param_groups[0]["betas"] = self._beta1, self._beta2
    else:
        _note_device(self, optimizer)
    optimizer.zero_grad()
    for theirs, ours in zip(self._params, embeddings, strict=True):
        for ids, rows in theirs._trace:
            if rows.grad is not None:
                ours.add_gradient(ids, rows.grad)
    optimizer.step()
    # In DGL, zero_grad() takes effect only after the next step.
    if self._clean_grad:
        for theirs in self._params:
            theirs.reset_trace()
        self._clean_grad = False


def install() -> None:
    _patching.replace_method(DistEmbedding, "__call__", _look_up)
    _patching.replace_method(DistSparseGradOptimizer, "step", _step)
