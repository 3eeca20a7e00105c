"""A finished tensor, whether stored already or still in sorted pieces: what a writer is given."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from sparsel import transforms
from sparsel.assembly import Assembly, assembly_tasks
from sparsel.buffers import Items, Scratch, allocate_array
from sparsel.dtypes import Array
from sparsel.entries import Entries, spans
from sparsel.job import Job
from sparsel.layout import Layout
from sparsel.sorting import Sorted
from sparsel.storage import Storage

_WINDOW_BYTES = 32 * 2**20


class ArrayTask(Protocol):
    @property
    def nbytes(self) -> int: ...

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        """Return windows of arrays by name, each with the index of its first item."""


class Result(Protocol):
    @property
    def layout(self) -> Layout: ...

    def entries(self, job: Job) -> Entries:
        """The entries in storage order. Fill is left out, unless the user asked to keep it."""

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        """Tasks whose windows, taken in order, make up every array."""

    def storage(self, job: Job) -> Storage:
        """The whole arrays, in memory or mapped."""


class _Copy(NamedTuple):
    storage: Storage
    name: str
    window: range

    @property
    def nbytes(self) -> int:
        return len(self.window) * self.storage.arrays[self.name].itemsize

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        self.storage.unload()
        items = self.storage.arrays[self.name][self.window.start : self.window.stop]
        return {self.name: (self.window.start, items)}


class Stored(NamedTuple):
    held: Storage

    @property
    def layout(self) -> Layout:
        return self.held.layout

    def entries(self, job: Job) -> Entries:
        return self.held.entries(job)

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        step = 4 * job.chunk_entries(1)
        return [
            _Copy(self.held, spec.name, window)
            for spec in self.layout.arrays
            for window in spans(spec.length, step)
        ]

    def storage(self, job: Job) -> Storage:
        return self.held


class Unassembled(NamedTuple):
    sorted: Sorted
    layout: Layout
    lists_fill: bool

    def entries(self, job: Job) -> Entries:
        if self.lists_fill and self.layout.encoding.has_fill:
            return transforms.with_zeros(self.storage(job).entries(job), "keep")
        return self.sorted.entries()

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        return assembly_tasks(
            self.sorted, self.layout, min(job.work_bytes // 2, _WINDOW_BYTES), job
        )

    def storage(self, job: Job) -> Storage:
        job.require(self.layout.nbytes, "the whole tensor")
        arrays = {spec.name: allocate_array(spec.length, spec.item) for spec in self.layout.arrays}
        tasks = assembly_tasks(self.sorted, self.layout, 4 * _WINDOW_BYTES, job)
        list(
            job.run(
                "assembling",
                partial(_fill, arrays),
                tasks,
                lambda task: task.nbytes,
                "bytes",
                here=True,
            )
        )
        return Storage(self.layout, arrays, self.sorted.distinct)


def _fill(arrays: dict[str, Array], task: Assembly, scratch: Scratch) -> None:
    task.fill(arrays, scratch)
