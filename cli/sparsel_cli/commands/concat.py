"""sparsel concat"""

import sparsel
from sparsel import UsageError
from sparsel_cli.delivery import Delivery
from sparsel_cli.naming import STEM
from sparsel_cli.options import Dimension, Inputs, Reading, Resources, Result, Writing, dimension_of
from sparsel_cli.task import Task


def command(
    paths: Inputs,
    dim: Dimension,
    reading: Reading,
    result: Result,
    writing: Writing,
    resources: Resources,
) -> Task:
    """Join tensors along a dimension.

    Their formats, encodings and value types may differ.

    Examples:
      sparsel concat top.mtx bottom.spl --dim 0 -o both.spl
      sparsel concat day*.tns.gz --dim -1 -e csf -o week.spl
    """
    if STEM in (writing.output or ""):
        raise UsageError(
            f"concat makes one output of all its inputs, so {STEM} stands for none of them",
            hint="spell out the output's name",
        )
    reading.keywords()
    delivery = Delivery(result, writing)

    def join() -> None:
        plans = reading.scan_together(paths)
        delivery.deliver(sparsel.concat(plans, dimension_of(dim)), paths[0])

    return Task(join, resources, paths, delivery.writes(paths[0]), writing.quiet)
