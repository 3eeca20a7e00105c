"""Holds a result to its explicitVal, whichever path made it."""

from functools import partial

from sparsel.entries.explicit_values import Unequal, first_unequal, verified
from sparsel.model.dtypes import ValueType
from sparsel.model.errors import EncodingError
from sparsel.native.buffers import Scratch
from sparsel.pipeline.result import Result
from sparsel.pipeline.windows import ArrayTask
from sparsel.runtime.job import Job


def verified_result(result: Result, is_inherited: bool, job: Job) -> Result:
    """Where the values differ from it, an inherited one is dropped and a stated one is an error."""
    layout = result.layout

    def search(expected: bytes) -> Unequal | None:
        look = partial(_search_task, layout.dtype, expected)
        found = job.run("verifying", look, result.array_tasks(job), _size, "bytes")
        return next(filter(None, found), None)

    try:
        entries = None if is_inherited else partial(result.entries, job)
        return result.relabelled(verified(layout, search, entries, job))
    except EncodingError:
        if not is_inherited:
            raise
    return result.relabelled(layout._replace(encoding=layout.encoding.with_explicit_value(None)))


def _size(task: ArrayTask) -> int:
    return task.nbytes


def _search_task(
    dtype: ValueType, expected: bytes, task: ArrayTask, scratch: Scratch
) -> Unequal | None:
    if window := task.produce(scratch).get("values"):
        return first_unequal(window[1], window[0], dtype, expected)
    return None
