"""Kernels that go straight from compressed fibres, as in CSR, to others."""

from collections.abc import Sequence
from typing import Any

from sparsel.model.dtypes import ValueType
from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import (
    ffi,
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

MAX_BLOCK_HEIGHT: int = lib.SPL_MAX_BLOCK_HEIGHT


class Fibres(NamedTuple):
    positions: memoryview
    coordinates: memoryview
    values: memoryview
    offset: int = 0


def splice_fibres(inputs: Sequence[Fibres], dtype: ValueType, fibres: range, out: Fibres) -> None:
    """`out` has room for just these fibres: their entries, and where each ends."""

    def members(part: Fibres, positions: int, entries: int) -> dict[str, Any]:
        require(part.coordinates.itemsize == out.coordinates.itemsize)
        return {
            "positions": indices_at(part.positions, positions),
            "coordinates": indices_at(part.coordinates, entries),
            "values": values_at(part.values, dtype, entries),
            "offset": part.offset,
        }

    count = sum(part.positions[fibres.stop] - part.positions[fibres.start] for part in inputs)
    each = [members(part, fibres.stop + 1, part.positions[fibres.stop]) for part in inputs]
    sources, target = (
        ffi.new("spl_fibres[]", each),
        ffi.new("spl_fibres *", members(out, len(fibres), count)),
    )
    lib.spl_splice(sources, len(inputs), dtype.itemsize, fibres.start, fibres.stop, target)


class Blocking(NamedTuple):
    positions: memoryview
    columns: memoryview
    values: memoryview
    dtype: ValueType
    height: int
    width: int
    row_step: int
    column_step: int
    block_positions: memoryview
    blocks: tuple[memoryview, memoryview] | None = None  # Room for their columns and values.


def merge_blocks(plan: Blocking, block_rows: range) -> None:
    """With no room for `blocks`, this only counts them."""
    require(plan.height <= MAX_BLOCK_HEIGHT)
    entries, size = int(plan.positions[block_rows.stop * plan.height]), plan.dtype.itemsize
    blocking = new_struct(
        "spl_blocking *",
        positions=pointer_to(plan.positions, 4, 1),
        columns=pointer_to(plan.columns, 4, entries),
        values=values_at(plan.values, plan.dtype, entries),
        value_bytes=size,
        height=plan.height,
        width=plan.width,
        row_step=plan.row_step,
        column_step=plan.column_step,
        block_positions=pointer_to(plan.block_positions, 4, block_rows.stop + 1),
    )
    if plan.blocks:
        columns, values = plan.blocks
        count = plan.block_positions[block_rows.stop] - plan.block_positions[block_rows.start]
        blocking.block_columns = pointer_to(columns, 4, count)
        blocking.block_values = values_at(values, plan.dtype, count * plan.height * plan.width)
    lib.spl_merge_blocks(blocking, block_rows.start, block_rows.stop)


class Transposition(NamedTuple):
    """The columns must be inside the matrix whose transpose has `new_positions`."""

    columns: memoryview
    values: memoryview
    shift: int
    new_positions: memoryview
    new_rows: memoryview
    new_values: memoryview
    places: memoryview

    @property
    def value_bytes(self) -> int:
        return self.values.nbytes // len(self.columns)

    @property
    def bands(self) -> int:
        return -(-(len(self.new_positions) - 1) >> self.shift)


def _transposition(plan: Transposition, entries: range) -> Any:
    count, size = len(plan.columns), plan.value_bytes
    require(entries.stop <= count and plan.shift <= 16)
    require(plan.values.nbytes == plan.new_values.nbytes == count * size)
    return new_struct(
        "spl_transposition *",
        columns=pointer_to(plan.columns, 4, count),
        values=start_of(plan.values),
        value_bytes=size,
        shift=plan.shift,
        new_positions=pointer_to(plan.new_positions, 4, 1),
        new_rows=pointer_to(plan.new_rows, 4, count),
        new_values=start_of(plan.new_values),
        places=pointer_to(plan.places, 2, count),
    )


def count_bands(plan: Transposition, entries: range, counts: memoryview) -> None:
    table = pointer_to(counts, 4, plan.bands)
    lib.spl_count_bands(_transposition(plan, entries), entries.start, entries.stop, table)


def start_bands(counts: memoryview, bands: int) -> list[int]:
    """Turn each chunk's counts into its starts, and return the bounds of the bands."""
    bounds = ffi.new("uint32_t[]", bands + 1)
    lib.spl_start_bands(pointer_to(counts, 4, 0), len(counts) // bands, bands, bounds)
    return list(bounds)


def deal_bands(plan: Transposition, entries: range, rows: memoryview, starts: memoryview) -> None:
    """`starts`, which is used up, has room in each band for what `count_bands` found."""
    tables = (words_at(rows, len(entries)), pointer_to(starts, 4, plan.bands))
    lib.spl_deal_bands(_transposition(plan, entries), entries.start, entries.stop, *tables)


def order_band(plan: Transposition, band: int, entries: range, scratch: Scratch) -> None:
    require(band < plan.bands)
    width = min(len(plan.new_positions) - 1 - (band << plan.shift), 1 << plan.shift)
    spare = scratch.take(len(entries) * (4 + plan.value_bytes))
    layout = _transposition(plan, entries)
    lib.spl_order_band(layout, band, width, entries.start, entries.stop, start_of(spare))


def accumulate(counts: memoryview) -> int:
    """Replace counts of 32 bits by their running totals, and return the last."""
    return int(lib.spl_accumulate(pointer_to(counts, 4, 0), len(counts)))
