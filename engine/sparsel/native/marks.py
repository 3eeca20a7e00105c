"""Kernels that number the coordinates which entries use, by a table instead of a sort."""

from array import array

from sparsel.native.boundary import indices_at, lib, pointer_to, require, start_of
from sparsel.native.buffers import Items


def mark(column: Items, marks: memoryview) -> None:
    """The coordinates must all have a mark."""
    lib.spl_mark(indices_at(column, 0), len(column), pointer_to(marks, 1, 0))


def number_marks(marks: memoryview) -> "tuple[array[int], array[int]]":
    """The marked coordinates, and the table for a LOOKUP of their new numbers."""
    size = len(marks)
    require(size < 2**32)
    marked, numbers = array("Q", [0]) * size, array("Q", [0]) * (size // 2 + 1)
    count = lib.spl_number_marks(
        start_of(marks), size, start_of(memoryview(numbers)), start_of(memoryview(marked))
    )
    del marked[count:]
    return marked, numbers


def gather_indices(table: Items, places: Items, out: memoryview) -> None:
    """`out[:] = table[places]`. The places must all be in the table."""
    count = len(out)
    lib.spl_gather_indices(
        indices_at(table, 0), indices_at(places, count), count, indices_at(out, 0)
    )
