"""From CSR to BSR, and from CSC to BSC: rows are merged, with no keys and no sort."""

from functools import partial

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import count_nodes
from sparsel.entries.storage import Storage
from sparsel.model.spans import even_ranges
from sparsel.native.buffers import Scratch
from sparsel.native.fibres import MAX_BLOCK_HEIGHT, Blocking, accumulate, merge_blocks
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.shortcuts.retyping import at_32_bits, zeroed
from sparsel.pipeline.windows import Computed, constants
from sparsel.runtime.job import Job

_WINDOW_BYTES = 2**21
_MOST_WIDTH = 16  # Wider blocks might be mostly fill, which the general path guards against.


def _suits(request: Request) -> bool:
    levels, axes = request.encoding.levels, request.fibre_axes
    if axes is None or len(levels) != 4 or not request.dtype.itemsize:
        return False
    height, width = (level.axis.operand for level in levels[:2])
    if not (0 < height <= MAX_BLOCK_HEIGHT and 0 < width <= _MOST_WIDTH):
        return False
    *outer, rows, columns = Encoding.parse(f"bsr:{height}x{width}:{axes[0]},{axes[1]}").levels
    divides = request.shape[axes[0]] % height == request.shape[axes[1]] % width == 0
    return divides and levels in ((*outer, rows, columns), (*outer, columns, rows))


def _block(request: Request, job: Job) -> Result | None:
    (matrix,), levels, dtype = request.inputs, request.encoding.levels, request.dtype
    major, rows = levels[0].axis.dimension, matrix.levels[1]
    height, width = (level.axis.operand for level in levels[:2])
    block_rows = request.shape[major] // height
    if not job.has_room(4 * block_rows):
        return None
    ends = zeroed(block_rows + 1, 4, job)
    steps = (width, 1) if levels[2].axis.dimension == major else (1, height)
    plan = Blocking(
        rows.positions, rows.coordinates, matrix.value_items, dtype, height, width, *steps, ends
    )

    # At worst each entry makes a block, and even then a task's blocks should stay in cache.
    step = max(min(_WINDOW_BYTES // (height * width * dtype.itemsize), job.chunk_entries(1)), 1)
    ranges = list(even_ranges(block_rows, lambda row: rows.positions[row * height], step))
    list(job.map(partial(_count, matrix, plan), ranges))
    layout = request.layout(count_nodes(request.encoding, request.shape, [accumulate(ends)] * 4))
    assert layout
    positions, coordinates, values = layout.arrays
    tasks = [constants(positions, 0, 0)]
    for own in ranges:
        first, last, cells = ends[own.start], ends[own.stop], height * width
        windows = {
            positions: range(own.start + 1, own.stop + 1),
            coordinates: range(first, last),
            values: range(first * cells, last * cells),
        }
        tasks.append(Computed(windows, partial(_merge, matrix, plan, own), needs_zeros=True))
    # One row may be longer than a task has room for.
    return Windowed(layout, tasks) if 2 * max(t.nbytes for t in tasks) <= job.work_bytes else None


def _count(matrix: Storage, plan: Blocking, block_rows: range, scratch: Scratch) -> None:
    matrix.unload()
    merge_blocks(plan, block_rows)


def _merge(
    matrix: Storage,
    plan: Blocking,
    block_rows: range,
    rooms: dict[str, memoryview],
    scratch: Scratch,
) -> None:
    matrix.unload()
    rooms["positions_1"][:] = plan.block_positions[block_rows.start + 1 : block_rows.stop + 1]
    if rooms["values"]:
        merge_blocks(plan._replace(blocks=(rooms["coordinates_1"], rooms["values"])), block_rows)


SHORTCUT = Shortcut(_suits, at_32_bits(_block))
