"""Making tensors from arrays. Each function also takes the keywords of `Tensor.convert`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from sparsel.api.sources import Made
from sparsel.api.tensor import Tensor, build
from sparsel.api.work import Work, hold
from sparsel.encodings.encoding import Encoding, dimension_order
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, held_entries
from sparsel.formats.base import Columns, LabelFiles
from sparsel.formats.reading import reading_options
from sparsel.model.dtypes import PATTERN, TypeName, ValueType, common_type, value_type
from sparsel.model.shapes import check_shape
from sparsel.native import batch_ops
from sparsel.native.batch import Batch
from sparsel.native.boundary import KernelFault
from sparsel.native.buffers import Scratch, as_bytes
from sparsel.pipeline import arrays
from sparsel.pipeline.source import Source
from sparsel.pipeline.target import Options, Shaping, Target, WritingOptions
from sparsel.runtime.job import Job


def from_coo(
    coords: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    encoding: str | Encoding | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """From coordinates of shape (rank, n), in any order, and n values; None makes a pattern."""
    return build(
        Work(Made(lambda job: arrays.coordinate_source(coords, values, shape, job))),
        encoding,
        options,
    )


def from_dense(
    array: Any, encoding: str | Encoding | None = None, **options: Unpack[Options]
) -> Tensor:
    """From the non-zeros of a NumPy array."""
    return build(Work(Made(lambda job: arrays.dense_source(array, job))), encoding, options)


def empty(
    shape: Sequence[int],
    encoding: str | Encoding | None = None,
    dtype: TypeName = "f64",
    **options: Unpack[Shaping],
) -> Tensor:
    """A tensor with no entries."""
    source = Source(Entries(check_shape(shape), value_type(dtype), ()))
    return Tensor(*hold(Work(Made(lambda _: source)), Target.checked(encoding, **options)))


def from_arrays(
    shape: Sequence[int],
    encoding: str | Encoding,
    positions: Mapping[Any, Any] | Sequence[Any] = (),
    coordinates: Mapping[Any, Any] | Sequence[Any] = (),
    values: Any = None,
    *,
    copy: bool = True,
) -> Tensor:
    """From level arrays made elsewhere, keyed or listed by level, once they have been validated.

    With `copy=False` they are shared where their types suit, and must never change afterwards.
    """

    def own(items: Any) -> Any:
        return (
            items
            if not copy or items is None or isinstance(items, list | tuple)
            else np.array(items, subok=True)
        )

    indices = {
        f"{role}_{level}": own(items)
        for role, given in (("positions", positions), ("coordinates", coordinates))
        for level, items in (given.items() if isinstance(given, Mapping) else enumerate(given))
        if items is not None
    }
    with Job() as job:
        return Tensor(arrays.level_storage(shape, encoding, indices, own(values), job))


def from_scipy(
    matrix: Any,
    encoding: str | Encoding | None = None,
    *,
    copy: bool | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """From a SciPy sparse array or matrix. Its values are shared if its layout is kept as it is.

    `copy=True` shares nothing. `copy=False` shares the indices too, which must then never change.
    """
    from sparsel.formats.interop import scipy

    return build(Work(Made(lambda job: scipy.source(matrix, copy, job))), encoding, options)


def from_torch(
    tensor: Any, encoding: str | Encoding | None = None, **options: Unpack[Options]
) -> Tensor:
    """From a PyTorch tensor: COO, CSR, CSC, BSR, BSC or dense."""
    from sparsel.formats.interop import torch

    return build(Work(Made(lambda job: torch.source(tensor, job))), encoding, options)


def from_table(
    table: Any,
    columns: Columns | None = None,
    value: str | None = None,
    encoding: str | Encoding | None = None,
    *,
    index_base: int | None = None,
    shape: Sequence[int] | None = None,
    labels: LabelFiles | None = None,
    together: bool = False,
    skip_missing: bool = False,
    **options: Unpack[Options],
) -> Tensor:
    """From a table of pandas, polars, DuckDB or pyarrow: anything with Arrow's stream interface.

    `columns` are the dimensions; `"time:week"` bins one. Without a `value`, each row counts 1.
    `together` gives the first two one set of labels. `index_base` makes integers coordinates.
    """
    from sparsel.formats.tables.formats import require_pyarrow

    require_pyarrow()
    from sparsel.formats.tables.typed import source_of

    target = Target.checked(encoding, **options)
    reading = reading_options(
        None, index_base, shape, None, labels, columns, value, True, together, skip_missing
    )._replace(dtype=target.dtype)
    return Tensor(*hold(Work(Made(lambda job: source_of(table, reading, job))), target))


class Builder:
    """Collects entries in chunks, in any order, and builds any encoding from them.

    Entries that came in the encoding's order are not sorted again.
    """

    def __init__(
        self,
        shape: Sequence[int],
        encoding: str | Encoding | None = None,
        dtype: "TypeName | None" = None,
        **options: Unpack[Shaping],
    ) -> None:
        self._shape = check_shape(shape)
        self._options: WritingOptions = {"encoding": encoding, "dtype": dtype, **options}
        self._batches: list[Batch] = []
        Target.checked(**self._options)

    def add(self, coords: Any, values: Any = None) -> "Builder":
        """Copy in coordinates of shape (rank, n) and n values; None makes a pattern."""
        batch, _ = arrays.coordinate_batch(coords, values, self._shape)
        self._batches.append(
            batch._replace(
                columns=list(map(np.array, batch.columns)), values=np.array(batch.values)
            )
        )
        return self

    def build(self, encoding: str | Encoding | None = None, **options: Unpack[Options]) -> Tensor:
        """Build from what has been added so far. Arguments override the constructor's."""
        asked: WritingOptions = {**self._options, **options}
        if encoding:
            asked["encoding"] = encoding
        target = Target.checked(**asked)
        return Tensor(*hold(Work(Made(lambda job: Source(self._entries(target, job)))), target))

    def _entries(self, target: Target, job: Job) -> Entries:
        types = [batch.dtype for batch in self._batches if batch.length] or [
            target.dtype or value_type("f64")
        ]
        dtype = common_type(types) if target.dtype in (None, PATTERN) else target.dtype
        assert dtype is not None
        batches = list(_coalesced(self._batches, dtype, job.chunk_entries(len(self._shape))))
        parts = [transforms.cast(held_entries(batch, self._shape, job), dtype) for batch in batches]
        feeds = tuple(feed for part in parts for feed in part.feeds)
        order = dimension_order(Encoding.parse(target.encoding or "coo", len(self._shape)))
        in_order = order is not None and arrays.ascend(batches, order)
        return Entries(self._shape, dtype, feeds, order if in_order else None)


