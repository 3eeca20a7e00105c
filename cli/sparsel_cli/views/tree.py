"""A small tensor's levels, drawn as a tree from left to right."""

from collections.abc import Sequence

from rich.text import Text

from sparsel import Tensor
from sparsel.level_tree import Node, level_tree
from sparsel_cli.terminal import has_unicode
from sparsel_cli.views.canvas import View, number, width

_MOST_ROWS = 32
_ASCII = str.maketrans("─┬├└│", "-++`|")
_CAPTION = (
    "Each path from left to right is one entry. Read downwards, a column is a level's "
    "coordinates; its positions say where each parent's children start."
)


def tree_view(tensor: Tensor) -> View:
    roots = level_tree(tensor, _MOST_ROWS)
    if not roots:
        return
    headings = [str(level.axis).replace(" floordiv ", "//") for level in tensor.encoding.levels]
    headings = [heading.replace(" mod ", "%").replace(" ", "") for heading in headings]
    widths, nodes = [], roots
    for heading in headings:
        widths.append(max([len(heading), *(len(str(node.coordinate)) for node in nodes)]))
        nodes = [child for node in nodes for child in node.children]
    rows = [row for root in roots for row in _rows(root, widths, tensor)]
    top = "     ".join(map(str.rjust, headings, widths)) + "   value"
    if len(rows) <= _MOST_ROWS and max(map(len, [top, *rows])) <= width():
        yield from ("", Text(top, "dim"), *rows, "")
        yield _CAPTION


def _rows(node: Node, widths: Sequence[int], tensor: Tensor) -> list[Text]:
    label = Text.assemble((str(node.coordinate).rjust(widths[0]), "cyan"))
    if len(widths) == 1:
        value = tensor.values[node.position]
        if tensor.encoding.has_fill and value == 0:
            return [label + Text(f" = {number(value)} (fill)", "dim")]
        return [Text.assemble(label, (" = ", "dim"), (number(value), "green"))]
    if not node.children:
        return [label + Text("     (empty)", "dim")]
    rows: list[Text] = []
    for child in node.children:
        is_last = child is node.children[-1]
        for at, row in enumerate(_rows(child, widths[1:], tensor)):
            if not rows:
                branch = " ─── " if is_last else " ─┬─ "
            elif at == 0:
                branch = "  └─ " if is_last else "  ├─ "
            else:
                branch = "     " if is_last else "  │  "
            branch = branch if has_unicode() else branch.translate(_ASCII)
            rows.append(Text.assemble(" " * widths[0] if rows else label, (branch, "dim"), row))
    return rows
