"""The one module that calls C. It checks every buffer, and turns a status into a `KernelFault`.

Records are two-dimensional arrays of 64-bit words, one row each. Results live in the `Scratch`
that is passed, unless a function says otherwise.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sparsel._native import ffi, lib
from sparsel.batch import Batch
from sparsel.buffers import Scratch
from sparsel.dtypes import Array, ValueType
from sparsel.keys import Key, Keys
from sparsel.remap import Remap

TEXT_PADDING: int = lib.SPL_TEXT_PADDING
MAX_BLOCK_HEIGHT: int = lib.SPL_MAX_BLOCK_HEIGHT
_MIRRORS = {
    None: lib.SPL_SAME,
    "symmetric": lib.SPL_SAME,
    "skew-symmetric": lib.SPL_NEGATED,
    "hermitian": lib.SPL_CONJUGATED,
}


class KernelFault(Exception):
    """A kernel met bad data. Its caller knows how to word that."""

    def __init__(self, status: str, index: int, offset: int, part: int) -> None:
        super().__init__(status, index, offset, part)
        self.status, self.index, self.offset, self.part = status, index, offset, part


def _fault_of(status: int, fault: Any) -> KernelFault:
    name = ffi.string(ffi.cast("spl_status", status)).removeprefix("SPL_")
    return KernelFault(name, fault.index, fault.offset, fault.part)


def _checked(function: Any, *arguments: Any) -> None:
    fault = ffi.new("spl_fault *")
    if status := function(*arguments, fault):
        raise _fault_of(status, fault)


def _require(condition: bool) -> None:
    if not condition:
        raise AssertionError("a buffer does not suit its kernel; this is a bug in sparsel")


def _pointer(array: Array, dtype: Any, length: int, ctype: str = "char[]") -> Any:
    """Point at `length` items or more. cffi itself refuses an array that is not contiguous."""
    _require(array.dtype == dtype and array.size >= length)
    return ffi.from_buffer(ctype, array)


def _words(array: Array, length: int = 0) -> Any:
    return _pointer(array, np.uint64, length, "uint64_t[]")


def _values(values: Array, dtype: ValueType, length: int) -> Any:
    return _pointer(values, dtype.carrier, length if dtype.itemsize else 0)


def _new_values(dtype: ValueType, length: int, scratch: Scratch) -> Array:
    return scratch.take(length if dtype.itemsize else 0, dtype.carrier)


def _indices(array: Array, length: int) -> tuple[Any, int, bool]:
    _require(array.dtype.kind in "iu" and array.dtype.isnative and len(array) >= length)
    return ffi.from_buffer(array), array.itemsize, array.dtype.kind == "i"


def _records(keys: Keys, records: Array) -> Any:
    _require(records.shape[1:] == (keys.stride,))
    return _words(records)


def _batch(batch: Batch) -> tuple[Any, Any]:
    """Return the struct, and the memory that must outlive it."""
    columns = ffi.new("spl_indices[]", [_indices(column, batch.length) for column in batch.columns])
    values = _values(batch.values, batch.dtype, batch.length)
    members = (batch.length, len(batch.columns), columns, values, batch.dtype.code)
    return ffi.new("spl_batch *", members), columns


@lru_cache(64)
def _keys(keys: Keys) -> tuple[Any, Any]:
    fields = ffi.new("spl_field[]", list(keys.fields))
    members = (keys.words, keys.stride, len(keys.fields), fields, keys.dtype.code)
    return ffi.new("spl_keys *", members), fields


def _remap(remap: Remap, drop_zeros: bool, scratch: Scratch) -> tuple[Any, Any]:
    ops = ffi.new(
        "spl_op[]",
        [
            (
                getattr(lib, f"SPL_OP_{op.code}"),
                *op[1:5],
                ffi.NULL if op.table is None else _words(op.table),
            )
            for op in remap.ops
        ],
    )
    outputs = ffi.new("uint32_t[]", remap.outputs)
    registers = _words(scratch.take((remap.registers + 1) * lib.SPL_BLOCK))
    members = (len(ops), ops, len(outputs), outputs, drop_zeros, registers)
    return ffi.new("spl_remap *", members), members


# Text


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


class Parsed(NamedTuple):
    batch: Batch
    line_of: Array
    lines: int
    rounded: int
    faults: list[tuple[int, KernelFault]]  # With the line of each, counted from 0.


def parse_entries(
    text: Array, length: int, layout: LineFormat, most_faults: int, scratch: Scratch
) -> Parsed:
    """Parse whole lines, skipping bad ones until there are `most_faults`."""
    _require(length == 0 or text[length - 1] == ord("\n"))
    start, rank = _pointer(text, np.uint8, length + TEXT_PADDING), len(layout.sizes)
    _require(rank <= lib.SPL_MAX_RANK)
    # Each field takes two bytes or more. The odd size keeps the columns in different cache sets.
    capacity = (length // (2 * max(rank + layout.value_fields - layout.parenthesised, 1)) + 1) | 8
    columns = scratch.take_rows(rank, capacity)
    values, line_of = (
        _new_values(layout.dtype, capacity, scratch),
        scratch.take(capacity, np.uint32),
    )
    sizes = ffi.new("uint64_t[]", layout.sizes)
    separator = layout.separator.encode() or b"\0"
    line_format = ffi.new(
        "spl_line_format *",
        (
            rank,
            sizes,
            layout.base,
            layout.value_fields,
            layout.dtype.code,
            layout.whole,
            layout.parenthesised,
            separator,
            layout.general_only,
            layout.no_vectors,
        ),
    )
    buffers = (_words(columns), ffi.from_buffer(values), ffi.from_buffer("uint32_t[]", line_of))
    parsed, fault = ffi.new("spl_parsed *", (capacity, *buffers)), ffi.new("spl_fault *")

    faults: list[tuple[int, KernelFault]] = []
    done = 0
    while len(faults) < most_faults and (
        status := lib.spl_parse_entries(start + done, length - done, line_format, parsed, fault)
    ):
        fault.index += done
        fault.offset += done
        faults.append((parsed.lines, _fault_of(status, fault)))
        parsed.lines += 1
        done = fault.index + find_newline(text[fault.index : length]) + 1
    count = parsed.entries
    batch = Batch(count, list(columns[:, :count]), values[:count], layout.dtype)
    return Parsed(batch, line_of[:count], parsed.lines, parsed.rounded, faults)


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


def read_list(text: bytes | bytearray, start: int, layout: ListFormat, items: Array) -> int:
    """Fill `items` from the lines at `start`, and return where the next line starts."""
    _require(0 <= start <= len(text) and layout.dtype.kind not in "cp")
    _require(layout.per_line > 0 or not len(items))
    position = ffi.new("size_t *", start)
    list_format = ffi.new("spl_list_format *", (layout.dtype.code, *layout[1:]))
    out = _values(items, layout.dtype, len(items))
    _checked(
        lib.spl_read_list, ffi.from_buffer(text), len(text), list_format, out, len(items), position
    )
    return int(position[0])


def find_newline(text: Array, last: bool = False) -> int:
    """Return where the first or last newline is, or -1. Lines are short, so look nearby first."""
    for reach in (256, len(text)):
        start = max(len(text) - reach, 0) if last else 0
        window = text[start : start + reach].tobytes()
        if (found := window.rfind(b"\n") if last else window.find(b"\n")) >= 0:
            return start + found
    return -1


def print_entries(batch: Batch, shape: Sequence[int], base: int, scratch: Scratch) -> Array:
    """One line per entry. Every coordinate must be inside `shape`."""
    line = sum(len(str(size)) + 1 for size in shape) + lib.SPL_VALUE_CHARS
    text = scratch.take(batch.length * line + TEXT_PADDING, np.uint8)
    entries, _columns = _batch(batch)
    return text[: lib.spl_print_entries(entries, base, ffi.from_buffer(text))]


def print_list(values: Array, dtype: ValueType, style: str, scratch: Scratch) -> Array:
    """Each value, followed by the separator of the style: `spaced`, `json` or `mlir`."""
    _require(dtype.itemsize > 0)
    text = scratch.take(len(values) * lib.SPL_VALUE_CHARS + TEXT_PADDING, np.uint8)
    code = getattr(lib, f"SPL_STYLE_{style.upper()}")
    source = _values(values, dtype, len(values))
    return text[: lib.spl_print_list(source, dtype.code, len(values), code, ffi.from_buffer(text))]


# Batches


def cast(
    batch: Batch, dtype: ValueType, symmetry: str | None, scratch: Scratch
) -> tuple[Batch, int]:
    """Convert the values, mirrored by `symmetry`. Also returns how many integers were rounded."""
    values, rounded = _new_values(dtype, batch.length, scratch), ffi.new("uint64_t *")
    source = (_values(batch.values, batch.dtype, batch.length), batch.dtype.code, batch.length)
    _checked(
        lib.spl_cast, *source, _MIRRORS[symmetry], ffi.from_buffer(values), dtype.code, rounded
    )
    return batch._replace(values=values, dtype=dtype), rounded[0]


def remap_to_columns(batch: Batch, remap: Remap, drop_zeros: bool, scratch: Scratch) -> Batch:
    _require(len(batch.columns) <= remap.registers)
    columns = scratch.take_rows(len(remap.outputs), batch.length)
    values = _new_values(batch.dtype, batch.length, scratch)
    (program, _parts), (entries, _columns) = _remap(remap, drop_zeros, scratch), _batch(batch)
    count = lib.spl_remap_to_columns(program, entries, _words(columns), ffi.from_buffer(values))
    return Batch(count, list(columns[:, :count]), values[:count], batch.dtype)


def remap_to_records(
    batch: Batch, remap: Remap, drop_zeros: bool, keys: Keys, out: Array, scratch: Scratch
) -> int:
    """Pack the surviving entries at the start of `out`, and return how many."""
    _require(len(batch.columns) <= remap.registers and len(remap.outputs) == len(keys.fields))
    _require(len(out) >= batch.length and keys.dtype.itemsize in (0, batch.dtype.itemsize))
    (program, _parts), (entries, _columns) = _remap(remap, drop_zeros, scratch), _batch(batch)
    layout, _fields = _keys(keys)
    return int(lib.spl_remap_to_records(program, entries, layout, _records(keys, out)))


# Records


def unpack(keys: Keys, records: Array, scratch: Scratch) -> Batch:
    count, (layout, _fields) = len(records), _keys(keys)
    columns, values = (
        scratch.take_rows(len(keys.fields), count),
        _new_values(keys.dtype, count, scratch),
    )
    lib.spl_unpack(layout, _records(keys, records), count, _words(columns), ffi.from_buffer(values))
    return Batch(count, list(columns), values, keys.dtype)


def address_of(array: Array) -> int:
    return int(ffi.cast("uintptr_t", ffi.from_buffer(array)))


def move_slices(addresses: Array, sizes: Array, buffer: Array, gather: bool) -> None:
    """Copy slices of live arrays into `buffer`, or back out of it."""
    _require(int(sizes.sum()) <= buffer.nbytes)
    move = lib.spl_gather if gather else lib.spl_scatter
    move(_words(addresses, len(sizes)), _words(sizes), len(sizes), ffi.from_buffer(buffer))


class Splitter(NamedTuple):
    word: int
    low: int
    shift: int
    bucket_of_cell: Array  # Ascending.

    @property
    def buckets(self) -> int:
        return int(self.bucket_of_cell[-1]) + 1


def partition(splitter: Splitter, records: Array, out: Array, scratch: Scratch) -> Array:
    """Group records by bucket into `out`. Returns where each bucket starts, in a new array."""
    (count, stride), table = records.shape, splitter.bucket_of_cell
    _require(count < 2**32 and splitter.word < stride and splitter.shift < 64)
    members = (
        *splitter[:3],
        len(table),
        _pointer(table, np.uint16, 1, "uint16_t[]"),
        splitter.buckets,
    )
    ids, starts = scratch.take(count, np.uint16), np.empty(splitter.buckets + 1, np.uint32)
    lib.spl_partition(
        ffi.new("spl_splitter *", members),
        _words(records),
        count,
        stride,
        ffi.from_buffer("uint16_t[]", ids),
        _words(out, records.size),
        ffi.from_buffer("uint32_t[]", starts),
    )
    return starts


def sort(keys: Keys, records: Array, scratch: Scratch) -> tuple[Array, bool]:
    """Sort, overwriting `records`. Also returns whether any was out of order."""
    _require(len(records) < 2**32)
    spare, moved = scratch.take_rows(*records.shape), ffi.new("bool *")
    source, (layout, _fields) = _records(keys, records), _keys(keys)
    result = lib.spl_sort(layout, source, _words(spare), len(records), moved)
    return records if result == source else spare, moved[0]


def reduce(keys: Keys, records: Array, policy: str) -> tuple[Array, int]:
    """Merge duplicates in place. Also returns how many records repeated an earlier key."""
    count, repeats = ffi.new("size_t *", len(records)), ffi.new("uint64_t *")
    code = lib.SPL_REFUSE if policy == "error" else getattr(lib, f"SPL_{policy.upper()}")
    layout, _fields = _keys(keys)
    _checked(lib.spl_reduce, layout, _records(keys, records), count, code, repeats)
    return records[: count[0]], repeats[0]


def drop_zeros(keys: Keys, records: Array) -> Array:
    layout, _fields = _keys(keys)
    return records[: lib.spl_drop_zeros(layout, _records(keys, records), len(records))]


def fit_groups(keys: Keys, records: Array, slots: int) -> Array:
    count, (layout, _fields) = ffi.new("size_t *", len(records)), _keys(keys)
    _checked(lib.spl_fit_groups, layout, _records(keys, records), count, slots)
    return records[: count[0]]


def count_changes(keys: Keys, records: Array, span: int) -> int:
    _require(span <= len(keys.fields))
    layout, _fields = _keys(keys)
    return int(lib.spl_count_changes(layout, _records(keys, records), len(records), span))


# Levels


class LevelPlan(NamedTuple):
    kernel: str
    fanout: int
    bias: int
    span: int


def assemble(
    keys: Keys,
    records: Array,
    previous: Key | None,
    plans: Sequence[LevelPlan],
    nodes_before: Sequence[int],
    windows: dict[str, tuple[int, Array]],
) -> None:
    """Fill `windows`: for each array's name, the index of its first item and zeroed room."""

    def window(name: str) -> tuple[Any, ...]:
        if name not in windows:
            return ((ffi.NULL, 8, False), 0, 0)
        first, items = windows[name]
        return (
            (ffi.from_buffer(items, require_writable=True), items.itemsize, False),
            first,
            len(items),
        )

    _require(len(plans) == len(keys.fields) <= lib.SPL_MAX_LEVELS)
    _require("values" not in windows or keys.dtype.itemsize in (0, windows["values"][1].itemsize))
    levels = [
        (
            getattr(lib, plan.kernel),
            *plan[1:],
            before,
            window(f"positions_{depth}"),
            window(f"coordinates_{depth}"),
        )
        for depth, (plan, before) in enumerate(zip(plans, nodes_before, strict=True))
    ]
    layout, _fields = _keys(keys)
    _checked(
        lib.spl_assemble,
        layout,
        _records(keys, records),
        len(records),
        ffi.NULL if previous is None else ffi.new("uint64_t[]", list(previous)),
        ffi.new("spl_level_plan[]", levels),
        window("values"),
    )


