"""The kinds of compression that a file may have."""

import os
import sys
from typing import IO, Literal

Compression = Literal["gz", "bz2", "xz", "zst"]
COMPRESSIONS: dict[Compression, bytes] = {
    "gz": b"\x1f\x8b",
    "bz2": b"BZh",
    "xz": b"\xfd7zXZ\0",
    "zst": b"\x28\xb5\x2f\xfd",
}


def split_compression(name: str) -> tuple[str, Compression | None]:
    """Return a file's name without any suffix of compression, and that compression."""
    stem, suffix = os.path.splitext(name)
    return next(
        ((stem, known) for known in COMPRESSIONS if suffix.lower() == f".{known}"), (name, None)
    )


def decompressed(compression: Compression, stream: IO[bytes]) -> IO[bytes]:
    opened: IO[bytes]
    if compression == "gz":  # xopen would use isal too, but loads for as long as 40 MB inflate.
        from isal import igzip

        opened = igzip.open(stream)
    else:
        from xopen import xopen

        opened = xopen(stream, "rb", threads=0, format=compression)
    return opened


def compress(compression: Compression, data: memoryview) -> bytes:
    """One whole member, at a level that needs little memory, and with a checksum."""
    if compression == "gz":
        from isal import igzip

        return bytes(igzip.compress(data, 2, mtime=0))
    if compression == "bz2":
        import bz2

        return bz2.compress(data)
    if compression == "xz":
        import lzma

        return lzma.compress(data, preset=1)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})
