"""Operations on a tensor. Each only extends the recipes, so a chain of them costs one pass."""

from collections.abc import Iterable, Sequence
from math import prod
from types import EllipsisType

from sparsel.entries import remap
from sparsel.entries.chunks import Cast, Entries, Feed, Recipe
from sparsel.model.dtypes import ValueType, common_type
from sparsel.model.errors import DataError, UsageError, choose
from sparsel.model.shapes import (
    Shape,
    check_dimension,
    check_permutation,
    check_shape,
    complete_shape,
    integers,
)
from sparsel.model.units import format_shape

Index = int | slice | EllipsisType

MIRRORED = ("symmetric", "skew-symmetric", "hermitian")
SYMMETRIES = ("general", *MIRRORED)


def project(entries: Entries, dimensions: Sequence[int]) -> Entries:
    """Keep only these dimensions, in this order. Entries that then coincide are duplicates."""
    shape = tuple(entries.shape[dimension] for dimension in dimensions)
    return entries.remapped(lambda program: remap.select(program, dimensions), shape, None)


def permute(entries: Entries, dimensions: Iterable[int]) -> Entries:
    chosen = check_permutation(dimensions, len(entries.shape))
    order = None if entries.order is None else tuple(map(chosen.index, entries.order))
    return project(entries, chosen)._replace(order=order)


def reverse(entries: Entries) -> Entries:
    return permute(entries, reversed(range(len(entries.shape))))


def reshape(entries: Entries, sizes: Iterable[int], order: str = "C") -> Entries:
    old, new = entries.shape, complete_shape(sizes, entries.shape)
    if choose("order", order, ("c", "f")) == "f":
        return reverse(reshape(reverse(entries), new[::-1]))
    ascending = tuple(range(len(new))) if entries.order == tuple(range(len(old))) else None
    return entries.remapped(lambda program: remap.reshape(program, old, new), new, ascending)


def unfold(entries: Entries, dimension: int, order: str = "C") -> Entries:
    """The matrix with a row per slice of `dimension`. `order` lays the others along its columns."""
    dimension = check_dimension(dimension, len(entries.shape))
    others = [other for other in range(len(entries.shape)) if other != dimension]
    shape = (entries.shape[dimension], prod(entries.shape[other] for other in others))
    return reshape(permute(entries, [dimension, *others]), shape, order)


def cast(entries: Entries, dtype: ValueType) -> Entries:
    if dtype is entries.dtype:
        return entries
    changed = entries.with_recipes(
        lambda recipe: recipe._replace(casts=(*recipe.casts, Cast(dtype)))
    )
    return changed._replace(dtype=dtype)


def with_zeros(entries: Entries, zeros: str) -> Entries:
    """`keep` lists fill too, `drop` leaves out every zero, and `auto` changes nothing."""
    if zeros == "auto":
        return entries
    return entries.with_recipes(lambda recipe: recipe._replace(drops_fill=zeros == "drop"))


def concat_shape(
    shapes: Sequence[Shape], dimension: int, paths: Sequence[str | None] = ()
) -> tuple[Shape, int]:
    """The shape of a concatenation, and its dimension counted from 0."""
    if not shapes:
        raise UsageError("there is nothing to concatenate")
    first = shapes[0]
    dimension = check_dimension(dimension, len(first))
    before, after = first[:dimension], first[dimension + 1 :]
    for number, shape in enumerate(shapes):
        if len(shape) != len(first) or (shape[:dimension], shape[dimension + 1 :]) != (
            before,
            after,
        ):
            path_of = dict(enumerate(paths))
            raise DataError(
                f"cannot concatenate along dimension {dimension}: {_input(0, path_of.get(0))} has "
                f"shape {format_shape(first)}, but {_input(number, path_of.get(number))} has "
                f"shape {format_shape(shape)}",
                path=path_of.get(number),
                hint="every other dimension must have the same size in all inputs",
            )
    return check_shape((*before, sum(shape[dimension] for shape in shapes), *after)), dimension


def _input(index: int, path: str | None) -> str:
    return f"input {index + 1}" + (f" ({path})" if path else "")


