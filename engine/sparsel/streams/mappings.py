"""A file mapped into memory. Unlike Python's mmap, it holds no descriptor open."""

import ctypes
import mmap
import os
import weakref
from ctypes import c_int, c_int64, c_size_t, c_void_p

from sparsel.streams.watching import Stamp

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = (c_void_p, c_size_t, c_int, c_int, c_int, c_int64)
_libc.mmap.restype = c_void_p
_libc.munmap.argtypes = (c_void_p, c_size_t)
_libc.madvise.argtypes = (c_void_p, c_size_t, c_int)
_FAILED = c_void_p(-1).value


class FileMapping:
    """`data` is read-only, and stays mapped for as long as any view of it lives."""

    def __init__(self, path: str) -> None:
        self._path, self._address, self.data = path, None, memoryview(b"")
        with open(path, "rb", buffering=0) as file:
            stamp = Stamp.of(file.fileno())
            assert stamp
            self._identity, self.content = stamp.identity, stamp.content
            if not (size := stamp.content[0]):
                return
            self._address = _libc.mmap(
                None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0
            )
            if self._address == _FAILED:
                raise OSError(code := ctypes.get_errno(), os.strerror(code), path)
        pages = (ctypes.c_char * size).from_address(self._address)
        weakref.finalize(pages, _libc.munmap, self._address, size).atexit = False
        self.data = memoryview(pages).cast("B").toreadonly()

    def unload(self) -> None:
        if self._address:
            _libc.madvise(self._address, len(self.data), mmap.MADV_DONTNEED)

    def was_rewritten(self) -> bool:
        """Whether `data` has changed. A file that was only replaced or removed stays mapped."""
        now = Stamp.of(self._path)
        return now is not None and now.identity == self._identity and now.content != self.content
