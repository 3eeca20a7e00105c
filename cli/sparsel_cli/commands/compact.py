"""sparsel compact"""

from sparsel.frontend import map_paths
from sparsel_cli.delivery import Delivery, note_written
from sparsel_cli.naming import named_after
from sparsel_cli.options import Input, Reading, Resources, Result, Writing
from sparsel_cli.task import Task


def command(
    path: Input, reading: Reading, result: Result, writing: Writing, resources: Resources
) -> Task:
    """Remove empty slices, and renumber the rest.

    Line k of each of the --maps has the old index of new index k. Both count from 1.

    Examples:
      sparsel compact matrix.mtx -o small.mtx
      sparsel compact ratings.tns.gz -o ratings.spl --maps maps
    """
    plan, delivery = reading.scan(path), Delivery(result, writing, has_maps=True)
    maps = writing.maps and named_after(path, writing.maps)

    plan = plan.compact(
        maps=maps or None, dtype=result.dtype, zeros=result.zeros, duplicates=result.duplicates
    )

    def compact() -> None:
        layout = delivery.deliver(plan, path)
        note_written(map_paths(maps, len(layout.shape)) if maps else [], writing)

    writes, series = delivery.writes(path), delivery.series([path])
    return Task(compact, resources, [path], writes, writing.quiet, series=series)
