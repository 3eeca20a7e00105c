"""Records, the entries as sort keys and values, in the places where they wait."""

import os
from array import array
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from operator import sub
from typing import Protocol

from sparsel.encodings.encoding import Encoding
from sparsel.entries import remap
from sparsel.entries.chunks import Chunk, Recipe
from sparsel.entries.staging import Staged
from sparsel.model.dtypes import PATTERN
from sparsel.model.keys import Keys
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.native import batch_ops
from sparsel.native.batch import Batch
from sparsel.native.boundary import address_of
from sparsel.native.buffers import Scratch, as_bytes, as_items, as_rows
from sparsel.native.program import Remap
from sparsel.native.record_ops import HeldSlices
from sparsel.runtime.store import Block, Spilled, load_block, read_spilled


class Records(Protocol):
    @property
    def length(self) -> int:
        """How many there are, at most."""

    def load(self, scratch: Scratch) -> memoryview:
        """Return a copy, which the caller may overwrite."""


class Packer(NamedTuple):
    """Turns a chunk's entries into records."""

    recipe: Recipe
    keys: Keys
    fused: Remap  # From the chunk's columns to level coordinates.
    to_levels: Remap  # From the recipe's result, for when it casts.

    @classmethod
    def for_recipe(cls, recipe: Recipe, keys: Keys, encoding: Encoding, shape: Shape) -> "Packer":
        fused = remap.to_levels(recipe.remap, encoding, shape)
        after_casts = remap.to_levels(Remap(len(shape)), encoding, shape) if recipe.casts else fused
        return cls(recipe, keys, fused, after_casts)

    def for_keys_only(self) -> "Packer":
        return self._replace(keys=self.keys.plain()._replace(dtype=PATTERN))

    def pack_chunk(self, chunk: Chunk, out: memoryview, scratch: Scratch) -> tuple[int, int]:
        """Like `pack`. Coded records come only from chunks that hold codes already."""
        with scratch.frame():
            if (records := self._packed_already(chunk, scratch)) is not None:
                batch_ops.copy(records, out[: len(records)])
                return len(records), 0
            if self.keys.decimals is None:
                return self._pack(self.recipe.load(chunk, scratch), out, scratch)
            assert isinstance(chunk, Staged) and chunk.coding
            codes, scale = (
                chunk.load_as_held(scratch),
                10 ** (self.keys.decimals - chunk.coding.decimals),
            )
            drops_fill = self.recipe.drops_fill
            return batch_ops.remap_to_records(
                codes, self.fused, drops_fill, self.keys, out, scratch, scale
            ), 0

    def _packed_already(self, chunk: Chunk, scratch: Scratch) -> memoryview | None:
        """An earlier sort's records need not be taken apart, if nothing changes them."""
        records_for, fused = getattr(chunk, "records_for", None), self.fused
        if not records_for or fused.ops or self.recipe.filters or self.recipe.casts:
            return None
        is_unmoved = fused.outputs == list(range(fused.registers))
        return records_for(self.keys, scratch) if is_unmoved else None

    def pack(self, batch: Batch, out: memoryview, scratch: Scratch) -> tuple[int, int]:
        """Return how many records were written, and how many integers a cast rounded."""
        with scratch.frame():
            return self._pack(batch, out, scratch)

    def _pack(self, batch: Batch, out: memoryview, scratch: Scratch) -> tuple[int, int]:
        recipe, program, rounded = self.recipe, self.fused, 0
        drops_fill = recipe.drops_fill
        # Casts come after the filters, so that only what is kept must fit.
        if recipe.casts and self.keys.dtype is not PATTERN:
            batch, rounded = recipe.apply(batch, scratch)
            program, drops_fill = self.to_levels, False
        elif recipe.bounds:
            batch = recipe.within_bounds(batch, scratch)
        count = batch_ops.remap_to_records(batch, program, drops_fill, self.keys, out, scratch)
        return count, rounded


