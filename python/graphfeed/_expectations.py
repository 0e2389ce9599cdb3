"""Converts the option `expect` to the messages of graphfeed.proto."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from graphfeed import _arguments
from graphfeed._arguments import EdgeType
from graphfeed.errors import InvalidArgumentError
from graphfeed.schema import TensorSpec

_FORMS = "a dtype, a width, a row shape, (dtype, row shape) or a gf.TensorSpec"


class Expectation(NamedTuple):
    owner: EdgeType  # A node type has just the middle part.
    name: str
    dtype: str  # Empty for any.
    row_shape: list[int] | None

    def fields(self) -> dict[str, Any]:
        """Return the fields of the message in graphfeed.proto."""
        if self.dtype and self.dtype not in _arguments.DTYPES:
            raise InvalidArgumentError(f"expect: no feature can have the dtype {self.dtype}")
        shape = {} if self.row_shape is None else {"row_shape": {"extents": self.row_shape}}
        owner = _arguments.relation_fields(self.owner)
        return {"owner": owner, "name": self.name, "dtype": self.dtype, **shape}


def _is_dtype(value: object) -> bool:
    return isinstance(value, torch.dtype | np.dtype | str | type)


def _dtype_name(what: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, torch.dtype | str):
        return _arguments.text(what, str(value).removeprefix("torch."))
    if not isinstance(value, np.dtype) and not (
        isinstance(value, type) and issubclass(value, np.generic)
    ):
        raise _arguments.refuse(what, value, "a dtype of PyTorch's or NumPy's")
    return str(np.dtype(value).name)


def _expectation(owner: Any, name: Any, value: Any) -> Expectation:
    what = f"expect[{_arguments.text('a name in expect', name)!r}]"
    if isinstance(value, TensorSpec):
        dtype, shape = value.dtype, value.row_shape
    elif isinstance(value, tuple | list) and len(value) == 2 and _is_dtype(value[0]):
        dtype, shape = value
    else:
        dtype, shape = (value, None) if _is_dtype(value) else (None, value)

    extents = None
    if shape is not None:
        listed = (
            [shape]
            if isinstance(shape, int | np.integer)
            else _arguments.items(what, shape, _FORMS)
        )
        extents = [_arguments.integer(f"an extent in {what}", extent) for extent in listed]
    return Expectation(_arguments.relation(owner), name, _dtype_name(what, dtype), extents)


def read(expect: object) -> Iterator[Expectation]:
    if expect is None:
        return
    if not isinstance(expect, Mapping):
        raise _arguments.refuse("expect", expect, "a dict by the names of features")
    for key, value in expect.items():
        if isinstance(value, Mapping):
            yield from (_expectation(key, name, each) for name, each in value.items())
        else:
            yield _expectation(None, key, value)


def met_by_own_labels(expected: Expectation, own_labels: Mapping[Any, torch.Tensor]) -> bool:
    """Check an expectation of pair_labels or seed_labels, which the server never sees.

    Return whether it was about those.
    """
    found = [
        ("seed_labels" if isinstance(key, str) else "pair_labels", labels)
        for key, labels in own_labels.items()
        if expected.name == "label"
        and expected.owner in (("", "", ""), ("", key if isinstance(key, str) else key[1], ""), key)
    ]
    for option, labels in found:
        dtype, shape = _dtype_name("", labels.dtype), list(labels.shape[1:])
        if expected.dtype not in ("", dtype) or expected.row_shape not in (None, shape):
            raise InvalidArgumentError(
                f"expect: {option} are {dtype} with rows of shape {shape}, and the model "
                f"expects {expected.dtype or dtype} and "
                f"{shape if expected.row_shape is None else expected.row_shape}"
            )
    return bool(found)
