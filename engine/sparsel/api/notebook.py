"""A tensor's layout as a notebook shows it."""

from html import escape

from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array
from sparsel.model.units import counted, format_bytes, format_shape
from sparsel.native.batch import public_values

_SHOWN_AT_EACH_END = 8


def layout_html(storage: Storage) -> str:
    """A table with a row per array, which shows only the ends of a long one."""
    layout, rows = storage.layout, []
    for depth, level in enumerate(layout.encoding.levels):
        heading = [str(depth), str(level), f"{layout.level_sizes[depth]:,}"]
        specs = [spec for spec in layout.arrays if spec.level == depth]
        for cells in [_cells(spec.role, storage.arrays[spec.name]) for spec in specs] or [[""] * 3]:
            rows.append(_row("td", heading + cells))
            heading = [""] * 3
    values = public_values(storage.values, layout.dtype, layout.entries)
    rows.append(_row("td", [""] * 3 + _cells("values", values)))
    facts = [format_shape(layout.shape), layout.dtype.name, layout.encoding.name]
    facts += [counted(layout.entries, "entry"), format_bytes(layout.nbytes)]
    return (
        f"<table><caption>{escape(', '.join(filter(None, facts)))}</caption>"
        f"<thead>{_row('th', ['level', 'stores', 'size', 'array', 'length', 'items'])}</thead>"
        f"<tbody>{''.join(rows)}</tbody></table>"
    )


def _cells(role: str, items: Array) -> list[str]:
    ends = [items]
    if len(items) > 2 * _SHOWN_AT_EACH_END:
        ends = [items[:_SHOWN_AT_EACH_END], items[-_SHOWN_AT_EACH_END:]]
    return [role, f"{len(items):,}", " … ".join(" ".join(map(str, end)) for end in ends)]


def _row(tag: str, cells: list[str]) -> str:
    joined = "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{joined}</tr>"
