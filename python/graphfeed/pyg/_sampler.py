"""PyG's sampler interface, answered by Graphfeed's samplers."""

from __future__ import annotations

import copy
import functools
import warnings
from dataclasses import dataclass
from typing import Any

import torch
import torch_geometric.sampler as pyg
from torch import Tensor
from torch_geometric.sampler.base import NumNeighbors, SubgraphType
from torch_geometric.sampler.neighbor_sampler import edge_sample

import graphfeed as gf
from graphfeed.pyg import _copies, _outputs, _seeds, _sources
from graphfeed.pyg._outputs import Query
from graphfeed.pyg._stores import Names, Owner, node_types


def draw_key(generator: torch.Generator | None = None) -> int:
    """Draw a random key, advancing PyTorch's generator just as a DataLoader's epoch does."""
    return int(torch.empty((), dtype=torch.int64).random_(generator=generator))


def _one_of(what: str, value: Any, choices: dict[str, str]) -> Any:
    if value not in choices:
        raise gf.InvalidArgumentError(
            f"{what} is {value!r} (valid: {', '.join(map(repr, choices))})"
        )
    return choices[value]


@dataclass
class Opened:
    sampler: gf.Sampler
    options: dict[str, Any]
    index_dtype: torch.dtype

    def output(self, query: Query, batch: Any) -> Any:
        return _outputs.convert(query, batch, self.options, self.index_dtype)

    def answer(self, query: Query) -> Any:
        ids, times = query.request.ids, query.request.seed_times
        return self.output(query, self.sampler.sample(ids, draw_key(), seed_times=times))


