"""A chunk of entries in memory: the unit that every kernel works on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsel.dtypes import Array, ValueType


class Batch(NamedTuple):
    length: int
    columns: Sequence[Array]  # Integers of any width.
    values: Array  # Of the type's carrier; empty for a pattern.
    dtype: ValueType

    def pick(self, which: slice) -> "Batch":
        columns = [column[which] for column in self.columns]
        return Batch(len(range(self.length)[which]), columns, self.values[which], self.dtype)

    def coordinates(self, entry: int) -> tuple[int, ...]:
        return tuple(int(column[entry]) for column in self.columns)


def join(batches: Sequence[Batch]) -> Batch:
    """Copy batches of one rank and type into one contiguous batch."""
    columns = [
        np.concatenate(parts, dtype=np.uint64, casting="unsafe")
        for parts in zip(*(batch.columns for batch in batches), strict=True)
    ]
    values = np.concatenate([batch.values for batch in batches])
    return Batch(sum(batch.length for batch in batches), columns, values, batches[0].dtype)


def public_values(values: Array, dtype: ValueType, length: int) -> Array:
    """Values as users see them: bf16 as itself, and a pattern's 1s, which take no memory."""
    if dtype.itemsize:
        return values.view(dtype.dtype)
    return np.broadcast_to(np.float64(1), (length,))
