"""Adds, lists and prunes the versions of a partition folder. See docs/guides/versions.md."""

import datetime
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core, _graph_input, _string_ids, _table_input, tensor_frames
from graphfeed._arguments import ArrayLike, EdgeType, PathLike, RelationName
from graphfeed._graph_input import Edges, Features
from graphfeed.errors import InvalidArgumentError
from graphfeed.source import Source

# By feature name: a row for every stored node or edge, or a tuple of some IDs and their rows.
Replacements = Mapping[str, ArrayLike | tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True)
class AppendSummary:
    """The result of `append`.

    Attributes:
        version: The number of the newest version after the call.
        graph_id: The fingerprint of that version's graph.
        new_nodes: The number of nodes added. On a typed graph, a dict by node type.
        new_edge_ids: The IDs of the added edges, as a `range`. On a typed graph, a dict by
            relation. If a relation holds its own reverses, they are the second half of the range.
        notes: What was inferred about the input, in the lines that `graphfeed append` prints.
    """

    version: int
    graph_id: str
    new_nodes: Any
    new_edge_ids: Any
    notes: list[str] = field(default_factory=list, compare=False, repr=False)


@dataclass(frozen=True)
class VersionInfo:
    """One version of a partition folder, as `versions` lists it.

    Attributes:
        version: The version's number, from 1.
        graph_id: The graph's fingerprint. Versions that differ only by added features share it.
        nodes: The number of nodes, over all node types.
        edges: The number of edges, over all relations.
        written: When the version was written, in UTC.
        bytes: The size of all the files that the version needs.
        own_bytes: The size of the files that it needs and no later version does.
        in_use: Whether a process has the version open, so that `prune` would keep it.
    """

    version: int
    graph_id: str
    nodes: int
    edges: int
    written: datetime.datetime
    bytes: int
    own_bytes: int
    in_use: bool


@dataclass(frozen=True)
class PruneSummary:
    """The result of `prune`.

    Attributes:
        removed: The numbers of the versions that were removed.
        in_use: The numbers of the old versions that were kept because they are in use.
        freed_bytes: The size of the files that were removed.
    """

    removed: list[int]
    in_use: list[int]
    freed_bytes: int


def _has_relations(edges: Any) -> bool:
    return isinstance(edges, Source) and edges.relation is not None


def _by_type(schema: _core.Schema, name: str, value: Any) -> dict[Any, Any]:
    """Return an argument as a dict by node type or by relation triple, empty if it is None."""
    of_edges = "edge" in name
    if not schema.typed:
        only = _graph_input.EDGE if of_edges else _graph_input.NODE
        return {} if value is None else {only: value}
    if len(schema.node_types) == 1 and not isinstance(value, Mapping | None):
        (kind,) = schema.node_types
        if _has_relations(value) or name == "nodes":
            return {(kind, "*", kind) if of_edges else kind: value}
    by_type = {}
    for key, item in _graph_input.mapping(
        name, value, "a dict by type, as the graph is typed"
    ).items():
        whole = key
        if of_edges and not _has_relations(item):
            whole = schema.edge_type(schema.find_relation(_arguments.relation(key)))
        if whole in by_type:
            raise _arguments.refuse(f"a key of {name}", key, "each relation at most once")
        by_type[whole] = item
    return by_type


def _replacements(what: str, given: Any) -> list[tuple[str, Any, Any, Any]]:
    """Return each feature's name, rows, time unit and unconverted IDs."""
    listed = []
    for name, value in _graph_input.mapping(what, given, "a dict by name").items():
        label = f'{what}["{name}"]'
        if isinstance(value, tuple) and len(value) != 2:
            raise _arguments.refuse(label, value, "an array, or a tuple of IDs and an array")
        ids, rows = value if isinstance(value, tuple) else (None, value)
        listed.append(
            (_arguments.text(f"a name in {what}", name), *_graph_input.rows_of(label, rows), ids)
        )
    return listed


