"""How a link loader draws negatives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from graphfeed._arguments import ArrayLike


@dataclass(frozen=True)
class Negatives:
    """Each negative keeps its link's source and draws a destination. See docs/guides/links.md.

    `strict` checks them against the graph. `destinations` has a row of k IDs for each seed, by
    relation on a typed graph; it implies the mode "given", and k.
    """

    k: int | None = None
    mode: Literal["uniform", "shared", "in_batch", "local", "given"] | None = None
    strict: bool = False
    destinations: ArrayLike | Mapping[Any, ArrayLike] | None = None
