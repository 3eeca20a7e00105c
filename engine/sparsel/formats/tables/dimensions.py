"""The ways in which a column's cells become coordinates.

Batches come from several threads, in any order. Each row gets a provisional number at once, and
`settle` says at the end what coordinate each number stands for.
"""

import threading
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from sparsel.formats.tables import arrays, keys, times
from sparsel.formats.tables.arrays import Column, MaybeArray, RowFault
from sparsel.formats.tables.keys import Keys
from sparsel.formats.tables.selection import Pick
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError, ResourceError, quote
from sparsel.model.labels import Labels
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted
from sparsel.native.tables import MOST_KEYS, UNKNOWN, Distinct
from sparsel.runtime.job import Job

LABEL_BYTES = 64  # What a label costs while it is read and sorted, beside twice its text.
SKIP_HINT = "pass --skip-missing to leave such rows out"
_MEMORY_HINT = (
    f"each distinct label takes {LABEL_BYTES} bytes and twice its text; raise --memory, "
    "or bin times with :day, or pass --index-base if the keys are coordinates"
)


class Settled(NamedTuple):
    size: int
    labels: Labels | None = None
    coordinates: MaybeArray = None  # Of each provisional number.
    offset: int = 0  # Or else, what to add to it.


class Read(NamedTuple):
    """A batch of one column."""

    cells: Any
    absent: MaybeArray = None
    unknown: MaybeArray = None  # Rows whose key is not among the labels that were given.
    unknown_key: str = ""  # The first such.
    doubt: RowFault | None = None  # A fault only if the column turns out to hold coordinates.


class Dimension(Protocol):
    def read(self, column: Column, pick: Pick) -> Read: ...

    def number(self, cells: Any, kept: MaybeArray) -> Array:
        """The provisional numbers of the rows that are kept."""

    def settle(self, pick: Pick) -> Settled: ...


class Allowance:
    """The memory that labels take. Any thread may ask for more, but only the job's own charges."""

    def __init__(self, job: Job) -> None:
        self._job, self._lock = job, threading.Lock()
        self._sizes: dict[object, int] = {}
        self._refunds: list[Any] = []
        self._charged = 0

    def need(self, owner: object, count: int, text_bytes: int, pick: Pick) -> None:
        what = f"{counted(count, 'label')} of {pick.shown}"
        if count > MOST_KEYS // 2:
            raise ResourceError(f"{what} are more than a dimension can have")
        with self._lock:
            self._sizes[owner] = LABEL_BYTES * count + 2 * text_bytes
            more = sum(self._sizes.values()) - self._charged
            self._job.afford(more, f"holding the first {what}", _MEMORY_HINT)

    def charge(self) -> None:
        with self._lock:
            if (more := sum(self._sizes.values()) - self._charged) > self._charged // 16:
                self._refunds.append(self._job.charge(more))
                self._charged += more

    def keep_only(self, size: int) -> None:
        for refund in self._refunds:
            refund()
        self._job.charge(size)


def _below_base(row: int, cell: str, pick: Pick, base: int) -> RowFault:
    hint = "leave out --index-base to use the numbers as labels"
    if cell == "0":
        hint = "if the table counts from 0, pass --index-base 0"
    return RowFault(row, f"{pick.shown} holds {cell}, but coordinates start at {base}", hint)


class Found:
    """The labels are the keys that occur. With a `base`, keys that are all integers have none."""

    def __init__(self, as_text: bool, base: int | None, allowance: Allowance, pick: Pick) -> None:
        self._distinct, self._lock = Distinct(as_text), threading.Lock()
        self._as_text, self._base, self._allowance, self._pick = as_text, base, allowance, pick

    def read(self, column: Column, pick: Pick) -> Read:
        found, absent = keys.read(column, pick, self._as_text)
        doubt = None
        if self._base or (self._base == 0 and b"-" in arrays.text_of(found.column)):
            below = arrays.matching(found.column, r"-\d+|0" if self._base else r"-\d+")
            if (below := found.of_rows(below)).any():
                row = int(below.argmax())
                doubt = _below_base(row, found.cell(row), pick, self._base)
        return Read(found, absent, doubt=doubt)

    def number(self, cells: Keys, kept: MaybeArray) -> Array:
        cells = cells.kept(kept)
        numbers, own = np.empty(len(cells.column), np.uint32), arrays.cells_of(cells.column)
        with self._lock:
            self._distinct.add(own, numbers)
            self._allowance.need(self, len(self._distinct), self._distinct.key_bytes, self._pick)
        return cells.of_rows(numbers)

    def settle(self, pick: Pick) -> Settled:
        distinct = arrays.from_cells(self._distinct.keys())
        del self._distinct  # Sorting needs the room of its slots.
        if self._base is not None and (numbers := keys.as_integers(distinct)) is not None:
            coordinates = arrays.numbers_of(numbers, np.int64) - self._base
            return Settled(int(coordinates.max(initial=-1)) + 1, None, coordinates)
        labels, order = keys.in_order(distinct)
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order), dtype=np.uint32)
        return Settled(len(order), arrays.labels_of(labels), ranks)


