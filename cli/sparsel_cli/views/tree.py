"""A small tensor's levels, drawn as a tree from left to right."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from sparsel import Tensor
from sparsel.frontend import Labels, Node, labelling_of, level_tree
from sparsel_cli.terminal import has_unicode, printable
from sparsel_cli.views.canvas import View, number, width
from sparsel_cli.views.labels import coordinate_text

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
    names, labels, _ = labelling_of(tensor)
    axes = [level.axis for level in tensor.encoding.levels]
    headings = [str(level.axis).replace(" floordiv ", "//") for level in tensor.encoding.levels]
    headings = [heading.replace(" mod ", "%").replace(" ", "") for heading in headings]
    # A block's or a diagonal's coordinate is no slice's, so it has no label.
    named = [
        heading if axis.operator or name is None else f"{heading} {printable(name)}"
        for heading, axis in zip(headings, axes, strict=True)
        for name in [names[axis.dimension]]
    ]
    own = [None if axis.operator else labels[axis.dimension] for axis in axes]
    lines = _drawn(roots, named, own, tensor) or _drawn(roots, headings, [None] * len(axes), tensor)
    if lines:
        yield Text("\n").join([Text(), *lines, Text()])
        yield _CAPTION if tensor.encoding.padded_depth is None else _SLOTS_CAPTION


def _drawn(
    roots: list[Node], headings: list[str], labels: Sequence[Labels | None], tensor: Tensor
) -> list[Text]:
    """The tree's lines, or none if they do not fit."""
    widths, nodes = [], roots
    for heading, own in zip(headings, labels, strict=True):
        texts = (coordinate_text(node.coordinate, own) for node in nodes)
        widths.append(max(map(cell_len, [heading, *texts])))
        nodes = [child for node in nodes for child in node.children]
    rows = [row for root in roots for row in _rows(root, widths, labels, tensor)]
    top = "     ".join(map(set_cell_size, headings, widths)) + "   value"
    lines = [Text(top, "dim"), *rows]
    fits = len(rows) <= _MOST_ROWS and max(line.cell_len for line in lines) <= width()
    return lines if fits else []


def _rows(
    node: Node, widths: Sequence[int], labels: Sequence[Labels | None], tensor: Tensor
) -> list[Text]:
    label = Text.assemble((coordinate_text(node.coordinate, labels[0]), "cyan"))
    gap = widths[0] - label.cell_len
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
        for at, row in enumerate(_rows(child, widths[1:], labels[1:], tensor)):
            if not rows:
                branch = " " + "─" * gap + ("─── " if is_last else "─┬─ ")
            elif at == 0:
                branch = " " * widths[0] + ("  └─ " if is_last else "  ├─ ")
            else:
                branch = " " * widths[0] + ("     " if is_last else "  │  ")
            branch = branch if has_unicode() else branch.translate(_ASCII)
            rows.append(Text.assemble("" if rows else label, (branch, "dim"), row))
    return rows
