"""sparsel info"""

from typing import Annotated

import sparsel
from sparsel.frontend import Target, header_or_members, reading_options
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
        bool,
        option("--header", help="Read no entries: report what the header says, and any members."),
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
      sparsel info model.safetensors --header
    """
    keywords = reading.keywords()
    Target.checked(dtype=dtype)

    def describe(path: str) -> None:
        report = (
            header_or_members(path, reading_options(**keywords)._replace(index_base=None))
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
