"""Reads each input table in shares, one to a task, and makes their column types agree."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import pickle
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphfeed import _core
from graphfeed._core import TableRole
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._description import Description
from graphfeed.spark._job import Array, Job, Rdd
from graphfeed.spark._shares import Chunk, Feature, Report, ShareReader

MOST_SHARES = 4096  # The most tasks that read one table's files.
MOST_CATEGORY_BYTES = 1 << 20


@dataclass(eq=False)
class Table:
    role: TableRole
    owner: int  # The position of its node type or relation.
    name: str
    id_types: list[str]
    drops_dangling: bool
    drops_repeated: bool
    label: str = ""
    count: int = 0
    has_ids: bool = False
    doubt: str = ""
    features: list[Feature] = field(default_factory=list)
    # An edge table's categories, before they are merged with those of features of the same name.
    own_categories: dict[str, list[str]] = field(default_factory=dict)
    chunks: Rdd = None  # Row numbers count from the table's first row.


def _with_number(share: int, items: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    return ((share, item) for item in items)


def _reports_in(table: int, items: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, int, Report]]:
    return ((table, share, item) for share, item in items if isinstance(item, Report))


def _refuse_months(label: str, frame: Any) -> None:
    """Reject intervals of months, which would kill Spark's Arrow worker with no message."""
    for column, kind in frame.dtypes:
        if re.search(r"\binterval( year| month|$|[>,])", kind):
            raise InvalidArgumentError(
                f"{label!r}: the column {column!r} is of the type {kind}, which Spark cannot "
                "deliver; cast it to a number, or drop it from the DataFrame"
            )


@dataclass
class _Conformer:
    """Converts a share's chunks to the whole table's row numbers and category codes."""

    label: str
    starts: dict[int, tuple[int, str]]  # Each share's first row, and its checksum.
    kept: dict[int, list[str]]  # The categories of each feature that is kept, by its position.

    def __call__(self, share: int, numbered: Iterator[tuple[int, Any]]) -> Iterator[Chunk]:
        items = (item for _, item in numbered)
        report = next(items, Report())
        start, checksum = self.starts.get(share, (0, ""))
        if checksum != report.checksum or report.error:
            raise InvalidArgumentError(
                f"{self.label} gave other rows, or another order, when Spark had to compute it "
                "again; write it to files first"
            )
        codes: dict[int, Array] = {}
        for i, texts in self.kept.items():
            if texts and report.count:
                code_of = {text: code for code, text in enumerate(texts)}
                codes[i] = np.array([*map(code_of.get, report.features[i].categories), -1])
        for chunk in items:
            features = chunk.features
            for i, own in codes.items():
                features[i] = own[features[i].view(np.int64)].view(np.uint8)
            kept = [features[i] for i in self.kept]
            yield Chunk(start + chunk.first_row, chunk.count, chunk.ids, kept)


