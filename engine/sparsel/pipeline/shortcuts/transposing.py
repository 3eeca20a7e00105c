"""Between CSR and CSC, which counts instead of sorting, and needs little memory."""

from functools import partial
from itertools import pairwise, starmap

import numpy as np

from sparsel.entries.storage import Storage
from sparsel.model.dtypes import TYPES, Array
from sparsel.model.spans import spans
from sparsel.native import batch_ops
from sparsel.native.buffers import HUGE_PAGE, Scratch, allocate_array, as_bytes
from sparsel.native.fibres import Transposition, count_bands, deal_bands, order_band
from sparsel.native.nodes import find_parents
from sparsel.pipeline.shortcuts.base import Request, Shortcut, zeroed_arrays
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


def _transpose(request: Request, job: Job) -> Storage | None:
    (matrix,), dtype, entries = request.inputs, request.dtype, request.entries
    width = matrix.layout.level_sizes[1]
    if not 0 < width <= _MOST_BANDS << _WIDEST_BAND_BITS or not entries:
        return None
    bands = min(-(-2 * entries // job.tuning.bucket_entries), _MOST_BANDS)
    shift = min(((width - 1) // bands).bit_length(), _WIDEST_BAND_BITS)

    layout = request.layout((width, entries))
    arrays = zeroed_arrays(layout, job)
    plan = Transposition(
        matrix.arrays["coordinates_1"],
        matrix.values,
        shift,
        arrays["positions_1"],
        arrays["coordinates_1"],
        arrays.get("values", matrix.values),
        allocate_array(entries, TYPES["u16"]),
    )
    chunks = list(spans(entries, max(2 * job.tuning.chunk_entries, entries // _MOST_BANDS)))
    counts = np.zeros((len(chunks), plan.bands), np.uint32)
    list(job.map(partial(_count, plan), list(zip(chunks, counts, strict=True))))
    totals = counts.sum(axis=0, dtype=np.int64)
    if int(totals.max()) * (4 + dtype.itemsize) > job.work_bytes:
        return None  # So skewed that one band would be most of the work.

    bounds = np.concatenate([[0], totals.cumsum()])
    starts = (bounds[:-1] + counts.cumsum(axis=0, dtype=np.int64) - counts).astype(np.uint32)
    deal, dealt = (
        partial(_deal, plan, matrix.arrays["positions_1"]),
        list(zip(chunks, starts, strict=True)),
    )
    list(job.run("partitioning", deal, dealt, lambda item: len(item[0])))
    ranges = list(enumerate(starmap(range, pairwise(bounds.tolist()))))
    list(job.run("sorting", partial(_order, plan), ranges, lambda item: len(item[1])))
    return Storage(layout, arrays, strict=True)


def _count(plan: Transposition, item: tuple[range, Array], scratch: Scratch) -> None:
    entries, counts = item
    count_bands(plan, entries, counts)
    # Dealing writes all over the result, so threads would meet in clearing each new page.
    for array in (plan.new_rows, plan.new_values, plan.places):
        own = as_bytes(array[entries.start : entries.stop])
        for at in range(-entries.start * array.itemsize % HUGE_PAGE, len(own), HUGE_PAGE):
            batch_ops.clear(own[at : at + 1])


def _deal(
    plan: Transposition, positions: Array, item: tuple[range, Array], scratch: Scratch
) -> None:
    entries, starts = item
    rows = find_parents(positions, len(positions) - 1, 1, entries, scratch)
    deal_bands(plan, entries, rows, starts)


def _order(plan: Transposition, item: tuple[int, range], scratch: Scratch) -> None:
    order_band(plan, *item, scratch)


SHORTCUT = Shortcut(_suits, _transpose)
