"""PyG's NeighborLoader and LinkNeighborLoader. They stay DataLoaders, but have no workers."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch_geometric.loader as pyg
from torch import Tensor

import graphfeed as gf
from graphfeed.pyg import _batches, _seeds, _sources
from graphfeed.pyg._outputs import Loaded, Query
from graphfeed.pyg._passes import Pass, Position
from graphfeed.pyg._sampler import NeighborSampler, Opened
from graphfeed.pyg._stores import FeatureStore, Names, Wanted

_SAMPLING = (
    "replace",
    "subgraph_type",
    "disjoint",
    "temporal_strategy",
    "time_attr",
    "weight_attr",
    "directed",
    "time_window",
)
_NOT_COVERED = {
    "worker_init_fn": "samplers run no Python",
    "multiprocessing_context": "samplers are not Python processes",
    "timeout": "gf.open takes sampler_timeout and recovery_timeout",
}
_MOST_PREFETCH = 256


def _refuse_uncovered(arguments: Mapping[str, Any]) -> None:
    for name, reason in _NOT_COVERED.items():
        if arguments.get(name):
            raise gf.InvalidArgumentError(f"{name} is not covered, as {reason}; leave it out")


class _Prefetching:
    """The code that both loaders share. It precedes PyG's class among their bases."""

    data: Any
    sampler: Any
    custom_cls: type | None
    filter_per_worker: bool
    transform: Callable[[Any], Any] | None
    transform_sampler_output: Callable[[Any], Any] | None

    def _prepare(self, arguments: dict[str, Any]) -> tuple[Any, NeighborSampler]:
        """Return the data as PyG's loader takes it, and the sampler."""
        others = arguments.pop("kwargs")
        _refuse_uncovered(others)
        samplers = _sources.count_samplers(others.get("num_workers", 0))
        data = _sources.resolve(
            arguments["data"], samplers, arguments.pop("features"), arguments.pop("edge_features")
        )
        sampler = arguments["neighbor_sampler"]
        if sampler is None:
            sampling = {name: arguments[name] for name in _SAMPLING}
            sampler = NeighborSampler(
                data, arguments["num_neighbors"], **sampling, num_samplers=samplers
            )
        elif not isinstance(sampler, NeighborSampler):
            raise gf.InvalidArgumentError(
                f"neighbor_sampler is {type(sampler)} (valid: a graphfeed.pyg.NeighborSampler)"
            )
        # Lightning rebuilds a loader from the attributes that have its arguments' names.
        vars(self).update(
            {name: value for name, value in arguments.items() if name not in ("self", "__class__")}
        )
        self.neighbor_sampler: NeighborSampler = sampler
        factor = others.get("prefetch_factor")
        self._prefetch = factor and min(factor * samplers, _MOST_PREFETCH)
        self._position: Position | None = None
        self._resumed: Position | None = None
        return data, sampler

    def _adapt(self, others: Mapping[str, Any]) -> None:
        """Call this after PyG's constructor."""
        # This bound method is a reference cycle, which would keep the servers until a collection.
        del vars(self)["collate_fn"]
        # Lightning passes the epoch only to a sampler that has set_epoch. Resuming needs the epoch,
        # to tell whether a state comes from an epoch that ended early.
        if others.get("sampler") is None and others.get("batch_sampler") is None:
            self.sampler.set_epoch = functools.partial(setattr, self.sampler, "epoch")

    def check_worker_number_rationality(self) -> None:
        """Skip PyTorch's warning about too many workers, because this loader starts none."""

    def _open(self) -> Opened:
        sampler = self.neighbor_sampler
        names: tuple[Names, Names] = {}, {}
        # A transform of the sampler's output may change which rows are needed.
        if self.transform_sampler_output is None:
            if _sources.is_in_memory(self.data) and sampler.copy:
                names = sampler.copy.current_names(self.data, sampler.graph)
            elif self._features() and self.data[0].graph is sampler.graph:
                names = self.data[0].node_names, self.data[0].edge_names
        return sampler.open(*names, prefetch=self._prefetch)

    def _features(self) -> FeatureStore | None:
        store = None if _sources.is_in_memory(self.data) else self.data[0]
        return store if isinstance(store, FeatureStore) else None

    def _query(self, index: Any) -> Query:
        raise NotImplementedError

    def _add_seeds(self, batch: Any, metadata: Any) -> None:
        raise NotImplementedError

    def _has_own_sampler(self) -> bool:
        return any(
            getattr(getattr(self.neighbor_sampler, name), "__func__", None)
            is not getattr(NeighborSampler, name)
            for name in ("sample_from_nodes", "sample_from_edges")
        )

    def _has_own_sampling(self) -> bool:
        """Whether the user has overridden a method that prefetching would bypass."""
        collate = getattr(self.collate_fn, "__func__", None)
        return self._has_own_sampler() or collate is not _Prefetching.collate_fn

    def collate_fn(self, index: Tensor | list[int]) -> Any:
        """Sample the seeds at these positions of the loader's input, without prefetching."""
        if self._has_own_sampler():
            return super().collate_fn(index)  # type: ignore[misc]
        out = self._open().answer(self._query(index))
        return self.filter_fn(out) if self.filter_per_worker else out

    def filter_fn(self, out: Any) -> Any:
        """Turn a sampler's output into a batch with its features, and apply the transforms."""
        features, served = self._features(), self.neighbor_sampler.copy
        if not (features or (served and _sources.is_in_memory(self.data))):
            return super().filter_fn(out)  # type: ignore[misc]
        if self.transform_sampler_output:
            sample = _batches.Sample(self.transform_sampler_output(out), Loaded())
        else:
            sample = _batches.Sample(out, getattr(out, "loaded", Loaded()))
        if features:
            batch = _batches.from_servers(features, sample, self.custom_cls)
        else:
            assert served
            batch = _batches.from_data(self.data, served, sample)
        self._add_seeds(batch, sample.out.metadata)
        return batch if self.transform is None else self.transform(batch)

    def __iter__(self) -> Pass:
        _refuse_uncovered(vars(self))  # PyG's enable_cpu_affinity and its like set worker_init_fn.
        return Pass(self, self._resumed)

    def state_dict(self) -> dict[str, Any]:
        """Return a state that says which batch comes next. Lightning saves it in checkpoints."""
        position = self._resumed or self._position
        if position is None or position.step in (0, position.steps):
            return {"step": 0}
        return dataclasses.asdict(position)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next epoch resume where `state` was taken.

        Args:
            state: A result of `state_dict()`, from any rank. If it was taken with other seeds,
                another batch size or another number of ranks, the first batch raises
                `InvalidArgumentError`.
        """
        fields = {field.name for field in dataclasses.fields(Position)}
        if not isinstance(state, Mapping) or state.keys() not in (fields, {"step"}):
            raise gf.InvalidArgumentError(
                "the state is not what this kind of loader's state_dict() returns"
            )
        self._position, self._resumed = None, Position(**state) if state.keys() == fields else None


class NeighborLoader(_Prefetching, pyg.NeighborLoader):  # type: ignore[misc]
    """A drop-in replacement for PyG's `NeighborLoader`, whose batches Graphfeed builds.

    Arguments that are not listed here mean what they do in PyG. See docs/guides/pyg.md.

    Args:
        data: A `Data` or `HeteroData`, a partition folder, an open graph, or a pair of a
            `FeatureStore` and a `GraphStore`.
        input_nodes: The seeds, as in PyG. With a folder or an open graph, they may also be string
            IDs, or the name of a stored mask, as in `"train_mask"` or `("paper", "train_mask")`.
        time_attr: The name of the times. With a folder or an open graph, it may also be a dict of
            names by node type or relation.
        neighbor_sampler: If given, it must be a `graphfeed.pyg.NeighborSampler`.
        features: With a folder or an open graph, the node features to load, as a list of names or
            as lists by node type. By default a batch has every stored feature, under its own name.
        edge_features: The edge features to load, given like `features` but by relation.
        time_window: Keeps only edges that are at most this much earlier than the seed's time. It
            works with any kind of `data`. See docs/guides/relational.md#times.
        **kwargs: The arguments of PyTorch's `DataLoader`, such as `batch_size` and `shuffle`.
            See docs/guides/pyg.md#arguments-of-the-dataloader.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: Any = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: NeighborSampler | None = None,
        directed: bool = True,
        *,
        custom_cls: type | None = None,
        input_id: Tensor | None = None,
        features: Wanted = None,
        edge_features: Wanted = None,
        time_window: Any = None,
        **kwargs: Any,
    ) -> None:
        data, sampler = self._prepare(dict(locals()))
        input_nodes = _seeds.with_bool_mask(data, input_nodes)
        if _sources.is_served(data):
            input_nodes, input_id = _seeds.input_nodes(sampler.graph, input_nodes, input_id)
        pyg.NeighborLoader.__init__(
            self,
            data,
            num_neighbors,
            input_nodes,
            input_time,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=sampler,
            custom_cls=custom_cls,
            input_id=input_id,
            **kwargs,
        )
        self._adapt(kwargs)

    def _query(self, index: Any) -> Query:
        return self.neighbor_sampler.node_query(self.input_data[index])

    def _add_seeds(self, batch: Any, metadata: Any) -> None:
        _batches.add_node_seeds(batch, self.input_data.input_type, metadata)


