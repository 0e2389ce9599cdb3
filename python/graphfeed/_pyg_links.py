"""Fills in a relation's links and negatives as PyG's LinkNeighborLoader does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from graphfeed import _host_copies, _link_forms
from graphfeed._arguments import EdgeType
from graphfeed._pyg_stores import Store
from graphfeed.errors import InvalidArgumentError

if TYPE_CHECKING:
    from graphfeed.batch import TypedBatch


def _with_zeros(labels: Tensor, links: int, negatives: int) -> Tensor:
    if labels.numel() == links and not _host_copies.read(labels).bool().all():
        raise InvalidArgumentError(
            "a link has the label 0, which PyG gives to negatives; number the classes from 1, "
            "or use triplet=True"
        )
    return torch.cat([labels, labels.new_zeros((negatives, *labels.shape[1:]))])


def _add_binary_negatives(store: Store, negatives: Tensor, valid: Tensor | None) -> None:
    pairs = store["edge_label_index"]
    kept = _link_forms.keep_valid(negatives, valid)
    if (labels := store.get("edge_label")) is None:
        ones = torch.ones(pairs.size(1), device=pairs.device)
        store["edge_label"] = torch.cat([ones, ones.new_zeros(kept.size(1))])
    else:
        store["edge_label"] = _with_zeros(labels, pairs.size(1), kept.size(1))
    store["edge_label_index"] = torch.cat([pairs, kept], dim=1)
    # Under `time`, there is always a row of negatives for each link.
    if (times := store.get("edge_label_time")) is not None:
        of_negatives = times[:, None].expand(negatives.shape[1:])
        store["edge_label_time"] = torch.cat([times, _link_forms.keep_valid(of_negatives, valid)])


def _check_triplets(pairs: Tensor, negatives: Tensor, valid: Tensor | None) -> None:
    def refusal(problem: str) -> InvalidArgumentError:
        return InvalidArgumentError(
            "triplet=True needs a row of negatives for each link, with that link's source, but "
            f"{problem}; use triplet=False, which takes any pairs"
        )

    if negatives.size(1) != pairs.size(1):
        raise refusal(f"there are {negatives.size(1)} rows for {pairs.size(1)} links")
    if not pairs.is_cpu:  # Reading the values would wait for the GPU.
        return
    # This runs for each relation, and NumPy's calls are quicker than PyTorch's.
    differs = negatives.numpy()[0] != pairs.numpy()[0, :, None]
    if valid is not None:
        differs &= valid.numpy()
    if differs.any():
        raise refusal(f"row {int(differs.nonzero()[0][0])} has another source")


def fill_links(
    store_of: Callable[[Any], Store], batch: TypedBatch, relation: EdgeType, triplet: bool
) -> None:
    assert batch.pairs is not None
    pairs = batch.pairs[relation]
    store = store_of(relation)
    store["input_id"] = batch.input_index[relation]
    if batch.seed_times is not None:
        store["edge_label_time"] = batch.seed_times[relation]
    negatives = _link_forms.negative_pairs(batch, relation)
    valid = None if batch.negative_valid is None else batch.negative_valid[relation]
    if not triplet:
        store["edge_label_index"] = pairs
        if negatives is not None:
            _add_binary_negatives(store, negatives, valid)
        return
    if negatives is None:
        raise InvalidArgumentError("triplet=True needs a loader with negatives")
    _check_triplets(pairs, negatives, valid)
    places = [(store, store)]
    # PyG keeps triplets in the node stores, where two relations would overwrite each other.
    if batch.seed_relations == [relation]:
        places.append((store_of(relation[0]), store_of(relation[2])))
    for sources, destinations in places:
        sources["src_index"] = pairs[0]
        destinations["dst_pos_index"] = pairs[1]
        destinations["dst_neg_index"] = negatives[1].squeeze(1)
        if valid is not None:
            destinations["neg_valid"] = valid.squeeze(1)
        if batch.seed_times is not None:
            sources["seed_time"] = destinations["seed_time"] = batch.seed_times[relation]


def fill_joined_links(
    store: Store, input_index: Tensor, pairs: Tensor, ones: Tensor, times: Tensor | None, links: int
) -> None:
    """As `fill_links`, where the binding has already appended the negatives to `pairs`.

    The first `links` columns of `pairs` are the links.
    """
    store["input_id"] = input_index
    if times is not None:
        store["edge_label_time"] = times
    store["edge_label_index"] = pairs
    if (labels := store.get("edge_label")) is not None:
        store["edge_label"] = _with_zeros(labels, links, pairs.size(1) - links)
    else:
        dtype = torch.get_default_dtype()
        store["edge_label"] = ones if dtype is torch.float32 else ones.to(dtype)
