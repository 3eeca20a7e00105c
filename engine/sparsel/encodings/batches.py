"""How batch levels divide a layout, and the layout that dense levels would give in their place."""

from math import prod

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout, with_default_widths
from sparsel.encodings.level_formats.dense import Dense
from sparsel.model.errors import EncodingError
from sparsel.model.units import counted, format_coordinates
from sparsel.native.batched import Batching


def batching(layout: Layout, depth: int) -> Batching:
    """What each batch has of a level with positions."""
    traits, batches = layout.encoding.levels[depth].traits, layout.batches or 1
    parents = layout.parents(depth) // batches
    positions, nodes = traits.positions_length(parents, 0), layout.nodes[depth] // batches
    return Batching(parents, traits.positions_per_parent, positions, nodes)


def as_dense(encoding: Encoding) -> Encoding:
    return encoding.with_levels(
        tuple(
            level._replace(format=Dense.name) if level.traits.is_batch else level
            for level in encoding.levels
        )
    )


def joined(layout: Layout) -> Layout:
    """The same nodes and arrays, except that positions count on through the batches."""
    encoding = as_dense(layout.encoding).with_widths(None, layout.encoding.crd_width)
    return layout._replace(encoding=with_default_widths(encoding, layout.shape, layout.nodes))


def batch_name(layout: Layout, batch: int) -> str:
    """By its coordinates in the batch levels."""
    sizes = layout.level_sizes[: layout.encoding.batch_levels]
    place = tuple(batch // prod(sizes[at + 1 :]) % size for at, size in enumerate(sizes))
    return f"batch {format_coordinates(place) if len(place) > 1 else batch}"


def uneven(layout: Layout, depth: int, batch: int, nodes: int, first_nodes: int) -> EncodingError:
    unit = "entry" if depth == len(layout.nodes) - 1 else "node"
    return EncodingError(
        f"the batches are uneven: {batch_name(layout, batch)} has {counted(nodes, unit)} "
        f"in level {depth}, but {batch_name(layout, 0)} has {first_nodes:,}",
        hint="make the batch levels dense, which lets them differ: "
        f"-e {_dense_spelling(layout.encoding)}",
    )


def _dense_spelling(encoding: Encoding) -> str:
    dense = as_dense(encoding)
    return dense.name or f"'{dense.map}'"
