"""Checks on batched arrays from elsewhere."""

from sparsel.encodings.batches import batch_name, batching
from sparsel.encodings.layout import Layout
from sparsel.entries.storage import Storage
from sparsel.model.errors import DataError
from sparsel.native import batched
from sparsel.native.buffers import Scratch


def check_shares(layout: Layout) -> None:
    """Refuse arrays whose lengths the batches cannot share evenly."""
    batches = layout.batches
    for depth, level in enumerate(layout.encoding.levels):
        nodes = layout.nodes[depth]
        if not (level.traits.positions_per_parent and nodes):
            continue
        if not layout.parents(depth):
            raise DataError(f"coordinates_{depth} has {nodes:,} items, but they have no parents")
        if nodes % batches:
            raise DataError(
                f"coordinates_{depth} has {nodes:,} items, "
                f"which {batches:,} batches cannot share evenly",
                hint="batches may differ under dense levels, whose positions do not restart",
            )


def find_bad_position(depth: int, storage: Storage, within: range, scratch: Scratch) -> int | None:
    each = batching(storage.layout, depth)
    return batched.find_bad_restart(each, storage.levels[depth].positions, within)


def bad_position(storage: Storage, depth: int, at: int) -> DataError:
    each, positions = batching(storage.layout, depth), storage.levels[depth].positions
    batch, own = divmod(at, each.positions)
    name = batch_name(storage.layout, batch)
    if own == 0 and positions[at]:
        problem = f"but {name} must start again at 0"
    elif own == each.positions - 1 and positions[at] != each.nodes:
        problem = f"but {name} must end at {each.nodes}, the number of coordinates in each batch"
    else:
        problem = f"which cannot follow {positions[at - 1]}"
    return DataError(f"positions_{depth}[{at}] is {positions[at]}, {problem}")
