"""Fitting a result's widths to signed indices, which hold half as much and may count from 1."""

from collections.abc import Mapping
from functools import partial

from sparsel.encodings.filing import Filing
from sparsel.encodings.layout import (
    ArraySpec,
    coordinate_range,
    greatest_position,
    narrowest_width,
    needed_bits,
)
from sparsel.model.errors import EncodingError
from sparsel.native.buffers import Scratch, as_bytes, as_items
from sparsel.native.filing import greatest_index
from sparsel.pipeline.result import Result
from sparsel.pipeline.windows import ArrayTask
from sparsel.runtime.job import Job

_DEFAULT_WIDTH = 32
_OPTIONS = {"positions": "--pos-width", "coordinates": "--crd-width"}


def signed_filing(
    result: Result, base: int, stated: tuple[int | None, int | None], job: Job
) -> Filing:
    """A stated width that is too narrow is refused. Any other grows."""
    layout = result.layout
    filing = Filing(layout, True, base)
    widths = {"positions": layout.encoding.pos_width, "coordinates": layout.encoding.crd_width}
    is_stated = dict(zip(widths, stated, strict=True))
    greatest = {spec: bound for spec in layout.arrays if (bound := _doubtful_bound(spec, filing))}
    # A default width follows the shape. Any other need hold only what is stored.
    searched = {
        spec.name: spec
        for spec in greatest
        if is_stated[spec.role] or widths[spec.role] != _DEFAULT_WIDTH
    }
    greatest |= _greatest_stored(result, searched, job)
    for spec in sorted(greatest, key=greatest.__getitem__, reverse=True):
        index = greatest[spec] + base
        if needed_bits(0, index, signed=True) <= (widths[spec.role] or 0):
            continue
        needed = narrowest_width(0, index, signed=True)
        if is_stated[spec.role]:
            raise EncodingError(
                f"{spec.role[:-1]} {index} in level {spec.level}{', counted from 1,' * base} "
                f"does not fit signed {widths[spec.role]}-bit {spec.role}",
                hint=f"pass {_OPTIONS[spec.role]} {needed}{' or more' * (needed < 64)}",
            )
        widths[spec.role] = max(needed, _DEFAULT_WIDTH)
    encoding = layout.encoding.with_widths(widths["positions"], widths["coordinates"])
    return filing._replace(layout=layout._replace(encoding=encoding))


def _doubtful_bound(spec: ArraySpec, filing: Filing) -> int | None:
    """The most that the array could hold, if that would not fit."""
    layout, base = filing.layout, filing.base_of(spec)
    if spec.level is None or (spec.item.kind == "i" and not base):
        return None
    if spec.role == "positions":
        bound = greatest_position(layout.encoding, layout.nodes)
    else:
        bound = coordinate_range(layout.encoding.levels[spec.level], layout.shape)[1]
    return bound if needed_bits(0, bound + base, signed=True) > 8 * spec.item.itemsize else None


def _greatest_stored(
    result: Result, specs: Mapping[str, ArraySpec], job: Job
) -> dict[ArraySpec, int]:
    greatest = dict.fromkeys(specs.values(), 0)
    if specs:
        search, tasks = partial(_greatest_in_windows, specs), result.array_tasks(job)
        for found in job.run("verifying", search, tasks, lambda task: task.nbytes, "bytes"):
            for spec, index in found.items():
                greatest[spec] = max(greatest[spec], index)
    return greatest


def _greatest_in_windows(
    specs: Mapping[str, ArraySpec], task: ArrayTask, scratch: Scratch
) -> dict[ArraySpec, int]:
    return {
        spec: greatest_index(as_items(as_bytes(items), spec.item.itemsize, spec.item.kind == "i"))
        for name, (_, items) in task.produce(scratch).items()
        if len(items) and (spec := specs.get(name))
    }
