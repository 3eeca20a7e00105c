"""Compares two tensors whose entries ascend in the same order, in parallel and where they lie."""

from bisect import bisect_right
from functools import partial
from itertools import accumulate, pairwise

from sparsel.analysis.ordered import Index, Merged, Place, between, order_of
from sparsel.entries.chunks import Entries, Part, length_of
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import PATTERN
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.native.checks import compare_batches, number_at, same_bytes
from sparsel.pipeline.comparison import Difference, Differences
from sparsel.runtime.job import Job

MOST_LISTED = 256  # Every stretch lists this many differences, of which few may be kept.


class _Stretch(NamedTuple):
    """Coordinates from `start` to `stop`, for which each side has one part at most."""

    parts: tuple[Part | None, ...]
    start: Place
    stop: Place | None

    @property
    def length(self) -> int:
        return sum(part.length for part in self.parts if part)


def compare_in_place(
    a: Entries, b: Entries, job: Job, rtol: float = 0, atol: float = 0, room: int = 0
) -> Differences:
    """As `compare`. Whatever the order, the differences are listed by rows."""
    stretches = _stretches(Index.of(a, job), Index.of(b, job))
    return _compare(stretches, order_of(a), job, rtol, atol, room)


def compare_twins(
    a: Merged, b: Merged, job: Job, rtol: float, atol: float, room: int
) -> Differences | None:
    """As `compare_in_place`, for storages with the same index arrays; else None.

    Parts whose values have the same bytes then need no coordinates at all.
    """
    left, right, parts = a.storage, b.storage, (a.entries.parts, b.entries.parts)
    if not (left and right and left.layout == right.layout):
        return None
    lengths = list(map(length_of, parts[0]))
    if lengths != list(map(length_of, parts[1])) or not _same_indices(left, right, job):
        return None
    if left.layout.dtype is PATTERN:
        return Differences(0, [], None, 0)
    pieces = [("values", range(*ends)) for ends in pairwise(accumulate(lengths, initial=0))]
    same = job.run("comparing", partial(_same_items, left, right), pieces, lambda it: len(it[1]))
    stretches = [
        _Stretch((one, other), (), None)
        for one, other, is_same in zip(*parts, same, strict=True)
        if not is_same
    ]
    return _compare(stretches, order_of(a.entries), job, rtol, atol, room)


def _compare(
    stretches: list[_Stretch], order: tuple[int, ...], job: Job, rtol: float, atol: float, room: int
) -> Differences:
    task = partial(_compare_stretch, order, rtol, atol, room)
    found = Differences(0, [], None, 0)
    for more in job.run("comparing", task, stretches, lambda stretch: stretch.length):
        if more.largest:
            first = sorted(found.first + more.first, key=lambda each: each.coordinates)[:room]
            best = min(found, more, key=_precedence) if found.largest else more
            found = best._replace(total=found.total + more.total, first=first)
    return found


def _precedence(found: Differences) -> tuple[float, tuple[int, ...]]:
    assert found.largest
    return -found.largest_gap, found.largest.coordinates


def _same_indices(a: Storage, b: Storage, job: Job) -> bool:
    pieces = [
        (spec.name, span)
        for spec in a.layout.arrays
        if spec.level is not None
        for span in spans(spec.length, 4 * job.chunk_entries(1))
    ]
    return all(job.map(partial(_same_items, a, b), pieces))


def _same_items(a: Storage, b: Storage, piece: tuple[str, range], scratch: Scratch) -> bool:
    name, span = piece
    a.unload()
    b.unload()
    return same_bytes(*(side.items[name][span.start : span.stop] for side in (a, b)))


def _stretches(*sides: Index) -> list[_Stretch]:
    def part_at(side: Index, start: Place) -> Part | None:
        after = bisect_right(side.starts, start)
        return side.parts[after - 1] if after else None

    starts = sorted({start for side in sides for start in side.starts})
    return [
        _Stretch(tuple(part_at(side, start) for side in sides), start, stop)
        for start, stop in zip(starts, [*starts[1:], None], strict=False)
    ]


def _compare_stretch(
    order: tuple[int, ...], rtol: float, atol: float, room: int, stretch: _Stretch, scratch: Scratch
) -> Differences:
    nothing = Batch(0, [memoryview(b"")] * len(order), memoryview(b""), PATTERN)
    a, b = (
        between(part.load(scratch), order, stretch.start, stretch.stop) if part else nothing
        for part in stretch.parts
    )
    found = compare_batches(a, b, order, rtol, atol, room)
    first = [_difference(a, b, *pair) for pair in found.first]
    largest = _difference(a, b, *found.largest) if found.differences else None
    return Differences(found.differences, first, largest, found.largest_gap)


def _difference(a: Batch, b: Batch, in_a: int, in_b: int) -> Difference:
    return Difference(
        b.coordinates(in_b) if in_a < 0 else a.coordinates(in_a),
        0 if in_a < 0 else number_at(a, in_a),
        0 if in_b < 0 else number_at(b, in_b),
    )
