"""Exposes any data frame as an Arrow C stream, without importing other frame libraries."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from typing import Any

from graphfeed.errors import InvalidArgumentError
from graphfeed.source import Source

# How much of a pandas frame is converted at a time.
SLICE_BYTES = 8 * 2**20


def _is_from(value: Any, package: str) -> bool:
    return any(kind.__module__.split(".")[0] == package for kind in type(value).__mro__)


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_frame(value: Any) -> bool:
    """Return whether `value` is a data frame. A single column counts as an array instead."""
    if _is_from(value, "pandas") or _is_from(value, "polars"):
        return hasattr(type(value), "columns")
    if _is_from(value, "pyarrow"):
        return hasattr(value, "schema") or hasattr(value, "projected_schema")
    return hasattr(value, "__arrow_c_stream__")


def pyarrow_for(what: str) -> Any:
    try:
        import pyarrow
    except ImportError:
        raise InvalidArgumentError(f"{what} needs pyarrow: pip install pyarrow") from None
    return pyarrow


def _without_mixed_columns(what: str, frame: Any, source: Source) -> Any:
    """Blank the columns of mixed types, which Arrow cannot hold. Raise if one is to be read."""
    arrow = pyarrow_for(what)
    chosen = source.features.values() if isinstance(source.features, Mapping) else source.features
    wanted = [name for each in chosen or [] for name in ([each] if isinstance(each, str) else each)]
    for name in frame.columns[frame.dtypes == "object"]:
        try:
            arrow.Schema.from_pandas(frame[[name]], preserve_index=False)
        except (arrow.ArrowException, ValueError, TypeError) as error:
            if chosen is None or name in [*wanted, source.id, source.src, source.dst]:
                raise InvalidArgumentError(
                    f"{what}: Arrow cannot hold the column {name!r} ({error}); give it one type, "
                    "or leave it out with features="
                ) from None
            frame = frame.assign(**{name: None})
    return frame


def _slices_of_pandas(what: str, source: Source) -> Any:
    frame = source.table
    arrow = pyarrow_for(f"{what} is a pandas frame, which")
    if all(isinstance(name, int) for name in frame.columns):
        if any(isinstance(each, int) for each in (source.id, source.src, source.dst)):
            raise InvalidArgumentError(
                f'{what} has numbers for names, which count from 0; call them "column1" and so on'
            )
        frame = frame.rename(columns=lambda number: f"column{number + 1}")
    # The index becomes columns, unless it only counts the rows.
    keeps_index = None if frame.index.names == [None] else True
    try:
        schema = arrow.Schema.from_pandas(frame, preserve_index=keeps_index)
    except (arrow.ArrowException, ValueError, TypeError) as error:
        if frame.columns.has_duplicates or (
            (kept := _without_mixed_columns(what, frame, source)) is frame
        ):
            raise InvalidArgumentError(f"{what} cannot become Arrow's columns: {error}") from None
        return _slices_of_pandas(what, dataclasses.replace(source, table=kept))

    def slices() -> Iterator[Any]:
        start, rows = 0, 256
        while start < len(frame):
            part = arrow.Table.from_pandas(
                frame.iloc[start : start + rows], schema, preserve_index=keeps_index, nthreads=1
            )
            yield from part.to_batches()
            start += rows
            rows = max(1, rows * SLICE_BYTES // max(part.nbytes, rows))

    return arrow.RecordBatchReader.from_batches(schema, slices())


def stream_of(what: str, source: Source) -> object:
    """Return the source's frame as a PyCapsule that holds an Arrow C stream."""
    frame = source.table
    if _is_from(frame, "pandas"):
        frame = _slices_of_pandas(what, source)
    elif _is_from(frame, "polars") and hasattr(frame, "collect_batches"):
        frame = frame.collect_batches(lazy=True)
    elif _is_from(frame, "polars") and hasattr(frame, "collect"):
        frame = frame.collect()
    elif _is_from(frame, "pyarrow") and hasattr(frame, "scanner"):
        # Reading far ahead would exceed the memory bound.
        frame = frame.scanner(batch_readahead=1, fragment_readahead=1).to_reader()
    elif _is_from(frame, "pyarrow") and hasattr(frame, "projected_schema"):
        frame = frame.to_reader()
    return frame.__arrow_c_stream__()
