"""Cuts entries into buckets: ranges of keys small enough to sort in cache, or in memory."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

from sparsel.entries.chunks import Chunk, Feed
from sparsel.model.dtypes import PATTERN
from sparsel.model.keys import Field, Keys
from sparsel.model.tuples import NamedTuple
from sparsel.native import batch_ops, record_ops
from sparsel.native.batch import join
from sparsel.native.buffers import Scratch, as_items, as_rows
from sparsel.native.record_ops import Bounds, Splitter
from sparsel.pipeline.records import Packer, Runs, Slices, Unpacked
from sparsel.runtime.job import Job
from sparsel.runtime.store import Block, Store

_SAMPLES_PER_BUCKET = 32
_SLICE_RECORDS = 256  # Shorter slices of a run would make gathering a bucket slow.
_MOST_BUCKETS = 2048  # More would overrun the cache while scattering.
_MOST_CELLS = 2**16
_COMPARTMENTS = 4  # In a bucket, for each word of a record.

PackedFeed = tuple[Feed, Sequence[Packer]]


class Sizes(NamedTuple):
    """In records."""

    bucket: int
    compartment: int  # A part of a bucket that is sorted by itself, in a cache nearer to the core.
    largest_bucket: int
    run: int

    @classmethod
    def for_records(cls, count: int, keys: Keys, job: Job) -> "Sizes":
        most = job.work_bytes // (5 * 8 * keys.plain().stride)  # Merging takes the codes apart.
        size = count * 8 * keys.stride
        # A slice on disk costs a system call, so there they are made longer.
        scale = 4 if size > job.store.allowance else 1
        bucket = min(max(job.tuning.bucket_entries * scale, count // _MOST_BUCKETS), most // 2)
        slice_records = min(_SLICE_RECORDS, job.tuning.bucket_entries) * scale**2
        run = max(job.tuning.chunk_entries, min(count // bucket, _MOST_BUCKETS) * slice_records)
        run, compartment = min(run, most), bucket
        is_divided = job.tuning.fast_paths and count > bucket
        if is_divided and size + job.store.in_use() <= job.store.allowance:
            most_compartments = min(2 * run // slice_records + 1, _MOST_BUCKETS)
            finest = max(bucket // (_COMPARTMENTS * keys.stride), count // most_compartments, 1)
            compartment = min(finest, bucket)
        return cls(bucket, compartment, min(8 * bucket, most), run)


class Partitioner:
    """Splits by sampled keys, then splits again whatever came out too large.

    `group_bits` low bits of the key are never split on, which keeps n:m groups whole.
    """

    def __init__(self, keys: Keys, group_bits: int, sizes: Sizes, shelf: str, job: Job) -> None:
        self._keys, self._sizes, self._shelf, self._job = keys, sizes, shelf, job
        self._least_shifts = [0] * (keys.words - 1) + [keys.spare + group_bits]
        self.rounded = 0

    def buckets(self, feeds: Sequence[PackedFeed], release: bool) -> list[Slices]:
        """Buckets in key order. One that is still too large holds a single key, or n:m group."""
        groups = [
            group._replace(release=feed.release if release else None)
            for feed, packers in feeds
            for group in self._groups(feed.chunks, packers)
        ]
        count = sum(group.length for group in groups)
        if not groups:
            return []
        sample = self._sample(feeds, count)
        splitter = self._first_splitter(sample, count)
        placed = list(self._scatter(splitter, groups))
        for feed, _ in feeds:
            if release and feed.release:
                feed.release(None)
        return list(self._refined(placed))

    def _groups(self, chunks: Sequence[Chunk], packers: Sequence[Packer]) -> Iterator[Unpacked]:
        parts: list[tuple[Chunk, Packer]] = []
        length = 0
        for chunk in chunks:
            if parts and length + chunk.length * len(packers) > self._sizes.run:
                yield Unpacked(parts)
                parts, length = [], 0
            parts += [(chunk, packer) for packer in packers]
            length += chunk.length * len(packers)
        if parts:
            yield Unpacked(parts)

    def _step(self, count: int) -> int:
        """Every how many records to sample. It is odd, to avoid beating with regular data."""
        return max(self._sizes.bucket, count // _MOST_BUCKETS) // _SAMPLES_PER_BUCKET | 1

    def _sample(self, feeds: Sequence[PackedFeed], count: int) -> memoryview:
        if count <= self._sizes.bucket:
            return self._joined([])
        items = [
            (feed.chunks[at : at + 64], [packer.for_keys_only() for packer in packers])
            for feed, packers in feeds
            for at in range(0, len(feed.chunks), 64)
        ]
        return self._joined(self._job.map(partial(_sample_chunks, self._step(count)), items))

    def _joined(self, keys: Iterable[bytes]) -> memoryview:
        return as_rows(memoryview(b"".join(keys)), self._keys.words)

    def _bucket_count(self, count: int) -> int:
        return min(max(-(-count // self._sizes.compartment), 2), _MOST_BUCKETS)

    def _first_splitter(self, sample: memoryview, count: int) -> Splitter | Bounds:
        if not len(sample):
            return Splitter(0, 0, 0, array("H", [0]))
        table = self._table(sample, sample, count, may_widen=True)
        # A table sees one word, so every record must agree in the words before it. A sample
        # cannot promise that.
        if table and table.word == 0 and self._crowded_share(table, sample, count) <= 1 / 2:
            return table
        return self._bounds(sample, count)

    def _crowded_share(self, table: Splitter, sample: memoryview, count: int) -> float:
        """The share of the records that the table would leave to be split, and so held, again."""
        scratch = Scratch()
        starts = record_ops.partition(table, sample, scratch.take(sample.nbytes), scratch)
        lengths = (end - start for start, end in pairwise(as_items(memoryview(starts), 4)))
        # With more records than the most buckets can take, no splitter does better than even.
        most = max(self._sizes.largest_bucket, 2 * count // _MOST_BUCKETS)
        weight = min(self._step(count), count / len(sample))
        return sum(length for length in lengths if length * weight > most) / len(sample)

    def _bounds(self, sample: memoryview, count: int) -> Bounds:
        """Quantiles of whole keys. Unlike a table's even cells, no outlier makes them coarse."""
        keys, buckets, scratch = self._keys, self._bucket_count(count), Scratch()
        rows = scratch.take_rows(len(sample), keys.words)
        batch_ops.copy(sample, rows)
        rows, _ = record_ops.sort(keys.plain()._replace(dtype=PATTERN), rows, scratch)
        shifts, unit = range(64 * keys.words - 64, -1, -64), 1 << self._least_shifts[-1]
        picks = [
            sum(rows[at, word] << shift for word, shift in enumerate(shifts)) // unit * unit
            for at in ((len(rows) - 1) * step // buckets for step in range(buckets + 1))
        ]
        # A heavy key gets a bucket of its own, which needs no further split.
        heavy = [a + after for a, b in pairwise(picks) if a == b for after in (0, unit)]
        bounds = sorted({*picks[1:-1], *heavy} - {1 << 64 * keys.words})
        words = (bound >> shift & 2**64 - 1 for bound in bounds for shift in shifts)
        return Bounds(keys.words, array("Q", words))

    def _table(
        self, sample: memoryview, extremes: memoryview, count: int, may_widen: bool = False
    ) -> Splitter | None:
        """Split on the first key word in which the `extremes` differ, if there is one."""
        for word, least_shift in enumerate(self._least_shifts):
            least, greatest = record_ops.extremes(_whole_word(word), extremes)
            low = least >> least_shift << least_shift
            extent = greatest - low
            if extent >> least_shift:
                break
        else:
            return None
        if may_widen and extent >> 63:  # The cells are no coarser, and no key can miss them.
            low, extent = 0, 2**64 - 1
        buckets = self._bucket_count(count)
        cell_bits = min(64 * buckets, _MOST_CELLS - 1).bit_length()
        shift = max(extent.bit_length() - cell_bits, least_shift)
        splitter = Splitter(word, low, shift, array("H", [0]) * ((extent >> shift) + 1))
        record_ops.balance(splitter, sample, buckets)
        return splitter

    def _scatter(
        self, splitter: Splitter | Bounds, groups: Sequence[Unpacked | Slices]
    ) -> Iterator[tuple[Block, bytearray]]:
        task = partial(_scatter_run, splitter, self._job.store, self._shelf)
        for block, starts, rounded in self._job.run(
            "partitioning", task, groups, lambda group: group.length
        ):
            self.rounded += rounded
            yield block, starts

    def _refined(self, placed: Sequence[tuple[Block, bytearray]]) -> Iterator[Slices]:
        placed = [(block, starts) for block, starts in placed if any(starts[-4:])]
        if not placed:
            return
        blocks, starts = zip(*placed, strict=True)
        runs = Runs(blocks, starts, self._keys.stride)
        joins = runs.in_memory and self._sizes.compartment < self._sizes.bucket
        for bucket in _joined_neighbours(runs, self._sizes.bucket if joins else 0):
            if bucket.length > self._sizes.largest_bucket:
                yield from self._split_again(bucket)
            else:
                yield bucket

    def _split_again(self, bucket: Slices) -> Iterator[Slices]:
        portions = bucket.portions(self._sizes.run)
        task = partial(_survey_portion, self._keys.words, self._step(bucket.length))
        samples, extremes = map(self._joined, zip(*self._job.map(task, portions), strict=True))
        table = self._table(samples, extremes, bucket.length)
        if table is None:
            yield bucket
            return
        # Every split holds its records once more, so this one should be the last.
        is_crowded = self._crowded_share(table, samples, bucket.length) > 0
        splitter = self._bounds(samples, bucket.length) if is_crowded else table
        yield from self._refined(list(self._scatter(splitter, portions)))


def _joined_neighbours(runs: Runs, most: int) -> list[Slices]:
    """The runs' buckets that have records, joined as far as `most` allows: tasks are not free."""
    buckets: list[Slices] = []
    for at, length in enumerate(runs.bucket_lengths()):
        if length and buckets and (joined := buckets[-1].length + length) <= most:
            first = buckets[-1].bucket
            buckets[-1] = Slices(runs, first, 0, len(runs.blocks), joined, at + 1 - first)
        elif length:
            buckets.append(Slices(runs, at, 0, len(runs.blocks), length))
    return buckets


def _whole_word(word: int) -> Field:
    return Field(word, 0, 2**64 - 1)


def _sample_chunks(
    step: int, item: tuple[Sequence[Chunk], Sequence[Packer]], scratch: Scratch
) -> bytes:
    chunks, packers = item
    picked = []
    for chunk in chunks:
        with scratch.frame():
            picked.append(join([chunk.load(scratch, slice(None, None, step))]))
    batch = join(picked)
    samples = []
    for packer in packers:
        records = scratch.take_rows(batch.length, packer.keys.stride)
        samples.append(records[: packer.pack(batch, records, scratch)[0]].tobytes())
    return b"".join(samples)


def _survey_portion(
    words: int, step: int, portion: Slices, scratch: Scratch
) -> tuple[bytes, bytes]:
    """A sample of the keys, and the least and greatest of each word."""
    records = portion.load(scratch)
    rows: list[Any] = records[::step].tolist()
    sample = array("Q", chain.from_iterable(record[:words] for record in rows))
    least, greatest = zip(
        *(record_ops.extremes(_whole_word(word), records) for word in range(words)), strict=True
    )
    return sample.tobytes(), array("Q", least + greatest).tobytes()


def _scatter_run(
    splitter: Splitter | Bounds,
    store: Store,
    shelf: str,
    group: Unpacked | Slices,
    scratch: Scratch,
) -> tuple[Block, bytearray, int]:
    records, rounded = (
        group.load_counting(scratch) if isinstance(group, Unpacked) else (group.load(scratch), 0)
    )
    starts = []

    def fill(room: memoryview) -> None:
        starts.append(record_ops.partition(splitter, records, room, scratch))

    return store.keep(shelf, records.nbytes, fill, scratch), starts[0], rounded
