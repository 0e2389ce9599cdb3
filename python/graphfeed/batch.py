"""Minibatches. Their tensors are views of the batch's memory, and each keeps it alive."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor

from graphfeed import _core, _pyg
from graphfeed._arguments import EdgeType

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

Self = TypeVar("Self", bound="_BatchBase")


@dataclass
class Hop:
    """The edges sampled at one hop. `edge_index` holds positions in the batch's `node_ids`."""

    edge_index: Tensor
    edge_ids: Tensor | None
    edge_features: dict[str, Tensor]
    num_src: int
    num_dst: int


@dataclass
class TypedHop:
    """A `Hop` by relation, with `num_src` and `num_dst` by node type."""

    edge_index: dict[EdgeType, Tensor]
    edge_ids: dict[EdgeType, Tensor] | None
    edge_features: dict[EdgeType, dict[str, Tensor]]
    num_src: dict[str, int]
    num_dst: dict[str, int]


def _map_tensors(value: Any, function: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: _map_tensors(item, function) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_tensors(item, function) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return type(value)(**_map_tensors(vars(value), function))
    return value


@dataclass
class _BatchBase:
    epoch: int
    step: int
    global_size: int
    layout: str

    def to(self: Self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        """Return the batch with every tensor on `device`."""
        moved: Self = _map_tensors(
            self, lambda tensor: tensor.to(device, non_blocking=non_blocking)
        )
        return moved


@dataclass
class Batch(_BatchBase):
    """A minibatch of an untyped graph. `hops[0]` is next to the seeds."""

    seeds: Tensor
    input_index: Tensor
    seed_index: Tensor
    node_ids: Tensor
    features: dict[str, Tensor]
    labels: dict[str, Tensor]
    hops: list[Hop]

    def to_pyg(
        self, x: str | None = None, y: str | None = None, edge_attr: str | None = None
    ) -> Data:
        """Return what PyG's `NeighborLoader` would. Each name defaults to the only one loaded."""
        from torch_geometric.data import Data

        data = Data()
        nodes = _pyg.Nodes(
            self.node_ids,
            self.seed_index,
            self.input_index,
            self.features,
            self.labels,
            [(hop.num_dst, hop.num_src) for hop in self.hops],
        )
        nodes.fill(data, x, y)
        edges = [_pyg.Edges(hop.edge_index, hop.edge_ids, hop.edge_features) for hop in self.hops]
        _pyg.fill_edges(data, edges, nodes, nodes, self.layout, edge_attr)
        return data


@dataclass
class TypedBatch(_BatchBase):
    """A `Batch` by node type. Every type and relation is present, empty if need be."""

    seeds: dict[str, Tensor]
    input_index: dict[str, Tensor]
    seed_index: dict[str, Tensor]
    node_ids: dict[str, Tensor]
    features: dict[str, dict[str, Tensor]]
    labels: dict[str, dict[str, Tensor]]
    hops: list[TypedHop]

    def to_pyg(
        self,
        x: str | Mapping[str, str] | None = None,
        y: str | Mapping[str, str] | None = None,
        edge_attr: str | Mapping[EdgeType, str] | None = None,
    ) -> HeteroData:
        """Return what PyG's `NeighborLoader` would. A name applies to each type that loaded it."""
        from torch_geometric.data import HeteroData

        data = HeteroData()
        xs = _pyg.choose_by_type("x", x, self.features)
        ys = _pyg.choose_by_type("y", y, self.labels)
        nodes = {}
        for kind, node_ids in self.node_ids.items():
            nodes[kind] = _pyg.Nodes(
                node_ids,
                self.seed_index[kind],
                self.input_index[kind],
                self.features[kind],
                self.labels[kind],
                [(hop.num_dst[kind], hop.num_src[kind]) for hop in self.hops],
            )
            nodes[kind].fill(data[kind], xs.get(kind), ys.get(kind))

        loaded = self.hops[0].edge_features if self.hops else {}
        attrs = _pyg.choose_by_type("edge_attr", edge_attr, loaded)
        for relation in loaded:
            edges = [
                _pyg.Edges(
                    hop.edge_index[relation],
                    hop.edge_ids[relation] if hop.edge_ids else None,
                    hop.edge_features[relation],
                )
                for hop in self.hops
            ]
            source, _, destination = relation
            _pyg.fill_edges(
                data[relation],
                edges,
                nodes[source],
                nodes[destination],
                self.layout,
                attrs.get(relation),
            )
        return data


def read_typed(
    view: _core.BatchView, node_types: Sequence[str], edge_types: Sequence[EdgeType]
) -> TypedBatch:
    hops = [TypedHop({}, None, {key: {} for key in edge_types}, {}, {}) for _ in range(view.hops)]
    batch = TypedBatch(
        view.epoch,
        view.step,
        view.global_size,
        "blocks" if view.blocks else "subgraph",
        {},
        {},
        {},
        {},
        {kind: {} for kind in node_types},
        {kind: {} for kind in node_types},
        hops,
    )
    for role, owner, hop, name, value in view.tensors():
        if role is _core.Role.node_counts:
            for each, before, after in zip(hops, value, value[1:], strict=False):
                each.num_dst[node_types[owner]] = before
                each.num_src[node_types[owner]] = after
        elif role is _core.Role.edge_index:
            hops[hop].edge_index[edge_types[owner]] = value
        elif role is _core.Role.edge_ids:
            edge_ids = hops[hop].edge_ids = hops[hop].edge_ids or {}
            edge_ids[edge_types[owner]] = value
        elif role is _core.Role.edge_features:
            hops[hop].edge_features[edge_types[owner]][name] = value
        elif name:
            getattr(batch, role.name)[node_types[owner]][name] = value
        else:
            getattr(batch, role.name)[node_types[owner]] = value
    return batch


def without_types(batch: TypedBatch) -> Batch:
    """Unwrap the batch of a graph that has one node type and one relation."""

    def unwrap(record: TypedBatch | TypedHop) -> dict[str, Any]:
        return {
            field: next(iter(value.values())) if isinstance(value, dict) else value
            for field, value in vars(record).items()
        }

    return Batch(**{**unwrap(batch), "hops": [Hop(**unwrap(hop)) for hop in batch.hops]})
