"""What a Parquet or Arrow file needs beside its rows. `writing.py` gives the form."""

import base64
import json
from collections.abc import Mapping, Sequence
from itertools import count, takewhile

import pyarrow as pa

from sparsel.formats.tables.writing_rows import Rows
from sparsel.model.spans import spans

_PART_BYTES = 2**24  # Readers of Parquet refuse a string of 100 MB.


def metadata(rows: Rows, coordinates: Sequence[str | None]) -> dict[bytes, bytes]:
    rank, labelling = len(rows.labels), rows.labelling
    described = {
        "columns": rows.header[:rank],
        "value": rows.header[rank] if len(rows.header) > rank else None,
        "shape": rows.entries.shape,
        "dtype": rows.dtype.name,
        "names": labelling.names,
        "value_name": labelling.value_name,
        "labelled": [labels is not None for labels in rows.labels],
        "coordinates": coordinates,
    }
    items = {b"sparsel": json.dumps(described).encode()}
    for dimension, labels in enumerate(rows.labels):
        if labels is not None:
            text = _packed(labels)
            for part, span in enumerate(spans(len(text), _PART_BYTES)):
                items[_key(dimension, part)] = text[span.start : span.stop]
    return items


def stored_labels(items: Mapping[bytes, bytes], dimension: int) -> pa.Array:
    """A labelled dimension's labels. Raises ValueError or OSError if they are damaged."""
    keys = takewhile(items.__contains__, (_key(dimension, part) for part in count()))
    table = pa.ipc.open_stream(base64.b64decode(b"".join(items[key] for key in keys))).read_all()
    if table.schema.types not in ([pa.int64()], [pa.large_string()]) or table[0].null_count:
        raise ValueError("labels must be one column of integers or text")
    table.validate(full=True)
    return table[0].combine_chunks()


def _key(dimension: int, part: int) -> bytes:
    return f"sparsel.labels.{dimension}.{part}".encode()


def _packed(labels: pa.Array) -> bytes:
    batch, sink = pa.RecordBatch.from_arrays([labels], ["labels"]), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False, allow_64bit=True)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return base64.b64encode(sink.getvalue())
