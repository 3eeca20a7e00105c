"""How many coordinates a packed array has. Its own length counts bytes, which leaves a few open."""

from collections.abc import Mapping

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout, count_nodes
from sparsel.model.dtypes import ValueType
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape


def unpacked_lengths(
    shape: Shape, dtype: ValueType, encoding: Encoding, lengths: Mapping[str, int], entries: object
) -> dict[str, int]:
    """The next array that is not packed settles each count; for a pattern, perhaps `entries`."""
    assert encoding.crd_width
    per_byte, opened = 8 // encoding.crd_width, [0] * len(encoding.levels)

    def layout_with(depth: int, count: int) -> Layout:
        opened[depth] = count
        return Layout(shape, dtype, encoding, count_nodes(encoding, shape, opened))

    def is_confirmed(layout: Layout, depth: int) -> bool:
        for spec in layout.arrays:
            if spec.level is None or (spec.role == "positions" and spec.level > depth):
                return spec.length == lengths.get(spec.name)
        if type(entries) is not int:
            raise DataError('the description of a packed pattern needs "entries", as an integer')
        return layout.entries == entries

    found = dict(lengths)
    for depth in range(len(opened)):
        if (name := f"coordinates_{depth}") not in lengths:
            continue
        most = per_byte * lengths[name]
        for count in range(max(most - per_byte + 1, 0), most + 1):
            layout = layout_with(depth, count)
            if layout.nodes[depth] == count and is_confirmed(layout, depth):
                found[name] = count
                break
        else:
            raise DataError(
                f"{name} has {lengths[name]:,} bytes of {encoding.crd_width}-bit coordinates, "
                "which does not agree with the lengths of the other arrays"
            )
    return found