class _Reading:
    """Reads one input table, repeatedly if need be, until its shares agree."""

    def __init__(self, job: Job, given: _core.GraphTable, reader: ShareReader, frame: Any) -> None:
        self.table = Table(given.role, given.owner, given.name, given.id_types, *given.drops)
        self.reports: dict[int, Report] = {}
        self.reader, self._job, self._frame = reader, job, frame
        self.items: Rdd = None
        self._is_empty_frame = False
        self._name = given.first_path.decode(errors="replace")
        is_listed = frame is None and given.first_path
        self._files = given.list_files(job.workspace) if is_listed else []

    def start(self) -> Rdd:
        """Start reading, and return an RDD of the shares' reports."""
        if self.items:
            self.items.unpersist()
        reader, context = self.reader, self._job.context
        if self._is_empty_frame:
            empty = self._frame.limit(0).toArrow()
            items = context.parallelize([empty], 1).flatMap(lambda table: reader.read([], table))
        elif self._frame is not None:
            # Spark would take a dot in a column's name for a field of a struct.
            names = self._frame.columns
            _refuse_months(self._name, self._frame)
            plain = self._frame.toDF(*(f"c{i}" for i in range(len(names))))
            read = functools.partial(reader.read_batches, names)
            cells = plain.mapInArrow(read, "item binary").rdd
            items = cells.map(lambda row: pickle.loads(row[0]))
        else:
            size = -(-len(self._files) // MOST_SHARES) or 1
            shares = [
                [self._files[0] if first else None, *self._files[first : first + size]]
                for first in range(0, len(self._files), size)
            ] or [[]]
            items = context.parallelize(shares, len(shares)).flatMap(reader.read)
        self.items, self.reports = self._job.keep(items.mapPartitionsWithIndex(_with_number)), {}
        return self.items.mapPartitions(functools.partial(_reports_in, reader.table))

    def must_be_read_again(self, signs: dict[str, str]) -> bool:
        if not self.reports:
            # Spark shows a task no columns unless it has rows.
            self._is_empty_frame = True
            return True
        reports = self.reports.values()
        forms: dict[int, dict[str, Any]] = {}
        for share, report in self.reports.items():
            for feature, (form, row, place, complaint) in report.specimens.items():
                place += "" if self._frame is None else f" in partition {share}"
                forms.setdefault(feature, {}).setdefault(repr(form), (form, row, place, complaint))
        specimens = {feature: list(own.values()) for feature, own in forms.items() if len(own) > 1}
        texts = {name for report in reports for name, has in report.key_columns.items() if has}
        is_unsettled = bool(specimens.keys() - self.reader.specimens.keys()) or any(
            any(kind in signs and not sign for kind, sign in report.signs.items())
            or any(name in texts and not has for name, has in report.key_columns.items())
            for report in reports
        )
        if is_unsettled:
            self.reader = dataclasses.replace(
                self.reader,
                signs=signs,
                key_columns=dict.fromkeys(texts, True),
                specimens=specimens,
            )
        return is_unsettled

    def settle(self) -> None:
        table, reports = self.table, [report for report in self.reports.values() if report.columns]
        for share, report in self.reports.items():
            if report.error:
                where = "" if self._frame is None else f"in partition {share} of the DataFrame: "
                raise InvalidArgumentError(where + report.error)
        if not reports and table.role not in (TableRole.NODE_SPLIT, TableRole.EDGE_SPLIT):
            raise InvalidArgumentError(f"{self._name!r}: it is empty")
        reports = [report for report in reports if report.count] or reports[:1] or [Report()]
        first = reports[0]
        table.label = f'"{self._name}"' if len(self._files) > 1 else first.label
        table.count = sum(report.count for report in reports)
        table.has_ids = len(first.columns) > len(first.features)
        table.doubt = next((report.doubt for report in reports if report.doubt), "")
        for report in reports:
            forms = [[each[:4] for each in own.features] for own in (first, report)]
            if report.columns != first.columns or forms[0] != forms[1]:
                raise InvalidArgumentError(
                    f"the parts of {table.label} differ: {first.label} has {first.columns} as "
                    f"{forms[0]}, and {report.label} has {report.columns} as {forms[1]}; have "
                    "Spark give each column one type, and times a type of times"
                )
            self._job.warnings += report.warnings
        if not table.count and table.has_ids:
            self._job.warnings.append(f"{table.label} has no rows")
        for own in zip(*(report.features for report in reports), strict=True):
            if len({bool(each.categories) for each in own if not each.is_blank}) > 1:
                raise InvalidArgumentError(
                    f"{table.label}: {own[0].name!r} has text in some files, and none in others; "
                    "have Spark read them into one DataFrame"
                )
            texts = sorted({text for feature in own for text in feature.categories})
            is_blank = all(feature.is_blank for feature in own)
            table.features.append(own[0]._replace(categories=texts, is_blank=is_blank))

    def conform(self, categories: dict[str, list[str]]) -> Table:
        table, kept = self.table, {}
        if table.role == TableRole.EDGES:
            table.own_categories = {each.name: each.categories for each in table.features}
        for position, feature in enumerate(table.features):
            if feature.is_blank and table.role in (TableRole.NODES, TableRole.EDGES):
                self._job.warnings.append(
                    f'{table.label}: "{feature.name}" has no values, and is left out; fill= gives '
                    "it some"
                )
            else:
                kept[position] = categories[feature.name] if feature.categories else []
        table.features = [table.features[i]._replace(categories=own) for i, own in kept.items()]
        firsts = itertools.accumulate((each.count for each in self.reports.values()), initial=0)
        starts = {
            share: (first, report.checksum)
            for (share, report), first in zip(self.reports.items(), firsts, strict=False)
        }
        table.chunks = self.items.mapPartitionsWithIndex(_Conformer(table.label, starts, kept))
        return table


def _shared_categories(tables: list[Table]) -> dict[str, list[str]]:
    """Merge the categories of features that have the same name, over all types and relations."""
    texts: dict[str, set[str]] = {}
    for feature in (feature for table in tables for feature in table.features):
        texts.setdefault(feature.name, set()).update(feature.categories)
        if sum(len(text.encode()) for text in feature.categories) > MOST_CATEGORY_BYTES:
            raise InvalidArgumentError(
                f"{feature.name!r} has too many distinct texts for a feature; to leave it out, "
                "choose the others with features="
            )
    return {name: sorted(own) for name, own in texts.items()}


def read_tables(
    job: Job,
    description: Description,
    given: list[_core.GraphTable],
    frames: dict[bytes, Any],
    memory: int,
) -> tuple[list[Table], set[str]]:
    """Return the tables, and the node types whose IDs turn out to be strings."""
    readings = [
        _Reading(job, table, ShareReader(description, i, memory), frames.get(table.first_path))
        for i, table in enumerate(given)
    ]
    signs: dict[str, str] = {}
    unsettled = readings
    while unsettled:
        for table, share, report in job.gather(job.union([each.start() for each in unsettled])):
            readings[table].reports[share] = report
            signs = {kind: sign for kind, sign in report.signs.items() if sign} | signs
        unsettled = [each for each in readings if each.must_be_read_again(signs)]
    for reading in readings:
        reading.settle()
    categories = _shared_categories([reading.table for reading in readings])
    return [reading.conform(categories) for reading in readings], set(signs)
