"""Sorted pieces to level arrays. Counting comes first, so each piece fills its own part of each."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate

from sparsel.encodings.encoding import Encoding, node_spans
from sparsel.encodings.layout import (
    ArraySpec,
    Layout,
    count_nodes,
    greatest_position,
    narrowest_width,
    needed_bits,
    stored_type,
    with_default_widths,
)
from sparsel.model.errors import EncodingError
from sparsel.model.keys import Key, Keys
from sparsel.model.limits import MAX_FILL_FACTOR
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted, format_bytes, format_coordinates
from sparsel.native import batch_ops, level_ops
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Items, Scratch
from sparsel.native.level_ops import LevelPlan
from sparsel.pipeline.records import Records, to_read
from sparsel.pipeline.reducing import locate
from sparsel.pipeline.sorting import Sorted
from sparsel.runtime import machine
from sparsel.runtime.job import Job


class Assembly(NamedTuple):
    """A task: what one piece contributes to a window of each array."""

    keys: Keys
    plans: tuple[LevelPlan, ...]
    records: Records | None
    previous: Key | None
    nodes_before: tuple[int, ...]
    windows: dict[ArraySpec, range]
    is_whole: bool = False  # The windows are all of the piece's, which allows a fast path.

    @property
    def nbytes(self) -> int:
        return sum(len(window) * spec.item.itemsize for spec, window in self.windows.items())

    def fill(self, arrays: Mapping[str, Items], scratch: Scratch) -> None:
        """Write into the whole arrays, which start as zeros."""
        windows: dict[str, tuple[int, Items]] = {}
        for spec, window in self.windows.items():
            name = spec.name
            windows[name] = (window.start, arrays[name][window.start : window.stop])
        self._run(windows, scratch)

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        """Return each window by itself, with the index of its first item."""
        windows: dict[str, tuple[int, Items]] = {}
        fills = not self.plans or self.plans[-1].fanout > 0
        for spec, window in self.windows.items():
            items = scratch.take_items(len(window), spec.item.itemsize)
            if spec.role == "positions" or (spec.role == "values" and fills):
                batch_ops.clear(items)
            windows[spec.name] = (window.start, items)
        self._run(windows, scratch)
        return windows

    def _run(self, windows: dict[str, tuple[int, Items]], scratch: Scratch) -> None:
        records = (
            to_read(self.records, scratch)
            if self.records
            else scratch.take_rows(0, self.keys.stride)
        )
        level_ops.assemble(
            self.keys, records, self.previous, self.plans, self.nodes_before, windows, self.is_whole
        )


def plan_layout(
    sorted_: Sorted, job: Job, widen_pos: bool = False, widen_crd: bool = False
) -> Layout:
    """Size every array, and refuse what the encoding cannot hold. `widen_*` lets that width go."""
    shape, encoding = sorted_.shape, sorted_.encoding
    opened = list(map(sum, map(sorted_.opened, node_spans(encoding))))
    nodes = count_nodes(encoding, shape, opened)
    dtype = stored_type(sorted_.keys.dtype, encoding)
    fitted = encoding
    if encoding.pos_width or encoding.crd_width or any(piece.extremes for piece in sorted_.pieces):
        extremes = _extreme_coordinates(sorted_, nodes)
        fitted = fit_widths(encoding, nodes, extremes, widen_pos, widen_crd)
    layout = Layout(shape, dtype, with_default_widths(fitted, shape, nodes), nodes)
    _refuse_explosion(layout, sorted_)
    _check_singletons(sorted_, layout, opened, job)
    return layout


def fit_widths(
    encoding: Encoding,
    nodes: tuple[int, ...],
    extremes: Iterable[tuple[int, int]],
    widen_pos: bool,
    widen_crd: bool,
) -> Encoding:
    """`extremes` are levels, each with a coordinate that it stores."""
    pos_width, crd_width = encoding.pos_width, encoding.crd_width
    position = greatest_position(encoding, nodes)
    if pos_width and (needed := narrowest_width(0, position)) > pos_width:
        if not widen_pos:
            raise EncodingError(
                f"{counted(position, 'entry')} in one level do not fit {pos_width}-bit positions",
                hint=f"pass --pos-width {needed} or more",
            )
        pos_width = None
    signed = [level.is_signed for level in encoding.levels]
    needs = [
        (needed_bits(coordinate, coordinate, signed[depth]), coordinate, depth)
        for depth, coordinate in extremes
    ]
    bits, coordinate, depth = max(needs, default=(0, 0, 0))
    if bits > (crd_width or 64):
        needed = narrowest_width(coordinate, coordinate, signed[depth])
        if bits > needed:
            raise EncodingError(
                f"diagonal {coordinate} in level {depth} does not fit signed 64-bit coordinates",
                hint="use -e dia, whose diagonals are differences, or another encoding",
            )
        if not widen_crd:
            raise EncodingError(
                f"coordinate {coordinate} in level {depth} does not fit "
                f"{'signed ' * encoding.levels[depth].traits.pads}{crd_width}-bit coordinates",
                hint=f"pass --crd-width {needed} or more",
            )
        crd_width = None
    return encoding.with_widths(pos_width, crd_width)


def _extreme_coordinates(sorted_: Sorted, nodes: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Levels, each with a coordinate that it stores and that might not fit."""
    levels = sorted_.encoding.levels
    for piece in sorted_.pieces:
        for depth, extremes in piece.extremes.items():
            yield from ((depth, end - levels[depth].axis.bias(sorted_.shape)) for end in extremes)
    if levels and levels[-1].slots and nodes[-1]:  # Padding takes the lowest free coordinates.
        yield len(levels) - 1, levels[-1].slots - 1


