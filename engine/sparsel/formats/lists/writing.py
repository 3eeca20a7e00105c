"""Whole arrays as lists of numbers, printed in parallel."""

import numpy as np

from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array, ValueType, value_type
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch
from sparsel.native.text import print_list
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output


def write_list(
    items: Array,
    style: str,
    output: Output,
    job: Job,
    owner: Storage | None = None,
    dtype: ValueType | None = None,
) -> int:
    """Write items, or the rows of a table of them, with the style's separator between them.

    `owner` is the storage that they belong to, whose mapped pages are then let go as they pass.
    Returns how many bytes were written.
    """
    lengths = []

    def render(span: range, scratch: Scratch) -> memoryview:
        text = _print_span(items, dtype or value_type(items.dtype), style, owner, span, scratch)
        lengths.append(len(text))
        return text

    output.write_each(render, list(spans(len(items), job.chunk_entries(1))), len)
    return sum(lengths)


def write_values(storage: Storage, style: str, output: Output, job: Job) -> int:
    layout = storage.layout
    if layout.dtype.itemsize:
        return write_list(storage.values, style, output, job, storage, layout.dtype)
    return write_list(np.broadcast_to(np.uint8(1), (layout.entries,)), style, output, job)


def _print_span(
    items: Array, dtype: ValueType, style: str, owner: Storage | None, span: range, scratch: Scratch
) -> memoryview:
    if owner:
        owner.unload()
    flat = np.ascontiguousarray(items[span.start : span.stop]).reshape(-1)
    text = print_list(flat, dtype, style, scratch)
    return text[: -1 if style == "spaced" else -2] if span.stop == len(items) else text
