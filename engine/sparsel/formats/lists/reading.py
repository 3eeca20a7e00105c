"""Long lists of numbers in a text that is held whole, as smtx and rb files have them."""

import re
from collections.abc import Iterator

import numpy as np

from sparsel.formats.base import warn_of_rounded_text
from sparsel.formats.text.header_lines import HeaderLines
from sparsel.model.dtypes import I64, TYPES, Array, ValueType
from sparsel.model.errors import CastError, DataError, quote
from sparsel.model.limits import MAX_LINE_BYTES
from sparsel.native.boundary import KernelFault
from sparsel.native.text import ListFormat, can_read, read_list
from sparsel.runtime.job import Job

_BLOCK_BYTES = 2**22
_QUOTED_BYTES = 200  # A line can be megabytes long, so an error quotes only a short one.


def part_type(dtype: ValueType) -> ValueType:
    """The type of the numbers that spell a value: two of them, if it is complex."""
    return TYPES[f"f{4 * dtype.itemsize}"] if dtype.kind == "c" else dtype


def index_format(layout: ListFormat, base: int, size: int, ascending: bool = False) -> ListFormat:
    """The layout for indices of `size` things, which are stored as narrowly as is usual."""
    dtype = TYPES["i32"] if size <= 2**31 else I64
    return layout._replace(dtype=dtype, is_index=True, ascending=ascending, base=base, size=size)


class NumberLists:
    """The lines after a header, up to `most_bytes` of them, which should hold `numbers` numbers."""

    def __init__(self, lines: HeaderLines, numbers: int, most_bytes: int, job: Job) -> None:
        file, self._lines_before = lines.file, lines.lines_read
        self._job = job
        if file.size is None:
            job.require(10 * numbers, "reading the file")
        else:
            job.require(file.size + 8 * min(numbers, file.size), "reading the file")
        self._text, self._position = bytearray(), 0
        while block := file.stream.read(min(_BLOCK_BYTES, most_bytes - len(self._text))):
            self._text += block
            job.require(len(self._text), "reading the file")
        self._stream = file.stream
        self.is_whole = not file.stream.peek(1)

    def read(
        self, what: str, count: int, layout: ListFormat, declared: ValueType | None = None
    ) -> Array:
        """`declared` is the file's own type for the numbers, if the user may ask for another."""
        if count > len(self._text) - self._position:  # Allocate only what the text could fill.
            raise self._ends_early(what, count)
        items = np.empty(count, layout.dtype.carrier)
        try:
            self._position, rounded = read_list(self._text, self._position, layout, items)
        except KernelFault as fault:
            error = self._describe(fault, what, count, layout)
            token = self._text[fault.offset : fault.offset + fault.part].decode(errors="replace")
            if (
                fault.status == "OVERFLOW"
                and declared
                and declared is not layout.dtype
                and can_read(token, declared)
            ):
                hint = "pass --dtype with a wider type"
                error = CastError(
                    error.message, hint=hint, line=error.line, column=error.column, text=error.text
                )
            raise error from None
        warn_of_rounded_text(rounded, layout.dtype, self._job)
        return items

    def read_positions(self, what: str, parents: int, entries: int, layout: ListFormat) -> Array:
        base, start = layout.base, self._position
        positions = self.read(what, parents + 1, index_format(layout, base, entries + 1, True))
        first, last = int(positions[0]), int(positions[-1])
        if (first, last) != (0, entries):
            raise self.error(
                f"the {what} run from {first + base} to {last + base}, but must run from {base} "
                f"to {entries + base}, since {entries:,} entries are declared",
                offset=self._position - 1 if first == 0 else start,
            )
        return positions

    def skip(self, pattern: bytes) -> None:
        if match := re.compile(pattern).match(self._text, self._position):
            self._position = match.end()

    def find_later(self, pattern: bytes) -> int | None:
        """The number of the first unread line on which a pattern matches. Reads to the end."""
        number = self._lines_before + self._text.count(b"\n", 0, self._position) + 1
        for block in self._unread_blocks():
            if match := re.search(pattern, block):
                return number + block.count(b"\n", 0, match.start())
            number += block.count(b"\n")
        return None

    def _unread_blocks(self) -> Iterator[bytes]:
        block = bytes(self._text[self._position :])
        while block := block + self._stream.readline(MAX_LINE_BYTES):
            yield block
            block = self._stream.read(_BLOCK_BYTES)

    @property
    def at_end(self) -> bool:
        return self.is_whole and self._position == len(self._text)

    @property
    def unfinished_line(self) -> int:
        """The length of the line that was read last, if no newline ends it."""
        return self._position - (self._text.rfind(b"\n", 0, self._position) + 1)

    def error(self, message: str, hint: str | None = None, offset: int | None = None) -> DataError:
        text, offset = self._text, self._position if offset is None else offset
        start, end = text.rfind(b"\n", 0, offset) + 1, text.find(b"\n", offset)
        line = text[start : end if end >= 0 else len(text)]
        return DataError(
            message,
            hint=hint,
            line=self._lines_before + text.count(b"\n", 0, offset) + 1,
            column=offset - start + 1,
            text=line.decode(errors="surrogateescape").rstrip("\r")
            if 0 < len(line) <= _QUOTED_BYTES
            else None,
        )

    def _ends_early(self, what: str, count: int) -> DataError:
        if not self.is_whole:
            return self.error(f"the text is far longer than {count:,} {what} could be")
        return self.error(
            f"the file ends before the last of its {count:,} {what}",
            "it may be truncated; if it is whole, correct the header",
            max(len(self._text) - 1, 0),
        )

    def _describe(self, fault: KernelFault, what: str, count: int, layout: ListFormat) -> DataError:
        if fault.status == "MISSING_FIELD" and not self._text[fault.offset :].strip():
            return self._ends_early(what, count)
        token = self._text[fault.offset : fault.offset + min(fault.part, 80)]
        found = quote(token.decode(errors="surrogateescape"))
        least = "the one before it" if layout.ascending and fault.index else layout.base
        problems = {
            "MISSING_FIELD": f"item {fault.index + 1:,} of the {count:,} {what} is missing",
            "EXTRA_FIELD": f"expected the line to end after {fault.index:,} of the {count:,} "
            f"{what}, but found {found}",
            "INDEX_BELOW_BASE": f"{found} among the {what} is less than {least}",
            "INDEX_TOO_LARGE": f"{found} among the {what} is out of range: the greatest allowed "
            f"is {layout.base + layout.size - 1}",
            "BAD_INDEX": f"{found} among the {what} is not a whole number",
            "NOT_WHOLE": f"the value {found} is not an integer",
            "OVERFLOW": f"the value {found} does not fit {layout.dtype}",
        }
        hint = None
        if b"," in token:
            hint = "these numbers have no decimal comma, and no comma between them"
        elif b"**" in token:
            hint = "Fortran prints stars for a number too wide for its field; write the file again"
        elif layout.width and fault.status in ("BAD_NUMBER", "BAD_INDEX", "EXTRA_FIELD"):
            hint = f"the header's format has {layout.per_line} fields of {layout.width} columns"
        message = problems.get(fault.status, f"the value {found} is not a number")
        return self.error(message, hint, fault.offset)