def explodes(layout: Layout, entries: int) -> bool:
    own_bytes = entries * (8 * len(layout.shape) + 16)
    return layout.nbytes > MAX_FILL_FACTOR * own_bytes and layout.nbytes > machine.physical_memory()


def _refuse_explosion(layout: Layout, sorted_: Sorted) -> None:
    if explodes(layout, sorted_.length):
        levels = layout.encoding.levels
        filling = (at for at, level in enumerate(levels) if level.traits.fills)
        depth = max(filling, key=layout.nodes.__getitem__, default=0)
        raise EncodingError(
            f"level {depth} ({levels[depth]}) is too large to allocate: "
            f"it would hold {layout.nodes[depth]:,} "
            f"nodes for {counted(sorted_.length, 'entry')}, "
            f"and the tensor would need {format_bytes(layout.nbytes)}",
            hint="make that level compressed; sparsel advise lists the bytes under each encoding",
        )


def _check_singletons(sorted_: Sorted, layout: Layout, opened: list[int], job: Job) -> None:
    """Every parent has one child if just as many have any, and there are just as many children."""
    levels = layout.encoding.levels
    doubtful = [
        depth
        for depth, level in enumerate(levels)
        if level.traits.is_branchless
        and (
            opened[depth] != layout.parents(depth) or (depth > 0 and levels[depth - 1].traits.fills)
        )
    ]
    if not doubtful:
        return
    tasks = [task._replace(windows={}) for task in _piece_tasks(sorted_, layout)]
    for task, fault in zip(tasks, job.map(_find_offender, tasks), strict=True):
        if fault and fault.status == "NO_CHILD":
            raise _childless(layout, fault.part, fault.offset)
        if fault and task.records:
            record = task.records.load(Scratch())[fault.index : fault.index + 1]
            where = format_coordinates(locate(record, task.keys, layout.encoding, layout.shape))
            raise EncodingError(
                f"singleton level {fault.part} needs exactly one child per parent, "
                f"but the entry at {where} is a second",
                hint="make that level compressed, or the one above it nonunique",
            )
    for depth in doubtful:
        if opened[depth] < layout.parents(depth):
            raise _childless(layout, depth, opened[depth])


def _find_offender(task: Assembly, scratch: Scratch) -> KernelFault | None:
    try:
        task.produce(scratch)
    except KernelFault as fault:
        return fault.with_traceback(None)
    return None


