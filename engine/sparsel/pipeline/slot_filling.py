"""From the arrays of a compressed level to those of a padded or sliced one, window by window."""

import weakref
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from math import prod

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import ArraySpec, Layout
from sparsel.encodings.level_formats.base import StoredLevel
from sparsel.encodings.padding import padded_level
from sparsel.entries.storage import Storage
from sparsel.model.spans import even_ranges, spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch, allocate, as_bytes, as_items
from sparsel.native.nodes import copy_indices
from sparsel.native.slots import PADDING, Children, Slots, measure_slices, pad
from sparsel.pipeline.result import Result, Stored, Windowed
from sparsel.pipeline.windows import ArrayTask, Computed, constants, copies
from sparsel.runtime.job import Job

_WINDOW_BYTES = 2**21  # So that it is still in cache when it is written.
_WIDE_WINDOW_BYTES = 2**25
_ONE = memoryview(b"\1")


class Stretch(NamedTuple):
    """Whole slices of a sliced level, with their slots. A padded level is one, and needs none."""

    parents: range
    slots: range


def _compressed(source: Storage, encoding: Encoding) -> StoredLevel:
    depth, level = padded_level(encoding)
    return source.levels[depth - level.shared]


def count_slices(source: Storage, encoding: Encoding, job: Job) -> list[Stretch]:
    """Count a sliced level's slots, in arrays of the encoding `unpadded`."""
    (depth, level), rows = padded_level(encoding), _compressed(source, encoding)

    def parent_at(slice_: int) -> int:
        return min(slice_ * level.slots, rows.parents)

    def before(slice_: int) -> int:
        return rows.positions[parent_at(slice_)] + parent_at(slice_)

    ranges = []
    for own in even_ranges(-(-rows.parents // level.slots), before, 2 * job.chunk_entries(1)):
        source.unload()
        ranges.append(range(parent_at(own.start), parent_at(own.stop)))
    counts = job.map(partial(_measure, source, depth, level.slots), ranges)
    ends = list(accumulate((count * level.slots for count in counts), initial=0))
    return list(map(Stretch, ranges, map(range, ends, ends[1:])))


def count_longest(source: Storage, depth: int, job: Job) -> int:
    """The most children of any parent in a compressed level."""
    step = 4 * job.chunk_entries(1)
    ranges = list(spans(source.layout.parents(depth), step))
    return max(job.map(partial(_measure, source, depth, step), ranges), default=0)


def _measure(source: Storage, depth: int, height: int, parents: range, scratch: Scratch) -> int:
    source.unload()
    return measure_slices(source.levels[depth].positions[parents.start : parents.stop + 1], height)


def fill_slots(source: Storage, layout: Layout, stretches: list[Stretch], job: Job) -> Result:
    """`source` has the encoding `unpadded`, and `stretches` are those of a sliced level."""
    is_tall = padded_level(layout.encoding)[1].interleaved and layout.entries
    if is_tall and job.tuning.fast_paths and not job.cluster and job.has_room(2 * layout.nbytes):
        return Stored(_interleaved(source, layout, job))
    return Windowed(layout, _tasks(source, layout, stretches, job))


def empty_storage(layout: Layout, job: Job) -> tuple[Storage, dict[str, memoryview]]:
    """Zeros that the job is charged for until they are dropped, and the arrays to fill them by."""
    rooms = {
        spec.name: as_items(allocate(spec.nbytes), spec.item.itemsize) for spec in layout.arrays
    }
    storage = Storage(layout, rooms, strict=True)
    weakref.finalize(storage, job.charge(layout.nbytes))
    return storage, rooms


def _interleaved(source: Storage, layout: Layout, job: Job) -> Storage:
    """With all of the result at hand, each parent is read once, and not once for each window."""
    (depth, _), (storage, rooms) = padded_level(layout.encoding), empty_storage(layout, job)
    *above, coordinates, values = layout.arrays
    tasks = [task for spec in above for task in copies(source, spec, 4 * job.chunk_entries(1))]
    list(job.map(lambda task, scratch: task.fill(rooms, scratch), tasks))
    whole = Stretch(range(layout.parents(depth)), range(layout.nodes[depth]))
    fillers = [_Filler(source, layout, spec, whole, 0) for spec in (coordinates, values)]

    def fill(parents: range, scratch: Scratch) -> None:
        source.unload()
        for filler in fillers:
            filler.fill_parents(parents, rooms[filler.spec.name])

    before = source.levels[depth].positions.__getitem__
    ranges = list(even_ranges(len(whole.parents), before, 4 * job.chunk_entries(1)))
    list(job.run("assembling", fill, ranges, lambda own: before(own.stop) - before(own.start)))
    return storage


def _tasks(source: Storage, layout: Layout, stretches: list[Stretch], job: Job) -> list[ArrayTask]:
    (depth, level), tasks = padded_level(layout.encoding), list[ArrayTask]()
    for spec in layout.arrays:
        if spec.level is not None and spec.level < depth:
            tasks += copies(source, spec, 4 * job.chunk_entries(1))
        elif spec.role == "positions":
            tasks.append(constants(spec, 0, 0))
            for each in stretches:
                first, last = each.parents.start // level.slots, each.parents[-1] // level.slots
                write = partial(_write_positions, source, layout.encoding, each)
                tasks.append(Computed({spec: range(first + 1, last + 2)}, write))
        elif spec.length:
            whole = Stretch(range(layout.parents(depth - level.shared)), range(0))
            for each in stretches or [whole]:
                tasks += _Filler(source, layout, spec, each, job.work_bytes // 4).tasks(job)
    return tasks


def _starts(positions: memoryview, height: int, scratch: Scratch) -> memoryview:
    starts = scratch.take_items(-(-(len(positions) - 1) // height) + 1)
    measure_slices(positions, height, starts)
    return starts


def _write_positions(
    source: Storage,
    encoding: Encoding,
    stretch: Stretch,
    rooms: dict[str, memoryview],
    scratch: Scratch,
) -> None:
    source.unload()
    (room,), (parents, slots) = rooms.values(), stretch
    positions = _compressed(source, encoding).positions[parents.start : parents.stop + 1]
    starts = _starts(positions, padded_level(encoding)[1].slots, scratch)
    copy_indices(starts[1:], slots.start, room)


class _Filler(NamedTuple):
    """Fills the coordinates or the values of a stretch. Slots and parents count from its start."""

    source: Storage
    layout: Layout
    spec: ArraySpec
    stretch: Stretch
    reach: int  # Bytes of the source to read between letting its pages go.

    @property
    def _cell(self) -> int:
        """Items for each slot."""
        depth, _ = padded_level(self.layout.encoding)
        return prod(self.layout.level_sizes[depth + 1 :]) if self.spec.level is None else 1

    def _slots(self, starts: memoryview | None = None) -> Slots:
        depth, level = padded_level(self.layout.encoding)
        slots = level.arrangement(len(self.stretch.parents), self.layout.level_sizes[depth - 1])
        slots = slots._replace(starts=starts)
        return slots if self.spec.level is None else slots.of_coordinates

    def tasks(self, job: Job) -> Iterator[Computed]:
        cell, size, slots = self._cell, self.spec.item.itemsize, self._slots()
        # Each window of an interleaved level reads from every parent, so they should be few.
        is_wide = slots.height > 1 and slots.height * cell * size < _WIDE_WINDOW_BYTES // 8
        most = min(max(is_wide * 8 * slots.height * cell * size, _WINDOW_BYTES), self.reach)
        step = min(most // size, 64 * job.tuning.chunk_entries)
        first, count = self.stretch.slots.start, len(self.stretch.slots) or slots.length
        for window in spans(count, step // cell or 1):
            for part in spans(cell, step):  # The values of one slot may be too many for a task.
                start = (first + window.start) * cell + part.start
                items = range(start, start + len(window) * len(part))
                yield Computed({self.spec: items}, partial(self._write, window, part))

    def _children(self, part: range) -> Children:
        rows, parents = _compressed(self.source, self.layout.encoding), self.stretch.parents
        positions, size = rows.positions[parents.start : parents.stop + 1], self.spec.item.itemsize
        if self.spec.level is not None:
            own = rows.coordinates.itemsize
            return Children(positions, rows.coordinates, own, own, PADDING)
        if not self.source.layout.dtype.itemsize:
            return Children(positions, _ONE, 1, 0, 0)
        values = as_bytes(self.source.value_items)[part.start * size :]
        return Children(positions, values, len(part) * size, self._cell * size, 0)

    def fill_parents(self, parents: range, array: memoryview) -> None:
        children, size = self._children(range(self._cell)), self._cell * self.spec.item.itemsize
        pad(self._slots(), children, parents, self.stretch.slots, size, array)

    def _write(
        self, window: range, part: range, rooms: dict[str, memoryview], scratch: Scratch
    ) -> None:
        self.source.unload()
        children, slots = self._children(part), self._slots()
        if padded_level(self.layout.encoding)[1].slice_height:
            slots = self._slots(_starts(children.positions, slots.height, scratch))
        size, out = len(part) * self.spec.item.itemsize, rooms[self.spec.name]
        reached, child_bytes = _parents_of(window, slots), max(children.stride, 8)

        def before(parent: int) -> int:
            owner = min(reached.start + parent, slots.parents) // slots.siblings
            return children.positions[owner] * slots.siblings

        for own in even_ranges(
            min(len(reached), slots.parents), before, self.reach // child_bytes or 1
        ):
            # The parents that the last slice lacks cost no reading.
            stop = reached.stop if own.stop == slots.parents else reached.start + own.stop
            pad(slots, children, range(reached.start + own.start, stop), window, size, out)
            self.source.unload()


def _parents_of(window: range, slots: Slots) -> range:
    """Parents that include all those with a slot in the window."""
    height = slots.height
    if slots.starts is not None:
        return range(slots.slices * height)
    if slots.slices > 1:
        return range(window.start // slots.per_parent, window[-1] // slots.per_parent + 1)
    first, last = window.start % height, window[-1] % height
    return range(first, last + 1) if last - first + 1 == len(window) else range(height)
