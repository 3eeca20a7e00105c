"""A tensor's level arrays, and walking them."""

import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from sparsel.encodings.encoding import dimension_order
from sparsel.encodings.layout import Layout
from sparsel.encodings.level_formats.base import StoredLevel
from sparsel.entries import remap
from sparsel.entries.chunks import EVERY, Entries, Feed, Recipe
from sparsel.model.dtypes import PATTERN, Array
from sparsel.model.errors import DataError
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native import slots as slot_ops
from sparsel.native.batch import Batch
from sparsel.native.buffers import Items, Scratch, allocate_array, as_bytes, as_items
from sparsel.native.nodes import Nodes, listed
from sparsel.native.slots import Slots
from sparsel.runtime.job import Job
from sparsel.streams.traps import set_traps
from sparsel.streams.watching import changed

Place = tuple[str, int]  # A file, and the offset of an array in it.

_NOTHING = memoryview(b"")
_used_last = threading.local()


class Storage:
    """Arrays that agree with their layout. They never change, so threads may share them.

    `strict` says that the entries ascend in level order, without duplicates.
    """

    is_borrowed = False  # Its arrays are in a file that a tensor must not come to depend on.

    def __init__(self, layout: Layout, arrays: Mapping[str, Items], strict: bool) -> None:
        self.layout, self.strict, self._given = layout, strict, dict(arrays)
        for array in self._given.values():
            if not isinstance(array, memoryview):
                array.flags.writeable = False

    @cached_property
    def items(self) -> dict[str, memoryview]:
        """The arrays for the pipeline, which does without NumPy. They need not be aligned."""
        return {
            spec.name: as_items(
                as_bytes(self._given[spec.name]).toreadonly(),
                spec.item.itemsize,
                signed=spec.level is not None and spec.item.kind == "i",
            )
            for spec in self.layout.arrays
        }

    @cached_property
    def arrays(self) -> dict[str, Array]:
        import numpy as np

        return {
            spec.name: np.frombuffer(as_bytes(self.items[spec.name]), spec.dtype)
            if isinstance(given := self._given[spec.name], memoryview)
            else given
            for spec in self.layout.arrays
        }

    @property
    def value_items(self) -> memoryview:
        return self.items.get("values", _NOTHING)

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.layout, self.arrays, self.strict)

    @property
    def values(self) -> Array:
        return self.arrays["values"] if "values" in self.arrays else allocate_array(0, PATTERN)

    @cached_property
    def levels(self) -> list[StoredLevel]:
        layout = self.layout
        return [
            StoredLevel(
                positions=self.items.get(f"positions_{depth}", _NOTHING),
                coordinates=self.items.get(f"coordinates_{depth}", _NOTHING),
                parents=layout.parents(depth),
                fanout=level.fanout(layout.shape),
                is_root=depth == 0,
                slots=self._slots(depth) if level.traits.pads else None,
                batches=layout.batches,
            )
            for depth, level in enumerate(layout.encoding.levels)
        ]

    def _slots(self, depth: int) -> Slots:
        layout = self.layout
        level, size_above = layout.encoding.levels[depth], layout.level_sizes[depth - 1]
        slots = level.arrangement(layout.parents(depth - level.shared), size_above)
        return slots._replace(starts=self.items.get(f"positions_{depth}"))

    @property
    def is_resident(self) -> bool:
        """Whether `unload` leaves its pages where they are."""
        return True

    @property
    def interleaved_slots(self) -> Slots | None:
        """Those of a level whose slots do not lie parent by parent, as a walk meets them."""
        for level in self.levels:
            if level.slots and level.slots.height > 1:
                return level.slots._replace(unload=None if self.is_resident else self.unload)
        return None

    def permuted(self, order: Sequence[int]) -> "Storage":
        """The same arrays, as those of the tensor whose dimensions are in this order."""
        old = self.layout
        new_place = [order.index(dimension) for dimension in range(len(order))]
        levels = (
            level._replace(axis=level.axis.renamed(new_place)) for level in old.encoding.levels
        )
        shape = tuple(old.shape[dimension] for dimension in order)
        layout = old._replace(shape=shape, encoding=old.encoding.with_levels(tuple(levels)))
        return self.relabelled(layout)

    def relabelled(self, layout: Layout) -> "Storage":
        """The same arrays, under another layout that calls for just those."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), layout=layout)
        return other

    def leaves_within(self, least: int, greatest: int) -> range:
        """The values under the nodes of an ordered first level whose coordinates are in a range."""
        self.unload()
        levels, first = self.layout.encoding.levels, self.levels[0].coordinates
        start, stop = least, greatest + 1
        if levels[0].traits.pads:  # Its coordinates end in padding, so they cannot be searched.
            return range(self.layout.entries)
        if levels[0].traits.has_coordinates:
            start, stop = bisect_left(first, least), bisect_right(first, greatest)
        for level, stored in list(zip(levels, self.levels, strict=True))[1:]:
            if start < stop:
                start, stop = (
                    level.traits.children(stored, start).start,
                    level.traits.children(stored, stop - 1).stop,
                )
        return range(start, stop)

    def unload(self) -> None:
        """Let go of any pages that can be read again from a file. Call it before each piece."""

    def climb(self, nodes: Nodes, scratch: Scratch) -> list[Items]:
        """Each level's coordinates, for the values at `nodes`. An array of those is overwritten."""
        columns = []
        for level, stored in zip(self.layout.encoding.levels[::-1], self.levels[::-1], strict=True):
            if stored.slots and stored.slots.height > 1:
                stored = stored._replace(slots=self.interleaved_slots)
            coordinates, nodes = level.traits.climb(stored, nodes, scratch)
            columns.append(coordinates)
        return columns[::-1]

    def entries(self, job: Job) -> Entries:
        layout = self.layout
        step = job.chunk_entries(len(layout.nodes))
        sifts = layout.encoding.zeros_are_fill and job.tuning.fast_paths
        sifts = sifts and not self.interleaved_slots
        chunks = [Walk(self, leaves, sifts) for leaves in spans(layout.entries, step)]
        program = remap.from_levels(layout.encoding, layout.shape, biased=False)
        feed = Feed(chunks, (Recipe(program, drops_fill=layout.encoding.zeros_are_fill),))
        order = dimension_order(layout.encoding) if self.strict else None
        return Entries(layout.shape, layout.dtype, (feed,), order)


