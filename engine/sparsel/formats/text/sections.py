"""A text whose body is several lists, one after another, which only their lengths tell apart."""

import io
import re
from copy import copy
from itertools import islice
from typing import Any

from sparsel.formats.text.header_lines import HeaderLines, Line
from sparsel.model.limits import MAX_LINE_BYTES

_BLOCK_BYTES = 2**20
_LISTED = re.compile(rb"(?m)^[ \t,;]*+(?![\r\n#%]|//).+\n?")  # Neither blank nor a comment.


class Sections(io.RawIOBase):
    """The lines after `last`. Each section must be read to its end before the next is taken."""

    def __init__(self, lines: HeaderLines, last: Line) -> None:
        self._file, self._lines_read, self._due = lines.file, last.number, 0
        self._unread = bytes(lines.consumed[last.offset :]).partition(b"\n")[2]
        self._ready = memoryview(b"")

    def take(self, count: int) -> HeaderLines:
        """The next `count` lines, not counting blank ones and comments, as a file of their own."""
        self._due = count
        file: Any = copy(self._file)
        file.path = file.size = None
        file.stream = io.BufferedReader(self)
        return HeaderLines(file, self._lines_read)

    def skip(self, most: int) -> int:
        """Pass over up to `most` lines, and return how many there were."""
        self._due = most
        while self._next_block():
            pass
        return most - self._due

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        """Stay open for the next section, when the reader of one is dropped."""

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or memoryview(self._next_block())
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count

    def _next_block(self) -> bytes:
        if not self._due:
            return b""
        stream = self._file.stream
        block = self._unread or stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES + 1)
        end, count = len(block), _LISTED.subn(b"", block)[1]
        if count >= self._due:
            count, end = self._due, next(islice(_LISTED.finditer(block), self._due - 1, None)).end()
        block, self._unread = block[:end], block[end:]
        self._due, self._lines_read = self._due - count, self._lines_read + block.count(b"\n")
        return block
