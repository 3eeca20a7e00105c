"""Kernels on runs of values of which many may be zero."""

from typing import Any

from sparsel.model.dtypes import ValueType
from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import (
    indices_at,
    lib,
    new_struct,
    pointer_to,
    require,
    start_of,
    values_at,
    words_at,
)
from sparsel.native.buffers import Scratch

MAX_GROUP: int = lib.SPL_MAX_GROUP


class Cells(NamedTuple):
    """A range of a tensor's stored values."""

    values: memoryview
    dtype: ValueType
    within: range
    vectors: bool = True


class Strip(NamedTuple):
    """Some columns of values that are stored in rows of `pitch`. `top` is the part in row 0."""

    top: Cells
    pitch: int


def _members(cells: Cells) -> dict[str, Any]:
    values, dtype, within, vectors = cells
    require(dtype.itemsize > 0 and within.step == 1)
    start = values_at(values[within.start :], dtype, len(within))
    return {"values": start, "type": dtype.code, "count": len(within), "no_vectors": not vectors}


def _cells_struct(cells: Cells) -> Any:
    return new_struct("spl_cells *", **_members(cells))


def _strip_struct(strip: Strip) -> Any:
    rows, rest = divmod(len(strip.top.values), strip.pitch)
    require(0 < rows < 2**32 and not rest and strip.top.within.stop <= strip.pitch)
    return new_struct("spl_dense_strip *", top=_members(strip.top), rows=rows, pitch=strip.pitch)


def count_nonzeros(cells: Cells) -> tuple[int, range]:
    """How many there are, and the cells from the first of them to the last."""
    found = lib.spl_count_nonzeros(_cells_struct(cells))
    return found.count, cells.within[found.first : found.last + 1 if found.count else 0]


def list_nonzeros(cells: Cells, most: int, scratch: Scratch) -> tuple[memoryview, memoryview]:
    """Their cells and their values. If there are more than `most`, none are listed."""
    room = most + lib.SPL_NONZERO_PADDING
    places, values = scratch.take_items(room), scratch.take_items(room, cells.dtype.itemsize)
    count = lib.spl_list_nonzeros(
        _cells_struct(cells), cells.within.start, most, words_at(places), start_of(values)
    )
    count = count if count <= most else 0
    return places[:count], values[:count]


def count_columns(strip: Strip, counts: memoryview) -> None:
    lib.spl_count_columns(_strip_struct(strip), pointer_to(counts, 4, len(strip.top.within)))


def list_columns(
    strip: Strip, counts: memoryview, scratch: Scratch
) -> tuple[memoryview, memoryview]:
    """Like `list_nonzeros`, column after column. None are listed unless each has its count."""
    columns, total = strip.top.within, sum(counts)
    require(total < 2**32 and len(counts) == len(columns))
    places, values = scratch.take_items(total), scratch.take_items(total, strip.top.dtype.itemsize)
    cursors = scratch.take_items(2 * len(columns), 4)
    arrays = pointer_to(counts, 4, 0), start_of(cursors), words_at(places), start_of(values)
    agrees = lib.spl_list_columns(_strip_struct(strip), columns.start, *arrays)
    return (places, values) if agrees else (places[:0], values[:0])


def groups_fit(cells: Cells, slots: int, group: int) -> bool:
    require(0 < slots <= group <= MAX_GROUP)
    return bool(lib.spl_groups_fit(_cells_struct(cells), slots, group))


def fill_groups(
    cells: Cells, slots: int, group: int, coordinates: memoryview, values: memoryview
) -> None:
    require(0 < slots <= group <= MAX_GROUP)
    count = len(cells.within) // group * slots
    arrays = indices_at(coordinates, count), values_at(values, cells.dtype, count)
    lib.spl_fill_groups(_cells_struct(cells), slots, group, *arrays)


def split_fibres(
    places: memoryview, length: int, before: int, first: int, level: tuple[memoryview, memoryview]
) -> None:
    """Write a level's positions, from item `first`, and coordinates. `before` entries precede."""
    positions, coordinates = level
    ends = indices_at(positions, 0), first, len(positions)
    lib.spl_split_fibres(
        words_at(places), len(places), length, before, ends, indices_at(coordinates, len(places))
    )
