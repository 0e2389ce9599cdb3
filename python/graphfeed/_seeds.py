"""A loader's seeds, and what comes with each, from Python values to the binding's."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import torch

from graphfeed import _arguments, _core
from graphfeed._arguments import EdgeType
from graphfeed.errors import InvalidArgumentError

Seeds = _core.NodeSeeds | _core.LinkSeeds


def _choose(seeds: Seeds, given: Any, extent: Callable[[], tuple[int, bool]]) -> None:
    """`extent` gives the number of IDs, and whether they are without gaps."""
    if isinstance(given, str):
        return seeds.set_mask(_arguments.text("the mask", given))
    count, dense = extent()
    if given is None:
        return None
    ids = _arguments.array("the seeds", given)
    is_mask = ids.dtype == np.bool_ or _arguments.is_byte_mask(ids, count)
    if is_mask and ids.shape != (count,):
        noun = "nodes" if isinstance(seeds, _core.NodeSeeds) else "edges"
        valid = f"one bool for each of the {count} {noun}"
        raise _arguments.refuse("the shape of the seed mask", ids.shape, valid)
    if is_mask and not dense:
        raise InvalidArgumentError(
            f"a mask given as an array needs the IDs to be 0 to {count - 1}, and they have gaps; "
            "give the IDs, or the name of a stored mask"
        )
    return seeds.set_ids(_arguments.ids("the seeds", np.flatnonzero(ids) if is_mask else ids))


def _set_times(seeds: Seeds, given: Any) -> None:
    times = _arguments.array("seed_times", given)
    if isinstance(times, torch.Tensor):
        times = times.double().numpy()
    if times.ndim == 1 and times.dtype.kind == "f":
        seeds.set_float_times(times.astype(np.float64))
    else:
        seeds.set_integer_times(_arguments.ids("seed_times", times))


def _match(
    what: str, given: Any, keys: Collection[Any], find: Callable[[Any], int]
) -> dict[Any, Any]:
    """Put `given` under the seeds' own keys, however each of the two spells a type or relation."""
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


def for_nodes(given: Any, times: Any, connection: _core.Connection) -> list[_core.NodeSeeds]:
    # PyG users write a type's seeds as a pair.
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str):
        given = dict([given])
    schema = connection.schema

    def convert(kind: str, chosen: Any) -> _core.NodeSeeds:
        seeds = _core.NodeSeeds(kind)
        _choose(seeds, chosen, lambda: (schema.num_nodes(kind), connection.has_dense_ids(kind)))
        return seeds

    by_type = {
        key: convert(_arguments.node_type(key), each)
        for key, each in _arguments.by_key(given).items()
    }
    for key, each in _match(
        "seed_times", times, by_type, lambda key: schema.find_node_type(_arguments.node_type(key))
    ).items():
        _set_times(by_type[key], each)
    return list(by_type.values())


def _names_relation(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(part, str) for part in value)


class Links:
    def __init__(
        self, edges: Any, pairs: Any, options: Mapping[str, Any], schema: _core.Schema
    ) -> None:
        if edges is not None and pairs is not None:
            raise InvalidArgumentError("give either edges or pairs, not both")
        # PyG users write a relation and its pairs, or None for all its edges, as a pair.
        if isinstance(edges, tuple) and len(edges) == 2 and _names_relation(edges[0]):
            given_pairs = (
                edges[1] is not None and not isinstance(edges[1], str) and np.ndim(edges[1]) == 2
            )
            edges, pairs = (None, dict([edges])) if given_pairs else (dict([edges]), None)
        if pairs is None and options.get("pair_labels") is not None:
            raise InvalidArgumentError("pair_labels are for pairs; edges have stored labels")
        self._schema = schema
        self._pair_counts: dict[EdgeType, int] = {}
        convert = self._from_edges if pairs is None else self._from_pairs
        given = _arguments.by_key(edges if pairs is None else pairs)
        by_relation = {key: convert(_arguments.relation(key), each) for key, each in given.items()}
        self.seeds = list(by_relation.values())

        def match(what: str, value: Any) -> dict[Any, Any]:
            return _match(what, value, by_relation, self._find)

        for key, times in match("seed_times", options.get("seed_times")).items():
            _set_times(by_relation[key], times)
        for key, ids in match(
            "the negatives", getattr(options.get("negatives"), "destinations", None)
        ).items():
            flat = _arguments.array("the negatives", ids).reshape(-1)
            by_relation[key].set_negatives(_arguments.ids("the negatives", flat))
        self.pair_labels = dict(
            self._labels(*item) for item in match("pair_labels", options.get("pair_labels")).items()
        )

    def _find(self, key: Any) -> int:
        return self._schema.find_relation(_arguments.relation(key))

    def _from_edges(self, relation: EdgeType, chosen: Any) -> _core.LinkSeeds:
        if getattr(chosen, "ndim", 1) == 2:
            raise _arguments.refuse(
                "the shape of edges", tuple(chosen.shape), "a list of edge IDs; give ends as pairs="
            )
        seeds = _core.LinkSeeds(relation)
        _choose(seeds, chosen, lambda: (self._schema.num_edges(relation), True))
        return seeds

    def _from_pairs(self, relation: EdgeType, pairs: Any) -> _core.LinkSeeds:
        sources, destinations = _arguments.ends("pairs", pairs)
        seeds = _core.LinkSeeds(relation)
        seeds.set_pairs(
            _arguments.ids("the sources", sources), _arguments.ids("the destinations", destinations)
        )
        self._pair_counts[self._schema.edge_types[self._find(relation)]] = len(sources)
        return seeds

    def _labels(self, key: Any, given: Any) -> tuple[EdgeType, torch.Tensor]:
        relation = self._schema.edge_types[self._find(key)]
        labels = _arguments.array("pair_labels", given)
        if labels.shape[:1] != (self._pair_counts[relation],):
            valid = f"a row for each of the {self._pair_counts[relation]} pairs"
            raise _arguments.refuse("the shape of pair_labels", tuple(labels.shape), valid)
        return relation, torch.asarray(labels, copy=True)
