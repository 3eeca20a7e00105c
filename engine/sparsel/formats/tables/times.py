"""Times, and the periods that they fall in, in UTC. Periods are numbered from the year 1."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsel.formats.tables import arrays
from sparsel.formats.tables.arrays import Column, MaybeArray, RowFault
from sparsel.formats.tables.selection import Pick
from sparsel.formats.tables.values import ABSENT
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError, quote
from sparsel.native.tables import Cells

_FIRST, _END = -62_135_596_800, 253_402_300_800  # The years 1 to 9999. They start on a Monday.
_SECONDS = {"hour": 3600, "day": 86_400, "week": 7 * 86_400}
_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M", "year": "Y"}
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NUMBER = r"[-+]?\d+(\.\d*)?([eE]\+?\d\d?)?"
_NUMBERED_DATES = (
    (1500, 2200, "years"),
    (18_000, 60_000, "a spreadsheet's numbers of days"),
    (19_000_101, 21_001_231, "dates"),
)
# Each brings a spelling of ISO 8601 closer to the one that pyarrow reads, which has a zone.
_TIDYING = (
    (r"(:\d\d:\d\d)[.,]\d+", r"\1"),
    (r" ?(UTC|GMT|z)$", "Z"),
    (r" ([-+]\d\d:?\d\d)$", r"\1"),
    (r"^(\d{4}-\d\d)$", r"\1-01"),
    (r"^(\d{4}-\d\d-\d\d)$", r"\1T00"),
    (r"^(\d{4}-\d\d-\d\d[T ][\d:]+)$", r"\1Z"),
)


def seconds_of(column: Column, pick: Pick) -> tuple[Array, MaybeArray]:
    """Unix seconds, and which rows have no time."""
    column = arrays.decoded(column)
    kind = column.type
    if pa.types.is_date(kind):
        seconds = arrays.numbers_of(column.cast(pa.date64()), np.int64) // 1000
    elif pa.types.is_timestamp(kind):
        seconds = arrays.numbers_of(column, np.int64) // _TICKS[kind.unit]
    elif arrays.is_text(kind):
        seconds, column = _parse(column, pick)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.null():
        seconds = arrays.numbers_of(column.cast(pa.float64(), safe=False), np.float64)
    else:
        raise DataError(f"{pick.shown} holds {kind}, not times", hint=f"leave out :{pick.period}")
    absent = arrays.either(arrays.nulls_of(column), arrays.unless_empty(np.isnan(seconds)))
    if absent is not None:
        seconds = np.where(absent, 0, seconds)
    if (outside := (seconds < _FIRST) | (seconds >= _END)).any():
        row = int(outside.argmax())
        raise RowFault(
            row,
            f"the time {seconds[row]:.0f} in {pick.shown} is outside the years 1 to 9999",
            "numbers are read as Unix seconds; if these are milliseconds, divide them by 1000",
        )
    return (np.floor(seconds) if seconds.dtype.kind == "f" else seconds).astype(np.int64), absent


def _parse(column: Column, pick: Pick) -> tuple[Array, Column]:
    """Also returns the column with nulls where it has no time."""
    first = column[0].as_py() if len(column) else None
    with suppress(pa.ArrowInvalid):
        if first and first.isdigit() and arrays.text_of(column).isdigit():
            return arrays.numbers_of(column.cast(pa.int64()), np.int64), column
        if first:
            zone = "UTC" if re.search(r":.*[-+Z]", first) else None
            ticks = arrays.numbers_of(column.cast(pa.timestamp("us", zone)), np.int64)
            return ticks // _TICKS["us"], column
    column = pc.utf8_trim_whitespace(column)
    column = arrays.without(column, arrays.matching(column, ABSENT))
    are_numbers = arrays.matching(column, _NUMBER)
    dates = arrays.without(column, are_numbers)
    for pattern, replacement in _TIDYING:
        dates = arrays.replaced(dates, pattern, replacement)
    dates = arrays.cast(
        dates, pa.timestamp("s", "UTC"), lambda row: _explain(column[row].as_py(), pick)
    )
    numbers = arrays.numbers_of(arrays.without(column, ~are_numbers).cast(pa.float64()), "f8")
    return np.where(are_numbers, numbers, arrays.numbers_of(dates, np.int64)), column


def _explain(cell: str, pick: Pick) -> tuple[str, str]:
    return (
        f"{quote(cell)} in {pick.shown} is neither an ISO date nor Unix seconds",
        f"write dates as 2020-01-31 or 2020-01-31T09:30:00, or leave out :{pick.period} "
        "to use the cells as labels",
    )


def refuse_numbered_dates(least: int, greatest: int, pick: Pick) -> None:
    """As Unix seconds, such dates would all fall in 1970."""
    for low, high, what in _NUMBERED_DATES:
        if low <= least <= greatest <= high:
            raise DataError(
                f"{pick.shown} holds numbers from {least} to {greatest}, which look like {what}, "
                "but would be read as Unix seconds",
                hint=f"write dates as 2020-01-31, or leave out :{pick.period} "
                "to use the cells as labels",
            )


def periods_of(seconds: Array, period: str) -> Array:
    if period in _SECONDS:
        return np.asarray((seconds - _FIRST) // _SECONDS[period])
    unit = f"M8[{_UNITS[period]}]"
    periods: Array = seconds.view("M8[s]").astype(unit) - np.array("0001", unit)
    return periods.view(np.int64)


def names_of(periods: Array, period: str) -> Column:
    unit, width = _UNITS[period], {"hour": 13, "month": 7, "year": 4}.get(period, 10)
    times = np.array("0001", f"M8[{unit}]") + periods * (7 if period == "week" else 1)
    # Without a byte to spare, NumPy drops the last digit of a year.
    text = times.astype(f"S{width + 1}").astype(f"S{width}").view(np.uint8).data
    return arrays.from_cells(Cells(text, np.arange(len(periods) + 1, dtype=np.int64) * width))


def iso_text(column: Column) -> Column:
    """Of timestamps. One with a zone is given in UTC."""
    text = column.view(pa.timestamp(column.type.unit)).cast(pa.string())
    text = arrays.replaced(arrays.replaced(text, r"\.0+$|(\.\d*[1-9])0+$", r"\1"), " ", "T")
    return arrays.replaced(text, r"(.)$", r"\1Z") if column.type.tz else text
