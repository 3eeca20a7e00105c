"""Mapping the arrays of a stored tensor, and undoing what its file did to the indices."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from sparsel.encodings.filing import Filing
from sparsel.encodings.layout import ArraySpec, Layout
from sparsel.entries.storage import MappedStorage, Place, Storage
from sparsel.entries.validation import validate
from sparsel.formats.checksums import Checksum, first_corrupt
from sparsel.model.errors import DataError
from sparsel.model.spans import spans
from sparsel.native.buffers import Scratch, as_bytes, as_items
from sparsel.native.filing import find_between, rebased, unpacked
from sparsel.pipeline.source import Source
from sparsel.runtime.fileio import reserve, write_at
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf


class _AsFiled(Layout):
    """One that maps packed coordinates as the bytes that they are."""

    @property
    def arrays(self) -> list[ArraySpec]:
        return Filing(Layout(*self)).arrays


def mapped_source(
    filing: Filing, places: Mapping[str, Place], checksums: Mapping[str, Checksum], job: Job
) -> Source:
    layout = filing.layout
    changed = [spec for spec in layout.arrays if filing.base_of(spec) or spec.bits < 8]
    storage = MappedStorage(_AsFiled(*layout) if changed else layout, places)
    if not changed:
        storage.lend_to(job)
    if name := first_corrupt(storage, checksums, job):
        raise DataError(
            f"the checksum of {name} is wrong, so the file is corrupt", hint="copy or make it again"
        )
    if restored := _restore_indices(filing, storage, changed, job):
        storage = MappedStorage(layout, {**places, **restored})
        storage.lend_to(job, is_borrowed=True)
    try:
        validate(storage, job)
    except DataError as error:
        if filing.base and not error.hint:
            error.hint = "the file counts from 1, so its own indices are one more than these"
        raise
    return Source.of_storage(storage, job)


def _restore_indices(
    filing: Filing, filed: Storage, changed: Sequence[ArraySpec], job: Job
) -> dict[str, Place]:
    """Arrays that change go to the job's own files, which any budget and any worker can map."""
    places, pieces = {}, []
    for spec in filing.layout.arrays:
        if spec in changed:
            places[spec.name] = os.path.join(job.store.folder(), new_shelf()), 0
            with job.store.blamed():
                reserve(places[spec.name][0], spec.held_bytes)
        if spec.name in places or filing.filed(spec) != spec:
            pieces += [
                (spec, span) for span in spans(filing.filed(spec).length, 4 * job.chunk_entries(1))
            ]
    restore = partial(_restore, filing, filed, places)
    list(job.run("verifying", restore, pieces, lambda piece: len(piece[1])))
    return places


def _restore(
    filing: Filing,
    filed: Storage,
    places: Mapping[str, Place],
    piece: tuple[ArraySpec, range],
    scratch: Scratch,
) -> None:
    spec, span = piece
    filed.unload()
    if spec.bits < 8:
        _unpack(filed.items[spec.name], spec, span, places[spec.name][0], scratch)
        return
    size, base = spec.item.itemsize, filing.base_of(spec)
    items = as_items(as_bytes(filed.items[spec.name][span.start : span.stop]), size, signed=True)
    least = 0 if spec.item.kind == "i" else -(2**63)  # Padding is left to the level's own check.
    if (at := find_between(items, least, base - 1)) is not None:
        raise DataError(
            f"{spec.name}[{span.start + at}] is {items[at]}, but the file counts from {base}"
        )
    if base:
        write_at(places[spec.name][0], span.start * size, rebased(items, -base, size, scratch))


def _unpack(data: memoryview, spec: ArraySpec, span: range, path: str, scratch: Scratch) -> None:
    first = span.start * 8 // spec.bits
    coordinates = unpacked(data[span.start : span.stop], spec.bits, scratch)
    if any(coordinates[spec.length - first :]):
        raise DataError(f"the spare bits after the last of {spec.name} must be 0")
    write_at(path, first, coordinates[: spec.length - first])
