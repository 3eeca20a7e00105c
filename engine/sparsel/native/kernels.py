"""The calls into C. Those of the pipeline itself are here.

Records are two-dimensional views of 64-bit words, one row each. Results live in the `Scratch`
that is passed, unless a function says otherwise.
"""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparsel.model.dtypes import ValueType
from sparsel.model.keys import Coding, Field, Key, Keys
from sparsel.native.batch import Batch
from sparsel.native.boundary import (
    MIRRORS,
    batch_struct,
    checked,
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
from sparsel.native.boundary import KernelFault as KernelFault
from sparsel.native.buffers import Items, Scratch, view_of
from sparsel.native.program import Op, Remap


def _op(op: Op) -> dict[str, Any]:
    code = getattr(lib, f"SPL_OP_{op.code}")
    table = ffi.NULL if op.table is None else words_at(memoryview(op.table))
    return {"code": code, "out": op.out, "a": op.a, "b": op.b, "x": op.x, "table": table}


def _remap(remap: Remap, drop_zeros: bool, scratch: Scratch) -> tuple[Any, Any]:
    """Return the struct, and the memory that must outlive it."""
    ops = ffi.new("spl_op[]", list(map(_op, remap.ops)))
    outputs = ffi.new("uint32_t[]", remap.outputs)
    registers = scratch.take_items((remap.registers + 1) * lib.SPL_BLOCK)
    program = new_struct("spl_remap *", drop_zeros=drop_zeros, registers=words_at(registers))
    program.ops, program.op_count = ops, len(ops)
    program.outputs, program.output_count = outputs, len(outputs)
    return program, (ops, outputs, registers)


# Batches


def cast(
    batch: Batch, dtype: ValueType, symmetry: str | None, scratch: Scratch
) -> tuple[Batch, int]:
    """Convert the values, mirrored by `symmetry`. Also returns how many integers were rounded."""
    values, rounded = scratch.take_items(batch.length, dtype.itemsize), ffi.new("uint64_t *")
    source = (values_at(batch.values, batch.dtype, batch.length), batch.dtype.code, batch.length)
    checked(lib.spl_cast, *source, MIRRORS[symmetry], start_of(values), dtype.code, rounded)
    return batch._replace(values=values, dtype=dtype), rounded[0]


def copy(items: Items, out: memoryview) -> None:
    """Fill `out` with the bytes of the items. Unlike an assignment, this lets other threads run."""
    require(items.nbytes >= out.nbytes)
    lib.spl_narrow((start_of(items), 1, False), out.nbytes, (start_of(out), 1, False))


def clear(items: memoryview) -> None:
    lib.spl_clear(start_of(items), items.nbytes)


def narrow(items: Items, out: memoryview) -> None:
    """Fill `out` with items that are known to fit it."""
    require(out.itemsize <= items.itemsize)
    lib.spl_narrow(indices_at(items, len(out)), len(out), indices_at(out, 0))


def greatest(column: Items) -> int:
    """The greatest coordinate, or 0 if there is none."""
    if not len(column):
        return 0
    return int(lib.spl_column_extremes(indices_at(column, 0), len(column)).greatest)


def encode(batch: Batch, scratch: Scratch) -> tuple[memoryview, Coding | None]:
    """The values as 32-bit codes, which mean nothing unless there is a coding too."""
    codes = scratch.take_items(batch.length, 4)
    values = values_at(batch.values, batch.dtype, batch.length)
    found = lib.spl_encode(values, batch.dtype.code, batch.length, pointer_to(codes, 4, 0))
    return codes, Coding(found.decimals, found.bits) if found.bits else None


def decode(codes: Items, coding: Coding, dtype: ValueType, scratch: Scratch) -> memoryview:
    values = scratch.take_items(len(codes))
    lib.spl_decode(indices_at(codes, 0), coding.decimals, len(codes), dtype.code, words_at(values))
    return values


def remap_to_columns(batch: Batch, remap: Remap, drop_zeros: bool, scratch: Scratch) -> Batch:
    require(len(batch.columns) <= remap.registers)
    words = scratch.take_items(len(remap.outputs) * batch.length)
    values = scratch.take_items(batch.length, batch.dtype.itemsize)
    (program, _parts), (entries, _columns) = _remap(remap, drop_zeros, scratch), batch_struct(batch)
    count = lib.spl_remap_to_columns(program, entries, words_at(words), start_of(values))
    columns = [words[at * batch.length :][:count] for at in range(len(remap.outputs))]
    return Batch(count, columns, values[:count], batch.dtype)


def remap_to_records(
    batch: Batch,
    remap: Remap,
    drop_zeros: bool,
    keys: Keys,
    out: memoryview,
    scratch: Scratch,
    code_scale: int = 1,
) -> int:
    """Pack the surviving entries at the start of `out`, and return how many.

    For coded records the batch's values are codes, which are multiplied by `code_scale`.
    """
    require(len(batch.columns) <= remap.registers and len(remap.outputs) == len(keys.fields))
    sizes = (1, 2, 4) if keys.is_coded else (keys.dtype.itemsize or batch.dtype.itemsize,)
    require(len(out) >= batch.length and batch.dtype.itemsize in sizes)
    (program, _parts), (entries, _columns) = _remap(remap, drop_zeros, scratch), batch_struct(batch)
    layout, _fields = keys_struct(keys)
    return int(
        lib.spl_remap_to_records(program, entries, layout, code_scale, records_at(keys, out))
    )


# Records


def unpack(keys: Keys, records: memoryview, scratch: Scratch) -> Batch:
    count, (layout, _fields) = len(records), keys_struct(keys)
    columns = [scratch.take_items(count, 4 if field.mask < 2**32 else 8) for field in keys.fields]
    values = scratch.take_items(count, keys.dtype.itemsize)
    targets = [indices_at(column, count) for column in columns]
    lib.spl_unpack(layout, records_at(keys, records), count, targets, start_of(values))
    return Batch(count, columns, values, keys.dtype)


def plain_records(keys: Keys, records: memoryview, scratch: Scratch) -> memoryview:
    """The same records for `keys.plain()`."""
    if not keys.is_coded:
        return records
    plain, (layout, _fields) = scratch.take_rows(len(records), keys.words + 1), keys_struct(keys)
    lib.spl_decode_records(layout, records_at(keys, records), len(records), words_at(plain))
    return plain


def coded_records(keys: Keys, plain: memoryview, scratch: Scratch) -> memoryview | None:
    """Plain records as coded ones for `keys`, if all of their values have such codes."""
    require(keys.is_coded)
    coded, (layout, _fields) = scratch.take_rows(len(plain), keys.words), keys_struct(keys)
    source = records_at(keys.plain(), plain)
    return coded if lib.spl_encode_records(layout, source, len(plain), words_at(coded)) else None


def extremes(field: Field, records: memoryview) -> tuple[int, int]:
    """The least and greatest value of a field."""
    stride = records.nbytes // (8 * len(records))
    require(field.word < stride)
    found = lib.spl_field_extremes(field, words_at(records), len(records), stride)
    return found.least, found.greatest


def move_slices(
    addresses: memoryview, starts: memoryview, step: int, records: memoryview, gather: bool
) -> None:
    """Copy slices of live runs, as `spl_slices` describes them, into `records` or back out."""
    if records:
        slices = new_struct("spl_slices *", runs=len(addresses), addresses=words_at(addresses))
        slices.starts = pointer_to(starts, 4, (len(addresses) - 1) * step + 2)
        slices.step, slices.stride = step, records.nbytes // (8 * len(records))
        move = lib.spl_gather if gather else lib.spl_scatter
        move(slices, len(records), words_at(records))


class Splitter(NamedTuple):
    word: int
    low: int
    shift: int
    bucket_of_cell: "array[int]"  # Ascending, of 16 bits.

    @property
    def buckets(self) -> int:
        return self.bucket_of_cell[-1] + 1


class Bounds(NamedTuple):
    """The least key of each bucket but the first, ascending."""

    words: int
    keys: "array[int]"

    @property
    def buckets(self) -> int:
        return len(self.keys) // self.words + 1


def _bounds(bounds: Bounds, records: memoryview) -> tuple[Any, int, int, Any, int, int]:
    (count, stride), keys = records.shape or (), memoryview(bounds.keys)
    require(count < 2**32 and bounds.words <= stride and bounds.buckets <= 2**16)
    return words_at(keys), bounds.buckets - 1, bounds.words, words_at(records), count, stride


def _splitter(splitter: Splitter, buckets: int, records: memoryview) -> tuple[Any, Any, int, int]:
    """The arguments that the two kernels below start with."""
    (count, stride), table = records.shape or (), memoryview(splitter.bucket_of_cell)
    require(count < 2**32 and splitter.word < stride and splitter.shift < 64)
    struct = new_struct("spl_splitter *", word=splitter.word, low=splitter.low, buckets=buckets)
    struct.shift, struct.cells = splitter.shift, len(table)
    struct.bucket_of_cell = pointer_to(table, 2, 1)
    return struct, words_at(records), count, stride


def balance(splitter: Splitter, sample: memoryview, buckets: int) -> None:
    """Fill the splitter's table, so that about this many buckets share the sample evenly."""
    weights = ffi.new("uint32_t[]", len(splitter.bucket_of_cell))
    lib.spl_balance(*_splitter(splitter, buckets, sample), weights)


def partition(
    splitter: Splitter | Bounds, records: memoryview, out: memoryview, scratch: Scratch
) -> bytearray:
    """Group records by bucket into the bytes of `out`. Returns each bucket's start, in 32 bits."""
    ids, starts = scratch.take(2 * len(records)), bytearray(4 * (splitter.buckets + 1))
    results = (start_of(ids), pointer_to(out, 1, records.nbytes), start_of(starts))
    if isinstance(splitter, Bounds):
        lib.spl_partition_by_bounds(*_bounds(splitter, records), *results)
    else:
        lib.spl_partition(*_splitter(splitter, splitter.buckets, records), *results)
    return starts


def sort(keys: Keys, records: memoryview, scratch: Scratch) -> tuple[memoryview, bool]:
    """Sort, overwriting `records`. Also returns whether any was out of order."""
    require(len(records) < 2**32)
    spare, moved = scratch.take_rows(len(records), keys.stride), ffi.new("bool *")
    source, (layout, _fields) = records_at(keys, records), keys_struct(keys)
    result = lib.spl_sort(layout, source, words_at(spare), len(records), moved)
    return records if result == source else spare, moved[0]


def _plain_layout(keys: Keys) -> Any:
    require(not keys.is_coded)
    return keys_struct(keys)


def reduce(keys: Keys, records: memoryview, policy: str) -> tuple[memoryview, int]:
    """Merge duplicates in place. Also returns how many records repeated an earlier key."""
    count, repeats = ffi.new("size_t *", len(records)), ffi.new("uint64_t *")
    code = lib.SPL_REFUSE if policy == "error" else getattr(lib, f"SPL_{policy.upper()}")
    layout, _fields = _plain_layout(keys)
    checked(lib.spl_reduce, layout, records_at(keys, records), count, code, repeats)
    return records[: count[0]], repeats[0]


def add_to_tallies(keys: Keys, tallies: memoryview | None, records: memoryview) -> memoryview:
    """Add sorted records to unrounded sums, one for each key. The result has memory of its own."""
    row, count = keys.stride + lib.SPL_TALLY_WORDS, ffi.new("size_t *")
    held = Scratch().take_rows(0, row) if tallies is None else tallies
    out = Scratch().take_rows(len(held) + count_changes(keys, records, len(keys.fields)) + 1, row)
    layout, _fields = _plain_layout(keys)
    sources = (words_at(held, len(held) * row), len(held), records_at(keys, records), len(records))
    checked(lib.spl_add_to_tallies, layout, *sources, words_at(out), count)
    return out[: count[0]]


def finish_tallies(keys: Keys, tallies: memoryview, out: memoryview) -> None:
    """Fill `out` with a record for each sum."""
    source = words_at(tallies, len(out) * (keys.stride + lib.SPL_TALLY_WORDS))
    layout, _fields = _plain_layout(keys)
    checked(lib.spl_finish_tallies, layout, source, len(out), records_at(keys, out))


def drop_zeros(keys: Keys, records: memoryview) -> memoryview:
    layout, _fields = _plain_layout(keys)
    return records[: lib.spl_drop_zeros(layout, records_at(keys, records), len(records))]


def fit_groups(keys: Keys, records: memoryview, slots: int) -> memoryview:
    count, (layout, _fields) = ffi.new("size_t *", len(records)), _plain_layout(keys)
    checked(lib.spl_fit_groups, layout, records_at(keys, records), count, slots)
    return records[: count[0]]


def count_changes(keys: Keys, records: memoryview, span: int) -> int:
    require(span <= len(keys.fields))
    layout, _fields = keys_struct(keys)
    return int(lib.spl_count_changes(layout, records_at(keys, records), len(records), span))


# Levels


class LevelPlan(NamedTuple):
    kernel: str
    fanout: int
    bias: int
    span: int


def assemble(
    keys: Keys,
    records: memoryview,
    previous: Key | None,
    plans: Sequence[LevelPlan],
    nodes_before: Sequence[int],
    windows: dict[str, tuple[int, Items]],
    are_whole: bool,
) -> None:
    """Fill `windows`: for each array's name, the index of its first item and zeroed room.

    `are_whole` promises that they hold exactly what these records add to each array.
    """

    def window(name: str) -> dict[str, Any]:
        if name not in windows:
            return {"items": (ffi.NULL, 8, False), "first": 0, "count": 0}
        first, items = windows[name]
        size = items.itemsize * items.ndim  # The widest values may be rows of two words.
        require(not view_of(items).readonly)
        require(name != "values" or keys.dtype.itemsize in (0, size))
        return {"items": (start_of(items), size, False), "first": first, "count": len(items)}

    require(len(plans) == len(keys.fields) <= lib.SPL_MAX_LEVELS)
    levels = [
        {
            "format": getattr(lib, plan.kernel),
            "fanout": plan.fanout,
            "bias": plan.bias,
            "span": plan.span,
            "nodes_before": before,
            "positions": window(f"positions_{depth}"),
            "coordinates": window(f"coordinates_{depth}"),
        }
        for depth, (plan, before) in enumerate(zip(plans, nodes_before, strict=True))
    ]
    layout, _fields = keys_struct(keys)
    arguments = (
        layout,
        records_at(keys, records),
        len(records),
        ffi.NULL if previous is None else ffi.new("uint64_t[]", list(previous)),
        ffi.new("spl_level_plan[]", levels),
        window("values"),
    )
    if not (are_whole and lib.spl_assemble_tree(*arguments)):
        checked(lib.spl_assemble, *arguments)
