"""Converts the options of loaders and samplers to graphfeed.proto's RegisterLoaderRequest.

Only the types are checked here. The server checks that the values make sense.
"""

from collections.abc import Mapping
from typing import Any

import torch

from graphfeed import _arguments, _core, _expectations, _gpu, _times
from graphfeed._arguments import relation_fields
from graphfeed.errors import InvalidArgumentError
from graphfeed.negatives import Negatives
from graphfeed.options import _describe
from graphfeed.visits import Visits

Fields = dict[str, Any]

_FIELD_NAMES = {"device_cache": "device_cache_bytes"}
_CLIENTS_OWN = ("transport", "device", "rank", "world_size")


def _plain(what: str, value: Any, kind: str | list[str]) -> Any:
    if isinstance(kind, list):
        return _arguments.one_of(what, value, kind)
    if kind == "bool":
        return _arguments.flag(what, value)
    if kind != "string":
        return _arguments.integer(what, value, unsigned=kind == "uint64")
    if what != "name" and (not isinstance(value, str) or not value):
        raise _arguments.refuse(what, value, "the name of a stored feature")
    return _arguments.text(what, value)


def _named(options: Mapping[str, Any], option: str) -> list[tuple[Any, str]]:
    given = options.get(option)
    groups = {} if given is None else _arguments.by_key(given)
    return [
        (key, name) for key, names in groups.items() for name in _arguments.names(option, names)
    ]


def _of_nodes(named: list[tuple[Any, str]]) -> list[Fields]:
    return [{"node_type": _arguments.node_type(kind), "name": name} for kind, name in named]


def _of_edges(named: list[tuple[Any, str]]) -> list[Fields]:
    return [{"relation": relation_fields(relation), "name": name} for relation, name in named]


def _fanout_list(value: Any) -> list[int]:
    listed = _arguments.items("fanouts", value, "a list of integers, one for each hop")
    return [_arguments.integer(f"fanouts[{hop}]", fanout) for hop, fanout in enumerate(listed)]


def _fanouts(given: Any) -> Fields:
    if not isinstance(given, Mapping) or not given:
        return {"fanouts": _fanout_list(given)}
    return {
        "relation_fanouts": [
            {"relation": relation_fields(relation), "fanouts": _fanout_list(own)}
            for relation, own in given.items()
        ]
    }


def _negative_count(negatives: Negatives) -> int:
    counts = set() if negatives.k is None else {_arguments.integer("negatives", negatives.k)}
    if negatives.destinations is not None:
        for given in _arguments.by_key(negatives.destinations).values():
            shape = _arguments.shape("the negatives", given)
            if not 1 <= len(shape) <= 2:
                raise _arguments.refuse("the shape of the negatives", shape, "a row for each seed")
            if shape != (0,):
                counts.add(shape[1] if len(shape) == 2 else 1)
    if len(counts) != 1:
        raise _arguments.refuse("the number of negatives", sorted(counts), "one k for all seeds")
    return counts.pop()


def _negatives(given: Any) -> Fields:
    if given is None:
        return {}
    negatives = given if isinstance(given, Negatives) else Negatives(given)
    is_given = negatives.destinations is not None
    mode = negatives.mode or ("given" if is_given else "uniform")
    if is_given != (mode == "given"):
        raise InvalidArgumentError(
            'negatives have destinations with the mode "given", and no other mode takes them'
        )
    return {
        "negatives": {
            "k": _negative_count(negatives),
            "mode": _plain("the mode of negatives", mode, _core.OPTION_KINDS["negatives.mode"]),
            "strict": _arguments.flag("strict", negatives.strict),
        }
    }


def _reverses(given: Any) -> Fields:
    if given is None or given is False:
        return {"ignore_reverse_names": given is False}
    if not isinstance(given, Mapping):
        raise _arguments.refuse(
            "reverse", given, "a dict from relations to their reverses, or False"
        )
    return {
        "reverses": [
            {"relation": relation_fields(relation), "reverse": relation_fields(reverse)}
            for relation, reverse in given.items()
        ]
    }


def _time_columns(given: Mapping[Any, Any], schema: _core.Schema) -> Fields:
    if not given:
        raise _arguments.refuse("time", given, "a name, or names by node type or relation")
    relations = {relation[1] for relation in schema.edge_types}
    of_nodes: list[tuple[Any, str]] = []
    of_edges: list[tuple[Any, str]] = []
    for key, name in given.items():
        is_relation = key not in schema.node_types and (
            key in relations or not isinstance(key, str)
        )
        (of_edges if is_relation else of_nodes).append((key, _plain("time", name, "string")))
    return {"node_times": _of_nodes(of_nodes), "edge_times": _of_edges(of_edges)}


