"""Gives any frame as a stream of Arrow's C interface, importing no library that it is not from."""

import os
from collections.abc import Iterator
from typing import Any

from graphfeed.errors import InvalidArgumentError

# Of a pandas frame, so much is converted at a time.
SLICE_BYTES = 8 * 2**20


def _is_from(value: Any, package: str) -> bool:
    return any(kind.__module__.split(".")[0] == package for kind in type(value).__mro__)


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_frame(value: Any) -> bool:
    """A column alone is an array, and no frame."""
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


def _slices_of_pandas(what: str, frame: Any) -> Any:
    arrow = pyarrow_for(f"{what} is a pandas frame, which")
    if all(isinstance(name, int) for name in frame.columns):
        frame = frame.rename(columns=lambda number: f"column{number + 1}")
    # The index goes into columns, but for one that only counts the rows.
    keeps_index = None if frame.index.names == [None] else True
    try:
        schema = arrow.Schema.from_pandas(frame, preserve_index=keeps_index)
    except (arrow.ArrowException, ValueError, TypeError) as error:
        raise InvalidArgumentError(f"{what} has a column that Arrow cannot hold: {error}") from None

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


def stream_of(what: str, frame: Any) -> object:
    """Return a capsule."""
    if _is_from(frame, "pandas"):
        frame = _slices_of_pandas(what, frame)
    elif _is_from(frame, "polars") and hasattr(frame, "collect_batches"):
        frame = frame.collect_batches(lazy=True)
    elif _is_from(frame, "polars") and hasattr(frame, "collect"):
        frame = frame.collect()
    elif _is_from(frame, "pyarrow") and hasattr(frame, "scanner"):
        # Reading far ahead would not keep to the memory bound.
        frame = frame.scanner(batch_readahead=1, fragment_readahead=1).to_reader()
    elif _is_from(frame, "pyarrow") and hasattr(frame, "projected_schema"):
        frame = frame.to_reader()
    return frame.__arrow_c_stream__()
