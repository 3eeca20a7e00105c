"""sparsel diff"""

from typing import Annotated

import sparsel
from sparsel import UsageError
from sparsel.frontend import Target
from sparsel_cli import terminal
from sparsel_cli.options import (
    Duplicates,
    Json,
    Reading,
    ReadingDtype,
    Resources,
    argument,
    option,
)
from sparsel_cli.task import Task


def command(
    path: Annotated[str, argument("A", "A tensor file, or - for standard input.")],
    other: Annotated[str, argument("B", "The tensor to compare it with.")],
    reading: Reading,
    resources: Resources,
    rtol: Annotated[float, option(value="R", help="Allow a gap of R times |b|.")] = 0,
    atol: Annotated[float, option(value="A", help="Allow a gap of A, on top of that.")] = 0,
    duplicates: Duplicates = None,
    dtype: ReadingDtype = None,
    as_json: Json = False,
    quiet: Annotated[
        bool, option("--quiet", "-q", help="Answer only with the exit status.")
    ] = False,
) -> Task:
    """Compare two tensors, whatever their formats and encodings.

    A stored zero equals an absent one, and NaN equals NaN.
    Names and labels must match where both have them.
    The exit status is 0 for the same, 1 for different, and 2 for trouble.

    Examples:
      sparsel diff matrix.mtx matrix.spl
      sparsel diff exact.tns rounded.spl --rtol 1e-6
    """
    if not (rtol >= 0 and atol >= 0):
        raise UsageError("--rtol and --atol must be 0 or more")
    Target.checked(dtype=dtype, duplicates=duplicates)
    reading.keywords()

    def compare() -> int:
        a, b = reading.scan_together([path, other])
        report = sparsel.diff(a, b, rtol=rtol, atol=atol, dtype=dtype, duplicates=duplicates)
        if as_json:
            terminal.print_json(report.summary())
        elif not quiet:
            from sparsel_cli.views.canvas import display
            from sparsel_cli.views.diff import diff_view

            display(diff_view(report, has_tolerance=bool(rtol or atol)))
        return 0 if report.same else 1

    return Task(compare, resources, [path, other], quiet=quiet)
