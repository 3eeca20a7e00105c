"""An encoding's explicitVal: kernels use it and skip the values, so each of them must equal it."""

from collections.abc import Callable
from functools import partial

from sparsel.encodings.layout import Layout
from sparsel.encodings.numbers import Number
from sparsel.entries.chunks import Entries, Part
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import PATTERN, ValueType
from sparsel.model.errors import EncodingError
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_coordinates
from sparsel.native.buffers import Items, Scratch, as_bytes
from sparsel.native.scalars import find_unequal
from sparsel.runtime.job import Job

_HINT = "correct explicitVal, or leave it out"


class Unequal(NamedTuple):
    """The first stored value that is not the `expected` one."""

    at: int
    found: bytes
    expected: bytes


def first_unequal(values: Items, first: int, dtype: ValueType, expected: bytes) -> Unequal | None:
    """In a window of the values that starts at item `first`."""
    if (at := find_unequal(values, dtype, expected)) is None:
        return None
    return Unequal(first + at, bytes(as_bytes(values[at : at + 1])), expected)


def verified(
    layout: Layout,
    search: Callable[[bytes], Unequal | None],
    entries: Callable[[], Entries] | None,
    job: Job,
) -> Layout:
    """The layout with its explicitVal in the tensor's own type, if `search` finds no other value.

    With `entries`, the error gives coordinates too.
    """
    encoding, dtype = layout.encoding, layout.dtype
    assert encoding.explicit_value is not None
    stated = Number.parse(encoding.explicit_value)
    if dtype is PATTERN:
        if stated.typed_value != 1:
            raise EncodingError(
                f"explicitVal is {stated}, but every value of a pattern is 1", hint=_HINT
            )
        return layout._replace(encoding=encoding.with_explicit_value(str(Number(1.0, "f64"))))
    misses = []
    for expected in stated.readings(dtype):
        if (miss := search(expected)) is None:
            own = str(Number.of_bytes(expected, dtype))
            return layout._replace(encoding=encoding.with_explicit_value(own))
        misses.append(miss)
    if not misses:
        raise EncodingError(
            f"explicitVal is {stated}, which no value of type {dtype} equals", hint=_HINT
        )
    miss = max(misses)
    found = Number.of_bytes(miss.found, dtype)
    message = f"values[{miss.at}] is {found.literal}, but explicitVal is {stated}"
    if encoding.has_fill and not found.value:
        raise EncodingError(
            message, hint="fill must equal it too; leave it out, or use an encoding without fill"
        )
    if entries and (where := _locate(entries(), dtype, miss.expected, job)) is not None:
        message += f"; the first entry that differs is at {format_coordinates(where)}"
    raise EncodingError(message, hint=_HINT)


def _locate(
    entries: Entries, dtype: ValueType, expected: bytes, job: Job
) -> tuple[int, ...] | None:
    if entries.dtype is not dtype:  # A pattern, stored as bools.
        return None
    found = job.map(partial(_locate_in, expected), entries.parts)
    return next((where for where in found if where is not None), None)


def _locate_in(expected: bytes, part: Part, scratch: Scratch) -> tuple[int, ...] | None:
    batch = part.load(scratch)
    at = find_unequal(batch.values[: batch.length], batch.dtype, expected)
    return None if at is None else batch.coordinates(at)


def verify_storage(storage: Storage, job: Job) -> None:
    """Its index arrays must have been validated."""

    def search(expected: bytes) -> Unequal | None:
        pieces = list(spans(storage.layout.entries, 4 * job.chunk_entries(1)))
        found = job.run("verifying", partial(_search_span, storage, expected), pieces, len)
        return next(filter(None, found), None)

    storage.layout = verified(storage.layout, search, partial(storage.entries, job), job)


def _search_span(
    storage: Storage, expected: bytes, span: range, scratch: Scratch
) -> Unequal | None:
    storage.unload()
    values = storage.value_items[span.start : span.stop]
    return first_unequal(values, span.start, storage.layout.dtype, expected)
