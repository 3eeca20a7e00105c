"""From dense to the likes of CSR: count the non-zeros, and each run of them has its own window."""

import re
from functools import partial
from itertools import accumulate, pairwise

from sparsel.encodings.encoding import dimension_order
from sparsel.encodings.layout import count_nodes
from sparsel.entries.nonzeros import Run, count_runs
from sparsel.model.dtypes import ValueType
from sparsel.native import batch_ops, dense
from sparsel.native.batch import Batch
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.windows import Computed
from sparsel.runtime.job import Job


def _suits(request: Request) -> bool:
    own = request.inputs[0].layout.encoding
    return (
        len(request.inputs) == 1
        and all(level.traits.is_full and not level.axis.operator for level in own.levels)
        and bool(re.fullmatch("d*s", request.letters))
        and dimension_order(own) == dimension_order(request.encoding)
    )


def _sift(request: Request, job: Job) -> Result | None:
    (storage,), dtype, encoding = request.inputs, request.dtype, request.encoding
    length = storage.layout.level_sizes[-1]
    # One window may have to take all positions, since runs skip what is empty.
    if not request.entries or 8 * (request.entries // length) > job.work_bytes // 2:
        return None
    runs = count_runs(storage, job)
    entries = list(accumulate((run.length for run in runs), initial=0))
    layout = request.layout(count_nodes(encoding, request.shape, entries[-1:] * encoding.rank))
    if not (layout and runs):
        return None
    if dtype is not storage.layout.dtype and not all(list(job.map(partial(_casts, dtype), runs))):
        return None
    positions, *others = layout.arrays
    parents = [0, *(-(-run.cells.start // length) for run in runs[1:]), positions.length]
    tasks = [
        Computed(
            {positions: range(*own_parents), **dict.fromkeys(others, range(*own_entries))},
            partial(_write, run, dtype, own_parents[0], own_entries[0]),
        )
        for run, own_parents, own_entries in zip(
            runs, pairwise(parents), pairwise(entries), strict=True
        )
    ]
    return Windowed(layout, tasks)


def _cast(run: Run, values: memoryview, dtype: ValueType, scratch: Scratch) -> tuple[Batch, int]:
    batch = Batch(run.length, [], values, run.storage.layout.dtype)
    return (batch, 0) if dtype is batch.dtype else batch_ops.cast(batch, dtype, None, scratch)


def _casts(dtype: ValueType, run: Run, scratch: Scratch) -> bool:
    """Whether no value is refused, and no integer rounded."""
    try:
        return not _cast(run, run.listed(scratch)[1], dtype, scratch)[1]
    except KernelFault:
        return False


def _write(
    run: Run,
    dtype: ValueType,
    parent: int,
    entry: int,
    rooms: dict[str, memoryview],
    scratch: Scratch,
) -> None:
    positions, coordinates, *_ = rooms.values()
    places, values = run.listed(scratch)
    length = run.storage.layout.level_sizes[-1]
    dense.split_fibres(places, length, entry, parent, (positions, coordinates))
    if dtype.itemsize:
        batch_ops.copy(_cast(run, values, dtype, scratch)[0].values, rooms["values"])


SHORTCUT = Shortcut(_suits, _sift)
