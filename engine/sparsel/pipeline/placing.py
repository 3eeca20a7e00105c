"""Writing a result's arrays straight to their places in files."""

from collections.abc import Mapping
from functools import partial

from sparsel.encodings.filing import Filing
from sparsel.entries.storage import Place
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch, as_bytes, as_items
from sparsel.native.filing import rebased
from sparsel.pipeline.packing import Seams, Written, write_packed
from sparsel.pipeline.result import Result
from sparsel.pipeline.windows import ArrayTask
from sparsel.runtime.fileio import write_at
from sparsel.runtime.job import Job


class _Change(NamedTuple):
    """Of indices, on their way to the file."""

    size: int
    base: int
    is_signed: bool  # Already.
    bits: int  # Below 8, they are packed.


def place_arrays(
    result: Result,
    places: Mapping[str, Place],
    job: Job,
    sizes: Mapping[str, int] | None = None,
    filing: Filing | None = None,
) -> dict[str, int]:
    """Write the arrays that have a place, in parallel pieces, and return the CRC-32 of each.

    Our own formats give a `filing`. Others give the `sizes` of their items, in bytes.
    """
    if filing:
        sizes = {spec.name: spec.item.itemsize for spec in filing.arrays}
    changes, seams = {}, {name: Seams(place, 8) for name, place in places.items()}
    for spec in result.layout.arrays:
        size = (sizes or {}).get(spec.name) or spec.item.itemsize
        base = filing.base_of(spec) if filing else 0
        bits = min(spec.bits, 8) if filing else 8
        if spec.name in places and (base or size != spec.item.itemsize or bits < 8):
            changes[spec.name] = _Change(size, base, spec.item.kind == "i", bits)
            seams[spec.name] = Seams(places[spec.name], bits)
    place, tasks = partial(_place_windows, places, changes), result.array_tasks(job)
    for windows in job.run("writing", place, tasks, lambda task: task.nbytes, "bytes"):
        for name, written in windows:
            seams[name].add(written)
    return {name: each.finish() for name, each in seams.items()}


def _place_windows(
    places: Mapping[str, Place],
    changes: Mapping[str, _Change],
    task: ArrayTask,
    scratch: Scratch,
) -> list[tuple[str, Written]]:
    from isal.isal_zlib import crc32

    written = []
    for name, (first, items) in task.produce(scratch).items():
        if not len(items) or name not in places:
            continue
        (path, offset), data = places[name], as_bytes(items)
        size, step = len(data) // len(items), len(items)
        if (change := changes.get(name)) and change.bits < 8:
            written.append((name, write_packed(data, first, change.bits, places[name], scratch)))
            continue
        if change:
            own, size, step = as_items(data, size, change.is_signed), change.size, 2**16
        for at in range(0, len(items), step):
            with scratch.frame():
                if change:
                    data = as_bytes(rebased(own[at : at + step], change.base, size, scratch))
                written.append((name, Written(crc32(data), len(data))))
                write_at(path, offset + (first + at) * size, data)
    return written
