"""Stored values that include fill, as chunks that hold only their non-zeros.

A vector scan counts them first. Coordinates are then worked out for the non-zeros alone, and every
later stage is sized by their number, and not by that of the cells.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from math import prod

from sparsel.entries.chunks import EVERY, Chunk, Entries, Feed
from sparsel.entries.storage import Storage, Walk
from sparsel.model.errors import DataError
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native import dense
from sparsel.native.batch import Batch, join
from sparsel.native.buffers import Scratch, as_items
from sparsel.native.dense import Cells, Strip
from sparsel.runtime.job import Job

_MOST_SCAN_BYTES = 2**23
_STRIP_BYTES = 2**12  # Of each row, in one task that counts.
_MOST_COLUMNS = 2**20

Listed = tuple[memoryview, memoryview]  # Cells, and their values.


class Run(NamedTuple):
    """The non-zeros in a range of values, which starts and ends with one."""

    storage: Storage
    cells: range
    length: int
    vectors: bool

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        if _picks_ends(self.length, which):
            return Walk(self.storage, self.cells[:: len(self.cells) - 1]).load(scratch)
        return _batch(self.storage, self.listed(scratch), scratch).pick(which)

    def listed(self, scratch: Scratch) -> Listed:
        self.storage.unload()
        cells = _cells_of(self.storage, self.cells, self.vectors)
        return _as_counted(dense.list_nonzeros(cells, self.length, scratch), self.length)


class Columns(NamedTuple):
    """The non-zeros of a strip, column after column. Its outermost columns have some."""

    storage: Storage
    strip: Strip
    counts: memoryview
    length: int

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        if _picks_ends(self.length, which) and len(self.counts) > 1:
            ends = slice(0, 1), slice(-1, None)
            return join([self.narrowed(end).load(scratch, end) for end in ends])
        found = _as_counted(dense.list_columns(self.strip, self.counts, scratch), self.length)
        return _batch(self.storage, found, scratch).pick(which)

    def narrowed(self, columns: slice) -> "Columns":
        top, counts = self.strip.top, self.counts[columns]
        strip = self.strip._replace(top=top._replace(within=top.within[columns]))
        return Columns(self.storage, strip, counts, sum(counts))


def _picks_ends(length: int, which: slice) -> bool:
    return length > 2 and range(length)[which] == range(0, length, length - 1)


def _as_counted(found: Listed, length: int) -> Listed:
    if len(found[0]) != length:
        raise DataError(
            "the values changed while they were being read",
            hint="wait until nothing is writing them, and try again",
        )
    return found


def _batch(storage: Storage, found: Listed, scratch: Scratch) -> Batch:
    places, values = found
    return Batch(len(places), storage.climb(places, scratch), values, storage.layout.dtype)


def _cells_of(storage: Storage, within: range, vectors: bool) -> Cells:
    return Cells(storage.value_items, storage.layout.dtype, within, vectors)


def _scan_length(storage: Storage, job: Job) -> int:
    """Cells for one task: enough to repay unloading, and few enough that their pages fit."""
    most_bytes = min(job.work_bytes // 4, _MOST_SCAN_BYTES, 64 * job.tuning.chunk_entries)
    return max(most_bytes // storage.layout.dtype.itemsize, 1)


def without_fill(entries: Entries, order: tuple[int, ...] | None, job: Job) -> Entries:
    """The same entries, with no fill left to drop. They come in `order` if that costs no sort."""
    if order is not None and (turned := _by_columns(entries, order, job)):
        return turned
    return entries._replace(feeds=tuple(_by_runs(feed, job) for feed in entries.feeds))


def _filled_storage(feed: Feed) -> Storage | None:
    """The storage, if the feed is all of it, and drops its fill but nothing else."""
    walks = [chunk for chunk in feed.chunks[:1] if isinstance(chunk, Walk)]
    if not walks or any(not each.drops_fill or each.remap.filters for each in feed.recipes):
        return None
    layout = walks[0].storage.layout
    is_whole = sum(chunk.length for chunk in feed.chunks) == layout.entries
    return walks[0].storage if is_whole and layout.encoding.has_fill else None


def _with_chunks(feed: Feed, chunks: Sequence[Chunk]) -> Feed:
    return Feed(chunks, tuple(recipe._replace(drops_fill=False) for recipe in feed.recipes))


def _by_runs(feed: Feed, job: Job) -> Feed:
    storage = _filled_storage(feed)
    return _with_chunks(feed, count_runs(storage, job)) if storage else feed


def count_runs(storage: Storage, job: Job) -> list[Run]:
    task = partial(_cut_runs, storage, job.chunk_entries(len(storage.levels)), job.tuning.vectors)
    scans = list(spans(storage.layout.entries, _scan_length(storage, job)))
    counted = chain.from_iterable(job.run("counting", task, scans, len))
    return [Run(storage, *each, job.tuning.vectors) for each in counted]


def _cut_runs(
    storage: Storage, most: int, vectors: bool, scan: range, scratch: Scratch
) -> list[tuple[range, int]]:
    """Cut cells into runs of up to `most` non-zeros, and count those."""
    storage.unload()
    runs: list[tuple[range, int]] = []
    for start in range(0, len(scan), most):
        count, cells = dense.count_nonzeros(_cells_of(storage, scan[start : start + most], vectors))
        if count and runs and runs[-1][1] + count <= most:
            runs[-1] = range(runs[-1][0].start, cells.stop), runs[-1][1] + count
        elif count:
            runs.append((cells, count))
    return runs


def _by_columns(entries: Entries, order: tuple[int, ...], job: Job) -> Entries | None:
    """Read in strips, a dense tensor has its last dimensions first, as CSC needs of C order."""
    own = entries.order or ()
    turn = next((at for at in range(1, len(own)) if own[at:] + own[:at] == order), None)
    if turn is None or len(entries.feeds) != 1 or job.cluster:
        return None
    (feed,) = entries.feeds
    storage = _filled_storage(feed)
    if storage is None or any(recipe.remap.ops for recipe in feed.recipes):
        return None
    layout, most = storage.layout, job.chunk_entries(len(own))
    pitch = prod(layout.level_sizes[turn:])
    if (
        not all(level.traits.is_full for level in layout.encoding.levels)
        or len(layout.nodes) != len(own)
        or pitch > _MOST_COLUMNS
        or layout.entries // pitch > most
        or not job.has_room(layout.nbytes + 12 * pitch)  # A strip touches nearly every page.
    ):
        return None
    storage.unload()
    counts = as_items(memoryview(bytearray(4 * pitch)), 4)
    whole = Columns(
        storage, Strip(_cells_of(storage, range(pitch), job.tuning.vectors), pitch), counts, 0
    )
    width = _STRIP_BYTES // layout.dtype.itemsize
    strips = [whole.narrowed(slice(at, at + width)) for at in range(0, pitch, width)]
    list(job.map(_count_columns, strips))
    chunks = list(map(whole.narrowed, _even_columns(counts, most)))
    return entries._replace(feeds=(_with_chunks(feed, chunks),), order=order)


def _count_columns(columns: Columns, scratch: Scratch) -> None:
    dense.count_columns(columns.strip, columns.counts)


def _even_columns(counts: memoryview, most: int) -> Iterator[slice]:
    """Columns with up to `most` non-zeros together, from one that has some to another."""
    ends, done = array("Q", accumulate(counts)), 0
    while done < ends[-1]:
        first, done = bisect_right(ends, done), ends[bisect_right(ends, done + most) - 1]
        yield slice(first, bisect_left(ends, done) + 1)
