"""A finished tensor, whether stored already or still in sorted pieces: what a writer is given."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sparsel.encodings.layout import Layout
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array
from sparsel.model.spans import spans
from sparsel.native.buffers import Items, Scratch
from sparsel.pipeline.assembly import Assembly, assembly_tasks
from sparsel.pipeline.sorting import Sorted
from sparsel.runtime.job import Job

if TYPE_CHECKING:
    from sparsel.entries.paging import Draft

_WINDOW_BYTES = 32 * 2**20


class ArrayTask(Protocol):
    @property
    def nbytes(self) -> int: ...

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        """Return windows of arrays by name, each with the index of its first item."""


class Result(Protocol):
    @property
    def layout(self) -> Layout: ...

    @property
    def is_strict(self) -> bool:
        """Whether the entries ascend, without duplicates."""

    def discard(self, job: Job) -> None:
        """Free the disk that it takes, which ends its use."""

    def entries(self, job: Job) -> Entries:
        """The entries in storage order. Fill is left out, unless the user asked to keep it."""

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        """Tasks whose windows, taken in order, make up every array."""

    def storage(self, job: Job) -> Storage:
        """The whole arrays: those of a file, mapped, or else no more than the budget."""

    def paged(self, job: Job) -> Storage:
        """The whole arrays, of any size, for a caller that unloads them as it passes over them."""


class _Copy(NamedTuple):
    storage: Storage
    name: str
    window: range

    @property
    def _items(self) -> memoryview:
        return self.storage.items[self.name]

    @property
    def nbytes(self) -> int:
        return len(self.window) * self._items.nbytes // len(self._items)

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        self.storage.unload()
        items = self._items[self.window.start : self.window.stop]
        return {self.name: (self.window.start, items)}


class Stored(NamedTuple):
    held: Storage

    @property
    def layout(self) -> Layout:
        return self.held.layout

    @property
    def is_strict(self) -> bool:
        return self.held.strict

    def discard(self, job: Job) -> None:
        pass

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
        from sparsel.entries.paging import is_paged

        if any(map(is_paged, self.held.arrays.values())):
            job.afford(self.layout.nbytes, "the whole tensor", alone=True)
        return self.held

    def paged(self, job: Job) -> Storage:
        return self.held


class Unassembled(NamedTuple):
    sorted: Sorted
    layout: Layout
    lists_fill: bool

    @property
    def is_strict(self) -> bool:
        return self.sorted.distinct

    def discard(self, job: Job) -> None:
        self.sorted.discard(job)

    def entries(self, job: Job) -> Entries:
        if self.lists_fill and self.layout.encoding.has_fill:
            # Workers are sent the arrays themselves.
            storage = self.storage(job) if job.cluster else self.paged(job)
            return transforms.with_zeros(storage.entries(job), "keep")
        return self.sorted.entries()

    def array_tasks(self, job: Job) -> Sequence[ArrayTask]:
        return assembly_tasks(
            self.sorted, self.layout, min(job.work_bytes // 2, _WINDOW_BYTES), job
        )

    def storage(self, job: Job) -> Storage:
        job.afford(self.layout.nbytes, "the whole tensor", alone=True)
        return self.paged(job) if job.settings.memory else self._in_memory(job)

    def paged(self, job: Job) -> Storage:
        from sparsel.entries.paging import Draft, PagedStorage

        if job.has_room(self.layout.nbytes):
            return self._in_memory(job)
        drafts = {spec.name: Draft(spec.length, spec.dtype, job) for spec in self.layout.arrays}
        tasks = assembly_tasks(
            self.sorted, self.layout, min(job.work_bytes // 2, _WINDOW_BYTES), job
        )
        _assemble(partial(_write, drafts), tasks, job)
        arrays = {name: draft.finish() for name, draft in drafts.items()}
        return PagedStorage(self.layout, arrays, self.sorted.distinct)

    def _in_memory(self, job: Job) -> Storage:
        from sparsel.entries.paging import in_memory

        arrays = {spec.name: in_memory(spec.length, spec.dtype, job) for spec in self.layout.arrays}
        tasks = assembly_tasks(self.sorted, self.layout, 4 * _WINDOW_BYTES, job)
        _assemble(partial(_fill, arrays), tasks, job)
        return Storage(self.layout, arrays, self.sorted.distinct)


def _assemble(place: Callable[[Assembly, Scratch], None], tasks: list[Assembly], job: Job) -> None:
    list(job.run("assembling", place, tasks, lambda task: task.nbytes, "bytes", here=True))


def _fill(arrays: dict[str, Array], task: Assembly, scratch: Scratch) -> None:
    task.fill(arrays, scratch)


def _write(drafts: Mapping[str, "Draft"], task: Assembly, scratch: Scratch) -> None:
    for name, (first, items) in task.produce(scratch).items():
        drafts[name].write(first, items)