def find_parents(
    positions: Array, parents: int, scale: int, nodes: "Array | range", scratch: Scratch
) -> Array:
    """The parent of each node. The nodes ascend, and an array of them is overwritten."""
    source = (_indices(positions, (parents - 1) * scale + 2 if parents else 0), parents, scale)
    if isinstance(nodes, range):
        _require(nodes.step == 1)
        found = scratch.take(len(nodes))
        lib.spl_expand_parents(*source, nodes.start, _words(found), len(found))
        return found
    lib.spl_find_parents(*source, _words(nodes), len(nodes))
    return nodes


def divide_nodes(fanout: int, nodes: Array, scratch: Scratch) -> Array:
    """Overwrite nodes with their parents, and return each one's place among its siblings."""
    places = scratch.take(len(nodes))
    lib.spl_divide_nodes(fanout, _words(nodes), len(nodes), _words(places))
    return places


def _found(index: int, within: range) -> int | None:
    return index if index < within.stop else None


def find_descent(items: Array, within: range) -> int | None:
    return _found(
        lib.spl_find_descent(_indices(items, within.stop), within.start, within.stop), within
    )


def find_outside(items: Array, bias: int, size: int, within: range) -> int | None:
    source = _indices(items, within.stop)
    return _found(lib.spl_find_outside(source, bias, size, within.start, within.stop), within)


