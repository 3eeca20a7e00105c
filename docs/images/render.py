"""Redraw the manual's pictures from real output: python docs/images/render.py"""

import io
import os
import re
from pathlib import Path

import scipy.sparse
from rich.console import Console
from rich.terminal_theme import MONOKAI

import sparsel
from sparsel_cli.views.advice import advice_view
from sparsel_cli.views.canvas import View, draw
from sparsel_cli.views.layout import layout_view

HERE = Path(__file__).resolve().parent


def save(name: str, command: str, view: View) -> None:
    console = Console(file=io.StringIO(), record=True, width=80)
    draw(view, console)
    svg = console.export_svg(title=command, theme=MONOKAI, unique_id=name)
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)  # They are fetched from a CDN.
    svg = svg.replace("Fira Code", "Menlo, DejaVu Sans Mono, Consolas")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # Some viewers drop indentation.
    (HERE / f"{name}.svg").write_text(svg, encoding="utf-8")


def stiffness() -> sparsel.Tensor:
    """A mesh of 100 by 100 nodes with three unknowns each, so its entries come in 3x3 blocks."""
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(100, 100))
    block = [[4.0, 1.0, 1.0], [1.0, 4.0, 1.0], [1.0, 1.0, 4.0]]
    return sparsel.from_scipy(scipy.sparse.kron(scipy.sparse.kronsum(line, line), block, "csr"))


if __name__ == "__main__":
    os.environ["COLUMNS"] = "80"
    visits = sparsel.read(HERE.parents[1] / "samples" / "visits.tns", "csf")
    save("show", "sparsel show samples/visits.tns -e csf", layout_view(visits))
    save("advise", "sparsel advise stiffness.mtx", advice_view(sparsel.advise(stiffness())))
