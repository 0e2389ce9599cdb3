"""Turns each relation's input tables into runs of edges, and counts edges and degrees.

The ends of an edge are given as ranks: a node's position among its type's sorted IDs.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphfeed._core import TableRole
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._ids import BadRows, Keys
from graphfeed.spark._job import Array, Job, Rdd, batched, deal, integer_type
from graphfeed.spark._nodes import IDS_AT_ONCE, NodeType, features_of
from graphfeed.spark._shares import CHUNK_BYTES, Chunk, Feature
from graphfeed.spark._tables import Table

DEGREES_IN_A_TASK = 1 << 22
WITH_ENDS = (TableRole.EDGES, TableRole.SOURCES, TableRole.DESTINATIONS)
# Which of its node's degrees an edge's end adds to: out, in, or both if the edge gets a reverse.
_OUT, _IN, _BOTH, _KINDS = range(4)


@dataclass(eq=False)
class Relation:
    name: tuple[str, str, str]
    undirected: bool | None
    declared_count: int | None
    tables: list[Table]
    count: int = 0  # Without dropped rows, once it has been surveyed.
    reverse: int | None = None  # The relation that holds the reversed edges.
    runs: Rdd = None

    def features(self) -> list[Feature]:
        return [feature for table in self.tables for feature in features_of(table)]


@dataclass
class Run:
    """Consecutive rows of a relation. A task has all its runs in order."""

    first: int  # The first row's number. After survey_edges, the first edge's ID.
    columns: list[Array]  # The sources, the destinations and each feature.
    dangling: BadRows = field(default_factory=BadRows)


def _rank(keys: list[Keys], chunk: Chunk) -> Run:
    ends = [own.ranks_of(ids) for own, ids in zip(keys, chunk.ids, strict=True)]
    run = Run(chunk.first_row, ends + chunk.features)
    for ranks, ids in zip(ends, chunk.ids, strict=True):
        if ranks.min(initial=0) < 0:
            is_new = ranks < 0 if ranks is ends[0] else (ranks < 0) & (ends[0] >= 0)
            run.dangling += BadRows.of(is_new, ids, chunk.first_row)
    return run


def _drop_dangling(run: Run) -> Run:
    if not run.dangling.count:
        return run
    is_whole = (run.columns[0] >= 0) & (run.columns[1] >= 0)
    dropped = BadRows(len(is_whole) - int(is_whole.sum()), run.dangling.examples)
    return Run(run.first, [column[is_whole] for column in run.columns], dropped)


@dataclass
class _Joiner:
    """Joins those input tables of a relation whose rows correspond by position."""

    count: int
    rows: int  # The number of rows in each task.
    splits: dict[int, tuple[str, bool]]  # By table: its label, and whether it may repeat an ID.
    tables: int

    def deal_rows(self, table: int, run: Run) -> Iterator[tuple[int, Any]]:
        rows = run.first + np.arange(len(run.columns[0]))
        dangling, at = run.dangling, run.first
        for task, columns in deal((rows // self.rows).astype(np.int32), run.columns):
            yield task, (table, Run(at, columns, dangling))
            dangling, at = BadRows(), at + len(columns[0])

    def deal_split(self, table: int, may_drop: bool, chunk: Chunk) -> Iterator[tuple[int, Any]]:
        ids = chunk.ids[0].codes
        ids = ids[ids >= 0] if may_drop else ids
        is_edge = (ids >= 0) & (ids < self.count)
        if not is_edge.all():
            raise InvalidArgumentError(
                f"{self.splits[table][0]}: {ids[~is_edge][0]} is not one of the {self.count} "
                "edge IDs"
            )
        for task, columns in deal((ids // self.rows).astype(np.int32), [ids]):
            yield task, (table, Run(0, columns))

    def join(self, task: int, pieces: Iterator[tuple[int, Run]]) -> Iterator[Run]:
        joined = Run(task * self.rows, [])
        rows = min(self.rows, self.count - joined.first)
        by_table: list[list[Run]] = [[] for _ in range(self.tables)]
        for table, piece in pieces:
            by_table[table].append(piece)
            joined.dangling += piece.dangling
        for table, own in enumerate(by_table):
            own.sort(key=lambda piece: piece.first)
            if table not in self.splits:
                joined.columns += map(np.concatenate, zip(*(p.columns for p in own), strict=True))
                continue
            label, may_repeat = self.splits[table]
            ids = np.concatenate([np.zeros(0, np.int64), *(piece.columns[0] for piece in own)])
            counts = np.bincount(ids - joined.first, minlength=rows)
            if counts.max() > 1 and not may_repeat:
                raise InvalidArgumentError(f"{label} has {joined.first + counts.argmax()} twice")
            joined.columns.append((counts > 0).view(np.uint8)[:, None])
        yield joined


def _rank_relation(job: Job, relation: Relation, keys: dict[str, Keys]) -> Rdd:
    first = relation.tables[0]
    splits = {
        position: (table.label, table.drops_repeated)
        for position, table in enumerate(relation.tables)
        if table.role == TableRole.EDGE_SPLIT
    }
    if relation.declared_count not in (None, first.count):
        raise InvalidArgumentError(
            f"{first.label} has {first.count} edges, and the data set declares "
            f"{relation.declared_count}"
        )
    for position, table in enumerate(relation.tables):
        if table.count != first.count and not (position in splits and first.count):
            raise InvalidArgumentError(
                f"{table.label} has {table.count} rows for {first.count} edges"
            )
    row_bytes = 16 + sum(feature.row_bytes for feature in relation.features())
    joiner = _Joiner(
        first.count, max(2 * CHUNK_BYTES // row_bytes, 1), splits, len(relation.tables)
    )
    parts = []
    for position, table in enumerate(relation.tables):
        if position in splits:
            dealer = functools.partial(joiner.deal_split, position, table.drops_dangling)
            parts.append(table.chunks.flatMap(dealer))
            continue
        runs = table.chunks.map(functools.partial(_rank, [keys[kind] for kind in table.id_types]))
        if len(relation.tables) == 1 or not first.count:
            return runs
        parts.append(runs.flatMap(functools.partial(joiner.deal_rows, position)))
    return job.shuffle(parts, -(-first.count // joiner.rows), joiner.join)


@dataclass
class _Surveyor:
    relation: int
    ends: list[tuple[int, int]]  # For each end: its type's first node, and what it adds to.
    nodes: int

    def __call__(self, runs: Iterator[Run]) -> Iterator[tuple[int, Any]]:
        """Send degree counts to the tasks that sum them, and a summary to one extra task."""
        first: int | None = None
        count, dangling = 0, BadRows()

        def keys() -> Iterator[Array]:
            nonlocal first, count, dangling
            for run in runs:
                first = run.first if first is None else first
                count, dangling = count + len(run.columns[0]), dangling + run.dangling
                for ranks, (start, kind) in zip(run.columns, self.ends, strict=False):
                    wide = ranks.astype(integer_type(_KINDS * self.nodes), copy=False)
                    yield wide * _KINDS + (start * _KINDS + kind)

        for batch in batched(keys(), IDS_AT_ONCE):
            met, counts = np.unique(np.concatenate(batch), return_counts=True)
            tasks = (met // (_KINDS * DEGREES_IN_A_TASK)).astype(np.int32)
            yield from deal(tasks, [met, counts.astype(np.int32)])
        if first is not None:
            yield _degree_tasks(self.nodes), (self.relation, first, count, dangling)


def _degree_tasks(nodes: int) -> int:
    return -(-nodes // DEGREES_IN_A_TASK)


def _sum_degrees(nodes: int, task: int, pieces: Iterator[Any]) -> Iterator[Any]:
    if task == _degree_tasks(nodes):
        yield list(pieces)
        return
    first = task * DEGREES_IN_A_TASK
    sums = np.zeros((min(DEGREES_IN_A_TASK, nodes - first), _KINDS), np.int64)
    for met, counts in pieces:
        sums.ravel()[met - first * _KINDS] += counts
    yield sums[:, [_OUT, _IN]] + sums[:, [_BOTH]]


def _number(starts: dict[int, int], runs: Iterator[Run]) -> Iterator[Run]:
    next_id = None
    for run in runs:
        next_id = starts[run.first] if next_id is None else next_id
        yield Run(next_id, run.columns)
        next_id += len(run.columns[0])


def survey_edges(
    job: Job, types: list[NodeType], relations: list[Relation], counts_in_edges: bool
) -> Array:
    """Fills in the relations' counts and runs. Returns each node's out-degree and in-degree."""
    by_name = {nodes.name: nodes for nodes in types}
    starts = type_starts(types)
    total = sum(nodes.keys.count for nodes in types)
    surveys = []
    for number, relation in enumerate(relations):
        ends = relation.name[0], relation.name[2]
        keys = {kind: by_name[kind].keys for kind in ends}
        relation.runs = _rank_relation(job, relation, keys).map(_drop_dangling)
        if len(relation.tables) == 1 and not all(own.are_consecutive for own in keys.values()):
            relation.runs = job.keep(relation.runs)
        kinds = [_OUT, _IN][: 1 + counts_in_edges] if relation.reverse is None else [_BOTH] * 2
        counted = [(starts[end], kind) for end, kind in zip(ends, kinds, strict=False)]
        surveys.append(relation.runs.mapPartitions(_Surveyor(number, counted, total)))
    summed = job.shuffle(surveys, _degree_tasks(total) + 1, functools.partial(_sum_degrees, total))
    *degrees, blocks = job.gather(summed, 16 * total)

    for number, relation in enumerate(relations):
        own = sorted((block[1:] for block in blocks if block[0] == number), key=lambda b: b[0])
        dangling = sum((block[2] for block in own), BadRows())
        table = relation.tables[0]
        may_drop = any(
            each.drops_dangling for each in relation.tables if each.role in WITH_ENDS
        ) or any(by_name[end].drops_dangling for end in relation.name[::2])
        dangling.settle(job, table.label, table.count, "dangling", may_drop)
        if dangling.count and relation.tables[-1].role == TableRole.EDGE_SPLIT:
            raise InvalidArgumentError(
                f"{table.label}: dropping rows changes the IDs of later edges, so a split "
                "cannot list IDs; give the split as a column of true and false"
            )
        is_from_edges = any(by_name[end].is_from_edges for end in relation.name[::2])
        if dangling.count and table.role == TableRole.SOURCES and is_from_edges:
            raise InvalidArgumentError(
                f"{table.label}: rows of src and dst are dropped on Spark only if the nodes are "
                "listed; give the nodes, or both ends in one table"
            )
        firsts = list(itertools.accumulate((block[1] for block in own), initial=0))
        relation.count = firsts[-1]
        first_ids = {block[0]: first for block, first in zip(own, firsts, strict=False)}
        relation.runs = relation.runs.mapPartitions(functools.partial(_number, first_ids))
    return np.concatenate([np.zeros((0, 2), np.int64), *degrees])


def type_starts(types: list[NodeType]) -> dict[str, int]:
    """Where each type starts, when the nodes of all are numbered together."""
    firsts = itertools.accumulate((nodes.keys.count for nodes in types), initial=0)
    return {nodes.name: first for nodes, first in zip(types, firsts, strict=False)}
