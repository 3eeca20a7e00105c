"""A column of keys as text or integers, and the order of its distinct ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsel.formats.tables import arrays, times
from sparsel.formats.tables.arrays import Column, MaybeArray
from sparsel.formats.tables.selection import Pick
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError
from sparsel.model.labels import Labels
from sparsel.model.tuples import NamedTuple
from sparsel.native.tables import Cells, order_of

INTEGER = r"0|-?[1-9][0-9]*"


class Keys(NamedTuple):
    """With `places`, the column is a dictionary, and each row has a place in it."""

    column: Column
    places: MaybeArray = None

    def of_rows(self, items: Array) -> Array:
        return items if self.places is None else items.take(self.places)

    def kept(self, rows: MaybeArray) -> "Keys":
        """Only those rows, and only the keys that they have."""
        if self.places is None:
            return self if rows is None else Keys(self.column.filter(arrays.from_numbers(rows)))
        places = self.places if rows is None else self.places[rows]
        used = np.zeros(len(self.column), np.bool_)
        used[places] = True
        if used.all():
            return Keys(self.column, places)
        return Keys(self.column.filter(arrays.from_numbers(used)), (used.cumsum() - 1)[places])

    def cell(self, row: int) -> str:
        return str(self.column[row if self.places is None else int(self.places[row])].as_py())


def fits_int64(kind: pa.DataType) -> bool:
    kind = arrays.plain_type(kind)
    return bool(pa.types.is_integer(kind) and kind != pa.uint64())


def read(column: Column, pick: Pick, as_text: bool) -> tuple[Keys, MaybeArray]:
    """The keys, and which rows have none."""
    is_coded = pa.types.is_dictionary(column.type) and not column.indices.null_count
    if is_coded and len(column.dictionary) <= len(column):
        places = arrays.numbers_of(column.indices.cast(pa.int64()), np.int64)
        own, absent = read(column.dictionary, pick, as_text)
        return Keys(own.column, places), None if absent is None else absent[places]
    column = arrays.decoded(column)
    if not as_text:
        return Keys(column.cast(pa.int64())), arrays.nulls_of(column)
    column = _spelled(column, pick)
    starts = np.asarray(arrays.cells_of(column).starts)
    empty = arrays.unless_empty(starts[1:] == starts[:-1])
    return Keys(column), arrays.either(arrays.nulls_of(column), empty)


def _spelled(column: Column, pick: Pick) -> Column:
    kind = column.type
    if arrays.is_text(kind):
        return column
    if pa.types.is_timestamp(kind):
        return times.iso_text(column)
    if pa.types.is_floating(kind):  # pandas makes floats of integers as soon as one is missing.
        numbers = arrays.numbers_of(column.cast(pa.float64()), np.float64)
        are_whole = (np.abs(numbers) < 2**63) & (numbers == np.floor(numbers))
        whole = arrays.from_numbers(np.where(are_whole, numbers, 0).astype(np.int64))
        text = pc.if_else(
            arrays.from_numbers(are_whole), whole.cast(pa.string()), column.cast(pa.string())
        )
        return arrays.without(text, np.isnan(numbers) | arrays.flags_of(column.is_null()))
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        return _uuid_text(column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise DataError(
            f"{pick.shown} holds {kind}, which cannot be labels",
            hint="pick columns of text, numbers or dates",
        ) from None


def _uuid_text(column: Column) -> Column:
    digits = memoryview(arrays.numbers_of(column.storage, "V16").tobytes().hex().encode())
    text = arrays.from_cells(Cells(digits, np.arange(len(column) + 1, dtype=np.int64) * 32))
    text = arrays.replaced(text, r"^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-")
    return arrays.without(text, arrays.flags_of(column.is_null()))


def as_integers(distinct: Column) -> Column | None:
    """If all are spelled as integers are printed, and fit 64 bits."""
    if not arrays.is_text(distinct.type):
        return distinct
    try:
        distinct[:1].cast(pa.int64())  # A cast that fails is slow, as it goes on to the end.
        numbers = distinct.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.cast(distinct.type).equals(distinct) else None


def first_padded(labels: Labels) -> str | None:
    """The first label that starts or ends with a space. None of them is empty."""
    if labels.text is None or not len(labels):
        return None
    text, starts = np.asarray(labels.text), np.asarray(labels.numbers)
    padded = (text[starts[:-1]] == ord(" ")) | (text[starts[1:] - 1] == ord(" "))
    return str(labels[int(padded.argmax())]) if padded.any() else None


def in_order(distinct: Column) -> tuple[Column, Array]:
    """The labels, and the place that each had."""
    if (numbers := as_integers(distinct)) is not None:
        distinct, order = numbers, np.argsort(arrays.numbers_of(numbers, np.int64))
    else:
        cells = arrays.cells_of(distinct)
        order = np.asarray(order_of(cells))
        if all(arrays.matching(each, INTEGER).all() for each in (distinct[:64], distinct)):
            # Too long for 64 bits, so they stay text. They still go by size.
            lengths = np.diff(np.asarray(cells.starts))
            negative = arrays.matching(distinct, "-.*")
            order = order[np.argsort(lengths[order], kind="stable")]
            order = np.concatenate([order[negative[order]][::-1], order[~negative[order]]])
    return distinct.take(arrays.from_numbers(order)), order
