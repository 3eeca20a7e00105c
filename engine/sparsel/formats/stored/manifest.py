"""The description of a stored tensor that spl, raw and json share, and loading its arrays."""

import json
from collections.abc import Mapping
from typing import Any

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.entries.storage import MappedStorage, Place
from sparsel.formats.base import Header
from sparsel.formats.checksums import Checksum, first_corrupt
from sparsel.model.dtypes import ValueType, value_type
from sparsel.model.errors import DataError, UsageError
from sparsel.model.limits import MAX_HEADER_BYTES
from sparsel.model.shapes import Shape, check_shape
from sparsel.model.units import format_bytes
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

VERSION = 1


def describe(layout: Layout, **more: Any) -> bytes:
    return json.dumps({"version": VERSION, **layout.summary(), **more}, indent=1).encode() + b"\n"


def parse_object(text: bytes | bytearray, most_bytes: int = MAX_HEADER_BYTES) -> dict[str, Any]:
    if len(text) > most_bytes:
        raise DataError(f"the description is longer than the limit of {format_bytes(most_bytes)}")
    try:
        described = json.loads(text, parse_float=str)  # So that values can be read exactly.
    except json.JSONDecodeError as error:
        at_end = error.pos >= len(error.doc) - 4 or error.msg.startswith("Unterminated")
        raise DataError(
            f"not valid JSON: {error.msg}",
            hint="it may be empty or truncated" if at_end else None,
            line=error.lineno,
            column=error.colno,
        ) from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"not valid JSON: {error}") from None
    if not isinstance(described, dict):
        raise DataError("expected a JSON object that describes a tensor")
    return described


def member(described: Mapping[str, Any], key: str, kind: type) -> Any:
    if type(described.get(key)) is not kind:
        names = {int: "an integer", str: "a string", list: "a list", dict: "an object"}
        raise DataError(f'the description needs "{key}", as {names[kind]}')
    return described[key]


def read_shape(described: Mapping[str, Any]) -> Shape:
    sizes = member(described, "shape", list)
    if any(type(size) is not int for size in sizes):
        raise DataError("the description needs a shape of integers")
    return check_shape(sizes)


def read_description(
    described: Mapping[str, Any], format_name: str
) -> tuple[Shape, ValueType, Encoding]:
    version = described.get("version", VERSION)
    if type(version) is not int or version != VERSION:
        raise DataError(
            f"{format_name} format version {str(version)[:20]} is not one that this sparsel "
            f"reads, which is {VERSION}",
            hint="upgrade sparsel to read a newer file",
        )
    shape, text = read_shape(described), member(described, "encoding", str)
    if text.startswith("@"):
        raise DataError("the description needs the encoding itself, not the name of a file")
    try:
        return shape, value_type(member(described, "dtype", str)), Encoding.parse(text, len(shape))
    except UsageError as error:  # Here it is the file that is wrong, not the command.
        raise DataError(error.message, hint=error.hint) from None


def check_widths(encoding: Encoding) -> None:
    if not (encoding.pos_width and encoding.crd_width):
        raise DataError("the encoding must state posWidth and crdWidth")


def header_of(layout: Layout, format_name: str) -> Header:
    shape, encoding = layout.shape, layout.encoding
    return Header(format_name, len(shape), shape, layout.entries, layout.dtype, encoding=encoding)


def mapped_source(
    layout: Layout, places: Mapping[str, Place], checksums: Mapping[str, Checksum], job: Job
) -> Source:
    from sparsel.entries.validation import validate

    storage = MappedStorage(layout, places)
    storage.lend_to(job)
    if name := first_corrupt(storage, checksums, job):
        raise DataError(
            f"the checksum of {name} is wrong, so the file is corrupt", hint="copy or make it again"
        )
    validate(storage, job)
    return Source.of_storage(storage, job)
