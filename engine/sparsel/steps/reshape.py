"""Giving the cells another shape, as `numpy.reshape` does, and unfolding into a matrix."""

from collections.abc import Iterable
from math import prod
from typing import Any

from sparsel.entries import remap
from sparsel.entries.chunks import Entries
from sparsel.entries.transforms import permute, reverse
from sparsel.model.errors import choose
from sparsel.model.labels import Dimension, Names, Origin, find_dimension
from sparsel.model.shapes import (
    Shape,
    check_dimension,
    check_rank,
    check_sizes,
    complete_shape,
    integers,
)
from sparsel.steps.base import Step


class Reshape(Step):
    def __init__(self, sizes: Iterable[int], order: str = "C") -> None:
        self.sizes, self.order = integers("a shape", sizes), order

    def rank(self, rank: int) -> int:
        _is_fortran(self.order)
        return check_rank(len(check_sizes(self.sizes)))

    def origins(self, before: Shape, after: Shape) -> list[Origin | None]:
        """A dimension is left whole where as many cells lie before it and after it as did."""
        whole: dict[Shape, list[Origin]] = {}
        for at in reversed(range(len(before))):  # Several of size 1 may have one place.
            whole[_place(before, at)] = [Origin(at), *whole.get(_place(before, at), ())]
        found = (whole.get(_place(after, at)) for at in range(len(after)))
        return [each.pop(0) if each else None for each in found]

    def apply(self, entries: Entries) -> Entries:
        old, new = entries.shape, complete_shape(self.sizes, entries.shape)
        if _is_fortran(self.order):
            return reverse(Reshape(new[::-1]).apply(reverse(entries)))
        ascending = tuple(range(len(new))) if entries.order == tuple(range(len(old))) else None
        return entries.remapped(lambda program: remap.reshape(program, old, new), new, ascending)


class Unfold(Step):
    """The matrix with a row per slice of `dimension`. `order` lays the others along its columns."""

    def __init__(self, dimension: Dimension, order: str = "C") -> None:
        self.dimension: Any = dimension
        self.order = order

    @property
    def uses_names(self) -> bool:
        return isinstance(self.dimension, str)

    def numbered(self, names: Names) -> Step:
        return Unfold(find_dimension(self.dimension, names), self.order)

    def origins(self, before: Shape, after: Shape) -> list[Origin | None]:
        dimension = check_dimension(self.dimension, len(before))
        others = [other for other in range(len(before)) if other != dimension]
        (columns,) = Reshape(after[1:]).origins(tuple(before[at] for at in others), after[1:])
        return [Origin(dimension), columns and Origin(others[columns.dimension])]

    def rank(self, rank: int) -> int:
        if not self.uses_names:
            check_dimension(self.dimension, rank)
        _is_fortran(self.order)
        return 2

    def apply(self, entries: Entries) -> Entries:
        dimension = check_dimension(self.dimension, len(entries.shape))
        others = [other for other in range(len(entries.shape)) if other != dimension]
        shape = (entries.shape[dimension], prod(entries.shape[other] for other in others))
        return Reshape(shape, self.order).apply(permute(entries, [dimension, *others]))


def _place(shape: Shape, dimension: int) -> Shape:
    return prod(shape[:dimension]), shape[dimension], prod(shape[dimension + 1 :])


def _is_fortran(order: str) -> bool:
    return choose("order", order, ("c", "f")) == "f"
