"""The kinds of compression that a file may have."""

import os
import sys
from importlib import import_module
from typing import IO, Any, Literal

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


def _library(compression: Compression) -> Any:
    """Loaded by name: one that wraps them all takes as long to load as 40 MB takes to inflate."""
    zstd = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return import_module({"gz": "isal.igzip", "bz2": "bz2", "xz": "lzma", "zst": zstd}[compression])


def decompressed(compression: Compression, stream: IO[bytes]) -> IO[bytes]:
    library, options = _library(compression), {}
    if compression == "zst":  # By default it refuses what zstd --long writes.
        window = library.DecompressionParameter.window_log_max
        options = {"options": {window: window.bounds()[1]}}
    opened: IO[bytes] = library.open(stream, "rb", **options)
    return opened


def compress(compression: Compression, data: memoryview) -> bytes:
    """One whole member, at a level that needs little memory, and with a checksum."""
    library = _library(compression)
    if compression == "zst":
        return bytes(
            library.compress(data, options={library.CompressionParameter.checksum_flag: 1})
        )
    options = {"gz": {"compresslevel": 2, "mtime": 0}, "bz2": {}, "xz": {"preset": 1}}
    return bytes(library.compress(data, **options[compression]))
