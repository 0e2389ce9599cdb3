"""Describes the input tables in a form that can be sent to every task."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphfeed import _arguments, _core, _frames, _table_input
from graphfeed.source import Source
from graphfeed.spark._job import is_url


@dataclass
class Description:
    path: bytes | None = None  # The path of a GRAPH.yaml or an OGB folder.
    any_path: bool = False
    # Without a path: partition()'s arguments by type, with each DataFrame replaced by its name.
    graph: dict[str, Any] | None = None
    typed: bool = True

    def list_files(self, workspace: _core.Workspace) -> _core.GraphFiles:
        if self.graph is None:
            assert self.path
            return _core.list_described_graph(self.path, self.any_path, workspace)
        return _table_input.Description(self.graph, self.typed).files


def is_data_frame(value: Any) -> bool:
    return hasattr(type(value), "mapInArrow")


def absolute(path: Any) -> str:
    """Make a path absolute, since tasks have different working directories."""
    text = os.fsdecode(path)
    return text if is_url(text) else os.path.join(os.getcwd(), text)


def describe(graph: Mapping[str, Any], typed: bool) -> tuple[Description, dict[bytes, Any]]:
    """Return the description, and the DataFrames by name. `graph`'s values are dicts by type."""
    frames: dict[bytes, Any] = {}

    def named(what: str, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: named(f"{what}[{name!r}]", each) for name, each in given.items()}
        source = given if isinstance(given, Source) else Source(given)
        if is_data_frame(source.table):
            frames[os.fsencode(what)] = source.table
            return dataclasses.replace(source, table=what)
        paths = source.table if isinstance(source.table, list) else [source.table]
        if not paths or not all(map(_frames.is_path, paths)):
            raise _arguments.refuse(what, type(source.table), "a Spark DataFrame or a path")
        return dataclasses.replace(source, table=[absolute(path) for path in paths])

    def with_names(argument: str, kind: Any, given: Any) -> Any:
        if given is None or argument == "num_nodes":
            return given
        return named(f"{argument}[{kind!r}]" if typed else argument, given)

    arguments = {
        argument: {kind: with_names(argument, kind, given) for kind, given in by_type.items()}
        for argument, by_type in graph.items()
    }
    return Description(graph=arguments, typed=typed), frames
