"""`NamedTuple`, with classes that are quick to define.

The standard one compiles a constructor and checks every annotation for each class. A command
defines some eighty, a large part of a small job's time. Type checkers see the standard one.
"""

from collections import namedtuple
from collections.abc import Iterable
from functools import cache
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar, Self

__all__ = ["NamedTuple"]


class _Fields(tuple[Any, ...]):
    """The methods that `namedtuple` makes anew for each class."""

    __slots__ = ()
    if TYPE_CHECKING:  # Or they would be taken for fields.
        _fields: ClassVar[tuple[str, ...]]
        _places: ClassVar[dict[str, int]]

    @classmethod
    def _make(cls, items: Iterable[Any]) -> Self:
        made = tuple.__new__(cls, items)
        if len(made) != len(cls._fields):
            raise TypeError(f"Expected {len(cls._fields)} arguments, got {len(made)}")
        return made

    def _replace(self, /, **changes: Any) -> Self:
        items, places = [*self], self._places
        for name in changes:
            if name not in places:
                raise ValueError(f"Got unexpected field names: {[name]!r}")
            items[places[name]] = changes[name]
        return tuple.__new__(type(self), items)

    __replace__ = _replace

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={item!r}" for name, item in self._asdict().items())
        return f"{type(self).__name__}({fields})"

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)


@cache
def _template(length: int) -> Any:
    """A standard one, whose getters and constructor serve every class of its length."""
    return namedtuple("Template", [f"field{place}" for place in range(length)])


def _define(name: str, body: dict[str, Any]) -> type:
    made: Any = type(name, (_Fields,), {**body, "__slots__": ()})
    fields = made._fields = tuple(made.__annotations__)
    made.__doc__ = made.__doc__ or f"{name}({', '.join(fields)})"
    made.__match_args__ = fields  # type: ignore[misc]
    defaults = made._field_defaults = {field: body[field] for field in fields if field in body}
    if tuple(defaults) != fields[len(fields) - len(defaults) :]:
        raise TypeError(f"in {name}, a field with no default follows one that has one")
    made._places = {field: place for place, field in enumerate(fields)}
    template = _template(len(fields))
    for field, getter in zip(fields, template._fields, strict=True):
        setattr(made, field, getattr(template, getter))
    code = template.__new__.__code__.replace(co_varnames=("_cls", *fields))
    new = FunctionType(code, template.__new__.__globals__, "__new__", tuple(defaults.values()))
    new.__qualname__, new.__annotations__ = f"{name}.__new__", made.__annotations__
    made.__new__ = staticmethod(new)
    return made  # type: ignore[no-any-return]


class _Definer(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        return _define(name, body) if bases else super().__new__(cls, name, bases, body)


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _Definer("NamedTuple", (), {})
