""".spl: an uncompressed ZIP64 of aligned .npy members, which NumPy loads and we map."""

import os
import struct
import zipfile
from typing import IO, Any, NamedTuple

from sparsel.encodings.layout import ArraySpec
from sparsel.entries.storage import MappedStorage
from sparsel.formats.base import Reading, Scanned, Writing
from sparsel.formats.file_format import FileFormat
from sparsel.formats.stored import manifest
from sparsel.model.errors import DataError
from sparsel.model.limits import MAX_HEADER_BYTES
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

MANIFEST = "sparsel.json"
_ALIGNMENT = 64
_NPY_TEXT_BYTES = 2 * _ALIGNMENT - 10  # After the magic number, the version and this length.
_PADDING_ID = 0xD935  # The extra field that Android's tools use for the same purpose.


class _Member(NamedTuple):
    info: zipfile.ZipInfo
    start: int  # Of its bytes in the file.
    data: int  # Of its items, after the .npy header.
    dtype: Any
    length: int


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    return scan_file(file.local_file(job), job)


def scan_file(path: str, job: Job) -> Scanned:
    from sparsel.entries.validation import layout_from_lengths, validate
    from sparsel.formats.arrays.numpy_files import blaming_damage

    with open(path, "rb") as raw, blaming_damage(".spl"), zipfile.ZipFile(raw) as archive:
        if MANIFEST not in archive.namelist():
            raise DataError(
                f"the archive has no {MANIFEST}, so it is not a .spl file",
                hint="if it is from NumPy or SciPy, pass --from npz",
            )
        with archive.open(MANIFEST) as member:
            described = manifest.parse_object(member.read(MAX_HEADER_BYTES + 1))
        shape, dtype, encoding = manifest.read_description(described, "spl")
        members = {
            info.filename.removesuffix(".npy"): _locate(raw, info)
            for info in archive.infolist()
            if info.filename != MANIFEST
        }
    manifest.check_widths(encoding)
    layout = layout_from_lengths(
        shape, dtype, encoding, {name: member.length for name, member in members.items()}
    )
    for spec in layout.arrays:
        found = members[spec.name]
        if (
            found.dtype != spec.dtype
            or found.data + spec.nbytes != found.start + found.info.file_size
        ):
            raise DataError(
                f"{spec.name} does not hold {spec.length:,} items of {spec.dtype}, "
                "as the encoding says"
            )

    def load() -> Source:
        storage = MappedStorage(
            layout, {name: (path, member.data) for name, member in members.items()}
        )
        job.enter(storage.trust)
        for name, member in members.items():
            manifest.verify_checksum(
                name, path, member.start, member.info.file_size, member.info.CRC, job
            )
        validate(storage, job)
        return Source.of_storage(storage, job)

    return Scanned(manifest.header_of(layout, "spl"), load)


def _locate(raw: IO[bytes], info: zipfile.ZipInfo) -> _Member:
    import numpy as np

    if info.compress_type != zipfile.ZIP_STORED:
        raise DataError(
            f"{info.filename} is compressed, so it cannot be mapped",
            hint="store the members without compression",
        )
    raw.seek(info.header_offset + 26)
    start = raw.seek(sum(struct.unpack("<HH", raw.read(4))), os.SEEK_CUR)
    np.lib.format.read_magic(raw)
    (length,), _, dtype = np.lib.format.read_array_header_1_0(raw)
    return _Member(info, start, raw.tell(), dtype, length)


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    from isal.isal_zlib import crc32, crc32_combine

    layout, path = result.layout, output.file()
    members = [(MANIFEST, manifest.describe(layout), 0)]
    members += [(f"{spec.name}.npy", _npy_header(spec), spec.nbytes) for spec in layout.arrays]
    infos, places, end = [], {}, 0
    for name, prefix, size in members:
        infos.append(_aligned_info(name, end, len(prefix) + size))
        end += len(infos[-1].FileHeader(zip64=True)) + len(prefix)
        places[name.removesuffix(".npy")] = (path, end)
        end += size
    reserve(path, end)
    checksums = place_arrays(result, places, job)

    # The arrays were written in parallel, so zipfile only adds the headers around them.
    with open(path, "r+b") as file, zipfile.ZipFile(file, "w") as archive:
        for info, (name, prefix, size) in zip(infos, members, strict=True):
            info.CRC = crc32_combine(crc32(prefix), checksums[name.removesuffix(".npy")], size)
            file.seek(info.header_offset)
            file.write(info.FileHeader(zip64=True) + prefix)
            archive.filelist.append(info)
        archive.start_dir = end


def _npy_header(spec: ArraySpec) -> bytes:
    """Spelled here, so that the bytes of a tensor do not depend on NumPy's version."""
    fields = {"descr": spec.item.descr, "fortran_order": False, "shape": (spec.length,)}
    text = f"{str(fields)[:-1]}, }}".ljust(_NPY_TEXT_BYTES - 1) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode()


def _aligned_info(name: str, offset: int, size: int) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name)
    info.header_offset, info.CRC = offset, 0
    info.file_size = info.compress_size = size
    info.external_attr = 0o644 << 16
    padding = -(offset + len(info.FileHeader(zip64=True)) + 6) % _ALIGNMENT
    info.extra = struct.pack("<HHH", _PADDING_ID, 2 + padding, _ALIGNMENT) + bytes(padding)
    return info


FORMATS = (FileFormat("spl", "Level arrays in one file", scan, write, is_divisible=True),)
