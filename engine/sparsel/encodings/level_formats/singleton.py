"""singleton: one child per parent, so a coordinate for each and no positions."""

from sparsel.encodings.level_formats.base import LevelFormat, StoredLevel
from sparsel.native.buffers import Scratch
from sparsel.native.nodes import Nodes


class Singleton(LevelFormat):
    name = "singleton"
    kernel = "SPL_SINGLETON"
    letters = "cq"
    is_branchless = True

    def count_nodes(self, parents: int, fanout: int, opened: int) -> int:
        return parents

    def children(self, level: StoredLevel, parent: int) -> range:
        return range(parent, parent + 1)

    def parents_of(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> Nodes:
        return nodes
