"""Outputs that are named after their input."""

from collections.abc import Iterator
from contextlib import contextmanager

from sparsel.frontend import stem_of

STEM = "{stem}"


def named_after(path: str, pattern: str) -> str:
    return pattern.replace(STEM, "stdin" if path == "-" else stem_of(path))


@contextmanager
def output_for(path: str, pattern: str) -> Iterator[str]:
    """Yield an input's output. With {stem}, its folder is there for as long as it is needed."""
    output = named_after(path, pattern)
    if STEM not in pattern:
        yield output
        return
    from sparsel.frontend import folder_for

    with folder_for(output):
        yield output
