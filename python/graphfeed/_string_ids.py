"""Numbers the nodes of a graph that is given with strings for IDs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from graphfeed import _arguments
from graphfeed.errors import InvalidArgumentError

Packed = tuple[npt.NDArray[np.uint64], npt.NDArray[np.uint8]]


def _are_strings(ids: Any) -> bool:
    try:
        return not isinstance(ids, str) and isinstance(next(iter(ids), None), str)
    except TypeError:
        return False


def _encode(what: str, strings: Any, id_of: Mapping[str, int]) -> npt.NDArray[np.int64]:
    try:
        return np.fromiter((id_of[each] for each in strings), np.int64)
    except (KeyError, TypeError) as error:
        raise InvalidArgumentError(f"{what} has {error}, which is not in node_ids") from None


def number_nodes(graph: dict[str, Any]) -> dict[str, Packed]:
    """Put numbers in place of strings in `graph`, whose values are by type; return the strings."""
    edges = {
        key: list(ends) if isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2 else None
        for key, ends in graph["edges"].items()
        if isinstance(key, tuple) and len(key) == 3
    }
    places = [(key[2 * end], ends, end) for key, ends in edges.items() if ends for end in (0, 1)]
    kinds = {kind for kind, ends, end in places if _are_strings(ends[end])}
    kinds |= {kind for kind, ids in graph["node_ids"].items() if _are_strings(ids)}

    packed = {}
    for kind in kinds:
        own = [(ends, end) for other, ends, end in places if other == kind]
        listed = graph["node_ids"].get(kind)
        by_row = graph["node_features"].get(kind) or graph["assignment"].get(kind) is not None
        if listed is None and by_row:
            raise InvalidArgumentError("the IDs are strings, so rows of nodes need node_ids")
        sources = [ends[end] for ends, end in own] if listed is None else [listed]
        # Python orders strings by code point, which is the order of their UTF-8 bytes too.
        strings = sorted({_arguments.text("a node ID", each) for ids in sources for each in ids})
        id_of = {string: number for number, string in enumerate(strings)}
        for ends, end in own:
            ends[end] = _encode("edges", ends[end], id_of)
        numbers = np.arange(len(strings)) if listed is None else _encode("node_ids", listed, id_of)
        graph["node_ids"] = {**graph["node_ids"], kind: numbers}
        encoded = [string.encode() for string in strings]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.uint64)
        packed[kind] = (offsets, np.frombuffer(b"".join(encoded), np.uint8))

    numbered = {key: ends for key, ends in edges.items() if ends and {key[0], key[2]} & kinds}
    graph["edges"] = {**graph["edges"], **numbered}
    return packed
