"""What every view shares: the console, tables, and the look of numbers."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from sparsel_cli import terminal

View = Iterable[RenderableType]
_LEAST_WIDTH = 40


def width() -> int:
    """The terminal's columns, or 80 in a pipe."""
    return max(shutil.get_terminal_size().columns, _LEAST_WIDTH)


def draw(view: View, console: Console) -> None:
    """A view's lines of Text are printed as they are; Rich lays out the rest."""
    for part in view:
        console.print(part, soft_wrap=isinstance(part, Text), markup=False, highlight=False)


def display(view: View) -> None:
    page, colour = io.StringIO(), terminal.has_colour(sys.stdout)
    draw(view, Console(file=page, width=width(), force_terminal=colour, markup=False, emoji=False))
    terminal.print_out("\n".join(line.rstrip() for line in page.getvalue().splitlines()))


def facts(rows: Iterable[tuple[str, str | Text]]) -> Table:
    """Labels on the left, and what they label on the right."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in rows:
        grid.add_row(label, value)
    return grid


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    """A heading that starts with > is for a column of numbers. No cell is ever cut short."""
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        justify: Any = "right" if heading.startswith(">") else "left"
        grid.add_column(heading.removeprefix(">"), justify=justify, overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def aligned(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Like `table`, as padded cells with the headings first, for lines that must not be wrapped."""
    cells = [[heading.removeprefix(">") for heading in headings], *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
    return [
        [pad(cell, size) for pad, cell, size in zip(pads, row, widths, strict=True)]
        for row in cells
    ]


def number(value: Any) -> str:
    """A value in its shortest form."""
    return str(value).strip("()").removesuffix(".0")


def percent(part: float, whole: float = 1) -> str:
    share = 100 * part / whole if whole else 0
    return ">99.9%" if 99.9 < share < 100 else f"{share:.3g}%"
