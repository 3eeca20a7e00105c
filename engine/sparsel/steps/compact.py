"""Removing the slices that have no entry."""

from array import array
from collections.abc import Callable, Sequence

import numpy as np

from sparsel.entries import remap, transforms
from sparsel.entries.chunks import Entries
from sparsel.model.dtypes import PATTERN
from sparsel.model.errors import DataError
from sparsel.model.shapes import Outline
from sparsel.native.buffers import Scratch
from sparsel.pipeline.comparison import by_rows
from sparsel.pipeline.conversion import drop_zeros
from sparsel.pipeline.source import Source
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job
from sparsel.steps.base import Step
from sparsel.streams.drafts import make_folder

Maps = Sequence["array[int]"]  # For each dimension, the old coordinate of each new one.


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
        maps = [_used(entries, dimension, job) for dimension in range(len(entries.shape))]
        for dimension, table in enumerate(maps):
            entries = _renumbered(entries, dimension, table)
        if self.on_maps:
            self.on_maps(maps, job)
        return source.changed(entries)


def _used(entries: Entries, dimension: int, job: Job) -> "array[int]":
    found = by_rows(transforms.cast(transforms.project(entries, [dimension]), PATTERN), job)
    job.hold(8 * found.length, f"the map of dimension {dimension}", "raise --memory")
    table, done = array("Q", [0]) * found.length, 0
    for piece in found.pieces:
        (column,) = piece.load(Scratch()).columns
        np.frombuffer(table, np.uint64)[done : done + piece.length] = column
        done += piece.length
    found.discard(job)
    return table


def _renumbered(entries: Entries, dimension: int, table: "array[int]") -> Entries:
    shape = (*entries.shape[:dimension], len(table), *entries.shape[dimension + 1 :])
    return entries.remapped(
        lambda program: remap.renumber(program, dimension, table), shape, entries.order
    )
