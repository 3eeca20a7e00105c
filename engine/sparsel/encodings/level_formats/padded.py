"""padded[K]: K slots for every parent. Its children come first, and the rest are padding."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.level_formats.base import LevelFormat, StoredLevel
from sparsel.native import nodes as kernels
from sparsel.native import slots as slot_ops
from sparsel.native.buffers import Items, Scratch
from sparsel.native.nodes import Nodes

UNSTATED = -1  # A K that is left to the data.


class Padded(LevelFormat):
    """Its nodes are numbered in the order of a walk, which need not be that of its arrays."""

    name = "padded"
    example = "a padded level looks like j : padded, or j : padded[4](interleaved)"
    format_version = 2
    pads = True
    arrangements: tuple[str, ...] = ("interleaved", "shared")

    def slots_from(self, numbers: Sequence[int], block: int) -> int | None:
        return None if len(numbers) > 1 else numbers[0] if numbers else UNSTATED

    def brackets(self, axis: Axis, slots: int) -> str:
        return "" if slots == UNSTATED else f"[{slots}]"

    def problem(self, axis: Axis, slots: int) -> str | None:
        return None if UNSTATED <= slots < 2**63 else "padded[K] needs K from 0 to 2^63-1"

    def fanout(self, axis: Axis, slots: int, shape: Sequence[int]) -> int:
        return max(slots, 0)

    def children(self, level: StoredLevel, parent: int) -> range:
        assert level.slots
        return level.slots.turns_of(parent)

    def parents_of(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> Nodes:
        assert level.slots
        slot_ops.find_parents(level.slots, parents := kernels.listed(nodes, scratch))
        return parents

    def climb(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> tuple[Items, Nodes]:
        assert level.slots
        nodes = kernels.listed(nodes, scratch)
        coordinates = slot_ops.take(level.slots, level.coordinates, 1, nodes, scratch)
        return coordinates, nodes if level.is_root else self.parents_of(level, nodes, scratch)

    def stored_children(self, level: StoredLevel, parent: int) -> list[tuple[int, int]]:
        assert level.slots
        named = level.slots.of_coordinates.of_parent(parent // level.slots.siblings)
        return [
            (slot, level.coordinates[at])
            for slot, at in zip(level.slots.of_parent(parent), named, strict=True)
        ]
