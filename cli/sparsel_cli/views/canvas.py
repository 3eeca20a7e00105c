"""What every view shares: the console, tables, and the look of numbers."""

import io
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from sparsel.frontend import NamedTuple
from sparsel_cli import terminal

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table
    from rich.text import Text

View: TypeAlias = "Iterable[RenderableType]"
Cell: TypeAlias = "str | Text"
_LEAST_WIDTH = 40


def width() -> int:
    """The terminal's columns, or 80 in a pipe."""
    return max(shutil.get_terminal_size().columns, _LEAST_WIDTH)


class Line:
    """Text that is never wrapped, of pieces that may each have a style. It needs no Rich."""

    def __init__(self, *pieces: str | tuple[str, str]) -> None:
        self.pieces = pieces

    def __str__(self) -> str:
        return "".join(piece if isinstance(piece, str) else piece[0] for piece in self.pieces)

    def __rich__(self) -> "Text":
        from rich.text import Text

        return Text.assemble(*self.pieces)


class Facts(NamedTuple):
    """Labels on the left, and what they label on the right."""

    rows: Sequence[tuple[str, Cell]]

    def __rich__(self) -> "Table":
        from rich.table import Table

        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(overflow="fold")
        for label, value in self.rows:
            grid.add_row(label, value)
        return grid


class Columns(NamedTuple):
    """A heading that starts with > is for a column of numbers. No cell is ever cut short."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def __rich__(self) -> "Table":
        from rich.table import Table

        grid = Table(box=None, pad_edge=False, header_style="dim")
        for heading in self.headings:
            justify: Any = "right" if heading.startswith(">") else "left"
            grid.add_column(heading.removeprefix(">"), justify=justify, overflow="fold")
        for row in self.rows:
            grid.add_row(*row)
        return grid


def draw(view: View, console: "Console") -> None:
    """A view's lines are printed as they are; Rich lays out the rest."""
    from rich.text import Text

    for part in view:
        console.print(part, soft_wrap=isinstance(part, Line | Text), markup=False, highlight=False)


def display(view: View) -> None:
    parts, colour = list(view), terminal.has_colour(sys.stdout)
    page = None if colour else _without_rich(parts)
    if page is None:
        from rich.console import Console

        file = io.StringIO()
        console = Console(
            file=file, width=width(), force_terminal=colour, markup=False, emoji=False
        )
        draw(parts, console)
        page = file.getvalue()
    terminal.print_out("\n".join(line.rstrip() for line in page.splitlines()))


def _without_rich(parts: View) -> str | None:
    """The page, if nothing on it must be wrapped. Loading Rich can take longer than the report."""
    lines: list[str] = []
    for part in parts:
        more = [str(part)] if isinstance(part, Line) else _fitting_lines(part)
        if more is None:
            return None
        lines += more
    return "".join(f"{line}\n" for line in lines)


def _fitting_lines(part: "RenderableType") -> list[str] | None:
    if isinstance(part, str):
        lines = [part]
    elif isinstance(part, Facts | Columns):
        rows = [[cell for cell in row if isinstance(cell, str)] for row in part.rows]
        if list(map(len, rows)) != list(map(len, part.rows)):
            return None
        cells = (
            aligned(["", ""], rows)[1:] if isinstance(part, Facts) else aligned(part.headings, rows)
        )
        lines = ["  ".join(row) for row in cells]
    else:
        return None
    # Only in printable ASCII is every character sure to take one column.
    fit = all(len(line) <= width() and line.isascii() and line.isprintable() for line in lines)
    return lines if fit else None


def aligned(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Like `Columns`, as padded cells with the headings first, for lines that are never wrapped."""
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
