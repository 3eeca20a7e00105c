"""Cutting a length into ranges, one for each task."""

from collections.abc import Iterator


def spans(length: int, step: int) -> Iterator[range]:
    return (range(start, min(start + step, length)) for start in range(0, length, step))
