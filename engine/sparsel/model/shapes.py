"""Checks on shapes, dimensions and permutations that users give."""

import operator
from collections.abc import Iterable
from math import prod

from sparsel.model.dtypes import ValueType
from sparsel.model.errors import DataError, UsageError
from sparsel.model.limits import MAX_RANK, MAX_SIZE
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_shape

Shape = tuple[int, ...]


class Outline(NamedTuple):
    """What is known of a tensor before any entry is read."""

    rank: int
    shape: Shape | None  # None where only the entries tell.
    dtype: ValueType

    @classmethod
    def of(cls, shape: Shape, dtype: ValueType) -> "Outline":
        return cls(len(shape), shape, dtype)


def integers(what: str, items: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(operator.index(item) for item in items)
    except TypeError:
        raise UsageError(f"{what} must be a sequence of integers") from None


def check_rank(rank: int) -> int:
    if rank > MAX_RANK:
        raise DataError(f"rank {rank} is above the limit of {MAX_RANK} dimensions")
    return rank


def check_shape(sizes: Iterable[int]) -> Shape:
    shape = integers("a shape", sizes)
    check_rank(len(shape))
    for dimension, size in enumerate(shape):
        if not 0 <= size <= MAX_SIZE:
            problem = "negative" if size < 0 else "above the limit of 2^63"
            raise DataError(f"size {size} of dimension {dimension} is {problem}")
    return shape


def check_dimension(dimension: int, rank: int) -> int:
    """Return the dimension counted from 0; a negative one counts from the end."""
    (dimension,) = integers("a dimension", [dimension])
    if not -rank <= dimension < rank:
        raise DataError(
            f"there is no dimension {dimension} in a tensor of rank {rank}",
            hint="dimensions count from 0",
        )
    return dimension % rank


def check_permutation(order: Iterable[int], rank: int | None = None) -> tuple[int, ...]:
    given = integers("a permutation", order)
    spelled = ",".join(map(str, given))
    if rank is not None and len(given) != rank:
        raise DataError(
            f"the permutation {spelled} has {len(given)} dimensions, but the tensor has {rank}"
        )
    order = tuple(dimension + len(given) if dimension < 0 else dimension for dimension in given)
    if sorted(order) != list(range(len(order))):
        raise UsageError(
            f"{spelled} is not a permutation",
            hint=f"list each dimension from 0 to {len(order) - 1} once",
        )
    return order


def check_sizes(wanted: Iterable[int]) -> tuple[int, ...]:
    """The sizes of a reshape, of which one may be -1."""
    sizes = integers("a shape", wanted)
    if sizes.count(-1) > 1 or any(size < -1 for size in sizes):
        raise UsageError(
            f"{','.join(map(str, sizes))} is not a shape", hint="only one size may be negative: -1"
        )
    return sizes


def complete_shape(wanted: Iterable[int], shape: Shape) -> Shape:
    """Return the shape of a reshape, with any -1 worked out."""
    sizes, cells = check_sizes(wanted), prod(shape)
    spelled = ",".join(map(str, sizes))
    known = prod(size for size in sizes if size != -1)
    if -1 in sizes and known and cells % known == 0:
        sizes = tuple(cells // known if size == -1 else size for size in sizes)
    elif -1 in sizes or known != cells:
        raise DataError(
            f"cannot reshape {format_shape(shape)}, which has {cells:,} cells, to {spelled}",
            hint="the sizes must multiply to the same number; -1 stands for the rest",
        )
    return check_shape(sizes)
