"""A chunk of entries in memory: the unit that every kernel works on."""

from array import array
from collections.abc import Sequence

from sparsel.model.dtypes import Array, ValueType
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Items, as_bytes, as_items


class Batch(NamedTuple):
    length: int
    columns: Sequence[Items]  # Integers of any width.
    values: Items  # Only their size matters; `dtype` says what they mean. Empty for a pattern.
    dtype: ValueType

    def pick(self, which: slice) -> "Batch":
        columns = [column[which] for column in self.columns]
        return Batch(len(range(self.length)[which]), columns, self.values[which], self.dtype)

    def coordinates(self, entry: int) -> tuple[int, ...]:
        return tuple(int(column[entry]) for column in self.columns)


def join(batches: Sequence[Batch]) -> Batch:
    """Copy a few entries, from batches of one rank and type, into one contiguous batch."""
    columns = [array("q") for _ in batches[0].columns]
    values = bytearray()
    for batch in batches:
        for column, more in zip(columns, batch.columns, strict=True):
            column.fromlist(more.tolist())
        values += batch.values.tobytes()
    dtype = batches[0].dtype
    return Batch(
        sum(batch.length for batch in batches),
        [memoryview(column) for column in columns],
        as_items(memoryview(values), dtype.itemsize),
        dtype,
    )


def public_values(values: Items, dtype: ValueType, length: int) -> Array:
    """Values as users see them: bf16 as itself, and a pattern's 1s, which take no memory."""
    import numpy as np

    if dtype.itemsize:
        return np.frombuffer(as_bytes(values), dtype.dtype)
    return np.broadcast_to(np.float64(1), (length,))
