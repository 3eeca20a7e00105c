"""Where the entries are, as a PNG or SVG."""

import io
import threading
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from sparsel import Density
from sparsel_cli.terminal import printable

_MOST_ACROSS = 3
_drawing = threading.Lock()  # matplotlib is not thread-safe, and a batch may draw side by side.


def picture(views: Sequence[Density], title: str, format_: str) -> bytes:
    across = min(len(views), _MOST_ACROSS)
    down = -(-len(views) // across)
    data = io.BytesIO()
    with _drawing, matplotlib.rc_context({"svg.hashsalt": "sparsel"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.2 * across, 4.6 * down), layout="constrained")
        figure.suptitle(printable(title), parse_math=False)
        for at, view in enumerate(views):
            _draw(view, figure, figure.add_subplot(down, across, at + 1))
        # Without a date, the same tensor gives the same bytes.
        metadata = {"Date": None} if format_ == "svg" else {}
        figure.savefig(data, format=format_, dpi=150, metadata=metadata)
    return data.getvalue()


def _draw(view: Density, figure: Figure, axes: Axes) -> None:
    counts = view.counts if view.counts.size else np.zeros((1, 1))
    bottom, right = (
        cells * step - 0.5 for cells, step in zip(counts.shape, view.steps, strict=True)
    )
    most = int(counts.max())
    image = axes.imshow(
        np.ma.masked_equal(counts, 0),
        cmap=ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.45 if most > 1 else 1, 1))),
        norm=LogNorm(1, max(most, 2)),
        extent=(-0.5, right, bottom, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    axes.set_xlim(-0.5, max(view.shape[1], 1) - 0.5)
    axes.set_ylim(max(view.shape[0], 1) - 0.5, -0.5)
    for axis, dimension in zip((axes.xaxis, axes.yaxis), reversed(view.dimensions), strict=False):
        axis.set_label_text(f"dimension {dimension}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if most > 1:
        bar = figure.colorbar(image, label="entries per cell", format=LogFormatter())
        bar.minorformatter = LogFormatter()
