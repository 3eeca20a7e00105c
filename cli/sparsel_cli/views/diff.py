"""How two tensors differ."""

from sparsel import Diff
from sparsel.frontend import counted, format_coordinates, format_shape
from sparsel_cli.views.canvas import Columns, Line, View, number


def diff_view(report: Diff, has_tolerance: bool) -> View:
    left, right = map(format_shape, report.shapes)
    if report.same:
        yield Line(("same" + (", within the tolerance" if has_tolerance else ""), "green"))
    elif report.largest is None:
        yield Line((f"different shapes: {left} and {right}", "red"))
    else:
        more = f"; the first {len(report.first)}" if report.differences > len(report.first) else ""
        yield Line((f"different at {counted(report.differences, 'coordinate')}{more}:", "red"))
        rows = [
            (format_coordinates(each.coordinates), number(each.a), number(each.b))
            for each in report.first
        ]
        yield Columns(["at (from 0)", ">a", ">b"], rows)
        at, a, b = report.largest.coordinates, report.largest.a, report.largest.b
        yield Line(
            f"largest gap: {number(report.largest_gap)} at {format_coordinates(at)}, "
            f"between {number(a)} and {number(b)}"
        )
