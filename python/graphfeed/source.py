"""An input table with the options for reading it. See docs/guides/input-tables.md."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Source:
    """An input table for `partition` or `append`, with options for what cannot be inferred.

    Columns are given by name. `id`, `src`, `dst` and `relation` also take a column's number,
    counted from 1. See docs/guides/input-tables.md.

    Attributes:
        table: A pandas or Polars frame; an Arrow table, dataset or reader; or a path, a pattern, a
            URL or a list of those.
        id: The column of node IDs. By default it is the column named `id`, `node_id` or the like,
            or `TYPE_id`, or pandas' named index, or else the first column.
        src: The column of the edges' sources. See docs/guides/input-tables.md#the-ends-of-edges.
        dst: The column of the edges' destinations.
        relation: A column of which each value makes a relation.
            See docs/guides/input-tables.md#triples.
        features: The columns to store. A list such as `["a", "b"]` makes a feature of each, and a
            dict such as `{"x": ["a", "b"]}` puts columns side by side in one feature. `"emb_*"`
            stands for all columns that start with `emb_`, in natural order. By default, every
            column that has no other role is a feature.
        fill: The value that replaces a missing one, by column or by feature, as in `{"age": 0}`.
            See docs/guides/input-tables.md#missing-values.
        missing: Further numbers or strings that stand for a missing value, as in `[-999, "n.a."]`.
        time_format: A `strptime` format by column, as in `{"day": "%d/%m/%Y"}`, to read the column
            as times. `%f` is a fraction of a second, and `%Z` accepts only UTC.
        time_unit: A unit by column, as in `{"ts": "ms"}`, to read plain numbers as times since
            1970. See docs/guides/input-tables.md#times.
        dangling: `"drop"` leaves out rows with an ID that is missing or belongs to no node, which
            are otherwise an error. See docs/guides/input-tables.md#dropping-rows.
        repeated: `"drop"` leaves out edges that equal an earlier one, or all but the first row of
            each node.
        ids: Whether the node IDs are integers or strings. By default this is inferred.
        columns: A new name for each column. `"-"` leaves a column out, columns of one name make a
            matrix, and `"zip:text"` reads the column `zip` as categories.
        separator: In a text file, the mark between fields: `"comma"`, `"tab"`, `"semicolon"`,
            `"spaces"` or the character itself.
        header: Whether the first row of a text file names the columns.
        skip_rows: The number of lines before a text file's header or first row.
        comment: The mark that starts a comment in a text file, or `"none"`.
        quotes: Whether double quotes enclose a text file's fields. With `False` they are part of
            the text. With `True` a quoted field may span lines, even between tabs or spaces.
        decimal: The decimal mark of a text file.
        member: The array to read from a `.npz` file that holds several.
    """

    table: Any
    _: KW_ONLY
    id: str | int | None = None
    src: str | int | None = None
    dst: str | int | None = None
    relation: str | int | None = None
    features: Sequence[str] | Mapping[str, str | Sequence[str]] | None = None
    fill: Mapping[str, Any] | None = None
    missing: str | float | Sequence[str | float] | None = None
    time_format: Mapping[str, str] | None = None
    time_unit: Mapping[str, Literal["D", "s", "ms", "us", "ns"]] | None = None
    dangling: Literal["error", "drop"] | None = None
    repeated: Literal["error", "drop"] | None = None
    ids: Literal["integer", "string"] | None = None
    columns: Sequence[str] | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    comment: str | None = None
    quotes: bool | None = None
    decimal: Literal[".", ","] | None = None
    member: str | None = None
