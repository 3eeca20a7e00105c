"""Uncompressed ZIP archives of .npy members, whose arrays are written in parallel and mapped."""

import os
import struct
import zipfile
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

from sparsel.model.spans import spans
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job

_REPEATS = 2**16


class Member(NamedTuple):
    """Some bytes, then the result's `arrays` in items of `item_size`, or one item repeated."""

    name: str
    start: bytes
    arrays: Sequence[str] = ()
    item_size: int = 0
    repeated: bytes = b""
    repeats: int = 0


def plain_info(name: str, offset: int, size: int) -> zipfile.ZipInfo:
    """As `numpy.savez` describes a member, but with no time stamp."""
    info = zipfile.ZipInfo(name)
    info.header_offset, info.CRC = offset, 0
    info.file_size = info.compress_size = size
    info.external_attr = 0o600 << 16
    return info


def write_zip(
    path: str,
    members: Sequence[Member],
    result: Result,
    job: Job,
    describe: Callable[[str, int, int], zipfile.ZipInfo] = plain_info,
) -> int:
    """Returns the bytes of the arrays and repeated items."""
    from isal.isal_zlib import crc32, crc32_combine

    lengths = {spec.name: spec.length for spec in result.layout.arrays}
    infos, places, sizes, end = [], {}, {}, 0
    for member in members:
        size = sum(lengths[name] for name in member.arrays) * member.item_size
        size += len(member.repeated) * member.repeats
        infos.append(describe(member.name, end, len(member.start) + size))
        offset = end + len(infos[-1].FileHeader(zip64=True)) + len(member.start)
        end = offset + size
        for name in member.arrays:
            places[name], sizes[name] = (path, offset), member.item_size
            offset += lengths[name] * member.item_size
    reserve(path, end)
    checksums = place_arrays(result, places, job, sizes)

    # The arrays are in place, so zipfile only adds the headers around them.
    with open(path, "r+b") as file, zipfile.ZipFile(file, "w") as archive:
        for info, member in zip(infos, members, strict=True):
            info.CRC = crc32(member.start)
            for name in member.arrays:
                size = lengths[name] * member.item_size
                info.CRC = crc32_combine(info.CRC, checksums[name], size)
            if member.repeats:
                file.seek(info.header_offset + len(info.FileHeader(zip64=True) + member.start))
            for span in spans(member.repeats, _REPEATS):
                file.write(block := member.repeated * len(span))
                info.CRC = crc32(block, info.CRC)
            file.seek(info.header_offset)
            file.write(info.FileHeader(zip64=True) + member.start)
            archive.filelist.append(info)
        archive.start_dir = end
    return sum(info.file_size for info in infos) - sum(len(member.start) for member in members)


def member_start(file: IO[bytes], info: zipfile.ZipInfo) -> int:
    """Seek to a member's first byte, and return where that is."""
    file.seek(info.header_offset + 26)
    return file.seek(sum(struct.unpack("<HH", file.read(4))), os.SEEK_CUR)