def _coalesced(batches: Iterable[Batch], dtype: ValueType, most: int) -> Iterator[Batch]:
    """The same entries, with neighbouring small batches joined, since each would be a task."""
    run: list[Batch] = []
    length = 0
    for batch in batches:
        joinable = _exactly_as(batch, dtype) if batch.length < most else None
        if run and (joinable is None or length + batch.length > most):
            yield _joined(run)
            run, length = [], 0
        if joinable is None:
            yield batch
        else:
            run.append(joinable)
            length += batch.length
    if run:
        yield _joined(run)


def _exactly_as(batch: Batch, dtype: ValueType) -> Batch | None:
    """None leaves the cast to the pipeline, which words its errors and warnings."""
    if batch.dtype is dtype:
        return batch
    try:
        cast, rounded = batch_ops.cast(batch, dtype, None, Scratch())
    except KernelFault:
        return None
    return None if rounded else cast


def _joined(batches: Sequence[Batch]) -> Batch:
    columns = zip(*(batch.columns for batch in batches), strict=True)
    values, dtype = b"".join(as_bytes(batch.values) for batch in batches), batches[0].dtype
    return Batch(
        sum(batch.length for batch in batches),
        [np.concatenate(parts, dtype=np.int64, casting="unsafe") for parts in columns],
        np.frombuffer(values, dtype.carrier),
        dtype,
    )
