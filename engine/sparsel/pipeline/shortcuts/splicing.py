"""Tensors like CSR are concatenated by copying."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from sparsel.encodings.layout import Layout, count_nodes
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch
from sparsel.native.fibres import Fibres, splice_fibres
from sparsel.pipeline.shortcuts.base import Request, Shortcut, even_ranges, zeroed_arrays
from sparsel.runtime.job import Job


def _suits(request: Request) -> bool:
    """Dense levels over one compressed level, joined along the first or the last."""
    levels = request.encoding.levels
    spelled = "".join(level.letter for level in levels if level.ordered and not level.axis.operator)
    return (
        len(request.inputs) > 1
        and spelled == "d" * (len(levels) - 1) + "s"
        and all(each.layout.encoding.levels == levels for each in request.inputs)
        and request.dimension in (levels[0].axis.dimension, levels[-1].axis.dimension)
    )


def _splice(request: Request, job: Job) -> Storage:
    inputs, dimension, levels = request.inputs, request.dimension, request.encoding.levels
    opened, depth = [request.entries] * len(levels), len(levels) - 1
    layout = request.layout(count_nodes(request.encoding, request.shape, opened))
    arrays = zeroed_arrays(layout, job)
    names = (f"positions_{depth}", f"coordinates_{depth}")
    out = Fibres(arrays[names[0]], arrays[names[1]], arrays.get("values", inputs[0].values))
    fibres = [Fibres(each.arrays[names[0]], each.arrays[names[1]], each.values) for each in inputs]
    step = 4 * job.tuning.chunk_entries
    if dimension == levels[-1].axis.dimension:
        offsets = accumulate((each.layout.shape[dimension] for each in inputs), initial=0)
        fibres = [
            part._replace(offset=offset) for part, offset in zip(fibres, offsets, strict=False)
        ]
        largest = max(fibres, key=lambda part: len(part.coordinates))
        ranges = even_ranges(largest.positions, step)
        list(job.map(partial(_interleave, fibres, layout, out), ranges))
    else:
        step = max(step, layout.entries // (4 * job.threads))  # Long copies are quicker.
        list(job.map(_copy, list(_stacked(fibres, out, step))))
    return Storage(layout, arrays, strict=True)


def _interleave(
    fibres: Sequence[Fibres], layout: Layout, out: Fibres, within: range, scratch: Scratch
) -> None:
    splice_fibres(fibres, layout.dtype, within, out)


def _stacked(
    fibres: Sequence[Fibres], out: Fibres, step: int
) -> Iterator[tuple[Array, Array, int]]:
    """The copies that put one input after another: from where, to where, and what to add."""
    parents = entries = 0
    for part in fibres:
        for source, target, offset in (
            (part.values, out.values[entries:], 0),
            (part.coordinates, out.coordinates[entries:], 0),
            (part.positions[1:], out.positions[parents + 1 :], entries),
        ):
            for span in spans(len(source), step):
                yield source[span.start : span.stop], target[span.start : span.stop], offset
        parents, entries = parents + len(part.positions) - 1, entries + len(part.coordinates)


def _copy(copy: tuple[Array, Array, int], scratch: Scratch) -> None:
    source, target, offset = copy
    if offset:
        np.add(source, offset, out=target)
    else:
        np.copyto(target, source)


SHORTCUT = Shortcut(_suits, _splice)
