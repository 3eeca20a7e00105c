"""sparsel info"""

from typing import Annotated

import sparsel
from sparsel.frontend import Target
from sparsel_cli import terminal
from sparsel_cli.failures import for_each_input
from sparsel_cli.journal import journal
from sparsel_cli.options import Inputs, Json, Quiet, Reading, ReadingDtype, Resources, option
from sparsel_cli.task import Task


def command(
    paths: Inputs,
    reading: Reading,
    resources: Resources,
    header: Annotated[
        bool, option("--header", help="Read no entries: report only what the header says.")
    ] = False,
    dtype: ReadingDtype = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """Describe tensors: shape, values, order, symmetry and slices.

    Examples:
      sparsel info visits.tns.gz
      sparsel info data/*.mtx
      sparsel info huge.mtx.gz --header --json
    """
    keywords = reading.keywords()
    Target.checked(dtype=dtype)

    def describe(path: str) -> None:
        report = (
            sparsel.read_header(
                path, format=keywords["format"], shape=keywords["shape"], member=reading.member
            )
            if header
            else sparsel.info(path, dtype=dtype, **keywords)
        )
        if as_json:
            terminal.print_json({"path": path, **report.summary()})
        else:
            journal().findings.append((path, report))

    def describe_all() -> int:
        status = for_each_input(describe, paths, as_json, is_separate=lambda _: True)
        if reports := journal().take_findings():
            from sparsel_cli.views import info
            from sparsel_cli.views.canvas import display

            if len(paths) > 1:
                view, left_out = (info.headers_view if header else info.infos_view)(reports)
                display(view)
                if left_out and not quiet:
                    terminal.print_err(f"no room for {', '.join(left_out)}; --json has everything")
            else:
                display((info.header_view if header else info.info_view)(*reports[0]))
        return status

    return Task(describe_all, resources, paths, quiet=quiet)
