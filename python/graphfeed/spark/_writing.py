"""Sends every row to its partition, where one task writes it."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphfeed import _core
from graphfeed._core import TableRole
from graphfeed.spark._assignment import split_mask
from graphfeed.spark._edges import Relation, Run, type_starts
from graphfeed.spark._job import (
    Array,
    Job,
    Rdd,
    SharedArray,
    deal,
    integer_type,
    is_url,
    make_workspace,
)
from graphfeed.spark._nodes import NodeType
from graphfeed.spark._shares import Chunk, Feature


@dataclass
class Outline:
    """The inputs of a FolderPlan, from which each task makes its own copy of the plan."""

    typed: bool
    types: list[Any]
    relations: list[Any]
    parts: int
    store_as: dict[str, str]
    out_edges: bool

    @classmethod
    def of(
        cls, typed: bool, types: list[NodeType], relations: list[Relation], *options: Any
    ) -> Outline:
        def forms(features: list[Feature]) -> list[Any]:
            return [(*each[:4], each.categories, each.first_rows) for each in features]

        return cls(
            typed,
            [
                (t.name, t.keys.count, t.has_strings, t.is_from_edges, forms(t.features()))
                for t in types
            ],
            [(r.name, r.count, r.undirected, forms(r.features())) for r in relations],
            *options,
        )

    def plan(self, workspace: _core.Workspace) -> _core.FolderPlan:
        given = self.typed, self.types, self.relations, self.parts, self.store_as, self.out_edges
        return _core.plan_folder(*given, workspace)


def _gaps_between(ids: Array) -> Array:
    """Compress ascending IDs for the shuffle. A gap is about `parts`, so takes a byte or two."""
    gaps = np.diff(ids)
    return gaps.astype(np.min_scalar_type(gaps.max(initial=0)))


def _ids_from(first: int, gaps: Array) -> Array:
    ids = np.empty(len(gaps) + 1, integer_type(first + int(gaps.sum()) + 1))
    ids[0], ids[1:] = first, gaps
    return ids.cumsum(out=ids)


@dataclass
class _EdgeRouter:
    relation: int
    reverse: int | None
    count: int
    starts: tuple[int, int]  # The first node of the source's type and of the destination's.
    out_edges: bool
    part_of: SharedArray

    def __call__(self, run: Run) -> Iterator[tuple[int, Any]]:
        # Each entry is a stored relation, which end is its destination, and this run's first edge
        # ID.
        stored = [(self.relation, 1, run.first)]
        if self.reverse is not None:
            stored.append(
                (self.reverse, 0, run.first + self.count * (self.reverse == self.relation))
            )
        for relation, destination, first in stored:
            ids = np.arange(first, first + len(run.columns[0]), dtype=integer_type(2 * self.count))
            for is_out in (False, True)[: 1 + self.out_edges]:
                end = destination ^ is_out
                columns = [run.columns[end], run.columns[1 - end], ids]
                parts = self.part_of.values[self.starts[end] :].take(run.columns[end])
                for part, piece in deal(parts, columns + run.columns[2:] * (not is_out)):
                    first_id, piece[2] = int(piece[2][0]), _gaps_between(piece[2])
                    yield part, ("edges", relation, (is_out, first_id), piece)


@dataclass
class _NodeRouter:
    type: int
    first_feature: int
    start: int
    ranks: SharedArray | None
    index_of: SharedArray
    part_of: SharedArray

    def __call__(self, chunk: Chunk) -> Iterator[tuple[int, Any]]:
        rows = slice(chunk.first_row, chunk.first_row + chunk.count)
        ranks = self.ranks.values[rows] if self.ranks else np.arange(rows.start, rows.stop)
        features = chunk.features
        if ranks.min() < 0:
            ranks, features = ranks[ranks >= 0], [each[ranks >= 0] for each in features]
        parts = self.part_of.values[self.start :][ranks]
        for part, piece in deal(parts, [self.index_of.values[ranks], *features]):
            yield part, ("nodes", self.type, self.first_feature, piece)


@dataclass
class _Writer:
    outline: Outline
    partitioning_id: str
    node_starts: list[list[int]]
    index_of: list[SharedArray]
    masks: list[tuple[int, int, SharedArray]]  # The type, the feature, and its rows by index.
    folder: str
    work_folder: str
    memory: int

    def __call__(self, part: int, pieces: Iterator[Any]) -> list[tuple[bytes, Any]]:
        workspace = make_workspace(self.memory)
        index_of = [each.values for each in self.index_of]
        plan = self.outline.plan(workspace)
        writer = _core.PartitionWriter(
            plan, self.partitioning_id, self.node_starts, part, index_of, workspace
        )
        for kind, owner, which, columns in pieces:
            if kind == "edges":
                is_out, first_id = which
                columns[2] = _ids_from(first_id, columns[2])
                writer.add_edges(owner, is_out, columns)
                continue
            for feature, rows in enumerate(columns[1:], which):
                writer.add_node_rows(owner, feature, columns[0], rows)
        for owner, feature, mask in self.masks:
            first, end = self.node_starts[owner][part : part + 2]
            writer.add_node_rows(owner, feature, np.arange(first, end), mask.values[first:end])
        # In an object store, writes are atomic and every attempt gives the same bytes. Writes of
        # files are not atomic, so on a file system each attempt has a separate folder.
        attempt = f"{self.work_folder}/part{part}-{uuid.uuid4().hex}"
        destination = os.fsencode(self.folder if is_url(self.folder) else attempt)
        return [(destination, writer.write(destination))]


class FolderWriter:
    def __init__(self, job: Job, folder: str, assembly: _core.FolderAssembly, memory: int) -> None:
        self._job, self._folder, self._assembly, self._memory = job, folder, assembly, memory
        self._routes: list[Rdd] = []
        self._index_of: list[SharedArray] = []
        self._masks: list[tuple[int, int, SharedArray]] = []

    def _add_nodes(self, nodes: NodeType, start: int, degrees: Array, part_of: SharedArray) -> None:
        number, keys = len(self._index_of), nodes.keys
        own = slice(start, start + keys.count)
        indexes = self._assembly.add_nodes(
            keys.stored_ids(),
            keys.stored_strings(),
            degrees[own, 0].copy(),
            part_of.values[own].astype(np.uint16),
        )
        index_of = self._job.share(f"indexes{number}", np.frombuffer(indexes, np.int64))
        self._index_of.append(index_of)
        feature = 0
        for table, ranks in nodes.with_role(TableRole.NODES, TableRole.NODE_FEATURE):
            if table.features:
                name = f"ranks{number}-{feature}"
                shared = None if ranks is None else self._job.share(name, ranks)
                router = _NodeRouter(number, feature, start, shared, index_of, part_of)
                self._routes.append(table.chunks.flatMap(router))
            feature += len(table.features)
        for position, (_, ranks) in enumerate(nodes.with_role(TableRole.NODE_SPLIT), feature):
            mask = np.empty(keys.count, np.uint8)
            mask[index_of.values] = split_mask(nodes, ranks)
            self._masks.append(
                (number, position, self._job.share(f"mask{number}-{position}", mask))
            )

    def write(
        self,
        outline: Outline,
        types: list[NodeType],
        relations: list[Relation],
        degrees: Array,
        assignment: Array,
    ) -> tuple[str, list[list[int]], list[list[int]], int]:
        """Returns the graph's ID, the starts of nodes and of edges, and the edges cut."""
        job, assembly, starts = self._job, self._assembly, type_starts(types)
        plan = outline.plan(job.workspace)
        assembly.begin(plan)
        part_of = job.share("parts", assignment.astype(np.min_scalar_type(outline.parts - 1)))
        for nodes in types:
            self._add_nodes(nodes, starts[nodes.name], degrees, part_of)
        for number, each in enumerate(relations):
            ends = starts[each.name[0]], starts[each.name[2]]
            router = _EdgeRouter(number, each.reverse, each.count, ends, outline.out_edges, part_of)
            self._routes.append(each.runs.flatMap(router))
        writer = _Writer(
            outline,
            plan.partitioning_id,
            assembly.node_starts,
            self._index_of,
            self._masks,
            self._folder,
            job.work_folder,
            self._memory,
        )
        assembly.make_way()
        written = job.gather(job.shuffle(self._routes, outline.parts, writer))
        attempts, reports = zip(*written, strict=True)
        graph_id, edge_starts = assembly.commit(attempts, reports)
        return graph_id, assembly.node_starts, edge_starts, sum(report[2] for report in reports)
