"""A table, and how to read it. See docs/guides/input-tables.md."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Source:
    """A table for `partition` or `append`, with what cannot be inferred from it.

    `table` is a pandas or Polars frame, an Arrow table, dataset or reader, a path, a pattern or a
    URL, or a list of paths. Columns go by name, and `id`, `src`, `dst` and `relation` also by their
    number from 1. The options mean what the flags of `graphfeed partition` do.
    """

    table: Any
    _: KW_ONLY
    id: str | int | None = None
    src: str | int | None = None
    dst: str | int | None = None
    # Each of its values makes a relation.
    relation: str | int | None = None
    # The columns to take, or by each feature's name its columns. By default, every other column.
    features: Sequence[str] | Mapping[str, str | Sequence[str]] | None = None
    # What a missing value becomes, by column.
    fill: Mapping[str, Any] | None = None
    # Further texts or numbers that stand for a missing value.
    missing: str | float | Sequence[str | float] | None = None
    # By column: how its dates are written, as for strptime, or what its plain numbers count.
    time_format: Mapping[str, str] | None = None
    time_unit: Mapping[str, Literal["D", "s", "ms", "us", "ns"]] | None = None
    dangling: Literal["error", "drop"] | None = None
    repeated: Literal["error", "drop"] | None = None
    ids: Literal["integer", "string"] | None = None
    # A new name for each column.
    columns: Sequence[str] | None = None
    # These are about text files, and the last about a .npz file.
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    comment: str | None = None
    quotes: bool | None = None
    decimal: Literal[".", ","] | None = None
    member: str | None = None
