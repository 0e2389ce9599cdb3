"""Prepares docstrings for the Python reference, whose pages are in docs/reference/python."""

import inspect
import re
from pathlib import Path
from typing import Any

import griffe

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE = re.compile(r"\bdocs/([\w/-]+\.md)(#[\w-]+)?")


def _link(path: re.Match[str]) -> str:
    title = (DOCS / path[1]).read_text().partition("\n")[0].removeprefix("# ")
    return f"[{title}](../../{path[1]}{path[2] or ''})"


def _spell_out_options(function: Any) -> None:
    """A method that takes `**options` gets its keywords and their meanings only when imported."""
    method = griffe.dynamic_import(function.path)
    function.docstring.value = inspect.getdoc(method)
    del function.parameters["options"]
    for name, keyword in inspect.signature(method).parameters.items():
        if name not in function.parameters:
            default = None if keyword.default is keyword.empty else repr(keyword.default)
            kind = griffe.ParameterKind.keyword_only
            function.parameters.add(griffe.Parameter(name, kind=kind, default=default))


class Docstrings(griffe.Extension):  # type: ignore[misc]
    def on_instance(self, *, obj: Any, **_: Any) -> None:
        if obj.docstring is None:
            return
        if obj.is_function and any("_takes(" in str(each.value) for each in obj.decorators):
            _spell_out_options(obj)
        obj.docstring.value = PAGE.sub(_link, obj.docstring.value)
