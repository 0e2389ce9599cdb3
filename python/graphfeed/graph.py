"""A served graph: its schema, its rows and its loaders."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack, overload

import torch

from graphfeed import _arguments, _core, _gpu, _loader_options, _seeds
from graphfeed import table as _table
from graphfeed._arguments import ArrayLike, EdgeType, PathLike, RelationName
from graphfeed._indexing import pick_rows
from graphfeed._loader_options import LinkLoaderOptions, NodeLoaderOptions
from graphfeed._reading import read_typed, without_types
from graphfeed.batch import Batch, TypedBatch
from graphfeed.feature import Feature
from graphfeed.loader import Loader
from graphfeed.schema import read_schema
from graphfeed.table import Checkpoint, Table, TableInfo


class NodeIds:
    """Between the strings that one type's nodes were given as and the IDs that batches carry."""

    def __init__(self, connection: _core.Connection, kind: str) -> None:
        self.are_strings = connection.schema.has_string_ids(kind)
        self._connection = connection
        self._kind = kind

    def encode(self, strings: str | Iterable[str]) -> torch.Tensor:
        if isinstance(strings, str):
            return self.encode([strings])[0]
        listed = _arguments.items("the strings", strings, "a list of strings")
        return self._connection.encode_ids(
            self._kind, [_arguments.text("one of the strings", each) for each in listed]
        )

    @overload
    def decode(self, ids: int) -> str: ...

    @overload
    def decode(self, ids: ArrayLike) -> list[str]: ...

    def decode(self, ids: Any) -> str | list[str]:
        if _arguments.is_scalar(ids):
            return self.decode([_arguments.integer("the ID", ids)])[0]
        return self._connection.decode_ids(self._kind, _arguments.ids("the IDs", ids))


