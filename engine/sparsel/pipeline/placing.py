"""Writing a result's arrays straight to their places in files."""

from collections.abc import Mapping
from functools import partial

from sparsel.entries.storage import Place
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch, as_bytes, as_items
from sparsel.native.nodes import copy_indices
from sparsel.pipeline.result import Result
from sparsel.pipeline.windows import ArrayTask
from sparsel.runtime.fileio import write_at
from sparsel.runtime.job import Job


class _Widening(NamedTuple):
    size: int
    is_signed: bool


def place_arrays(
    result: Result, places: Mapping[str, Place], job: Job, sizes: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Write the arrays that have a place, in parallel pieces, and return the CRC-32 of each.

    `sizes` gives the bytes of an item, for indices that the file holds in another width.
    """
    from isal.isal_zlib import crc32_combine

    widenings = {
        spec.name: _Widening(size, spec.item.kind == "i")
        for spec in result.layout.arrays
        if (size := (sizes or {}).get(spec.name)) and size != spec.item.itemsize
    }
    checksums, place = dict.fromkeys(places, 0), partial(_place_windows, places, widenings)
    tasks = result.array_tasks(job)
    for written in job.run("writing", place, tasks, lambda task: task.nbytes, "bytes"):
        for name, checksum, size in written:
            checksums[name] = crc32_combine(checksums[name], checksum, size)
    return checksums


def _place_windows(
    places: Mapping[str, Place],
    widenings: Mapping[str, _Widening],
    task: ArrayTask,
    scratch: Scratch,
) -> list[tuple[str, int, int]]:
    from isal.isal_zlib import crc32

    written = []
    for name, (first, items) in task.produce(scratch).items():
        if not len(items) or name not in places:
            continue
        (path, offset), data = places[name], as_bytes(items)
        size, step = len(data) // len(items), len(items)
        if widening := widenings.get(name):
            narrow, size, step = as_items(data, size, widening.is_signed), widening.size, 2**16
        for at in range(0, len(items), step):
            with scratch.frame():
                if widening:
                    wide = scratch.take_items(min(step, len(items) - at), size)
                    copy_indices(narrow[at : at + step], 0, wide)
                    data = as_bytes(wide)
                written.append((name, crc32(data), len(data)))
                write_at(path, offset + (first + at) * size, data)
    return written
