"""What a tensor is like: its values, the order of its file, its symmetry and its slices."""

import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sparsel.analysis.reports import Number, json_number
from sparsel.api.plan import Input, Plan, as_plan
from sparsel.api.tensor import Tensor
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part, length_of, python_value
from sparsel.formats.base import Header
from sparsel.formats.reading import reading_options, scanned
from sparsel.model.dtypes import PATTERN, U64, TypeName, ValueType, value_type
from sparsel.model.shapes import Shape
from sparsel.native.batch import Batch, join
from sparsel.native.buffers import Scratch
from sparsel.native.checks import ValueSurvey, find_decreasing, survey_values
from sparsel.pipeline.comparison import SymmetryTest, by_rows
from sparsel.pipeline.conversion import merged_by_rows
from sparsel.pipeline.sorting import Piece, Sorted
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


class Info(NamedTuple):
    """The tensor after mirroring and summing duplicates, without fill."""

    header: Header | None  # None for a tensor or a plan.
    shape: Shape
    dtype: ValueType
    entries: int
    density: float
    least: Number | None  # Ignoring NaN; by modulus, for complex values.
    greatest: Number | None
    zeros: int
    nans: int
    infinities: int
    duplicates: int
    sorted_by: tuple[int, ...] | None  # An order of dimensions in which the entries are listed.
    symmetry: str | None  # As measured. None unless it is a square matrix.
    dimensions: list[Slices]

    def summary(self) -> dict[str, Any]:
        header = self.header.summary() if self.header else {}
        return {
            **{key: header.get(key) for key in ("format", "compression", "encoding")},
            "rank": len(self.shape),
            "shape": list(self.shape),
            "dtype": self.dtype.name,
            "entries": self.entries,
            "density": self.density,
            "min": json_number(self.least),
            "max": json_number(self.greatest),
            **{key: getattr(self, key) for key in ("zeros", "nans", "infinities", "duplicates")},
            "sorted_by": None if self.sorted_by is None else list(self.sorted_by),
            "symmetry": self.symmetry,
            "dimensions": [
                {**each._asdict(), "histogram": [bin_._asdict() for bin_ in each.histogram]}
                for each in self.dimensions
            ],
        }


def info(
    source: Input,
    *,
    format: str | None = None,
    index_base: int | None = None,
    shape: Sequence[int] | None = None,
    dtype: "TypeName | None" = None,
) -> Info:
    """Read a tensor and describe it. The keywords are those of `read`."""
    wanted, header = None if dtype is None else value_type(dtype), None
    with Job() as job:
        if isinstance(source, Tensor | Plan):
            opened = as_plan(source).open(job, wanted).load()
        else:
            options = reading_options(format, index_base, shape)._replace(dtype=wanted)
            with scanned(os.fspath(source), options, job) as found:
                header, opened = found.header, found.load()
        sorted_by = _listed_order(opened.entries, job)
        merged = merged_by_rows(opened, wanted, job, counts_duplicates=True)
        cells = prod(merged.shape)
        return Info(
            header,
            merged.shape,
            merged.keys.dtype,
            merged.length,
            merged.length / cells if cells else 0.0,
            *_survey(merged, job),
            merged.repeats,
            sorted_by,
            _symmetry(merged, job),
            [_slices(merged.entries(), dimension, job) for dimension in range(len(merged.shape))],
        )


def _listed_order(entries: Entries, job: Job) -> tuple[int, ...] | None:
    """A dimension can come next if it never decreases while those before it stay the same."""
    if entries.order is not None:
        return entries.order
    parts = [Part(chunk, feed.recipes[0]) for feed in entries.feeds for chunk in feed.chunks]
    order: list[int] = []
    while remaining := [at for at in range(len(entries.shape)) if at not in order]:
        tied, decreasing, last = sum(1 << at for at in order), 0, None
        for own, ends in job.run("surveying", partial(_decreasing_in, tied), parts, length_of):
            decreasing |= own
            if ends.length:
                decreasing |= (
                    find_decreasing(join([last, ends.pick(slice(1))]), tied) if last else 0
                )
                last = ends.pick(slice(-1, None))
            if all(decreasing >> at & 1 for at in remaining):
                return None
        order += [at for at in remaining if not decreasing >> at & 1]
    return tuple(order)


def _decreasing_in(tied: int, part: Part, scratch: Scratch) -> tuple[int, Batch]:
    """Also returns the first and last entries, which meet the neighbouring parts."""
    batch = part.load(scratch)
    return find_decreasing(batch, tied), join(
        [batch.pick(slice(None, None, max(batch.length - 1, 1)))]
    )


def _survey(merged: Sorted, job: Job) -> tuple[Number | None, Number | None, int, int, int]:
    surveys = list(job.run("surveying", _survey_piece, merged.pieces, length_of))
    extremes = [value for _, values in surveys for value in values]
    key: Any = abs if merged.keys.dtype.kind == "c" else None
    zeros, nans, infinities = (sum(survey[at] for survey, _ in surveys) for at in range(3))
    least, greatest = min(extremes, key=key, default=None), max(extremes, key=key, default=None)
    return least, greatest, zeros, nans, infinities


def _survey_piece(piece: Piece, scratch: Scratch) -> tuple[ValueSurvey, list[Number]]:
    batch = piece.load(scratch)
    survey = survey_values(batch.values, batch.dtype, batch.length)
    return survey, [
        python_value(batch, at) for at in (survey.least, survey.greatest) if at < batch.length
    ]


def _symmetry(merged: Sorted, job: Job) -> str | None:
    if len(merged.shape) != 2 or merged.shape[0] != merged.shape[1]:
        return None
    test = SymmetryTest(merged, job)
    found = next((each for each in transforms.MIRRORED if not test.counterexample(each)), "general")
    test.discard()
    return found


def _slices(entries: Entries, dimension: int, job: Job) -> Slices:
    # Counting by sorting needs no table as long as the dimension, which may be 2^63.
    ones = transforms.cast(transforms.cast(transforms.project(entries, [dimension]), PATTERN), U64)
    counts, size = by_rows(ones, job), entries.shape[dimension]
    slices_with = Counter({0: size - counts.length})
    for tally in job.map(_tally, counts.pieces):
        slices_with.update(tally)
    counts.discard(job)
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


def _tally(piece: Piece, scratch: Scratch) -> dict[int, int]:
    lengths, slices = np.unique(np.asarray(piece.load(scratch).values), return_counts=True)
    return dict(zip(lengths.tolist(), slices.tolist(), strict=True))
