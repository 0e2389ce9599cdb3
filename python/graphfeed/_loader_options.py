"""A loader's options, from Python values to the binding's. The server checks their meaning."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

import torch

from graphfeed import _arguments, _core, _expectations, _gpu
from graphfeed._arguments import ArrayLike, EdgeType
from graphfeed.errors import InvalidArgumentError
from graphfeed.negatives import Negatives

Names = Sequence[str] | str


class NodeLoaderOptions(TypedDict, total=False):
    """See docs/api.md. Dicts of relations take a full triple, or a name that is unique."""

    fanouts: Required[Sequence[int] | Mapping[Any, Sequence[int]]]
    batch_size: Required[int]
    layout: Literal["subgraph", "blocks"]
    features: Names | Mapping[str, Names] | None
    labels: Names | Mapping[Any, Names] | None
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
    edge_mask: str | None
    weight: str | None
    time: str | None
    seed_times: ArrayLike | Mapping[Any, ArrayLike] | None
    strict_time: bool
    strategy: Literal["uniform", "latest", "labor"]
    expect: Mapping[Any, Any] | None
    max_batch_bytes: int | None
    on_oversize: Literal["error", "thin"]
    device: torch.device | str | int | None
    device_cache: int
    widen: bool


class LinkLoaderOptions(NodeLoaderOptions, total=False):
    """See docs/links.md."""

    negatives: int | Negatives | None
    exclude: Literal["both", "target", "none"]
    reverse: Mapping[Any, Any] | None
    pair_labels: ArrayLike | Mapping[Any, ArrayLike] | None


def _feature_name(what: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise _arguments.refuse(what, value, "the name of a stored feature")
    return _arguments.text(what, value)


_NULLABLE: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(["rank", "world_size", "prefetch", "max_batch_bytes"], _arguments.integer),
    **dict.fromkeys(["edge_mask", "weight", "time"], _feature_name),
    "name": _arguments.text,
    "device": _gpu.resolve_device,
}
_PLAIN: dict[str, Callable[[str, Any], Any]] = {
    **_NULLABLE,
    **dict.fromkeys(
        ["edge_ids", "replace", "shuffle", "drop_last", "strict_time", "widen"], _arguments.flag
    ),
    "batch_size": _arguments.integer,
    **dict.fromkeys(["seed", "device_cache"], functools.partial(_arguments.integer, unsigned=True)),
    "layout": functools.partial(_arguments.choice, choices=_core.Layout),
    "split": functools.partial(_arguments.choice, choices=_core.Split),
    "transport": functools.partial(_arguments.choice, choices=_core.Transport),
    "strategy": functools.partial(_arguments.choice, choices=_core.Strategy),
    "exclude": functools.partial(_arguments.choice, choices=_core.Exclude),
    "on_oversize": functools.partial(_arguments.choice, choices=_core.Oversize),
}


def _named(options: Mapping[str, Any], option: str) -> list[tuple[Any, str]]:
    given = options.get(option)
    groups = {} if given is None else _arguments.by_key(given)
    return [
        (key, name) for key, names in groups.items() for name in _arguments.names(option, names)
    ]


def _fanouts(value: Any) -> list[int]:
    listed = _arguments.items("fanouts", value, "a list of integers, one for each hop")
    return [_arguments.integer(f"fanouts[{hop}]", fanout) for hop, fanout in enumerate(listed)]


def _convert(
    options: Mapping[str, Any],
    declared: Any,
    converted: _core.NodeLoaderOptions | _core.LinkLoaderOptions,
) -> None:
    known = declared.__annotations__
    for option in options.keys() - known.keys():
        raise InvalidArgumentError(
            f"there is no loader option {option} (valid: {', '.join(known)})"
        )
    for option in sorted({"fanouts", "batch_size"} - options.keys()):
        raise InvalidArgumentError(f"a loader needs the option {option}")

    for option in _PLAIN.keys() & options.keys():
        if options[option] is not None or option not in _NULLABLE:
            setattr(converted, option, _PLAIN[option](option, options[option]))
    if isinstance(options["fanouts"], Mapping) and options["fanouts"]:
        for relation, fanouts in options["fanouts"].items():
            converted.add_fanouts(_arguments.relation(relation), _fanouts(fanouts))
    else:
        converted.fanouts = _fanouts(options["fanouts"])
    for kind, name in _named(options, "features"):
        converted.add_feature(_arguments.node_type(kind), name)
    for relation, name in _named(options, "edge_features"):
        converted.add_edge_feature(_arguments.relation(relation), name)


def for_nodes(options: Mapping[str, Any]) -> _core.NodeLoaderOptions:
    converted = _core.NodeLoaderOptions()
    _convert(options, NodeLoaderOptions, converted)
    for kind, name in _named(options, "labels"):
        converted.add_label(_arguments.node_type(kind), name)
    return converted


def _negative_count(negatives: Negatives) -> int:
    counts = set() if negatives.k is None else {_arguments.integer("negatives", negatives.k)}
    if negatives.destinations is not None:
        for given in _arguments.by_key(negatives.destinations).values():
            shape = _arguments.array("the negatives", given).shape
            if len(shape) > 2:
                raise _arguments.refuse("the shape of the negatives", shape, "a row for each seed")
            if shape != (0,):
                counts.add(shape[1] if len(shape) == 2 else 1)
    if len(counts) != 1:
        raise _arguments.refuse("the number of negatives", sorted(counts), "one k for all seeds")
    return counts.pop()


def _set_negatives(negatives: Any, converted: _core.LinkLoaderOptions) -> None:
    if not isinstance(negatives, Negatives):
        negatives = Negatives(negatives)
    is_given = negatives.destinations is not None
    mode = negatives.mode or ("given" if is_given else "uniform")
    if is_given != (mode == "given"):
        raise InvalidArgumentError(
            'negatives have destinations with the mode "given", and only then'
        )
    converted.set_negatives(
        _negative_count(negatives),
        _arguments.choice("the mode of negatives", mode, _core.NegativeMode),
        _arguments.flag("strict", negatives.strict),
    )


def for_links(options: Mapping[str, Any]) -> _core.LinkLoaderOptions:
    converted = _core.LinkLoaderOptions()
    _convert(options, LinkLoaderOptions, converted)
    for relation, name in _named(options, "labels"):
        converted.add_label(_arguments.relation(relation), name)
    if options.get("negatives") is not None:
        _set_negatives(options["negatives"], converted)
    reverses = {} if options.get("reverse") is None else options["reverse"]
    if not isinstance(reverses, Mapping):
        raise _arguments.refuse("reverse", reverses, "a dict from relations to their reverses")
    for relation, reverse in reverses.items():
        converted.add_reverse(_arguments.relation(relation), _arguments.relation(reverse))
    return converted


def add_expectations(
    options: Mapping[str, Any],
    pair_labels: Mapping[EdgeType, torch.Tensor],
    converted: _core.NodeLoaderOptions | _core.LinkLoaderOptions,
) -> None:
    for expected in _expectations.read(options.get("expect")):
        if not _expectations.met_by_pair_labels(expected, pair_labels):
            converted.add_expectation(*expected)
