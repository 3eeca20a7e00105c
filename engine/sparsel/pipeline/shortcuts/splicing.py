"""Tensors like CSR are joined along their last level by interleaving their fibres."""

import re
from functools import partial
from itertools import accumulate

from sparsel.model.spans import even_ranges
from sparsel.native.buffers import Scratch
from sparsel.native.fibres import Fibres, splice_fibres
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.shortcuts.retyping import at_32_bits
from sparsel.pipeline.windows import Computed, constants
from sparsel.runtime.job import Job

_FEW_INPUTS = 8  # Every task touches every input, so the pages of more must have room to stay.


def _suits(request: Request) -> bool:
    return (
        len(request.inputs) > 1
        and request.keeps_levels
        and bool(re.fullmatch("d+s", request.letters))
        and request.dimension == request.encoding.levels[-1].axis.dimension
    )


def _splice(request: Request, job: Job) -> Result | None:
    inputs, depth = request.inputs, len(request.encoding.levels) - 1
    layout = request.layout((*inputs[0].layout.nodes[:-1], request.entries))
    size = sum(each.layout.held_bytes for each in inputs)
    if not layout or not (len(inputs) <= _FEW_INPUTS or job.has_room(size)):
        return None
    offsets = accumulate((each.layout.shape[request.dimension] for each in inputs), initial=0)
    fibres = [
        Fibres(each.levels[-1].positions, each.levels[-1].coordinates, each.value_items, offset)
        for each, offset in zip(inputs, offsets, strict=False)
    ]

    def before(parent: int) -> int:
        return sum(part.positions[parent] for part in fibres)

    positions, *others = layout.arrays
    tasks = [constants(positions, 0, 0)]
    for parents in even_ranges(layout.parents(depth), before, 2 * job.chunk_entries(1)):
        windows = dict.fromkeys(others, range(before(parents.start), before(parents.stop)))
        windows[positions] = range(parents.start + 1, parents.stop + 1)
        tasks.append(Computed(windows, partial(_interleave, request, fibres, parents)))
    # One fibre may be longer than a task has room for.
    return Windowed(layout, tasks) if 2 * max(t.nbytes for t in tasks) <= job.work_bytes else None


def _interleave(
    request: Request,
    fibres: list[Fibres],
    parents: range,
    rooms: dict[str, memoryview],
    scratch: Scratch,
) -> None:
    for each in request.inputs:
        each.unload()
    depth = len(request.encoding.levels) - 1
    values = rooms.get("values", memoryview(b""))
    out = Fibres(rooms[f"positions_{depth}"], rooms[f"coordinates_{depth}"], values)
    splice_fibres(fibres, request.dtype, parents, out)


SHORTCUT = Shortcut(_suits, at_32_bits(_splice))
