"""Minibatches. Their tensors are views of the batch's memory, and each keeps it alive."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor

from graphfeed import _dgl, _lazy, _pyg
from graphfeed._arguments import EdgeType, refuse

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

Self = TypeVar("Self", bound="_BatchBase")

# The names that DGL has for an untyped graph's node type and relation.
_NODE = "_N"
_EDGE = (_NODE, "_E", _NODE)


@dataclass
class Hop:
    """The edges sampled at one hop. `edge_index` holds positions in the batch's `node_ids`."""

    edge_index: Tensor
    edge_ids: Tensor | None
    edge_features: dict[str, Tensor]
    num_src: int
    num_dst: int
    # These three come with `compressed=True`.
    csc_offsets: Tensor | None = None
    csr_offsets: Tensor | None = None
    csr_edges: Tensor | None = None


@_lazy.fields
@dataclass
class TypedHop(_lazy.Record):
    """A `Hop` by relation, with `num_src` and `num_dst` by node type."""

    edge_index: dict[EdgeType, Tensor]
    edge_ids: dict[EdgeType, Tensor] | None
    edge_features: dict[EdgeType, dict[str, Tensor]]
    num_src: dict[str, int]
    num_dst: dict[str, int]
    csc_offsets: dict[EdgeType, Tensor] | None = None
    csr_offsets: dict[EdgeType, Tensor] | None = None
    csr_edges: dict[EdgeType, Tensor] | None = None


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


@dataclass(repr=False)
class _BatchBase:
    epoch: int
    step: int
    global_size: int
    layout: str
    # The fanout that the last hop was cut down to, if the batch was over `max_batch_bytes`.
    thinned_to: int | None = dataclasses.field(default=None, kw_only=True)
    # The node types whose seeds a mask chose, where an empty name stands for all. PyG numbers such
    # seeds by their place in the mask.
    _masked: frozenset[str] = dataclasses.field(default=frozenset(), kw_only=True, compare=False)

    def __repr__(self) -> str:
        whole = self.with_types()
        seeds, nodes = (sum(map(len, each.values())) for each in (whole.seeds, whole.node_ids))
        edges = [sum(index.size(1) for index in hop.edge_index.values()) for hop in whole.hops]
        features = sorted({name for loaded in whole.features.values() for name in loaded})
        return (
            f"{type(self).__name__}(epoch={self.epoch}, step={self.step}, {seeds=}, {nodes=}, "
            f"{edges=}, {features=})"
        )

    @property
    def thinned(self) -> bool:
        return self.thinned_to is not None

    def to(self: Self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        """Return the batch with every tensor on `device`."""
        moved: Self = _map_tensors(
            self, lambda tensor: tensor.to(device, non_blocking=non_blocking)
        )
        return moved

    def with_types(self) -> TypedBatch:
        """Return the same tensors by type. An untyped graph's get DGL's names, `_N` and `_E`."""
        raise NotImplementedError

    def to_dgl(self) -> _dgl.Blocks:
        """Return DGL's blocks, outermost first. A link batch's also have its pair graphs."""
        if self.layout != "blocks":
            raise refuse("the layout for to_dgl", self.layout, '"blocks"')
        return _dgl.convert(self.with_types())


@dataclass(repr=False)
class Batch(_BatchBase):
    """A minibatch of an untyped graph. `hops[0]` is next to the seeds. See docs/guides/loaders.md."""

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
    walks: Tensor | None = None

    def with_types(self) -> TypedBatch:
        # Field by field, which takes a third of the time of a loop over the fields.
        seed = _NODE if self.pairs is None else _EDGE
        hops = [
            TypedHop(
                {_EDGE: hop.edge_index},
                None if hop.edge_ids is None else {_EDGE: hop.edge_ids},
                {_EDGE: hop.edge_features},
                {_NODE: hop.num_src},
                {_NODE: hop.num_dst},
                None if hop.csc_offsets is None else {_EDGE: hop.csc_offsets},
                None if hop.csr_offsets is None else {_EDGE: hop.csr_offsets},
                None if hop.csr_edges is None else {_EDGE: hop.csr_edges},
            )
            for hop in self.hops
        ]
        return TypedBatch(
            self.epoch,
            self.step,
            self.global_size,
            self.layout,
            {seed: self.seeds},
            {seed: self.input_index},
            {_NODE: self.seed_index},
            {_NODE: self.node_ids},
            {_NODE: self.features},
            {seed: self.labels},
            hops,
            [_EDGE],
            [] if self.pairs is None else [_EDGE],
            None if self.seed_times is None else {seed: self.seed_times},
            None if self.node_seeds is None else {_NODE: self.node_seeds},
            None if self.pairs is None else {_EDGE: self.pairs},
            None if self.negative_pairs is None else {_EDGE: self.negative_pairs},
            None if self.negative_valid is None else {_EDGE: self.negative_valid},
            None if self.negative_nodes is None else {_EDGE: self.negative_nodes},
            None if self.walks is None else {_NODE: self.walks},
            thinned_to=self.thinned_to,
            _masked=frozenset({_NODE}) if self._masked else self._masked,
        )

    def to_pyg(
        self,
        x: _pyg.Choice = None,
        y: _pyg.Choice = None,
        edge_attr: _pyg.Choice = None,
        *,
        triplet: bool = False,
    ) -> Data:
        """Return what PyG's `NeighborLoader` or `LinkNeighborLoader` would.

        Each name defaults to the only one loaded, and `False` leaves the attribute out. Every
        tensor is there under its own name too. `triplet` gives negatives in that form of PyG's.
        """
        return _pyg.convert(self.with_types(), x, y, edge_attr, triplet=triplet, typed=False)


@_lazy.fields
@dataclass(repr=False)
class TypedBatch(_lazy.Record, _BatchBase):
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
    walks: dict[str, Tensor] | None = None

    def with_types(self) -> TypedBatch:
        return self

    def to_pyg(
        self,
        x: _pyg.Choice | Mapping[str, _pyg.Choice] = None,
        y: _pyg.Choice | Mapping[Any, _pyg.Choice] = None,
        edge_attr: _pyg.Choice | Mapping[EdgeType, _pyg.Choice] = None,
        *,
        triplet: bool = False,
    ) -> HeteroData:
        """As `Batch.to_pyg`. A name applies to each type or relation that loaded it."""
        return _pyg.convert(self, x, y, edge_attr, triplet=triplet, typed=True)
