"""How many entries the slices of a dimension hold."""

from bisect import bisect_right
from collections import Counter
from functools import partial
from itertools import accumulate

from sparsel.analysis.ordered import PerThread, tables_pay
from sparsel.encodings.level_formats.compressed import Compressed
from sparsel.entries import transforms
from sparsel.entries.chunks import EVERY, Entries, Feed, Recipe
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import PATTERN, U64
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch, allocate
from sparsel.native.counting import allocate_words, count_slices, fibre_lengths, tally_lengths
from sparsel.native.program import Remap
from sparsel.pipeline.comparison import by_rows
from sparsel.pipeline.sorting import Piece
from sparsel.runtime.job import Job


class Bin(NamedTuple):
    """How many slices have from `least` to `greatest` entries."""

    least: int
    greatest: int
    slices: int


class Slices(NamedTuple):
    """Entries per slice of one dimension, over all of its slices, empty ones too."""

    size: int
    empty: int
    least: int
    median: float
    greatest: int
    histogram: list[Bin]  # 0, 1, 2-3, 4-7 and so on, from the least to the greatest.


class SliceTables:
    """A counter for every slice, of each dimension for which that is cheaper than a sort."""

    def __init__(self, entries: Entries, job: Job) -> None:
        self._job = job
        self._wide: dict[int, memoryview] = {}
        self._refunds = []
        length = sum(part.length for part in entries.parts)
        for dimension, size in enumerate(entries.shape):
            if tables_pay(needed := size * (8 + job.threads), length, job):
                self._refunds.append(job.charge(needed))
                self._wide[dimension] = allocate_words(size)
        wide = self._wide
        self._narrow = PerThread(lambda: {at: allocate(len(wide[at])) for at in wide})

    def add(self, batch: Batch) -> None:
        for dimension, narrow in self._narrow.mine().items():
            count_slices(batch.columns[dimension], narrow, self._wide[dimension])

    def finish(self) -> dict[int, Slices]:
        """Describe the dimensions that were counted, and give the memory back."""
        found = {dimension: self._described(dimension) for dimension in self._wide}
        for tables in (self._wide, *self._narrow.all()):
            tables.clear()
        for refund in self._refunds:
            refund()
        return found

    def _described(self, dimension: int) -> Slices:
        size, slices_with = len(self._wide[dimension]), Counter[int]()
        pieces = list(spans(size, self._job.chunk_entries(1)))
        for tally in self._job.map(partial(self._tally, dimension), pieces):
            slices_with.update(tally)
        return _described(size, slices_with)

    def _tally(self, dimension: int, slices: range, scratch: Scratch) -> Counter[int]:
        which = slice(slices.start, slices.stop)
        narrow = [tables[dimension][which] for tables in self._narrow.all()]
        return tally_lengths(self._wide[dimension][which], narrow, scratch)


class Fibres(NamedTuple):
    """A matrix whose inner level is compressed, such as CSR. Its positions give the outer slices,
    so nobody need spell out each entry's outer coordinate."""

    storage: Storage

    @classmethod
    def of(cls, storage: Storage | None) -> "Fibres | None":
        levels = storage.layout.encoding.levels if storage else ()
        suits = (
            len(levels) == 2
            and all(level.unique and not level.axis.operator for level in levels)
            and levels[1].traits.name == Compressed.name
        )
        return cls(storage) if storage and suits else None

    @property
    def has_every_fibre(self) -> bool:
        layout = self.storage.layout
        return layout.nodes[0] == layout.level_sizes[0]

    def leaves(self, job: Job) -> Entries:
        """The entries with only their inner coordinates."""
        layout = self.storage.layout
        chunks = [
            _Leaves(self.storage, span) for span in spans(layout.entries, job.chunk_entries(1))
        ]
        return Entries(layout.level_sizes[1:], layout.dtype, (Feed(chunks, (Recipe(Remap(1)),)),))

    def outer_slices(self, job: Job) -> Slices:
        size, stored = self.storage.layout.level_sizes[0], self.storage.layout.nodes[0]
        slices_with = Counter({0: size - stored})
        for tally in job.map(self._tally, list(spans(stored, job.chunk_entries(1)))):
            slices_with.update(tally)
        return _described(size, slices_with)

    def _tally(self, fibres: range, scratch: Scratch) -> Counter[int]:
        self.storage.unload()
        positions = self.storage.levels[1].positions[fibres.start : fibres.stop + 1]
        return tally_lengths(fibre_lengths(positions, scratch), [], scratch)


class _Leaves(NamedTuple):
    storage: Storage
    leaves: range

    @property
    def length(self) -> int:
        return len(self.leaves)

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        storage, own = self.storage, slice(self.leaves.start, self.leaves.stop)
        storage.unload()
        columns = [storage.levels[-1].coordinates[own]]
        return Batch(self.length, columns, storage.value_items[own], storage.layout.dtype).pick(
            which
        )


def slices_by_sorting(entries: Entries, dimension: int, job: Job) -> Slices:
    """This needs no table as long as the dimension, which may be 2^63."""
    ones = transforms.cast(transforms.cast(transforms.project(entries, [dimension]), PATTERN), U64)
    counts, size = by_rows(ones, job), entries.shape[dimension]
    slices_with = Counter({0: size - counts.length})
    for tally in job.map(_tally_piece, counts.pieces):
        slices_with.update(tally)
    counts.discard(job)
    return _described(size, slices_with)


def _tally_piece(piece: Piece, scratch: Scratch) -> Counter[int]:
    return tally_lengths(piece.load(scratch).values, [], scratch)


def _described(size: int, slices_with: Counter[int]) -> Slices:
    lengths = sorted(+slices_with) or [0]
    below = list(accumulate(slices_with[length] for length in lengths))
    middle = (
        [lengths[bisect_right(below, at)] for at in ((size - 1) // 2, size // 2)] if size else [0]
    )
    bins: Counter[int] = Counter()
    for length in lengths:
        bins[length.bit_length()] += slices_with[length]
    histogram = [
        Bin(2**bits // 2, 2**bits - 1, bins[bits]) for bits in range(min(bins), max(bins) + 1)
    ]
    return Slices(
        size, slices_with[0], lengths[0], sum(middle) / len(middle), lengths[-1], histogram
    )
