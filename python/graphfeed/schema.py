"""What a loader's batches hold, known before the first of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from graphfeed import _core
from graphfeed.errors import InvalidArgumentError


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's dtype and the shape of one row. In `expect`, None stands for any."""

    dtype: torch.dtype | None = None
    row_shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class LoaderSchema:
    """On a typed graph, all but the last two fields go by node type or relation, as a batch's do.

    Every other tensor of a batch is int64, except `negative_valid`, which is bool.
    """

    features: dict[Any, Any]
    labels: dict[Any, Any]
    edge_features: dict[Any, Any]
    max_nodes: Any
    max_edges: Any  # Over all hops.
    max_batch_bytes: int
    time_dtype: torch.dtype | None


def spec_of(tensor: torch.Tensor) -> TensorSpec:
    return TensorSpec(tensor.dtype, tuple(tensor.shape[1:]))


def stored_spec(feature: _core.FeatureSchema) -> TensorSpec:
    return TensorSpec(getattr(torch, feature.dtype), tuple(feature.row_shape))


def read_schema(
    feed: _core.Feed, graph: _core.Schema, own_labels: Mapping[Any, torch.Tensor]
) -> LoaderSchema:
    node_types, relations = graph.node_types, graph.edge_types
    owners: dict[str, list[Any]] = {
        "features": node_types,
        "labels": relations if feed.links else node_types,
        "edge_features": relations,
    }
    specs: dict[str, dict[Any, dict[str, TensorSpec]]] = {
        field: {key: {} for key in keys} for field, keys in owners.items()
    }
    for field, owner, feature in feed.loaded():
        specs[field][owners[field][owner]][feature.name] = stored_spec(feature)
    for owner, labels in own_labels.items():
        if "label" in specs["labels"][owner]:
            raise InvalidArgumentError(
                'seed_labels are delivered as labels["label"], so labels cannot name "label" too'
            )
        specs["labels"][owner]["label"] = spec_of(labels)

    def as_in_batch(by_key: dict[Any, Any]) -> Any:
        return by_key if graph.typed else next(iter(by_key.values()))

    max_bytes, max_nodes, max_edges = feed.bounds()
    return LoaderSchema(
        **{field: as_in_batch(by_key) for field, by_key in specs.items()},
        max_nodes=as_in_batch(dict(zip(node_types, max_nodes, strict=True))),
        max_edges=as_in_batch(dict(zip(relations, max_edges, strict=True))),
        max_batch_bytes=max_bytes,
        time_dtype=getattr(torch, feed.time_dtype) if feed.time_dtype else None,
    )