class Graph:
    """Made by `open` or `connect`. A type or relation may be left out where there is only one."""

    def __init__(self, connection: _core.Connection) -> None:
        self._connection = connection
        self._schema = connection.schema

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
        read = functools.partial(self._connection.read_node_feature, name, kind)
        schema = self._schema.node_feature(kind, name)
        return Feature(schema, self.num_nodes(type), read, self._connection.has_dense_ids(kind))

    def edge_feature(self, name: str, rel: RelationName | None = None) -> Feature:
        name, relation = _arguments.text("the feature", name), _arguments.relation(rel)
        read = functools.partial(self._connection.read_edge_feature, name, relation)
        return Feature(self._schema.edge_feature(relation, name), self.num_edges(rel), read)

    def find_edges(
        self, ids: ArrayLike, rel: RelationName | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the edges' sources and destinations."""
        ends = self._connection.find_edges(_arguments.relation(rel), _arguments.ids("the IDs", ids))
        return ends[0], ends[1]

    @overload
    def node_loader(
        self, seeds: Mapping[str, ArrayLike | str | None], **options: Unpack[NodeLoaderOptions]
    ) -> Loader[TypedBatch]: ...

    @overload
    def node_loader(
        self, seeds: ArrayLike | str | None, **options: Unpack[NodeLoaderOptions]
    ) -> Loader[Batch]: ...

    def node_loader(self, seeds: Any, **options: Unpack[NodeLoaderOptions]) -> Loader[Any]:
        """Register a loader of the seeds' neighbourhoods.

        `seeds` is node IDs, a bool array by ID, the name of a stored mask, or None for all; on a
        typed graph, a dict of those by node type. `NodeLoaderOptions` lists the options.
        """
        converted = _loader_options.for_nodes(options)
        chosen = _seeds.for_nodes(seeds, options.get("seed_times"), self._connection)
        _loader_options.add_expectations(options, {}, converted)
        return self._loader(
            lambda: self._connection.node_feed(chosen, converted), converted.device, {}
        )

    def link_loader(
        self, edges: Any = None, *, pairs: Any = None, **options: Unpack[LinkLoaderOptions]
    ) -> Loader[Any]:
        """Register a loader of links, their negatives, and the neighbourhoods of all their ends.

        `edges` is edge IDs, a bool array by ID, the name of a stored mask, or None for all. In its
        place, `pairs` is (sources, destinations), which need not be edges. On a typed graph either
        is a dict by relation. `LinkLoaderOptions` lists the options.
        """
        converted = _loader_options.for_links(options)
        links = _seeds.Links(edges, pairs, options, self._schema)
        _loader_options.add_expectations(options, links.pair_labels, converted)
        return self._loader(
            lambda: self._connection.link_feed(links.seeds, converted),
            converted.device,
            links.pair_labels,
        )

    def _loader(
        self,
        register: Callable[[], _core.Feed],
        device: str,
        pair_labels: Mapping[EdgeType, torch.Tensor],
    ) -> Loader[Any]:
        on_gpu = device != "cpu"
        feed = _gpu.with_room_made(on_gpu, register)
        node_types, edge_types, typed = self.node_types, self.edge_types, self.typed
        placed_labels = dict(pair_labels)  # They follow the first batch to its device.

        def read(view: _core.BatchView) -> Any:
            batch = read_typed(view, node_types, edge_types)
            for relation, labels in placed_labels.items():
                positions = batch.input_index[relation]
                placed_labels[relation] = labels = labels.to(positions.device)
                batch.labels[relation]["label"] = pick_rows(labels, positions)
            return batch if typed else without_types(batch)

        return Loader(feed, read, read_schema(feed, self._schema, pair_labels), on_gpu)

    def table(
        self,
        name: str,
        shape: Sequence[int] | int | None = None,
        dtype: Any = None,
        type: str | None = None,
    ) -> Table:
        """Attach to this job's table of writable rows, or create it, full of zeroes.

        `shape` is that of one row. Creating takes it or `dtype`; they default to () and float32.
        """
        return Table(
            _core.open_table(
                self._connection,
                _arguments.text("the table's name", name),
                _arguments.node_type(type),
                None if shape is None else _table.row_shape(shape),
                "" if dtype is None else _arguments.dtype_name(dtype),
            ),
            self._connection,
        )

    def tables(self) -> list[TableInfo]:
        return _table.read_infos(_core.list_tables(self._connection))

    def drop_table(self, name: str, type: str | None = None) -> bool:
        """Free a table, even a lost one. Return whether there was one."""
        name = _arguments.text("the table's name", name)
        return _core.drop_table(self._connection, name, _arguments.node_type(type))

    def save_tables(
        self, folder: PathLike, names: Sequence[str] | str | None = None, *, state: Any = None
    ) -> None:
        """Have the servers write a checkpoint of this job's tables, with their optimisers' state.

        `state`, such as a model's and a loader's, is saved with them. No other rank need call this.
        """
        chosen, packed = _table.chosen_names(names), _table.pack_state(state)
        if _core.save_tables(self._connection, _arguments.path(folder), chosen, packed):
            warnings.warn(
                f"the hosts do not share {str(folder)!r}, so each has only its part of the "
                "checkpoint; to load it elsewhere, merge their folders",
                stacklevel=2,
            )

    def load_tables(self, folder: PathLike, names: Sequence[str] | str | None = None) -> Checkpoint:
        """Create or replace tables from a checkpoint of this graph, however it was cut."""
        chosen = _table.chosen_names(names)
        tables, state = _core.load_tables(self._connection, _arguments.path(folder), chosen)
        return Checkpoint(_table.read_infos(tables), state)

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
        """Close every loader and stop any private servers. Batches already delivered stay valid."""
        self._connection.close()

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(
    folder: PathLike,
    *,
    num_samplers: int = 2,
    servers: int = 1,
    ring_memory: int | None = None,
    cache_memory: int = 0,
    recovery_timeout: float = 60,
    sampler_timeout: float = 60,
    max_restarts: int = 20,
    verify: bool = False,
    table_dir: PathLike | None = None,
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
        )
    )


def connect(
    address: str | None = None,
    *,
    timeout: float = 10,
    token: str | None = None,
    job: str | None = None,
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
        )
    )
