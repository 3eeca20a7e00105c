"""CSV and TSV files: cut into blocks of whole rows, which pyarrow parses side by side."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sparsel.formats.base import Reading, Scanned
from sparsel.formats.tables import arrays, loading
from sparsel.formats.tables.arrays import MaybeArray, RowFault
from sparsel.formats.tables.layout import Layout, find_layout
from sparsel.formats.tables.loading import Columns, Table
from sparsel.formats.tables.selection import select, unchosen
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError
from sparsel.model.units import counted, format_bytes
from sparsel.native.tables import BARE_QUOTE, Rows, cut_rows, find_row
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input

_HEAD_BYTES = 2**18
_BLOCK_BYTES = 2**21
_LONGEST_ROW = 2**26
_UTF8_HINT = "save the table as UTF-8, or convert it with iconv"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def scan(name: str, file: Input, options: Reading, job: Job) -> Scanned:
    stream, asked = _as_utf8(file), options.table
    head = _read(stream, _HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    if head.startswith(b"PK\x03\x04") or b"\0" in head[:256]:
        raise DataError("this is not UTF-8 text", hint="save the table as CSV, in UTF-8", line=1)
    more = _read(stream, _HEAD_BYTES)
    end = max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1
    layout = find_layout(head[:end] if more and end else head + b"\n", name, asked)
    if asked.columns is None:
        flags = ["--from", name] if options.format else []
        if not asked.header or layout.seems_headless:
            layout = find_layout(head + b"\n", name, asked._replace(header=False))
            flags.append("--no-header")
        raise unchosen(layout.names, layout.are_numbers, file.name, flags)
    try:
        selection = select(layout.names, asked)
    except DataError as error:
        if layout.header:
            error.line = layout.header.line
            error.hint = _UTF8_HINT if "\ufffd" in "".join(layout.names) else error.hint
        raise
    if layout.comment:
        job.warn(f"line {layout.comment.line} is taken for a comment, and left out", file.name)
    blocks = _blocks((head + more)[layout.offset :], stream, layout, selection.places, job)
    types = dict.fromkeys(selection.places, pa.string())
    return loading.scanned(Table(name, selection, types, blocks, layout.line), options, job)


def _as_utf8(file: Input) -> Any:
    encoding = next((name for mark, name in _MARKS if file.head.startswith(mark)), None)
    if encoding is None:
        return file.stream
    return pa.transcoding_input_stream(pa.PythonFile(file.stream, "r"), encoding, "utf-8")


def _read(stream: Any, size: int) -> bytes:
    room = memoryview(bytearray(size))
    return bytes(room[: _fill(stream, room)])


def _fill(stream: Any, room: memoryview) -> int:
    filled = 0
    try:
        while filled < len(room) and (count := stream.readinto(room[filled:])):
            filled += count
    except UnicodeError as error:
        raise DataError(f"the text is damaged: {error}", hint=_UTF8_HINT) from None
    return filled


def _blocks(
    rest: bytes, stream: Any, layout: Layout, places: list[int], job: Job
) -> Iterator["_Block"]:
    size = min(_BLOCK_BYTES, job.work_bytes // 32, job.tuning.text_bytes)
    is_last = has_bare_quotes = False
    while not is_last:
        room = memoryview(pa.allocate_buffer(len(rest) + max(size, len(rest)) + 1)).cast("B")
        room[: len(rest)] = rest
        end = len(rest) + _fill(stream, room[len(rest) : -1])
        is_last = end < len(room) - 1
        if is_last and end and room[end - 1] not in b"\r\n":
            room[end], end = ord("\n"), end + 1
        rows = cut_rows(room[:end], layout.delimiter, is_last)
        has_bare_quotes |= rows.has_bare_quotes
        rest = bytes(room[rows.end : end])
        if rows.end:
            rows = rows._replace(has_bare_quotes=has_bare_quotes)
            yield _Block(room[: rows.end], rows, layout, places)
        if rows.is_broken:
            message = "a cell starts with a quote, but does not end with one"
            hint = 'put the whole cell in quotes, and double those inside: "5"" disk"'
        elif len(rest) > _LONGEST_ROW:
            message = f"the row is longer than {format_bytes(_LONGEST_ROW)}"
            hint = "check that this is a table, with a row on each line"
        else:
            continue
        yield _Block(memoryview(rest), rows, layout, places, RowFault(0, message, hint))
        return


class _Block:
    def __init__(
        self,
        text: memoryview,
        rows: Rows,
        layout: Layout,
        places: list[int],
        fault: RowFault | None = None,
    ) -> None:
        self._text, self._rows, self._layout, self._places = text, rows, layout, places
        self._fault = fault
        self._kept: MaybeArray = None  # Which of the text's rows the batch has, if not all.
        self._text_read: bytes | None = None  # What was parsed, if a faulty row cut that short.
        self.extent = 0

    def batches(self) -> Iterator[Columns]:
        if self._fault:
            raise self._fault
        uneven: list[Any] = []
        try:
            table = self._parse(self._places)
        except pa.ArrowInvalid:
            table = self._parse_odd_rows(uneven)
        count = table.num_rows + len(uneven)
        self.extent = count + self._rows.inner_lines
        columns = [_whole(column) for column in table.columns]
        first_uneven = next((row for row in uneven if not self._is_blank(row.text)), None)
        wanted = self._filled(columns)
        if uneven or wanted is not None:
            places = np.delete(np.arange(count), [row.number - 1 for row in uneven])
            wanted = np.ones(len(places), np.bool_) if wanted is None else wanted
            if first_uneven:  # The rows before it may have a fault of their own.
                wanted = wanted & (places < first_uneven.number)
            self._kept = places[wanted]
            columns = [column.filter(arrays.from_numbers(wanted)) for column in columns]
        yield dict(zip(self._places, map(self._as_text, columns), strict=True))
        if first_uneven:
            self._kept = None
            raise self._uneven(first_uneven)
        self._text = memoryview(b"")

    def _parse(self, places: list[int], text: bytes | None = None, on_uneven: Any = None) -> Any:
        names = [str(at) for at in range(len(self._layout.names))]
        data = pa.py_buffer(self._text if text is None else text)
        return csv.read_csv(
            data,
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self._layout.delimiter,
                newlines_in_values=self._rows.inner_lines > 0,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            csv.ConvertOptions(
                column_types={names[at]: pa.binary() for at in places},
                include_columns=[names[at] for at in places],
            ),
        )

    def _parse_odd_rows(self, uneven: list[Any]) -> Any:
        """Lists the rows that have too few or too many cells, and passes over them."""

        def note(row: Any) -> str:
            uneven.append(row)
            return "skip"

        # pyarrow decodes such a row before it reports it, and any bytes can be read as Latin-1.
        self._parse([0], bytes(self._text).decode("latin-1").encode(), note)
        text = bytes(self._text)
        faulty = next((row for row in uneven if not self._is_blank(row.text)), None)
        if faulty:
            del uneven[uneven.index(faulty) + 1 :]
            text = text[: find_row(text, self._layout.delimiter, faulty.number - 1)] + b"?\n"
            if len(self._layout.names) == 1:
                text = text[:-1] + self._layout.delimiter.encode() + b"\n"
        self._text_read = text
        return self._parse(self._places, text, lambda _: "skip")

    def _is_blank(self, row: str) -> bool:
        return not row.strip(f' \t"\x1a{self._layout.delimiter}')

    def _filled(self, columns: list[Any]) -> MaybeArray:
        """Which rows are not blank, unless none is."""
        starts = np.asarray(arrays.cells_of(columns[0].view(pa.string())).starts)
        if (starts[1:] > starts[:-1]).all():
            return None
        every = list(range(len(self._layout.names)))
        table = self._parse(every, self._text_read, lambda _: "skip")
        blank = [arrays.matching(_whole(column), r"\s*") for column in table.columns]
        filled: Array = ~np.logical_and.reduce(blank)
        return filled

    def _as_text(self, column: Any) -> Any:
        if self._rows.has_bare_quotes:
            column = pc.replace_substring(column, BARE_QUOTE, b'"')
        if arrays.text_of(column.view(pa.string())).isascii():
            return column.view(pa.string())
        return arrays.cast(column, pa.string(), lambda _: ("the text is not UTF-8", _UTF8_HINT))

    def _uneven(self, row: Any) -> RowFault:
        hint = "give every row the same cells, and remove any notes between or below the rows"
        if row.actual_columns > row.expected_columns:
            hint = f"put quotes around a cell that holds {self._layout.delimiter!r}"
            if self._layout.delimiter == "," and re.search(r"\d,\d", row.text):
                hint += "; if it is a decimal comma, save the table with a decimal point"
        message = f"{counted(row.expected_columns, 'cell')} expected but {row.actual_columns} found"
        return RowFault(row.number - 1, message, hint)

    def error(self, fault: RowFault) -> DataError:
        row = fault.row if self._kept is None else int(self._kept[fault.row])
        start = find_row(self._text, self._layout.delimiter, row)
        lines = len(bytes(self._text[:start]).splitlines())
        line = (bytes(self._text[start : start + 2**12]).splitlines() or [b""])[0]
        if self._rows.has_bare_quotes:
            line = line.replace(BARE_QUOTE, b'"')
        text = line.decode(errors="surrogateescape")
        return DataError(fault.message, hint=fault.hint, line=lines, text=text)


def _whole(column: Any) -> Any:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays([pa.nulls(0, column.type), *column.chunks])
