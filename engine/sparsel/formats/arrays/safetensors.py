"""safetensors: named dense arrays, in one file or in the shards that an index lists."""

from math import prod

from sparsel.formats.arrays import safetensors_index
from sparsel.formats.arrays.safetensors_file import Directory, read_directory
from sparsel.formats.arrays.safetensors_values import dense_source, read_as, warn_of_widening
from sparsel.formats.base import Header, Reading, Scanned
from sparsel.formats.choosing import NoMemberPicked, no_members, of_member, pick
from sparsel.formats.file_format import FileFormat
from sparsel.formats.stored import safetensors as stored
from sparsel.model.errors import DataError, quote
from sparsel.model.shapes import check_shape
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    if safetensors_index.is_index(file):
        name, shard = safetensors_index.open_shard(file, options, job)
        return _scan_member(*shard, name, options._replace(member=name), job)
    directory = read_directory(file.stream, file.size)
    if stored.KEY in directory.metadata and options.member not in directory.arrays:
        if options.member is not None:
            raise no_members("a safetensors file that sparsel wrote")
        return stored.scan(file, directory, job)
    name = pick("safetensors", directory.members, options).name
    return _scan_member(file, directory, name, options, job)


def _scan_member(
    file: Input, directory: Directory, name: str, options: Reading, job: Job
) -> Scanned:
    array, members = directory.arrays[name], directory.members
    dtype = read_as(array.stored_type)
    if dtype is None:
        message = (
            f"{quote(name)} is of type {quote(array.stored_type)}, which sparsel does not read"
        )
        hint = "save it as another type, such as BF16 or U8"
        if options.member is None:
            raise NoMemberPicked(message, hint=hint).about("safetensors", members)
        raise DataError(message, hint=hint)
    shape = check_shape(array.shape)

    def load() -> Source:
        source = dense_source(file, directory, array, job)
        warn_of_widening(name, array, file.name, job)
        return source

    header = Header("safetensors", len(shape), shape, prod(shape), dtype)
    return Scanned(of_member(header, name, members, options), load)


FORMATS = (
    FileFormat(
        "safetensors",
        "A checkpoint's named arrays, or level arrays",
        scan,
        stored.write,
        lacks=("c128",),
        holds_labels=True,
        takes_signed=True,
        output_base=0,
        has_members=True,
        is_divisible=True,
    ),
)
