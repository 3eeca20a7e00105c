"""compressed: each parent's children lie from its position up to the next parent's."""

from sparsel.encodings.level_formats.base import LevelFormat, StoredLevel
from sparsel.native import batched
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
        at, before = self.positions_per_parent * parent, 0
        if level.batches > 1:
            each = self._batching(level)
            batch, own = divmod(parent, each.parents)
            at, before = batch * each.positions + own * each.scale, batch * each.nodes
        return range(before + level.positions[at], before + level.positions[at + 1])

    def parents_of(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> Nodes:
        if level.batches > 1:
            return batched.find_parents(self._batching(level), level.positions, nodes, scratch)
        scale = self.positions_per_parent
        return kernels.find_parents(level.positions, level.parents, scale, nodes, scratch)

    def _batching(self, level: StoredLevel) -> batched.Batching:
        totals = (level.parents, len(level.positions), len(level.coordinates))
        parents, positions, nodes = (total // level.batches for total in totals)
        return batched.Batching(parents, self.positions_per_parent, positions, nodes)

    def find_bad_position(self, positions: memoryview, within: range) -> int | None:
        return kernels.find_descent(positions, within)
