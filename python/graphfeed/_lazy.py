"""Dataclasses with lazy fields, which become plain attributes when they are first read."""

import dataclasses
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

Makers = Mapping[str, Callable[[], Any]]


class _WithDict:
    pass


# Gives an instance's raw attribute dict. `vars` would first compute every lazy field.
_ATTRIBUTES = vars(_WithDict)["__dict__"]


class Record(_WithDict):
    """The first base class of such a dataclass. `vars`, copying and pickling compute all fields."""

    # The functions that compute the unread fields. A field that was assigned to may still be here.
    _makers: Makers = MappingProxyType({})

    @property
    def __dict__(self) -> dict[str, Any]:
        if "_makers" in (own := _ATTRIBUTES.__get__(self)):
            # In the order that __init__ would have left.
            own = {name: getattr(self, name) for name in _field_names(type(self))} | own
            own.pop("_makers", None)
            _ATTRIBUTES.__set__(self, own)
        attributes: dict[str, Any] = own
        return attributes

    @__dict__.setter
    def __dict__(self, attributes: dict[str, Any]) -> None:
        _ATTRIBUTES.__set__(self, attributes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __delattr__(self, name: str) -> None:
        vars(self)
        super().__delattr__(name)


Made = TypeVar("Made", bound=Record)


def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


class _Field:
    """A non-data descriptor, so Python calls it only until the instance has the attribute."""

    def __init__(self, field: dataclasses.Field[Any]) -> None:
        self._name, self._default = field.name, field.default

    def __get__(self, record: Record | None, kind: type) -> Any:
        if record is not None:
            own = _ATTRIBUTES.__get__(record)
            makers = own.get("_makers", {})
            if make := makers.get(self._name):
                # Threads that read it at once must all get the same value.
                own.setdefault(self._name, make())
                makers.pop(self._name, None)
            if self._name in own:
                return own[self._name]
        if self._default is dataclasses.MISSING:
            raise AttributeError(f"{kind.__name__!r} object has no attribute {self._name!r}")
        return self._default


def fields(kind: type[Made]) -> type[Made]:
    """Allow a dataclass's fields to be lazy. Put this above `@dataclass`."""
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        setattr(kind, field.name, _Field(field))
    return kind


def create(kind: type[Made], values: dict[str, Any], makers: Makers) -> Made:
    """Make a record that takes ownership of `values`. A field in neither dict has its default."""
    record = object.__new__(kind)
    for name in makers:
        values.pop(name, None)
    values["_makers"] = dict(makers)
    _ATTRIBUTES.__set__(record, values)
    return record


def unread(record: Record) -> Makers:
    """Return the makers of the fields that have been neither read nor assigned to."""
    own = _ATTRIBUTES.__get__(record)
    return {name: make for name, make in dict(record._makers).items() if name not in own}


def copy_with(record: Made, makers: Makers) -> Made:
    """Return a shallow copy, with other makers for its unread fields."""
    return create(type(record), dict(_ATTRIBUTES.__get__(record)), makers)
