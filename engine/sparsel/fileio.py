"""Whole reads and writes at an offset, which any number of threads or machines can do at once."""

import os
from typing import Any

from sparsel.dtypes import Array


def read_at(descriptor: int, offset: int, into: Array) -> int:
    """Fill an array of bytes, and return how many were read: fewer only at the end of the file."""
    done = 0
    while done < len(into) and (count := os.preadv(descriptor, [into[done:].data], offset + done)):
        done += count
    return done


def write_at(path: str, offset: int, data: Any) -> None:
    """Write into a file that exists, so that a late task cannot bring a removed one back."""
    view = memoryview(data).cast("B")
    descriptor = os.open(path, os.O_WRONLY)
    try:
        while view:
            count = os.pwrite(descriptor, view, offset)
            view, offset = view[count:], offset + count
    finally:
        os.close(descriptor)
