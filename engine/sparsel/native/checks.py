"""Kernels that only look: they validate arrays, survey entries and compare tensors."""

import struct
from collections.abc import Sequence
from typing import Any

from sparsel.model.dtypes import Array, ValueType
from sparsel.model.keys import Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.boundary import (
    MIRRORS,
    batch_struct,
    ffi,
    indices_at,
    keys_struct,
    lib,
    new_struct,
    records_at,
    require,
    start_of,
    values_at,
    words_at,
)
from sparsel.native.buffers import Items

_STRUCT_CODES = {
    "f": {2: "e", 4: "f", 8: "d"},
    "c": {8: "ff", 16: "dd"},
}


def number_at(batch: Batch, entry: int) -> int | float | complex:
    """One value as Python's own number, without loading NumPy."""
    dtype, data = batch.dtype, batch.values[entry : entry + 1].tobytes()
    if dtype.kind not in _STRUCT_CODES:
        return int.from_bytes(data, "little", signed=dtype.kind == "i") if dtype.itemsize else 1
    if dtype.name == "bf16":  # The upper half of an f32.
        data = bytes(2) + data
    parts = struct.unpack("<" + _STRUCT_CODES[dtype.kind][len(data)], data)
    return complex(*parts) if dtype.kind == "c" else float(parts[0])


def _found(index: int, within: range) -> int | None:
    return index if index < within.stop else None


def find_outside(items: Items, bias: int, size: int, within: range) -> int | None:
    source = indices_at(items, within.stop)
    return _found(lib.spl_find_outside(source, bias, size, within.start, within.stop), within)


def find_disorder(
    run: Sequence[Items], unique: bool, parent_of: Items, within: range
) -> int | None:
    columns = ffi.new("spl_indices[]", [indices_at(column, within.stop) for column in run])
    parents = words_at(parent_of, len(within))
    return _found(
        lib.spl_find_disorder(columns, len(run), unique, parents, within.start, within.stop), within
    )


class ValueSurvey(NamedTuple):
    zeros: int
    nans: int
    infinities: int
    least: int  # Indices, past the end if every value is NaN.
    greatest: int
    negative_zeros: int  # Of a real type.


def survey_values(values: Items, dtype: ValueType, length: int) -> ValueSurvey:
    survey = ffi.new("spl_value_survey *")
    lib.spl_survey_values(values_at(values, dtype, length), dtype.code, length, survey)
    return ValueSurvey(*(getattr(survey, name) for name in ValueSurvey._fields))


def survey_triangles(batch: Batch, symmetry: str) -> tuple[int, int, int | None]:
    """Entries below and above the diagonal, and the first on it that is not its own mirror."""
    require(len(batch.columns) == 2)
    survey, (entries, _columns) = ffi.new("spl_triangle_survey *"), batch_struct(batch)
    lib.spl_survey_triangles(entries, MIRRORS[symmetry], survey)
    return survey.below, survey.above, _found(survey.bad_diagonal, range(batch.length))


def weigh_triangles(batch: Batch, bound: int) -> tuple[int, int, int, int]:
    """Digests of the real parts below and above the diagonal, then of the imaginary parts."""
    require(len(batch.columns) == 2)
    sums, (entries, _columns) = ffi.new("spl_triangle_weights *"), batch_struct(batch)
    lib.spl_weigh_triangles(entries, bound, sums)
    return sums.real_below, sums.real_above, sums.imaginary_below, sums.imaginary_above


def probe_mirrors(
    positions: Items, leaves: Batch, within: range, symmetries: Sequence[str]
) -> tuple[list[str], int]:
    """The symmetries of a square CSR matrix that these entries allow, and how many more of their
    non-zeros are below the diagonal than above it."""
    require(len(leaves.columns) == 1 and within.stop <= leaves.length and len(positions) > 1)
    entries, _columns = batch_struct(leaves)
    matrix = new_struct("spl_square *", size=len(positions) - 1, leaves=entries[0])
    matrix.positions, excess = indices_at(positions, len(positions)), ffi.new("int64_t *")
    possible = sum(1 << MIRRORS[each] for each in symmetries)
    held = lib.spl_probe_mirrors(matrix, within.start, within.stop, possible, excess)
    return [each for each in symmetries if held >> MIRRORS[each] & 1], excess[0]


def find_decreasing(batch: Batch, tied: int) -> int:
    entries, _columns = batch_struct(batch)
    return int(lib.spl_find_decreasing(entries, tied))


def add_to_grid(batch: Batch, shape: Sequence[int], steps: Sequence[int], grid: Array) -> None:
    """Count a matrix's entries, which must be inside `shape`, into the cells of `grid`."""
    require(len(batch.columns) == 2)
    require(all(map(lambda n, step, cells: n <= step * cells, shape, steps, grid.shape)))
    entries, _columns = batch_struct(batch)
    lib.spl_bin(entries, list(steps), grid.shape[1], words_at(grid))


class Cursor:
    """One side of a comparison: sorted records, and how many of them have been compared."""

    def __init__(self, keys: Keys, records: memoryview, last: bool) -> None:
        self.keys, self.records, self.last, self.at = keys, records, last, 0


def _cursor(side: Cursor, layout: Any) -> Any:
    cursor = new_struct("spl_cursor *", keys=layout, at=side.at, last=side.last)
    cursor.records, cursor.count = records_at(side.keys, side.records), len(side.records)
    return cursor


class Compared(NamedTuple):
    differences: int
    first: list[tuple[int, int]]  # The index of a record on each side, or -1.
    largest_gap: float
    largest: tuple[int, int]


def compare_records(
    a: Cursor, b: Cursor, rtol: float, atol: float, symmetry: str | None, room: int
) -> Compared:
    """Move both cursors on until one needs more records. `symmetry` mirrors `b`'s values."""
    require(a.keys.fields == b.keys.fields and not (a.keys.is_coded or b.keys.is_coded))
    layout_a, layout_b = keys_struct(a.keys), keys_struct(b.keys)
    cursors = (_cursor(a, layout_a[0]), _cursor(b, layout_b[0]))
    first = ffi.new("spl_pair[]", room)
    result = new_struct("spl_comparison *", rtol=rtol, atol=atol, mirror=MIRRORS[symmetry])
    result.room, result.first, result.largest_gap = room, first, -1
    lib.spl_compare(*cursors, result)
    a.at, b.at = (cursor.at for cursor in cursors)
    return _compared(result)


def compare_batches(
    a: Batch, b: Batch, order: Sequence[int], rtol: float, atol: float, room: int
) -> Compared:
    """Both must strictly ascend by the columns in `order`."""
    require(sorted(order) == list(range(len(a.columns))) and len(order) == len(b.columns))
    (left, _left_columns), (right, _right_columns) = batch_struct(a), batch_struct(b)
    first = ffi.new("spl_pair[]", room)
    result = new_struct("spl_comparison *", rtol=rtol, atol=atol)
    result.room, result.first, result.largest_gap = room, first, -1
    lib.spl_compare_batches(left, right, list(order), result)
    return _compared(result)


def same_bytes(a: memoryview, b: memoryview) -> bool:
    """Unlike `==`, this runs at the speed of memory, and lets other threads run."""
    return a.nbytes == b.nbytes and lib.spl_same_bytes(start_of(a), start_of(b), a.nbytes)


def _compared(result: Any) -> Compared:
    pairs = [(each.a, each.b) for each in result.first[0 : min(result.room, result.differences)]]
    largest = (result.largest.a, result.largest.b)
    return Compared(result.differences, pairs, result.largest_gap, largest)