class Given:
    """The labels, and so the numbering, are fixed beforehand."""

    def __init__(self, labels: Labels, holds_integers: bool, pick: Pick, is_own: bool) -> None:
        """In a file that `is_own`, empty text is a label like any other."""
        self._labels, self._is_own = labels, is_own
        column = arrays.from_labels(labels)
        self._distinct = Distinct(labels.text is not None or not holds_integers)
        if self._distinct.is_text:
            column = column.cast(pa.large_string())
        numbers = np.empty(len(labels), np.uint32)
        self._distinct.add(arrays.cells_of(column), numbers)
        if len(self._distinct) < len(labels):
            repeat = labels[int((numbers != np.arange(len(numbers))).argmax())]
            raise DataError(
                f"the labels for {pick.shown} list {quote(str(repeat))} more than once",
                hint="labels that number a table's keys must be distinct",
            )

    def read(self, column: Column, pick: Pick) -> Read:
        if pick.period:
            seconds, absent = times.seconds_of(column, pick)
            periods, places = np.unique(times.periods_of(seconds, pick.period), return_inverse=True)
            found = Keys(times.names_of(periods, pick.period), places)
        else:
            found, absent = keys.read(column, pick, self._distinct.is_text)
            absent = arrays.nulls_of(column) if self._is_own else absent
        numbers = np.empty(len(found.column), np.uint32)
        self._distinct.find(arrays.cells_of(found.column), numbers)
        numbers = found.of_rows(numbers)
        unknown = arrays.unless_empty(numbers == UNKNOWN)
        first = "" if unknown is None else found.cell(int(unknown.argmax()))
        return Read(numbers, absent, unknown, first)

    def number(self, cells: Array, kept: MaybeArray) -> Array:
        return cells if kept is None else cells[kept]

    def settle(self, pick: Pick) -> Settled:
        return Settled(len(self._labels), self._labels)


class _Ranged:
    """The numbers are the cells' own, so only their extremes are kept."""

    def __init__(self) -> None:
        self._extremes: list[int] = []

    def _note(self, numbers: Array, kept: MaybeArray) -> Array:
        numbers = numbers if kept is None else numbers[kept]
        if len(numbers):
            self._extremes.extend((int(numbers.min()), int(numbers.max())))
        return numbers


class Coordinates(_Ranged):
    """A column of an integer type, with an index base."""

    def __init__(self, base: int) -> None:
        super().__init__()
        self._base = base

    def read(self, column: Column, pick: Pick) -> Read:
        column = arrays.decoded(column)
        beyond = f"{pick.shown} holds a coordinate above the limit of 2^63", None
        numbers = arrays.numbers_of(arrays.cast(column, pa.int64(), lambda _: beyond), np.int64)
        absent, below = arrays.nulls_of(column), numbers < self._base
        if (below := below if absent is None else below & ~absent).any():
            row = int(below.argmax())
            raise _below_base(row, str(numbers[row]), pick, self._base)
        return Read(numbers, absent)

    def number(self, cells: Array, kept: MaybeArray) -> Array:
        return self._note(cells, kept)

    def settle(self, pick: Pick) -> Settled:
        size = max(self._extremes) + 1 - self._base if self._extremes else 0
        return Settled(size, offset=-self._base)


class Periods(_Ranged):
    """Every period from the first time to the last."""

    def __init__(self, period: str, allowance: Allowance) -> None:
        super().__init__()
        self._period, self._allowance = period, allowance

    def read(self, column: Column, pick: Pick) -> Read:
        return Read(*times.seconds_of(column, pick))

    def number(self, cells: Array, kept: MaybeArray) -> Array:
        return times.periods_of(self._note(cells, kept), self._period)

    def settle(self, pick: Pick) -> Settled:
        first, last = 0, -1
        if self._extremes:
            ends = min(self._extremes), max(self._extremes)
            times.refuse_numbered_dates(*ends, pick)
            first, last = times.periods_of(np.array(ends, np.int64), self._period).tolist()
        self._allowance.need(self, last + 1 - first, 0, pick)
        names = times.names_of(np.arange(first, last + 1), self._period)
        return Settled(len(names), arrays.labels_of(names), offset=-first)
