"""A typed batch's lazy fields by relation, before they have been made into tensors.

The trainer cannot have changed an unread field, so `to_pyg` may work from the batch's bytes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import torch

from graphfeed import _lazy

if TYPE_CHECKING:
    from graphfeed import _core
    from graphfeed._arguments import EdgeType
    from graphfeed.batch import TypedBatch


@dataclass(slots=True)
class Source:
    """The batch in host memory from which the unread fields are made."""

    view: _core.BatchView
    node_types: list[str]
    relations: list[EdgeType]
    seed_relations: list[EdgeType]
    hops: int
    roles: dict[str, int]  # The role of each field by relation that the batch has tensors for.


@dataclass(slots=True)
class Field:
    """Makes one field of a batch or of a hop."""

    source: Source
    role: int
    hop: int = 0
    only_seeds: bool = False

    def __call__(self) -> dict[EdgeType, Any]:
        arguments = self.role, self.hop, self.source.relations, self.only_seeds
        if not torch.is_inference_mode_enabled():
            return self.source.view.by_relation(*arguments)
        # Autograd rejects tensors made in inference mode, and a later reader may be training.
        with torch.inference_mode(False):
            return self.source.view.by_relation(*arguments)


@dataclass(slots=True)
class NothingLoaded:
    """Makes the features or labels of a loader that names none. It does not hold the batch."""

    relations: list[EdgeType]

    def __call__(self) -> dict[EdgeType, Any]:
        return {relation: {} for relation in self.relations}


def _source(makers: _lazy.Makers, name: str, hop: int = 0) -> Source | None:
    make = makers.get(name)
    return make.source if isinstance(make, Field) and make.hop == hop else None


def _are_untouched(record: Any, makers: _lazy.Makers, source: Source, *names: str) -> bool:
    return all(
        name in makers if name in source.roles else getattr(record, name) is None for name in names
    )


def edges(batch: TypedBatch) -> Source | None:
    """Return the source of all the batch's edges, or None if the trainer may have changed any."""
    source = _source(_lazy.unread(batch.hops[0]), "edge_index") if batch.hops else None
    if source is None or source.hops != len(batch.hops) or source.relations != batch.edge_types:
        return None
    for position, hop in enumerate(batch.hops):
        makers = _lazy.unread(hop)
        if not (
            _source(makers, "edge_index", position) is source
            and "edge_features" in makers
            and _are_untouched(hop, makers, source, "edge_ids")
        ):
            return None
    return source


def links_with_negatives(batch: TypedBatch) -> Source | None:
    """As `edges`, for the links and negatives. Also return None if there are no negatives."""
    makers = _lazy.unread(batch)
    source = _source(makers, "pairs")
    if source is None or source.seed_relations != batch.seed_relations:
        return None
    forms = ("negative_pairs", "negative_nodes")
    is_untouched = _are_untouched(batch, makers, source, *forms, "negative_valid", "seed_times")
    return source if is_untouched and any(form in makers for form in forms) else None


def only_seed_relations(batch: TypedBatch) -> TypedBatch:
    """Return the batch, or a copy whose link fields may omit the relations that have no links."""
    makers = _lazy.unread(batch)
    source = _source(makers, "pairs")
    if source is None or source.seed_relations != batch.seed_relations:
        return batch
    narrowed = {
        name: replace(make, only_seeds=True) if isinstance(make, Field) else make
        for name, make in makers.items()
    }
    return _lazy.copy_with(batch, narrowed)
