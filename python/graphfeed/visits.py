"""The walks that `strategy="visits"` takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Visits:
    """The walks with which `strategy="visits"` finds each node's most visited nodes.

    A round is one pass through the metapath. The node at the end of each round is counted, even if
    it is the walk's start. See docs/guides/walks.md#visits.

    Attributes:
        walks: The number of walks from each node.
        rounds: The most rounds in a walk. `walks * rounds` may be at most 65,536.
        restart: The probability that a walk ends after a round.
        metapath: The relations of a round, which must end at the type that it starts from. The
            default is the graph's only relation.
    """

    walks: int = 10
    rounds: int = 2
    restart: float = 0.5
    metapath: Sequence[Any] | None = None
