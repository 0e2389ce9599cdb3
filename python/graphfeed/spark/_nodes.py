"""Works out which nodes each type has, and which node each input row belongs to."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphfeed import _core
from graphfeed._core import TableRole
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._ids import BadRows, Ids, Keys, distinct, layout_of
from graphfeed.spark._job import PIECE_BYTES, Array, Job, batched, deal, integer_type
from graphfeed.spark._shares import Chunk, Feature
from graphfeed.spark._tables import Table

IDS_AT_ONCE = 1 << 23
_TEXT_BYTES = 64  # A guess at a string ID's length, for estimating how much is gathered.


@dataclass(eq=False)
class NodeType:
    name: str
    noun: str
    given_count: int | None
    first_id: int
    has_strings: bool
    tables: list[Table]
    keys: Keys = field(default_factory=lambda: Keys(0))
    # For each table: each row's node as a rank (its position among the sorted IDs), or -1. None if
    # the row numbers are the ranks.
    ranks: list[Array | None] = field(default_factory=list)

    def with_role(self, *roles: TableRole) -> list[tuple[Table, Array | None]]:
        pairs = zip(self.tables, self.ranks, strict=True)
        return [(table, ranks) for table, ranks in pairs if table.role in roles]

    @property
    def node_table(self) -> Table | None:
        return next((table for table in self.tables if table.role == TableRole.NODES), None)

    @property
    def drops_dangling(self) -> bool:
        """Whether every table drops rows with unknown IDs, which the node table can ask for."""
        return self.node_table is not None and self.node_table.drops_dangling

    @property
    def is_from_edges(self) -> bool:
        roles = {table.role for table in self.tables}
        return self.given_count is None and not roles & {TableRole.NODES, TableRole.NODE_FEATURE}

    def features(self) -> list[Feature]:
        own = [table for table in self.tables if table.role != TableRole.ASSIGNMENT]
        return [feature for table in own for feature in features_of(table)]


def features_of(table: Table) -> list[Feature]:
    if table.role in (TableRole.NODE_SPLIT, TableRole.EDGE_SPLIT):
        return [Feature(table.name, "bool", [], None, 1, [], False)]
    return table.features


def gather_column(job: Job, table: Table, feature: int) -> Array:
    """Fetch a feature that has one number in each row to the driver."""
    column = table.chunks.map(lambda chunk: chunk.features[feature])
    parts = job.gather(column, table.count * table.features[feature].row_bytes)
    dtype = table.features[feature].dtype
    return np.concatenate([np.zeros(0, dtype), *(part.view(dtype).ravel() for part in parts)])


def by_rank(values: Array, ranks: Array | None, count: int) -> Array:
    if ranks is None:
        return values
    placed = np.zeros(count, values.dtype)
    placed[ranks[ranks >= 0]] = values[ranks >= 0]
    return placed


def _gather_ids(job: Job, nodes: NodeType, table: Table) -> list[Ids]:
    size = table.count * (_TEXT_BYTES if nodes.has_strings else 8)
    return list(job.gather(table.chunks.map(lambda chunk: chunk.ids[0]), size))


def _place_rows(job: Job, nodes: NodeType, table: Table, columns: list[Ids]) -> Array:
    """Return the rank of each row's node, or -1. A repeated ID keeps only its first row."""
    keys = nodes.keys
    ranks = np.concatenate([np.zeros(0, integer_type(keys.count)), *map(keys.ranks_of, columns)])
    rows = np.arange(len(ranks))
    first_rows = np.full(keys.count + 1, len(ranks))
    np.minimum.at(first_rows, ranks, rows)
    is_repeated = (first_rows[ranks] != rows) & (ranks >= 0)
    for cause, is_bad, may_drop in (
        ("dangling", ranks < 0, table.drops_dangling or nodes.drops_dangling),
        ("repeated", is_repeated, table.drops_repeated),
    ):
        bad, start = BadRows(), 0
        for ids in columns:
            bad += BadRows.of(is_bad[start : start + len(ids.codes)], ids, start)
            start += len(ids.codes)
        bad.settle(job, table.label, table.count, cause, may_drop)
    lacking = np.flatnonzero(first_rows[:-1] == len(ranks))
    if len(lacking) and table.role != TableRole.NODE_SPLIT:
        raise InvalidArgumentError(
            f"{table.label} has no row for {len(lacking)} of the {keys.count} {nodes.noun}s; the "
            f"first is {keys.show(lacking[0])}"
        )
    return np.where(is_repeated, -1, ranks)


def _defining_table(nodes: NodeType) -> Table | None:
    """Return the table that says which nodes exist, if any does.

    The order of preference is that of `graphfeed.partition`: the node table, then the given count,
    then a table whose rows go by position, then a table with IDs.
    """
    rows = [table for table in nodes.tables if table.role != TableRole.NODE_SPLIT]
    if nodes.node_table or (nodes.given_count is not None and not nodes.has_strings):
        return nodes.node_table
    table = min(rows, key=lambda own: (own.has_ids, bool(own.doubt)), default=None)
    if table and not table.has_ids and nodes.has_strings:
        raise InvalidArgumentError(
            f"the {nodes.noun} IDs are strings, so the rows of {table.label} cannot be "
            "matched by position; give it an ID column"
        )
    if table and not table.has_ids and table.doubt:
        raise InvalidArgumentError(
            f"{table.label} says how many {nodes.noun}s there are, but {table.doubt}; give their "
            "count"
        )
    return table


