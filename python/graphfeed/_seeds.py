"""Converts seeds, with their times, labels and negatives, to the messages of graphfeed.proto."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core, _times
from graphfeed._arguments import EdgeType, relation_fields
from graphfeed.errors import InvalidArgumentError
from graphfeed.ids import NodeIds, as_strings

Fields = dict[str, Any]

_ENDS = ("sources", "destinations")


def _choice(given: Any, noun: str, extent: Callable[[], tuple[int, bool]]) -> Fields:
    """Convert seeds in any form. `extent` returns the number of IDs, and whether they are dense."""
    if isinstance(given, str):
        return {"mask": _arguments.text("the mask", given)}
    if noun == "nodes" and (strings := as_strings("the seeds", given)) is not None:
        return {"strings": {"strings": strings}}
    count, dense = extent()
    if given is None:
        return {"all": True}
    ids = _arguments.id_array("the seeds", given)
    if not _arguments.is_mask(ids, count):
        ids = _arguments.integers("the seeds", ids)
        if len(ids) == count > _arguments.MOST_IDS_OF_0_AND_1 and not (ids >> 1).any():
            _arguments.warn(
                f"the seeds are a 0 or a 1 for each of the {count} {noun}, and are taken as IDs; "
                "if they are a mask, give it as bools"
            )
        return {"ids": ids}
    if ids.shape != (count,):
        valid = f"one bool for each of the {count} {noun}"
        raise _arguments.refuse("the shape of the seed mask", ids.shape, valid)
    if not dense:
        raise InvalidArgumentError(
            f"a mask given as an array needs the IDs to be 0 to {count - 1}, and they have gaps; "
            "give the IDs, or the name of a stored mask"
        )
    return {"ids": np.flatnonzero(ids), "from_mask": True}


def _time_fields(given: Any, seeds: Fields) -> Fields:
    """Convert `seed_times`. If the seeds are listed, a single time is repeated for each."""
    given, unit = _times.ticks_of("seed_times", given) or (given, None)
    if isinstance(given, float | np.floating) or _arguments.is_scalar(given):
        listed = seeds.get("strings") or seeds.get("pairs") or seeds
        for field in listed.keys() & {"ids", "strings", "sources"}:
            given = np.full(len(listed[field]), given)
    times = _arguments.array("seed_times", given)
    if isinstance(times, torch.Tensor):
        times = times.double().numpy()
    if times.ndim == 1 and times.dtype.kind == "f":
        return {"floats": times.astype(np.float64)}
    return {"integers": _arguments.integers("seed_times", times)} | ({"unit": unit} if unit else {})


def _match(
    what: str, given: Any, keys: Collection[Any], find: Callable[[Any], int]
) -> dict[Any, Any]:
    """Re-key `given` by the seeds' keys, which may name the same type or relation differently."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if len(keys) != 1:
            raise InvalidArgumentError(f"{what} must be a dict, as the seeds are")
        return dict.fromkeys(keys, given)
    key_of = {find(key): key for key in keys}
    for key in given:
        if find(key) not in key_of:
            raise _arguments.refuse(f"a key of {what}", key, f"those of the seeds, {list(keys)}")
    return {key_of[find(key)]: value for key, value in given.items()}


def is_tuple_of_strings(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(part, str) for part in value)


def _own_labels(what: str, given: Any, count: int, noun: str) -> torch.Tensor:
    labels = _arguments.array(what, given)
    if labels.shape[:1] != (count,):
        valid = f"a row for each of the {count} {noun}"
        raise _arguments.refuse(f"the shape of {what}", tuple(labels.shape), valid)
    return torch.asarray(labels, copy=True)


class Nodes:
    def __init__(self, connection: _core.Connection, given: Any, times: Any) -> None:
        self._schema = schema = connection.schema
        # PyG users write a type's seeds as a pair.
        if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
            given = dict([given])
        if isinstance(given, str) and given in schema.node_types:
            stored = (each for kind in schema.node_types for each in schema.node_features(kind))
            if all(feature.name != given for feature in stored):
                valid = f"a mask's name; for all nodes of that type, give {{{given!r}: None}}"
                raise _arguments.refuse("seeds", given, valid)

        def convert(kind: str, chosen: Any) -> Fields:
            fields = _choice(
                chosen, "nodes", lambda: (schema.num_nodes(kind), connection.has_dense_ids(kind))
            )
            is_sorted = "from_mask" in fields and schema.has_string_ids(kind)
            if is_sorted and not schema.has_own_ids(kind):
                _arguments.warn(
                    "the seed mask is read by ID, and string IDs are numbered in sorted order, not "
                    "in the order that they were given in; give the strings, or store the mask"
                )
            return {"node_type": kind} | fields

        self._by_type = by_type = {
            key: convert(_arguments.node_type(key), each)
            for key, each in _arguments.by_key(given).items()
        }
        for key, each in _match("seed_times", times, by_type, self._find).items():
            by_type[key]["times"] = _time_fields(each, by_type[key])
        self.seeds = list(by_type.values())
        # The types whose seeds were given as a mask. An empty name stands for all types.
        self.masked = frozenset(
            each["node_type"] for each in self.seeds if each.pop("from_mask", "mask" in each)
        )

    def _find(self, key: Any) -> int:
        return self._schema.find_node_type(_arguments.node_type(key))

    def seed_labels(self, given: Any) -> dict[str, torch.Tensor]:
        by_type = {}
        for key, each in _match("seed_labels", given, self._by_type, self._find).items():
            seeds = self._by_type[key]
            if "mask" in seeds:
                raise InvalidArgumentError(
                    "seed_labels need seeds that are listed; with a stored mask, store the labels"
                )
            kind = self._schema.node_types[self._find(key)]
            listed = seeds["strings"]["strings"] if "strings" in seeds else seeds.get("ids")
            count = self._schema.num_nodes(kind) if listed is None else len(listed)
            by_type[kind] = _own_labels("seed_labels", each, count, "seeds")
        return by_type


