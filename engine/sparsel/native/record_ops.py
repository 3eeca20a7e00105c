"""Kernels on records, which are two-dimensional views of 64-bit words, one row each.

Results live in the `Scratch` that is passed, unless a function says otherwise.
"""

from array import array
from collections.abc import Sequence
from typing import Any

from sparsel.model.keys import Field, Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.boundary import (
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
    words_at,
)
from sparsel.native.buffers import Scratch


def room_to_unpack(keys: Keys, count: int, scratch: Scratch) -> Batch:
    columns = [scratch.take_items(count, 4 if field.mask < 2**32 else 8) for field in keys.fields]
    return Batch(count, columns, scratch.take_items(count, keys.dtype.itemsize), keys.dtype)


def unpack(keys: Keys, records: memoryview, scratch: Scratch) -> Batch:
    count, (layout, _fields) = len(records), keys_struct(keys)
    batch = room_to_unpack(keys, count, scratch)
    targets = [indices_at(column, count) for column in batch.columns]
    lib.spl_unpack(layout, records_at(keys, records), count, targets, start_of(batch.values))
    return batch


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


class HeldSlices(NamedTuple):
    """Slices of runs that are in memory, as `spl_slices` describes them."""

    addresses: memoryview
    starts: memoryview
    step: int
    compartments: int

    def _struct(self, stride: int) -> Any:
        runs, compartments = len(self.addresses), self.compartments
        starts = pointer_to(self.starts, 4, (runs - 1) * self.step + compartments + 1)
        members = (runs, compartments, words_at(self.addresses), starts, self.step, stride)
        return ffi.new("spl_slices *", members)

    def move(self, records: memoryview, gather: bool) -> None:
        """Copy their first records into `records`, or back out."""
        if records:
            slices = self._struct(records.nbytes // (8 * len(records)))
            (lib.spl_gather if gather else lib.spl_scatter)(slices, len(records), words_at(records))

    def sort(
        self, keys: Keys, count: int, spans: Sequence[int], scratch: Scratch
    ) -> tuple[memoryview, dict[int, int]]:
        """Sort in place. Returns the first and last record, and how often each span changes."""
        require(0 < count < 2**32 and max(spans) <= len(keys.fields))
        ends, room = scratch.take_rows(2, keys.stride), scratch.take(16 * count * keys.stride)
        asked, changes = ffi.new("size_t[]", spans), ffi.new("uint64_t[]", len(spans))
        found = ffi.new("spl_sorted_slices *", (len(spans), asked, changes, start_of(ends)))
        layout, _fields = keys_struct(keys)
        lib.spl_sort_slices(layout, self._struct(keys.stride), count, start_of(room), found)
        return ends, dict(zip(spans, changes, strict=True))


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
    result = lib.spl_sort(layout, source, start_of(spare), len(records), moved)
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


def finish_tallies(keys: Keys, tallies: memoryview, is_mean: bool, out: memoryview) -> None:
    """Fill `out` with a record for each sum, or for its mean."""
    source = words_at(tallies, len(out) * (keys.stride + lib.SPL_TALLY_WORDS))
    layout, _fields = _plain_layout(keys)
    checked(lib.spl_finish_tallies, layout, source, len(out), is_mean, records_at(keys, out))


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
