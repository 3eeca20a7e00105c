"""Kernels for tables: cutting their text into rows, and numbering their keys."""

from typing import Any

from sparsel.model.tuples import NamedTuple
from sparsel.native.batch_ops import copy
from sparsel.native.boundary import (
    indices_at,
    lib,
    new_struct,
    pointer_to,
    require,
    start_of,
    words_at,
)
from sparsel.native.buffers import Items, allocate

BARE_QUOTE = bytes([lib.SPL_BARE_QUOTE])
UNKNOWN = 2**32 - 1
MOST_KEYS = 2**31
_FIRST_BITS = 10


class Rows(NamedTuple):
    end: int
    inner_lines: int
    is_broken: bool
    has_bare_quotes: bool


def cut_rows(text: memoryview, delimiter: str, is_last: bool) -> Rows:
    require(not text.readonly)
    found = lib.spl_cut_rows(start_of(text), len(text), ord(delimiter), is_last)
    return Rows(found.end, found.inner_lines, found.is_broken, found.has_bare_quotes)


def find_row(text: memoryview | bytes, delimiter: str, row: int) -> int:
    return int(lib.spl_find_row(start_of(text), len(text), ord(delimiter), row))


class Cells(NamedTuple):
    """Text, whose `starts` are known to ascend. Without them, 64-bit integers."""

    data: memoryview
    starts: "Items | None" = None

    @property
    def length(self) -> int:
        return self.data.nbytes // 8 if self.starts is None else len(self.starts) - 1

    def struct(self) -> Any:
        cells = new_struct("spl_key_column *", count=self.length, bytes=start_of(self.data))
        if self.starts is not None:
            require(self.starts.itemsize in (4, 8) and int(self.starts[-1]) <= self.data.nbytes)
            cells.starts = indices_at(self.starts, 1)
        return cells


class Distinct:
    """Keys, numbered as they come. Threads may `find` at once, but must take turns to `add`."""

    def __init__(self, is_text: bool) -> None:
        self.is_text = is_text
        self._table = new_struct("spl_distinct *")
        self._slots = self._starts = self._bytes = memoryview(b"")
        self._grow_slots(_FIRST_BITS)
        self._grow_bytes()

    def __len__(self) -> int:
        return int(self._table.count)

    @property
    def key_bytes(self) -> int:
        return self._starts[len(self)] if self.is_text else 8 * len(self)

    def keys(self) -> Cells:
        starts = self._starts[: len(self) + 1] if self.is_text else None
        return Cells(self._bytes[: self.key_bytes], starts)

    def find(self, cells: Cells, numbers: Items) -> None:
        self._number(cells, 0, False, numbers)

    def add(self, cells: Cells, numbers: Items) -> None:
        done = 0
        while (done := self._number(cells, done, True, numbers)) < cells.length:
            if 2 * len(self) == len(self._slots):
                self._grow_slots(self._table.bits + 1)
            else:
                self._grow_bytes()

    def _number(self, cells: Cells, first: int, may_add: bool, numbers: Items) -> int:
        require(self.is_text == (cells.starts is not None))
        out = pointer_to(numbers, 4, cells.length)
        return int(lib.spl_number_cells(self._table, cells.struct(), first, may_add, out))

    def _grow_slots(self, bits: int) -> None:
        require(2**bits <= 2 * MOST_KEYS)
        slots = allocate(8 << bits).cast("Q")
        if self._slots:
            lib.spl_spread_slots(self._table, words_at(slots), bits)
        self._slots, self._table.slots, self._table.bits = slots, words_at(slots), bits
        if self.is_text:
            self._starts = _enlarged(self._starts, (4 << bits) + 8).cast("Q")
            self._table.starts = words_at(self._starts)

    def _grow_bytes(self) -> None:
        self._bytes = _enlarged(self._bytes, max(2 * len(self._bytes), 8 << _FIRST_BITS))
        self._table.bytes, self._table.room = start_of(self._bytes), len(self._bytes)


def _enlarged(old: memoryview, size: int) -> memoryview:
    new = allocate(size)
    copy(old, new[: old.nbytes])
    return new


def order_of(cells: Cells) -> memoryview:
    """The places of distinct texts, in the order of their bytes."""
    require(cells.starts is not None)
    scratch, order = allocate(32 * cells.length).cast("Q"), allocate(4 * cells.length).cast("I")
    lib.spl_order_cells(cells.struct(), words_at(scratch), pointer_to(order, 4, cells.length))
    return order
