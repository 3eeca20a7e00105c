"""sparsel compact"""

import os
from typing import Annotated

from sparsel.frontend import map_paths
from sparsel_cli import terminal
from sparsel_cli.delivery import Delivery
from sparsel_cli.journal import journal
from sparsel_cli.naming import named_after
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
        option(
            value="DIR",
            help="Write a file per dimension, with each slice's old index. "
            "Maps count from 1, even for edge lists, which count from 0.",
        ),
    ] = None,
) -> Task:
    """Remove empty slices, and renumber the rest.

    Examples:
      sparsel compact matrix.mtx -o small.mtx
      sparsel compact ratings.tns.gz -o ratings.spl --maps maps
    """
    plan, delivery = reading.scan(path), Delivery(result, writing)
    maps = maps and named_after(path, maps)

    plan = plan.compact(
        maps=maps or None, dtype=result.dtype, zeros=result.zeros, duplicates=result.duplicates
    )

    def compact() -> None:
        layout = delivery.deliver(plan, path)
        paths = map_paths(maps, len(layout.shape)) if maps else []
        journal().written += paths
        for written in paths:
            if not writing.quiet and not writing.as_json:
                terminal.print_err(f"wrote {terminal.printable(written)}")

    writes = delivery.writes(path) + ([maps] if maps else [])
    series = [(maps, os.path.join(maps, "dimension_{index}.map"))] if maps else []
    return Task(compact, resources, [path], writes, writing.quiet, series=series)
