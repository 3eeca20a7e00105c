"""Kernels that move between the nodes of stored levels."""

from sparsel.native.boundary import indices_at, is_signed, lib, require, start_of, words_at
from sparsel.native.buffers import Items, Scratch, as_items

Nodes = memoryview | range  # Consecutive nodes stay a range, so that arrays need no copy.


def listed(nodes: Nodes, scratch: Scratch) -> memoryview:
    if not isinstance(nodes, range):
        return nodes
    words = scratch.take_items(len(nodes))
    lib.spl_count_up(nodes.start, nodes.step, len(nodes), words_at(words))
    return words


def take(items: Items, nodes: Nodes, scratch: Scratch) -> Items:
    """The item of each node. The nodes ascend."""
    if isinstance(nodes, range):
        return items[nodes.start : nodes.stop]
    source = indices_at(items, nodes[-1] + 1 if nodes else 0)
    taken = scratch.take(len(nodes) * items.itemsize)
    lib.spl_take(source, words_at(nodes), len(nodes), start_of(taken))
    return as_items(taken, items.itemsize, is_signed(items))


def find_parents(
    positions: Items, parents: int, scale: int, nodes: Nodes, scratch: Scratch
) -> memoryview:
    """The parent of each node. The nodes ascend, and an array of them is overwritten."""
    source = (indices_at(positions, (parents - 1) * scale + 2 if parents else 0), parents, scale)
    if isinstance(nodes, range):
        require(nodes.step == 1)
        found = scratch.take_items(len(nodes))
        lib.spl_expand_parents(*source, nodes.start, words_at(found), len(found))
        return found
    lib.spl_find_parents(*source, words_at(nodes), len(nodes))
    return nodes


def divide_nodes(fanout: int, nodes: memoryview, scratch: Scratch) -> memoryview:
    """Overwrite nodes with their parents, and return each one's place among its siblings."""
    places = scratch.take_items(len(nodes))
    lib.spl_divide_nodes(fanout, words_at(nodes), len(nodes), words_at(places))
    return places


def find_descent(items: Items, within: range) -> int | None:
    at: int = lib.spl_find_descent(indices_at(items, within.stop), within.start, within.stop)
    return at if at < within.stop else None


def count_stalls(items: Items, within: range) -> int:
    """How many are no greater than the one before them."""
    return int(lib.spl_count_stalls(indices_at(items, within.stop), within.start, within.stop))


def count_first_stalls(items: Items, positions: Items, parents: range) -> int:
    """The same, among the first children of some parents. The positions must be valid."""
    arrays = (
        indices_at(items, int(positions[parents.stop])),
        indices_at(positions, parents.stop + 1),
    )
    return int(lib.spl_count_first_stalls(*arrays, parents.start, parents.stop))


def copy_indices(items: Items, offset: int, out: memoryview) -> None:
    """Fill `out`, of any width that holds them, with the items plus an offset."""
    lib.spl_copy_indices(indices_at(items, len(out)), len(out), offset, indices_at(out, 0))
