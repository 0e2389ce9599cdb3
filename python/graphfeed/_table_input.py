"""Describes input tables, and any arrays given with them, to the partitioner."""

import datetime
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphfeed import _arguments, _core, _frames, _graph_input, _string_ids
from graphfeed.errors import InvalidArgumentError
from graphfeed.source import Source

PLAIN_OPTIONS = ("dangling", "repeated", "separator", "comment", "decimal", "member")


def is_table(value: Any) -> bool:
    are_paths = isinstance(value, list) and value and all(map(_frames.is_path, value))
    return bool(are_paths) or _is_named_as_table(value) or _frames.is_frame(value)


def _is_named_as_table(value: Any) -> bool:
    """A feature is an input table only as a path or a `Source`. A bare frame is a matrix."""
    return isinstance(value, Source) or _frames.is_path(value)


def has_tables(graph: Mapping[str, Mapping[Any, Any]]) -> bool:
    """Return whether any argument in `graph`, each a dict by type, is an input table."""
    by_name = itertools.chain(graph["node_features"].values(), graph["edge_features"].values())
    features = [rows for own in by_name if isinstance(own, Mapping) for rows in own.values()]
    return (
        any(nodes is not None for nodes in graph["nodes"].values())
        or any(map(is_table, graph["edges"].values()))
        or any(map(_is_named_as_table, [*features, *graph["assignment"].values()]))
    )


def _column(what: str, name: Any) -> str | None:
    is_number = _arguments.is_scalar(name)
    return None if name is None else str(name) if is_number else _arguments.text(what, name)


def _value_text(option: str, value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value + np.timedelta64(0, "s")))
    if isinstance(value, datetime.date):
        return value.isoformat()
    if not isinstance(value, str | int | float | np.generic):
        raise _arguments.refuse(
            f"a value of {option}", value, "a number, a bool, a time or a string"
        )
    return str(value)


def _set_options(table: _core.TableFiles, source: Source) -> None:
    for option in PLAIN_OPTIONS:
        if (value := getattr(source, option)) is not None:
            table.set(option, _arguments.text(option, value))
    for option in ("header", "quotes"):
        if (value := getattr(source, option)) is not None:
            table.set(option, "yes" if _arguments.flag(option, value) else "no")
    if source.skip_rows is not None:
        table.set("skip_rows", str(_arguments.integer("skip_rows", source.skip_rows)))
    if (id_column := _column("id", source.id)) is not None:
        table.set("id_column", id_column)
    if source.columns is not None:
        table.name_columns(_arguments.names("columns", source.columns))
    marks = source.missing if isinstance(source.missing, list | tuple | set) else [source.missing]
    for mark in (each for each in marks if each is not None):
        table.set("missing", _value_text("missing", mark))
    for option in ("fill", "time_format", "time_unit"):
        by_column = _graph_input.mapping(option, getattr(source, option), "a dict by column")
        for column, value in by_column.items():
            text = (
                _value_text(option, value) if option == "fill" else _arguments.text(option, value)
            )
            table.set_for_column(option, _arguments.text(f"a key of {option}", column), text)
    if source.features is not None:
        chosen = source.features
        if not isinstance(chosen, Mapping):
            chosen = {name: name for name in _arguments.names("features", chosen)}
        table.choose_features(
            [
                (_arguments.text("a key of features", name), _arguments.names("features", columns))
                for name, columns in chosen.items()
            ]
        )