def concat(
    inputs: Sequence[Entries],
    dimension: int,
    dtype: ValueType | None = None,
    paths: Sequence[str | None] = (),
) -> Entries:
    shape, dimension = concat_shape([entries.shape for entries in inputs], dimension, paths)
    dtype = dtype or common_type(entries.dtype for entries in inputs)
    order = inputs[0].order
    if any(entries.order != order for entries in inputs) or (order and order[0] != dimension):
        order = None
    feeds: list[Feed] = []
    offset = 0
    for number, entries in enumerate(inputs, 1):
        feeds += _shifted(cast(_numbered(entries, number), dtype), dimension, offset).feeds
        offset += entries.shape[dimension]
    return Entries(shape, dtype, tuple(feeds), order)


def _numbered(entries: Entries, number: int) -> Entries:
    return entries.with_recipes(
        lambda recipe: recipe._replace(
            origin=recipe.origin and recipe.origin._replace(number=number)
        )
    )


def _shifted(entries: Entries, dimension: int, offset: int) -> Entries:
    return entries.remapped(
        lambda program: remap.shift(program, dimension, offset), entries.shape, None
    )


def select(entries: Entries, key: Index | Iterable[Index]) -> Entries:
    """Index as NumPy does, with integers, slices and an ellipsis."""
    indices = list(key) if isinstance(key, Iterable) else [key]
    rank = len(entries.shape)
    for at in [at for at, index in enumerate(indices) if index is ...][:1]:
        indices[at : at + 1] = [slice(None)] * (rank - len(indices) + 1)
    if len(indices) > rank:
        raise DataError(f"{len(indices)} indices were given, but the tensor has rank {rank}")
    for dimension, index in enumerate(indices):
        entries = _restricted(
            entries, dimension, _range_of(index, dimension, entries.shape[dimension])
        )
    kept = [at for at in range(rank) if at >= len(indices) or isinstance(indices[at], slice)]
    order = (
        None
        if entries.order is None
        else tuple(kept.index(at) for at in entries.order if at in kept)
    )
    return project(entries, kept)._replace(order=order)


def _range_of(index: Index, dimension: int, size: int) -> range:
    if isinstance(index, slice):
        integers(
            "a slice", (part for part in (index.start, index.stop, index.step) if part is not None)
        )
        if index.step == 0:
            raise UsageError("the step of a slice cannot be 0")
        return range(size)[index]
    if index is ...:
        raise UsageError("the indices may hold ... only once")
    (index,) = integers("an index", [index])
    if not -size <= index < size:
        raise DataError(
            f"index {index} is outside dimension {dimension}, of size {size}",
            hint="indices count from 0",
        )
    return range(index % size, index % size + 1)


def _restricted(entries: Entries, dimension: int, kept: range) -> Entries:
    if kept == range(entries.shape[dimension]):
        return entries
    length = (kept[-1] - kept[0]) // kept.step + 1 if kept else 0  # len() stops at 2^63 - 1.
    shape = (*entries.shape[:dimension], length, *entries.shape[dimension + 1 :])
    order = entries.order if kept.step > 0 else None
    return entries.remapped(
        lambda program: remap.restrict(program, dimension, kept, length), shape, order
    )


def lower_triangle(entries: Entries, with_diagonal: bool) -> Entries:
    least = 0 if with_diagonal else 1
    return entries.remapped(
        lambda program: remap.keep_difference(program, least, 2**63 - least),
        entries.shape,
        entries.order,
    )


def mirror(entries: Entries, symmetry: str) -> Entries:
    """Add the mirror of every entry of a matrix that is off the diagonal."""
    changes_values = symmetry == "skew-symmetric" or (
        symmetry == "hermitian" and entries.dtype.kind == "c"
    )
    casts = (Cast(entries.dtype, symmetry),) if changes_values else ()

    def mirrored(recipe: Recipe) -> Recipe:
        off_diagonal = remap.keep_difference(recipe.remap, 1, 2**64 - 1)
        return recipe._replace(remap=remap.select(off_diagonal, (1, 0)), casts=recipe.casts + casts)

    feeds = (
        feed._replace(recipes=(*feed.recipes, *map(mirrored, feed.recipes)))
        for feed in entries.feeds
    )
    return entries._replace(feeds=tuple(feeds), order=None)
