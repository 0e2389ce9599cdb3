"""A loader's options, from Python values to the binding's. The server checks their meaning."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
import numpy.typing as npt
from typing_extensions import Required

from graphfeed import _arguments, _core
from graphfeed.errors import InvalidArgumentError

Names = Sequence[str] | str


class NodeLoaderOptions(TypedDict, total=False):
    """See docs/api.md. Dicts of relations take a full triple, or a name that is unique."""

    fanouts: Required[Sequence[int] | Mapping[Any, Sequence[int]]]
    batch_size: Required[int]
    layout: Literal["subgraph", "blocks"]
    features: Names | Mapping[str, Names] | None
    labels: Names | Mapping[str, Names] | None
    edge_features: Names | Mapping[Any, Names] | None
    edge_ids: bool
    replace: bool
    shuffle: bool
    seed: int
    drop_last: bool
    rank: int | None
    world_size: int | None
    split: Literal["local", "global", "none"]
    name: str | None
    prefetch: int | None
    transport: Literal["auto", "shm", "grpc"]


_PLAIN: dict[str, Callable[[str, Any], Any]] = {
    "batch_size": _arguments.integer,
    "layout": lambda what, value: _arguments.choice(what, value, _core.Layout),
    "edge_ids": _arguments.flag,
    "replace": _arguments.flag,
    "shuffle": _arguments.flag,
    "seed": lambda what, value: _arguments.integer(what, value, unsigned=True),
    "drop_last": _arguments.flag,
    "rank": _arguments.integer,
    "world_size": _arguments.integer,
    "split": lambda what, value: _arguments.choice(what, value, _core.Split),
    "name": _arguments.text,
    "prefetch": _arguments.integer,
    "transport": lambda what, value: _arguments.choice(what, value, _core.Transport),
}


def _by_key(value: Any) -> Mapping[Any, Any]:
    return value if isinstance(value, Mapping) else {None: value}


def _named(options: Mapping[str, Any], option: str) -> list[tuple[Any, str]]:
    given = options.get(option)
    groups = {} if given is None else _by_key(given)
    return [
        (key, name) for key, names in groups.items() for name in _arguments.names(option, names)
    ]


def _fanouts(value: Any) -> list[int]:
    listed = _arguments.items("fanouts", value, "a list of integers, one for each hop")
    return [_arguments.integer(f"fanouts[{hop}]", fanout) for hop, fanout in enumerate(listed)]


def convert(options: Mapping[str, Any]) -> _core.NodeLoaderOptions:
    known = NodeLoaderOptions.__annotations__
    for option in options.keys() - known.keys():
        raise InvalidArgumentError(
            f"there is no loader option {option} (valid: {', '.join(known)})"
        )
    for option in sorted(NodeLoaderOptions.__required_keys__ - options.keys()):
        raise InvalidArgumentError(f"a loader needs the option {option}")

    converted = _core.NodeLoaderOptions()
    for option in _PLAIN.keys() & options.keys():
        if options[option] is not None or option not in ("rank", "world_size", "prefetch", "name"):
            setattr(converted, option, _PLAIN[option](option, options[option]))
    if isinstance(options["fanouts"], Mapping) and options["fanouts"]:
        for relation, fanouts in options["fanouts"].items():
            converted.add_fanouts(_arguments.relation(relation), _fanouts(fanouts))
    else:
        converted.fanouts = _fanouts(options["fanouts"])
    for kind, name in _named(options, "features"):
        converted.add_feature(_arguments.node_type(kind), name)
    for kind, name in _named(options, "labels"):
        converted.add_label(_arguments.node_type(kind), name)
    for relation, name in _named(options, "edge_features"):
        converted.add_edge_feature(_arguments.relation(relation), name)
    return converted


Chosen = str | npt.NDArray[np.int64] | None


def _chosen(given: Any, count: int, dense: bool) -> Chosen:
    """Give the IDs that a list or a mask stands for, or None for all."""
    if given is None:
        return None
    seeds = _arguments.array("the seeds", given)
    # DGL's masks are bytes.
    is_mask = seeds.dtype == np.bool_ or (
        seeds.dtype == np.uint8 and seeds.shape == (count,) and count > 2 and seeds.max() <= 1
    )
    if is_mask and seeds.shape != (count,):
        valid = f"one bool for each of the {count} IDs"
        raise _arguments.refuse("the shape of the seed mask", seeds.shape, valid)
    if is_mask and not dense:
        raise InvalidArgumentError(
            f"a mask given as an array needs the IDs to be 0 to {count - 1}, and they have gaps; "
            "give the IDs, or the name of a stored mask"
        )
    return _arguments.ids("the seeds", np.flatnonzero(seeds) if is_mask else seeds)


def convert_seeds(seeds: Any, connection: _core.Connection) -> list[tuple[str, Chosen]]:
    # PyG users write a type's seeds as a pair.
    if isinstance(seeds, tuple) and len(seeds) == 2 and isinstance(seeds[0], str):
        seeds = dict([seeds])
    by_type = {_arguments.node_type(kind): given for kind, given in _by_key(seeds).items()}
    return [
        (kind, _arguments.text("the mask", given))
        if isinstance(given, str)
        else (
            kind,
            _chosen(given, connection.schema.num_nodes(kind), connection.has_dense_ids(kind)),
        )
        for kind, given in by_type.items()
    ]
