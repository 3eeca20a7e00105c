"""JSON with whole arrays, keyed by level."""

import array
import json
import re
from itertools import chain
from typing import Any

import numpy as np

from sparsel.formats.base import Header, Reading, Scanned, Writing
from sparsel.formats.file_format import FileFormat
from sparsel.formats.lists.reading import part_type
from sparsel.formats.lists.writing import write_list, write_values
from sparsel.formats.stored import labels, manifest
from sparsel.model.dtypes import F64, PATTERN, Array, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.labels import Labelling
from sparsel.model.limits import MAX_JSON_BYTES
from sparsel.model.spans import spans
from sparsel.model.units import counted, format_bytes
from sparsel.native.boundary import KernelFault
from sparsel.native.text import ListFormat, read_list
from sparsel.pipeline.arrays import level_storage
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_BYTES_PER_CHARACTER = 24  # What Python's parser needs at its peak, for short numbers.
_DESCRIPTION_BYTES = 2**13  # More than all but the arrays can take.
_LABELS_AT_ONCE = 2**14
_NOT_A_NUMBER = re.compile(
    rb"(?im)^(?! *[-+]?(?:(?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan) *$)"
)


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    job.require(_BYTES_PER_CHARACTER * (file.size or 0), "reading JSON")
    text = bytearray()
    while len(text) <= MAX_JSON_BYTES and (block := file.stream.read(job.tuning.text_bytes)):
        text += block
        job.require(_BYTES_PER_CHARACTER * len(text), "reading JSON")
    described = manifest.parse_object(text, MAX_JSON_BYTES)
    manifest.check_version(described, "json")
    shape, dtype, encoding = manifest.read_description(described)
    if manifest.read_base(described):
        raise DataError(
            'the json format counts from 0, but "index_base" is 1',
            hint="take 1 from the positions and coordinates, and remove that key",
        )
    values = manifest.member(described, "values", list)

    def load() -> Source:
        indices = {
            f"{role}_{level}": _integers(items, "q", f"{role}_{level}")
            for role in ("positions", "coordinates")
            for level, items in manifest.member({role: {}, **described}, role, dict).items()
        }
        storage = level_storage(shape, encoding, indices, _values(values, dtype, job), job)
        job.charge(storage.layout.held_bytes)
        if storage.layout.entries != len(values):
            raise DataError(
                f"values has {len(values):,} items, "
                f"but the levels call for {storage.layout.entries:,}"
            )
        if "labels" in described:
            labelling = labels.from_lists(described, job)
        else:
            labelling = manifest.names_alone(described)
        return Source.of_storage(storage, job)._replace(labelling=labelling)

    header = Header("json", len(shape), shape, len(values), dtype, encoding=encoding)
    return Scanned(manifest.with_names(header, described), load)


def _integers(items: Any, code: str, name: str) -> "array.array[int]":
    try:
        if not isinstance(items, list):
            raise TypeError
        return array.array(code, items)
    except (TypeError, OverflowError):
        raise DataError(f"{name} must be a list of integers that fit its type") from None


def _values(items: list[Any], dtype: ValueType, job: Job) -> "Array | None":
    if dtype is PATTERN:
        if not (_numbers(items, F64, 1, job) == 1).all():
            raise DataError("the values of a pattern must all be 1")
        return None
    if dtype.kind != "c":
        return _numbers(items, dtype, 1, job).view(dtype.dtype)
    if set(map(type, items)) - {list} or set(map(len, items)) - {2}:
        raise DataError("complex values must be [re, im] pairs")
    return _numbers(list(chain.from_iterable(items)), part_type(dtype), 2, job).view(dtype.dtype)


def _numbers(items: list[Any], dtype: ValueType, per_value: int, job: Job) -> Array:
    """Parsed in C, straight to the type: by way of a double, some would be rounded twice."""
    text = "\n".join(map(str, items)).encode(errors="replace")
    numbers = np.empty(len(items), dtype.carrier)

    def bad_item(offset: int) -> DataError:
        at = min(text.count(b"\n", 0, offset), len(items) - 1)
        return DataError(
            f"values[{at // per_value}] is {quote(str(items[at]))}, "
            f"which is not a number that fits {dtype}",
            hint='values that are not finite are "inf", "-inf" and "nan"',
        )

    if items and (odd := _NOT_A_NUMBER.search(text)):  # C would take Fortran's spellings too.
        raise bad_item(odd.start())
    try:
        end, rounded = read_list(text, 0, ListFormat(dtype, 1), numbers)
    except KernelFault as fault:
        raise bad_item(fault.offset) from None
    if end != len(text):
        raise DataError("values must be a list of numbers")
    if rounded:
        job.warn(
            f"{counted(rounded, 'whole number')} rounded to fit {dtype}; "
            'a "dtype" of i64 or u64 in the file keeps integers exact'
        )
    return numbers


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    storage = result.storage(job)
    layout = storage.layout
    described = manifest.description(options.filing, options.labelling)
    described.pop("labels", None)
    if described["version"] == 1:  # That version of JSON does not name itself.
        del described["version"]
    output.write(json.dumps(described)[:-1])
    size = _DESCRIPTION_BYTES
    if options.labelling and options.labelling.has_labels:
        size += _write_labels(options.labelling, output)
    for role in ("positions", "coordinates"):
        output.write(f', "{role}": {{')
        for number, spec in enumerate(spec for spec in layout.arrays if spec.role == role):
            output.write(f'{", " if number else ""}"{spec.level}": [')
            size += write_list(storage.arrays[spec.name], "json", output, job, storage)
            output.write("]")
        output.write("}")
    output.write(', "values": [')
    size += write_values(storage, "json", output, job)
    output.write("]}\n")
    if size > MAX_JSON_BYTES:
        job.warn(
            f"sparsel reads JSON only up to {format_bytes(MAX_JSON_BYTES)}, so it cannot read "
            "this file back; spl and raw have no such limit",
            output.name,
        )


def _write_labels(labelling: Labelling, output: Output) -> int:
    """Returns their bytes."""
    size, before = 0, ', "labels": {'
    for dimension, each in enumerate(labelling.labels):
        if each is None:
            continue
        output.write(f'{before}"{dimension}": [')
        for span in spans(len(each), _LABELS_AT_ONCE):
            text = ", " * bool(span.start) + json.dumps(each.tolist(span.start, span.stop))[1:-1]
            output.write(text)
            size += len(text)
        before = "], "
    output.write("]}")
    return size


FORMATS = (
    FileFormat(
        "json", "Level arrays as text", scan, write, holds_labels=True, has_quick_header=False
    ),
)
