"""`Graph`, the trainer's handle on a served graph, and the two functions that return one."""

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
    """A connection to a served graph. `gf.open` and `gf.connect` return one.

    A `type` argument is the name of a node type. A `rel` argument is a relation, given as `(source
    type, name, destination type)`, or by its name alone if that is unique. You may leave either out
    if the graph has only one. Node IDs may be strings if the nodes were given as strings. See
    docs/guides/loaders.md#types-and-ids.

    A graph is thread-safe, and `with` closes it. It cannot be pickled or used in a forked process.
    See docs/guides/loaders.md#threads-and-processes.
    """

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
        """The graph's version in use, counted from 1. Each append to its folder makes the next."""
        return self._connection.version

    def refresh(self, version: int | None = None) -> int:
        """Switch to another version of the graph, and return its number.

        The graph's methods, its tables and everything that you make from it afterwards use that
        version. Loaders, samplers and features that were made before keep their version. See
        docs/guides/versions.md#switching-while-serving.

        Args:
            version: The version to use, which may be an older one. The default is the newest that
                every host has. To find that, the call waits for unreachable hosts up to the
                recovery timeout, and warns if a host has a newer version that it cannot open.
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
        """Whether the graph is typed, in which case batches hold dicts by type and relation."""
        return self._schema.typed

    @property
    def node_types(self) -> list[str]:
        """The names of the node types. An untyped graph has only `"node"`."""
        return self._schema.node_types

    @property
    def edge_types(self) -> list[EdgeType]:
        """The relations. An untyped graph has only `("node", "edge", "node")`."""
        return self._schema.edge_types

    @property
    def address(self) -> str:
        """The server's `HOST:PORT`, which other processes can pass to `gf.connect`."""
        return self._connection.address

    @property
    def graph_id(self) -> str:
        """A fingerprint of the nodes and edges. Repartitioning and adding features keep it."""
        return self._connection.graph_id

    @property
    def num_partitions(self) -> int:
        """The number of partitions."""
        return self._connection.partition_count

    def num_nodes(self, type: str | None = None) -> int:
        """Return the number of nodes of a type."""
        return self._schema.num_nodes(_arguments.node_type(type))

    def num_edges(self, rel: RelationName | None = None) -> int:
        """Return the number of edges of a relation."""
        return self._schema.num_edges(_arguments.relation(rel))

    def ids(self, type: str | None = None) -> NodeIds:
        """Return the mapping between a node type's strings and its integer IDs."""
        return NodeIds(self._connection, _arguments.node_type(type))

    def node_feature(self, name: str, type: str | None = None) -> Feature:
        """Return a stored node feature. Index it with node IDs to read their rows."""
        name, kind = _arguments.text("the feature", name), _arguments.node_type(type)
        connection = self._connection
        read = functools.partial(connection.read_node_feature, name, kind)
        schema = connection.schema.node_feature(kind, name)
        return Feature(connection, schema, connection.schema.num_nodes(kind), read, kind)

    def edge_feature(self, name: str, rel: RelationName | None = None) -> Feature:
        """Return a stored edge feature. Index it with edge IDs to read their rows."""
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
        """Return the IDs of the type's nodes, or of those in one partition, in ascending order."""
        return self._connection.node_ids(
            _arguments.node_type(type), _arguments.optional_integer("partition", partition)
        )

    def partition_of(self, ids: ArrayLike, type: str | None = None) -> torch.Tensor:
        """Return the partition that holds each node, with its features and in-edges."""
        numbers = self.ids(type)._numbers("the IDs", ids)
        return self._connection.partition_of(_arguments.node_type(type), numbers)

    def partition_sizes(self) -> dict[str | EdgeType, torch.Tensor]:
        """Return, for each node type and relation, a tensor with its count in each partition."""
        owners: list[str | EdgeType] = [*self.node_types, *self.edge_types]
        return dict(zip(owners, self._connection.partition_sizes(), strict=True))

    def reverse_of(self, rel: RelationName | None = None) -> EdgeType | None:
        """Return the relation that was added, imported or named as the reverse of `rel`, or `None`.

        See docs/guides/links.md#reverses.
        """
        position = self._schema.reverse_of(_arguments.relation(rel))
        return None if position is None else self._schema.edge_type(position)

    def in_degrees(self, ids: ArrayLike, rel: RelationName | None = None) -> torch.Tensor:
        """Return how many of the relation's edges end at each node."""
        relation = self._whole(rel)
        return self._connection.in_degrees(relation, self.ids(relation[2])._numbers("the IDs", ids))

    def out_degrees(self, ids: ArrayLike, rel: RelationName | None = None) -> torch.Tensor:
        """Return how many of the relation's edges start at each node.

        The relation needs stored out-edges, or reverses that partitioning added. See
        docs/guides/partitioning.md#out-edges.
        """
        relation = self._whole(rel)
        numbers = self.ids(relation[0])._numbers("the IDs", ids)
        return self._connection.out_degrees(relation, numbers)

    def has_edges(
        self, src: ArrayLike, dst: ArrayLike, rel: RelationName | None = None
    ) -> torch.Tensor:
        """Return a bool for each pair `(src[i], dst[i])`: whether the relation has that edge."""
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
        """Return the sources and the destinations of the edges with these IDs."""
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
        """Create a loader of the sampled neighbourhoods of seed nodes.

        The seeds and options are checked in this call, before any batch is built. See
        docs/guides/loaders.md.

        Args:
            seeds: Node IDs, which may repeat; the name of a stored mask; a bool, int8 or uint8 mask
                indexed by ID, if the IDs have no gaps; or `None` for all nodes. On a typed graph, a
                dict of those by node type.
        """
        return self._loader_from_nodes(seeds, options, NodeLoaderOptions)

    @_takes(WalkLoaderOptions)
    def walk_loader(self, seeds: Any, **options: Unpack[WalkLoaderOptions]) -> Loader[Any]:
        """Create a loader of random walks along out-edges.

        `batch.walks` has a row of `length + 1` node IDs for each walk, with -1 after a dead end.
        See docs/guides/walks.md.

        Args:
            seeds: The nodes where walks start, in any form that `node_loader` takes.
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
        """Create a loader of links, their negatives, and the neighbourhoods of all their ends.

        On a typed graph, `edges` and `pairs` are dicts by relation. See docs/guides/links.md.

        Args:
            edges: Edge IDs, a bool mask indexed by edge ID, the name of a stored mask, or `None`
                for all edges. Reverse edges that partitioning added share their forward edges'
                masks, so a mask selects them too.
            pairs: `(sources, destinations)`, in place of `edges`. The pairs need not be edges.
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
        """Create a `Sampler`, which builds a batch for the seeds that you give in each call.

        It takes the options of node and link loaders, except those about seeds, their order and
        ranks. See docs/guides/requests.md.
        """
        return self._sampler(options, SamplerOptions)

    @_takes(WalkSamplerOptions)
    def walk_sampler(self, **options: Unpack[WalkSamplerOptions]) -> Sampler:
        """Create a `Sampler` that builds the batches of `walk_loader` on demand."""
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
        """Attach to one of this job's tables of writable rows, or create it, filled with zeroes.

        To create a table, give `shape`, `dtype` or both. If the table exists, whichever you give is
        checked against it. Any number of ranks may make this call at once. See
        docs/guides/tables.md#tables.

        Args:
            name: The table's name. A table is identified by its job, its name, and its node type or
                relation.
            shape: The shape of one row. A table that is created without it has `()`.
            dtype: The dtype of the rows. A table that is created without it has float32.
            type: The node type. The table has a row for each of its nodes.
            rel: A relation, in place of `type`. The table then has a row for each edge ID. An
                untyped graph's relation is `"edge"`.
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
        """Return a `TableInfo` for each of this job's tables."""
        return _table.read_infos(_core.list_tables(self._connection))

    def drop_table(
        self, name: str, type: str | None = None, *, rel: RelationName | None = None
    ) -> bool:
        """Free a table for every rank, even a lost table. Return whether it existed.

        The arguments identify the table as they do for `table`.
        """
        name = _arguments.text("the table's name", name)
        return _core.drop_table(self._connection, name, *_table.owner(type, rel))

    def save_tables(
        self, folder: PathLike, names: Sequence[str] | str | None = None, *, state: Any = None
    ) -> None:
        """Make the servers write a checkpoint of this job's tables, with their optimisers' state.

        One rank's call is enough. See docs/guides/tables.md#checkpoints.

        Args:
            folder: The checkpoint's folder, as a path on the servers' machines.
            names: The tables to save. By default, all of the job's tables.
            state: Other values to save with the tables, such as a model's and a loader's state:
                tensors, numbers and strings in dicts, lists and tuples, up to 1 GiB.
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
        """Create tables, or replace their rows, from a checkpoint of this graph.

        The checkpoint may come from another partitioning or an earlier version. Embeddings and
        optimisers that were made before continue with the loaded rows. See
        docs/guides/tables.md#checkpoints.

        Args:
            folder: The checkpoint's folder, as a path on the servers' machines.
            names: The tables to load. By default, all in the checkpoint.
            missing: What to do if nodes or edges were appended since the save. `"error"` rejects
                the checkpoint, and `"init"` gives them their initial rows.

        Returns:
            A `Checkpoint`, with the loaded `tables` and the saved `state`.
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
        """Save the job's tables and `parts` as one checkpoint. Every rank must call this.

        The call returns once the servers have copied the tables in memory, and they write the
        checkpoint while training continues. It first waits for the previous save, and raises that
        save's error if it failed. See docs/guides/resuming.md#saving.

        Args:
            folder: The checkpoint's folder, as a path on the servers' machines.
            parts: What to save besides the tables, by name. An object is a `Parameter`, or anything
                with `state_dict` and `load_state_dict`, such as a model, optimiser, scheduler or
                loader. A plain value is made of tensors, numbers and strings in dicts, lists and
                tuples. Parts are saved from rank 0, but Graphfeed's loaders are saved from every
                rank, as are the random generators.
            per_rank: The names of further parts to save from every rank, such as a sharded
                optimiser.
            rank: This trainer's rank, as for `barrier`.
            world_size: The number of ranks, as for `barrier`.
            timeout: How many seconds to wait for the other ranks.
        """
        path, ranks = _arguments.path(folder), _arguments.ranks(rank, world_size, timeout)
        shared, own = _saving.Parts(parts, per_rank).pack(_core.place_in_job(ranks)[0])
        self._latest_save.wait()
        pending = _core.save_job(self._connection, path, shared, own, ranks)
        self._latest_save.pending = pending, os.fsdecode(path)

    def wait_for_save(self) -> None:
        """Wait until the latest `save` is on disk, or raise the error that stopped it.

        Any rank may call this alone. Closing the graph waits too, and so does the end of the
        process.
        """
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
        """Load a checkpoint into the job's tables and `parts`. Every rank must call this.

        Call it after you have made the embeddings and optimisers. See
        docs/guides/resuming.md#resuming.

        Args:
            folder: The folder that was given to `save`.
            parts: The objects to load in place, under the names that they were saved with.
            per_rank: As for `save`.
            strict: If false, `parts` may leave out saved objects, and the states of loaders and
                `per_rank` parts are accepted from another number of ranks. Loaders are also given
                this argument for their `load_state_dict`.
            missing: As for `load_tables`.
            rank: This trainer's rank, as for `barrier`.
            world_size: The number of ranks, as for `barrier`.
            timeout: How many seconds to wait for the other ranks.

        Returns:
            The saved values that were not loaded into an object, by name. The dict is empty if the
                folder has no checkpoint yet.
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
        """Wait until every rank of the job has made this call.

        Args:
            rank: This trainer's rank. By default, the environment's `RANK`, or else 0.
            world_size: The number of ranks. By default, the environment's `WORLD_SIZE`, or else 1.
            timeout: How many seconds to wait for the other ranks.

        Raises:
            UnavailableError: A rank did not arrive. The message names it.
        """
        _core.barrier(self._connection, _arguments.ranks(rank, world_size, timeout), "")

    def close(self) -> None:
        """Close the graph's loaders and samplers, and stop any private servers.

        The call first waits for the latest `save`. Batches already delivered stay valid.
        """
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
    """Start private servers for a partition folder, and connect to them.

    The servers end when the graph is closed or this process exits. They admit only this user,
    unless you share a token. See docs/guides/clusters.md#access.

    Args:
        folder: The partition folder.
        num_samplers: The number of sampler processes.
        servers: The number of servers that share the partitions. The first runs the samplers.
        ring_memory: The bytes that loaders' batches and seeds may take. The default is half of
            `memory` if that is given, and otherwise half of the machine's or control group's
            memory.
        feature_memory: The bytes of node and edge features to keep in memory, divided equally among
            the servers. Other rows are read from disk. By default, the servers keep as many rows as
            fit. See docs/guides/memory.md#the-budget.
        cache_memory: The bytes that each server may use to cache other servers' rows. See
            docs/guides/memory.md#other-hosts-rows.
        recovery_timeout: How many seconds to keep retrying a lost server. See
            docs/guides/failures.md#settings.
        sampler_timeout: How many seconds one batch may take to build.
        max_restarts: How many times each server may be restarted.
        verify: Read every array when the servers first start, and compare its checksum. For a
            version that is opened later, only the arrays that it does not share are read.
        table_dir: The folder for tables that do not fit in memory. The default is `TMPDIR`, or else
            `/var/tmp`. See docs/guides/tables.md#where-rows-live.
        version: The graph's version to start on. The default is the newest.
        memory: The budget in bytes for a server and its samplers. The default is three quarters of
            the machine's or control group's memory, plus `cache_memory` and any `ring_memory`
            beyond half of that memory. See docs/guides/sharing.md#memory.
    """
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
    """Connect to a running server.

    Under the launcher, the address, the token and the job come from the environment.

    Args:
        address: The server's `HOST:PORT`. The default is the job's server. See
            docs/guides/clusters.md#servers-that-outlive-jobs.
        timeout: How many seconds to wait for the server to come up.
        token: The server's token. The default is `GRAPHFEED_TOKEN`. Your own private servers need
            none.
        job: The job's name, which decides whose tables you see and which ranks' loaders must agree.
            The default is `GRAPHFEED_JOB`, or else a name made from torchrun's address. See
            docs/guides/loaders.md#ranks-that-disagree.
        version: The graph's version to start on. The default is the newest that every reachable
            host has.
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
