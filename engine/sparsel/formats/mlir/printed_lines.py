"""The lines of a program's output, among which are those of sparse_tensor.print.

A line holds a whole array, so it is passed over in pieces, and read again if it is wanted.
"""

from collections.abc import Iterator
from typing import IO

from sparsel.formats.text.header_lines import COLOUR_HINT
from sparsel.model.dtypes import Array, ValueType
from sparsel.model.errors import CastError, DataError, quote
from sparsel.model.limits import MAX_LINE_BYTES
from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import KernelFault
from sparsel.native.printed_lists import PrintedListParser
from sparsel.runtime.job import Job

_KEPT_BYTES = 4096  # Of each end of a line: more than the sizes of any tensor take.
_QUOTED_BYTES = 200
_PIECE_BYTES = 2**18
_WORDS = bytes(ord(" " if byte in b" \t\r\n,()" else "x") for byte in range(256))


class Line(NamedTuple):
    number: int
    offset: int
    length: int
    head: bytes
    tail: bytes

    def error(self, message: str, hint: str | None = None, column: int | None = None) -> DataError:
        text = self.head.decode(errors="surrogateescape").rstrip("\r\n")
        return DataError(
            message,
            hint=COLOUR_HINT if "\x1b" in text else hint,
            line=self.number,
            column=column,
            text=text if self.length <= _QUOTED_BYTES else None,
        )


def lines_of(file: IO[bytes], number: int = 1) -> Iterator[Line]:
    offset = file.tell()
    while head := file.readline(_KEPT_BYTES):
        length, tail = len(head), head
        while not tail.endswith(b"\n") and (piece := file.readline(_PIECE_BYTES)):
            length, tail = length + len(piece), (tail + piece)[-_KEPT_BYTES:]
        yield Line(number, offset, length, head, tail)
        number, offset = number + 1, offset + length


class PrintedList:
    """The numbers of a line, whose outer parenthesis opens just before byte `start` of it."""

    def __init__(self, path: str, line: Line, start: int, job: Job) -> None:
        self.line, self._path, self._start, self._job = line, path, start, job
        self.head = line.head[start:]
        self.nesting = self.head[: len(self.head) - len(self.head.lstrip(b"( \t"))].count(b"(")
        self.count, self.has_exponents, depth, last = 0, False, 1, b" "
        for piece in self._pieces():
            words = last + piece.translate(_WORDS)
            self.count, last = self.count + words.count(b" x"), words[-1:]
            depth += piece.count(b"(") - piece.count(b")")
            self.has_exponents |= b"+" in piece
        if depth or not line.tail.rstrip().endswith(b")"):
            raise line.error(
                "expected the line to end with the parenthesis that closes its list",
                "it may be truncated or wrapped, or have other output mixed in",
            )

    def _pieces(self) -> Iterator[bytes]:
        step = min(_PIECE_BYTES, self._job.tuning.text_bytes)
        with open(self._path, "rb") as file:
            file.seek(self.line.offset + self._start)
            left = self.line.length - self._start
            while piece := file.read(min(left, step)):
                left -= len(piece)
                yield piece

    def read(
        self, dtype: ValueType, group: int, unsigned_bits: int | None = None
    ) -> tuple[Array, int]:
        """The numbers, on disk if there is no room, and how many whole ones were rounded."""
        from sparsel.entries import paging

        parser, pieces = PrintedListParser(dtype, group, unsigned_bits), self._pieces()

        def fill(block: Array, place: slice) -> None:
            while len(block := block[parser.read_into(block) :]):
                if parser.unread > MAX_LINE_BYTES or not (piece := next(pieces, b"")):
                    raise self.line.error("expected a number, but found a far longer text")
                parser.feed(piece)

        try:
            return paging.collect(self.count, dtype.carrier, fill, self._job), parser.rounded
        except KernelFault as fault:
            raise self._describe(fault, parser.start, dtype, unsigned_bits) from None

    def _describe(
        self, fault: KernelFault, base: int, dtype: ValueType, bits: int | None
    ) -> DataError:
        at = self._start + base + fault.offset
        with open(self._path, "rb") as file:
            file.seek(self.line.offset + at)
            found = quote(file.read(min(fault.part, 80)).decode(errors="surrogateescape"))
        problems = {
            "EXTRA_FIELD": f"the commas or parentheses before {found} are wrong",
            "INDEX_BELOW_BASE": f"the index {found} is negative"
            + (f", and no unsigned {bits}-bit number either" if bits else ""),
            "NOT_WHOLE": f"{found} is not an integer",
            "OVERFLOW": f"{found} does not fit {dtype}",
        }
        hint = None
        if fault.status == "INDEX_BELOW_BASE":
            hint = (
                "MLIR prints narrow indices with a sign; give -e the tensor's posWidth and crdWidth"
            )
        error = self.line.error(
            problems.get(fault.status, f"{found} is not a number"), hint, at + 1
        )
        if fault.status in ("NOT_WHOLE", "OVERFLOW") and b"values" in self.line.head:
            hint = "pass --dtype with a type that holds it"
            return CastError(
                error.message, hint=hint, line=error.line, column=error.column, text=error.text
            )
        return error
