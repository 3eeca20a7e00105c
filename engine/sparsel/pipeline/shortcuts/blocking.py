"""From CSR to BSR, and from CSC to BSC: rows are merged, with no keys and no sort."""

from functools import partial

import numpy as np

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import count_nodes
from sparsel.entries.paging import in_memory
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import TYPES
from sparsel.native.buffers import Scratch, allocate_array
from sparsel.native.fibres import MAX_BLOCK_HEIGHT, Blocking, merge_blocks
from sparsel.pipeline.shortcuts.base import Request, Shortcut, even_ranges
from sparsel.runtime.job import Job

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


def _block(request: Request, job: Job) -> Storage | None:
    (matrix,), levels, dtype = request.inputs, request.encoding.levels, request.dtype
    major = levels[0].axis.dimension
    height, width = (level.axis.operand for level in levels[:2])
    positions = matrix.arrays["positions_1"]
    counts = allocate_array(request.shape[major] // height + 1, TYPES["u32"])
    steps = (width, 1) if levels[2].axis.dimension == major else (1, height)
    plan = Blocking(
        positions, matrix.arrays["coordinates_1"], matrix.values, height, width, *steps, counts
    )
    ranges = even_ranges(positions[::height], job.tuning.chunk_entries)
    list(job.map(partial(_merge, plan), ranges))
    np.cumsum(counts, out=counts)

    layout = request.layout(count_nodes(request.encoding, request.shape, [int(counts[-1])] * 4))
    if not job.has_room(layout.nbytes + matrix.layout.nbytes):
        return None
    blocks = (
        in_memory(layout.nodes[1], counts.dtype, job),
        in_memory(layout.entries, dtype.carrier, job),
    )
    list(job.map(partial(_merge, plan._replace(blocks=blocks)), ranges))
    return Storage(
        layout,
        {"positions_1": counts, "coordinates_1": blocks[0], "values": blocks[1]},
        strict=True,
    )


def _merge(plan: Blocking, block_rows: range, scratch: Scratch) -> None:
    merge_blocks(plan, block_rows)


SHORTCUT = Shortcut(_suits, _block)
