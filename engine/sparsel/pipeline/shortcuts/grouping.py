"""From dense to n:m. Every group has the same slots, so each range of cells has its own window."""

from functools import partial

from sparsel.encodings.encoding import dimension_order
from sparsel.encodings.layout import count_nodes
from sparsel.entries.storage import Storage
from sparsel.model.spans import spans
from sparsel.native import batch_ops, dense
from sparsel.native.batch import Batch
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.windows import Computed
from sparsel.runtime import machine
from sparsel.runtime.job import Job


def _suits(request: Request) -> bool:
    levels, own = request.encoding.levels, request.inputs[0].layout.encoding
    if len(request.inputs) > 1 or not (levels and levels[-1].slots and request.dtype.itemsize):
        return False
    dimension, _, group = levels[-1].axis
    return (
        levels[-1].traits.fills
        and all(level.traits.is_full for level in (*own.levels, *levels[:-1]))
        and len(own.levels) == len(levels) - 1 == len(request.shape)
        and dimension_order(own) == dimension_order(request.encoding)
        and group <= dense.MAX_GROUP
        and request.shape[dimension] % group == 0
    )


class _Grouping:
    def __init__(self, request: Request, vectors: bool) -> None:
        last = request.encoding.levels[-1]
        self._storage: Storage = request.inputs[0]
        self._dtype, self._vectors = request.dtype, vectors
        self._casts = request.dtype is not self._storage.layout.dtype
        self.slots, self.group = last.slots, last.axis.operand

    def _cells(self, groups: range) -> dense.Cells:
        storage, within = self._storage, range(groups.start * self.group, groups.stop * self.group)
        storage.unload()
        return dense.Cells(storage.value_items, storage.layout.dtype, within, self._vectors)

    def _cast(self, groups: range, coordinates: memoryview, scratch: Scratch) -> tuple[Batch, int]:
        cells = self._cells(groups)
        values = scratch.take_items(len(coordinates), cells.dtype.itemsize)
        dense.fill_groups(cells, self.slots, self.group, coordinates, values)
        return batch_ops.cast(
            Batch(len(values), [], values, cells.dtype), self._dtype, None, scratch
        )

    def accepts(self, groups: range, scratch: Scratch) -> bool:
        """Whether the general path would neither refuse these groups nor warn of them."""
        if not dense.groups_fit(self._cells(groups), self.slots, self.group):
            return False
        if not self._casts:
            return True
        try:
            return not self._cast(groups, scratch.take(len(groups) * self.slots), scratch)[1]
        except KernelFault:
            return False

    def write(self, groups: range, rooms: dict[str, memoryview], scratch: Scratch) -> None:
        coordinates, values = rooms.values()
        if self._casts:
            batch_ops.copy(self._cast(groups, coordinates, scratch)[0].values, values)
        else:
            dense.fill_groups(self._cells(groups), self.slots, self.group, coordinates, values)


def _group(request: Request, job: Job) -> Result | None:
    encoding = request.encoding
    layout = request.layout(count_nodes(encoding, request.shape, [0] * len(encoding.levels)))
    # Beyond that size, only a count of the entries tells whether so much padding is refused.
    if not layout or not layout.entries or layout.held_bytes > machine.physical_memory():
        return None
    plan = _Grouping(request, job.tuning.vectors)
    step = max(4 * job.chunk_entries(1) // plan.group, 1)
    pieces = list(spans(layout.entries // plan.slots, step))
    if not all(
        list(job.run("counting", plan.accepts, pieces, lambda each: len(each) * plan.group))
    ):
        return None
    windows = [range(each.start * plan.slots, each.stop * plan.slots) for each in pieces]
    tasks = [
        Computed(dict.fromkeys(layout.arrays, window), partial(plan.write, groups))
        for groups, window in zip(pieces, windows, strict=True)
    ]
    return Windowed(layout, tasks)


SHORTCUT = Shortcut(_suits, _group)
