"""Removes records from a sorted bucket: duplicates, zeros, and what a group has no room for."""

from collections.abc import Iterator
from contextlib import contextmanager

from sparsel.encodings.encoding import Encoding
from sparsel.entries import remap
from sparsel.entries.chunks import python_value
from sparsel.model.dtypes import PATTERN
from sparsel.model.errors import DataError, EncodingError
from sparsel.model.keys import Keys
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_coordinates
from sparsel.native import batch_ops, record_ops
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch, as_rows
from sparsel.pipeline.records import Slices


class DuplicateError(DataError):
    """Duplicates were found where they were forbidden. A reader may know their lines."""


class MergeError(DataError):
    """Values at the same `coordinates` cannot be merged. If they had to be equal, it has both."""

    status: str
    coordinates: tuple[int, ...]
    values: tuple[complex, ...]


class Rules(NamedTuple):
    """What is done to each bucket once it is sorted."""

    shape: Shape
    encoding: Encoding
    keys: Keys
    duplicates: str
    drop_zeros: bool
    spans: frozenset[int]
    watched: tuple[int, ...]

    @property
    def slots(self) -> int:
        return self.encoding.levels[-1].slots if self.encoding.levels else 0

    def thins(self, repeats: int) -> bool:
        """Whether a sorted bucket with so many repeats may have records that must go."""
        return bool((repeats and self.duplicates != "keep") or self.drop_zeros or self.slots)

    def locate(self, plain_records: memoryview, at: int) -> tuple[int, ...]:
        return locate(plain_records[at : at + 1], self.keys.plain(), self.encoding, self.shape)


def locate(record: memoryview, keys: Keys, encoding: Encoding, shape: Shape) -> tuple[int, ...]:
    """The coordinates, by dimension, of one record."""
    scratch = Scratch()
    batch = record_ops.unpack(keys, record, scratch)
    program = remap.from_levels(encoding, shape, biased=True)
    return batch_ops.remap_to_columns(batch, program, False, scratch).coordinates(0)


def thin_out(
    rules: Rules, sorted_records: memoryview, portions: list[Slices], scratch: Scratch
) -> tuple[memoryview, int]:
    """Fold in any further portions, and remove what must go. Also returns the repeats."""
    keys, records = (
        rules.keys.plain(),
        record_ops.plain_records(rules.keys, sorted_records, scratch),
    )
    if portions and rules.duplicates in ("sum", "mean") and keys.dtype is not PATTERN:
        records = _sum_portions(rules, records, portions, scratch)
        repeats = len(sorted_records) + sum(each.length for each in portions) - len(records)
    else:
        records, repeats = _merge_portions(rules, records, portions, scratch)
    if rules.drop_zeros:
        records = record_ops.drop_zeros(keys, records)
    return _fit_groups(rules, records) if rules.slots else records, repeats


def _sum_portions(
    rules: Rules, first: memoryview, portions: list[Slices], scratch: Scratch
) -> memoryview:
    """Sums stay wide until the last portion, so that where portions end changes nothing."""
    keys = rules.keys.plain()
    with _blaming(rules, first):
        tallies = record_ops.add_to_tallies(keys, None, first)
    for portion in portions:
        with scratch.frame():
            added, _ = record_ops.sort(rules.keys, portion.load(scratch), scratch)
            added = record_ops.plain_records(rules.keys, added, scratch)
            with _blaming(rules, added):
                tallies = record_ops.add_to_tallies(keys, tallies, added)
    records = scratch.take_rows(len(tallies), keys.stride)
    with _blaming(rules, records):
        record_ops.finish_tallies(keys, tallies, rules.duplicates == "mean", records)
    return records


def _merge_portions(
    rules: Rules, first: memoryview, portions: list[Slices], scratch: Scratch
) -> tuple[memoryview, int]:
    keys = rules.keys.plain()
    records, repeats = _reduce(rules, first)
    for portion in portions:
        with scratch.frame():
            folded = scratch.take_rows(len(records) + portion.length, keys.stride)
            batch_ops.copy(records, folded[: len(records)])
            added = record_ops.plain_records(rules.keys, portion.load(scratch), scratch)
            batch_ops.copy(added, folded[len(records) :])
            folded, more = _reduce(rules, record_ops.sort(keys, folded, scratch)[0])
            records, repeats = as_rows(memoryview(bytearray(folded)), keys.stride), repeats + more
    return records, repeats


def _reduce(rules: Rules, records: memoryview) -> tuple[memoryview, int]:
    with _blaming(rules, records):
        return record_ops.reduce(rules.keys.plain(), records, rules.duplicates)


@contextmanager
def _blaming(rules: Rules, records: memoryview) -> Iterator[None]:
    """Word a fault in merging these records."""
    try:
        yield
    except KernelFault as fault:
        raise _merge_error(rules, records, fault) from None


def _merge_error(rules: Rules, records: memoryview, fault: KernelFault) -> DataError:
    coordinates, dtype = rules.locate(records, fault.index), rules.keys.dtype
    where = format_coordinates(coordinates)
    if rules.duplicates == "error":
        return DuplicateError(
            f"duplicate entry at {where}, counting from 0",
            hint="--duplicates sum, first, last, min or max merges them",
        )
    if fault.status == "DUPLICATE":
        error = MergeError(f"the entries at {where} differ")
        pair = records[fault.index - 1 : fault.index + 1]
        batch = record_ops.unpack(rules.keys.plain(), pair, Scratch())
        error.values = python_value(batch, 0), python_value(batch, 1)
    elif fault.status == "NOT_WHOLE":
        error = MergeError(
            f"the mean of the duplicate entries at {where} is not an integer, which {dtype} needs",
            hint="leave out --dtype, or choose f64",
        )
    else:
        error = MergeError(
            f"the sum of the duplicate entries at {where} overflows {dtype}",
            hint="choose a wider --dtype, or another --duplicates",
        )
    error.status, error.coordinates = fault.status, coordinates
    return error


def _fit_groups(rules: Rules, records: memoryview) -> memoryview:
    try:
        return record_ops.fit_groups(rules.keys.plain(), records, rules.slots)
    except KernelFault as fault:
        dimension, _, group = rules.encoding.levels[-1].axis
        where: list[object] = list(found := rules.locate(records, fault.index))
        start = found[dimension] // group * group
        where[dimension] = f"{start}:{start + group}"
        raise EncodingError(
            f"the group at ({', '.join(map(str, where))}) has {fault.part} non-zeros, "
            f"but {rules.slots}:{group} allows {rules.slots} in each group of {group}",
            hint="coordinates count from 0; prune the tensor, or choose another encoding",
        ) from None
