"""A small tensor's levels, drawn as a tree from left to right."""

from collections.abc import Sequence

from rich.text import Text

from sparsel import Tensor
from sparsel.frontend import Node, level_tree
from sparsel_cli.terminal import has_unicode
from sparsel_cli.views.canvas import View, number, width

_MOST_ROWS = 32
_ASCII = str.maketrans("─┬├└│", "-++`|")
_CAPTION = (
    "Each path from left to right is one entry, and each column is one level. "
    "Positions say where each parent's children start in the next column."
)
_SLOTS_CAPTION = (
    "Each path from left to right is one entry, and each column is one level. "
    "A parent's children take its first slots, and the rest are padding."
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
    top = "     ".join(map(str.ljust, headings, widths)) + "   value"
    if len(rows) <= _MOST_ROWS and max(len(top), *map(len, rows)) <= width():
        yield Text("\n").join([Text(), Text(top, "dim"), *rows, Text()])
        yield _CAPTION if tensor.encoding.padded_depth is None else _SLOTS_CAPTION


def _rows(node: Node, widths: Sequence[int], tensor: Tensor) -> list[Text]:
    label = Text.assemble((str(node.coordinate), "cyan"))
    gap = widths[0] - len(label)
    if node.is_padding:
        return [Text(f"{node.coordinate}{' ' * gap}   (padding)", "dim")]
    if len(widths) == 1:
        value, equals = tensor.values[node.position], " " * gap + " = "
        if tensor.encoding.zeros_are_fill and value == 0:
            return [label + Text(f"{equals}{number(value)} (fill)", "dim")]
        return [Text.assemble(label, (equals, "dim"), (number(value), "green"))]
    if not node.children:
        return [label + Text(" " * gap + "     (empty)", "dim")]
    rows: list[Text] = []
    for child in node.children:
        is_last = child is node.children[-1]
        for at, row in enumerate(_rows(child, widths[1:], tensor)):
            if not rows:
                branch = " " + "─" * gap + ("─── " if is_last else "─┬─ ")
            elif at == 0:
                branch = " " * widths[0] + ("  └─ " if is_last else "  ├─ ")
            else:
                branch = " " * widths[0] + ("     " if is_last else "  │  ")
            branch = branch if has_unicode() else branch.translate(_ASCII)
            rows.append(Text.assemble("" if rows else label, (branch, "dim"), row))
    return rows
