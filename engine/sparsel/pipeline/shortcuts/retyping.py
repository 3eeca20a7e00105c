"""The same storage with other widths or another value type, before and after a shortcut."""

from functools import partial

import numpy as np

from sparsel.encodings.layout import coordinate_range, greatest_position, needed_bits
from sparsel.entries.paging import in_memory
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array, ValueType
from sparsel.model.spans import spans
from sparsel.native import batch_ops
from sparsel.native.batch import Batch
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch, as_bytes
from sparsel.runtime.job import Job


def retyped(
    storage: Storage, dtype: ValueType, pos_width: int, crd_width: int, job: Job
) -> Storage | None:
    """None if an index might not fit, a value would be refused or rounded, or there is no room."""
    old = storage.layout
    new = old._replace(dtype=dtype, encoding=old.encoding.with_widths(pos_width, crd_width))
    coordinate_bits = [
        needed_bits(*coordinate_range(level, old.shape))
        for level in old.encoding.levels
        if level.traits.has_coordinates
    ]
    position_bits = needed_bits(0, greatest_position(old.encoding, old.nodes))
    if position_bits > pos_width or max(coordinate_bits, default=0) > crd_width:
        return None
    arrays, unchanged = {}, old.arrays
    for spec in new.arrays:
        if spec in unchanged:
            arrays[spec.name] = storage.arrays[spec.name]
            continue
        if not job.has_room(spec.nbytes):
            return None
        out = arrays[spec.name] = in_memory(spec.length, spec.dtype, job)
        copy = (
            partial(_cast_values, storage, dtype, out)
            if spec.level is None
            else partial(_copy_indices, storage.arrays[spec.name], out)
        )
        if not all(list(job.map(copy, list(spans(spec.length, job.chunk_entries(1)))))):
            return None
    return Storage(new, arrays, storage.strict)


def _copy_indices(items: Array, out: Array, span: range, scratch: Scratch) -> bool:
    np.copyto(out[span.start : span.stop], items[span.start : span.stop], casting="unsafe")
    return True


def _cast_values(
    storage: Storage, dtype: ValueType, out: Array, span: range, scratch: Scratch
) -> bool:
    batch = Batch(len(span), [], storage.values[span.start : span.stop], storage.layout.dtype)
    try:
        cast, rounded = batch_ops.cast(batch, dtype, None, scratch)
    except KernelFault:
        return False
    batch_ops.copy(cast.values, as_bytes(out[span.start : span.stop]))
    return not rounded
