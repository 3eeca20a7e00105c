"""sparsel advise"""

from typing import Annotated

import sparsel
from sparsel.frontend import Target
from sparsel_cli import terminal
from sparsel_cli.options import (
    Duplicates,
    Input,
    Json,
    Quiet,
    Reading,
    ReadingDtype,
    Resources,
    option,
)
from sparsel_cli.task import Task


def command(
    path: Input,
    reading: Reading,
    resources: Resources,
    duplicates: Duplicates = None,
    dtype: ReadingDtype = None,
    everything: Annotated[
        bool, option("--all", help="List every candidate, not only the best and the best known.")
    ] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """Rank the ways to store a tensor by their exact bytes.

    Each row gives the options that make that layout.

    Examples:
      sparsel advise matrix.mtx
      sparsel advise visits.tns.gz --dtype f32 --all
    """
    Target.checked(dtype=dtype, duplicates=duplicates)
    plan = reading.scan(path)

    def advise() -> None:
        advice = sparsel.advise(plan, dtype=dtype, duplicates=duplicates)
        if as_json:
            terminal.print_json(advice.summary())
        else:
            from sparsel_cli.views.advice import advice_view
            from sparsel_cli.views.canvas import display

            display(advice_view(advice, everything))

    return Task(advise, resources, [path], quiet=quiet)
