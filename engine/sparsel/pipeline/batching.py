"""Batch levels are assembled as dense ones, and each window of positions is then restarted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from sparsel.encodings.batches import batching, joined, uneven
from sparsel.encodings.layout import ArraySpec, Layout
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native import batch_ops
from sparsel.native.batched import Batching, count_paced, restart_positions
from sparsel.native.buffers import Items, Scratch, as_bytes
from sparsel.pipeline.assembly import Assembly, assembly_tasks
from sparsel.pipeline.sorting import Sorted
from sparsel.pipeline.windows import ArrayTask, Computed
from sparsel.runtime.job import Job

_CHECKED_BYTES = 2**24

# For a level, tasks that give its joined positions in order, each with the window that it gives.
Windows = Callable[[int], Sequence[tuple[range, ArrayTask]]]


def check_even(sorted_: Sorted, layout: Layout, job: Job) -> None:
    """Refuse batches that differ in the nodes of any level."""
    tasks = assembly_tasks(sorted_, joined(layout), min(job.work_bytes // 2, _CHECKED_BYTES), job)
    refuse_uneven(layout, partial(_positions_only, tasks), job)


def _positions_only(tasks: Sequence[Assembly], depth: int) -> list[tuple[range, ArrayTask]]:
    return [
        (window, task._replace(windows={spec: window}, is_whole=False))
        for task in tasks
        for spec, window in task.windows.items()
        if (spec.role, spec.level) == ("positions", depth)
    ]


def refuse_uneven(layout: Layout, windows: Windows, job: Job) -> None:
    """Batches are even if, in the joined positions, their ends rise at one pace."""
    levels, alike, error = layout.encoding.levels, layout.batches, None
    nodes = 1  # Those of the first batch, in the level above.
    for depth in range(layout.encoding.batch_levels, len(levels)):
        scale = levels[depth].traits.positions_per_parent
        if not scale:
            nodes = levels[depth].traits.count_nodes(nodes, levels[depth].fanout(layout.shape), 0)
        elif nodes and alike > 1:
            ends = range((nodes - 1) * scale + 1, alike * nodes * scale + 1, nodes * scale)
            first = _find_off_pace(windows, depth, ends[:1], 0, job)
            nodes = first[1] if first else 0
            if nodes:  # There may be far more batches than the nodes could supply.
                ends = ends[: layout.nodes[depth] // nodes + 1]
            # A lower level may still differ in an earlier batch.
            if found := _find_off_pace(windows, depth, ends, nodes, job):
                alike, end = found
                error = uneven(layout, depth, alike, end - alike * nodes, nodes)
    if error:
        raise error


def _find_off_pace(
    windows: Windows, depth: int, ends: range, pace: int, job: Job
) -> tuple[int, int] | None:
    """The first batch that does not end `pace` nodes after the one before, and where it ends."""
    looks = []
    for window, task in windows(depth):
        before, until = (
            len(range(ends.start, at, ends.step)) for at in (window.start, window.stop)
        )
        if own := ends[before:until]:
            looks.append((task, own, before))
    found = list(job.map(partial(_look, f"positions_{depth}", pace), looks))
    return next(filter(None, found), None)


def _look(
    name: str, pace: int, look: tuple[ArrayTask, range, int], scratch: Scratch
) -> tuple[int, int] | None:
    task, ends, batch = look
    first, positions = task.produce(scratch)[name]
    positions = positions[ends[0] - first : ends[-1] + 1 - first]
    paced = count_paced(positions, ends.step, (batch + 1) * pace, pace)
    return (batch + paced, int(positions[paced * ends.step])) if paced < len(ends) else None


class _Restarted(NamedTuple):
    """A task of the joined layout, as one of the batched layout."""

    task: ArrayTask
    positions: dict[ArraySpec, tuple[Batching, range]]
    nbytes: int

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        windows = self.task.produce(scratch)
        for spec, (each, window) in self.positions.items():
            first, items = windows[spec.name]
            room = scratch.take_items(len(window), spec.item.itemsize)
            restart_positions(each, items, first, window.start, room)
            windows[spec.name] = (window.start, room)
        return windows

    def fill(self, arrays: Mapping[str, Items], scratch: Scratch) -> None:
        for name, (first, items) in self.produce(scratch).items():
            if len(items):
                batch_ops.copy(as_bytes(items), as_bytes(arrays[name][first : first + len(items)]))


def restarted(task: ArrayTask, windows: Mapping[ArraySpec, range], layout: Layout) -> ArrayTask:
    """Adapt a task that gives these windows of the joined layout's arrays."""
    specs, positions, nbytes = {spec.name: spec for spec in layout.arrays}, {}, 0
    for given, window in windows.items():
        spec = specs[given.name]
        if spec.role == "positions":
            each = batching(layout, spec.level or 0)
            window = range(*(_first_from(at, each, spec) for at in (window.start, window.stop)))
            positions[spec] = (each, window)
        nbytes += len(window) * spec.item.itemsize
    return _Restarted(task, positions, nbytes)


def _first_from(joined_index: int, each: Batching, spec: ArraySpec) -> int:
    """The first batched position that comes from this joined one, or from a later."""
    if not (joined_index and each.parents):
        return 0
    shared = each.positions - each.parents * each.scale  # One ends a batch and starts the next.
    return min(joined_index + (joined_index - 1) // each.parents * shared, spec.length)


def parentless_tasks(layout: Layout, job: Job) -> Iterator[ArrayTask]:
    """Under no parents, each batch still has its first position, though all are one when joined."""
    for spec in layout.arrays:
        if spec.role == "positions" and not layout.parents(spec.level or 0):
            for window in spans(spec.length, job.chunk_entries(1)):
                yield Computed({spec: window}, _leave_zeros, needs_zeros=True)


def _leave_zeros(rooms: dict[str, memoryview], scratch: Scratch) -> None:
    pass


def batched_tasks(sorted_: Sorted, layout: Layout, most_bytes: int, job: Job) -> list[ArrayTask]:
    """As `assembly_tasks`, for a layout with batch levels."""
    tasks = assembly_tasks(sorted_, joined(layout), max(most_bytes // 2, 1), job)
    return [
        *(restarted(each, each.windows, layout) for each in tasks),
        *parentless_tasks(layout, job),
    ]
