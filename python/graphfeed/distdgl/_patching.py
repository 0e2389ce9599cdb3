"""How DGL's functions are replaced, or refused."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from graphfeed import Error


class NotCoveredError(Error, NotImplementedError):
    """A script has used a part of DistDGL that Graphfeed does not implement.

    The message names that part. See docs/guides/distdgl.md#what-is-covered.
    """


def not_covered(what: str, advice: str = "") -> NotCoveredError:
    advice = f"{advice}, or " if advice else ""
    return NotCoveredError(
        f"graphfeed.distdgl does not cover {what}; {advice}run the script on DistDGL's own "
        "launcher, without GRAPHFEED_DISTDGL"
    )


def refusal(what: str, advice: str = "") -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise not_covered(what, advice)

    return refuse


def replace(function: Any, replacement: Callable[..., Any]) -> None:
    """Replace the function in every DGL module, since they import it from each other by name."""
    # Keep DGL's name, so that the replacement pickles as the original does.
    functools.update_wrapper(replacement, function, ("__module__", "__name__", "__qualname__"))
    attribute: str = function.__name__
    for name, module in list(sys.modules.items()):
        if name.startswith("dgl.") and vars(module).get(attribute) is function:
            setattr(module, attribute, replacement)


def replace_method(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    """A bound method pickles by its function's name, so that must be the attribute's."""
    replacement.__name__ = name
    setattr(owner, name, replacement)


def inherits(instance: object, owner: type, *methods: str) -> bool:
    """Whether `instance` is an `owner` on which none of `methods` is overridden."""
    return isinstance(instance, owner) and all(
        getattr(getattr(instance, name), "__func__", None) is getattr(owner, name)
        for name in methods
    )
