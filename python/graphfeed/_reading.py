"""Sorts the tensors that the binding lists into a batch."""

from collections.abc import Sequence
from typing import Any

import torch

from graphfeed import _core
from graphfeed._arguments import EdgeType
from graphfeed.batch import Batch, Hop, TypedBatch, TypedHop

_HOP_ROLES = {_core.Role.edge_index, _core.Role.edge_ids, _core.Role.edge_features}


def _place(record: TypedBatch | TypedHop, field: str, key: Any, name: str, value: Any) -> None:
    if getattr(record, field) is None:
        setattr(record, field, {})
    if name:
        getattr(record, field)[key][name] = value
    else:
        getattr(record, field)[key] = value


def read_typed(
    view: _core.BatchView, node_types: Sequence[str], edge_types: Sequence[EdgeType]
) -> TypedBatch:
    if view.gpu is not None:
        view.hand_to(torch.cuda.current_stream(view.gpu).cuda_stream)
    hops = [TypedHop({}, None, {key: {} for key in edge_types}, {}, {}) for _ in range(view.hops)]
    batch = TypedBatch(
        view.epoch,
        view.step,
        view.global_size,
        "blocks" if view.blocks else "subgraph",
        thinned_to=view.thinned - 1 if view.thinned else None,
        seeds={},
        input_index={},
        seed_index={},
        node_ids={},
        features={kind: {} for kind in node_types},
        labels={key: {} for key in (edge_types if view.links else node_types)},
        hops=hops,
        edge_types=list(edge_types),
        seed_relations=[edge_types[index] for index in view.seed_relations],
    )
    for role, owner, hop, name, value in view.tensors():
        if role is _core.Role.node_counts:
            for each, before, after in zip(hops, value, value[1:], strict=False):
                each.num_dst[node_types[owner]] = before
                each.num_src[node_types[owner]] = after
        elif role in _HOP_ROLES:
            _place(hops[hop], role.name, edge_types[owner], name, value)
        elif role.name.startswith("link_"):
            _place(batch, role.name.removeprefix("link_"), edge_types[owner], name, value)
        else:
            _place(batch, role.name, node_types[owner], name, value)
    if view.links:
        batch.seed_index = {kind: ids.new_empty(0) for kind, ids in batch.node_ids.items()}
    return batch


def without_types(batch: TypedBatch) -> Batch:
    """Unwrap the batch of a graph that has one node type and one relation."""

    def unwrap(record: TypedBatch | TypedHop) -> dict[str, Any]:
        return {
            field: next(iter(value.values())) if isinstance(value, dict) else value
            for field, value in vars(record).items()
            if field not in ("edge_types", "seed_relations")
        }

    return Batch(**{**unwrap(batch), "hops": [Hop(**unwrap(hop)) for hop in batch.hops]})
