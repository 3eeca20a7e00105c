"""Cutting a length into ranges, one for each task."""

from bisect import bisect_right
from collections.abc import Callable, Iterator


def spans(length: int, step: int) -> Iterator[range]:
    return (range(start, min(start + step, length)) for start in range(0, length, step))


def even_ranges(parents: int, before: Callable[[int], int], step: int) -> Iterator[range]:
    """Ranges of up to `step` parents, with about as many children, given those `before` each."""
    start = 0
    while start < parents:
        stops = range(start + 1, min(start + step, parents) + 1)
        stop = stops[max(bisect_right(stops, before(start) + step, key=before) - 1, 0)]
        yield range(start, stop)
        start = stop