def find_disorder(
    run: Sequence[Array], unique: bool, parent_of: Array, within: range
) -> int | None:
    columns = ffi.new("spl_indices[]", [_indices(column, within.stop) for column in run])
    parents = _words(parent_of, len(within))
    return _found(
        lib.spl_find_disorder(columns, len(run), unique, parents, within.start, within.stop), within
    )


class Fibres(NamedTuple):
    positions: Array
    coordinates: Array
    values: Array
    offset: int = 0


def splice(inputs: Sequence[Fibres], dtype: ValueType, fibres: range, out: Fibres) -> None:
    def members(part: Fibres, entries: int) -> tuple[Any, ...]:
        _require(part.coordinates.dtype == out.coordinates.dtype)
        arrays = (_indices(part.positions, fibres.stop + 1), _indices(part.coordinates, entries))
        return (*arrays, _values(part.values, dtype, entries), part.offset)

    counts = [int(part.positions[fibres.stop]) for part in inputs]
    sources = ffi.new("spl_fibres[]", list(map(members, inputs, counts)))
    target = ffi.new("spl_fibres *", members(out, sum(counts)))
    lib.spl_splice(sources, len(inputs), dtype.itemsize, fibres.start, fibres.stop, target)


class Blocking(NamedTuple):
    positions: Array
    columns: Array
    values: Array
    height: int
    width: int
    row_step: int
    column_step: int
    block_positions: Array
    blocks: tuple[Array, Array] | None = None  # Their columns and values. None only counts them.