def _with_arrays(features: list[tuple[str, Any, Any, Any]]) -> list[tuple[str, Any, Any, Any]]:
    return [
        (name, rows, unit, None if ids is None else _arguments.array("the IDs", ids))
        for name, rows, unit, ids in features
    ]


def _replaced_nodes(kind: str, given: Any) -> Any:
    features = _replacements("replace_node_features", given)
    lists = [ids for *_, ids in features if ids is not None]
    strings = None
    if any(map(_string_ids.are_strings, lists)):
        encode, strings = _string_ids.number_strings(lists)
        features = [
            (name, rows, unit, None if ids is None else encode(name, ids))
            for name, rows, unit, ids in features
        ]
    return _arguments.text("a node type", kind), None, None, _with_arrays(features), None, strings


def _replaced_edges(relation: EdgeType, given: Any) -> Any:
    none = _arguments.array("no edges", np.empty(0, np.int64))
    return relation, none, none, _with_arrays(_replacements("replace_edge_features", given))


def _edge_ids(given: Any) -> Any:
    # One edge given as ([source], [destination]) would otherwise pass for two edge IDs.
    first = given[0] if isinstance(given, tuple | list) and given else 0
    if np.ndim(first) > 0 or getattr(given, "ndim", 1) > 1:
        raise InvalidArgumentError(
            "remove_edges must be a flat list of edge IDs, not sources and destinations; "
            "docs/guides/versions.md shows how to find an edge's ID"
        )
    return _arguments.array("remove_edges", given)


