"""Settings that the launchers and the user pass as environment variables."""

import os
from dataclasses import dataclass

from graphfeed import InvalidArgumentError

MASK_REVERSES = "GRAPHFEED_MASK_REVERSES"

# DistDGL waits for ever, and one rank may evaluate for hours. A rank that exits is noticed at once.
RANK_TIMEOUT = 24 * 3600.0


def number(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise InvalidArgumentError(f"{variable} is {text!r} (valid: an integer, 0 or more)")
    return int(text)


def switch(variable: str) -> bool | None:
    text = os.environ.get(variable, "")
    if text not in ("", "0", "1"):
        raise InvalidArgumentError(f"{variable} is {text!r} (valid: 0 or 1)")
    return text == "1" if text else None


def samplers_per_trainer() -> int:
    return number("DGL_NUM_SAMPLER", 0)


@dataclass(frozen=True)
class Place:
    """A trainer's place in its job. Every host has the same number of trainers."""

    rank: int = 0
    world_size: int = 1
    trainers_per_host: int = 1

    @staticmethod
    def from_environment() -> "Place":
        world_size = number("WORLD_SIZE", 1)
        place = Place(number("RANK", 0), world_size, number("LOCAL_WORLD_SIZE", 1))
        if place.rank >= world_size or world_size % (place.trainers_per_host or world_size + 1):
            raise InvalidArgumentError(
                f"RANK is {place.rank}, WORLD_SIZE {world_size} and LOCAL_WORLD_SIZE "
                f"{place.trainers_per_host}; every host must have the same number of trainers"
            )
        return place

    @property
    def hosts(self) -> int:
        return self.world_size // self.trainers_per_host

    @property
    def host(self) -> int:
        return self.rank // self.trainers_per_host

    @property
    def is_first_on_host(self) -> bool:
        return self.rank % self.trainers_per_host == 0
