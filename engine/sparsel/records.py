"""Records, the entries as sort keys and values, in the places where they wait."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol

import numpy as np

from sparsel import kernels, remap
from sparsel.batch import Batch
from sparsel.buffers import Scratch
from sparsel.dtypes import PATTERN, Array
from sparsel.encoding import Encoding
from sparsel.entries import Chunk, Recipe
from sparsel.keys import Keys
from sparsel.remap import Remap
from sparsel.shapes import Shape
from sparsel.store import Block, Spilled, read_spilled


class Records(Protocol):
    @property
    def length(self) -> int:
        """How many there are, at most."""

    def load(self, scratch: Scratch) -> Array:
        """Return a copy, which the caller may overwrite."""


class Packer(NamedTuple):
    """Turns a chunk's entries into records."""

    recipe: Recipe
    keys: Keys
    fused: Remap  # From the chunk's columns to level coordinates.
    to_levels: Remap  # From the recipe's result, for when it casts.

    @classmethod
    def for_recipe(cls, recipe: Recipe, keys: Keys, encoding: Encoding, shape: Shape) -> "Packer":
        programs = (
            remap.to_levels(start, encoding, shape) for start in (recipe.remap, Remap(len(shape)))
        )
        return cls(recipe, keys, *programs)

    def for_keys_only(self) -> "Packer":
        return self._replace(keys=self.keys._replace(dtype=PATTERN))

    def pack(self, batch: Batch, out: Array, scratch: Scratch) -> tuple[int, int]:
        """Return how many records were written, and how many integers a cast rounded."""
        program, drops_fill, rounded = self.fused, self.recipe.drops_fill, 0
        with scratch.frame():
            # Casts come after the filters, so that only what is kept must fit.
            if self.recipe.casts and self.keys.dtype is not PATTERN:
                batch, rounded = self.recipe.apply(batch, scratch)
                program, drops_fill = self.to_levels, False
            count = kernels.remap_to_records(batch, program, drops_fill, self.keys, out, scratch)
        return count, rounded


class Unpacked(NamedTuple):
    """Chunks that become records each time they are loaded."""

    parts: Sequence[tuple[Chunk, Packer]]
    release: Callable[[Chunk], None] | None = None  # Set if they are loaded only once.

    @property
    def length(self) -> int:
        return sum(chunk.length for chunk, _ in self.parts)

    def load(self, scratch: Scratch) -> Array:
        return self.load_counting(scratch)[0]

    def load_counting(self, scratch: Scratch) -> tuple[Array, int]:
        """Also returns how many integers a cast rounded."""
        records = scratch.take_rows(self.length, self.parts[0][1].keys.stride)
        count = rounded = 0
        for chunk, packer in self.parts:
            with scratch.frame():
                written, more = packer.pack(chunk.load(scratch), records[count:], scratch)
            count, rounded = count + written, rounded + more
        if self.release:  # At once, so that the records can go where the chunks were.
            for chunk, _ in self.parts:
                self.release(chunk)
        return records[:count], rounded


class Runs:
    """Blocks of records, each grouped by bucket. `starts[b, r]` is bucket b's start in run r."""

    def __init__(self, blocks: Sequence[Block], starts: Array, stride: int) -> None:
        self.blocks, self.starts, self.stride = blocks, starts, stride
        addresses = [
            0 if isinstance(block, Spilled) else kernels.address_of(block) for block in blocks
        ]
        self.addresses = np.array(addresses, np.uint64)
        self.in_memory = all(addresses)


class Slices(NamedTuple):
    """The first `length` records of one bucket in the runs from `begin` up to `end`."""

    runs: Runs
    bucket: int
    begin: int
    end: int
    length: int

    @classmethod
    def of_block(cls, block: Block, length: int, stride: int) -> "Slices":
        return cls(Runs([block], np.array([[0], [length]], np.uint32), stride), 0, 0, 1, length)

    def counts(self) -> Array:
        """Records in each run."""
        starts = self.runs.starts[self.bucket : self.bucket + 2, self.begin : self.end]
        counts: Array = (starts[1] - starts[0]).astype(np.uint64)
        return counts

    def _extents(self) -> tuple[Array, Array]:
        """Each slice's offset in its block, and its size, in bytes."""
        counts, size = self.counts(), self.runs.stride * 8
        if counts.sum() > self.length:
            counts = np.diff(np.minimum(counts.cumsum(), self.length), prepend=np.uint64(0))
        return self.runs.starts[self.bucket, self.begin : self.end].astype(
            np.uint64
        ) * size, counts * size

    def load(self, scratch: Scratch) -> Array:
        records = scratch.take_rows(self.length, self.runs.stride)
        offsets, sizes = self._extents()
        if self.runs.in_memory:
            addresses = self.runs.addresses[self.begin : self.end] + offsets
            kernels.move_slices(addresses, sizes, records, gather=True)
        else:
            self._read(offsets.tolist(), sizes.tolist(), records.reshape(-1).view(np.uint8))
        return records

    def _read(self, offsets: list[int], sizes: list[int], into: Array) -> None:
        descriptors: dict[str, int] = {}
        with ExitStack() as files:
            blocks = self.runs.blocks[self.begin : self.end]
            for block, offset, size in zip(blocks, offsets, sizes, strict=True):
                if not size:
                    continue
                if isinstance(block, Spilled):
                    if block.path not in descriptors:
                        descriptors[block.path] = os.open(block.path, os.O_RDONLY)
                        files.callback(os.close, descriptors[block.path])
                    read_spilled(descriptors[block.path], block, offset, into[:size])
                else:
                    into[:size] = block[offset : offset + size]
                into = into[size:]

    def overwritten(self, records: Array) -> "Slices":
        """Put no more records than there were back into slices that are in memory."""
        shrunk = self._replace(length=len(records))
        offsets, sizes = shrunk._extents()
        addresses = self.runs.addresses[self.begin : self.end] + offsets
        kernels.move_slices(addresses, sizes, records, gather=False)
        return shrunk

    def portions(self, most: int) -> list["Slices"]:
        """The same records, in order, in portions of whole slices and about `most` records."""
        portions, begin, length = [], self.begin, 0
        for run, count in enumerate(self.counts().tolist(), self.begin):
            if length and length + count > most:
                portions.append(self._replace(begin=begin, end=run, length=length))
                begin, length = run, 0
            length += count
        return [*portions, self._replace(begin=begin, length=length)]
