"""JSON with whole arrays, keyed by level."""

import array
import json
from typing import Any

import numpy as np

from sparsel import kernels
from sparsel.arrays import level_storage
from sparsel.batch import Batch, public_values
from sparsel.buffers import Scratch
from sparsel.conversion import Source
from sparsel.dtypes import PATTERN, TYPES, Array, ValueType
from sparsel.errors import DataError, quote
from sparsel.formats import manifest
from sparsel.formats.base import Header, Reading, Scanned, Writing
from sparsel.formats.lists import write_list, write_values
from sparsel.inputs import Input
from sparsel.job import Job
from sparsel.limits import MAX_JSON_BYTES
from sparsel.outputs import Output
from sparsel.result import Result

_BYTES_PER_CHARACTER = 12  # What Python's parser needs at its peak, for short numbers.
_NOT_FINITE = {"inf", "-inf", "nan"}


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    job.require(_BYTES_PER_CHARACTER * (file.size or 0), "reading JSON")
    text = bytearray()
    while len(text) <= MAX_JSON_BYTES and (block := file.stream.read(2**24)):
        text += block
        job.require(_BYTES_PER_CHARACTER * len(text), "reading JSON")
    described = manifest.parse_object(text, MAX_JSON_BYTES)
    shape, dtype, encoding = manifest.read_description(described, "json")
    values = manifest.member(described, "values", list)

    def load() -> Source:
        indices = {
            f"{role}_{level}": _integers(items, "q", f"{role}_{level}")
            for role in ("positions", "coordinates")
            for level, items in manifest.member({role: {}, **described}, role, dict).items()
        }
        storage = level_storage(shape, encoding, indices, _values(values, dtype), job)
        if storage.layout.entries != len(values):
            raise DataError(
                f"values has {len(values):,} items, but the levels call for {storage.layout.entries:,}"
            )
        return Source.of_storage(storage, job)

    return Scanned(Header("json", len(shape), shape, len(values), dtype, encoding=encoding), load)


def _integers(items: Any, code: str, name: str) -> "array.array[int]":
    try:
        if not isinstance(items, list):
            raise TypeError
        return array.array(code, items)
    except (TypeError, OverflowError):
        raise DataError(f"{name} must be a list of integers that fit its type") from None


def _values(items: list[Any], dtype: ValueType) -> "Array | None":
    if dtype is PATTERN:
        if items.count(1) != len(items):
            raise DataError("the values of a pattern must all be 1")
        return None
    wide = TYPES[{"i": "i64", "f": "f64", "c": "c128"}.get(dtype.kind, "u64")]
    if dtype.kind in "fc":
        values = _floats(items, (len(items), 2) if dtype.kind == "c" else (len(items),)).view(
            wide.carrier
        )
    else:
        values = np.asarray(
            _integers(items, "q" if dtype.kind == "i" else "Q", "values"), wide.carrier
        )
    try:
        batch, _ = kernels.cast(Batch(len(items), [], values, wide), dtype, None, Scratch())
    except kernels.KernelFault as fault:
        raise DataError(
            f"values[{fault.index}] is {quote(str(items[fault.index]))}, which does not fit {dtype}"
        ) from None
    return public_values(batch.values, dtype, batch.length)


def _floats(items: list[Any], shape: tuple[int, ...]) -> Array:
    try:
        objects = np.array(items, dtype=object).reshape(-1 if items else 0, *shape[1:])
        words = {item for item in set(objects.reshape(-1)) if not isinstance(item, int | float)}
        if objects.shape != shape or not words <= _NOT_FINITE:
            raise ValueError
        return objects.astype(np.float64).reshape(-1)
    except (ValueError, TypeError, OverflowError):
        form = "[re, im] pairs" if len(shape) == 2 else "numbers"
        raise DataError(
            f'values must be a list of {form}, with "inf", "-inf" or "nan" for those that are not finite'
        ) from None


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    storage = result.storage(job)
    layout = storage.layout
    output.write(json.dumps(layout.summary())[:-1])
    for role in ("positions", "coordinates"):
        output.write(f', "{role}": {{')
        for number, spec in enumerate(spec for spec in layout.arrays if spec.role == role):
            output.write(f'{", " if number else ""}"{spec.level}": [')
            write_list(storage.arrays[spec.name], "json", output, job, storage)
            output.write("]")
        output.write("}")
    output.write(', "values": [')
    write_values(storage, "json", output, job)
    output.write("]}\n")
