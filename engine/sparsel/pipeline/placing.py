"""Writing a result's arrays straight to their places in files."""

from collections.abc import Mapping
from functools import partial

from sparsel.entries.storage import Place
from sparsel.native.buffers import Scratch, as_bytes
from sparsel.pipeline.result import ArrayTask, Result
from sparsel.runtime.fileio import write_at
from sparsel.runtime.job import Job
from sparsel.streams.drafts import commit_together as commit_together
from sparsel.streams.drafts import make_folder as make_folder


def place_arrays(result: Result, places: Mapping[str, Place], job: Job) -> dict[str, int]:
    """Write every level array at its place, in parallel pieces, and return the CRC-32 of each."""
    from isal.isal_zlib import crc32_combine

    checksums = dict.fromkeys(places, 0)
    tasks = result.array_tasks(job)
    for written in job.run(
        "writing", partial(_place_windows, places), tasks, lambda task: task.nbytes, "bytes"
    ):
        for name, checksum, size in written:
            checksums[name] = crc32_combine(checksums[name], checksum, size)
    return checksums


def _place_windows(
    places: Mapping[str, Place], task: ArrayTask, scratch: Scratch
) -> list[tuple[str, int, int]]:
    from isal.isal_zlib import crc32

    written = []
    for name, (first, items) in task.produce(scratch).items():
        if len(items):
            (path, offset), data = places[name], as_bytes(items)
            written.append((name, crc32(data), len(data)))
            write_at(path, offset + first * (len(data) // len(items)), data)
    return written
