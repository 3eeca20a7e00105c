"""A small tensor's storage as a tree of nodes, for drawing."""

from sparsel.api.tensor import Tensor, storage_of
from sparsel.model.tuples import NamedTuple
from sparsel.native.slots import PADDING


class Node(NamedTuple):
    position: int  # In its level; in the last level, that of its value too.
    coordinate: int
    children: list["Node"]
    is_padding: bool = False


def level_tree(tensor: Tensor, most_nodes: int) -> list[Node]:
    """The nodes of the first level, or none if any level has more than `most_nodes`."""
    return _children(tensor, 0, 0) if max(tensor.layout.nodes, default=0) <= most_nodes else []


def _children(tensor: Tensor, depth: int, parent: int) -> list[Node]:
    if depth == len(tensor.encoding.levels):
        return []
    level = tensor.encoding.levels[depth]
    children = level.traits.stored_children(storage_of(tensor).levels[depth], parent)
    return [
        Node(at, coordinate, [], is_padding=True)
        if level.traits.pads and coordinate == PADDING
        else Node(at, coordinate, _children(tensor, depth + 1, at))
        for at, coordinate in children
    ]