class _Use:
    is_resident = False
    is_watched = True


class MappedStorage(Storage):
    """Storage whose arrays are in files. It travels to a worker as their names.

    `contents` holds the size and time that each file had where it was validated. A tiny array that
    is in no file stands in `places` as its bytes.
    """

    def __init__(
        self,
        layout: Layout,
        places: Mapping[str, Place | bytes],
        strict: bool = False,
        contents: Mapping[str, tuple[int, int]] | None = None,
    ) -> None:
        from sparsel.streams.mappings import FileMapping

        set_traps()
        self.places, self._use = dict(places), _Use()
        paths = {place[0] for place in places.values() if isinstance(place, tuple)}
        self._maps = {path: FileMapping(path) for path in paths}
        for path, content in (contents or {}).items():
            if self._maps[path].content != content:
                raise changed(path)
        arrays = {}
        for spec in layout.arrays:
            place = places[spec.name]
            data, offset = (
                (memoryview(place), 0)
                if isinstance(place, bytes)
                else (self._maps[place[0]].data, place[1])
            )
            if offset + spec.held_bytes > len(data):
                raise DataError(f"the file ends inside {spec.name}", hint="it may be truncated")
            arrays[spec.name] = data[offset : offset + spec.held_bytes]
        super().__init__(layout, arrays, strict)

    def __reduce__(self) -> tuple[Any, ...]:
        contents = {path: mapping.content for path, mapping in self._maps.items()}
        return MappedStorage, (self.layout, self.places, self.strict, contents)

    @property
    def is_resident(self) -> bool:
        return self._use.is_resident

    def lend_to(self, job: Job, is_borrowed: bool = False) -> None:
        """Where the job has room, pages stay mapped, so that each is faulted in only once."""
        self.is_borrowed, use = is_borrowed, self._use
        if not job.cluster and job.has_room(4 * self.layout.held_bytes):
            job.charge(self.layout.held_bytes)
            use.is_resident = True
        # A tensor that outlives its job is its owner's to protect.
        job.enter(lambda: vars(use).update(is_resident=False, is_watched=False))

    def unload(self) -> None:
        # Of many inputs, each would otherwise keep the last piece that was read from it.
        before = vars(_used_last).get("storage", lambda: None)()
        _used_last.storage = weakref.ref(self)
        for storage in {self, before or self}:
            for mapping in () if storage._use.is_resident else storage._maps.values():
                mapping.unload()
        for path, mapping in self._maps.items():
            if self._use.is_watched and mapping.was_rewritten():
                raise changed(path)


class Walk(NamedTuple):
    """The entries at a range of value positions, found by climbing from there to the root.

    Under a level that pads, positions count parent by parent, wherever the values lie.
    """

    storage: Storage
    leaves: range
    sifts: bool = False

    @property
    def length(self) -> int:
        return len(self.leaves)

    def within(self, leaves: range) -> "Walk":
        own = self.leaves
        return self._replace(leaves=range(max(own.start, leaves.start), min(own.stop, leaves.stop)))

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        storage, leaves = self.storage, self.leaves[which]
        storage.unload()  # Mapped pages count as this process's memory.
        nodes: Nodes = leaves if leaves.step == 1 else listed(leaves, scratch)
        values = storage.value_items[leaves.start : leaves.stop : leaves.step]
        if (slots := storage.interleaved_slots) and leaves:
            values, cell = storage.value_items, storage.layout.entries // slots.length
            values = slot_ops.take(slots, values, cell, listed(leaves, scratch), scratch)
        return Batch(len(leaves), storage.climb(nodes, scratch), values, storage.layout.dtype)

    def load_nonzeros(self, scratch: Scratch) -> Batch:
        """Like `load`, but it may leave out zeros."""
        if not self.sifts:
            return self.load(scratch)
        from sparsel.native.dense import Cells, list_nonzeros

        storage, dtype = self.storage, self.storage.layout.dtype
        storage.unload()
        cells = Cells(storage.value_items, dtype, self.leaves)
        nodes, values = list_nonzeros(cells, self.length, scratch)
        return Batch(len(nodes), storage.climb(nodes, scratch), values, dtype)
