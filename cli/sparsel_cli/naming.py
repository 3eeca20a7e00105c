"""Outputs that are named after their input."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from sparsel.frontend import stem_of

STEM = "{stem}"


def named_after(path: str, pattern: str) -> str:
    return pattern.replace(STEM, "stdin" if path == "-" else stem_of(path))


def real_path_finder() -> Callable[[str], str]:
    """`os.path.realpath` for many files, which looks into each folder only once."""
    real_folder = cache(os.path.realpath)

    def real_path(path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(real_folder(folder), name)

    return real_path


def _shares_folder(output: str, earlier: str) -> bool:
    """A folder that holds an earlier output is there, and no failing job can remove it."""
    return earlier.rpartition("/")[0] == output.rpartition("/")[0] and os.path.exists(earlier)


@contextmanager
def output_for(path: str, pattern: str, earlier: str = "") -> Iterator[str]:
    """Yield an input's output. With {stem}, its folder is there for as long as it is needed."""
    output = named_after(path, pattern)
    if STEM not in pattern or _shares_folder(output, earlier):
        yield output
        return
    from sparsel.frontend import folder_for

    with folder_for(output):
        yield output