def merge_blocks(plan: Blocking, block_rows: range) -> None:
    def indices(array: Array, length: int) -> Any:
        return _pointer(array, np.uint32, length, "uint32_t[]")

    _require(plan.height <= MAX_BLOCK_HEIGHT)
    entries, count = (
        int(plan.positions[block_rows.stop * plan.height]),
        int(plan.block_positions[block_rows.stop]),
    )
    dtype, blocks = plan.values.dtype, (ffi.NULL, ffi.NULL)
    if plan.blocks:
        blocks = (
            indices(plan.blocks[0], count),
            _pointer(plan.blocks[1], dtype, count * plan.height * plan.width),
        )
    rows = (
        indices(plan.positions, 1),
        indices(plan.columns, entries),
        _pointer(plan.values, dtype, entries),
    )
    members = (*rows, dtype.itemsize, *plan[3:7], indices(plan.block_positions, 1), *blocks)
    lib.spl_merge_blocks(ffi.new("spl_blocking *", members), block_rows.start, block_rows.stop)


# Surveys


class ValueSurvey(NamedTuple):
    zeros: int
    nans: int
    infinities: int
    least: int  # Indices, past the end if every value is NaN.
    greatest: int


def survey_values(values: Array, dtype: ValueType, length: int) -> ValueSurvey:
    survey = ffi.new("spl_value_survey *")
    lib.spl_survey_values(_values(values, dtype, length), dtype.code, length, survey)
    return ValueSurvey(*(getattr(survey, name) for name in ValueSurvey._fields))


