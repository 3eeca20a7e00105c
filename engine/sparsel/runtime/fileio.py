"""Operations on files that any number of threads or machines can do at once."""

import os

from sparsel.native.buffers import Items, as_bytes


def read_at(descriptor: int, offset: int, into: memoryview) -> int:
    """Fill a buffer, and return how many were read: fewer only at the end of the file."""
    done = 0
    while done < len(into) and (count := os.preadv(descriptor, [into[done:]], offset + done)):
        done += count
    return done


def write_at(path: str, offset: int, data: Items) -> None:
    """Write into a file that exists, so that a late task cannot bring a removed one back."""
    view = as_bytes(data)
    descriptor = os.open(path, os.O_WRONLY)
    try:
        while view:
            count = os.pwrite(descriptor, view, offset)
            view, offset = view[count:], offset + count
    finally:
        os.close(descriptor)


def remove_tree(folder: str) -> None:
    import shutil  # It loads three compressors, which most jobs never need.

    shutil.rmtree(folder, ignore_errors=True)