class Links:
    def __init__(
        self,
        connection: _core.Connection,
        edges: Any,
        pairs: Any,
        times: Any,
        allow_unknown: bool = False,
    ) -> None:
        self._connection, self._schema = connection, connection.schema
        self._allow_unknown = allow_unknown
        if edges is not None and pairs is not None:
            raise InvalidArgumentError("give either edges or pairs, not both")
        if is_tuple_of_strings(edges) and len(edges) == 3:
            valid = f"a dict by relation; for all of its edges, give {{{edges!r}: None}}"
            raise _arguments.refuse("edges", edges, valid)
        # PyG users write a relation and its pairs, or None for all its edges, as a pair.
        if isinstance(edges, tuple) and len(edges) == 2 and is_tuple_of_strings(edges[0]):
            given_pairs = (
                edges[1] is not None and not isinstance(edges[1], str) and np.ndim(edges[1]) == 2
            )
            edges, pairs = (None, dict([edges])) if given_pairs else (dict([edges]), None)
        self._are_pairs = pairs is not None
        convert = self._from_edges if pairs is None else self._from_pairs
        self._by_relation = {
            key: {"relation": relation_fields(key), **convert(key, each)}
            for key, each in _arguments.by_key(edges if pairs is None else pairs).items()
        }
        self.seeds = list(self._by_relation.values())
        if not self.seeds:
            raise InvalidArgumentError("no seeds are given; give edges or pairs")
        for key, each in self._match("seed_times", times).items():
            self._by_relation[key]["times"] = _time_fields(each, self._by_relation[key])

    def _find(self, key: Any) -> int:
        return self._schema.find_relation(_arguments.relation(key))

    def _match(self, what: str, given: Any) -> dict[Any, Any]:
        return _match(what, given, self._by_relation, self._find)

    def _ends(self, key: Any) -> tuple[NodeIds, NodeIds]:
        source, _, destination = self._schema.edge_type(self._find(key))
        return NodeIds(self._connection, source), NodeIds(self._connection, destination)

    def _from_edges(self, key: Any, chosen: Any) -> Fields:
        first = chosen[0] if isinstance(chosen, list | tuple) and chosen else 0
        if getattr(chosen, "ndim", 1) == 2 or np.ndim(first) == 1:
            shape = _arguments.shape("edges", chosen)
            raise _arguments.refuse(
                "the shape of edges", shape, "a list of edge IDs; give ends as pairs="
            )
        relation = _arguments.relation(key)
        fields = _choice(chosen, "edges", lambda: (self._schema.num_edge_ids(relation), True))
        fields.pop("from_mask", None)
        return fields

    def _from_pairs(self, key: Any, pairs: Any) -> Fields:
        ends = zip(_ENDS, self._ends(key), _arguments.ends("pairs", pairs), strict=True)
        return {
            "pairs": {
                end: ids._numbers(f"the {end}", given, self._allow_unknown)
                for end, ids, given in ends
            }
        }

    def add_negative_destinations(self, given: Any) -> None:
        for key, ids in self._match("the negatives", given).items():
            numbers = self._ends(key)[1]._rows_of_numbers("the negatives", ids)
            self._by_relation[key]["negatives"] = numbers

    def add_negative_pairs(self, given: Any) -> int:
        """Add the given negatives to the seeds, and return how many there are in a row."""
        widths = set()
        for key, pairs in self._match("negative_pairs", given).items():
            ends = zip(self._ends(key), _arguments.ends("negative_pairs", pairs), strict=True)
            sources, destinations = (
                ids._rows_of_numbers("negative_pairs", own) for ids, own in ends
            )
            if (
                sources.shape != destinations.shape
                or sources.ndim not in (1, 2)
                or 0 in sources.shape[1:]
            ):
                shapes = (sources.shape, destinations.shape)
                raise _arguments.refuse(
                    "the shape of negative_pairs", shapes, "2 x M, or 2 x N x k"
                )
            self._by_relation[key]["negative_pairs"] = dict(
                zip(_ENDS, (sources, destinations), strict=True)
            )
            widths.add(sources.shape[1] if sources.ndim == 2 else 1)
        if len(widths) > 1:
            raise _arguments.refuse("k in negative_pairs", sorted(widths), "one for all relations")
        return widths.pop() if widths else 0

    def pair_labels(self, given: Any) -> dict[EdgeType, torch.Tensor]:
        if given is not None and not self._are_pairs:
            raise InvalidArgumentError("pair_labels are for pairs; edges have stored labels")
        by_relation = {}
        for key, each in self._match("pair_labels", given).items():
            count = len(self._by_relation[key]["pairs"]["sources"])
            relation = self._schema.edge_type(self._find(key))
            by_relation[relation] = _own_labels("pair_labels", each, count, "pairs")
        return by_relation
