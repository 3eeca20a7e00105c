"""The chart of whole commands against their peers."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw(rows: list[tuple[str, float, float]], path: Path) -> None:
    """Each row is a job, sparsel's seconds and the peer's."""
    names, ours, theirs = zip(*rows, strict=True)
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    bars = axes.barh([at - 0.2 for at in places], ours, 0.4, color="#1f6fb2", label="sparsel")
    axes.barh([at + 0.2 for at in places], theirs, 0.4, color="#b9c0c7", label="SciPy or polars")
    axes.bar_label(
        bars, [f"{other / own:.1f}x faster" for _, own, other in rows], padding=3, fontsize=8
    )
    axes.set_yticks(places, names)
    axes.invert_yaxis()
    axes.set_xlabel("seconds for the whole command")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sparsel"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