def append(
    folder: PathLike,
    data: Any = None,
    *,
    edges: Edges | Mapping[RelationName, Edges] | Any = None,
    nodes: Any = None,
    num_nodes: int | Mapping[str, int] | None = None,
    node_ids: ArrayLike | Mapping[str, ArrayLike] | None = None,
    node_features: Features | Mapping[str, Features] | None = None,
    edge_features: Features | Mapping[RelationName, Features] | None = None,
    assignment: ArrayLike | Mapping[str, ArrayLike] | None = None,
    undirected: bool | None = None,
    replace_node_features: Replacements | Mapping[str, Replacements] | None = None,
    replace_edge_features: Replacements | Mapping[RelationName, Replacements] | None = None,
    remove_edges: ArrayLike | Mapping[RelationName, ArrayLike] | None = None,
    store_as: Mapping[str, str | torch.dtype] | None = None,
    memory: int | None = None,
) -> AppendSummary:
    """Add nodes and edges, remove edges or replace features, as a new version of a folder.

    One call makes one version, which appears whole or not at all. A call with no rows makes none.
    The inputs hold only the new rows, in any form that `partition` takes. On a typed graph, every
    argument about nodes or edges is a dict by node type or relation. See docs/guides/versions.md.

    Args:
        folder: A partition folder on a disk, with all its partitions.
        data: The new nodes and edges, as a PyG `Data` or `HeteroData`, the path of a `GRAPH.yaml`
            or an input table of edges.
        edges: The new edges. Their ends may be stored nodes or new ones.
        nodes: An input table of the new nodes.
        num_nodes: The number of nodes **after** the append. See docs/guides/versions.md#ids.
        node_ids: The IDs of the new nodes.
        node_features: The new nodes' rows, for every stored feature and mask.
        edge_features: The new edges' rows, for every stored feature and mask.
        assignment: A partition number for each new node. By default, a node goes to the partition
            with most of its neighbours. See docs/guides/versions.md#where-new-nodes-go.
        undirected: If given, it is only checked against the folder. New edges get reverses if the
            stored edges did.
        replace_node_features: By feature name, a tuple of node IDs and their new rows, or an
            array that replaces the whole feature. See docs/guides/versions.md#replacing-features.
        replace_edge_features: As `replace_node_features`, for features of edges.
        remove_edges: The IDs of the edges to remove. See docs/guides/versions.md#removing-edges.
        store_as: Dtypes by feature name. Naming the stored dtype allows new rows to be rounded to
            it. For a feature that is replaced whole, it chooses the dtype.
        memory: The most bytes that the call may use beyond the caller's arrays, as for `partition`.

    Returns:
        The new version's number, and the nodes and edges that it added.

    Raises:
        InvalidArgumentError: The input is invalid or does not fit the stored graph.
            See docs/guides/versions.md#what-is-refused.
    """
    path = _arguments.path(folder)
    schema = _core.read_schema(path)
    given = {
        "edges": edges,
        "num_nodes": num_nodes,
        "node_features": node_features,
        "edge_features": edge_features,
    }
    beside = {"nodes": nodes, "node_ids": node_ids, "assignment": assignment}
    converted: Any = _table_input.described_path(data, given | beside)
    graph = _table_input.with_data(None if converted else data, given, only_new=True) | beside
    added = {name: _by_type(schema, name, value) for name, value in graph.items()}
    added["edge_features"] = {
        key: own
        for key, own in added["edge_features"].items()
        if _graph_input.mapping("edge_features", own, "a dict by name")
    }
    for name, stored in (
        ("node_features", schema.node_features),
        ("edge_features", schema.edge_features),
    ):
        for key, own in added[name].items():
            if isinstance(own, Mapping) and any(map(tensor_frames.is_frame, own.values())):
                shapes = {each.name: each.row_shape for each in stored(key)}
                added[name][key] = _graph_input.with_frames_split(own, shapes)
    if added["edge_features"] and not added["edges"]:
        raise InvalidArgumentError(
            "edge_features are those of new edges, and there are none; for stored edges, give "
            "replace_edge_features"
        )
    for_nodes = _by_type(schema, "replace_node_features", replace_node_features)
    for_edges = _by_type(schema, "replace_edge_features", replace_edge_features)
    removed = _by_type(schema, "remove_edges", remove_edges)

    described = (
        _table_input.Description(added, schema.typed) if _table_input.has_tables(added) else None
    )
    if converted is None:
        converted = (
            described.files if described else _graph_input.convert(added, has_stored_nodes=True)
        )

    (version, graph_id, before, after), changes, notes = _core.append(
        path,
        converted,
        (
            [_replaced_nodes(*each) for each in for_nodes.items()],
            [_replaced_edges(*each) for each in for_edges.items()],
        ),
        [(relation, _edge_ids(ids)) for relation, ids in removed.items()],
        None if undirected is None else _arguments.flag("undirected", undirected),
        _graph_input.stored_dtypes(store_as),
        _arguments.optional_integer("memory", memory, unsigned=True),
    )
    for change in changes:
        warnings.warn(change, stacklevel=2)
    counts = {kind: after.num_nodes(kind) - before.num_nodes(kind) for kind in after.node_types}
    ids = {
        key: range(before.num_edge_ids(key), after.num_edge_ids(key)) for key in after.edge_types
    }
    if after.typed:
        return AppendSummary(version, graph_id, counts, ids, notes)
    (count,), (own_ids,) = counts.values(), ids.values()
    return AppendSummary(version, graph_id, count, own_ids, notes)


def versions(folder: PathLike) -> list[VersionInfo]:
    """List a partition folder's versions, the oldest first."""
    return [
        VersionInfo(*row[:4], datetime.datetime.fromtimestamp(row[4], datetime.UTC), *row[5:])
        for row in _core.versions(_arguments.path(folder))
    ]


def prune(folder: PathLike, *, keep: int) -> PruneSummary:
    """Remove a partition folder's old versions, except those that are in use.

    See docs/guides/versions.md#listing-and-pruning.

    Args:
        folder: A partition folder on a disk.
        keep: How many of the newest versions to keep, at least 1.

    Returns:
        The versions that were removed, those that were in use, and the space that was freed.
    """
    return PruneSummary(*_core.prune(_arguments.path(folder), _arguments.integer("keep", keep)))
