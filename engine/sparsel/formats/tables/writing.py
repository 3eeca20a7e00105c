"""Writing tables: a column for each dimension, and then one of values, which a pattern lacks.

A Parquet or Arrow file also says which tensor it is, in JSON under the schema's key `sparsel`:

    columns      each dimension's column: its labels (int64 or string), or else int64 coordinates
    value        the column of values, or null for a pattern
    shape        the sizes
    dtype        the value type. bf16, which Arrow lacks, is in a float32 column.
    names        each dimension's name or null. A column's name differs where two would clash.
    value_name   likewise for the values
    labelled     whether each dimension has labels
    coordinates  for each dimension null, or if its labels repeat, and so cannot tell its slices
                 apart, the column of its coordinates. Such columns come last.

Rows cannot give the order of labels, nor those of empty slices. So a labelled dimension K has them
all, in coordinate order, under the keys `sparsel.labels.K.0`, `sparsel.labels.K.1` and so on. Those
join into the base64 of a compressed Arrow stream with one batch of one column, of int64 or
large_string. `writing_metadata.stored_labels` reads it.

pyarrow is imported by the modules that these functions load, and not by this one.
"""

from sparsel.formats.base import Contents, Writing
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output


def write_csv(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    from sparsel.formats.tables.writing_text import write_text

    return write_text(",", result, output, options, job)


def write_tsv(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    from sparsel.formats.tables.writing_text import write_text

    return write_text("\t", result, output, options, job)


def write_parquet(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    from sparsel.formats.tables.writing_typed import parquet_writer, write_typed

    return write_typed(parquet_writer, result, output, options, job)


def write_arrow(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    from sparsel.formats.tables.writing_typed import arrow_writer, write_typed

    return write_typed(arrow_writer, result, output, options, job)
