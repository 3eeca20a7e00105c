"""Entries that ascend without duplicates, left in the order that they have wherever possible."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from threading import get_ident
from typing import Generic, TypeVar

from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import ValueType
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.pipeline.comparison import by_rows
from sparsel.pipeline.conversion import merged_by_rows
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

Place = tuple[int, ...]  # Leading coordinates, in the order by which the entries ascend.
Table = TypeVar("Table")

_TABLE_BYTES_PER_ENTRY = 64  # Past this, clearing and reading tables costs more than a sort.
_SMALL_TABLE_BYTES = 2**16


class Merged(NamedTuple):
    entries: Entries  # Their order is known.
    repeats: int = 0
    storage: Storage | None = None  # Set if the entries are exactly this storage's.


def merged(
    source: Source, dtype: ValueType | None, job: Job, *, counts_duplicates: bool = False
) -> Merged:
    """As `merged_by_rows`, but entries that ascend in any order of dimensions stay as they are."""
    order = source.entries.order
    if order is None or not job.tuning.fast_paths:
        rows = merged_by_rows(source, dtype, job, counts_duplicates=counts_duplicates)
        return Merged(rows.entries(), rows.repeats)
    entries = transforms.cast(source.entries, dtype or source.entries.dtype)
    if any(recipe.casts for feed in entries.feeds for recipe in feed.recipes):
        # Nothing is sorted. This refuses what does not fit, and warns of what changes.
        merged_by_rows(source.changed(transforms.permute(source.entries, order)), dtype, job)
        return Merged(entries)
    inputs = source.operands.inputs if source.operands else ()
    return Merged(entries, 0, inputs[0] if len(inputs) == 1 else None)


def order_of(entries: Entries) -> tuple[int, ...]:
    assert entries.order is not None
    return entries.order


def is_by_rows(entries: Entries) -> bool:
    return entries.order == tuple(range(len(entries.shape)))


def in_row_order(entries: Entries, job: Job) -> Entries:
    return entries if is_by_rows(entries) else by_rows(entries, job).entries()


def as_stored(entries: Entries) -> Entries:
    """The tensor permuted so that its entries are by rows: CSC as the CSR of its transpose."""
    return transforms.permute(entries, order_of(entries))


class Index(NamedTuple):
    """The parts that hold any entry, and where each starts, so that threads can share them out."""

    parts: list[Part]
    starts: list[Place]

    @classmethod
    def of(cls, entries: Entries, job: Job) -> "Index":
        parts = [part for part in entries.parts if part.length]
        starts = list(job.map(partial(_start_of, order_of(entries)), parts))
        kept = [at for at, start in enumerate(starts) if start is not None]
        return cls([parts[at] for at in kept], [start for start in starts if start is not None])


def _start_of(order: Sequence[int], part: Part, scratch: Scratch) -> Place | None:
    chunk, recipe = part
    # Filters may leave nothing of the first entry, but a short look mostly finds one that stays.
    for length in (64, chunk.length) if recipe.filters else (1,):
        batch = recipe.apply(chunk.load(scratch, slice(length)), scratch)[0]
        if batch.length:
            return _place(batch, order, 0)
    return None


def _place(batch: Batch, order: Sequence[int], at: int) -> Place:
    return tuple(int(batch.columns[dimension][at]) for dimension in order)


def between(batch: Batch, order: Sequence[int], start: Place, stop: Place | None) -> Batch:
    """The entries from `start`, up to but without `stop`."""
    every, place = range(batch.length), partial(_place, batch, order)

    def find(wanted: Place) -> int:
        if not every or wanted <= place(0):
            return 0
        return len(every) if wanted > place(every[-1]) else bisect_left(every, wanted, key=place)

    return batch.pick(slice(find(start), None if stop is None else find(stop)))


def tables_pay(size: int, length: int, job: Job) -> bool:
    """Whether to count `length` entries in tables of `size` bytes in all, rather than sort them."""
    is_small = size <= max(_TABLE_BYTES_PER_ENTRY * length, _SMALL_TABLE_BYTES)
    return job.tuning.fast_paths and is_small and job.has_room(size)


class PerThread(Generic[Table]):
    """A table for each thread that asks for one, so that counting needs no lock."""

    def __init__(self, make: Callable[[], Table]) -> None:
        self._make = make
        self._tables: dict[int, Table] = {}

    def mine(self) -> Table:
        if get_ident() not in self._tables:
            self._tables[get_ident()] = self._make()
        return self._tables[get_ident()]

    def all(self) -> list[Table]:
        return list(self._tables.values())
