"""Tables whose columns have types: Parquet, Arrow's files, and Arrow in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from sparsel.entries.chunks import Entries
from sparsel.formats.base import Contents, Writing
from sparsel.formats.tables.writing_metadata import metadata
from sparsel.formats.tables.writing_rows import Rows, keep_to_budget, repeats, unused_name
from sparsel.model.labels import Labelling
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

# A batch shows in the file, so its size cannot follow the budget.
_BATCH_CELLS = 2**18
_BATCH_TEXT_BYTES = 2**22
_DICTIONARY_BYTES = 2**18  # Of a column in a row group. Its hash table is many times as large.


class _Sink:
    """Holds what pyarrow writes. It closes a file even after a failure, and a pipe's reader must
    not be sent that footer, which would make the rows so far look like them all."""

    closed = False

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._blocks.append(bytes(data))

    def drain(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def parquet_writer(sink: _Sink, schema: pa.Schema) -> Any:
    import pyarrow.parquet as pq

    # Parquet's own types say all that Arrow's schema would, which has the labels a second time.
    writer = pq.ParquetWriter(
        sink,
        schema,
        store_schema=False,
        write_page_checksum=True,
        dictionary_pagesize_limit=_DICTIONARY_BYTES,
    )
    writer.add_key_value_metadata(schema.metadata)
    return writer


def arrow_writer(sink: _Sink, schema: pa.Schema) -> Any:
    return pa.ipc.new_file(sink, schema)


def write_typed(
    open_writer: Callable[[_Sink, pa.Schema], Any],
    result: Result,
    output: Output,
    options: Writing,
    job: Job,
) -> Contents:
    keep_to_budget(job)
    rows = Rows.of(result.entries(job), options.labelling)
    label_bytes = sum(labels.nbytes for labels in rows.labels if labels is not None)
    job.afford(2 * label_bytes, "writing the labels", "raise --memory")
    schema, rank = rows.schema, len(rows.labels)
    coordinates: dict[int, str] = {}
    for dimension, labels in enumerate(rows.labels):
        if repeats(labels):
            name = unused_name(f"{rows.header[dimension]}_coordinate", schema.names)
            coordinates[dimension], schema = name, schema.append(pa.field(name, pa.int64()))
    described = schema.with_metadata(metadata(rows, [coordinates.get(at) for at in range(rank)]))
    written = 0

    def blocks() -> Iterator[bytes]:
        nonlocal written
        sink = _Sink()
        with open_writer(sink, described) as writer:
            for batch in _batches(rows, job):
                columns = rows.columns(batch) + [batch.column(at) for at in coordinates]
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
                written += len(batch)
                yield sink.drain()
        yield sink.drain()

    output.write_all(blocks())
    return Contents(written, rows.dtype)


def arrow_table(entries: Entries, labelling: Labelling | None, job: Job) -> pa.Table:
    rows = Rows.of(entries, labelling)
    schema, batches = rows.schema, []
    for batch in _batches(rows, job):
        batches.append(pa.RecordBatch.from_arrays(rows.columns(batch), schema=schema))
        job.hold(batches[-1].nbytes, "the table", "raise the budget, or write a .parquet file")
    return pa.Table.from_batches(batches, schema)


def _batches(rows: Rows, job: Job) -> Iterator[pa.RecordBatch]:
    return rows.batches(_BATCH_CELLS // (len(rows.labels) + 1), _BATCH_TEXT_BYTES, job)
