"""Installs `graphfeed.distdgl` once a script imports DistDGL. See docs/guides/distdgl.md.

graphfeed.pth calls `arm` as Python starts. This module is outside the package so that it does not
import PyTorch.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# DGL 2.3 imports the second from within the first, and later releases leave it to the script.
_DISTDGL = ("dgl", "dgl.distributed")
_GRAPHSTORM_ARGUMENTS = "graphstorm.config.argument"


class _Watcher:
    """An import finder that delegates to the others, and acts once a watched module has run."""

    def __init__(self) -> None:
        self._imported: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _DISTDGL and name != _GRAPHSTORM_ARGUMENTS:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Watcher))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self)  # type: ignore[assignment]
        return spec

    def after_import(self, module: ModuleType) -> None:
        self._imported.add(module.__name__)
        if module.__name__ == _GRAPHSTORM_ARGUMENTS:
            from graphfeed.distdgl import _graphstorm

            _graphstorm.adjust(module)
        elif self._imported.issuperset(_DISTDGL):
            from graphfeed import distdgl

            distdgl.install()


class _Loader:
    def __init__(self, loader: Any, watcher: _Watcher) -> None:
        self._loader, self._watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._watcher.after_import(module)


def arm() -> None:
    # The launcher puts a message in this variable, which DGL raises if this hook is missing.
    if "Graphfeed" in os.environ.get("DGL_GROUP_ID", ""):
        os.environ["DGL_GROUP_ID"] = "0"
    is_armed = any(isinstance(finder, _Watcher) for finder in sys.meta_path)
    setting = os.environ.get("GRAPHFEED_DISTDGL") or os.environ.get("GRAPHFEED_LAUNCHED", "0")
    if setting != "0" and not is_armed:
        sys.meta_path.insert(0, _Watcher())
