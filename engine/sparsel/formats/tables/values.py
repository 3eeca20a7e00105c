"""A column of values, as numbers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsel.formats.tables import arrays
from sparsel.formats.tables.arrays import Column, MaybeArray, RowFault
from sparsel.formats.tables.selection import Pick
from sparsel.model.dtypes import BOOL, F64, I64, TYPES, U64, Array, ValueType, value_type
from sparsel.model.errors import DataError, quote
from sparsel.model.tuples import NamedTuple

ABSENT = r"(?i)|na|n/a|n\.a\.|#n/a|#na|<na>|[-+]?nan|nat|null|none|nil|missing|\\N|[-.?]"
_PLAIN = b"0123456789+-"
_EXACT, _EXACT_IN_F32 = 2**53, 2**24


class Values(NamedTuple):
    items: Array
    dtype: ValueType
    are_whole: bool = False  # Every one is written as a plain integer.
    too_large: RowFault | None = None  # A fault only if that is so in all batches.
    rounded: int = 0


def stated_type(kind: pa.DataType, pick: Pick) -> ValueType | None:
    """None for text, whose type only its cells tell."""
    kind = arrays.plain_type(kind)
    if arrays.is_text(kind) or kind in (pa.string_view(), pa.null()) or pa.types.is_decimal(kind):
        return None
    if pa.types.is_boolean(kind):
        return BOOL
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        letter = "f" if pa.types.is_floating(kind) else str(kind)[0]
        return value_type(f"{letter}{kind.bit_width}")
    raise DataError(f"{pick.shown} holds {kind}, not numbers", hint="pick another --value")


def read(column: Column, pick: Pick, wanted: ValueType | None) -> tuple[Values, MaybeArray]:
    """The values, and which rows have none. Text goes straight to the `wanted` type if it can."""
    column = arrays.decoded(column)
    if dtype := stated_type(column.type, pick):
        items = arrays.flags_of(column) if dtype is BOOL else arrays.numbers_of(column, dtype.descr)
        return Values(items, dtype), arrays.nulls_of(column)
    if not arrays.is_text(column.type):
        column = column.cast(pa.string())
    if not column.null_count:
        try:
            values = _parse(column, pick, wanted, is_tidy=False)
            if values.dtype.kind != "f" or np.isfinite(values.items).all():
                return values, None
        except pa.ArrowInvalid:
            pass
    column = arrays.replaced(pc.utf8_trim_whitespace(column), r"^\+([\d.])", r"\1")
    column = arrays.without(column, arrays.matching(column, ABSENT))
    values = _parse(column, pick, wanted, is_tidy=True)
    if values.dtype.kind == "f" and np.isinf(values.items).any():
        overflowed = np.isinf(values.items) & arrays.matching(column, r".*\d.*")
        if overflowed.any():
            raise _unfit(column, int(overflowed.argmax()), pick, values.dtype)
    return values, arrays.nulls_of(column)


def _parse(column: Column, pick: Pick, wanted: ValueType | None, is_tidy: bool) -> Values:
    def parsed(dtype: ValueType) -> Array:
        kind = pa.from_numpy_dtype(dtype.carrier)
        if not is_tidy:
            return arrays.numbers_of(column.cast(kind), dtype.descr)
        numbers = arrays.cast(column, kind, lambda row: _explain(column[row].as_py(), pick))
        items = arrays.numbers_of(numbers, dtype.descr)
        absent = arrays.nulls_of(column)
        return items if absent is None else np.where(absent, 0, items)

    text = arrays.text_of(column.drop_null() if column.null_count else column)
    are_whole = not text[:64].translate(None, _PLAIN) and not text.translate(None, _PLAIN)
    if wanted is TYPES["f32"]:
        items = parsed(wanted)
        return Values(items, wanted, rounded=_count_rounded(column, items, _EXACT_IN_F32))
    too_large = None
    if are_whole and wanted is not F64:
        dtype = U64 if wanted is U64 else I64
        try:
            items = parsed(dtype)
            # Among floats, -0 keeps its sign.
            if b"-0" not in text or np.abs(items).max() > _EXACT:
                return Values(items, dtype, True)
        except RowFault as fault:
            too_large = _unfit(column, fault.row, pick, dtype)
    items = parsed(F64)
    return Values(items, F64, are_whole, too_large, _count_rounded(column, items))


def _count_rounded(column: Column, items: Array, limit: int = _EXACT) -> int:
    if not len(items) or -limit < items.min() <= items.max() < limit:
        return 0
    large = (np.abs(items) >= limit) & arrays.matching(column, r"[-+]?\d{1,37}")
    exact = pa.decimal128(38, 0)
    written = column.filter(arrays.from_numbers(large)).cast(exact)
    held = arrays.from_numbers(items[large].astype(np.float64)).cast(exact)
    return int(arrays.flags_of(pc.not_equal(written, held)).sum())


def _unfit(column: Column, row: int, pick: Pick, dtype: ValueType) -> RowFault:
    hint = None if dtype is F64 else f"pass --dtype {'u64 or f64' if dtype is I64 else 'f64'}"
    cell = quote(column[row].as_py())
    return RowFault(row, f"the value {cell} in {pick.shown} does not fit {dtype}", hint)


def _explain(cell: str, pick: Pick) -> tuple[str, str | None]:
    hint = "correct the cell, or pick another --value"
    if cell == pick.name:
        hint = "the header seems to be repeated here; remove this line"
    elif re.fullmatch(
        r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?|[-+]?\d{1,3}([,.'\s]\d{3})+([.,]\d*)?", cell
    ):
        hint = (
            "that looks like a decimal comma, or a thousands separator; "
            "save the table with a decimal point and no separators"
        )
    elif cell.startswith("#"):
        hint = "that is a spreadsheet's error; correct the cell, or remove the whole line"
    elif re.search(r"\d", cell):
        hint = "write plain numbers such as -1234.5, with no unit, currency or percent sign"
    return f"the value {quote(cell)} in {pick.shown} is not a number", hint
