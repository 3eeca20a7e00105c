"""Encodings with a padded or sliced level, and the compressed ones that they are made from."""

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.level_formats.compressed import Compressed
from sparsel.encodings.level_formats.padded import UNSTATED
from sparsel.encodings.levels import Level


def padded_level(encoding: Encoding) -> tuple[int, Level]:
    """The one level that pads, and its depth."""
    depth = encoding.padded_depth
    assert depth is not None
    return depth, encoding.levels[depth]


def unpadded(encoding: Encoding, in_order: bool = False) -> Encoding:
    """The same children in a compressed level, with no stated widths.

    Siblings that share their children go below them, as in BSR, unless the levels stay `in_order`.
    """
    (depth, level), levels = padded_level(encoding), list(encoding.levels)
    levels[depth] = Level(level.axis, Compressed.name)
    if level.shared and not in_order:
        levels[depth - 1 : depth + 1] = levels[depth], levels[depth - 1]
    return Encoding(encoding.rank, tuple(levels))


def stated_slots(encoding: Encoding) -> int | None:
    """The K that the encoding gives every parent, if it gives one."""
    _, level = padded_level(encoding)
    return None if level.slots == UNSTATED or level.slice_height else level.slots


def with_slots(encoding: Encoding, slots: int) -> Encoding:
    """State K, in a padded level."""
    (depth, level), levels = padded_level(encoding), encoding.levels
    return encoding.with_levels(
        (*levels[:depth], level._replace(slots=slots), *levels[depth + 1 :])
    )
