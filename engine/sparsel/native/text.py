"""Kernels that read and print text."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sparsel.model.dtypes import TYPES, Array, ValueType
from sparsel.model.keys import Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.boundary import (
    KernelFault,
    batch_struct,
    checked,
    fault_of,
    ffi,
    indices_at,
    keys_struct,
    lib,
    new_struct,
    pointer_to,
    records_at,
    require,
    start_of,
    values_at,
    words_at,
)
from sparsel.native.buffers import Items, Scratch, as_bytes, as_items
from sparsel.native.record_ops import room_to_unpack

TEXT_PADDING: int = lib.SPL_TEXT_PADDING
_ARC_CHARS = 66
_PRINTED_AT_ONCE = 2**10


class LineFormat(NamedTuple):
    sizes: tuple[int, ...]
    base: int
    value_fields: int
    dtype: ValueType
    whole: bool = False
    parenthesised: bool = False
    separator: str = ""
    general_only: bool = False
    no_vectors: bool = False
    dictionaries: bool = False
    row_length: int = 0
    cells: int = 0
    spare_fields: int = 0
    lettered: bool = False
    letter: str = ""
    folded: bool = False  # Entries above a matrix's diagonal move to their mirrors.
    no_avx512: bool = False


class Parsed(NamedTuple):
    batch: Batch
    greatest: tuple[int, ...]  # Coordinate in each dimension.
    line_of: memoryview
    lines: int
    rounded: int
    faults: list[tuple[int, KernelFault]]  # With the line of each, counted from 0.
    has_notes: bool


def format_struct(pointer_type: str, layout: Any, **changes: Any) -> Any:
    """The layout's fields are the struct's members, but for its type and `changes`.

    A change to None leaves a field out.
    """
    fields = layout._asdict() | changes
    members = {name: value for name, value in fields.items() if value is not None}
    members["type"] = members.pop("dtype").code
    return ffi.new(pointer_type, members)


@lru_cache(16)  # The files of a series differ only in their sizes.
def _sizeless_format(fields: tuple[Any, ...]) -> Any:
    layout = LineFormat((), *fields)
    separator, letter = (each.encode() or b"\0" for each in (layout.separator, layout.letter))
    changes = {"separator": separator, "letter": letter, "sizes": None, "folded": None}
    return format_struct("spl_line_format *", layout, **changes)


def parse_entries(
    text: memoryview, length: int, layout: LineFormat, most_faults: int, scratch: Scratch
) -> Parsed:
    """Parse whole lines, skipping bad ones until there are `most_faults`."""
    require(length == 0 or text[length - 1] == ord("\n"))
    start, rank = pointer_to(text, 1, length + TEXT_PADDING), len(layout.sizes)
    require(rank <= lib.SPL_MAX_RANK)
    require(not layout.row_length or (not rank and layout.value_fields > 0))
    # Each field takes two bytes or more. The odd size keeps the columns in different cache sets.
    capacity = (length // (2 * max(rank + layout.value_fields - layout.parenthesised, 1)) + 1) | 8
    words = scratch.take_items(rank * capacity)
    values = scratch.take_items(capacity, layout.dtype.itemsize)
    line_of = scratch.take_items(capacity, 4)
    sizes = ffi.new("uint64_t[]", layout.sizes)
    line_format = ffi.new("spl_line_format *", _sizeless_format(layout[1:])[0])
    line_format.rank, line_format.sizes = rank, sizes
    parsed = new_struct("spl_parsed *", capacity=capacity, coordinates=words_at(words))
    parsed.values, parsed.line_of = start_of(values), start_of(line_of)
    parsed.is_narrow = not layout.general_only  # Half the bytes keeps more of them in the cache.
    fault = ffi.new("spl_fault *")

    faults: list[tuple[int, KernelFault]] = []
    done = 0
    while len(faults) < most_faults and (
        status := lib.spl_parse_entries(start + done, length - done, line_format, parsed, fault)
    ):
        fault.index += done
        fault.offset += done
        faults.append((parsed.lines, fault_of(status, fault)))
        parsed.lines += 1
        done = fault.index + find_newline(text[fault.index : length]) + 1
    if layout.folded:
        require(rank == 2)
        lib.spl_fold_entries(parsed)
    count = parsed.entries
    width = 4 if parsed.is_narrow else 8
    columns = [as_items(as_bytes(words[at * capacity :]), width)[:count] for at in range(rank)]
    batch = Batch(count, columns, values[:count], layout.dtype)
    return Parsed(
        batch,
        tuple(parsed.greatest[0:rank]),
        line_of[:count],
        parsed.lines,
        parsed.rounded,
        faults,
        parsed.has_notes,
    )


def is_error_cell(text: str) -> bool:
    """Whether the rest of a line starts with a spreadsheet's error, such as #N/A."""
    data = text.encode(errors="surrogateescape")
    return bool(lib.spl_is_error_cell(data, len(data)))


