"""What the first rows of a CSV or TSV file say: its delimiter, its header and where rows start."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import pyarrow as pa
from pyarrow import csv

from sparsel.formats.base import Tabling
from sparsel.formats.tables.selection import count_found
from sparsel.model.errors import DataError
from sparsel.model.tuples import NamedTuple
from sparsel.native.tables import BARE_QUOTE, cut_rows, find_row

_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}
_MOST_TITLE_ROWS = 64
_SAMPLE_ROWS = 12
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_COMMENT = re.compile(rb"[#%]+(\s|$)")


class Row:
    def __init__(self, text: bytes, offset: int, line: int, delimiter: str) -> None:
        self.text, self.offset, self.line, self.delimiter = text, offset, line, delimiter

    @cached_property
    def cells(self) -> list[str]:
        """Trimmed. A row that cannot be parsed has none."""
        text = bytearray(self.text.decode(errors="replace").rstrip("\r\n").encode() + b"\n")
        cut_rows(memoryview(text), self.delimiter, is_last=True)
        stand_in = "\ufdd0"  # No text holds it.
        try:
            table = csv.read_csv(
                pa.py_buffer(bytes(text).replace(BARE_QUOTE, stand_in.encode())),
                csv.ReadOptions(use_threads=False, block_size=3 * len(text) + 1),
                csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            )
        except pa.ArrowInvalid:
            return []
        return [name.replace(stand_in, '"').strip() for name in table.schema.names]


class Layout(NamedTuple):
    delimiter: str
    names: list[str]  # One for each cell of a row.
    offset: int  # Of the first row that may hold data.
    line: int
    sample: list[Row]
    header: Row | None = None
    comment: Row | None = None  # One that was passed over, though it has the cells of a row.

    @property
    def are_numbers(self) -> list[bool]:
        rows = [row.cells for row in self.sample if len(row.cells) == len(self.names)]
        return [
            any(_NUMBER.fullmatch(cells[at]) for cells in rows[:2]) for at in range(len(self.names))
        ]

    @property
    def seems_headless(self) -> bool:
        numbers = [at for at, name in enumerate(self.names) if _NUMBER.fullmatch(name)]
        return bool(numbers) and all(self.are_numbers[at] for at in numbers)


def _rows(head: bytes, delimiter: str) -> Iterator[Row]:
    """Those that are not blank."""
    text = memoryview(bytearray(head))
    cut_rows(text, delimiter, is_last=True)
    offset, line = 0, 1
    while offset < len(head):
        row = head[offset : offset + find_row(text[offset:], delimiter, 1)]
        if row.strip(b' \t\r\n"' + delimiter.encode()):
            yield Row(row, offset, line, delimiter)
        offset, line = offset + len(row), line + len(row.splitlines())


def find_layout(head: bytes, format_name: str, asked: Tabling) -> Layout:
    """`head` is whole lines. The header is the first row with the columns that are asked for."""
    delimiters = [each for each in _DELIMITERS[format_name] + " " if each.encode() in head]
    usual = _DELIMITERS[format_name][0]
    tops = {
        each: list(islice(_rows(head, each), _MOST_TITLE_ROWS + _SAMPLE_ROWS))
        for each in dict.fromkeys([usual, *delimiters])
    }
    if not tops[usual]:
        raise DataError("the table is empty", hint="it needs at least a header", line=1)
    if asked.header and asked.columns:
        wanted = len(asked.columns) + (asked.value is not None)
        for at in range(_MOST_TITLE_ROWS):
            for delimiter, rows in tops.items():
                if at < len(rows) and count_found(rows[at].cells, asked) == wanted:
                    is_title = len(rows[at].cells) != _usual_width(rows[at + 1 :]) and any(
                        count_found(row.cells, asked) == wanted for row in rows[at + 1 :]
                    )
                    if not is_title and (delimiter != " " or _likeliest(tops, True) == " "):
                        return _under_header(rows[at], rows[at + 1 :][:_SAMPLE_ROWS])
    needs_two = asked.header or {*(asked.columns or "1"), asked.value or "0"} != {"0"}
    rows = tops[_likeliest(tops, needs_two)]
    return _without_header(rows) if not asked.header else _with_unknown_header(rows, asked)


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in _after_comments(rows)[:_SAMPLE_ROWS])
    return widths.most_common(1)[0][0] if widths else 0


def _after_comments(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[next((at for at, row in enumerate(rows) if not _COMMENT.match(row.text)), 0) :]


def _likeliest(tops: dict[str, list[Row]], may_be_space: bool) -> str:
    """The delimiter that parts the rows evenly. Commas also occur in text and numbers."""
    usual = next(iter(tops))

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = _after_comments(tops[delimiter])[:_SAMPLE_ROWS]
        width = _usual_width(rows)
        if width < 2 or (delimiter == " " and not may_be_space):
            return False, 0, delimiter == usual
        even = sum(len(row.cells) == width for row in rows)
        has_decimal_commas = all(not re.search(rb"\D,|,\D", row.text) for row in rows)
        preferred = "\t;,| " if has_decimal_commas else "\t,;| "
        is_named = delimiter == usual == "\t"
        return delimiter != " ", even + _SAMPLE_ROWS * is_named, -preferred.index(delimiter)

    return max(tops, key=merit)


def _without_header(rows: Sequence[Row]) -> Layout:
    data = _after_comments(rows)
    first, width = data[0], _usual_width(data)
    doubtful = (row for row in rows[: len(rows) - len(data)] if len(row.cells) == width)
    names = [str(at) for at in range(width)]
    sample = list(data[:_SAMPLE_ROWS])
    comment = None if first.delimiter == " " else next(doubtful, None)
    return Layout(first.delimiter, names, first.offset, first.line, sample, None, comment)


def _with_unknown_header(rows: Sequence[Row], asked: Tabling) -> Layout:
    """Only for a message, which lists the likeliest names."""
    rows = _after_comments(rows)
    width = _usual_width(rows)

    def merit(at: int) -> tuple[int, bool]:
        filled = sum(map(bool, rows[at].cells))
        return count_found(rows[at].cells, asked), filled >= max(width - 1, min(width, 2))

    at = max(range(min(len(rows), _SAMPLE_ROWS)), key=merit)
    return _under_header(rows[at], list(rows[at + 1 :][:_SAMPLE_ROWS]))


def _under_header(header: Row, sample: list[Row]) -> Layout:
    names, widths = header.cells, {len(row.cells) for row in sample}
    if len(widths) == 1 and (width := widths.pop()) != len(names):
        if width < len(names) and not any(names[width:]):
            names = names[:width]
        elif width > len(names) and not any(any(row.cells[len(names) :]) for row in sample):
            names = names + [""] * (width - len(names))
        elif width == len(names) + 1 and _has_row_names(header, sample):
            names = ["", *names]
    end, line = header.offset + len(header.text), header.line + len(header.text.splitlines())
    return Layout(header.delimiter, names, end, line, sample, header)


def _has_row_names(header: Row, sample: Sequence[Row]) -> bool:
    """R gives them no name. A decimal comma, too, would make each row one cell too long."""
    firsts = [row.cells[0] for row in sample]
    if len(set(firsts)) < len(firsts):
        return False
    if header.delimiter != "," or firsts == [str(at + 1) for at in range(len(firsts))]:
        return True
    if all(row.text.startswith(b'"') for row in (header, *sample)):
        return True
    return not all(re.search(rb"(^|,)-?\d+,\d+\s*(,|$)", row.text) for row in sample)
