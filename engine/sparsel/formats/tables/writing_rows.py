"""A tensor's entries as Arrow batches.

Arrays are made from buffers throughout, since pyarrow imports pandas to convert a Python object.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, count

import pyarrow as pa
import pyarrow.compute as pc

from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part
from sparsel.formats.tables.arrays import from_labels
from sparsel.model.dtypes import BOOL, PATTERN, TYPES, ValueType, integer_type
from sparsel.model.errors import DataError
from sparsel.model.labels import Labelling, Labels
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Items, Scratch, as_bytes
from sparsel.runtime.job import Job


class Rows(NamedTuple):
    entries: Entries  # With values of a type that Arrow has.
    dtype: ValueType
    labelling: Labelling
    labels: list[pa.Array | None]
    header: list[str]

    @classmethod
    def of(cls, entries: Entries, labelling: Labelling | None) -> "Rows":
        dtype, rank = entries.dtype, len(entries.shape)
        if dtype.kind == "c":
            raise DataError(
                "a table cannot hold complex values",
                hint="take the coordinates and the values as arrays",
            )
        if dtype == "bf16":
            entries = transforms.cast(entries, TYPES["f32"])
        labelling = labelling or Labelling.blank(rank)
        labels = [None if each is None else from_labels(each) for each in labelling.labels]
        return cls(entries, dtype, labelling, labels, _header(labelling, dtype))

    @property
    def schema(self) -> pa.Schema:
        types = [pa.string() if is_text(labels) else pa.int64() for labels in self.labels]
        return pa.schema(zip(self.header, [*types, _arrow_type(self.entries.dtype)], strict=False))

    def batches(self, length: int, text_bytes: int, job: Job) -> Iterator[pa.RecordBatch]:
        """Coordinates and values, `length` rows at a time, or fewer where their labels come to more
        than `text_bytes`. Where a batch ends depends on nothing else."""
        step = job.chunk_entries(len(self.labels))
        items = [(part, span) for part in self.entries.parts for span in spans(part.length, step)]
        loaded = job.run("writing", _load, items, lambda item: len(item[1]), here=True, bulky=True)
        sizes = {at: pc.binary_length(each) for at, each in enumerate(self.labels) if is_text(each)}
        longest = sum(pc.max(each).as_py() or 0 for each in sizes.values())
        if longest * length <= text_bytes:
            sizes = {}
        for batch in _regrouped(loaded, length):
            yield from _halved(batch, sizes, text_bytes)

    def columns(self, batch: pa.RecordBatch) -> list[pa.Array]:
        """One of the `batches` as the schema has it, with labels in place of coordinates."""
        columns = [
            column if labels is None else labels.take(column)
            for column, labels in zip(batch.columns, [*self.labels, None], strict=False)
        ]
        return [each.cast(kind) for each, kind in zip(columns, self.schema.types, strict=True)]


def keep_to_budget(job: Job) -> None:
    """pyarrow's own allocator keeps tens of megabytes that it has freed."""
    if job.settings.memory:
        job.enter(partial(pa.set_memory_pool, pa.default_memory_pool()))
        pa.set_memory_pool(pa.system_memory_pool())


def is_text(labels: pa.Array | None) -> bool:
    return labels is not None and labels.type == pa.large_string()


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    starts = array("q", accumulate(map(len, encoded), initial=0))
    return from_labels(Labels(memoryview(starts), memoryview(b"".join(encoded))))


def repeats(labels: pa.Array | None) -> bool:
    if labels is None or len(labels) < 2 or pc.all(pc.less(labels[:-1], labels[1:])).as_py():
        return False
    ordered = labels.take(pc.sort_indices(labels))  # Takes less memory than hashing them.
    return bool(pc.any(pc.equal(ordered[:-1], ordered[1:])).as_py())


def unused_name(name: str, taken: Sequence[str | None]) -> str:
    choices = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(choice for choice in choices if choice not in taken)


def _header(labelling: Labelling, dtype: ValueType) -> list[str]:
    """Of two columns with one name, the first that was given it keeps it."""
    given = [*labelling.names, *([] if dtype == PATTERN else [labelling.value_name])]
    defaults = [*(f"d{at}" for at in range(len(labelling.names))), "value"]
    header: list[str] = []
    for name, default in zip(given, defaults, strict=False):
        is_free = name and name not in header
        header.append(name if name and is_free else unused_name(name or default, header + given))
    return header


def _arrow_type(dtype: ValueType) -> pa.DataType:
    return pa.type_for_alias(dtype.carrier_name)


def _copied(items: Items, dtype: ValueType, length: int) -> pa.Array:
    """A copy, since the scratch goes on to the next task. Arrow's bool is a bit, so not that."""
    kind = pa.uint8() if dtype == BOOL else _arrow_type(dtype)
    return pa.Array.from_buffers(kind, length, [None, pa.py_buffer(bytes(as_bytes(items)))])


def _load(item: tuple[Part, range], scratch: Scratch) -> pa.RecordBatch:
    (chunk, recipe), span = item
    batch = recipe.apply(chunk.load(scratch, slice(span.start, span.stop)), scratch)[0]
    columns = [
        _copied(column, integer_type(column.itemsize), batch.length).cast(pa.int64())
        for column in batch.columns
    ]
    if batch.dtype != PATTERN:
        columns.append(_copied(batch.values, batch.dtype, batch.length))
    return pa.RecordBatch.from_arrays(columns, [str(at) for at in range(len(columns))])


def _regrouped(batches: Iterable[pa.RecordBatch], length: int) -> Iterator[pa.RecordBatch]:
    waiting, room = [], length
    for batch in batches:
        while len(batch):
            waiting.append(batch.slice(0, room))
            batch, room = batch.slice(len(waiting[-1])), room - len(waiting[-1])
            if not room:
                yield _joined(waiting)
                waiting, room = [], length
    if waiting:
        yield _joined(waiting)


def _joined(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    columns = zip(*(batch.columns for batch in batches), strict=True)
    return pa.RecordBatch.from_arrays(list(map(pa.concat_arrays, columns)), batches[0].schema.names)


def _halved(
    batch: pa.RecordBatch, sizes: dict[int, pa.Array], text_bytes: int
) -> Iterator[pa.RecordBatch]:
    needed = sum(pc.sum(each.take(batch.column(at))).as_py() for at, each in sizes.items())
    if needed <= text_bytes or len(batch) == 1:
        yield batch
        return
    for half in (batch.slice(0, len(batch) // 2), batch.slice(len(batch) // 2)):
        yield from _halved(half, sizes, text_bytes)
