"""Where arrays get their memory."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from sparsel.dtypes import Array

HUGE_PAGE = 2 * 2**20


def allocate(length: int, dtype: Any = np.uint8) -> Array:
    """Return zeros. Large arrays get whole huge pages, and go back to the system when dropped.

    Faulting in 4 KiB pages would cost more than the sort that fills them.
    """
    size = length * np.dtype(dtype).itemsize
    if size < HUGE_PAGE:
        return np.zeros(length, dtype)
    try:
        mapping = mmap.mmap(-1, size + 2 * HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size:,} bytes") from None
    with suppress(AttributeError, OSError):  # Only Linux has them, and not every kernel.
        mapping.madvise(mmap.MADV_HUGEPAGE)
    start = -np.frombuffer(mapping, np.uint8).ctypes.data % HUGE_PAGE
    return np.frombuffer(mapping, dtype, length, start)


class Scratch:
    """One thread's working memory. What a task takes is reused, still in cache, by the next.

    A new Scratch that is never reset hands out ordinary arrays, which may be kept.
    """

    def __init__(self) -> None:
        self._buffer: Array = np.empty(0, np.uint8)
        self._used = 0
        self._peak = 0

    def take(self, length: int, dtype: Any = np.uint64) -> Array:
        size = length * np.dtype(dtype).itemsize
        start = self._used
        # The spare cache line keeps equal buffers from mapping to the same cache sets.
        self._used = (start + size + 127) & -64
        self._peak = max(self._peak, self._used)
        if self._used > len(self._buffer):
            return np.empty(length, dtype)
        taken: Array = self._buffer[start : start + size].view(dtype)
        return taken

    def take_rows(self, rows: int, width: int) -> Array:
        return self.take(rows * width).reshape(rows, width)

    def reset(self) -> None:
        self._used = 0
        if self._peak > max(len(self._buffer), HUGE_PAGE // 2):
            self._buffer = allocate(2 * self._peak)

    @contextmanager
    def frame(self) -> Iterator[None]:
        """Give back, on leaving, whatever is taken inside."""
        used = self._used
        yield
        self._used = used
