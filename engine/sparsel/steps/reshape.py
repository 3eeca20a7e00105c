"""Giving the cells another shape, as `numpy.reshape` does, and unfolding into a matrix."""

from collections.abc import Iterable
from math import prod

from sparsel.entries import remap
from sparsel.entries.chunks import Entries
from sparsel.entries.transforms import permute, reverse
from sparsel.model.errors import choose
from sparsel.model.shapes import check_dimension, check_rank, check_sizes, complete_shape, integers
from sparsel.steps.base import Step


class Reshape(Step):
    def __init__(self, sizes: Iterable[int], order: str = "C") -> None:
        self.sizes, self.order = integers("a shape", sizes), order

    def rank(self, rank: int) -> int:
        _is_fortran(self.order)
        return check_rank(len(check_sizes(self.sizes)))

    def apply(self, entries: Entries) -> Entries:
        old, new = entries.shape, complete_shape(self.sizes, entries.shape)
        if _is_fortran(self.order):
            return reverse(Reshape(new[::-1]).apply(reverse(entries)))
        ascending = tuple(range(len(new))) if entries.order == tuple(range(len(old))) else None
        return entries.remapped(lambda program: remap.reshape(program, old, new), new, ascending)


class Unfold(Step):
    """The matrix with a row per slice of `dimension`. `order` lays the others along its columns."""

    def __init__(self, dimension: int, order: str = "C") -> None:
        self.dimension, self.order = dimension, order

    def rank(self, rank: int) -> int:
        check_dimension(self.dimension, rank)
        _is_fortran(self.order)
        return 2

    def apply(self, entries: Entries) -> Entries:
        dimension = check_dimension(self.dimension, len(entries.shape))
        others = [other for other in range(len(entries.shape)) if other != dimension]
        shape = (entries.shape[dimension], prod(entries.shape[other] for other in others))
        return Reshape(shape, self.order).apply(permute(entries, [dimension, *others]))


def _is_fortran(order: str) -> bool:
    return choose("order", order, ("c", "f")) == "f"
