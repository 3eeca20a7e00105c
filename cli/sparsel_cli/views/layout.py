"""The layout view: how a tensor is stored, level by level."""

import re
import textwrap

from rich.text import Text

from sparsel import ArraySpec, Encoding, Level, Tensor
from sparsel.frontend import Array, counted, format_bytes, format_shape, labelling_of
from sparsel_cli.terminal import printable
from sparsel_cli.views.canvas import Facts, View, aligned, number, percent, width
from sparsel_cli.views.labels import labelling_rows
from sparsel_cli.views.tree import tree_view

_STYLES = {"positions": "yellow", "coordinates": "cyan", "values": "green"}
_FORMAT_COLUMNS = 26
_INDENT = len("encoding  ")


def layout_view(tensor: Tensor, title: str | None = None) -> View:
    if title:
        yield Text(printable(title), "bold underline")
    encoding = tensor.encoding
    name = [Text(encoding.name, "bold")] if encoding.name else []
    yield Facts(
        [
            ("shape", Text(format_shape(tensor.shape), "bold")),
            *labelling_rows(labelling_of(tensor)),
            ("type", tensor.dtype.name),
            ("encoding", Text("\n").join([*name, Text(_attribute(encoding))])),
        ]
    )
    yield ""
    yield from _levels(tensor)
    yield ""
    yield Facts(_totals(tensor))
    yield from tree_view(tensor)
    if title:
        yield ""


def _attribute(encoding: Encoding) -> str:
    """MLIR's attribute, broken between levels. Pasted back in quotes, the breaks do no harm."""
    joined = re.sub(r" (:|=|floordiv|mod|[-+]) ", "\0\\1\0", str(encoding)).replace(" }>", "\0}>")
    joined = re.sub(r"(\d,|unique,|ordered,) (?=crdW|\d|nono|soa)", "\\1\0", joined)
    wrapped = textwrap.fill(
        joined, width() - _INDENT, subsequent_indent="  ", break_on_hyphens=False
    )
    return wrapped.replace("\0", " ")


def _levels(tensor: Tensor) -> View:
    specs = tensor.layout.arrays
    depths = [*range(len(tensor.encoding.levels)), None]
    groups = [[spec for spec in specs if spec.level == depth] for depth in depths]
    formats = [_format_lines(level) for level in tensor.encoding.levels]
    labels = [
        [str(depth), str(level.axis), formats[depth][0], f"{tensor.level_sizes[depth]:,}"]
        for depth, level in enumerate(tensor.encoding.levels)
    ]
    labels.append(["values", "", tensor.dtype.name, f"{tensor.entries:,}"])
    rows = [
        [*label, _widths(group), format_bytes(sum(spec.nbytes for spec in group))]
        for label, group in zip(labels, groups, strict=True)
    ]
    heading, *lines = aligned(["level", "stores", "format", ">size", ">width", ">bytes"], rows)
    yield Text("  ".join(heading), "dim")
    count_width = max((len(f"[{spec.length:,}]") for spec in specs), default=0)
    for line, group, format_ in zip(lines, groups, [*formats, []], strict=True):
        yield Text("  ".join(line), "bold")
        for properties in format_[1:]:
            yield Text(" " * len("  ".join([*line[:2], ""])) + properties, "bold")
        for spec in group:
            label = f"{'':8}{spec.role:<11} {f'[{spec.length:,}]':>{count_width}}  "
            items = _shortened(_array(tensor, spec), width() - len(label))
            yield Text.assemble((label, "dim"), (items, _STYLES[spec.role]))


def _format_lines(level: Level) -> list[str]:
    """A long list of properties takes a line of its own, to leave room for the other columns."""
    text = level.format_text
    return [text] if len(text) <= _FORMAT_COLUMNS else text.replace("(", "\n(").splitlines()


def _array(tensor: Tensor, spec: ArraySpec) -> Array:
    if spec.level is None:
        return tensor.values
    return (tensor.positions if spec.role == "positions" else tensor.coordinates)(spec.level)


def _widths(specs: list[ArraySpec]) -> str:
    bits = dict.fromkeys(str(spec.bits) for spec in specs)
    return f"{'/'.join(bits)} bit" if bits else "-"


def _shortened(items: Array, room: int) -> str:
    """As many items from the two ends as fit. The middle of a mapped array is never touched."""
    head = [number(item) for item in items[:room]]
    if len(items) <= room and len(" ".join(head)) <= room:
        return " ".join(head)
    tail = [number(item) for item in items[-room:]]
    kept = min(len(items) // 2, room)
    while len(text := " ".join([*head[:kept], "...", *tail[-kept:]])) > room and kept > 1:
        kept -= 1
    return text


def _totals(tensor: Tensor) -> list[tuple[str, str]]:
    entries, size, fill = tensor.entries, tensor.nbytes, tensor.count_fill()
    total = format_bytes(size) + (f" ({size:,} bytes)" if size >= 1024 else "")
    if entries:
        total += f", {size / entries:,.1f} bytes per entry"
    if 0 < fill < entries:
        total += f", {size / (entries - fill):,.1f} per non-zero"
    filled = f"{counted(fill, 'zero')}, {percent(fill, entries)} of the entries" if fill else "none"
    totals = [("entries", f"{entries:,}"), ("total".ljust(_INDENT - 2), total), ("fill", filled)]
    if (depth := tensor.encoding.padded_depth) is not None:
        slots, padding = len(tensor.coordinates(depth)), tensor.count_padding()
        totals.append(("slots", f"{slots:,}, of which {padding:,} padding"))
    return totals