class ListFormat(NamedTuple):
    dtype: ValueType
    per_line: int
    width: int = 0
    decimals: int = 0
    scale: int = 0
    is_index: bool = False
    ascending: bool = False
    base: int = 0
    size: int = 0
    first_margin: int = 0
    margin: int = 0
    gap: int = 0


def read_list(
    text: bytes | bytearray, start: int, layout: ListFormat, items: Array
) -> tuple[int, int]:
    """Fill `items` from the lines at `start`.

    Returns where the next line starts, and how many whole numbers were rounded.
    """
    require(0 <= start <= len(text) and layout.dtype.kind not in "cp")
    require(layout.per_line > 0 or not len(items))
    position, rounded = ffi.new("size_t *", start), ffi.new("uint64_t *")
    list_format = format_struct("spl_list_format *", layout)
    source, out = start_of(text), values_at(items, layout.dtype, len(items))
    checked(lib.spl_read_list, source, len(text), list_format, out, len(items), position, rounded)
    return position[0], rounded[0]


def can_read(number: str, dtype: ValueType) -> bool:
    """Whether a number, which is known to be well spelled, is a value or part of one."""
    import numpy as np

    part = TYPES[{"c128": "f64", "c64": "f32"}.get(dtype.name, dtype.name)]
    text = number.encode(errors="surrogateescape")
    try:
        read_list(text, 0, ListFormat(part, 1), np.empty(1, part.carrier))
    except KernelFault:
        return False
    return True


def find_newline(text: memoryview, last: bool = False) -> int:
    """Return where the first or last newline is, or -1. Lines are short, so look nearby first."""
    for reach in (256, len(text)):
        start = max(len(text) - reach, 0) if last else 0
        window = text[start : start + reach].tobytes()
        if (found := window.rfind(b"\n") if last else window.find(b"\n")) >= 0:
            return start + found
    return -1


def print_entries(batch: Batch, shape: Sequence[int], base: int, scratch: Scratch) -> memoryview:
    """One line per entry. Every coordinate must be inside `shape`."""
    text, (entries, _columns) = _room_for_lines(batch.length, shape, scratch), batch_struct(batch)
    return text[: lib.spl_print_entries(entries, base, start_of(text))]


def print_records(
    keys: Keys,
    records: memoryview,
    order: Sequence[int],
    shape: Sequence[int],
    base: int,
    scratch: Scratch,
) -> memoryview:
    """The same for the fields that `order` lists. Their columns never leave the cache."""
    room = room_to_unpack(keys, min(len(records), _PRINTED_AT_ONCE), scratch)
    fields = [indices_at(column, room.length) for column in room.columns]
    entries, _columns = batch_struct(room._replace(columns=[room.columns[at] for at in order]))
    text, (layout, _fields) = _room_for_lines(len(records), shape, scratch), keys_struct(keys)
    source = (layout, records_at(keys, records), len(records))
    return text[: lib.spl_print_records(*source, fields, entries, base, start_of(text))]


def _room_for_lines(count: int, shape: Sequence[int], scratch: Scratch) -> memoryview:
    line = sum(len(str(size)) + 1 for size in shape) + lib.SPL_VALUE_CHARS
    return scratch.take(count * line + TEXT_PADDING)


def print_arcs(batch: Batch, scratch: Scratch) -> memoryview:
    """A line of DIMACS for each entry."""
    require(len(batch.columns) == 2 and batch.dtype.name == "i64")
    text = scratch.take(batch.length * _ARC_CHARS + TEXT_PADDING)
    entries, _columns = batch_struct(batch)
    return text[: lib.spl_print_arcs(entries, start_of(text))]


def print_list(values: Items, dtype: ValueType, style: str, scratch: Scratch) -> memoryview:
    """Each value, followed by the separator of the style: `spaced`, `json` or `mlir`."""
    require(dtype.itemsize > 0)
    text = scratch.take(len(values) * lib.SPL_VALUE_CHARS + TEXT_PADDING)
    code = getattr(lib, f"SPL_STYLE_{style.upper()}")
    source = values_at(values, dtype, len(values))
    return text[: lib.spl_print_list(source, dtype.code, len(values), code, start_of(text))]


def print_initialisers(
    values: Items, dtype: ValueType, per_line: int, scratch: Scratch
) -> memoryview:
    """Whole lines of C literals, for integers, `f64` or `f32`."""
    require(dtype.kind in "iu" or dtype.name in ("f64", "f32"))
    text = scratch.take(len(values) * lib.SPL_VALUE_CHARS + TEXT_PADDING)
    source = values_at(values, dtype, len(values))
    length = lib.spl_print_initialisers(source, dtype.code, len(values), per_line, start_of(text))
    return text[:length]
