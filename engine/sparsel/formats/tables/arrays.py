"""Between Arrow's arrays and ours, by their buffers: pyarrow's own ways would import pandas."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsel.model.dtypes import Array
from sparsel.model.labels import Labels
from sparsel.native.tables import Cells

Column: TypeAlias = Any  # A pyarrow.Array.
MaybeArray: TypeAlias = "Array | None"


class RowFault(Exception):
    """Something is wrong with a row of a batch. Whoever made the batch knows where that is."""

    def __init__(self, row: int, message: str, hint: str | None = None) -> None:
        super().__init__(row, message, hint)
        self.row, self.message, self.hint = row, message, hint


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def plain_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def decoded(column: Column) -> Column:
    """Without a dictionary, and with any kind of text as one of the two that have offsets."""
    if pa.types.is_dictionary(column.type):
        return decoded(column.dictionary).take(column.indices)
    if column.type in (pa.string_view(), pa.binary_view(), pa.binary(), pa.large_binary()):
        return cast(column, pa.large_string(), lambda _: ("a cell is not UTF-8 text", None))
    return column


def numbers_of(column: Column, dtype: Any) -> Array:
    """A view. Where the column is null, it holds anything."""
    items = np.frombuffer(column.buffers()[1] or b"", dtype, column.offset + len(column))
    return items[column.offset :]


def flags_of(column: Column) -> Array:
    """Null is false."""
    column = pc.and_kleene(column, column.is_valid()) if column.null_count else column
    return numbers_of(column.cast(pa.uint8()), np.bool_)


def from_numbers(items: Array) -> Column:
    if items.dtype == np.bool_:
        return from_numbers(items.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(items))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(items.dtype), len(items), buffers)


def cells_of(column: Column) -> Cells:
    """Of text, or of 64-bit integers."""
    if not is_text(column.type):
        return Cells(numbers_of(column, np.int64).data)
    if not len(column):
        return Cells(memoryview(b""), np.zeros(1, np.int64))
    _, offsets, data = column.buffers()
    width = np.int32 if column.type == pa.string() else np.int64
    starts = np.frombuffer(offsets, width, column.offset + len(column) + 1)[column.offset :]
    return Cells(memoryview(data or b"").cast("B"), starts)


def from_cells(cells: Cells) -> Column:
    if cells.starts is None:
        return from_numbers(np.frombuffer(cells.data, np.int64))
    buffers = [None, pa.py_buffer(cells.starts), pa.py_buffer(cells.data)]
    return pa.Array.from_buffers(pa.large_string(), cells.length, buffers)


def from_labels(labels: Labels) -> Column:
    if labels.text is None:
        return from_cells(Cells(labels.numbers))
    return from_cells(Cells(labels.text, labels.numbers))


def labels_of(column: Column) -> Labels:
    if not is_text(column.type):
        return Labels(memoryview(bytearray(numbers_of(column.cast(pa.int64()), np.int64))))
    data, starts = cells_of(column)
    offsets = np.asarray(starts, np.int64)
    return Labels((offsets - offsets[0]).data, data[offsets[0] : offsets[-1]])


def text_of(column: Column) -> bytes:
    """All the cells, run together."""
    data, starts = cells_of(column)
    assert starts is not None
    return bytes(data[int(starts[0]) : int(starts[-1])])


def matching(column: Column, pattern: str) -> Array:
    return flags_of(pc.match_substring_regex(column, f"^(?:{pattern})$"))


def replaced(column: Column, pattern: str, replacement: str) -> Column:
    return pc.replace_substring_regex(column, pattern, replacement, max_replacements=1)


def nulls_of(column: Column) -> MaybeArray:
    return flags_of(column.is_null()) if column.null_count else None


def without(column: Column, unwanted: Array) -> Column:
    """With nulls in those places."""
    return pc.if_else(from_numbers(unwanted), pa.nulls(len(column), column.type), column)


def either(first: MaybeArray, second: MaybeArray) -> MaybeArray:
    """The union of two sets of rows. None is the empty one."""
    return first if second is None else second if first is None else first | second


def unless_empty(rows: Array) -> MaybeArray:
    return rows if rows.any() else None


def cast(
    column: Column, kind: pa.DataType, explain: Callable[[int], tuple[str, str | None]]
) -> Column:
    """`explain` gives the message and hint for the first row that cannot be cast."""
    try:
        return column.cast(kind)
    except pa.ArrowInvalid:
        low, high = 0, len(column)  # pyarrow does not say which row it was.
        while high - low > 1:
            middle = (low + high) // 2
            try:
                column[low:middle].cast(kind)
                low = middle
            except pa.ArrowInvalid:
                high = middle
        raise RowFault(low, *explain(low)) from None
