"""Dense levels become batch levels by restarting the positions. All else is copied."""

from functools import partial

from sparsel.encodings.batches import as_dense
from sparsel.entries.storage import Storage
from sparsel.model.errors import EncodingError
from sparsel.pipeline.batching import parentless_tasks, refuse_uneven, restarted
from sparsel.pipeline.result import Result, Windowed
from sparsel.pipeline.shortcuts.base import Request, Shortcut
from sparsel.pipeline.shortcuts.copying import can_copy, has_childless_nodes
from sparsel.pipeline.shortcuts.retyping import value_tasks
from sparsel.pipeline.windows import ArrayTask, copies
from sparsel.runtime.job import Job


def _dense(request: Request) -> Request:
    return request._replace(encoding=as_dense(request.encoding))


def _suits(request: Request) -> bool:
    return (
        bool(request.encoding.batch_levels)
        and len(request.inputs) == 1
        and can_copy(_dense(request))
    )


def _restart(request: Request, job: Job) -> Result | None:
    (storage,), step = request.inputs, 2 * job.chunk_entries(1)
    layout = request.layout(storage.layout.nodes)
    if not layout or has_childless_nodes(storage, _dense(request).letters.count("d"), job):
        return None
    try:
        refuse_uneven(layout, partial(_positions, storage, step), job)
    except EncodingError:  # The general path refuses it too, or finds another encoding.
        return None
    if (tasks := value_tasks(storage, layout, 0, job)) is None:
        return None
    for old, spec in zip(storage.layout.arrays, layout.arrays, strict=False):
        if spec.role == "positions":
            windows = copies(storage, old, step)
            tasks += (restarted(each, {old: each.span}, layout) for each in windows)
        elif spec.role == "coordinates":
            tasks += copies(storage, spec, 2 * step)
    return Windowed(layout, [*tasks, *parentless_tasks(layout, job)])


def _positions(storage: Storage, step: int, depth: int) -> list[tuple[range, ArrayTask]]:
    (spec,) = (spec for spec in storage.layout.arrays if spec.name == f"positions_{depth}")
    return [(each.span, each) for each in copies(storage, spec, step)]


SHORTCUT = Shortcut(_suits, _restart)
