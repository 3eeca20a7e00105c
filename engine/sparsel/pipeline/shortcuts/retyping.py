"""The same arrays with other widths or another value type, before and after a shortcut."""

from collections.abc import Callable
from functools import partial

from sparsel.encodings.layout import Layout
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import ValueType
from sparsel.model.spans import spans
from sparsel.native import batch_ops
from sparsel.native.batch import Batch
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch, allocate, as_bytes, as_items
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request
from sparsel.pipeline.windows import ArrayTask, Computed, copies
from sparsel.runtime.job import Job

Run = Callable[[Request, Job], Result | None]


def value_tasks(storage: Storage, layout: Layout, first: int, job: Job) -> list[ArrayTask] | None:
    """Its values as those of `layout` from `first` on; None if any would be refused or rounded."""
    if not layout.dtype.itemsize:
        return []
    spec, step = layout.arrays[-1], job.chunk_entries(1)
    if layout.dtype is storage.layout.dtype:
        return list(copies(storage, spec, 4 * step, first))
    pieces = list(spans(storage.layout.entries, step))
    if not all(list(job.map(partial(_casts_exactly, storage, layout.dtype), pieces))):
        return None
    return [
        Computed(
            {spec: range(first + piece.start, first + piece.stop)},
            partial(_write_cast, storage, layout.dtype, piece),
        )
        for piece in pieces
    ]


def _cast(storage: Storage, dtype: ValueType, span: range, scratch: Scratch) -> tuple[Batch, int]:
    storage.unload()
    values = storage.value_items[span.start : span.stop]
    return batch_ops.cast(Batch(len(span), [], values, storage.layout.dtype), dtype, None, scratch)


def _casts_exactly(storage: Storage, dtype: ValueType, span: range, scratch: Scratch) -> bool:
    try:
        return not _cast(storage, dtype, span, scratch)[1]
    except KernelFault:
        return False


def _write_cast(
    storage: Storage, dtype: ValueType, span: range, rooms: dict[str, memoryview], scratch: Scratch
) -> None:
    batch_ops.copy(_cast(storage, dtype, span, scratch)[0].values, as_bytes(rooms["values"]))


def zeroed(length: int, size: int, job: Job) -> memoryview:
    job.charge(length * size)
    return as_items(allocate(length * size), size)


def filled(
    layout: Layout, tasks: list[ArrayTask], job: Job, shared: Storage | None = None
) -> Storage | None:
    """In memory, if there is room. Arrays that are alike in `shared` are not copied."""
    alike = shared.layout.arrays if shared else []
    new = [spec for spec in layout.arrays if spec not in alike]
    if not job.has_room(
        sum(spec.held_bytes for spec in new) + (shared.layout.held_bytes if shared else 0)
    ):
        return None
    arrays = {spec.name: zeroed(spec.length, spec.item.itemsize, job) for spec in new}
    list(job.map(lambda task, scratch: task.fill(arrays, scratch), tasks))
    return Storage(layout, {**(shared.items if shared else {}), **arrays}, strict=True)


def as_usual(storage: Storage, dtype: ValueType, job: Job) -> Storage | None:
    old, step = storage.layout, 4 * job.chunk_entries(1)
    layout = old._replace(dtype=dtype, encoding=old.encoding.with_widths(32, 32))
    if layout == old:
        return storage
    tasks = [] if dtype is old.dtype else value_tasks(storage, layout, 0, job)
    if tasks is None:
        return None
    for spec in layout.arrays:
        if spec.level is not None and spec not in old.arrays:
            tasks += copies(storage, spec, step)
    return filled(layout, tasks, job, storage)


def at_32_bits(run: Run) -> Run:
    """For kernels that know only 32-bit indices, and move values without casting them."""

    def adapted(request: Request, job: Job) -> Result | None:
        if max((*request.shape, request.entries)) >= 2**31:
            return None
        inputs = []
        for each in request.inputs:
            if (usual := as_usual(each, request.dtype, job)) is None:
                return None
            inputs.append(usual)
        encoding = request.encoding.with_widths(32, 32)
        result = run(request._replace(inputs=tuple(inputs), encoding=encoding), job)
        if not result or not (layout := request.layout(result.layout.nodes)):
            return None
        if layout == result.layout:
            return result
        if not (whole := filled(result.layout, list(result.array_tasks(job)), job)):
            return None
        step = 4 * job.chunk_entries(1)
        return Windowed(
            layout, [task for spec in layout.arrays for task in copies(whole, spec, step)]
        )

    return adapted
