"""A stored tensor in a safetensors file: flat level arrays, and the description as metadata."""

import json
import os
from functools import partial

from sparsel.encodings.filing import Filing
from sparsel.formats.arrays.safetensors_file import VALUE_TYPES, Directory, plan_file
from sparsel.formats.base import Scanned, Writing
from sparsel.formats.stored import manifest
from sparsel.model.errors import DataError, quote
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.fileio import reserve, write_at
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

KEY = "sparsel"
_FIRST_VERSION = 2
_BLOCK_BYTES = 2**17


def scan(file: Input, directory: Directory, job: Job) -> Scanned:
    """The file's stream has been read as far as its data."""
    filing = _read_filing(directory)

    def load() -> Source:
        from sparsel.formats.stored.loading import mapped_source

        path = file.path if file.path and file.size else _copy(file, directory, job)
        places = {name: (path, array.offset) for name, array in directory.arrays.items()}
        return mapped_source(filing, places, {}, job)

    return Scanned(manifest.header_of(filing.layout, "safetensors"), load)


def _read_filing(directory: Directory) -> Filing:
    arrays = directory.arrays
    try:
        described = manifest.parse_object(directory.metadata[KEY].encode(errors="replace"))
    except DataError as error:  # Its line and column are not the file's.
        raise DataError(f'"{KEY}" in __metadata__: {error.message}') from None
    manifest.check_version(described, "safetensors")
    for name, array in arrays.items():
        if len(array.shape) != 1:
            raise DataError(
                f"the file describes one stored tensor, but {quote(name)} is not a flat array",
                hint="--member reads an array by itself",
            )
    lengths = {name: array.shape[0] for name, array in arrays.items()}
    signed = [name for name, array in arrays.items() if array.stored_type.startswith("I")]
    filing = manifest.read_filing(described, lengths, signed)
    for spec in filing.arrays:
        if VALUE_TYPES.get(found := arrays[spec.name].stored_type) is not spec.item:
            raise DataError(
                f"{spec.name} is of type {quote(found)}, but the description calls for {spec.item}"
            )
    return filing


def _copy(file: Input, directory: Directory, job: Job) -> str:
    """Of a pipe or a compressed file, with its arrays at the same offsets."""
    path, size = os.path.join(job.store.folder(), new_shelf()), directory.start
    with job.store.blamed():
        reserve(path, size)
    for block in iter(partial(file.stream.read, _BLOCK_BYTES), b""):
        if size + len(block) > directory.size:
            raise directory.wrong_size("more")
        with job.store.blamed():
            write_at(path, size, memoryview(block))
        size += len(block)
    directory.check_size(size)
    return path


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    described = manifest.description(options.filing)
    described["version"] = max(described["version"], _FIRST_VERSION)
    arrays = [(spec.name, spec.item, (spec.length,)) for spec in options.filing.arrays]
    header, directory = plan_file(arrays, {KEY: json.dumps(described)})
    reserve(path := output.file(), directory.size)
    write_at(path, 0, memoryview(header))
    places = {name: (path, array.offset) for name, array in directory.arrays.items()}
    place_arrays(result, places, job, filing=options.filing)
