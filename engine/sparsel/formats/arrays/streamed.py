"""A tensor's arrays as another program's file wants them, retyped a block at a time."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from sparsel.entries import paging
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import PATTERN, Array
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple


class Streamed(NamedTuple):
    """An array whose items are those of `rows`, one after another."""

    shape: Shape
    dtype: "np.dtype[Any]"
    rows: Sequence[Array]
    owner: Storage | None = None

    @classmethod
    def of(cls, items: Array, dtype: Any = None, owner: Storage | None = None) -> "Streamed":
        return cls(items.shape, items.dtype if dtype is None else np.dtype(dtype), [items], owner)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def blocks(self) -> Iterator[Array]:
        for row in self.rows:
            for block in paging.blocks(row.reshape(-1)):
                if block.dtype.kind == "u" and block.itemsize == self.dtype.itemsize:
                    block = block.view(self.dtype)
                yield np.ascontiguousarray(block, self.dtype)
                if self.owner:
                    self.owner.unload()


def streamed_values(storage: Storage, ones: Any = np.float64) -> Streamed:
    """A pattern's are 1s, of the type `ones`."""
    layout = storage.layout
    if layout.dtype is PATTERN:
        return Streamed.of(np.broadcast_to(ones(1), (layout.entries,)))
    return Streamed.of(storage.values, owner=storage)
