"""Where the entries are, in characters."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt

import numpy as np
from rich import box
from rich.text import Text

from sparsel import Density
from sparsel.frontend import counted, format_shape
from sparsel_cli.terminal import has_unicode
from sparsel_cli.views.canvas import View, width

_WIDENED_COLUMNS = 32  # Up to here, two characters make a cell square.


def density_view(views: Sequence[Density]) -> View:
    shades = np.array(list(" ░▒▓█" if has_unicode() else " .:*#"))
    frame = box.ROUNDED if has_unicode() else box.ASCII
    for view in views:
        counts = view.counts
        most = int(counts.max(initial=0))
        limits = _limits(most)
        levels = np.searchsorted(limits, counts)
        columns = counts.shape[1]
        repeats = 2 if columns <= min(_WIDENED_COLUMNS, width() // 2 - 1) else 1
        rows = ["".join(row) for row in shades[levels].repeat(repeats, axis=1)]
        edge = columns * repeats
        yield Text(f"{_axes(view)}: {format_shape(view.shape)}", "bold")
        yield Text(frame.get_top([edge]), "dim")
        for row in rows:
            yield Text.assemble((frame.mid_left, "dim"), (row, "cyan"), (frame.mid_right, "dim"))
        yield Text(frame.get_bottom([edge]), "dim")
        yield Text(
            f"A cell covers {format_shape(view.steps)} and holds up to {counted(most, 'entry')}.",
            "dim",
        )
        if most:
            yield from _legend(list(shades[1:]), limits)
        if view is not views[-1]:
            yield ""


def _limits(most: int) -> list[int]:
    """The greatest count of each shade, from the blank.

    The scale is logarithmic, since a few cells often hold most of the entries.
    """
    return [isqrt(isqrt((most + 1) ** level)) - 1 for level in range(5)]


def _legend(shades: Sequence[str], limits: Sequence[int]) -> View:
    line = Text.assemble(("Entries per cell (log scale):", "dim"))
    for shade, (below, most) in zip(shades, pairwise(limits), strict=True):
        if below < most:
            counts = f"{most:,}" if most == below + 1 else f"{below + 1:,}-{most:,}"
            key = Text.assemble("  ", (shade, "cyan"), (f" {counts}", "dim"))
            if len(line) + len(key) > width():
                yield line
                line = Text()
            line += key
    yield line


def _axes(view: Density) -> str:
    ways = ("down", "across")[2 - len(view.dimensions) :]
    named = (f"d{at} {way}" for at, way in zip(view.dimensions, ways, strict=True))
    return ", ".join(named) or "scalar"