class Unpacked(NamedTuple):
    """Chunks that become records each time they are loaded."""

    parts: Sequence[tuple[Chunk, Packer]]
    release: Callable[[Chunk], None] | None = None  # Set if they are loaded only once.

    @property
    def length(self) -> int:
        return sum([chunk.length for chunk, _ in self.parts])

    def load(self, scratch: Scratch) -> memoryview:
        return self.load_counting(scratch)[0]

    def load_counting(self, scratch: Scratch) -> tuple[memoryview, int]:
        """Also returns how many integers a cast rounded."""
        records = scratch.take_rows(self.length, self.parts[0][1].keys.stride)
        count = rounded = 0
        for chunk, packer in self.parts:
            written, more = packer.pack_chunk(chunk, records[count:], scratch)
            count, rounded = count + written, rounded + more
        if self.release:  # At once, so that the records can go where the chunks were.
            for chunk, _ in self.parts:
                self.release(chunk)
        return records[:count], rounded


class Kept(NamedTuple):
    """Records that have a block to themselves."""

    block: Block
    length: int
    stride: int

    def load(self, scratch: Scratch) -> memoryview:
        if isinstance(self.block, Spilled):
            return as_rows(load_block(self.block, scratch), self.stride)
        records = scratch.take_rows(self.length, self.stride)
        batch_ops.copy(self.block, records)
        return records


def to_read(records: Records, scratch: Scratch) -> memoryview:
    """For a caller that overwrites none, and so needs no copy."""
    if isinstance(records, Kept) and not isinstance(records.block, Spilled):
        return as_rows(records.block, records.stride)
    return records.load(scratch)


class Runs:
    """Blocks of records, each grouped by bucket, with where each bucket starts in it."""

    def __init__(
        self, blocks: Sequence[Block], starts: Sequence[bytes | bytearray], stride: int
    ) -> None:
        self.blocks, self.stride = blocks, stride
        self.step = len(starts[0]) // 4  # From one run's starts to the next one's.
        self._starts = b"".join(starts)
        self.addresses = array(
            "Q", (0 if isinstance(block, Spilled) else address_of(block) for block in blocks)
        )
        self.in_memory = all(self.addresses)

    def starts(self, bucket: int, begin: int, end: int) -> memoryview:
        """The table from a bucket's start in run `begin`, up to the end of the run before `end`."""
        return as_items(memoryview(self._starts), 4)[begin * self.step + bucket : end * self.step]

    def bucket_lengths(self) -> list[int]:
        runs = len(self.blocks)
        before = [sum(self.starts(bucket, 0, runs)[:: self.step]) for bucket in range(self.step)]
        return list(map(sub, before[1:], before))


class Slices(NamedTuple):
    """The first `length` records of one bucket in the runs from `begin` up to `end`.

    In memory, it may join several neighbours of the runs' table, as its `compartments`.
    """

    runs: Runs
    bucket: int
    begin: int
    end: int
    length: int
    compartments: int = 1

    def _spans(self) -> list[range]:
        """The bucket's records in each run."""
        assert self.compartments == 1
        table, step = self.runs.starts(self.bucket, self.begin, self.end), self.runs.step
        return list(map(range, table[::step], table[1::step]))

    def held(self) -> HeldSlices:
        addresses = memoryview(self.runs.addresses)[self.begin : self.end]
        table = self.runs.starts(self.bucket, self.begin, self.end)
        return HeldSlices(addresses, table, self.runs.step, self.compartments)

    def load(self, scratch: Scratch) -> memoryview:
        records = scratch.take_rows(self.length, self.runs.stride)
        if self.runs.in_memory:
            self.held().move(records, gather=True)
        else:
            self._read(as_bytes(records))
        return records

    def _read(self, into: memoryview) -> None:
        descriptors: dict[str, int] = {}
        with ExitStack() as files:
            blocks = self.runs.blocks[self.begin : self.end]
            record_bytes = 8 * self.runs.stride
            for block, span in zip(blocks, self._spans(), strict=True):
                offset, size = span.start * record_bytes, min(len(span) * record_bytes, len(into))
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

    def overwritten(self, records: memoryview) -> "Slices":
        """Put no more records than there were back into slices that are in memory."""
        self.held().move(records, gather=False)
        return self._replace(length=len(records))

    def portions(self, most: int) -> list["Slices"]:
        """The same records, in order, in portions of whole slices and about `most` records."""
        portions, begin, length = [], self.begin, 0
        for run, count in enumerate(map(len, self._spans()), self.begin):
            if length and count and length + count > most:
                portions.append(self._replace(begin=begin, end=run, length=length))
                begin, length = run, 0
            length += count
        return [*portions, self._replace(begin=begin, length=length)]
