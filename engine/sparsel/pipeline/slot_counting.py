"""How many children the parents have, counted in sorted pieces before anything is assembled."""

from collections.abc import Iterator, Sequence
from functools import partial

from sparsel.model.keys import Key
from sparsel.model.tuples import NamedTuple
from sparsel.native import record_ops
from sparsel.native.buffers import Scratch
from sparsel.native.slots import FibreLengths, measure_fibres
from sparsel.pipeline.sorting import Piece, Sorted
from sparsel.runtime.job import Job


class Fibre(NamedTuple):
    parent: tuple[int, ...]  # Its coordinate in each level above.
    children: int


class FibreSurvey(NamedTuple):
    longest: int
    offender: Fibre | None  # The first parent with too many children.
    greatest: list[tuple[int, int]]  # Each watched level, with its greatest coordinate.


class _Measured(NamedTuple):
    lengths: FibreLengths
    offender: Key
    greatest: list[int]


def survey_fibres(
    sorted_: Sorted, depth: int, most: int | None, watched: Sequence[int], job: Job
) -> FibreSurvey:
    """Measure a level in which a parent may have `most` children."""
    limit = 2**63 if most is None else most
    task = partial(_measure, depth, limit, watched)
    measured = list(job.run("counting", task, sorted_.pieces, lambda piece: piece.length))
    fibres = list(_joined(sorted_, measured, depth))
    inner = (each.lengths.longest for each in measured)
    return FibreSurvey(
        max((*inner, *(fibre.children for fibre in fibres)), default=0),
        next((fibre for fibre in fibres if fibre.children > limit), None),
        [
            (level, max(each.greatest[at] for each in measured))
            for at, level in enumerate(watched if measured else ())
        ],
    )


def _measure(
    depth: int, most: int, watched: Sequence[int], piece: Piece, scratch: Scratch
) -> _Measured:
    keys, records = piece.keys, piece.records.load(scratch)
    lengths = measure_fibres(keys, records, depth, most)
    greatest = [record_ops.extremes(keys.fields[level], records)[1] for level in watched]
    return _Measured(lengths, keys.key_of(records, lengths.offender), greatest)


def _joined(sorted_: Sorted, measured: list[_Measured], depth: int) -> Iterator[Fibre]:
    """In order: the fibres at the ends of pieces, which may span several, and any offenders."""
    unpack, before, children = sorted_.keys.unpack, None, 0
    for piece, (lengths, offender, _) in zip(sorted_.pieces, measured, strict=True):
        first = unpack(piece.first)
        if before and before[:depth] != first[:depth]:
            yield Fibre(before[:depth], children)
            children = 0
        elif before and before[depth] == first[depth]:
            children -= 1
        if lengths.first:
            yield Fibre(first[:depth], children + lengths.first)
            children = 0
        if lengths.offending:
            yield Fibre(unpack(offender)[:depth], lengths.offending)
        before, children = unpack(piece.last), children + lengths.last
    if before:
        yield Fibre(before[:depth], children)
