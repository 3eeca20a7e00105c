"""Between CSR and CSC, which counts instead of sorting, and needs little memory."""

from functools import partial
from itertools import pairwise, starmap

from sparsel.entries.storage import Storage
from sparsel.model.spans import spans
from sparsel.native import batch_ops
from sparsel.native.buffers import HUGE_PAGE, Scratch, as_bytes
from sparsel.native.fibres import (
    Transposition,
    count_bands,
    deal_bands,
    order_band,
    start_bands,
)
from sparsel.native.nodes import find_parents
from sparsel.pipeline.result import Result, Stored
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.shortcuts.retyping import at_32_bits, zeroed
from sparsel.runtime.job import Job

_MOST_BANDS = 1024  # More would overrun the cache while dealing.
_WIDEST_BAND_BITS = 16


def _suits(request: Request) -> bool:
    levels = request.inputs[0].layout.encoding.levels
    other_way = (
        tuple(level._replace(axis=level.axis.renamed((1, 0))) for level in levels)
        if request.fibre_axes
        else None
    )
    return request.encoding.levels == other_way


def _transpose(request: Request, job: Job) -> Result | None:
    (matrix,), size, entries = request.inputs, request.dtype.itemsize, request.entries
    rows, width = matrix.levels[1], matrix.layout.level_sizes[1]
    layout = request.layout((width, entries))
    if not (layout and entries and width <= _MOST_BANDS << _WIDEST_BAND_BITS):
        return None
    if not job.has_room(layout.held_bytes + 2 * entries + matrix.layout.held_bytes):
        return None  # The general path can spill its sort.
    bands = min(-(-2 * entries // job.tuning.bucket_entries), _MOST_BANDS)
    shift = min(((width - 1) // bands).bit_length(), _WIDEST_BAND_BITS)
    arrays = {spec.name: zeroed(spec.length, spec.item.itemsize, job) for spec in layout.arrays}
    plan = Transposition(
        columns=rows.coordinates,
        values=matrix.value_items,
        shift=shift,
        new_positions=arrays["positions_1"],
        new_rows=arrays["coordinates_1"],
        new_values=arrays.get("values", matrix.value_items),
        places=zeroed(entries, 2, job),
    )

    pieces = list(spans(entries, max(2 * job.tuning.chunk_entries, entries // _MOST_BANDS)))
    counts = zeroed(len(pieces) * plan.bands, 4, job)
    chunks = [(piece, counts[at * plan.bands :]) for at, piece in enumerate(pieces)]
    list(job.map(partial(_count, matrix, plan), chunks))
    ranges = list(starmap(range, pairwise(start_bands(counts, plan.bands))))
    if max(map(len, ranges)) * (4 + size) > job.work_bytes:
        return None  # So skewed that one band would be most of the work.
    deal, order = partial(_deal, matrix, plan), partial(_order, plan)
    list(job.run("partitioning", deal, chunks, lambda item: len(item[0])))
    list(job.run("sorting", order, list(enumerate(ranges)), lambda item: len(item[1])))
    return Stored(Storage(layout, arrays, strict=True))


def _count(
    matrix: Storage, plan: Transposition, item: tuple[range, memoryview], scratch: Scratch
) -> None:
    entries, counts = item
    matrix.unload()
    count_bands(plan, entries, counts)
    # Dealing writes all over the result, so threads would meet in clearing each new page.
    for array in (plan.new_rows, plan.new_values, plan.places):
        own = as_bytes(array[entries.start : entries.stop])
        for at in range(
            -entries.start * (array.nbytes // len(plan.columns)) % HUGE_PAGE, len(own), HUGE_PAGE
        ):
            batch_ops.clear(own[at : at + 1])


def _deal(
    matrix: Storage, plan: Transposition, item: tuple[range, memoryview], scratch: Scratch
) -> None:
    (entries, starts), positions = item, matrix.levels[1].positions
    matrix.unload()
    rows = find_parents(positions, len(positions) - 1, 1, entries, scratch)
    deal_bands(plan, entries, rows, starts)


def _order(plan: Transposition, item: tuple[int, range], scratch: Scratch) -> None:
    order_band(plan, *item, scratch)


SHORTCUT = Shortcut(_suits, at_32_bits(_transpose))
