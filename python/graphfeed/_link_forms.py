"""A batch's negatives in the forms that other libraries want, whichever way they were drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from graphfeed import _host_copies

if TYPE_CHECKING:
    from graphfeed._arguments import EdgeType
    from graphfeed.batch import TypedBatch


def negative_pairs(batch: TypedBatch, relation: EdgeType) -> Tensor | None:
    """Return 2 x M x k, with a shared pool repeated for each link. Rows need not match links."""
    if batch.negative_pairs is not None:
        return batch.negative_pairs[relation]
    if batch.negative_nodes is None or batch.pairs is None:
        return None
    sources = batch.pairs[relation][0, :, None]
    return torch.stack(torch.broadcast_tensors(sources, batch.negative_nodes[relation]))


def keep_valid(negatives: Tensor, valid: Tensor | None) -> Tensor:
    """Flatten the last two dimensions, M x k, without the negatives that were not found."""
    flat = negatives.flatten(-2)
    if valid is None or (count := int(_host_copies.read(valid).count_nonzero())) == valid.numel():
        return flat
    return flat[..., _host_copies.true_positions(valid.flatten(), count)]


def valid_negative_pairs(batch: TypedBatch, relation: EdgeType) -> Tensor | None:
    """Return the negatives' sources and destinations, row by row, without the invalid ones."""
    pairs = negative_pairs(batch, relation)
    if pairs is None:
        return None
    return keep_valid(
        pairs, None if batch.negative_valid is None else batch.negative_valid[relation]
    )
