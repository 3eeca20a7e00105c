"""Removing a tensor's empty slices."""

import os
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sparsel.api.plan import Plan, open_source
from sparsel.api.tensor import Tensor
from sparsel.encodings.encoding import Encoding
from sparsel.encodings.names import coo_letters
from sparsel.entries import paging, remap, transforms
from sparsel.entries.chunks import Entries, held_entries
from sparsel.formats.files import StrPath
from sparsel.formats.text.writing import write_lines
from sparsel.model.dtypes import PATTERN, Array
from sparsel.model.errors import DataError
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.pipeline.assembly import plan_layout
from sparsel.pipeline.comparison import by_rows
from sparsel.pipeline.conversion import Source, Target, drop_zeros
from sparsel.pipeline.result import Unassembled
from sparsel.pipeline.sorting import sort
from sparsel.runtime.job import Job
from sparsel.streams.drafts import commit_together, make_folder
from sparsel.streams.outputs import open_output


class Compacted(NamedTuple):
    """A tensor without its empty slices. It has its own copy, on disk if the budget is small."""

    plan: Plan
    maps: Sequence[Array]  # For each dimension, the old coordinate of each new one.

    def map_paths(self, folder: StrPath) -> list[str]:
        return [os.path.join(folder, f"dimension_{at}.map") for at in range(len(self.maps))]

    def write_maps(self, folder: StrPath) -> list[str]:
        """Write `dimension_<d>.map` files. Line k has the old index of new index k, both from 1."""
        with self.writing_maps(folder) as paths:
            return paths

    @contextmanager
    def writing_maps(self, folder: StrPath) -> Iterator[list[str]]:
        """Draft the maps now. They take their places with what the block writes, or not at all."""
        paths = self.map_paths(folder)
        with commit_together(), Job() as job:
            job.charge(sum(used.nbytes for used in self.maps))
            make_folder(os.fspath(folder), job)
            outputs = [open_output(path, job) for path in paths]
            for output, used in zip(outputs, self.maps, strict=True):
                batch = Batch(len(used), [used], np.empty(0, np.uint8), PATTERN)
                with output.blamed():
                    write_lines(held_entries(batch, (2**63,), job), 1, output, job)
                    output.finish()
                    output.commit()
            yield paths


def compact(
    source: StrPath | Tensor | Plan,
    *,
    dtype: Any = None,
    zeros: str = "auto",
    duplicates: str | None = None,
) -> Compacted:
    """Remove every slice that has no entry.

    With `zeros="drop"`, a slice of zeros has none, once `duplicates` has merged its entries.
    """
    target = Target.checked(dtype=dtype, zeros=zeros, duplicates=duplicates)
    with Job() as job:
        opened = open_source(source, job, target.dtype)
        if target.zeros == "drop":
            opened = drop_zeros(opened, target, job)
        entries = transforms.with_zeros(opened.entries, target.zeros)
        if not entries.shape:
            raise DataError("a scalar has no slices to remove")
        tables = [_used(entries, dimension, job) for dimension in range(len(entries.shape))]
        for dimension, table in enumerate(tables):
            entries = _renumbered(entries, dimension, table)
        # Duplicates stay, in order, for the result's policy.
        coo = Encoding.parse(coo_letters(len(entries.shape), vector="u"))
        listed = sort(entries, coo, job, "keep", release=True)
        storage = Unassembled(listed, plan_layout(listed, job), lists_fill=False).paged(job)
    subject = job.subject
    labels = opened._replace(entries=Entries((), PATTERN, ()), storage=None, find_duplicates=None)
    maps = [np.frombuffer(table, np.int64) for table in tables]
    arrays = [*maps, *storage.arrays.values()]
    held = sum(items.nbytes for items in arrays if not paging.is_paged(items))

    def opener(job: Job, _: object) -> Source:
        job.charge(held)
        job.subject = subject
        return labels.changed(storage.entries(job))

    return Compacted(Plan(opener, on_disk=False), maps)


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
