"""A tensor's level arrays, and walking them."""

import threading
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from sparsel.encodings.encoding import dimension_order
from sparsel.encodings.layout import Layout
from sparsel.entries import remap
from sparsel.entries.chunks import EVERY, Entries, Feed, Recipe, spans
from sparsel.model.dtypes import PATTERN, Array
from sparsel.model.errors import DataError
from sparsel.native import kernels
from sparsel.native.batch import Batch
from sparsel.native.buffers import Items, Scratch, allocate_array
from sparsel.runtime.job import Job
from sparsel.streams.traps import set_traps
from sparsel.streams.watching import changed

Place = tuple[str, int]  # A file, and the offset of an array in it.

_used_last = threading.local()


class Storage:
    """Arrays that agree with their layout. They never change, so threads may share them.

    `strict` says that the entries ascend in level order, without duplicates.
    """

    def __init__(self, layout: Layout, arrays: Mapping[str, Array], strict: bool) -> None:
        self.layout, self.arrays, self.strict = layout, dict(arrays), strict
        for array in self.arrays.values():
            array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self.layout, self.arrays, self.strict)

    @property
    def values(self) -> Array:
        return self.arrays["values"] if "values" in self.arrays else allocate_array(0, PATTERN)

    def unload(self) -> None:
        """Let go of any pages that can be read again from a file. Call it before each piece."""

    def entries(self, job: Job) -> Entries:
        layout = self.layout
        step = job.chunk_entries(len(layout.nodes))
        chunks = [Walk(self, leaves) for leaves in spans(layout.entries, step)]
        program = remap.from_levels(layout.encoding, layout.shape, biased=False)
        feed = Feed(chunks, (Recipe(program, drops_fill=layout.encoding.has_fill),))
        order = dimension_order(layout.encoding) if self.strict else None
        return Entries(layout.shape, layout.dtype, (feed,), order)


class MappedStorage(Storage):
    """Storage whose arrays are in files. It travels to a worker as their names.

    `contents` holds the size and time that each file had where it was validated.
    """

    def __init__(
        self,
        layout: Layout,
        places: Mapping[str, Place],
        strict: bool = False,
        contents: Mapping[str, tuple[int, int]] | None = None,
    ) -> None:
        import numpy as np

        from sparsel.streams.mappings import FileMapping

        set_traps()
        self.places, self._is_trusted = dict(places), False
        self._maps = {path: FileMapping(path) for path in {path for path, _ in places.values()}}
        for path, content in (contents or {}).items():
            if self._maps[path].content != content:
                raise changed(path)
        arrays = {}
        for spec in layout.arrays:
            path, offset = places[spec.name]
            data = self._maps[path].data
            if offset + spec.nbytes > len(data):
                raise DataError(f"the file ends inside {spec.name}", hint="it may be truncated")
            arrays[spec.name] = np.frombuffer(data, spec.dtype, spec.length, offset)
        super().__init__(layout, arrays, strict)

    def __reduce__(self) -> tuple[Any, ...]:
        contents = {path: mapping.content for path, mapping in self._maps.items()}
        return MappedStorage, (self.layout, self.places, self.strict, contents)

    def trust(self) -> None:
        """Stop looking at the files. A tensor that outlives its job is its owner's to protect."""
        self._is_trusted = True

    def unload(self) -> None:
        # Of many inputs, each would otherwise keep the last piece that was read from it.
        before = vars(_used_last).get("storage", lambda: None)()
        _used_last.storage = weakref.ref(self)
        for storage in {self, before or self}:
            for mapping in storage._maps.values():
                mapping.unload()
        for path, mapping in self._maps.items():
            if not self._is_trusted and mapping.was_rewritten():
                raise changed(path)


class Walk(NamedTuple):
    """The entries at a range of value positions, found by climbing from there to the root."""

    storage: Storage
    leaves: range

    @property
    def length(self) -> int:
        return len(self.leaves)

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        storage, leaves = self.storage, self.leaves[which]
        storage.unload()  # Mapped pages count as this process's memory.
        layout, columns = storage.layout, []
        # Consecutive nodes stay a range for as long as they can, so that arrays need no copy.
        nodes: memoryview | range = leaves if leaves.step == 1 else _listed(leaves)
        for depth, level in reversed(list(enumerate(layout.encoding.levels))):
            traits = level.traits
            if traits.has_coordinates:
                columns.append(_take(storage.arrays[f"coordinates_{depth}"], nodes, scratch))
            if depth == 0 and not traits.has_coordinates:
                columns.append(_listed(nodes))
            elif depth > 0 and traits.fills:
                nodes = _listed(nodes)
                places = kernels.divide_nodes(level.fanout(layout.shape), nodes, scratch)
                columns += [] if traits.has_coordinates else [places]
            elif depth > 0 and traits.positions_per_parent:
                positions, scale = storage.arrays[f"positions_{depth}"], traits.positions_per_parent
                nodes = kernels.find_parents(
                    positions, layout.parents(depth), scale, nodes, scratch
                )
        values = storage.values[leaves.start : leaves.stop : leaves.step]
        return Batch(len(leaves), columns[::-1], values, layout.dtype)


def _listed(nodes: memoryview | range) -> memoryview:
    import numpy as np

    if isinstance(nodes, range):
        return np.arange(nodes.start, nodes.stop, nodes.step, dtype=np.uint64).data
    return nodes


def _take(array: Array, nodes: memoryview | range, scratch: Scratch) -> Items:
    import numpy as np

    if isinstance(nodes, range):
        return array[nodes.start : nodes.stop]
    taken = np.frombuffer(scratch.take(len(nodes) * array.itemsize), array.dtype)
    return array.take(np.frombuffer(nodes, np.int64), out=taken, mode="clip")
