"""A fast path for concatenation: tensors like CSR are joined by copying, with no sort."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from sparsel.encodings.layout import Layout, count_nodes, with_default_widths
from sparsel.entries.storage import Storage
from sparsel.entries.transforms import concat_shape
from sparsel.model.dtypes import Array
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch, allocate_array
from sparsel.native.fibres import Fibres, splice_fibres
from sparsel.runtime.job import Job


def splice(inputs: Sequence[Storage], dimension: int, job: Job) -> Storage | None:
    """Join tensors that have dense levels over one compressed level, along the first or the last.

    Returns None for anything else.
    """
    shape, dimension = concat_shape([storage.layout.shape for storage in inputs], dimension)
    dtype, encoding = inputs[0].layout.dtype, inputs[0].layout.encoding
    levels, depth = encoding.levels, len(encoding.levels) - 1
    if not (
        job.tuning.fast_paths
        and all(
            each.strict and (each.layout.dtype, each.layout.encoding) == (dtype, encoding)
            for each in inputs
        )
        and [level.format for level in levels] == ["dense"] * depth + ["compressed"]
        and not any(level.axis.operator for level in levels)
        and dimension in (levels[0].axis.dimension, levels[-1].axis.dimension)
    ):
        return None
    nodes = count_nodes(
        encoding, shape, [sum(each.layout.entries for each in inputs)] * len(levels)
    )
    if encoding != with_default_widths(encoding.with_widths(None, None), shape, nodes):
        return None  # Narrow widths may overflow, which the general path checks.

    layout = Layout(shape, dtype, encoding, nodes)
    job.require(layout.nbytes, "the whole tensor")
    arrays = {spec.name: allocate_array(spec.length, spec.item) for spec in layout.arrays}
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


def even_ranges(positions: Array, step: int) -> list[range]:
    """Ranges of parents that have about `step` children each."""
    cuts = np.searchsorted(positions, np.arange(0, positions[-1], step, dtype=positions.dtype))
    return [range(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(positions) - 1}))]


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
