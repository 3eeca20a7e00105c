"""Loose levels from elsewhere may leave gaps between their spans. Ours never do."""

import numpy as np

from sparsel.dtypes import Array
from sparsel.encoding import Encoding
from sparsel.errors import DataError
from sparsel.shapes import Shape


def close_gaps(arrays: dict[str, Array], encoding: Encoding, shape: Shape) -> dict[str, Array]:
    """Return the arrays without the nodes that no span reaches. Other faults are left to validation."""
    closed = dict(arrays)
    kept: Array | None = None  # The old position of each node that stays, once there is a gap.
    parents = 1
    try:
        for depth, level in enumerate(encoding.levels):
            positions, coordinates = f"positions_{depth}", f"coordinates_{depth}"
            if level.traits.fills:
                fanout = level.fanout(shape)
                parents *= fanout
                if kept is not None:
                    if len(kept) * fanout > sum(map(len, arrays.values())):
                        raise IndexError
                    kept = (kept[:, None] * fanout + np.arange(fanout if len(kept) else 0)).reshape(
                        -1
                    )
            elif scale := level.traits.positions_per_parent:
                # MLIR allocates one spare slot after a loose level's pairs.
                if scale == 2 and len(arrays[positions]) == 2 * parents + 1:
                    closed[positions] = arrays[positions][:-1]
                parents = len(arrays[coordinates])
                if scale == 2 or kept is not None:
                    closed[positions], kept = _close_level(closed[positions], scale, kept, parents)
            if kept is not None and level.traits.has_coordinates:
                closed[coordinates] = arrays[coordinates][kept]
        if kept is not None and "values" in arrays:
            closed["values"] = arrays["values"][kept]
    except KeyError:
        return arrays
    except IndexError:
        raise DataError(
            "the positions of a loose level overlap, or point outside the arrays below it"
        ) from None
    return closed


def _close_level(
    positions: Array, scale: int, kept: "Array | None", nodes: int
) -> tuple[Array, "Array | None"]:
    starts, ends = positions[:-1:scale].astype(np.int64), positions[1::scale].astype(np.int64)
    if kept is not None:
        starts, ends = starts[kept], ends[kept]
    lengths = ends - starts
    if (starts < 0).any() or (lengths < 0).any() or (ends > nodes).any() or lengths.sum() > nodes:
        raise IndexError
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    if kept is None and bounds[-1] == nodes and np.array_equal(starts, bounds[:-1]):
        return positions, None
    children = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
    if len(np.unique(children)) < len(children):
        raise IndexError
    return (bounds if scale == 1 else np.repeat(bounds, 2)[1:-1]), children
