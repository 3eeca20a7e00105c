"""A fast path from CSR to BSR, and from CSC to BSC: rows are merged, with no keys and no sort."""

from functools import partial

import numpy as np

from sparsel.encodings.axes import Axis
from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout, count_nodes
from sparsel.encodings.levels import Level
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import TYPES
from sparsel.native.buffers import Scratch, allocate_array
from sparsel.native.fibres import MAX_BLOCK_HEIGHT, Blocking, merge_blocks
from sparsel.pipeline.shortcuts.splicing import even_ranges
from sparsel.pipeline.shortcuts.transposing import plain_axes
from sparsel.runtime.job import Job

_MOST_WIDTH = 16  # Wider blocks might be mostly fill, which the general path guards against.


def block(matrix: Storage, encoding: Encoding, job: Job) -> Storage | None:
    """Return the matrix in a block encoding, or None unless that is one of the common cases."""
    shape, dtype, axes = matrix.layout.shape, matrix.layout.dtype, plain_axes(matrix, encoding, job)
    if axes is None or len(encoding.levels) != 4:
        return None
    major, minor = axes
    height, width = (level.axis.operand for level in encoding.levels[:2])
    rows, columns = (
        Level(Axis(major, "mod", height), "dense"),
        Level(Axis(minor, "mod", width), "dense"),
    )
    outer = (
        Level(Axis(major, "floordiv", height), "dense"),
        Level(Axis(minor, "floordiv", width), "compressed"),
    )
    if not (
        encoding.levels in ((*outer, rows, columns), (*outer, columns, rows))
        and height <= MAX_BLOCK_HEIGHT
        and width <= _MOST_WIDTH
        and shape[major] % height == shape[minor] % width == 0
        and dtype.itemsize
    ):
        return None

    positions, counts = (
        matrix.arrays["positions_1"],
        allocate_array(shape[major] // height + 1, TYPES["u32"]),
    )
    steps = (width, 1) if encoding.levels[2] == rows else (1, height)
    plan = Blocking(
        positions, matrix.arrays["coordinates_1"], matrix.values, height, width, *steps, counts
    )
    ranges = even_ranges(positions[::height], job.tuning.chunk_entries)
    list(job.map(partial(_merge, plan), ranges))
    np.cumsum(counts, out=counts)

    layout = Layout(
        shape,
        dtype,
        encoding.with_widths(32, 32),
        count_nodes(encoding, shape, [int(counts[-1])] * 4),
    )
    job.require(layout.nbytes, "the whole tensor")
    blocks = allocate_array(layout.nodes[1], TYPES["u32"]), allocate_array(layout.entries, dtype)
    list(job.map(partial(_merge, plan._replace(blocks=blocks)), ranges))
    return Storage(
        layout,
        {"positions_1": counts, "coordinates_1": blocks[0], "values": blocks[1]},
        strict=True,
    )


def _merge(plan: Blocking, block_rows: range, scratch: Scratch) -> None:
    merge_blocks(plan, block_rows)
