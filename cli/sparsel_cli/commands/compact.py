"""sparsel compact"""

from contextlib import nullcontext
from typing import Annotated

import sparsel
from sparsel_cli import terminal
from sparsel_cli.delivery import Delivery
from sparsel_cli.options import Input, Reading, Resources, Result, Writing, option
from sparsel_cli.task import Task


def command(
    path: Input,
    reading: Reading,
    result: Result,
    writing: Writing,
    resources: Resources,
    maps: Annotated[
        str | None,
        option(value="DIR", help="Write a file per dimension, with each slice's old index."),
    ] = None,
) -> Task:
    """Remove empty slices, and renumber the rest.

    Examples:
      sparsel compact matrix.mtx -o small.mtx
      sparsel compact ratings.tns.gz -o ratings.spl --maps maps
    """
    plan, delivery = reading.scan(path), Delivery(result, writing)

    def compact() -> None:
        compacted = sparsel.compact(
            plan, dtype=result.dtype, zeros=result.zeros, duplicates=result.duplicates
        )
        with compacted.writing_maps(maps) if maps else nullcontext(list[str]()) as paths:
            delivery.deliver(compacted.plan, writing.output)
        for written in paths:
            if not writing.quiet and not writing.as_json:
                terminal.print_err(f"wrote {terminal.printable(written)}")

    writes = delivery.writes(writing.output) + ([maps] if maps else [])
    return Task(compact, resources, [path], writes, writing.quiet)