def _mentioned(
    ends: list[int], others: dict[int, Keys | None], chunks: Iterator[Chunk]
) -> Iterator[Any]:
    """Yield the IDs that edges mention.

    An integer that appears only in dropped rows is not a node. Strings are numbered before any row
    is dropped.
    """
    for chunk in chunks:
        is_whole = np.ones(chunk.count, bool)
        for end, keys in others.items():
            is_whole &= (keys.ranks_of(chunk.ids[end]) if keys else chunk.ids[end].codes) >= 0
        for ids in (chunk.ids[end] for end in ends):
            yield ids.codes[is_whole] if ids.strings is None else ids.strings


def _deal_distinct(tasks: int, are_strings: bool, parts: Iterator[Any]) -> Iterator[Any]:
    for ids in _distinct_runs(are_strings, parts):
        if not are_strings:
            targets = (
                ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
            ) % tasks
            yield from ((task, own) for task, (own,) in deal(targets.astype(np.int32), [ids]))
            continue
        targets = np.frombuffer(_core.hash_strings(*layout_of(ids)), np.uint64) % tasks
        for task, (rows,) in deal(targets.astype(np.int32), [np.arange(len(ids))]):
            step = PIECE_BYTES // _TEXT_BYTES
            yield from ((task, ids.take(rows[i : i + step])) for i in range(0, len(rows), step))


def _distinct_runs(are_strings: bool, parts: Iterator[Any]) -> Iterator[Any]:
    groups = batched(parts, 8 * IDS_AT_ONCE, lambda part: part.nbytes)
    return (distinct(group, are_strings) for group in groups)


def _merge_distinct(are_strings: bool, _: int, parts: Iterator[Any]) -> list[Any]:
    merged = distinct([], are_strings)
    for run in _distinct_runs(are_strings, parts):
        merged = distinct([merged, run], are_strings)
    return [merged]


def _ids_in_edges(job: Job, nodes: NodeType, tables: list[Table], known: dict[str, Keys]) -> Any:
    parts, count = [], 0
    for table in (table for table in tables if nodes.name in table.id_types):
        ends = [end for end, kind in enumerate(table.id_types) if kind == nodes.name]
        others = {end: known.get(kind) for end, kind in enumerate(table.id_types)}
        parts.append(table.chunks.mapPartitions(functools.partial(_mentioned, ends, others)))
        count += table.count * len(ends)
    tasks = min(count // (4 * IDS_AT_ONCE) + 1, 4 * job.context.defaultParallelism)
    strings = nodes.has_strings
    dealer = functools.partial(_deal_distinct, tasks, strings)
    dealt = [part.mapPartitions(dealer) for part in parts]
    merged = job.shuffle(dealt, tasks, functools.partial(_merge_distinct, strings))
    return distinct(job.gather(merged, count * (_TEXT_BYTES if strings else 8)), strings)


def _place_tables(job: Job, nodes: NodeType, gathered: dict[int, list[Ids]]) -> None:
    count = nodes.keys.count
    if nodes.given_count not in (None, count) or (nodes.has_strings and nodes.first_id):
        raise InvalidArgumentError(
            f"there are {count} {nodes.noun} IDs, which the given count or first ID does not fit"
        )
    for position, table in enumerate(nodes.tables):
        if table.has_ids or table.role == TableRole.NODE_SPLIT:
            columns = gathered.pop(position, None) or _gather_ids(job, nodes, table)
            nodes.ranks.append(_place_rows(job, nodes, table, columns))
            continue
        rows = nodes.node_table.count if nodes.node_table else count
        if table.count != rows:
            raise InvalidArgumentError(
                f"{table.label} has {table.count} rows for {rows} {nodes.noun}s"
            )
        nodes.ranks.append(nodes.ranks[0] if nodes.node_table else None)


def find_nodes(job: Job, types: list[NodeType], edge_tables: list[Table]) -> None:
    """Fills in each type's keys and ranks."""
    known: dict[str, Keys] = {}
    from_edges = []
    for number, nodes in enumerate(types):
        table, gathered = _defining_table(nodes), {}
        if table and table.has_ids:
            gathered[nodes.tables.index(table)] = columns = _gather_ids(job, nodes, table)
            ids = distinct((ids.present() for ids in columns), nodes.has_strings)
            nodes.keys = Keys.of(job, f"ids{number}", ids)
        elif table or (nodes.given_count is not None and not nodes.has_strings):
            nodes.keys = Keys(
                table.count if table else max(nodes.given_count or 0, 0), nodes.first_id
            )
        else:
            from_edges.append(number)
            continue
        known[nodes.name] = nodes.keys
        _place_tables(job, nodes, gathered)
    for number in from_edges:
        nodes = types[number]
        nodes.keys = Keys.of(job, f"ids{number}", _ids_in_edges(job, nodes, edge_tables, known))
        _place_tables(job, nodes, {})
