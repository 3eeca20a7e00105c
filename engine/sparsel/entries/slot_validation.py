"""Checks a padded or sliced level from elsewhere, once its positions are known to ascend."""

from collections.abc import Callable
from functools import partial

from sparsel.entries.storage import Storage
from sparsel.model.errors import DataError
from sparsel.native import slots as slot_ops
from sparsel.native.buffers import Scratch
from sparsel.native.checks import find_outside
from sparsel.native.slots import PADDING, Slots

Search = Callable[[Callable[[Storage, range, Scratch], int | None], int], int | None]


def check_slots(storage: Storage, depth: int, first: Search) -> None:
    """`first` runs a search over a length, and returns the first offender."""
    positions, coordinates = storage.levels[depth][:2]
    if (at := first(partial(_find_ragged, depth), len(positions))) is not None:
        raise DataError(
            f"positions_{depth}[{at}] is {positions[at]}, "
            f"which is not a multiple of the slices' {_slots(storage, depth).height} parents",
            hint="positions count slots, and the last slice is as wide as the others",
        )
    if (at := first(partial(_find_outside, depth), len(coordinates))) is not None:
        raise DataError(
            f"coordinates_{depth}[{at}] is {coordinates[at]}, "
            f"outside a level of size {storage.layout.level_sizes[depth]}",
            hint=f"padding has the coordinate {PADDING}",
        )
    if (at := first(partial(_find_misplaced, depth), len(coordinates))) is not None:
        raise DataError(
            f"coordinates_{depth}[{at}] is {coordinates[at]}, {_fault(storage, depth, at)}",
            hint=f"a parent's children come first and ascend, and all other slots hold {PADDING}",
        )
    if (at := first(partial(_find_valued, depth), storage.layout.entries)) is not None:
        raise DataError(f"values[{at}] is not zero, but its slot in level {depth} is padding")


def _slots(storage: Storage, depth: int) -> Slots:
    slots = storage.levels[depth].slots
    assert slots
    return slots


def _fault(storage: Storage, depth: int, at: int) -> str:
    slots, level = _slots(storage, depth), storage.levels[depth]
    if slots.starts is not None and 0 <= at - slots.start(slots.slices - 1) < slots.height:
        return "in a slot past the last parent"
    elder = level.coordinates[at - slots.height]
    return "which follows padding" if elder == PADDING else f"which cannot follow {elder}"


def _find_ragged(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    height = _slots(storage, depth).height
    return slot_ops.find_indivisible(storage.levels[depth].positions, height, within)


def _find_outside(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    size = storage.layout.level_sizes[depth]
    return find_outside(storage.levels[depth].coordinates, -PADDING, size - PADDING, within)


def _find_misplaced(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    coordinates = storage.levels[depth].coordinates
    return slot_ops.find_misplaced(_slots(storage, depth), coordinates, within)


def _find_valued(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    arrays = (storage.levels[depth].coordinates, storage.value_items)
    return slot_ops.find_valued_padding(
        _slots(storage, depth), *arrays, storage.layout.dtype, within
    )
