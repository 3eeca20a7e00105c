"""Kernels for positions under batch levels, which count from 0 again in each batch."""

from sparsel.model.tuples import NamedTuple
from sparsel.native.boundary import indices_at, lib, require, words_at
from sparsel.native.buffers import Items, Scratch
from sparsel.native.nodes import Nodes


class Batching(NamedTuple):
    """What each batch has of a level with positions."""

    parents: int
    scale: int  # Positions per parent.
    positions: int
    nodes: int

    def joined_index(self, index: int) -> int:
        """Where a position would be if the batch levels were dense."""
        return index - index // self.positions * (self.positions - self.parents * self.scale)


def restart_positions(
    each: Batching, joined: Items, joined_first: int, first: int, out: memoryview
) -> None:
    """Fill `out` with the batched positions from `first` on, given a window of the joined ones."""
    if len(out):
        require(each.joined_index(first) >= joined_first)
        source = indices_at(joined, each.joined_index(first + len(out) - 1) + 1 - joined_first)
        lib.spl_restart_positions(each, source, joined_first, first, len(out), indices_at(out, 0))


def find_parents(each: Batching, positions: Items, nodes: Nodes, scratch: Scratch) -> memoryview:
    """The parent of each node. The nodes ascend, and an array of them is overwritten."""
    source = indices_at(positions, (nodes[-1] // each.nodes + 1) * each.positions if nodes else 0)
    if isinstance(nodes, range):
        require(nodes.step == 1)
        found = scratch.take_items(len(nodes))
        lib.spl_expand_batched_parents(each, source, nodes.start, words_at(found), len(found))
        return found
    lib.spl_find_batched_parents(each, source, words_at(nodes), len(nodes))
    return nodes


def find_bad_restart(each: Batching, positions: Items, within: range) -> int | None:
    source = indices_at(positions, within.stop)
    at: int = lib.spl_find_bad_restart(each, source, within.start, within.stop)
    return at if at < within.stop else None


def count_paced(items: Items, stride: int, first: int, pace: int) -> int:
    """Of the items that lie `stride` apart, how many leading ones rise from `first` by `pace`."""
    count = -(-len(items) // stride)
    return int(lib.spl_count_paced(indices_at(items, 0), stride, count, first, pace))