class Description:
    """The partitioner's list of input tables, and the frames and arrays that the list refers to.

    Keep this object until the graph has been read, because `files` only borrows them.
    """

    def __init__(self, graph: Mapping[str, Mapping[Any, Any]], typed: bool) -> None:
        self.files = _core.GraphFiles(typed)
        self._borrowed: list[object] = []
        self._id_kinds: dict[str, str] = {}
        edge_features = _graph_input.by_relation(graph["edges"], graph["edge_features"])
        for key, edges in graph["edges"].items():
            self._add_edges(_arguments.relation(key), edges, edge_features.get(key), typed)
        of_nodes = [own for name, own in graph.items() if not name.startswith("edge")]
        for kind in dict.fromkeys(itertools.chain(*of_nodes, self._id_kinds)):
            self._add_nodes(_arguments.text("a node type", kind), graph)

    def _table(self, what: str, given: Any, *kinds: str) -> _core.TableFiles:
        """`kinds` are the node types whose IDs are in the input table: two for edges."""
        source = given if isinstance(given, Source) else Source(given)
        for option in ("id",) if len(kinds) == 2 else ("src", "dst", "relation"):
            if getattr(source, option) is not None:
                raise InvalidArgumentError(f"{what} has {option}=, which is for another table")
        if source.ids is not None:
            self._id_kinds |= dict.fromkeys(kinds, _arguments.text("ids", source.ids))
        if _frames.is_frame(source.table):
            self._borrowed.append(_frames.stream_of(what, source))
            table = _core.TableFiles.of_stream(self._borrowed[-1], what)
        elif is_table(source.table) and not isinstance(source.table, Source):
            paths = source.table if isinstance(source.table, list) else [source.table]
            table = _core.TableFiles.of_paths([_arguments.path(path, what) for path in paths])
        else:
            raise _arguments.refuse(what, type(source.table), "a frame, a dataset or a path")
        _set_options(table, source)
        return table

    def _table_or_array(self, what: str, given: Any, *kinds: str) -> _core.TableFiles:
        if _is_named_as_table(given):
            return self._table(what, given, *kinds)
        if not hasattr(given, "columns") and _string_ids.are_strings(given):
            arrow = _frames.pyarrow_for(f"{what} has strings beside tables, which")
            return self._table(what, arrow.table({"id": list(given)}))
        rows, unit = _graph_input.rows_of(what, given)
        self._borrowed.append(rows)
        return _core.TableFiles.of_array(rows, unit, what)

    def _features(self, what: str, given: Any, *kinds: str) -> list[tuple[str, _core.TableFiles]]:
        return [
            (
                _arguments.text(f"a name in {what}", name),
                self._table_or_array(f'{what}["{name}"]', rows, *kinds),
            )
            for name, rows in _graph_input.mapping(what, given, "a dict by name").items()
        ]

    def _add_edges(self, name: _arguments.EdgeType, edges: Any, features: Any, typed: bool) -> None:
        what = f"edges[{name}]" if typed else "edges"
        source = edges if isinstance(edges, Source) else Source(edges)
        if is_table(edges):
            tables = [self._table(what, edges, name[0], name[2])]
        else:
            ends = zip(("sources", "destinations"), _arguments.ends(what, edges), strict=True)
            tables = [self._table_or_array(f"the {end} of {what}", ids) for end, ids in ends]
        if source.relation is not None and not typed:
            name = name[0], "*", name[2]
        src, dst, relation = (
            _column(key, getattr(source, key)) for key in ("src", "dst", "relation")
        )
        self.files.add_edges(
            name, tables, (src, dst, relation), self._features("edge_features", features)
        )

    def _add_nodes(self, kind: str, graph: Mapping[str, Mapping[Any, Any]]) -> None:
        nodes, ids, assignment = (
            graph[name].get(kind) for name in ("nodes", "node_ids", "assignment")
        )
        if nodes is not None and ids is not None:
            raise InvalidArgumentError("give either nodes or node_ids, not both")
        table = None
        if nodes is not None:
            table = self._table(
                f'nodes["{kind}"]' if kind != _graph_input.NODE else "nodes", nodes, kind
            )
        elif ids is not None:
            table = self._table_or_array("node_ids", ids, kind)
        features = self._features("node_features", graph["node_features"].get(kind), kind)
        if assignment is not None:
            assignment = self._table_or_array("assignment", assignment, kind)
        count = _arguments.optional_integer("num_nodes", graph["num_nodes"].get(kind))
        self.files.add_nodes(kind, count, self._id_kinds.get(kind), table, features, assignment)


def described_path(data: Any, graph: Mapping[str, Any]) -> bytes | None:
    """Return `data` if it is the path of a GRAPH.yaml or an OGB folder, and otherwise None."""
    if not _frames.is_path(data) or not _core.describes_graph(_arguments.path(data, "data")):
        return None
    for name in (name for name, value in graph.items() if value is not None):
        raise InvalidArgumentError(f"give either a description of the graph or {name}, not both")
    return _arguments.path(data)


def with_data(data: Any, graph: dict[str, Any], *, only_new: bool = False) -> dict[str, Any]:
    """Like `_graph_input.with_data`, but `data` may also be an input table of edges."""
    if graph["edges"] is None and is_table(data):
        return graph | {"edges": data}
    return _graph_input.with_data(data, graph, only_new=only_new)
