"""Compares two tensors as mathematics: a stored zero equals an absent one, and NaN equals NaN."""

from collections.abc import Iterator

from sparsel.encodings.encoding import Encoding
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries
from sparsel.model.tuples import NamedTuple
from sparsel.native import record_ops
from sparsel.native.buffers import Scratch
from sparsel.native.checks import Cursor, compare_records, number_at
from sparsel.pipeline.sorting import Sorted, sort
from sparsel.runtime.job import Job


class Difference(NamedTuple):
    """Two values at the same coordinates. An absent one is 0."""

    coordinates: tuple[int, ...]
    a: int | float | complex
    b: int | float | complex


class Differences(NamedTuple):
    total: int
    first: list[Difference]
    largest: Difference | None
    largest_gap: float


def by_rows(entries: Entries, job: Job, release: bool = False) -> Sorted:
    """Sort as `compare` needs: in the order of the dimensions, with duplicates summed."""
    return sort(entries, Encoding.parse("coo", len(entries.shape)), job, release=release)


def compare(
    a: Sorted,
    b: Sorted,
    job: Job,
    rtol: float = 0,
    atol: float = 0,
    room: int = 0,
    symmetry: str | None = None,
) -> Differences:
    """Keep the first `room` differences. With `symmetry`, mirror `b` and stop at the first."""
    streams = [_cursors(side) for side in (a, b)]
    cursors = [next(stream) for stream in streams]
    found, done = Differences(0, [], None, 0), 0
    while True:
        step = compare_records(
            cursors[0], cursors[1], rtol, atol, symmetry, room - len(found.first)
        )
        found.first.extend(_difference(cursors, pair) for pair in step.first)
        if step.differences and (found.largest is None or step.largest_gap > found.largest_gap):
            found = found._replace(
                largest=_difference(cursors, step.largest), largest_gap=step.largest_gap
            )
        found = found._replace(total=found.total + step.differences)
        spent = [
            side
            for side, cursor in enumerate(cursors)
            if cursor.at == len(cursor.records) and not cursor.last
        ]
        if not spent or (symmetry and found.total):
            return found
        for side in spent:
            done += cursors[side].at
            cursors[side] = next(streams[side])
        job.report("comparing", done, a.length + b.length)


def _cursors(side: Sorted) -> Iterator[Cursor]:
    scratch = Scratch()
    for piece in side.pieces:
        scratch.reset()
        yield Cursor(side.keys, piece.plain_records(scratch), last=False)
    yield Cursor(side.keys, scratch.take_rows(0, side.keys.stride), last=True)


def _difference(cursors: list[Cursor], pair: tuple[int, int]) -> Difference:
    values: list[int | float | complex] = [0, 0]
    for side, (cursor, at) in enumerate(zip(cursors, pair, strict=True)):
        if at >= 0:
            record = cursor.records[at : at + 1]
            batch = record_ops.unpack(cursor.keys, record, Scratch())
            coordinates, values[side] = batch.coordinates(0), number_at(batch, 0)
    return Difference(coordinates, *values)


class SymmetryTest:
    """Tests a square matrix, sorted `by_rows`, against its transpose."""

    def __init__(self, matrix: Sorted, job: Job) -> None:
        self._matrix, self._job = matrix, job
        self._transpose = by_rows(transforms.reverse(matrix.entries()), job)

    def counterexample(self, symmetry: str) -> Difference | None:
        """The first entry that is not the mirror of its opposite, with both values as stored."""
        found = compare(self._matrix, self._transpose, self._job, room=1, symmetry=symmetry)
        return found.first[0] if found.first else None

    def discard(self) -> None:
        self._transpose.discard(self._job)
