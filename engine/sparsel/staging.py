"""Entries that wait, unpacked, with each column as narrow as it can be."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from sparsel.batch import Batch
from sparsel.buffers import Scratch
from sparsel.dtypes import Array, ValueType
from sparsel.entries import EVERY, Chunk
from sparsel.store import Block, Store, load_block


class Staged:
    """A chunk whose values and columns lie one after another in a block."""

    __slots__ = ("_offsets", "_widths", "block", "dtype", "length")

    def __init__(
        self, length: int, value_bytes: int, widths: Sequence[int], dtype: ValueType
    ) -> None:
        self.length, self.dtype, self._widths = length, dtype, widths
        sizes = [value_bytes, *(length * width for width in widths)]
        self._offsets = list(accumulate(((size + 15) & -16 for size in sizes), initial=0))
        self.block: Block | None = None

    @property
    def nbytes(self) -> int:
        return self._offsets[-1]

    def laid_over(self, data: Array) -> Batch:
        places = zip(self._offsets[1:], self._widths, strict=False)
        columns = [
            data[start : start + self.length * width].view(f"u{width}") for start, width in places
        ]
        values = data[: self._offsets[1]].view(self.dtype.carrier)[: self.length]
        return Batch(self.length, columns, values, self.dtype)

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        assert self.block is not None, "the chunk was released"
        batch = self.laid_over(load_block(self.block, scratch))
        return batch if which is EVERY else batch.pick(which)


def stage(
    batch: Batch, largest: Sequence[int], store: Store, shelf: str, scratch: Scratch
) -> Staged:
    """Copy a batch into the store. `largest` bounds each column."""
    widths = [2 if bound < 2**16 else 4 if bound < 2**32 else 8 for bound in largest]
    staged = Staged(batch.length, batch.values.nbytes, widths, batch.dtype)

    def fill(room: Array) -> None:
        copy = staged.laid_over(room)
        for target, source in zip(
            (copy.values, *copy.columns), (batch.values, *batch.columns), strict=True
        ):
            np.copyto(target, source, casting="unsafe")

    staged.block = store.keep(shelf, staged.nbytes, fill, scratch)
    return staged


def release(store: Store, shelf: str, chunk: Chunk | None) -> None:
    """Free one staged chunk's memory; with None, the disk that all of the shelf's took."""
    if isinstance(chunk, Staged):
        chunk.block = None
    elif chunk is None:
        store.discard(shelf)
