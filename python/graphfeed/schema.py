"""The dtypes, shapes and sizes of a loader's batches, known before the first is built."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from graphfeed import _core
from graphfeed.errors import InvalidArgumentError


@dataclass(frozen=True)
class TensorSpec:
    """A tensor's dtype and the shape of one row.

    Attributes:
        dtype: The dtype. In the option `expect`, `None` accepts any.
        row_shape: The shape without its first dimension. In `expect`, `None` accepts any.
    """

    dtype: torch.dtype | None = None
    row_shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class LoaderSchema:
    """What a loader's batches contain, and how large they can be.

    On a typed graph, all but the last two fields are dicts by node type or relation, as in a batch.
    Tensors that are not described here are int64, except `negative_valid`, which is bool. The three
    bounds follow from the fanouts and the graph's counts, so most batches are far smaller.

    Attributes:
        features: A `TensorSpec` for each loaded node feature, by name.
        labels: A `TensorSpec` for each label, by name.
        edge_features: A `TensorSpec` for each loaded edge feature, by name.
        max_nodes: The most nodes that a batch can have.
        max_edges: The most edges that a batch can have, over all hops.
        max_batch_bytes: The most bytes that a batch can take.
        time_dtype: The dtype of a batch's `seed_times`, if it has any.
    """

    features: dict[Any, Any]
    labels: dict[Any, Any]
    edge_features: dict[Any, Any]
    max_nodes: Any
    max_edges: Any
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
