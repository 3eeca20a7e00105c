"""A stored tensor in a safetensors file: flat level arrays, and the description as metadata."""

import json
import os
from collections.abc import Container
from functools import partial
from math import prod
from typing import Any

from sparsel.encodings.filing import Filing
from sparsel.formats.arrays.safetensors_file import VALUE_TYPES, Directory, plan_file
from sparsel.formats.base import Scanned, Writing
from sparsel.formats.stored import labels, manifest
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
    described = _read_description(directory)
    found_labels = {
        name: labels.Found(
            VALUE_TYPES.get(each.stored_type), prod(each.shape), each.nbytes, each.offset
        )
        for name in (labels.array_names(described) if "labels" in described else ())
        if (each := directory.arrays.get(name))
    }
    if "labels" in described:
        labels.check(described, found_labels)
    filing = _read_filing(described, directory, found_labels)

    def load() -> Source:
        from sparsel.formats.stored.loading import mapped_source

        path = file.path if file.path and file.size else _copy(file, directory, job)
        places = {name: (path, array.offset) for name, array in directory.arrays.items()}
        source = mapped_source(filing, places, {}, job)
        if not found_labels:
            return source._replace(labelling=manifest.names_alone(described))
        paths = dict.fromkeys(found_labels, path)
        return source._replace(labelling=labels.load(described, found_labels, paths, job))

    return Scanned(manifest.header_of(filing.layout, "safetensors", described), load)


def _read_description(directory: Directory) -> dict[str, Any]:
    try:
        described = manifest.parse_object(directory.metadata[KEY].encode(errors="replace"))
    except DataError as error:  # Its line and column are not the file's.
        raise DataError(f'"{KEY}" in __metadata__: {error.message}') from None
    manifest.check_version(described, "safetensors")
    return described


def _read_filing(described: dict[str, Any], directory: Directory, others: Container[str]) -> Filing:
    arrays = {name: array for name, array in directory.arrays.items() if name not in others}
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
    described = manifest.description(options.filing, options.labelling)
    described["version"] = max(described["version"], _FIRST_VERSION)
    arrays = [(spec.name, spec.item, (spec.length,)) for spec in options.filing.arrays]
    label_arrays = labels.arrays_of(options.labelling) if options.labelling else []
    arrays += [(name, item, (len(items),)) for name, item, items in label_arrays]
    header, directory = plan_file(arrays, {KEY: json.dumps(described)})
    reserve(path := output.file(), directory.size)
    write_at(path, 0, memoryview(header))
    places = {name: (path, array.offset) for name, array in directory.arrays.items()}
    for name, _, items in label_arrays:
        write_at(*places.pop(name), items.cast("B"))
    place_arrays(result, places, job, filing=options.filing)
