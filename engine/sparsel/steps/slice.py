"""Indexing as NumPy does, with integers, slices and an ellipsis."""

from collections.abc import Iterable
from types import EllipsisType

from sparsel.entries import remap
from sparsel.entries.chunks import Entries
from sparsel.entries.storage import Storage, Walk
from sparsel.entries.transforms import project
from sparsel.model.errors import DataError, UsageError
from sparsel.model.labels import Origin
from sparsel.model.shapes import Shape, integers
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.steps.base import Step

Index = int | slice | EllipsisType


class Slice(Step):
    selects = drops_dimensions = True

    def __init__(self, indices: Index | Iterable[Index]) -> None:
        self.indices = tuple(indices) if isinstance(indices, Iterable) else (indices,)

    def rank(self, rank: int) -> int:
        return sum(isinstance(index, slice) for index in self._for_each_dimension(rank))

    def origins(self, before: Shape, after: Shape) -> list[Origin]:
        return [
            Origin(at, _range_of(index, at, before[at]))
            for at, index in enumerate(self._for_each_dimension(len(before)))
            if isinstance(index, slice)
        ]

    def apply(self, entries: Entries) -> Entries:
        indices = self._for_each_dimension(len(entries.shape))
        for dimension, index in enumerate(indices):
            kept_range = _range_of(index, dimension, entries.shape[dimension])
            entries = _restricted(entries, dimension, kept_range)
        kept = [at for at, index in enumerate(indices) if isinstance(index, slice)]
        order = entries.order and tuple(kept.index(at) for at in entries.order if at in kept)
        return project(entries, kept)._replace(order=order)

    def run(self, source: Source, job: Job) -> Source:
        sliced = super().run(source, job)
        if not (source.operands and len(source.operands.inputs) == 1 and job.tuning.fast_paths):
            return sliced
        leaves = self._leaves(source.operands.inputs[0])
        if leaves is None:
            return sliced
        (feed,) = sliced.entries.feeds
        walks = (chunk.within(leaves) for chunk in feed.chunks if isinstance(chunk, Walk))
        feed = feed._replace(chunks=[walk for walk in walks if walk.length])
        return sliced._replace(entries=sliced.entries._replace(feeds=(feed,)))

    def _leaves(self, storage: Storage) -> range | None:
        """Stored arrays are in order, so a slice of the first level is one run of the values."""
        shape, levels = storage.layout.shape, storage.layout.encoding.levels
        if not (levels and storage.strict and levels[0].axis.operator in ("", "floordiv")):
            return None
        dimension, _, block = levels[0].axis
        kept = _range_of(
            self._for_each_dimension(len(shape))[dimension], dimension, shape[dimension]
        )
        if not kept:
            return range(0)
        least, greatest = sorted((kept[0], kept[-1]))
        return storage.leaves_within(least // (block or 1), greatest // (block or 1))

    def _for_each_dimension(self, rank: int) -> list[Index]:
        indices = list(self.indices)
        for at in [at for at, index in enumerate(indices) if index is ...][:1]:
            indices[at : at + 1] = [slice(None)] * (rank - len(indices) + 1)
        if len(indices) > rank:
            raise DataError(f"{len(indices)} indices were given, but the tensor has rank {rank}")
        return indices + [slice(None)] * (rank - len(indices))


def _range_of(index: Index, dimension: int, size: int) -> range:
    if isinstance(index, slice):
        integers(
            "a slice", (part for part in (index.start, index.stop, index.step) if part is not None)
        )
        if index.step == 0:
            raise UsageError("the step of a slice cannot be 0")
        return range(size)[index]
    if index is ...:
        raise UsageError("the indices may hold ... only once")
    (index,) = integers("an index", [index])
    if not -size <= index < size:
        raise DataError(
            f"index {index} is outside dimension {dimension}, of size {size}",
            hint="indices count from 0",
        )
    return range(index % size, index % size + 1)


def _restricted(entries: Entries, dimension: int, kept: range) -> Entries:
    if kept == range(entries.shape[dimension]):
        return entries
    length = (kept[-1] - kept[0]) // kept.step + 1 if kept else 0  # len() stops at 2^63 - 1.
    shape = (*entries.shape[:dimension], length, *entries.shape[dimension + 1 :])
    order = entries.order if kept.step > 0 else None
    return entries.remapped(
        lambda program: remap.restrict(program, dimension, kept, length), shape, order
    )