def survey_triangles(batch: Batch, symmetry: str) -> tuple[int, int, int | None]:
    """Entries below and above the diagonal, and the first on it that is not its own mirror."""
    _require(len(batch.columns) == 2)
    survey, (entries, _columns) = ffi.new("spl_triangle_survey *"), _batch(batch)
    lib.spl_survey_triangles(entries, _MIRRORS[symmetry], survey)
    return survey.below, survey.above, _found(survey.bad_diagonal, range(batch.length))


def find_decreasing(batch: Batch, tied: int) -> int:
    entries, _columns = _batch(batch)
    return int(lib.spl_find_decreasing(entries, tied))


def add_to_grid(batch: Batch, shape: Sequence[int], steps: Sequence[int], grid: Array) -> None:
    """Count a matrix's entries, which must be inside `shape`, into the cells of `grid`."""
    _require(
        len(batch.columns) == 2
        and all(map(lambda n, step, cells: n <= step * cells, shape, steps, grid.shape))
    )
    entries, _columns = _batch(batch)
    lib.spl_bin(entries, list(steps), grid.shape[1], _words(grid))


class Cursor:
    """One side of a comparison: sorted records, and how many of them have been compared."""

    def __init__(self, keys: Keys, records: Array, last: bool) -> None:
        self.keys, self.records, self.last, self.at = keys, records, last, 0


class Compared(NamedTuple):
    differences: int
    first: list[tuple[int, int]]  # The index of a record on each side, or -1.
    largest_gap: float
    largest: tuple[int, int]


def compare(
    a: Cursor, b: Cursor, rtol: float, atol: float, symmetry: str | None, room: int
) -> Compared:
    """Move both cursors on until one needs more records. `symmetry` mirrors `b`'s values."""
    _require(a.keys.fields == b.keys.fields)
    layouts = [_keys(side.keys) for side in (a, b)]
    cursors = [
        ffi.new(
            "spl_cursor *",
            (layout, _records(side.keys, side.records), len(side.records), side.at, side.last),
        )
        for side, (layout, _fields) in zip((a, b), layouts, strict=True)
    ]
    first = ffi.new("spl_pair[]", room)
    result = ffi.new("spl_comparison *", (rtol, atol, _MIRRORS[symmetry], 0, room, first, -1))
    lib.spl_compare(*cursors, result)
    a.at, b.at = (cursor.at for cursor in cursors)
    pairs = [(first[at].a, first[at].b) for at in range(min(room, result.differences))]
    return Compared(
        result.differences, pairs, result.largest_gap, (result.largest.a, result.largest.b)
    )
