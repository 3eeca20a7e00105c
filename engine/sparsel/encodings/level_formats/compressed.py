"""compressed: each parent's children lie from its position up to the next parent's."""

from sparsel.encodings.level_formats.base import LevelFormat, StoredLevel
from sparsel.native import nodes as kernels
from sparsel.native.buffers import Scratch
from sparsel.native.nodes import Nodes


class Compressed(LevelFormat):
    name = "compressed"
    kernel = "SPL_COMPRESSED"
    letters = "us"
    positions_per_parent = 1
    holds_diagonals = True

    def positions_length(self, parents: int, slots: int) -> int:
        return parents + 1

    def count_nodes(self, parents: int, fanout: int, opened: int) -> int:
        return opened

    def children(self, level: StoredLevel, parent: int) -> range:
        return range(*level.positions[self.positions_per_parent * parent :][:2].tolist())

    def parents_of(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> Nodes:
        scale = self.positions_per_parent
        return kernels.find_parents(level.positions, level.parents, scale, nodes, scratch)

    def find_bad_position(self, positions: memoryview, within: range) -> int | None:
        return kernels.find_descent(positions, within)
