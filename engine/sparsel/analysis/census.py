"""What `advise` must know of a tensor, counted by marks and stamps instead of a sort for each."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod
from typing import Any

from sparsel.analysis.ordered import Index, PerThread, as_stored, between, is_by_rows, tables_pay
from sparsel.analysis.slot_counts import suits_ell
from sparsel.entries.chunks import Entries, Part, length_of
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch, join
from sparsel.native.buffers import Scratch
from sparsel.native.checks import survey_values
from sparsel.native.counting import (
    BLOCK_SIDES,
    STRIP,
    CensusTables,
    Lines,
    Marked,
    allocate_words,
    count_surplus,
    mark_tuples,
    measure_lines,
    words_for,
)
from sparsel.runtime.job import Job

_PARTS_IN_A_BAND = 10  # A part at the edge of a band is loaded twice.
_COPIES_OF_MARKS = 4  # Joining the threads' marks takes this many more.


class Diagonals(NamedTuple):
    total: int
    least: int  # Both are 0 if there is none.
    greatest: int


class Census(NamedTuple):
    """The counts of a matrix."""

    entries: int
    zeros: int
    distinct: Shape  # Rows and columns that hold any entry.
    used: Shape  # The least shape that holds the entries.
    blocks: dict[Shape, int]  # By their height and width.
    surplus: dict[tuple[int, Shape], int]  # Entries past the first so many in blocks of a size.
    diagonals: dict[str, Diagonals]
    slots: dict[str, int] | None = None  # Those of the ELL family, if there was room to count them.

    def transposed(self) -> "Census":
        total, least, greatest = self.diagonals["j - i"]
        return self._replace(
            distinct=self.distinct[::-1],
            used=self.used[::-1],
            blocks={size[::-1]: count for size, count in self.blocks.items()},
            surplus={(slots, size[::-1]): count for (slots, size), count in self.surplus.items()},
            diagonals={**self.diagonals, "j - i": Diagonals(total, -greatest, -least)},
        )


class _Band(NamedTuple):
    """Rows from `start` to `stop`, which share no block with others, and the parts they are in."""

    parts: Sequence[Part]
    start: int
    stop: int

    @property
    def length(self) -> int:
        return sum(part.length for part in self.parts)


class _Counted(NamedTuple):
    entries: int
    zeros: int
    counts: Any


def take_census(entries: Entries, job: Job) -> Census | None:
    """None unless this is a matrix for which tables pay. The order of its entries must be known."""
    if len(entries.shape) != 2:
        return None
    matrix = as_stored(entries)
    words = CensusTables.words(*matrix.shape)
    size = 8 * (job.threads * sum(words.values()) + _COPIES_OF_MARKS * words["diagonals"])
    if not tables_pay(size, length := sum(map(length_of, matrix.parts)), job):
        return None
    # Threads take whole rows, so only a matrix that is stored by columns needs lines for each.
    rows, is_turned = entries.shape[0], not is_by_rows(entries)
    more = Lines.nbytes(rows) * (job.threads if is_turned else 1)
    counts_lines = suits_ell(entries.shape, length) and length < 2**32 and job.has_room(size + more)
    refund = job.charge(size + more * counts_lines)
    shared = Lines(rows, False) if counts_lines and not is_turned else None
    height, width = matrix.shape
    tables = PerThread(
        lambda: CensusTables(height, width, shared or (Lines(rows, True) if counts_lines else None))
    )
    bands = _bands(Index.of(matrix, job), matrix.shape[0])
    counted = list(job.run("counting", partial(_count_band, tables), bands, lambda it: it.length))
    census = _summed(counted, tables.all(), matrix.shape[0])
    if counts_lines:
        lines = {each.lines for each in tables.all() if each.lines}
        census = census._replace(slots=measure_lines(list(lines)))
    refund()
    return census.transposed() if is_turned else census


def _bands(index: Index, height: int) -> list[_Band]:
    rows = [start[0] for start in index.starts]
    starts = sorted({row - row % STRIP for row in rows[::_PARTS_IN_A_BAND]})
    return [
        _Band(
            index.parts[max(bisect_left(rows, start) - 1, 0) : bisect_right(rows, stop - 1)],
            start,
            stop,
        )
        for start, stop in zip(starts, [*starts[1:], height], strict=False)
    ]


def _count_band(tables: PerThread[CensusTables], band: _Band, scratch: Scratch) -> _Counted:
    entries = zeros = 0

    def batches() -> Iterator[Batch]:
        nonlocal entries, zeros
        for part in band.parts:
            scratch.reset()
            batch = between(part.load(scratch), (0,), (band.start,), (band.stop,))
            entries += batch.length
            zeros += survey_values(batch.values, batch.dtype, batch.length).zeros
            yield batch

    counts = tables.mine().count(batches())
    return _Counted(entries, zeros, counts)


def _summed(bands: Sequence[_Counted], tables: Sequence[CensusTables], height: int) -> Census:
    def total(name: str, at: int) -> int:
        return sum(getattr(band.counts, name)[at] for band in bands)

    def marked(name: str) -> Marked:
        return Marked.in_any(each.arrays[name] for each in tables)

    def diagonals(name: str, bias: int) -> Diagonals:
        count, first, last = marked(name)
        return Diagonals(count, first - bias, last - bias) if count else Diagonals(0, 0, 0)

    entries, columns = sum(band.entries for band in bands), marked("columns")
    shared: dict[Shape, int] = {}
    for at, side in enumerate(BLOCK_SIDES):
        shared[side, side] = total("share_square", at)
        shared[side, 1] = total("share_tall", at)
        shared[1, side] = total("share_wide", at)
    surplus = {(1, size): count for size, count in shared.items()}
    for at, (slots, group) in enumerate([(2, 4), (4, 8)]):
        surplus[slots, (group, 1)] = total("crowd_tall", at)
        surplus[slots, (1, group)] = total("crowd_wide", at)
    return Census(
        entries,
        sum(band.zeros for band in bands),
        (sum(band.counts.rows for band in bands), columns.total),
        (max((band.counts.rows_used for band in bands), default=0), columns.last + 1),
        {size: entries - count for size, count in shared.items()},
        surplus,
        {"j - i": diagonals("diagonals", height - 1), "i + j": diagonals("antidiagonals", 0)},
    )


def count_distinct(entries: Entries, job: Job) -> int | None:
    """How many different coordinates there are, by a bit for each; None if that does not pay."""
    words = words_for(prod(entries.shape))
    size = 8 * words * (job.threads + _COPIES_OF_MARKS)
    # Unlike most tables, these are copied to be read, so they pay only when they are smaller.
    if not tables_pay(size, sum(map(length_of, entries.parts)) // 8, job):
        return None
    refund, marks = job.charge(size), PerThread(partial(allocate_words, words))

    def mark(part: Part, scratch: Scratch) -> None:
        mark_tuples(part.load(scratch), entries.shape, marks.mine())

    list(job.run("counting", mark, entries.parts, length_of))
    count = Marked.in_any(marks.all()).total
    refund()
    return count


def count_surpluses(
    entries: Entries, structures: Sequence[tuple[int, int]], job: Job
) -> dict[tuple[int, int], int]:
    """For each (n, m), the entries past the first n in a group of m along the innermost dimension.

    Such entries are neighbours, so one walk finds them, with a look across each seam of the parts.
    """
    reach = max(slots for slots, _ in structures)

    def surpluses(batch: Batch) -> Counter[tuple[int, int]]:
        return Counter({each: count_surplus(batch, *each) for each in structures})

    def count(part: Part, scratch: Scratch) -> tuple[Counter[tuple[int, int]], Batch, Batch]:
        batch = part.load(scratch)
        head, tail = (join([batch.pick(end)]) for end in (slice(reach), slice(-reach, None)))
        return surpluses(batch), head, tail

    total, before = Counter[tuple[int, int]](), None
    for inside, head, tail in job.run("counting", count, as_stored(entries).parts, length_of):
        total += inside
        if before is not None:
            total += surpluses(join([before, head])) - surpluses(before) - surpluses(head)
            tail = join([before, tail]).pick(slice(-reach, None))
        before = tail
    return {each: total[each] for each in structures}
