"""Reads one task's share of an input table, with the readers of `graphfeed.partition`."""

from __future__ import annotations

import itertools
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphfeed import _core
from graphfeed.errors import InvalidArgumentError
from graphfeed.spark._description import Description
from graphfeed.spark._ids import Ids, to_strings
from graphfeed.spark._job import Array, make_workspace, tune_worker

CHUNK_BYTES = 16 << 20
FIRST_ROWS = 256  # How many rows are kept, to tell times of different units apart.


class Feature(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    unit: str | None
    row_bytes: int
    categories: list[str]
    is_blank: bool
    first_rows: bytes = b""


@dataclass
class Chunk:
    first_row: int
    count: int
    ids: list[Ids]
    features: list[Array]  # A row of bytes for each row.


@dataclass
class Report:
    """A summary of a share, which is yielded before its chunks."""

    label: str = ""
    columns: list[str] = field(default_factory=list)
    count: int = 0
    features: list[Feature] = field(default_factory=list)
    checksum: str = ""
    doubt: str = ""
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    # These three are as in SharedFindings.
    signs: dict[str, str] = field(default_factory=dict)
    key_columns: dict[str, bool] = field(default_factory=dict)
    specimens: dict[int, Any] = field(default_factory=dict)


@dataclass
class ShareReader:
    description: Description
    table: int
    memory: int
    signs: dict[str, str] = field(default_factory=dict)
    key_columns: dict[str, bool] = field(default_factory=dict)
    specimens: dict[int, list[Any]] = field(default_factory=dict)

    def read(self, files: Sequence[Any], stream: Any = None) -> Iterator[Report | Chunk]:
        """`files` starts with the table's first file, or with None if this share has that file."""
        tune_worker()
        workspace = make_workspace(self.memory)
        graph = self.description.list_files(workspace)
        table = _core.outline_of(graph)[3][self.table]
        capsule = None if stream is None else stream.__arrow_c_stream__()
        source = capsule and _core.TableFiles.of_stream(capsule, table.first_path.decode())
        report, share = Report(), None
        try:
            share = _core.TableShare(
                graph, table, files, source, self.signs, self.key_columns, self.specimens, workspace
            )
            report.checksum = share.read()
        except InvalidArgumentError as error:
            # Report instead of raising. A retry would not help, but other shares' findings may.
            report.error = str(error)
        if share:
            report.label, report.columns, report.doubt = share.label, share.columns, share.doubt
            report.signs, report.key_columns = share.signs, share.key_columns
            report.specimens = share.specimens
        if not share or report.error:
            yield report
            return
        report.count = share.count
        report.warnings = [each for each in workspace.warnings if not each.endswith("has no rows")]
        for column, own in enumerate(share.features, len(share.columns) - len(share.features)):
            feature = Feature(*own)
            head = share.rows(column, 0, min(share.count, FIRST_ROWS) * (feature.row_bytes <= 8))
            report.features.append(feature._replace(first_rows=head))
        yield report
        yield from _chunks(share, report)

    def read_batches(self, names: list[str], unnamed: Iterator[Any]) -> Iterator[Any]:
        """For mapInArrow: each item becomes a row of one cell."""
        import pyarrow

        batches = (batch.rename_columns(names) for batch in unnamed)
        if (first := next(batches, None)) is None:
            return
        stream = pyarrow.RecordBatchReader.from_batches(
            first.schema, itertools.chain([first], batches)
        )
        for item in self.read([], stream):
            cell = pyarrow.array([pickle.dumps(item, pickle.HIGHEST_PROTOCOL)], pyarrow.binary())
            yield pyarrow.record_batch([cell], ["item"])


def _chunks(share: _core.TableShare, report: Report) -> Iterator[Chunk]:
    strings = [each and to_strings(*each) for each in share.strings()]
    widths = [8] * len(strings) + [feature.row_bytes for feature in report.features]
    rows = max(CHUNK_BYTES // max(sum(widths), 1), 1)
    for first in range(0, report.count, rows):
        count = min(rows, report.count - first)
        columns = [
            np.frombuffer(share.rows(column, first, count), np.uint8).reshape(count, width)
            for column, width in enumerate(widths)
        ]
        ids = [Ids.of(columns[i].view(np.int64)[:, 0], own) for i, own in enumerate(strings)]
        yield Chunk(first, count, ids, columns[len(ids) :])