def _childless(layout: Layout, depth: int, parent: int) -> EncodingError:
    coordinates: list[str] = []
    for level in reversed(layout.encoding.levels[:depth]):
        if not level.traits.fills:
            coordinates.insert(0, f"node {parent} of level {depth - 1 - len(coordinates)}")
            break
        parent, coordinate = divmod(parent, level.fanout(layout.shape))
        coordinates.insert(0, str(coordinate))
    return EncodingError(
        f"singleton level {depth} needs exactly one child per parent, "
        f"but the parent at ({', '.join(coordinates)}) has none",
        hint="make that level compressed",
    )


@lru_cache(16)  # The files of a series have the same.
def _level_plans(encoding: Encoding, shape: Shape) -> tuple[LevelPlan, ...]:
    return tuple(
        LevelPlan(
            level.traits.kernel,
            level.fanout(shape),
            level.axis.bias(shape),
            0 if span == len(encoding.levels) else span,  # Only a nonunique level meets duplicates.
        )
        for level, span in zip(encoding.levels, node_spans(encoding), strict=True)
    )


def _piece_tasks(sorted_: Sorted, layout: Layout) -> Iterator[Assembly]:
    """One task per piece. Its windows start where those of the piece before it end."""
    shape, keys, specs = layout.shape, sorted_.keys, layout.arrays
    plans = _level_plans(layout.encoding, tuple(shape))
    spans = node_spans(layout.encoding)
    totals = [list(accumulate(sorted_.opened(span), initial=0)) for span in spans]
    starts, previous = [0] * len(specs), None
    for number, piece in enumerate(sorted_.pieces or [None]):
        if piece is None or number == len(sorted_.pieces) - 1:
            ends = [spec.length for spec in specs]
        else:
            reached = _reached(
                layout, keys.unpack(piece.last), [total[number + 1] for total in totals]
            )
            ends = [_end_of(spec, layout, reached) for spec in specs]
        windows = dict(zip(specs, map(range, starts, ends), strict=True))
        before = tuple(total[number] for total in totals)
        yield Assembly(
            piece.keys if piece else keys, plans, piece and piece.records, previous, before, windows
        )
        starts, previous = ends, piece and piece.last


def _reached(layout: Layout, fields: tuple[int, ...], opened: list[int]) -> list[int]:
    """The position of a piece's last entry at the root and in each level."""
    reached = [0]
    for level, field, count in zip(layout.encoding.levels, fields, opened, strict=True):
        fanout = level.fanout(layout.shape)
        reached.append(level.traits.last_node(reached[-1], fanout, field, count))
    return reached


def _end_of(spec: ArraySpec, layout: Layout, reached: list[int]) -> int:
    if spec.level is None:
        return reached[-1] + 1
    if spec.role == "coordinates":
        return reached[spec.level + 1] + 1
    # The last parent's end is left to the next piece, which may add children to it.
    return reached[spec.level] * layout.encoding.levels[spec.level].traits.positions_per_parent + 1


def assembly_tasks(sorted_: Sorted, layout: Layout, most_bytes: int, job: Job) -> list[Assembly]:
    """Tasks that cover every array in order. Long runs of fill are cut to about `most_bytes`."""
    if len(sorted_.pieces) == 1 and layout.held_bytes <= most_bytes:  # As for any small tensor.
        (only,), plans = sorted_.pieces, _level_plans(layout.encoding, tuple(layout.shape))
        whole, none = {spec: range(spec.length) for spec in layout.arrays}, (0,) * len(plans)
        return [Assembly(only.keys, plans, only.records, None, none, whole, job.tuning.fast_paths)]
    tasks = []
    for task in _piece_tasks(sorted_, layout):
        rounds = -(-task.nbytes // most_bytes)
        if rounds == 1:
            tasks.append(task._replace(is_whole=job.tuning.fast_paths))
            continue
        for at in range(rounds):
            windows = {
                spec: window[len(window) * at // rounds : len(window) * (at + 1) // rounds]
                for spec, window in task.windows.items()
            }
            tasks.append(task._replace(windows=windows))
    return tasks
