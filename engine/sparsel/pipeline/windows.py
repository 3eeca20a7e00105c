"""Tasks that each give some windows of a result's arrays, with no entries in between."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Protocol

from sparsel.encodings.layout import ArraySpec
from sparsel.entries.storage import Storage
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native import batch_ops
from sparsel.native.buffers import Items, Scratch, as_bytes, as_items
from sparsel.native.nodes import copy_indices


class ArrayTask(Protocol):
    @property
    def nbytes(self) -> int: ...

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        """Return windows of arrays by name, each with the index of its first item."""

    def fill(self, arrays: Mapping[str, Items], scratch: Scratch) -> None:
        """Write the same into the whole arrays, which start as zeros."""


class Computed(NamedTuple):
    """Windows that a function writes. It is given them by name."""

    windows: dict[ArraySpec, range]
    write: Callable[[dict[str, memoryview], Scratch], object]
    needs_zeros: bool = False

    @property
    def nbytes(self) -> int:
        return sum(len(window) * spec.item.itemsize for spec, window in self.windows.items())

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        rooms = {
            spec.name: scratch.take_items(len(window), spec.item.itemsize)
            for spec, window in self.windows.items()
        }
        for room in rooms.values() if self.needs_zeros else ():
            batch_ops.clear(room)
        self.write(rooms, scratch)
        return {spec.name: (at.start, rooms[spec.name]) for spec, at in self.windows.items()}

    def fill(self, arrays: Mapping[str, Items], scratch: Scratch) -> None:
        rooms = {
            spec.name: as_items(as_bytes(arrays[spec.name][at.start : at.stop]), spec.item.itemsize)
            for spec, at in self.windows.items()
        }
        self.write(rooms, scratch)


def constants(spec: ArraySpec, first: int, *indices: int) -> Computed:
    return Computed({spec: range(first, first + len(indices))}, partial(_write_indices, indices))


def _write_indices(indices: tuple[int, ...], rooms: dict[str, memoryview], _: Scratch) -> None:
    (room,) = rooms.values()
    for at, index in enumerate(indices):
        room[at] = index


class Copy(NamedTuple):
    """Items of a storage's array, as those of `spec` from `first` on. Indices gain `offset`."""

    storage: Storage
    span: range
    spec: ArraySpec
    first: int
    offset: int = 0

    @property
    def nbytes(self) -> int:
        return len(self.span) * self.spec.item.itemsize

    def _items(self) -> memoryview:
        self.storage.unload()
        return self.storage.items[self.spec.name][self.span.start : self.span.stop]

    def _copy(self, items: memoryview, room: memoryview) -> None:
        if self.spec.level is None:
            batch_ops.copy(items, room)
        else:
            copy_indices(items, self.offset, as_items(room, self.spec.item.itemsize))

    def produce(self, scratch: Scratch) -> dict[str, tuple[int, Items]]:
        items = self._items()
        if self.offset or items.nbytes != self.nbytes:
            self._copy(items, room := scratch.take(self.nbytes))
            items = as_items(room, self.spec.item.itemsize)
        return {self.spec.name: (self.first, items)}

    def fill(self, arrays: Mapping[str, Items], scratch: Scratch) -> None:
        room = arrays[self.spec.name][self.first : self.first + len(self.span)]
        self._copy(self._items(), as_bytes(room))


def copies(
    storage: Storage, spec: ArraySpec, step: int, first: int = 0, offset: int = 0, skip: int = 0
) -> Iterator[Copy]:
    """One array from its item `skip` on, a `step` at a time."""
    for span in spans(len(storage.items[spec.name]) - skip, step):
        own = range(span.start + skip, span.stop + skip)
        yield Copy(storage, own, spec, first + span.start, offset)
