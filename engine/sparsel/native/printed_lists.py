"""The kernel that reads the lists of MLIR's sparse_tensor.print."""

from sparsel.model.dtypes import I64, ValueType
from sparsel.native.boundary import checked, lib, new_struct, require, start_of, values_at
from sparsel.native.buffers import Items


class PrintedListParser:
    """Is fed a list's text in pieces, from just after its opening parenthesis.

    Every `group` numbers, unless that is 0, have parentheses of their own. With `unsigned_bits` the
    numbers are indices, and a negative one is read at that width; a width of 0 refuses it.
    """

    def __init__(self, dtype: ValueType, group: int, unsigned_bits: int | None) -> None:
        require(dtype.kind not in "cp" and (unsigned_bits is None or dtype is I64))
        self._dtype, self._text, self._length = dtype, bytes(lib.SPL_TEXT_PADDING), 0
        self._format = new_struct("spl_printed_format *", type=dtype.code, group=group)
        self._format.is_unsigned, self._format.bits = unsigned_bits is not None, unsigned_bits or 0
        self._progress = new_struct("spl_printed_progress *")
        self.start = 0  # Of the text that it holds, in the list. A fault's offset counts from here.

    @property
    def rounded(self) -> int:
        return int(self._progress.rounded)

    @property
    def unread(self) -> int:
        return self._length - int(self._progress.position)

    def feed(self, more: bytes) -> None:
        rest = self._text[self._progress.position : self._length]
        self._text, self._length = rest + more + bytes(lib.SPL_TEXT_PADDING), len(rest) + len(more)
        self.start += self._progress.position
        self._progress.position = 0

    def read_into(self, items: Items) -> int:
        """Return how many were filled, which is all of them unless it needs more text."""
        before, out = self._progress.items, values_at(items, self._dtype, len(items))
        text = (start_of(self._text), self._length)
        checked(lib.spl_read_printed, *text, self._format, out, len(items), self._progress)
        return int(self._progress.items - before)