class NeighborSampler(pyg.BaseSampler):  # type: ignore[misc]
    """PyG's `NeighborSampler` on Graphfeed's samplers, for PyG's `NodeLoader` and `LinkLoader`.

    Arguments that are not listed here mean what they do in PyG.
    See docs/guides/pyg.md#pygs-own-loaders.

    Args:
        data: A `Data` or `HeteroData`, a partition folder, an open graph, or a pair of a
            `FeatureStore` and a `GraphStore`.
        time_attr: The name of the times. With a folder or an open graph, it may also be a dict of
            names by node type or relation.
        is_sorted: Accepted for compatibility, and has no effect.
        share_memory: Accepted for compatibility, and has no effect.
        time_window: Keeps only edges that are at most this much earlier than the seed's time.
            See docs/guides/relational.md#times.
        num_samplers: How many sampler processes to start. An open graph keeps those that it has.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        subgraph_type: Any = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: Any = None,
        weight_attr: str | None = None,
        is_sorted: bool = False,
        share_memory: bool = False,
        directed: bool = True,
        sample_direction: str = "forward",
        *,
        time_window: Any = None,
        num_samplers: int = 2,
    ) -> None:
        if not directed:
            warnings.warn(
                "PyG has deprecated directed=False; use subgraph_type='induced'", stacklevel=2
            )
        self.num_neighbors = num_neighbors
        self.subgraph_type = SubgraphType(subgraph_type if directed else "induced")
        self.replace, self.disjoint = replace, disjoint or time_attr is not None
        self.temporal_strategy, self.sample_direction = temporal_strategy, sample_direction
        self.time_window = time_window
        self.data = _sources.resolve(data, num_samplers)
        self._time, self._weight, self._num_samplers = time_attr, weight_attr, num_samplers
        self._serve()
        self.open()  # Report invalid options here, and not at the first batch.

    def _serve(self) -> None:
        self._opened: Opened | None = None
        self._ids: dict[Owner, Tensor | None] = {}
        self.copy: _copies.Copy | None = None
        self._index_dtype = torch.int64
        if _sources.is_served(self.data):
            self.graph: gf.Graph = self.data[1].graph
            return
        if not isinstance(self._time, str | None):
            raise gf.InvalidArgumentError(
                "time_attr is one name, unless data is a folder or an open graph"
            )
        data = (
            self.data
            if _sources.is_in_memory(self.data)
            else _sources.read_edges(self.data, self._time)
        )
        self.copy = _copies.copy_of(
            data, self._time, self._weight, self.sample_direction == "backward"
        )
        self.graph = self.copy.open(self._num_samplers)
        indexes = [store.edge_index for store in data.edge_stores if "edge_index" in store]
        self._index_dtype = indexes[0].dtype if indexes else torch.int64

    def __getstate__(self) -> dict[str, Any]:
        own = ("graph", "copy", "_opened", "_ids", "_times")
        return {name: value for name, value in vars(self).items() if name not in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._serve()

    def _options(self) -> dict[str, Any]:
        given, subgraph = self.num_neighbors, SubgraphType(self.subgraph_type).value
        counts = (
            NumNeighbors(given.values, given.default)
            if isinstance(given, NumNeighbors)
            else NumNeighbors(given)
        )
        is_uniform = not isinstance(counts.values, dict)
        strategy = _one_of(
            "temporal_strategy", self.temporal_strategy, {"uniform": "uniform", "last": "latest"}
        )
        has_time = self._time is not None
        return {
            "fanouts": counts.values if is_uniform else counts.get_values(self.graph.edge_types),
            "subgraph": subgraph,
            "replace": self.replace,
            "disjoint": self.disjoint,
            "direction": _one_of(
                "sample_direction", self.sample_direction, {"forward": "in", "backward": "out"}
            ),
            "time": self._time_columns,
            "time_window": self.time_window,
            "strategy": strategy if has_time else "uniform",
            "weight": _copies.WEIGHT if self.copy and self._weight else self._weight,
            "edge_ids": not (self.graph.typed and subgraph == "bidirectional"),
        }

    def open(
        self,
        features: Names | None = None,
        edge_features: Names | None = None,
        prefetch: int | None = None,
    ) -> Opened:
        """Return a Graphfeed `Sampler` for the current options. The loaders call this."""
        options: dict[str, Any] = self._options() | {
            "features": features or {},
            "prefetch": prefetch,
        }
        options["edge_features"] = (options["edge_ids"] and edge_features) or {}
        if self._opened is None or self._opened.options != options:
            self._opened = Opened(
                self.graph.sampler(**options), copy.deepcopy(options), self._index_dtype
            )
        return self._opened

    def node_query(self, inputs: Any) -> Query:
        """Turn PyG's seed nodes into a request. The loaders call this."""
        ids, times, kind = inputs.node, inputs.time, inputs.input_type
        request = gf.Request({kind: ids}, seed_times=None if times is None else {kind: times})
        return Query(request, (inputs.input_id, times))

    def _ids_of(self, kind: Owner) -> Tensor | None:
        if kind not in self._ids:
            self._ids[kind] = None if self.graph.ids(kind).are_dense else self.graph.node_ids(kind)
        return self._ids[kind]

    @functools.cached_property
    def _time_columns(self) -> Any:
        """Name only the types and relations that have times, as PyG lets others lack them."""
        if not isinstance(self._time, str):
            return self._time
        graph, name = self.graph, _copies.stored_name(self._time) if self.copy else self._time
        owners: list[Owner] = [
            kind for kind in graph.node_types if name in graph.node_features(kind)
        ]
        owners += [key for key in graph.edge_types if name in graph.edge_features(key)]
        return dict.fromkeys(owners, name) if graph.typed and owners else name

    @functools.cached_property
    def _times(self) -> Any:
        given = self._time_columns
        times = {}
        for kind in node_types(self.graph):
            name = given.get(kind or "node") if isinstance(given, dict) else given
            if name in self.graph.node_features(kind):
                times[kind] = _seeds.StoredTimes(self.graph, kind, name)
        return (times or None) if self.graph.typed else times.get(None)

    def link_query(self, inputs: Any, neg_sampling: Any) -> Query:
        """Turn PyG's links into a request. The loaders call this.

        PyG's own code lists the seeds, and draws the negatives from PyTorch's generator.
        """
        graph, requests = self.graph, []

        def note_seeds(seeds: Any, times: Any) -> Any:
            requests.append(gf.Request(seeds, seed_times=times))
            if not graph.typed:
                return pyg.SamplerOutput(seeds, None, None, None, torch.arange(len(seeds)))
            sizes = [len(own) for own in seeds.values()]
            numbers = dict(zip(seeds, torch.arange(sum(sizes)).split(sizes), strict=True))
            return pyg.HeteroSamplerOutput(seeds, {}, {}, {}, numbers)

        ends = inputs.input_type[::2] if graph.typed else (None, None)
        if neg_sampling is not None:
            neg_sampling = _seeds.drawing_ids(
                neg_sampling, dict(zip(("src", "dst"), map(self._ids_of, ends), strict=True))
            )
        counts = {kind: graph.num_nodes(kind) for kind in ends}
        times = None if neg_sampling is None or self._time is None else self._times
        out = edge_sample(
            inputs,
            note_seeds,
            counts if graph.typed else counts[None],
            self.disjoint,
            times,
            neg_sampling,
        )
        numbers = (
            torch.cat([out.batch[kind] for kind in graph.node_types if kind in out.batch])
            if graph.typed
            else out.batch
        )
        return Query(requests[0], out.metadata, numbers)

    def sample_from_nodes(self, inputs: Any) -> Any:
        """Sample around the seed nodes of a `NodeSamplerInput`, and return PyG's output."""
        return self.open().answer(self.node_query(inputs))

    def sample_from_edges(self, inputs: Any, neg_sampling: Any = None) -> Any:
        """Sample around the links of an `EdgeSamplerInput` and their negatives, as PyG does."""
        return self.open().answer(self.link_query(inputs, neg_sampling))
