"""Converts users' arguments to what the binding takes, or raises an error that names them."""

import enum
import math
import numbers
import operator
import os
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import torch

from graphfeed.errors import InvalidArgumentError

EdgeType = tuple[str, str, str]
RelationName = EdgeType | str
ArrayLike = torch.Tensor | npt.NDArray[Any] | Sequence[Any]
PathLike = str | os.PathLike[str]
Ranks = tuple[int | None, int | None, int]

# Seconds to wait for the other ranks: long enough for one of them to run an evaluation.
RANK_TIMEOUT = 300.0

# A longer array of only 0s and 1s is almost surely a mask, and not a list of IDs.
MOST_IDS_OF_0_AND_1 = 16

Choice = TypeVar("Choice", bound=enum.Enum)

DTYPES = {
    *("bool", "float16", "bfloat16", "float32", "float64"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def refuse(what: str, value: object, valid: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"{what} is {_shown(value)} (valid: {valid})")


def integer(what: str, value: Any, *, unsigned: bool = False) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise refuse(what, value, "an integer") from None
    if isinstance(value, bool):
        raise refuse(what, value, "an integer")
    if unsigned and not 0 <= number < 2**64:
        raise refuse(what, value, "0 to 2^64 - 1")
    if not unsigned and not -(2**63) <= number < 2**63:
        raise refuse(what, value, "an integer of 64 bits")
    return number


def is_scalar(value: object) -> bool:
    return isinstance(value, int | np.integer) or getattr(value, "ndim", None) == 0


def is_one_id(ids: object) -> bool:
    return isinstance(ids, str) or is_scalar(ids)


def listed(ids: Any) -> Any:
    """Wrap a single ID in a list."""
    return [ids if isinstance(ids, str) else integer("the ID", ids)] if is_one_id(ids) else ids


def optional_integer(what: str, value: Any, *, unsigned: bool = False) -> int | None:
    return None if value is None else integer(what, value, unsigned=unsigned)


def number(what: str, value: Any) -> float:
    if isinstance(value, torch.Tensor) and value.numel() == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise refuse(what, value, "a number")
    return float(value)


def dtype_name(value: Any) -> str:
    """Return the name of a dtype that is given as PyTorch's, as NumPy's or by name."""
    if isinstance(value, type) and issubclass(value, np.generic):
        value = np.dtype(value)
    name = str(value).removeprefix("torch.")
    if name not in DTYPES:
        raise refuse("the dtype", value, "bool, an integer or a float, such as torch.float32")
    return name


def warn(message: str) -> None:
    """Issue a warning that points at the line of the user's call."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def place_in_job(rank: Any, world_size: Any) -> tuple[int | None, int | None]:
    group = torch.distributed
    has_group = group.is_available() and group.is_initialized() and group.get_world_size() > 1
    # Only warn: a program that distributes the seeds itself relies on a world size of 1.
    if has_group and world_size is None and not os.environ.get("WORLD_SIZE"):
        warn(
            f"this process is rank {group.get_rank()} of {group.get_world_size()} in "
            "torch.distributed, but WORLD_SIZE is not set, so Graphfeed takes it for the only rank "
            "and gives it every seed; pass rank= and world_size=, or world_size=1 if you mean that"
        )
    return optional_integer("rank", rank), optional_integer("world_size", world_size)


def ranks(rank: Any, world_size: Any, timeout: Any) -> Ranks:
    return (*place_in_job(rank, world_size), milliseconds("timeout", timeout))


def milliseconds(what: str, seconds: object) -> int:
    if not isinstance(seconds, int | float) or not 0 < seconds <= 1e6:
        raise refuse(what, seconds, "over 0 and at most a million seconds")
    return math.ceil(seconds * 1000)


def flag(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_) and value not in (0, 1):
        raise refuse(what, value, "True or False")
    return bool(value)


def text(what: str, value: object) -> str:
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise refuse(what, value, "a string")
    return str(value)


def path(value: PathLike, what: str = "the folder") -> bytes:
    if not isinstance(value, str | bytes | os.PathLike) or b"\0" in os.fsencode(value):
        raise refuse(what, value, "a path")
    if isinstance(value, os.PathLike) and os.fsencode(value).startswith((b"s3:/", b"gs:/")):
        raise refuse(what, value, "a URL as a string, since a Path turns // into /")
    return os.fsencode(value)


def one_of(what: str, value: object, names: Collection[str]) -> str:
    if not isinstance(value, str) or value not in names:
        raise refuse(what, value, ", ".join(f'"{name}"' for name in names))
    return value


def choice(what: str, value: object, choices: type[Choice]) -> Choice:
    return choices[one_of(what, value, choices.__members__)]


def items(what: str, value: Any, valid: str) -> list[Any]:
    if isinstance(value, torch.Tensor | np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise refuse(what, value, valid)
    return list(value)


def names(what: str, value: object) -> list[str]:
    listed = [value] if isinstance(value, str) else items(what, value, "a list of names")
    return [text(f"a name in {what}", name) for name in listed]


def node_type(value: object) -> str:
    return "" if value is None else text("the node type", value)


def relation(value: object) -> EdgeType:
    """Return the triple, with omitted parts empty. The server fills them in if it can."""
    if value is None or isinstance(value, str):
        return ("", text("the relation", value or ""), "")
    if not isinstance(value, tuple | list) or len(value) != 3:
        raise refuse("the relation", value, "a name, or (source type, name, destination type)")
    source, name, destination = (text("a part of a relation", part) for part in value)
    return (source, name, destination)


def relation_fields(value: object) -> dict[str, str]:
    """Return the relation as the fields of graphfeed.proto's RelationName."""
    return dict(zip(("source", "name", "destination"), relation(value), strict=True))


def array(what: str, value: Any) -> torch.Tensor | npt.NDArray[Any]:
    """Return a dense, aligned, row-major array in host memory, copying only if need be."""
    if isinstance(value, torch.Tensor):
        # A fast path for the usual tensor of IDs, since every request comes through here.
        if value.dtype is torch.int64 and value.is_cpu and value.layout is torch.strided:
            return value.contiguous().numpy(force=value.is_neg())
        if str(value.dtype).removeprefix("torch.") not in DTYPES:
            raise refuse(f"the dtype of {what}", value.dtype, "bool, an integer or a float")
        dense = value.detach().cpu().to_dense().resolve_neg().contiguous()
        return dense if dense.dtype == torch.bfloat16 else dense.numpy()
    try:
        converted = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{what} is not an array: {error}") from None
    if converted.ndim == 0:
        is_iterable = isinstance(value, Collection | Iterator) and not isinstance(
            value, str | np.ndarray
        )
        raise refuse(what, value, "an array, or a list() of it" if is_iterable else "an array")
    if converted.dtype.kind not in "biuf" or converted.dtype.itemsize > 8:
        raise refuse(f"the dtype of {what}", converted.dtype, "bool, an integer or a float")
    return np.require(converted, converted.dtype.newbyteorder("="), ["C", "A"])


def id_array(what: str, value: Any) -> torch.Tensor | npt.NDArray[Any]:
    """As `array`, but also accept integers held as objects, and an empty array of strings."""
    if getattr(getattr(value, "dtype", None), "kind", None) in ("O", "U", "T"):
        value = np.asarray(value).tolist()
    return array(what, value)


def shape(what: str, value: Any) -> tuple[int, ...]:
    """Return the shape of an array of any dtype, including strings."""
    try:
        return tuple(np.shape(value))
    except ValueError as error:
        raise InvalidArgumentError(f"{what} is not an array: {error}") from None


def integers(what: str, value: Any) -> npt.NDArray[np.int64]:
    converted = array(what, value)
    if isinstance(converted, torch.Tensor) or (converted.size and converted.dtype.kind not in "iu"):
        raise refuse(f"the dtype of {what}", converted.dtype, "an integer")
    if converted.ndim != 1:
        raise refuse(f"the shape of {what}", converted.shape, "one dimension")
    if converted.dtype == np.uint64 and converted.size and int(converted.max()) >= 2**63:
        raise refuse(f"one of {what}", int(converted.max()), "an ID below 2^63")
    return converted.astype(np.int64, copy=False)


def ids(what: str, value: Any, count: int | None = None) -> npt.NDArray[np.int64]:
    """`count` is the number of valid IDs, if it is known."""
    converted = id_array(what, value)
    if is_mask(converted, count):
        raise refuse(what, value, "IDs, and not a mask; give np.flatnonzero(mask)")
    return integers(what, converted)


def is_mask(given: Any, count: int | None) -> bool:
    """Also recognise masks of bytes, as DGL and GraphStorm have, which look like IDs 0 and 1."""
    if given.dtype == np.bool_:
        return bool(given.size > 0 or count == 0)
    if given.dtype not in (np.uint8, np.int8) or given.ndim != 1:
        return False
    is_long_enough = len(given) > MOST_IDS_OF_0_AND_1 or 2 < len(given) == count
    return is_long_enough and not (given >> 1).any()


def ends(what: str, value: Any) -> tuple[Any, Any]:
    # Indexing a data frame gives columns, and its length counts rows.
    if hasattr(value, "columns"):
        raise refuse(what, type(value), "(sources, destinations), such as two of its columns")
    if not hasattr(value, "__len__") or isinstance(value, str) or len(value) != 2:
        raise refuse(what, value, "(sources, destinations), or a 2 x E array")
    if isinstance(value, list) and all(
        isinstance(each, tuple) and len(each) == 2 for each in value
    ):
        raise refuse(what, value, "(sources, destinations), not a list of (source, destination)")
    return value[0], value[1]


def by_key(value: Any) -> Mapping[Any, Any]:
    """Put a plain value under the key None, which means the only type or relation."""
    return value if isinstance(value, Mapping) else {None: value}
