"""Fills in a relation's links and negatives as PyG's LinkNeighborLoader does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from graphfeed import _link_forms
from graphfeed._arguments import EdgeType
from graphfeed.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphfeed.batch import TypedBatch


def _add_binary_negatives(store: Any, negatives: Tensor, links: Tensor) -> None:
    """`links` is the link that each negative belongs to."""
    count = store.edge_label_index.size(1)
    labels = store.get("edge_label", torch.ones(count, device=negatives.device))
    if labels.numel() == count and not labels.all():
        raise InvalidArgumentError(
            "a link has the label 0, which PyG gives to negatives; number the classes from 1, "
            "or use triplet=True"
        )
    store.edge_label = torch.cat([labels, labels.new_zeros((len(links), *labels.shape[1:]))])
    store.edge_label_index = torch.cat([store.edge_label_index, negatives], dim=1)
    if "edge_label_time" in store:
        store.edge_label_time = torch.cat([store.edge_label_time, store.edge_label_time[links]])


def fill_links(
    store_of: Callable[[Any], Any], batch: TypedBatch, relation: EdgeType, triplet: bool
) -> None:
    assert batch.pairs is not None
    pairs = batch.pairs[relation]
    store = store_of(relation)
    store.input_id = batch.input_index[relation]
    if batch.seed_times is not None:
        store.edge_label_time = batch.seed_times[relation]
    negatives = _link_forms.negative_pairs(batch, relation)
    valid = None if batch.negative_valid is None else batch.negative_valid[relation]
    if not triplet:
        store.edge_label_index = pairs
        if negatives is not None:
            found = torch.ones_like(negatives[0], dtype=torch.bool) if valid is None else valid
            _add_binary_negatives(store, negatives[:, found], found.nonzero()[:, 0])
        return
    if negatives is None:
        raise InvalidArgumentError("triplet=True needs a loader with negatives")
    places = [(store, store)]
    # PyG keeps these with the nodes, where two relations would overwrite each other.
    if batch.seed_relations == [relation]:
        places.append((store_of(relation[0]), store_of(relation[2])))
    for sources, destinations in places:
        sources.src_index = pairs[0]
        destinations.dst_pos_index = pairs[1]
        destinations.dst_neg_index = negatives[1].squeeze(1)
        if valid is not None:
            destinations.neg_valid = valid.squeeze(1)
