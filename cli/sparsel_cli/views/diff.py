"""How two tensors differ."""

from sparsel import Diff, Difference
from sparsel.frontend import counted, format_coordinates, format_shape
from sparsel_cli.terminal import printable
from sparsel_cli.views.canvas import Columns, Line, View, number
from sparsel_cli.views.labels import dimension_text, label_text


def diff_view(report: Diff, has_tolerance: bool) -> View:
    left, right = map(format_shape, report.shapes)
    if report.same:
        yield Line(("same" + (", within the tolerance" if has_tolerance else ""), "green"))
    elif left != right:
        yield Line((f"different shapes: {left} and {right}", "red"))
    for at in report.name_differences:
        a, b = (printable(str(names[at])) for names in report.names or ())
        yield Line((f"different names for d{at}: {a} and {b}", "red"))
    yield from _label_differences(report)
    if report.largest:
        yield from _entry_differences(report, report.largest)
    elif left == right and not report.same:
        yield Line("the entries match, coordinate by coordinate")


def _label_differences(report: Diff) -> View:
    for dimension, count, first in report.label_differences:
        where = dimension_text(dimension, _names(report))
        yield Line((f"different labels in {where}, {_how_many(count, len(first))}:", "red"))
        rows = [(str(at), label_text(a, True), label_text(b, True)) for at, a, b in first]
        yield Columns(["at (from 0)", "a", "b"], rows)


def _entry_differences(report: Diff, largest: Difference) -> View:
    yield Line((f"different {_how_many(report.differences, len(report.first))}:", "red"))
    rows = [
        (
            format_coordinates(each.coordinates),
            *_labels(report, each),
            number(each.a),
            number(each.b),
        )
        for each in report.first
    ]
    heading = ", ".join(printable(name or f"d{at}") for at, name in enumerate(_names(report)))
    labelled = [f"({heading})" if heading else "labels"] if report.labels else []
    yield Columns(["at (from 0)", *labelled, ">a", ">b"], rows)
    at = " ".join([format_coordinates(largest.coordinates), *_labels(report, largest)])
    yield Line(
        f"largest gap: {number(report.largest_gap)} at {at}, "
        f"between {number(largest.a)} and {number(largest.b)}"
    )


def _how_many(count: int, listed: int) -> str:
    return f"at {counted(count, 'coordinate')}" + (
        f"; the first {listed}" if count > listed else ""
    )


def _names(report: Diff) -> list[str | None]:
    return [a or b for a, b in zip(*report.names, strict=True)] if report.names else []


def _labels(report: Diff, difference: Difference) -> list[str]:
    """One cell, or none if neither tensor has labels."""
    if not report.labels:
        return []
    labels = report.labels[difference.coordinates]
    return [f"({', '.join('-' if each is None else label_text(each) for each in labels)})"]