class LinkNeighborLoader(_Prefetching, pyg.LinkNeighborLoader):  # type: ignore[misc]
    """A drop-in replacement for PyG's `LinkNeighborLoader`, whose batches Graphfeed builds.

    Arguments that are not listed here mean what they do in PyG. See docs/guides/pyg.md.

    Args:
        data: A `Data` or `HeteroData`, a partition folder, an open graph, or a pair of a
            `FeatureStore` and a `GraphStore`.
        edge_label_index: The links, as in PyG. With a folder or an open graph, their ends may also
            be string IDs. If no pairs are given, the relation's edges are fetched batch by batch.
        time_attr: The name of the times. With a folder or an open graph, it may also be a dict of
            names by node type or relation.
        neighbor_sampler: If given, it must be a `graphfeed.pyg.NeighborSampler`.
        features: With a folder or an open graph, the node features to load, as a list of names or
            as lists by node type. By default a batch has every stored feature, under its own name.
        edge_features: The edge features to load, given like `features` but by relation.
        time_window: Keeps only edges that are at most this much earlier than the seed's time. It
            works with any kind of `data`. See docs/guides/relational.md#times.
        **kwargs: The arguments of PyTorch's `DataLoader`, such as `batch_size` and `shuffle`.
            See docs/guides/pyg.md#arguments-of-the-dataloader.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        time_attr: Any = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: NeighborSampler | None = None,
        directed: bool = True,
        *,
        custom_cls: type | None = None,
        input_id: Tensor | None = None,
        features: Wanted = None,
        edge_features: Wanted = None,
        time_window: Any = None,
        **kwargs: Any,
    ) -> None:
        data, sampler = self._prepare(dict(locals()))
        for name, given in (("edge_label", edge_label), ("edge_label_time", edge_label_time)):
            if not isinstance(given, Tensor | None):
                raise gf.InvalidArgumentError(
                    f"{name} is {type(given)} (valid: a tensor); "
                    "graph.link_loader takes stored ones"
                )
        if _sources.is_served(data):
            edge_label_index = _seeds.edge_label_index(data[1], edge_label_index)
        pyg.LinkNeighborLoader.__init__(
            self,
            data,
            num_neighbors,
            edge_label_index,
            edge_label,
            edge_label_time,
            neg_sampling=neg_sampling,
            neg_sampling_ratio=neg_sampling_ratio,
            time_attr=time_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=sampler,
            custom_cls=custom_cls,
            input_id=input_id,
            **kwargs,
        )
        self._adapt(kwargs)

    def _query(self, index: Any) -> Query:
        return self.neighbor_sampler.link_query(self.input_data[index], self.neg_sampling)

    def _add_seeds(self, batch: Any, metadata: Any) -> None:
        are_triplets = self.neg_sampling is not None and self.neg_sampling.is_triplet()
        _batches.add_link_seeds(batch, self.input_data.input_type, metadata, are_triplets)
