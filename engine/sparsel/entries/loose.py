"""Loose levels from elsewhere may leave gaps between their spans. Ours never do."""

import numpy as np

from sparsel.encodings.batches import batching, uneven
from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout, count_nodes
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape
from sparsel.native.batched import find_bad_restart


def drop_spare_slots(
    arrays: dict[str, Array], encoding: Encoding, shape: Shape
) -> dict[str, Array]:
    """MLIR allocates one spare slot after a loose level's pairs."""
    levels, trimmed = encoding.levels, dict(arrays)
    opened = [len(arrays.get(f"coordinates_{depth}", ())) for depth in range(len(levels))]
    for depth, parents in enumerate((1, *count_nodes(encoding, shape, opened))[:-1]):
        name = f"positions_{depth}"
        spare = len(arrays.get(name, ())) == 2 * parents + 1
        if spare and levels[depth].traits.allows_gaps:
            trimmed[name] = arrays[name][:-1]
    return trimmed


def close_gaps(arrays: dict[str, Array], layout: Layout) -> dict[str, Array]:
    """Return the arrays, whose lengths suit `layout`, without the nodes that no span reaches."""
    if layout.batches != 1:
        return _close_batches(arrays, layout)
    closed = dict(arrays)
    kept: Array | None = None  # The old position of each node that stays, once there is a gap.
    for depth, level in enumerate(layout.encoding.levels):
        positions, coordinates = f"positions_{depth}", f"coordinates_{depth}"
        scale = level.traits.positions_per_parent
        if level.traits.fills and kept is not None:
            kept = _filled(kept, level.fanout(layout.shape), layout, depth)
        elif scale == 2 or (scale and kept is not None):
            nodes = layout.nodes[depth]
            closed[positions], kept = _close_level(positions, arrays[positions], scale, kept, nodes)
        if kept is not None and level.traits.has_coordinates:
            closed[coordinates] = arrays[coordinates][kept]
    if kept is not None and "values" in arrays:
        closed["values"] = arrays["values"][kept]
    return closed


def _close_batches(arrays: dict[str, Array], layout: Layout) -> dict[str, Array]:
    """Each batch is packed by itself, so its gaps are closed by themselves."""
    levels, batches = layout.encoding.levels, layout.batches
    positions = {
        at: arrays[name] for at in range(len(levels)) if (name := f"positions_{at}") in arrays
    }
    if all(
        find_bad_restart(batching(layout, depth), items, range(len(items))) is None
        for depth, items in positions.items()
    ):
        return arrays
    one = layout._replace(nodes=tuple(-(-nodes // batches) for nodes in layout.nodes))
    tables = {name: array.reshape(batches, len(array) // batches) for name, array in arrays.items()}
    closed: list[dict[str, Array]] = []
    for batch in range(batches):
        closed.append(close_gaps({name: table[batch] for name, table in tables.items()}, one))
        for depth in positions:
            nodes, first_nodes = (len(closed[at][f"coordinates_{depth}"]) for at in (batch, 0))
            if nodes != first_nodes:
                raise uneven(layout, depth, batch, nodes, first_nodes)
    return {
        name: np.concatenate(
            [each[name] for each in closed],
            dtype=np.int64 if name.startswith("positions") else array.dtype,
            casting="unsafe",
        )
        for name, array in arrays.items()
    }


def _filled(kept: Array, fanout: int, layout: Layout, depth: int) -> Array:
    """The children of the kept nodes in a level that fills."""
    # Unless an array below is as long as the level, its size is only a claim, and is never needed.
    if not len(kept) or not any(spec.length >= layout.nodes[depth] for spec in layout.arrays):
        return kept[:0]
    children: Array = kept[:, None] * fanout + np.arange(fanout)
    return children.reshape(-1)


def _close_level(
    name: str, positions: Array, scale: int, kept: "Array | None", nodes: int
) -> tuple[Array, "Array | None"]:
    starts, ends = positions[:-1:scale].astype(np.int64), positions[1::scale].astype(np.int64)
    if kept is not None:
        starts, ends = starts[kept], ends[kept]
    if ((starts < 0) | (ends < starts) | (ends > nodes)).any():
        raise DataError(f"a span of {name} runs backwards, or outside the {nodes:,} coordinates")
    lengths = ends - starts
    occupied = np.flatnonzero(lengths)
    ascending = occupied[np.argsort(starts[occupied])]
    if (starts[ascending[1:]] < ends[ascending[:-1]]).any():
        raise DataError(f"two spans of {name} overlap")
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    if kept is None and bounds[-1] == nodes and np.array_equal(starts, bounds[:-1]):
        return positions, None
    children = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
    return (bounds if scale == 1 else np.repeat(bounds, 2)[1:-1]), children
