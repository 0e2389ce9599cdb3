"""Converts the times of NumPy, pandas, Polars, Arrow and Python to integers with a unit."""

import datetime
from typing import Any

import numpy as np
import numpy.typing as npt

from graphfeed import _arguments
from graphfeed.errors import InvalidArgumentError

# Maps NumPy's other units to a stored unit that represents them exactly.
STORED_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s"}
UNITS = ("D", "s", "ms", "us", "ns")


def is_one_time(value: Any) -> bool:
    return isinstance(value, datetime.date | np.datetime64)


def _in_utc(time: Any) -> np.datetime64:
    if hasattr(time, "to_datetime64"):
        return np.datetime64(time.to_datetime64())
    if getattr(time, "tzinfo", None) is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)


def _as_numpy(value: Any) -> npt.NDArray[Any] | None:
    """Return the times as an array, or None if they are not times. No time zone means UTC."""
    if is_one_time(value):
        return np.asarray(_in_utc(value))
    dtype = getattr(value, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        return np.asarray(value, f"datetime64[{dtype.unit}]")  # type: ignore[union-attr]
    if isinstance(value, list | tuple) or getattr(dtype, "kind", None) == "O":
        first = next(iter(value), None)
        return np.array([_in_utc(each) for each in value]) if is_one_time(first) else None
    is_foreign = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    if getattr(dtype, "kind", None) not in ("M", "m") and not is_foreign:
        return None
    converted = np.asarray(value)
    return converted if converted.dtype.kind in "Mm" else None


def ticks_of(what: str, value: Any) -> tuple[npt.NDArray[np.int64], str] | None:
    """Return the times as int64 ticks and their unit, or None if they are not times."""
    times = _as_numpy(value)
    if times is None:
        return None
    given = np.datetime_data(times.dtype)[0]
    unit = STORED_UNITS.get(given, given)
    if (missing := np.flatnonzero(np.isnat(times))).size:
        raise InvalidArgumentError(f"{what} has NaT at position {missing[0]}; fill it in")
    if unit not in UNITS:
        raise _arguments.refuse(f"the unit of {what}", given, "years to nanoseconds")
    return times.astype(f"{times.dtype.kind}8[{unit}]", order="C", copy=False).view(np.int64), unit


def span_fields(what: str, value: Any) -> dict[str, Any]:
    """Return a duration as the fields of graphfeed.proto's TimeSpan."""
    if isinstance(value, datetime.timedelta):
        value = (
            value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
        )
    if isinstance(value, np.timedelta64):
        # Years and months have no fixed length.
        if np.datetime_data(value.dtype)[0] in ("Y", "M"):
            raise _arguments.refuse(what, value, "weeks, days or a finer unit")
        if converted := ticks_of(what, np.array([value])):
            return {"integer": int(converted[0][0]), "unit": converted[1]}
    number = _arguments.number(what, value)
    if isinstance(value, int | np.integer):
        return {"integer": _arguments.integer(what, value)}
    return {"number": number}


def rows_of(what: str, value: Any) -> tuple[Any, str | None]:
    """Return a feature's rows as an array, and their unit if they are times."""
    ticks, unit = ticks_of(what, value) or (value, None)
    return _arguments.array(what, ticks), unit
