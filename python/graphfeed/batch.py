"""Minibatches. Their tensors are views of the batch's memory, and each keeps it alive."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor

from graphfeed import _dgl, _pyg
from graphfeed._arguments import EdgeType, refuse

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
    # The fanout that the last hop was cut down to, if the batch was over `max_batch_bytes`.
    thinned_to: int | None = dataclasses.field(default=None, kw_only=True)

    @property
    def thinned(self) -> bool:
        return self.thinned_to is not None

    def to(self: Self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        """Return the batch with every tensor on `device`."""
        moved: Self = _map_tensors(
            self, lambda tensor: tensor.to(device, non_blocking=non_blocking)
        )
        return moved

    def _with_types(self) -> TypedBatch:
        raise NotImplementedError

    def to_dgl(self) -> _dgl.Blocks:
        """Return DGL's blocks, outermost first. A link batch's also have its pair graphs."""
        if self.layout != "blocks":
            raise refuse("the layout for to_dgl", self.layout, '"blocks"')
        return _dgl.convert(self._with_types())


@dataclass
class Batch(_BatchBase):
    """A minibatch of an untyped graph. `hops[0]` is next to the seeds. See docs/api.md."""

    seeds: Tensor
    input_index: Tensor
    seed_index: Tensor
    node_ids: Tensor
    features: dict[str, Tensor]
    labels: dict[str, Tensor]
    hops: list[Hop]
    seed_times: Tensor | None = None
    node_seeds: Tensor | None = None
    pairs: Tensor | None = None
    negative_pairs: Tensor | None = None
    negative_valid: Tensor | None = None
    negative_nodes: Tensor | None = None

    def _with_types(self) -> TypedBatch:
        """Under the names that DGL has for an untyped graph's node type and relation."""
        node, edge = "_N", ("_N", "_E", "_N")
        of_nodes = {"seed_index", "node_ids", "node_seeds", "features", "num_src", "num_dst"}
        if self.pairs is None:
            of_nodes |= {"seeds", "input_index", "labels", "seed_times"}
        plain = {"hops", *(field.name for field in dataclasses.fields(_BatchBase))}

        def wrap(record: Batch | Hop) -> dict[str, Any]:
            return {
                field: value
                if value is None or field in plain
                else {node if field in of_nodes else edge: value}
                for field, value in vars(record).items()
            }

        return TypedBatch(
            **{**wrap(self), "hops": [TypedHop(**wrap(hop)) for hop in self.hops]},
            edge_types=[edge],
            seed_relations=[] if self.pairs is None else [edge],
        )

    def to_pyg(
        self,
        x: str | None = None,
        y: str | None = None,
        edge_attr: str | None = None,
        *,
        triplet: bool = False,
    ) -> Data:
        """Return what PyG's `NeighborLoader` or `LinkNeighborLoader` would.

        Each name defaults to the only one loaded. `triplet` gives negatives in that form of PyG's.
        """
        from torch_geometric.data import Data

        data = Data()
        _pyg.fill(lambda _: data, self._with_types(), x, y, edge_attr, triplet)
        return data


@dataclass
class TypedBatch(_BatchBase):
    """A `Batch` by node type and relation. Every one is present, empty if need be.

    What there is one of for each seed goes by node type or, from a link loader, by relation.
    """

    seeds: dict[Any, Tensor]
    input_index: dict[Any, Tensor]
    seed_index: dict[str, Tensor]
    node_ids: dict[str, Tensor]
    features: dict[str, dict[str, Tensor]]
    labels: dict[Any, dict[str, Tensor]]
    hops: list[TypedHop]
    edge_types: list[EdgeType]
    seed_relations: list[EdgeType]  # Those that a link loader was given.
    seed_times: dict[Any, Tensor] | None = None
    node_seeds: dict[str, Tensor] | None = None
    pairs: dict[EdgeType, Tensor] | None = None
    negative_pairs: dict[EdgeType, Tensor] | None = None
    negative_valid: dict[EdgeType, Tensor] | None = None
    negative_nodes: dict[EdgeType, Tensor] | None = None

    def _with_types(self) -> TypedBatch:
        return self

    def to_pyg(
        self,
        x: str | Mapping[str, str] | None = None,
        y: str | Mapping[Any, str] | None = None,
        edge_attr: str | Mapping[EdgeType, str] | None = None,
        *,
        triplet: bool = False,
    ) -> HeteroData:
        """As `Batch.to_pyg`. A name applies to each type or relation that loaded it."""
        from torch_geometric.data import HeteroData

        data = HeteroData()
        _pyg.fill(data.__getitem__, self, x, y, edge_attr, triplet)
        return data
