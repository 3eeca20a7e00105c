"""Sources made of a caller's arrays: coordinates, a dense array, or level arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import ArraySpec, Layout, dense_layout, with_default_widths
from sparsel.entries import paging
from sparsel.entries.chunks import EVERY, Chunk, held_entries
from sparsel.entries.storage import Storage
from sparsel.entries.validation import layout_from_lengths, validate
from sparsel.model.dtypes import BOOL, PATTERN, Array, ValueType, value_type
from sparsel.model.errors import DataError, UsageError
from sparsel.model.limits import MAX_SIZE
from sparsel.model.shapes import Shape, check_rank, check_shape
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.buffers import Items, Scratch
from sparsel.native.checks import find_disorder, find_outside
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job


def index_array(items: Any, name: str) -> Array:
    """A contiguous one-dimensional array of integers, copied only if it must be."""
    array = _as_array(items, name)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        raise DataError(
            f"{name} must be a list of integers, not {array.ndim}-dimensional {array.dtype}"
        )
    return _native(array) if array.dtype.kind in "iu" else np.empty(0, np.int64)


def value_array(values: Any, job: Job | None = None) -> tuple[Array, ValueType]:
    """The values, flattened and as the engine holds them, and their type. None is a pattern."""
    if values is None:
        return np.empty(0, np.uint8), PATTERN
    array = _as_array(values, "the values")
    try:
        dtype = value_type(array.dtype)
    except UsageError as error:
        raise DataError(
            f"values of type {array.dtype} are not supported", hint=error.hint
        ) from None
    flat = _native(array).reshape(-1).view(dtype.carrier)
    if dtype is BOOL:
        flat = paging.copied(flat.view(np.uint8), flat.dtype, job) if job else flat.view("u1") != 0
    return flat, dtype


def _as_array(items: Any, name: str) -> Array:
    if isinstance(items, np.ndarray) and np.any(getattr(items, "mask", False)):
        raise DataError(f"some items of {name} are masked", hint="call filled(0) first")
    try:
        array = np.asarray(items)
        # NumPy turns a mixture of small and huge integers into doubles.
        listed = array.dtype.kind == "f" and array.size and isinstance(items, list | tuple)
        if listed and float(np.abs(array).max()) >= 2.0**63:
            exact = np.asarray(items, object)
            if set(map(type, exact.flat)) == {int}:
                array = np.asarray(items, np.uint64)
    except (ValueError, OverflowError) as error:
        raise DataError(f"{name} cannot be made an array: {error}") from None
    return array


def _native(array: Array) -> Array:
    return np.require(
        array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), ["C", "A"]
    )


def _contiguous(items: Any, job: Job) -> Any:
    """Pay for the copy that an array with gaps needs, such as a row of a Fortran table."""
    if type(items) is np.ndarray and not items.flags.c_contiguous:
        if items.ndim == 1 and items.dtype.kind in "iu":
            return paging.copied(items, items.dtype, job)
        job.hold((1 + paging.is_paged(items)) * items.nbytes, "reordering an array")
    return items


def coordinate_batch(
    coordinates: Sequence[Any], values: Any, shape: Shape | None
) -> tuple[Batch, Shape]:
    """Check one array of coordinates per dimension against the values, and the shape if known."""
    try:
        check_rank(len(coordinates))
    except TypeError:
        raise DataError("the coordinates must have shape (rank, entries)") from None
    if shape is not None and len(coordinates) != len(shape):
        raise DataError(
            f"there are {len(coordinates):,} arrays of coordinates for {len(shape)} dimensions",
            hint="coordinates have shape (rank, entries)",
        )
    columns = [
        index_array(column, f"the coordinates of dimension {at}")
        for at, column in enumerate(coordinates)
    ]
    flat, dtype = value_array(values)
    lengths = {len(column) for column in columns} | (set() if dtype is PATTERN else {len(flat)})
    if len(lengths) > 1:
        raise DataError(
            f"the coordinates and values differ in length: {', '.join(map(str, sorted(lengths)))}"
        )
    length = max(lengths, default=0)
    for dimension, column in enumerate(columns):
        size = MAX_SIZE if shape is None else shape[dimension]
        for span in spans(length, paging.BLOCK_BYTES // 8):
            at = find_outside(column, 0, size, span)
            paging.let_go(column)
            if at is None:
                continue
            raise DataError(
                f"coordinate {column[at]} of entry {at} is outside dimension {dimension}, "
                f"of size {size}"
            )
    if shape is None:
        shape = tuple(int(column.max()) + 1 if length else 0 for column in columns)
    return Batch(length, columns, flat, dtype), shape


def ascend(batches: Sequence[Batch], order: Sequence[int]) -> bool:
    """Whether the entries strictly ascend, when their dimensions are compared in this order."""
    previous: tuple[int, ...] = ()
    for batch in (batch for batch in batches if batch.length):
        ordered = batch._replace(columns=[batch.columns[dimension] for dimension in order])
        siblings = np.zeros(batch.length, np.uint64)
        disorder = find_disorder(ordered.columns, True, siblings, range(batch.length))
        if disorder is not None or ordered.coordinates(0) <= previous:
            return False
        previous = ordered.coordinates(batch.length - 1)
    return True


def coordinate_source(
    coordinates: Sequence[Any], values: Any, shape: Sequence[int] | None, job: Job
) -> Source:
    batch, sizes = coordinate_batch(
        coordinates, values, None if shape is None else check_shape(shape)
    )
    entries = held_entries(batch, sizes, job)
    if any(map(paging.is_paged, arrays := [*batch.columns, batch.values])):
        (feed,) = entries.feeds
        chunks = [_PagedChunk(chunk, arrays) for chunk in feed.chunks]
        entries = entries._replace(feeds=(feed._replace(chunks=chunks),))
    return Source(entries)


class _PagedChunk(NamedTuple):
    chunk: Chunk
    arrays: Sequence[Items]

    @property
    def length(self) -> int:
        return self.chunk.length

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        paging.let_go(*self.arrays)
        return self.chunk.load(scratch, which)


def dense_source(values: Any, job: Job) -> Source:
    array = _as_array(values, "the array")
    shape, by_columns = array.shape, array.flags.f_contiguous and not array.flags.c_contiguous
    flat, dtype = value_array(array.T if by_columns else array)
    layout = dense_layout(check_shape(shape), dtype, by_columns)
    return Source.of_dense(Storage(layout, {"values": flat}, strict=True), job)


def level_storage(
    shape: Sequence[int],
    encoding: str | Encoding,
    indices: Mapping[str, Any],
    values: Any,
    job: Job,
) -> Storage:
    """Validate level arrays, named as in `positions_1`. They are shared if their types suit.

    Unstated widths are those of the arrays, where these agree and hold what they must.
    """
    sizes = check_shape(shape)
    encoding = Encoding.parse(encoding, len(sizes))
    arrays = {name: index_array(_contiguous(items, job), name) for name, items in indices.items()}
    flat, dtype = value_array(_contiguous(values, job), job)
    if dtype is not PATTERN:
        arrays["values"] = flat

    def measured(arrays: Mapping[str, Array]) -> Layout:
        lengths = {name: len(array) for name, array in arrays.items()}
        return layout_from_lengths(sizes, dtype, encoding.with_widths(64, 64), lengths)

    if any(level.traits.allows_gaps for level in encoding.levels):
        from sparsel.entries.loose import close_gaps, drop_spare_slots

        arrays = drop_spare_slots(arrays, encoding, sizes)
        arrays = close_gaps(arrays, measured(arrays))
    layout = measured(arrays)

    def given_width(role: str) -> int | None:
        given = (items for name, items in indices.items() if name.startswith(role))
        return max(
            (8 * items.itemsize for items in given if isinstance(items, np.ndarray)), default=None
        )

    stated = layout.encoding.with_widths(
        encoding.pos_width or given_width("pos"), encoding.crd_width or given_width("coo")
    )
    layout = layout._replace(encoding=with_default_widths(stated, sizes, layout.nodes))
    typed = {spec.name: _retyped(arrays[spec.name], spec, job) for spec in layout.arrays}
    storage = paging.PagedStorage(layout, typed, strict=False)
    validate(storage, job)
    return storage


def _retyped(array: Array, spec: ArraySpec, job: Job) -> Array:
    dtype = spec.dtype
    if (array.dtype != dtype or spec.bits < 8) and len(array):
        limits = np.iinfo(dtype)
        most, room = (
            (2**spec.bits - 1, f"{spec.bits} bits") if spec.bits < 8 else (limits.max, dtype)
        )
        ends = [int(end) for block in paging.blocks(array) for end in (block.min(), block.max())]
        for extreme in (min(ends), max(ends)):
            if not limits.min <= extreme <= most:
                raise DataError(f"{spec.name} holds {extreme}, which does not fit {room}")
    if array.itemsize == dtype.itemsize:
        return array.view(dtype)
    return paging.copied(array, dtype, job)
