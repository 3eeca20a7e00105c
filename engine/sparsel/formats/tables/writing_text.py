"""CSV and TSV, quoted only where a cell needs it, and safe to open in a spreadsheet.

pyarrow's own writer would quote every text, in every row. Here each label is spelled once.
"""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sparsel.formats.base import Contents, Writing
from sparsel.formats.tables.writing_rows import Rows, is_text, keep_to_budget, repeats, text_array
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted
from sparsel.native.buffers import Scratch
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

_FORMULA = r"^([\t\r]|\s*[=+\-@])"
_HARMLESS = r"^ *[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)? *$"  # A number, or a sign alone.
# A .csv may be split at semicolons or tabs too, by a spreadsheet and by us.
_NEEDS_QUOTES = {",": '[",;\t\r\n]|^$|^\ufeff', "\t": '["\t\r\n]|^$|^\ufeff'}
_NOTHING, _QUOTE, _APOSTROPHE, _END, _WHOLE_END = text_array(["", '"', "'", "\n", ".0\n"])
_SHOWN_CHARACTERS = 40


class _Cells(NamedTuple):
    spelled: pa.Array
    guarded: pa.Array | None = None  # Which of them have gained an apostrophe, if any have.


def write_text(
    separator: str, result: Result, output: Output, options: Writing, job: Job
) -> Contents:
    keep_to_budget(job)
    rows = Rows.of(result.entries(job), options.labelling)
    spell = partial(_spelled, separator, options.verbatim_labels, job)
    cells = [None if labels is None else spell(labels) for labels in rows.labels]
    header = spell(text_array(rows.header))
    formulas = _Formulas()
    formulas.add(text_array(rows.header), header.guarded)
    written = 0

    def blocks() -> Iterator[bytes | memoryview]:
        nonlocal written
        yield f"{separator.join(header.spelled.to_pylist())}\n".encode()
        batches = rows.batches(job.chunk_entries(len(cells)), job.work_bytes // 16, job)
        for batch, text in job.stream(partial(_lines, cells, separator), batches):
            for labels, each, column in zip(rows.labels, cells, batch.columns, strict=False):
                if labels is not None and each and each.guarded is not None:
                    formulas.add(labels.take(column), each.guarded.take(column))
            written += len(batch)
            yield text

    ambiguous = [
        name for name, each in zip(rows.header, rows.labels, strict=False) if repeats(each)
    ]
    output.write_all(blocks())
    formulas.warn(output.name, job)
    if ambiguous:
        job.warn(
            f"labels repeat in {', '.join(map(repr, ambiguous))}, so the rows do not tell those "
            "slices apart; parquet and arrow do",
            output.name,
        )
    return Contents(written, rows.dtype)


class _Formulas:
    """The cells that were guarded. A label that no row has is none of them."""

    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def add(self, texts: pa.Array, guarded: pa.Array | None) -> None:
        if guarded is not None and guarded.true_count:
            self._first = self._first or texts.filter(guarded)[0].as_py()
            self._count += guarded.true_count

    def warn(self, path: str, job: Job) -> None:
        if self._count:
            job.warn(
                f"a spreadsheet would run {self._first[:_SHOWN_CHARACTERS]!r} as a formula, so "
                f"{counted(self._count, 'cell')} got a leading '; "
                "--verbatim-labels writes such text as it is",
                path,
            )


def _spelled(separator: str, is_verbatim: bool, job: Job, labels: pa.Array) -> _Cells:
    if not is_text(labels):
        return _Cells(labels)
    guarded = None if is_verbatim else _matching(labels, _FORMULA)
    if guarded is not None:
        guarded = pc.and_not(guarded, pc.match_substring_regex(labels, _HARMLESS))
    quoted = _matching(labels, _NEEDS_QUOTES[separator])
    if guarded is None and quoted is None:
        return _Cells(labels)
    job.afford(3 * labels.nbytes, "quoting the labels", "raise --memory")
    quote, apostrophe = (
        _NOTHING if chosen is None else pc.if_else(chosen, mark, _NOTHING)
        for chosen, mark in ((quoted, _QUOTE), (guarded, _APOSTROPHE))
    )
    doubled = pc.replace_substring(labels, '"', '""')
    spelled = pc.binary_join_element_wise(quote, apostrophe, doubled, quote, _NOTHING)
    job.charge(spelled.nbytes)
    return _Cells(spelled, guarded)


def _matching(texts: pa.Array, pattern: str) -> pa.Array | None:
    found = pc.match_substring_regex(texts, pattern)
    return found if found.true_count else None


def _lines(
    cells: list[_Cells | None], separator: str, batch: pa.RecordBatch, _: Scratch
) -> tuple[pa.RecordBatch, memoryview]:
    columns = [
        column if each is None else each.spelled.take(column)
        for column, each in zip(batch.columns, [*cells, None], strict=False)
    ]
    is_float = pa.types.is_floating(columns[-1].type)
    if is_float:  # Readers take it for a double, and a narrow float's shortest spelling is another.
        columns[-1] = columns[-1].cast(pa.float64())
    *texts, last = (column.cast(pa.large_string()) for column in columns)
    end = _END
    if is_float:  # Without a point, a column of whole numbers would be read as integers.
        end = pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(last, "-")), _WHOLE_END, _END)
    last = pc.binary_join_element_wise(last, end, _NOTHING)
    lines = pc.binary_join_element_wise(*texts, last, text_array([separator])[0])
    starts, text = lines.buffers()[1:]
    return batch, memoryview(text)[: memoryview(starts).cast("q")[len(lines)]]
