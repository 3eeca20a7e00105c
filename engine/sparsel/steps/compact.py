"""Removing the slices that have no entry."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial

from sparsel.entries import remap, transforms
from sparsel.entries.chunks import Entries, Part, length_of
from sparsel.model.dtypes import PATTERN
from sparsel.model.errors import DataError
from sparsel.model.labels import Origin
from sparsel.model.shapes import Outline
from sparsel.native.buffers import Scratch, allocate, as_bytes, as_items
from sparsel.native.marks import mark, number_marks
from sparsel.native.nodes import copy_indices
from sparsel.pipeline.comparison import by_rows
from sparsel.pipeline.conversion import drop_zeros
from sparsel.pipeline.shortcuts.renumbering import Renumbering, renumbered
from sparsel.pipeline.source import Operands, Source
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job
from sparsel.steps.base import Step
from sparsel.streams.drafts import make_folder

Maps = Sequence["array[int]"]  # For each dimension, the old coordinate of each new one.


_MARK_BYTES = 13  # For each slice: its mark, its new number, and its place in the map.
_SLICES_PER_ENTRY = 16  # Past this, sorting the entries is less work than passing over the slices.


class Compact(Step):
    suits_cluster = False  # Every task would need the maps.

    def __init__(
        self,
        target: Target,
        on_maps: Callable[[Maps, Job], object] | None = None,
        folder: str | None = None,
    ) -> None:
        """`on_maps` is given the maps. If it writes them, `folder` is where."""
        self.target, self.on_maps, self.folder = target, on_maps, folder

    def prepare(self, job: Job) -> None:
        if self.folder is not None:
            make_folder(self.folder, job)

    def outline(self, before: Outline) -> Outline:
        if not before.rank:
            raise DataError("a scalar has no slices to remove")
        return before._replace(shape=None)

    def run(self, source: Source, job: Job) -> Source:
        self.outline(source.entries.outline)
        if self.target.zeros == "drop":
            source = drop_zeros(source, self.target, job)
        entries = transforms.with_zeros(source.entries, self.target.zeros)
        marks, maps, changes = _marks(entries, job), [], {}
        has_tables = len(marks) == len(entries.shape)
        for dimension in range(len(entries.shape)):
            if dimension in marks:
                used, numbers = number_marks(marks.pop(dimension))
                change = partial(remap.look_up, dimension=dimension, numbers=numbers)
            else:
                used, numbers = _used_by_sorting(entries, dimension, job), array("Q")
                change = partial(remap.renumber, dimension=dimension, used=used)
            maps.append(used)
            if len(used) < entries.shape[dimension]:
                shape = (*entries.shape[:dimension], len(used), *entries.shape[dimension + 1 :])
                entries = entries.remapped(change, shape, entries.order)
                table = as_items(as_bytes(memoryview(numbers)), 4)
                changes[dimension] = Renumbering(memoryview(used), table)
        if self.on_maps:
            self.on_maps(maps, job)
        origins = [
            Origin(at, memoryview(used) if at in changes else None) for at, used in enumerate(maps)
        ]
        compacted = source.moved(entries, origins, job)
        if changes and has_tables and source.operands and len(source.operands.inputs) == 1:
            storage = renumbered(source.operands.inputs[0], changes, job)
            return compacted._replace(operands=Operands((storage,)) if storage else None)
        return compacted


def _marks(entries: Entries, job: Job) -> dict[int, memoryview]:
    """For each dimension that is small enough, which slices have an entry: all in one pass."""
    most = min(_SLICES_PER_ENTRY * sum(map(length_of, entries.parts)), 2**32 - 1)
    marks = {}
    for dimension, size in enumerate(entries.shape if job.tuning.fast_paths else ()):
        if size <= most and job.has_room(_MARK_BYTES * size):
            job.charge(_MARK_BYTES * size)
            marks[dimension] = allocate(size)

    def mark_part(part: Part, scratch: Scratch) -> None:
        columns = part._replace(recipe=part.recipe._replace(casts=())).load(scratch).columns
        for dimension, own in marks.items():
            mark(columns[dimension], own)

    list(job.run("counting", mark_part, entries.parts if marks else [], length_of))
    return marks


def _used_by_sorting(entries: Entries, dimension: int, job: Job) -> "array[int]":
    found = by_rows(transforms.cast(transforms.project(entries, [dimension]), PATTERN), job)
    job.hold(8 * found.length, f"the map of dimension {dimension}", "raise --memory")
    table, done = array("Q", [0]) * found.length, 0
    for piece in found.pieces:
        (column,) = piece.load(Scratch()).columns
        copy_indices(column, 0, memoryview(table)[done : done + piece.length])
        done += piece.length
    found.discard(job)
    return table
