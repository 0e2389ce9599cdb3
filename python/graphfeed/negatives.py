"""How a link loader draws negatives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from graphfeed._arguments import ArrayLike


@dataclass(frozen=True)
class Negatives:
    """How a link loader draws negatives. See docs/guides/links.md#negatives.

    Each negative keeps its link's source, and draws a destination of the right type.

    Attributes:
        k: The number of negatives for each link, or the size of a shared pool.
        mode: Where the destinations come from: all nodes (`"uniform"`, the default), one pool for
            the whole batch (`"shared"`), the batch's other links (`"in_batch"`), the partition of
            the link's destination (`"local"`), or `destinations` (`"given"`).
        strict: Check each negative against its link and the relation's edges. A drawn negative that
            matches is drawn again. A shared or given one is only marked in `negative_valid`.
        destinations: Your own destinations, as a row of k IDs for each seed. On a typed graph, a
            dict by relation. It implies `k` and the mode `"given"`.
    """

    k: int | None = None
    mode: Literal["uniform", "shared", "in_batch", "local", "given"] | None = None
    strict: bool = False
    destinations: ArrayLike | Mapping[Any, ArrayLike] | None = None
