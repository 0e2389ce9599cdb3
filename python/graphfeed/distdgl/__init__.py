"""DistDGL's Python API on Graphfeed's servers and samplers. See docs/guides/distdgl.md.

DGL's classes are kept and only their internals are replaced, so subclasses and `isinstance` work.
"""

import functools
import importlib

from graphfeed.distdgl._patching import NotCoveredError

__all__ = ["NotCoveredError", "install"]

_COVERED_RELEASES = ("2.3", "2.4", "2.5")
_PARTS = (
    "_job",
    "_randomness",
    "_servers",
    "_rpc",
    "_graph",
    "_tensors",
    "_embeddings",
    "_neighbors",
    "_links",
    "_loaders",
)


@functools.cache
def install() -> None:
    """Make `dgl.distributed` run on Graphfeed, as setting `GRAPHFEED_DISTDGL=1` does.

    Call it before importing any name from DGL. Later calls do nothing. With a DGL release other
    than 2.3, 2.4 or 2.5, `dgl.distributed.initialize` then raises `NotCoveredError`.
    See docs/guides/distdgl.md#ways-to-start.
    """
    import dgl.distributed
    from dgl.distributed import dist_context

    from graphfeed.distdgl import _patching

    if ".".join(dgl.__version__.split(".")[:2]).partition("a")[0] not in _COVERED_RELEASES:
        # Do not raise here: a script that uses DGL only for its models must still run.
        what = f"DGL {dgl.__version__} (covered: {', '.join(_COVERED_RELEASES)})"
        _patching.replace(dist_context.initialize, _patching.refusal(what))
        return
    for part in _PARTS:
        importlib.import_module(f"{__name__}.{part}").install()
