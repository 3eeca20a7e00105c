"""From CSR and its like to ELL, sliced ELL and Blocked-ELL: rows are spread out, with no sort."""

import re
from functools import partial

from sparsel.encodings.encoding import Encoding, fit_blocks
from sparsel.encodings.layout import Layout, count_nodes, stored_type
from sparsel.encodings.padding import padded_level, stated_slots, unpadded, with_slots
from sparsel.entries.storage import Storage
from sparsel.model.limits import MAX_SIZE
from sparsel.model.spans import even_ranges
from sparsel.native.buffers import Scratch
from sparsel.native.slots import PaddedBlocks, pad_blocks
from sparsel.pipeline.assembly import explodes
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.shortcuts.retyping import as_usual
from sparsel.pipeline.shortcuts.transposing import SHORTCUT as TRANSPOSING
from sparsel.pipeline.slot_filling import count_longest, count_slices, fill_slots
from sparsel.pipeline.windows import Computed
from sparsel.runtime.job import Job

_WINDOW_BYTES = 2**21


def _by_fibres(request: Request) -> Request | None:
    """The request for the compressed fibres that the result is made of, if it is made so."""
    encoding = request.encoding
    if encoding.padded_depth is None or len(request.inputs) > 1:
        return None
    if not padded_level(encoding)[1].shared:
        fibres = request._replace(encoding=unpadded(encoding))
        return fibres if re.fullmatch("d*s", fibres.letters) else None
    if len(encoding.levels) != 4 or encoding.rank != 2:
        return None
    major, height = encoding.levels[0].axis.dimension, encoding.levels[0].axis.operand
    width, order = encoding.levels[2].axis.operand, f"{major},{1 - major}"
    if not (height and width):
        return None
    if not request.pad and (request.shape[major] % height or request.shape[1 - major] % width):
        return None
    blocked = Encoding.parse(f"bsr:{height}x{width}:{order}").levels == unpadded(encoding).levels
    return request._replace(encoding=Encoding.parse(f"ds:{order}")) if blocked else None


def _suits(request: Request) -> bool:
    fibres = _by_fibres(request)
    return bool(fibres and (fibres.keeps_levels or TRANSPOSING.suits(fibres)))


def _source(request: Request, job: Job) -> Storage | None:
    (given,), fibres = request.inputs, _by_fibres(request)
    assert fibres
    if not fibres.keeps_levels:
        transposed = TRANSPOSING.run(fibres, job)
        return transposed.paged(job) if transposed else None
    if request.dtype is given.layout.dtype:
        return given
    is_narrow = max((*request.shape, request.entries)) < 2**31
    return as_usual(given, request.dtype, job) if is_narrow else None


def _layout(request: Request, slots: int) -> Layout | None:
    """The result's, with this many slots for each parent, or in all if it is sliced."""
    encoding, stated = request.encoding, stated_slots(request.encoding)
    if stated is not None and stated < slots:
        return None
    if stated is None and not padded_level(encoding)[1].slice_height:
        encoding = with_slots(encoding, slots)
    nodes = count_nodes(encoding, request.shape, [slots] * len(encoding.levels))
    dtype = stored_type(request.dtype, encoding)
    layout = request._replace(encoding=encoding, dtype=dtype).layout(nodes)
    return None if not layout or explodes(layout, request.entries) else layout


def _pad(request: Request, job: Job) -> Result | None:
    if not request.entries or not (source := _source(request, job)):
        return None
    depth, level = padded_level(request.encoding)
    if level.shared:
        return _pad_blocks(request, source, job)
    stretches = count_slices(source, request.encoding, job) if level.slice_height else []
    slots = stretches[-1].slots.stop if stretches else count_longest(source, depth, job)
    layout = _layout(request, slots)
    return layout and fill_slots(source, layout, stretches, job)


def _pad_blocks(request: Request, matrix: Storage, job: Job) -> Result | None:
    request = request._replace(shape=fit_blocks(request.encoding, request.shape, request.pad))
    block_rows, height, _, width = request.encoding.level_sizes(request.shape)
    if 64 * height > job.work_bytes:
        return None
    rows, dtype = matrix.levels[1], stored_type(request.dtype, request.encoding)
    plan = PaddedBlocks(*rows[:2], matrix.value_items, dtype, height, width, MAX_SIZE)
    step = 2 * job.chunk_entries(1)
    ranges = list(even_ranges(block_rows, plan.entries_before, step))
    if not (layout := _layout(request, max(job.map(partial(_count, matrix, plan), ranges)))):
        return None
    plan, row_bytes = (
        plan._replace(slots=layout.encoding.levels[2].slots),
        layout.nbytes // block_rows,
    )
    if 2 * row_bytes > job.work_bytes:  # One row of blocks is more than a task has room for.
        return None
    step, tasks = max(min(_WINDOW_BYTES // row_bytes, step), 1), []
    for start in range(0, block_rows, step):
        own = range(start, min(start + step, block_rows))
        windows = {
            spec: range(start * (each := spec.length // block_rows), own.stop * each)
            for spec in layout.arrays
        }
        tasks.append(Computed(windows, partial(_merge, matrix, plan, own), needs_zeros=True))
    return Windowed(layout, tasks)


def _count(matrix: Storage, plan: PaddedBlocks, block_rows: range, scratch: Scratch) -> int:
    matrix.unload()
    return pad_blocks(plan, block_rows, scratch)


def _merge(
    matrix: Storage,
    plan: PaddedBlocks,
    block_rows: range,
    rooms: dict[str, memoryview],
    scratch: Scratch,
) -> None:
    matrix.unload()
    pad_blocks(plan, block_rows, scratch, (rooms["coordinates_2"], rooms["values"]))


SHORTCUT = Shortcut(_suits, _pad)
