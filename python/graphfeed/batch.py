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

# DGL's names for an untyped graph's node type and relation.
_NODE = "_N"
_EDGE = (_NODE, "_E", _NODE)


@dataclass
class Hop:
    """The edges that were sampled at one hop.

    Attributes:
        edge_index: 2 x E positions in the batch's `node_ids`: sources, then destinations.
        edge_ids: Each edge's ID, or `None` unless the loader has `edge_ids=True`.
        edge_features: A row for each edge, by the feature's name.
        num_src: The length of `node_ids` after this hop.
        num_dst: The length of `node_ids` before this hop.
        csc_offsets: With `compressed=True`, where each destination's edges start in `edge_index`,
            followed by the total.
        csr_offsets: With `compressed=True`, where each source's edges start in `csr_edges`,
            followed by the total.
        csr_edges: With `compressed=True`, the edges in order of source, as 2 x E: their
            destinations, then their columns in `edge_index`.
    """

    edge_index: Tensor
    edge_ids: Tensor | None
    edge_features: dict[str, Tensor]
    num_src: int
    num_dst: int
    csc_offsets: Tensor | None = None
    csr_offsets: Tensor | None = None
    csr_edges: Tensor | None = None


@_lazy.fields
@dataclass
class TypedHop(_lazy.Record):
    """A `Hop` of a typed graph.

    Attributes:
        edge_index: As in `Hop`, by relation. Sources and destinations are positions in the
            `node_ids` of their types.
        edge_ids: As in `Hop`, by relation.
        edge_features: As in `Hop`, by relation and then by name.
        num_src: As in `Hop`, by node type.
        num_dst: As in `Hop`, by node type.
        csc_offsets: As in `Hop`, by relation.
        csr_offsets: As in `Hop`, by relation.
        csr_edges: As in `Hop`, by relation.
    """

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
    thinned_to: int | None = dataclasses.field(default=None, kw_only=True)
    # The node types whose seeds were given as a mask. An empty name stands for all types. For such
    # seeds, PyG's `input_id` is the index in the mask.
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
        """Whether the batch was thinned to fit `max_batch_bytes`."""
        return self.thinned_to is not None

    def to(self: Self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        """Return the batch with every tensor on `device`."""
        moved: Self = _map_tensors(
            self, lambda tensor: tensor.to(device, non_blocking=non_blocking)
        )
        return moved

    def with_types(self) -> TypedBatch:
        """Return the same tensors as a `TypedBatch`.

        An untyped graph's tensors go under DGL's names, `"_N"` and `("_N", "_E", "_N")`.
        """
        raise NotImplementedError

    def to_dgl(self) -> _dgl.Blocks:
        """Return a list of DGL's blocks, outermost first. The batch must have the blocks layout.

        For a link batch, the list also has the attributes `pair_graph` and `negative_graph`. See
        docs/guides/loaders.md#to_dgl.
        """
        if self.layout != "blocks":
            raise refuse("the layout for to_dgl", self.layout, '"blocks"')
        return _dgl.convert(self.with_types())


@dataclass(repr=False)
class Batch(_BatchBase):
    """A minibatch of an untyped graph. See docs/guides/loaders.md#batches.

    IDs and positions are int64. Below, N is the number of links in a link batch, and k is the
    number of negatives.

    Attributes:
        epoch: The batch's epoch.
        step: The batch's number within its epoch.
        global_size: The number of seeds in this step over all ranks, for weighting the loss of a
            short batch.
        layout: `"subgraph"` or `"blocks"`.
        thinned_to: The fanout that the last hop was lowered to, if the batch was thinned.
        seeds: The seeds' IDs, with repeats kept. For links these are edge IDs, or -1 for links that
            were given as pairs.
        input_index: Each seed's index in the seeds that the loader or request was given.
        seed_index: Each seed's position in `node_ids`. It is empty in a link batch.
        node_ids: The ID of each node, once, in order of first appearance. With `time` or
            `disjoint`, a node appears once for each seed that reaches it.
        features: A row for each of `node_ids`, by the feature's name.
        labels: A row for each of `seeds`, by the label's name.
        hops: The sampled edges. `hops[0]` is next to the seeds.
        seed_times: With `time`, each seed's time.
        node_seeds: With `time` or `disjoint`, the index in `seeds` of each node's seed.
        pairs: The links, as 2 x N positions in `node_ids`.
        negative_pairs: The negatives, as 2 x N x k positions. It is `None` with a shared pool.
        negative_valid: N x k bools, true where a negative was found. It is `None` for a shared pool
            that is not strict.
        negative_nodes: The k positions of a shared pool.
        walks: From a walk loader, a row of node IDs for each walk, with -1 after a dead end.
    """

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
        """Return the same tensors as a `TypedBatch`, under DGL's names for an untyped graph.

        Those are `"_N"` for the node type and `("_N", "_E", "_N")` for the relation.
        """
        # Written out, because a loop over the fields takes three times as long.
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
        """Return the `Data` that PyG's `NeighborLoader` or `LinkNeighborLoader` would.

        Each of the first three arguments is the name of a loaded tensor, or `False` to leave the
        attribute out. `None` chooses the only one loaded, or else the one with the argument's name.
        If there are several others, `x` and `y` must be named, and `edge_attr` is left out. Every
        loaded tensor is also there under its own name. See docs/guides/loaders.md#batches.

        Args:
            x: Which of `features` becomes `x`.
            y: Which of `labels` becomes `y`, or `edge_label` in a link batch.
            edge_attr: Which of `edge_features` becomes `edge_attr`.
            triplet: Give a link batch's negatives in PyG's triplet form. See
                docs/guides/links.md#adapters.
        """
        return _pyg.convert(self.with_types(), x, y, edge_attr, triplet=triplet, typed=False)


@_lazy.fields
@dataclass(repr=False)
class TypedBatch(_lazy.Record, _BatchBase):
    """A minibatch of a typed graph, with the fields of `Batch` as dicts.

    Every node type and relation is present, with empty tensors if need be. The fields that have an
    entry for each seed are keyed by node type, or by relation in a link batch. `epoch`, `step`,
    `global_size`, `layout` and `thinned_to` are plain values, as in `Batch`.

    Attributes:
        seeds: By the seeds' type or relation.
        input_index: By the seeds' type or relation. It indexes the seeds given for that key.
        seed_index: By node type.
        node_ids: By node type.
        features: By node type, and then by name.
        labels: By the seeds' type or relation, and then by name.
        hops: A `TypedHop` for each hop.
        edge_types: The relations that the hops have.
        seed_relations: The relations whose links a link loader was given.
        seed_times: By the seeds' type or relation.
        node_seeds: By node type. It indexes all the batch's seeds, taken in the graph's order of
            types or relations.
        pairs: By relation.
        negative_pairs: By relation.
        negative_valid: By relation.
        negative_nodes: By relation.
        walks: By the seeds' type.
    """

    seeds: dict[Any, Tensor]
    input_index: dict[Any, Tensor]
    seed_index: dict[str, Tensor]
    node_ids: dict[str, Tensor]
    features: dict[str, dict[str, Tensor]]
    labels: dict[Any, dict[str, Tensor]]
    hops: list[TypedHop]
    edge_types: list[EdgeType]
    seed_relations: list[EdgeType]
    seed_times: dict[Any, Tensor] | None = None
    node_seeds: dict[str, Tensor] | None = None
    pairs: dict[EdgeType, Tensor] | None = None
    negative_pairs: dict[EdgeType, Tensor] | None = None
    negative_valid: dict[EdgeType, Tensor] | None = None
    negative_nodes: dict[EdgeType, Tensor] | None = None
    walks: dict[str, Tensor] | None = None

    def with_types(self) -> TypedBatch:
        """Return this batch, which is typed already."""
        return self

    def to_pyg(
        self,
        x: _pyg.Choice | Mapping[str, _pyg.Choice] = None,
        y: _pyg.Choice | Mapping[Any, _pyg.Choice] = None,
        edge_attr: _pyg.Choice | Mapping[EdgeType, _pyg.Choice] = None,
        *,
        triplet: bool = False,
    ) -> HeteroData:
        """Return the `HeteroData` that PyG's `NeighborLoader` or `LinkNeighborLoader` would.

        The arguments are those of `Batch.to_pyg`. A name applies to each type or relation that
        loaded it, and a dict gives a choice for each type or relation.
        """
        return _pyg.convert(self, x, y, edge_attr, triplet=triplet, typed=True)
