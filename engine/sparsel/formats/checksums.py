"""Checking stored arrays against their CRC-32, in parallel and where they lie."""

from collections.abc import Mapping, Sequence
from functools import partial

from sparsel.entries.storage import Storage
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch, as_bytes
from sparsel.runtime.job import Job


class Checksum(NamedTuple):
    """The CRC-32 of some bytes and then some arrays."""

    expected: int
    start: bytes
    arrays: Sequence[str]


def first_corrupt(storage: Storage, checksums: Mapping[str, Checksum], job: Job) -> str | None:
    """The first of the checksums that the storage's arrays do not have."""
    from isal.isal_zlib import crc32, crc32_combine

    pieces = [
        (label, name, span)
        for label, checksum in checksums.items()
        for name in checksum.arrays
        for span in spans(storage.items[name].nbytes, 32 * job.chunk_entries(1))
    ]
    found = {label: crc32(checksum.start) for label, checksum in checksums.items()}
    sums = job.run("verifying", partial(_crc, storage), pieces, lambda each: len(each[2]), "bytes")
    for (label, _, span), own in zip(pieces, sums, strict=True):
        found[label] = crc32_combine(found[label], own, len(span))
    return next((label for label in found if found[label] != checksums[label].expected), None)


def _crc(storage: Storage, piece: tuple[str, str, range], scratch: Scratch) -> int:
    from isal.isal_zlib import crc32

    _, name, span = piece
    storage.unload()
    return crc32(as_bytes(storage.items[name])[span.start : span.stop])
