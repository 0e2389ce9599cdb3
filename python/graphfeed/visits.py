"""The walks behind the strategy "visits"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Visits:
    """Each node takes `walks` walks, of up to `rounds` rounds of the metapath. See docs/guides/walks.md.

    After each round, a walk counts the node that it is at, and ends with the chance `restart`.
    """

    walks: int = 10
    rounds: int = 2
    restart: float = 0.5
    metapath: Sequence[Any] | None = None
