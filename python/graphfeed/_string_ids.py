"""Numbers the nodes of a graph whose IDs are given as strings."""

import functools
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from graphfeed import _arguments
from graphfeed.errors import InvalidArgumentError

Packed = tuple[npt.NDArray[np.uint64], npt.NDArray[np.uint8]]


def are_strings(ids: Any) -> bool:
    try:
        return not isinstance(ids, str) and isinstance(next(iter(ids), None), str)
    except TypeError:
        return False


def _encode(what: str, strings: Any, id_of: Mapping[str, int]) -> npt.NDArray[np.int64]:
    try:
        return np.fromiter((id_of[each] for each in strings), np.int64)
    except (KeyError, TypeError) as error:
        raise InvalidArgumentError(f"{what} has {error}, which is not in node_ids") from None


def number_strings(
    lists: Iterable[Any],
) -> tuple[Callable[[str, Any], npt.NDArray[np.int64]], Packed]:
    """Return a function `encode(what, strings)`, and the sorted strings, packed.

    `encode` maps strings to their numbers, and calls them `what` in its errors.
    """
    # Python orders strings by code point, which is the order of their UTF-8 bytes too.
    strings = sorted({_arguments.text("a node ID", each) for ids in lists for each in ids})
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.uint64)
    id_of = {string: number for number, string in enumerate(strings)}
    forms: dict[str, str] = {}
    for string in (each for each in strings if not each.isascii()):
        if forms.setdefault(unicodedata.normalize("NFC", string), string) != string:
            _arguments.warn(
                f"{string!r} is among the node IDs in two of Unicode's forms, which look alike and "
                "are kept apart; if they mean the same, normalize the text to NFC"
            )
            break
    packed = offsets, np.frombuffer(b"".join(encoded), np.uint8)
    return functools.partial(_encode, id_of=id_of), packed


def number_nodes(graph: dict[str, Any], *, has_stored_nodes: bool) -> dict[str, Packed]:
    """Replace the strings in `graph` with numbers, and return each node type's packed strings."""
    edges = {
        key: list(ends) if isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2 else None
        for key, ends in graph["edges"].items()
        if isinstance(key, tuple) and len(key) == 3
    }
    places = [(key[2 * end], ends, end) for key, ends in edges.items() if ends for end in (0, 1)]
    kinds = {kind for kind, ends, end in places if are_strings(ends[end])}
    kinds |= {kind for kind, ids in graph["node_ids"].items() if are_strings(ids)}

    packed = {}
    for kind in kinds:
        own = [(ends, end) for other, ends, end in places if other == kind]
        listed = graph["node_ids"].get(kind)
        by_row = graph["node_features"].get(kind) or graph["assignment"].get(kind) is not None
        if listed is None and by_row:
            raise InvalidArgumentError("the IDs are strings, so rows of nodes need node_ids")
        mentioned = [ends[end] for ends, end in own] if listed is None or has_stored_nodes else []
        encode, packed[kind] = number_strings(mentioned if listed is None else [listed, *mentioned])
        for ends, end in own:
            ends[end] = encode("edges", ends[end])
        if listed is not None:
            graph["node_ids"] = {**graph["node_ids"], kind: encode("node_ids", listed)}

    numbered = {key: ends for key, ends in edges.items() if ends and {key[0], key[2]} & kinds}
    graph["edges"] = {**graph["edges"], **numbered}
    return packed
