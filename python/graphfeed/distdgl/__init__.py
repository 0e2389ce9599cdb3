"""DistDGL's Python API on Graphfeed's servers and samplers. See docs/guides/distdgl.md.

DGL's classes stay, so that subclasses and `isinstance` work, and what lies under them is replaced.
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
    """Put Graphfeed under `dgl.distributed`, as the variable GRAPHFEED_DISTDGL=1 does.

    Call it before anything is imported by name from there.
    """
    import dgl.distributed
    from dgl.distributed import dist_context

    from graphfeed.distdgl import _patching

    if ".".join(dgl.__version__.split(".")[:2]).partition("a")[0] not in _COVERED_RELEASES:
        # A script that uses DGL for its models alone must still run.
        what = f"DGL {dgl.__version__} (covered: {', '.join(_COVERED_RELEASES)})"
        _patching.replace(dist_context.initialize, _patching.refusal(what))
        return
    for part in _PARTS:
        importlib.import_module(f"{__name__}.{part}").install()
