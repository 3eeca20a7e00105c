"""What every level format answers: its spelling, checks, arrays, sizes, kernel and walk."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.model.tuples import NamedTuple
from sparsel.native import nodes as kernels
from sparsel.native.buffers import Items, Scratch
from sparsel.native.nodes import Nodes
from sparsel.native.slots import Slots


class StoredLevel(NamedTuple):
    """One level of a stored tensor. An array that its format lacks is empty."""

    positions: memoryview
    coordinates: memoryview
    parents: int
    fanout: int
    is_root: bool
    slots: Slots | None = None  # Where they lie, in a level that pads.
    batches: int = 1  # Positions restart in each.


class LevelFormat:
    """The defaults describe a level that stores its coordinates, and has no other array."""

    name: str
    kernel: str  # The spl_level_format that assembles it.
    letters = ""  # In short spellings, if it has any: when it is nonunique, then when it is unique.
    positions_per_parent = 0
    has_coordinates = True
    fills = False  # It has the same number of children under every parent, entries or not.
    is_full = False  # Those are all the coordinates of its axis.
    is_batch = False  # Each of its nodes is packed by itself.
    is_branchless = False  # Every parent has exactly one child.
    allows_gaps = False  # Arrays from elsewhere may hold nodes that no parent reaches.
    holds_diagonals = False  # Its axis may be a diagonal.
    follows_diagonal = False  # It runs along such a diagonal.
    must_be_last = False
    pads = False  # It has slots, and those that hold no child have the coordinate -1.
    arrangements: tuple[str, ...] = ()  # The properties that say where its slots lie.
    example = "an n:m level looks like j mod 4 : structured[2, 4]"  # For brackets that are wrong.
    format_version = 1  # The first version of our stored formats that has it.

    def slots_from(self, numbers: Sequence[int], block: int) -> int | None:
        """A level's `slots`, from the numbers in brackets after the name; None refuses them."""
        return None if numbers else 0

    def brackets(self, axis: Axis, slots: int) -> str:
        return ""

    def problem(self, axis: Axis, slots: int) -> str | None:
        """Why the level cannot have this format, if it cannot."""
        return None

    def fanout(self, axis: Axis, slots: int, shape: Sequence[int]) -> int:
        """Children per parent, or 0 unless the format fills."""
        return 0

    def positions_length(self, parents: int, slots: int) -> int:
        return 0

    def count_nodes(self, parents: int, fanout: int, opened: int) -> int:
        """How many nodes the level has, when entries open `opened` of them."""
        return parents * fanout

    def last_node(self, parent: int, fanout: int, coordinate: int, opened: int) -> int:
        """The last node that belongs to the entries so far, the last of which has this parent."""
        return opened - 1

    def children(self, level: StoredLevel, parent: int) -> range:
        return range(parent * level.fanout, (parent + 1) * level.fanout)

    def stored_children(self, level: StoredLevel, parent: int) -> list[tuple[int, int]]:
        """For drawing: where each child lies in the level, and its coordinate."""
        children = self.children(level, parent)
        return [
            (at, level.coordinates[at] if self.has_coordinates else at - children.start)
            for at in children
        ]

    def parents_of(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> Nodes:
        """The parent of each node. The nodes ascend, and an array of them is overwritten."""
        parents = kernels.listed(nodes, scratch)
        kernels.divide_nodes(level.fanout, parents, scratch)
        return parents

    def climb(self, level: StoredLevel, nodes: Nodes, scratch: Scratch) -> tuple[Items, Nodes]:
        """The coordinates of some nodes, and their parents unless this is the first level."""
        coordinates = kernels.take(level.coordinates, nodes, scratch)
        return coordinates, nodes if level.is_root else self.parents_of(level, nodes, scratch)

    def find_bad_position(self, positions: memoryview, within: range) -> int | None:
        """The first position that cannot follow the one before it."""
        return None
