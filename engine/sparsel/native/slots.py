"""Kernels for padded and sliced levels."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any

from sparsel.model.dtypes import ValueType
from sparsel.model.keys import Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import (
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
from sparsel.native.buffers import Scratch, as_items

PADDING = -1  # The coordinate of a slot that holds no child.
# A walk may read this many bytes, or from this many places, before it lets their pages go.
_BAND_BYTES, _BAND_PLACES = 2**22, 64


class Slots(NamedTuple):
    """Where a level's slots lie, as `spl_slots` describes it."""

    owners: int  # Of coordinates: parents, or sets of siblings that share them.
    height: int
    per_parent: int
    siblings: int = 1
    starts: memoryview | None = None
    unload: Callable[[], None] | None = None  # Set if the arrays' pages must not pile up.

    @property
    def parents(self) -> int:
        return self.owners * self.siblings

    @property
    def slices(self) -> int:
        return -(-self.parents // self.height)

    @property
    def length(self) -> int:
        return self.start(self.slices)

    def start(self, slice_: int) -> int:
        if self.starts is None:
            return slice_ * self.height * self.per_parent
        return self.starts[slice_]

    def of_parent(self, parent: int) -> range:
        slice_, lane = divmod(parent, self.height)
        return range(self.start(slice_) + lane, self.start(slice_ + 1), self.height)

    def turns_of(self, parent: int) -> range:
        """The places of its slots in a walk, which goes parent by parent."""
        slice_, lane = divmod(parent, self.height)
        start, count = self.start(slice_), len(self.of_parent(parent))
        return range(start + lane * count, start + (lane + 1) * count)

    @property
    def of_coordinates(self) -> "Slots":
        """The same for the coordinates, of which siblings have one set between them."""
        return self._replace(siblings=1)


def _struct(slots: Slots) -> Any:
    require(slots.siblings == 1 or (slots.height == 1 and slots.starts is None))
    level = new_struct("spl_slots *", parents=slots.parents, height=slots.height)
    level.slots, level.siblings = slots.per_parent, slots.siblings
    if slots.starts is not None:
        level.starts = indices_at(slots.starts, slots.slices + 1)
    return level


def find_parents(slots: Slots, turns: memoryview) -> None:
    """Overwrite ascending turns with their parents."""
    require(not turns or turns[-1] < slots.length)
    lib.spl_find_slot_parents(_struct(slots), words_at(turns), len(turns))


def take(
    slots: Slots, items: memoryview, cell: int, turns: memoryview, scratch: Scratch
) -> memoryview:
    """The item at each of the ascending turns, of an array with `cell` items for each slot."""
    size = items.itemsize * items.ndim  # The widest values are rows of two words.
    require(len(items) == slots.of_coordinates.length * cell)
    require(not turns or turns[-1] < slots.length * cell)
    taken, source = scratch.take(len(turns) * size), (start_of(items), size, cell)
    arguments = (_struct(slots), *source, words_at(turns), len(turns))
    for band in _bands(slots, turns[0] // cell, turns[-1] // cell, cell * size) if turns else ():
        lib.spl_take_slots(*arguments, *band, start_of(taken))
    return as_items(taken, size, items.format.islower())


def _bands(slots: Slots, first: int, last: int, size: int) -> Iterator[tuple[int, int]]:
    """The slots to read at a time. Those of a few parents lie all over a tall slice."""
    if not slots.unload:
        yield 0, slots.length
        return
    slices = range(slots.slices + 1)
    begin = slots.start(bisect_right(slices, first, key=slots.start) - 1)
    end = slots.start(bisect_right(slices, last, key=slots.start))
    step = max(_BAND_BYTES // size, _BAND_PLACES * slots.height)
    for start in range(begin, end, step):
        if start > begin:
            slots.unload()
        yield start, min(start + step, end)


def _found(index: int, within: range) -> int | None:
    return index if index < within.stop else None


def find_indivisible(items: memoryview, divisor: int, within: range) -> int | None:
    source = indices_at(items, within.stop)
    return _found(lib.spl_find_indivisible(source, divisor, within.start, within.stop), within)


def find_misplaced(slots: Slots, coordinates: memoryview, within: range) -> int | None:
    require(within.stop <= slots.of_coordinates.length)
    source = (_struct(slots.of_coordinates), indices_at(coordinates, within.stop))
    return _found(lib.spl_find_misplaced(*source, within.start, within.stop), within)


def find_valued_padding(
    slots: Slots, coordinates: memoryview, values: memoryview, dtype: ValueType, within: range
) -> int | None:
    cell, rest = divmod(len(values), slots.length)
    require(not rest)
    source = (
        _struct(slots),
        indices_at(coordinates, slots.of_coordinates.length),
        values_at(values, dtype, within.stop),
    )
    found = lib.spl_find_valued_padding(*source, dtype.code, cell, within.start, within.stop)
    return _found(found, within)


class FibreLengths(NamedTuple):
    """See `spl_child_counts`."""

    first: int
    last: int
    longest: int
    offender: int
    offending: int


def measure_fibres(keys: Keys, records: memoryview, depth: int, most: int) -> FibreLengths:
    require(len(records) > 0 and depth < len(keys.fields))
    layout, _fields = keys_struct(keys)
    found = lib.spl_measure_fibres(layout, records_at(keys, records), len(records), depth, most)
    return FibreLengths(*(getattr(found, name) for name in FibreLengths._fields))


def measure_slices(positions: memoryview, height: int, starts: memoryview | None = None) -> int:
    """The sum of each slice's most children. `starts`, if given, gets the slices' positions."""
    parents = len(positions) - 1
    room = ffi.NULL if starts is None else words_at(starts, -(-parents // height) + 1)
    return int(lib.spl_measure_slices(indices_at(positions, 1), parents, height, room))


class Children(NamedTuple):
    """See `spl_children`. The positions must be valid for the items."""

    positions: memoryview
    items: memoryview
    size: int
    stride: int
    padding: int


def pad(
    slots: Slots, children: Children, parents: range, window: range, size: int, out: memoryview
) -> None:
    """Fill these parents' part of a window of slots, each of `size` bytes."""
    owners = -(-min(parents.stop, slots.parents) // slots.siblings)
    reach = children.positions[owners] * slots.siblings * children.stride
    require(reach <= children.items.nbytes + children.stride - children.size)
    require(parents.stop <= slots.slices * slots.height and out.nbytes == len(window) * size)
    require(size == children.size or max(size, children.size) <= 8)
    source = new_struct("spl_children *", positions=indices_at(children.positions, owners + 1))
    source.items, source.bytes = start_of(children.items), children.size
    source.stride, source.padding = children.stride, children.padding % 256
    room = ((start_of(out), size, False), window.start, len(window))
    lib.spl_pad(_struct(slots), source, parents.start, parents.stop, room)


class PaddedBlocks(NamedTuple):
    """A CSR matrix, and the blocks that it is cut into."""

    positions: memoryview
    columns: memoryview
    values: memoryview  # Empty for a pattern.
    dtype: ValueType  # Of the blocks.
    height: int
    width: int
    slots: int

    def entries_before(self, block_row: int) -> int:
        return self.positions[min(block_row * self.height, len(self.positions) - 1)]


def pad_blocks(
    plan: PaddedBlocks,
    block_rows: range,
    scratch: Scratch,
    rooms: tuple[memoryview, memoryview] | None = None,
) -> int:
    """The most blocks in any of the rows. Fills any `rooms` for their columns and zeroed values."""
    entries, cursors = plan.entries_before(block_rows.stop), 3 * plan.height
    scratched = scratch.take_items(cursors)
    blocking = new_struct(
        "spl_padded_blocks *",
        rows=len(plan.positions) - 1,
        positions=indices_at(plan.positions, 1),
        columns=indices_at(plan.columns, entries),
        values=values_at(plan.values, plan.dtype, entries) if plan.values else ffi.NULL,
        value_bytes=plan.dtype.itemsize,
        height=plan.height,
        width=plan.width,
        slots=plan.slots,
        cursors=words_at(scratched, cursors),
    )
    if rooms:
        blocks = len(block_rows) * plan.slots
        blocking.block_columns = indices_at(rooms[0], blocks)
        blocking.block_values = values_at(rooms[1], plan.dtype, blocks * plan.height * plan.width)
    return int(lib.spl_pad_blocks(blocking, block_rows.start, block_rows.stop))
