"""safetensors: named dense arrays, of which one is read."""

from math import prod

from sparsel.entries.storage import MappedStorage
from sparsel.formats.arrays.safetensors_file import VALUE_TYPES, Directory, read_directory
from sparsel.formats.base import Header, Member, Reading, Scanned
from sparsel.formats.choosing import pick
from sparsel.formats.file_format import FileFormat
from sparsel.model.errors import DataError, quote
from sparsel.model.shapes import check_shape
from sparsel.pipeline.arrays import dense_layout
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    import os

    path = file.local_file(job)
    with open(path, "rb") as stream:
        directory = read_directory(stream, os.path.getsize(path))
    return _scan_member(path, directory, options, job)


def _scan_member(path: str, directory: Directory, options: Reading, job: Job) -> Scanned:
    members = tuple(
        Member(name, each.shape, each.stored_type) for name, each in directory.arrays.items()
    )
    name = pick("safetensors", members, options).name
    array = directory.arrays[name]
    if array.stored_type not in VALUE_TYPES:
        raise DataError(f"{quote(name)} is of type {quote(array.stored_type)}, which is not read")
    shape, dtype = check_shape(array.shape), VALUE_TYPES[array.stored_type]

    def load() -> Source:
        places = {"values": (path, array.offset)}
        return Source(
            MappedStorage(dense_layout(shape, dtype, False), places, strict=True).entries(job)
        )

    header = Header("safetensors", len(shape), shape, prod(shape), dtype)
    return Scanned(header._replace(member=name, members=members), load)


FORMATS = (FileFormat("safetensors", "A checkpoint's named arrays", scan, has_members=True),)
