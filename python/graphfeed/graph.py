"""A served graph: its schema, its rows and its loaders."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, Unpack, overload

import torch

from graphfeed import _arguments, _core, _gpu, _registration, _saving, _seeds
from graphfeed import table as _table
from graphfeed._arguments import ArrayLike, EdgeType, PathLike, RelationName
from graphfeed._reading import BatchReader
from graphfeed.batch import Batch, TypedBatch
from graphfeed.errors import Error
from graphfeed.feature import Feature
from graphfeed.ids import NodeIds as NodeIds
from graphfeed.loader import Loader
from graphfeed.options import (
    LinkLoaderOptions,
    NodeLoaderOptions,
    SamplerOptions,
    WalkLoaderOptions,
    WalkSamplerOptions,
    _takes,
)
from graphfeed.sampler import Sampler
from graphfeed.schema import TensorSpec, read_schema, stored_spec
from graphfeed.table import Checkpoint, Table, TableInfo

AnyFeed = TypeVar("AnyFeed", _core.Feed, _core.SamplerFeed)


def _register(
    register: Callable[[dict[str, Any], _core.ClientOptions], AnyFeed],
    fields: dict[str, Any],
    own: _core.ClientOptions,
) -> AnyFeed:
    feed = _gpu.with_room_made(own.device != "cpu", lambda: register(fields, own))
    for warning in feed.warnings:
        _arguments.warn(warning)
    return feed


class Graph:
    """Made by `open` or `connect`. A type or relation may be left out where there is only one."""

    def __init__(self, connection: _core.Connection) -> None:
        self._latest_save = _saving.LatestSave(self)
        self._use(connection)

    def _use(self, connection: _core.Connection) -> None:
        self._connection = connection
        for warning in connection.warnings:
            _arguments.warn(warning)

    @property
    def _schema(self) -> _core.Schema:
        return self._connection.schema

    @property
    def version(self) -> int:
        """Of the graph, from 1. Each append to its folder makes the next."""
        return self._connection.version

    def refresh(self, version: int | None = None) -> int:
        """Move to that version, or to the newest that every host has, and return its number.

        Loaders, samplers and features that were made before keep theirs. Tables follow the graph.
        """
        self._use(self._connection.refresh(_arguments.optional_integer("version", version)))
        return self.version

    def __repr__(self) -> str:
        nodes = sum(map(self.num_nodes, self.node_types))
        edges = sum(map(self.num_edges, self.edge_types))
        types = f" in {len(self.node_types)} types" if self.typed else ""
        relations = f" in {len(self.edge_types)} relations" if self.typed else ""
        return f"<graph at {self.address}: {nodes:,} nodes{types}, {edges:,} edges{relations}>"

    @property
    def typed(self) -> bool:
        return self._schema.typed

    @property
    def node_types(self) -> list[str]:
        return self._schema.node_types

    @property
    def edge_types(self) -> list[EdgeType]:
        return self._schema.edge_types

    @property
    def address(self) -> str:
        """Where other processes can `connect`."""
        return self._connection.address

    @property
    def graph_id(self) -> str:
        return self._connection.graph_id

    @property
    def num_partitions(self) -> int:
        return self._connection.partition_count

    def num_nodes(self, type: str | None = None) -> int:
        return self._schema.num_nodes(_arguments.node_type(type))

    def num_edges(self, rel: RelationName | None = None) -> int:
        return self._schema.num_edges(_arguments.relation(rel))

    def ids(self, type: str | None = None) -> NodeIds:
        return NodeIds(self._connection, _arguments.node_type(type))

    def node_feature(self, name: str, type: str | None = None) -> Feature:
        name, kind = _arguments.text("the feature", name), _arguments.node_type(type)
        connection = self._connection
        read = functools.partial(connection.read_node_feature, name, kind)
        schema = connection.schema.node_feature(kind, name)
        return Feature(connection, schema, connection.schema.num_nodes(kind), read, kind)

    def edge_feature(self, name: str, rel: RelationName | None = None) -> Feature:
        name, relation = _arguments.text("the feature", name), _arguments.relation(rel)
        connection = self._connection
        read = functools.partial(connection.read_edge_feature, name, relation)
        schema = connection.schema.edge_feature(relation, name)
        return Feature(connection, schema, connection.schema.num_edge_ids(relation), read)

    def node_features(self, type: str | None = None) -> dict[str, TensorSpec]:
        """Return the dtype and row shape of each of the type's stored features, by name."""
        features = self._schema.node_features(_arguments.node_type(type))
        return {feature.name: stored_spec(feature) for feature in features}

    def edge_features(self, rel: RelationName | None = None) -> dict[str, TensorSpec]:
        """Return the dtype and row shape of each of the relation's stored features, by name."""
        features = self._schema.edge_features(_arguments.relation(rel))
        return {feature.name: stored_spec(feature) for feature in features}

    def node_ids(self, type: str | None = None, partition: int | None = None) -> torch.Tensor:
        """Return the IDs of the type's nodes, or of those in one partition, in rising order."""
        return self._connection.node_ids(
            _arguments.node_type(type), _arguments.optional_integer("partition", partition)
        )

    def partition_of(self, ids: ArrayLike, type: str | None = None) -> torch.Tensor:
        """Return the partition that holds each node, with its features and in-edges."""
        numbers = self.ids(type)._numbers("the IDs", ids)
        return self._connection.partition_of(_arguments.node_type(type), numbers)

    def partition_sizes(self) -> dict[str | EdgeType, torch.Tensor]:
        """Return, for each node type and relation, how many of it each partition holds."""
        owners: list[str | EdgeType] = [*self.node_types, *self.edge_types]
        return dict(zip(owners, self._connection.partition_sizes(), strict=True))

    def reverse_of(self, rel: RelationName | None = None) -> EdgeType | None:
        """Return the relation that is known to hold this one's reverses. See docs/guides/links.md."""
        position = self._schema.reverse_of(_arguments.relation(rel))
        return None if position is None else self._schema.edge_type(position)

    def in_degrees(self, ids: ArrayLike, rel: RelationName | None = None) -> torch.Tensor:
        """Return how many of the relation's edges end at each node."""
        relation = self._whole(rel)
        return self._connection.in_degrees(relation, self.ids(relation[2])._numbers("the IDs", ids))

    def out_degrees(self, ids: ArrayLike, rel: RelationName | None = None) -> torch.Tensor:
        """Return how many of the relation's edges start at each node. It needs stored out-edges."""
        relation = self._whole(rel)
        numbers = self.ids(relation[0])._numbers("the IDs", ids)
        return self._connection.out_degrees(relation, numbers)

    def has_edges(
        self, src: ArrayLike, dst: ArrayLike, rel: RelationName | None = None
    ) -> torch.Tensor:
        """Return, for each source and its destination, whether the relation has such an edge."""
        relation = self._whole(rel)
        return self._connection.has_edges(
            relation,
            self.ids(relation[0])._numbers("the sources", src),
            self.ids(relation[2])._numbers("the destinations", dst),
        )

    def _whole(self, rel: RelationName | None) -> EdgeType:
        return self._schema.edge_type(self._schema.find_relation(_arguments.relation(rel)))

    def find_edges(
        self, ids: ArrayLike, rel: RelationName | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the edges' sources and destinations."""
        relation = _arguments.relation(rel)
        listed = _arguments.ids("the IDs", ids, self._schema.num_edge_ids(relation))
        ends = self._connection.find_edges(relation, listed)
        return ends[0], ends[1]

    @overload
    def node_loader(
        self, seeds: Mapping[str, ArrayLike | str | None], **options: Unpack[NodeLoaderOptions]
    ) -> Loader[TypedBatch]: ...

    @overload
    def node_loader(
        self, seeds: ArrayLike | str | None, **options: Unpack[NodeLoaderOptions]
    ) -> Loader[Batch]: ...

    @_takes(NodeLoaderOptions)
    def node_loader(self, seeds: Any, **options: Unpack[NodeLoaderOptions]) -> Loader[Any]:
        """Register a loader of the seeds' neighbourhoods. See docs/guides/loaders.md.

        `seeds` is node IDs, a bool array by ID, the name of a stored mask, or None for all; on a
        typed graph, a dict of those by node type.
        """
        return self._loader_from_nodes(seeds, options, NodeLoaderOptions)

    @_takes(WalkLoaderOptions)
    def walk_loader(self, seeds: Any, **options: Unpack[WalkLoaderOptions]) -> Loader[Any]:
        """Register a loader of random walks along out-edges, from seeds as for `node_loader`.

        `batch.walks` has a row of `length + 1` node IDs for each, with -1 after a dead end. See
        docs/guides/walks.md.
        """
        return self._loader_from_nodes(seeds, options, WalkLoaderOptions)

    def _loader_from_nodes(
        self, seeds: Any, options: Mapping[str, Any], declared: type
    ) -> Loader[Any]:
        connection = self._connection  # Another thread may refresh the graph meanwhile.
        fields = _registration.convert(options, declared, "loader", connection.schema)
        nodes = _seeds.Nodes(connection, seeds, options.get("seed_times"))
        fields |= _registration.node_labels(options) | {"seeds": nodes.seeds}
        labels = nodes.seed_labels(options.get("seed_labels"))
        return self._loader(connection, fields, options, labels, nodes.masked)

    @_takes(LinkLoaderOptions)
    def link_loader(
        self, edges: Any = None, *, pairs: Any = None, **options: Unpack[LinkLoaderOptions]
    ) -> Loader[Any]:
        """Register a loader of links, their negatives, and the neighbourhoods of all their ends.

        `edges` is edge IDs, a bool array by ID, the name of a stored mask, or None for all. In its
        place, `pairs` is (sources, destinations), which need not be edges. On a typed graph either
        is a dict by relation. See docs/guides/links.md.
        """
        connection = self._connection
        fields = _registration.convert(options, LinkLoaderOptions, "loader", connection.schema)
        links = _seeds.Links(connection, edges, pairs, options.get("seed_times"))
        links.add_negative_destinations(getattr(options.get("negatives"), "destinations", None))
        fields |= _registration.link_labels(options) | {"links": links.seeds}
        return self._loader(
            connection, fields, options, links.pair_labels(options.get("pair_labels"))
        )

    @staticmethod
    def _loader(
        connection: _core.Connection,
        fields: dict[str, Any],
        options: Mapping[str, Any],
        own_labels: Mapping[Any, torch.Tensor],
        masked: frozenset[str] = frozenset(),
    ) -> Loader[Any]:
        own = _registration.clients_own(options)
        fields |= _registration.expectations(options, own_labels)
        feed = _register(connection.loader, fields, own)
        schema = read_schema(feed, connection.schema, own_labels)
        read = BatchReader(connection.schema, own_labels, masked)
        return Loader(feed, read, schema, own.device != "cpu")

    @_takes(SamplerOptions)
    def sampler(self, **options: Unpack[SamplerOptions]) -> Sampler:
        """Register a sampler, which builds a batch for whichever seeds each call gives it.

        It has a loader's options, less those on seeds, order and ranks. See docs/guides/requests.md.
        """
        return self._sampler(options, SamplerOptions)

    @_takes(WalkSamplerOptions)
    def walk_sampler(self, **options: Unpack[WalkSamplerOptions]) -> Sampler:
        """Register a sampler whose batches are those of `walk_loader`."""
        return self._sampler(options, WalkSamplerOptions)

    def _sampler(self, options: Mapping[str, Any], declared: type) -> Sampler:
        connection = self._connection
        fields = _registration.convert(options, declared, "sampler", connection.schema)
        fields |= _registration.labels_of_either(options, connection.schema)
        fields |= _registration.expectations(options, {})
        own = _registration.clients_own(options, has_ranks=False)
        feed = _register(connection.sampler, fields, own)
        return Sampler(connection, feed, own.device != "cpu")

    def table(
        self,
        name: str,
        shape: Sequence[int] | int | None = None,
        dtype: Any = None,
        type: str | None = None,
        *,
        rel: RelationName | None = None,
    ) -> Table:
        """Attach to this job's table of writable rows, or create it, full of zeroes.

        `shape` is that of one row. Creating takes it or `dtype`; they default to () and float32.
        With `rel` in place of `type`, it has a row for each of that relation's edges.
        """
        return Table(
            _core.open_table(
                self._connection,
                _arguments.text("the table's name", name),
                *_table.owner(type, rel),
                None if shape is None else _table.row_shape(shape),
                "" if dtype is None else _arguments.dtype_name(dtype),
            )
        )

    def tables(self) -> list[TableInfo]:
        return _table.read_infos(_core.list_tables(self._connection))

    def drop_table(
        self, name: str, type: str | None = None, *, rel: RelationName | None = None
    ) -> bool:
        """Free a table, even a lost one. Return whether there was one."""
        name = _arguments.text("the table's name", name)
        return _core.drop_table(self._connection, name, *_table.owner(type, rel))

    def save_tables(
        self, folder: PathLike, names: Sequence[str] | str | None = None, *, state: Any = None
    ) -> None:
        """Have the servers write a checkpoint of this job's tables, with their optimisers' state.

        `state`, such as a model's and a loader's, is saved with them. No other rank need call this.
        """
        chosen, packed = _table.chosen_names(names), _table.pack_state(state)
        if _core.save_tables(self._connection, _arguments.path(folder), chosen, packed):
            _saving.warn_of_split(str(folder))

    def load_tables(
        self,
        folder: PathLike,
        names: Sequence[str] | str | None = None,
        *,
        missing: Literal["error", "init"] = "error",
    ) -> Checkpoint:
        """Create or replace tables from a checkpoint of this graph, however it was cut.

        It may be of an earlier version. With `missing="init"`, what has been appended since gets
        its initial rows.
        """
        initializes = _table.initializes_missing(missing)
        path, chosen = _arguments.path(folder), _table.chosen_names(names)
        tables, state = _core.load_tables(self._connection, path, chosen, initializes)
        return Checkpoint(_table.read_infos(tables), state)

    def save(
        self,
        folder: PathLike,
        parts: Mapping[str, Any],
        *,
        per_rank: Sequence[str] | str = (),
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        """Save the job's tables and `parts` as one checkpoint. Every rank must call it.

        `parts` has models, optimisers, loaders and plain values, by name. Rank 0's are saved, and
        of loaders, `per_rank` and the random generators, each rank's own. It returns once the
        tables have been copied, and the servers then write them. See docs/guides/resuming.md.
        """
        path, ranks = _arguments.path(folder), _arguments.ranks(rank, world_size, timeout)
        shared, own = _saving.Parts(parts, per_rank).pack(_core.place_in_job(ranks)[0])
        self._latest_save.wait()
        pending = _core.save_job(self._connection, path, shared, own, ranks)
        self._latest_save.pending = pending, os.fsdecode(path)

    def wait_for_save(self) -> None:
        """Return once the latest `save` is on disk, or raise why not. `close` does this too."""
        self._latest_save.wait()

    def resume(
        self,
        folder: PathLike,
        parts: Mapping[str, Any],
        *,
        per_rank: Sequence[str] | str = (),
        strict: bool = True,
        missing: Literal["error", "init"] = "error",
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> dict[str, Any]:
        """Load what `save` saved into the tables and `parts`, and return its plain values.

        Every rank must call it. If the folder has no checkpoint yet, the result is empty.
        """
        path, ranks = _arguments.path(folder), _arguments.ranks(rank, world_size, timeout)
        listed, strict = _saving.Parts(parts, per_rank), _arguments.flag("strict", strict)
        saved = _core.resume_job(self._connection, path, _table.initializes_missing(missing), ranks)
        if saved is None:
            return {}
        shared, own, saved_ranks = saved
        same_ranks = saved_ranks == _core.place_in_job(ranks)[1]
        return listed.restore(os.fsdecode(path), shared, own, same_ranks, strict)

    def barrier(
        self,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        timeout: float = _arguments.RANK_TIMEOUT,
    ) -> None:
        """Wait for every rank of the job. If one does not come, the error names it."""
        _core.barrier(self._connection, _arguments.ranks(rank, world_size, timeout), "")

    def close(self) -> None:
        """Close every loader and sampler, and stop any private servers. Batches stay valid."""
        try:
            self.wait_for_save()
        finally:
            self._connection.close()

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, kind: object, *rest: object) -> None:
        try:
            self.close()
        except Error as error:
            if kind is None:
                raise
            _arguments.warn(f"the latest save has failed: {error}")


def open(
    folder: PathLike,
    *,
    num_samplers: int = 2,
    servers: int = 1,
    ring_memory: int | None = None,
    feature_memory: int | None = None,
    cache_memory: int = 0,
    recovery_timeout: float = 60,
    sampler_timeout: float = 60,
    max_restarts: int = 20,
    verify: bool = False,
    table_dir: PathLike | None = None,
    version: int | None = None,
    memory: int | None = None,
) -> Graph:
    """Serve a partition folder from processes that end with the graph, or with this process."""
    return Graph(
        _core.open(
            _arguments.path(folder),
            _arguments.integer("num_samplers", num_samplers),
            _arguments.integer("servers", servers),
            _arguments.optional_integer("ring_memory", ring_memory, unsigned=True),
            _arguments.integer("cache_memory", cache_memory, unsigned=True),
            _arguments.milliseconds("recovery_timeout", recovery_timeout),
            _arguments.milliseconds("sampler_timeout", sampler_timeout),
            _arguments.integer("max_restarts", max_restarts),
            _arguments.flag("verify", verify),
            b"" if table_dir is None else _arguments.path(table_dir, "table_dir"),
            _arguments.optional_integer("feature_memory", feature_memory, unsigned=True),
            _arguments.optional_integer("version", version),
            _arguments.optional_integer("memory", memory, unsigned=True),
        )
    )


def connect(
    address: str | None = None,
    *,
    timeout: float = 10,
    token: str | None = None,
    job: str | None = None,
    version: int | None = None,
) -> Graph:
    """Connect to the server at HOST:PORT, waiting up to `timeout` seconds for it to come up.

    Under a launcher, the address, the token and the job come from the environment.
    """
    if token is not None and not isinstance(token, str):
        raise _arguments.refuse("the type of token", type(token), "a string")
    return Graph(
        _core.connect(
            _arguments.text("the address", address or ""),
            _arguments.milliseconds("timeout", timeout),
            token,
            None if job is None else _arguments.text("job", job),
            _arguments.optional_integer("version", version),
        )
    )
