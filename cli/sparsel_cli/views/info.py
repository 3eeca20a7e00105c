"""What is known about one file, or about several in a table."""

from collections.abc import Sequence

from sparsel import Header, Info, Member, Slices
from sparsel.frontend import Members, NamedTuple, counted, format_shape
from sparsel_cli.terminal import has_unicode, printable
from sparsel_cli.views.canvas import Facts, Line, View, aligned, number, percent, width
from sparsel_cli.views.labels import dimension_text, label_rows, name_rows

_MOST_COMMENTS = 10
_MEMBER_HEADINGS = ["member", "shape", "stored as"]
_UNSTATED = "not in the header"


class Overview(NamedTuple):
    view: View
    left_out: list[str]  # The columns for which there was no room.


def header_view(path: str, header: Header | Members) -> View:
    yield Line((_name(path), "bold"))
    if isinstance(header, Members):
        yield Facts([("format", _format(header)), ("members", f"{len(header.members):,}")])
    else:
        yield Facts(_header_rows(header))
    if header.members:
        yield ""
        yield from _lines(_MEMBER_HEADINGS, [*map(_member_cells, header.members)])


def _member_cells(member: Member) -> list[str]:
    shape = "?" if member.shape is None else format_shape(member.shape)
    return [printable(member.name), shape, printable(member.stored_type or "?")]


def _header_rows(header: Header) -> list[tuple[str, str]]:
    rows = [
        *_origin(header),
        ("rank", str(header.rank)),
        ("shape", _UNSTATED if header.shape is None else format_shape(header.shape)),
        *name_rows(header.names),
        ("entries", _UNSTATED if header.entries is None else f"{header.entries:,}"),
        ("type", header.dtype.name),
        ("symmetry", header.symmetry),
    ]
    if header.comments:
        comments = [printable(line.expandtabs()) for line in header.comments[:_MOST_COMMENTS]]
        if more := len(header.comments[_MOST_COMMENTS:]):
            comments.append(f"... and {counted(more, 'more line')}")
        rows.append(("comments", "\n".join(comments)))
    return rows


def info_view(path: str, info: Info) -> View:
    order = info.sorted_by
    rows = [
        *(_origin(info.header) if info.header else ()),
        ("shape", format_shape(info.shape)),
        *name_rows(info.names),
        *label_rows(info.labels),
        ("entries", f"{info.entries:,}"),
        ("density", percent(info.density)),
        ("type", info.dtype.name),
        ("values", _range(info) + (" by modulus" if info.dtype.kind == "c" else "")),
        ("zeros", f"{info.zeros:,} explicit"),
        ("not finite", f"{info.nans:,} NaN, {info.infinities:,} infinite"),
        ("duplicates", f"{info.duplicates:,}"),
        ("sorted by", "nothing" if order is None else ", ".join(f"d{at}" for at in order) or "-"),
    ]
    if info.symmetry:
        rows.append(("symmetry", info.symmetry))
    yield Line((_name(path), "bold"))
    yield Facts(rows)
    if info.dimensions:
        yield from ("", "Entries per slice:")
        yield from _lines(
            ["dim", ">size", ">empty", ">least", ">median", ">greatest", "histogram (log2)"],
            [
                [dimension_text(at, info.names), *_slice_cells(slices)]
                for at, slices in enumerate(info.dimensions)
            ],
        )


def headers_view(reports: Sequence[tuple[str, Header | Members]]) -> Overview:
    """A table of the tensors, and one of the members of files that have several."""
    tensors = [(path, each) for path, each in reports if isinstance(each, Header)]
    members = [
        [_name(path), *cells]
        for path, each in reports
        if isinstance(each, Members) or len(each.members) > 1
        for cells in [*map(_member_cells, each.members)] or [["none", "", ""]]
    ]
    view, left_out = _tensors_view(tensors) if tensors else Overview((), [])
    gap = [""] if tensors else []
    listing = [*gap, *_lines(["file", *_MEMBER_HEADINGS], members)] if members else []
    return Overview([*view, *listing], left_out)


def _tensors_view(reports: Sequence[tuple[str, Header]]) -> Overview:
    rows = [
        [
            _name(path),
            _format(header),
            f"rank {header.rank}" if header.shape is None else format_shape(header.shape),
            "?" if header.entries is None else f"{header.entries:,}",
            header.dtype.name,
            header.symmetry,
        ]
        for path, header in reports
    ]
    headings = ["file", "format", "shape", ">entries", "type", "symmetry"]
    return _fitted(headings, rows, spare=["format", "symmetry"])


def infos_view(reports: Sequence[tuple[str, Info]]) -> Overview:
    rows = [
        [
            _name(path),
            _format(info.header) if info.header else "",
            format_shape(info.shape),
            f"{info.entries:,}",
            f"{info.duplicates:,}",
            percent(info.density),
            info.dtype.name,
            _range(info),
        ]
        for path, info in reports
    ]
    headings = ["file", "format", "shape", ">entries", ">duplicates", ">density", "type", "values"]
    return _fitted(headings, rows, spare=["values", ">density", "format", "type"])


def _fitted(headings: list[str], rows: list[list[str]], spare: Sequence[str]) -> Overview:
    """Leave out `spare` columns, in that order, if that makes the table fit."""
    for count in range(len(spare) + 1):
        kept = [at for at, heading in enumerate(headings) if heading not in spare[:count]]
        titles, *cells = ([row[at] for at in kept] for row in (headings, *rows))
        if max(len("  ".join(line).rstrip()) for line in aligned(titles, cells)) <= width():
            return Overview(_lines(titles, cells), [name.lstrip(">") for name in spare[:count]])
    return Overview(_lines(headings, rows), [])


def _lines(headings: list[str], rows: list[list[str]]) -> View:
    heading, *lines = aligned(headings, rows)
    yield Line(("  ".join(heading), "dim"))
    yield from (Line("  ".join(line)) for line in lines)


def _name(path: str) -> str:
    return "<stdin>" if path == "-" else printable(path)


def _format(header: Header | Members) -> str:
    return header.format + (f", {header.compression}" if header.compression else "")


def _origin(header: Header) -> list[tuple[str, str]]:
    stored = header.encoding
    return [
        ("format", _format(header)),
        *([] if header.member is None else [("member", printable(header.member))]),
        *([("encoding", stored.name or stored.map)] if stored else []),
    ]


def _range(info: Info) -> str:
    if info.least is None:
        return "none"
    ends = (info.least, info.greatest)
    return " to ".join(number(end if isinstance(end, int) else f"{end:.6g}") for end in ends)


def _slice_cells(slices: Slices) -> list[str]:
    bars = " ▁▂▃▄▅▆▇█" if has_unicode() else " .:-=+*%#"
    tallest = max(bin_.slices for bin_ in slices.histogram) or 1
    histogram = "".join(bars[-(-bin_.slices * 8 // tallest)] for bin_ in slices.histogram)
    counts = (slices.size, slices.empty, slices.least, slices.median, slices.greatest)
    ends = slices.histogram[0].least, slices.histogram[-1].greatest
    return [*(number(f"{count:,}") for count in counts), f"{ends[0]:,} {histogram} {ends[1]:,}"]