def _metapath(given: Any) -> Fields:
    if given is None:
        return {}
    valid = "a list of relations"
    if not (listed := _arguments.items("metapath", given, valid)):
        raise _arguments.refuse("metapath", given, valid)
    return {"metapath": [relation_fields(relation) for relation in listed]}


def _visits(options: Mapping[str, Any]) -> Fields:
    given = options.get("visits")
    if given is None and options.get("strategy") != "visits":
        return {}
    visits = Visits() if given is None else given
    if not isinstance(visits, Visits):
        raise _arguments.refuse("visits", visits, "a gf.Visits")
    rule = {
        "walks": _arguments.integer("visits: walks", visits.walks),
        "rounds": _arguments.integer("visits: rounds", visits.rounds),
        "restart": _arguments.number("visits: restart", visits.restart),
    }
    return {"visits": rule} | _metapath(visits.metapath)


def _walks(options: Mapping[str, Any], declared: type) -> Fields:
    given = {name: each.default for name, each in _describe(declared).items()} | dict(options)
    rule = {name: _arguments.integer(name, given[name]) for name in ("length", "walks_per_seed")}
    biases = {name: _arguments.number(name, given[name]) for name in ("p", "q", "restart")}
    return {"walks": rule | biases} | _metapath(given["metapath"])


def convert(options: Mapping[str, Any], declared: type, noun: str, schema: _core.Schema) -> Fields:
    """Convert all options except the seeds, the labels, `expect` and the client-side ones."""
    known = _describe(declared)
    for option in sorted(options.keys() - known.keys()):
        required_first = sorted(known, key=lambda name: not known[name].is_required)
        raise InvalidArgumentError(
            f"there is no {noun} option {option} (valid: {', '.join(required_first)})"
        )
    fields: Fields = {}
    for option, described in known.items():
        if option not in options and described.is_required:
            raise InvalidArgumentError(f"a {noun} needs the option {option}")
        field = _FIELD_NAMES.get(option, option)
        kind = _core.OPTION_KINDS.get(field, "message")
        if option not in options or option in _CLIENTS_OWN or kind == "message":
            continue
        if option == "time" and isinstance(options[option], Mapping):
            fields |= _time_columns(options[option], schema)
        elif options[option] is not None or described.default is not None:
            fields[field] = _plain(option, options[option], kind)
    if options.get("time_window") is not None:
        fields["time_window"] = _times.span_fields("time_window", options["time_window"])
    return {
        **fields,
        **(_fanouts(options["fanouts"]) if "fanouts" in known else _walks(options, declared)),
        **_visits(options),
        **_negatives(options.get("negatives")),
        **_reverses(options.get("reverse")),
        "features": _of_nodes(_named(options, "features")),
        "edge_features": _of_edges(_named(options, "edge_features")),
    }


def node_labels(options: Mapping[str, Any]) -> Fields:
    return {"labels": _of_nodes(_named(options, "labels"))}


def link_labels(options: Mapping[str, Any]) -> Fields:
    return {"edge_labels": _of_edges(_named(options, "labels"))}


def labels_of_either(options: Mapping[str, Any], schema: _core.Schema) -> Fields:
    """Assign each of a sampler's labels to nodes, links or both: whichever have the feature."""
    node_features = {each.name for kind in schema.node_types for each in schema.node_features(kind)}
    edge_features = {each.name for key in schema.edge_types for each in schema.edge_features(key)}
    of_nodes, of_links = [], []
    for key, name in _named(options, "labels"):
        is_of_links = name in edge_features if key is None else key not in schema.node_types
        if is_of_links:
            of_links.append((key, name))
        if not is_of_links or (key is None and name in node_features):
            of_nodes.append((key, name))
    return {"labels": _of_nodes(of_nodes), "edge_labels": _of_edges(of_links)}


def expectations(options: Mapping[str, Any], own_labels: Mapping[Any, torch.Tensor]) -> Fields:
    return {
        "expect": [
            expected.fields()
            for expected in _expectations.read(options.get("expect"))
            if not _expectations.met_by_own_labels(expected, own_labels)
        ]
    }


def clients_own(options: Mapping[str, Any], *, has_ranks: bool = True) -> _core.ClientOptions:
    device, rank, world_size = (options.get(name) for name in ("device", "rank", "world_size"))
    return _core.ClientOptions(
        _arguments.choice("transport", options.get("transport", "auto"), _core.Transport),
        "cpu" if device is None else _gpu.resolve_device("device", device),
        *(_arguments.place_in_job(rank, world_size) if has_ranks else (None, None)),
    )
