"""The manual's table of formats says what the formats say of themselves."""

from sparsel.formats.registry import FORMATS
from support import ROOT


def row(format_):
    suffixes = format_.suffixes
    shown = f"`{' '.join(suffixes[:4])}`{' ...' * (len(suffixes) > 4)}" if suffixes else ""
    can = ["yes" if each else "no" for each in (format_.reads, format_.writes)]
    cells = [f"`{format_.name}`", shown, *can, format_.about, "; ".join(format_.limits)]
    return f"| {' | '.join(cells)} |".replace("|  |", "| |")


def table():
    head = ["| Name | Suffixes | Read | Write | Holds | Limits |", "|---" * 6 + "|"]
    return "\n".join([*head, *map(row, FORMATS.values())])


def test_the_manual_lists_every_format():
    is_listed = f"\n\n{table()}\n\n" in (ROOT / "docs/formats.md").read_text()
    assert is_listed, f"the table in docs/formats.md should be:\n{table()}"
