"""Comments as they are written: they stay comments, and never make a header too long to read."""

import re
from collections.abc import Callable, Iterable, Sequence

from sparsel.model.limits import MAX_HEADER_BYTES, MAX_HEADER_LINES
from sparsel.model.units import counted
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

_LINE_BYTES = 1000  # Matrix Market and MLIR read lines of up to 1,023.
_SPARE_LINES, _SPARE_BYTES = 8, 2**16  # For the rest of a header.


def as_comments(comments: Iterable[str], marker: str) -> list[str]:
    lines = []
    for comment in comments:
        for line in comment.splitlines() or [""]:
            line = re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udc7f\udd00-\udfff]", " ", line)
            width = _LINE_BYTES if line.isascii() else _LINE_BYTES // 4
            lines += [line[start : start + width] for start in range(0, len(line) or 1, width)]
    return [f"{marker} {line}".rstrip() for line in lines]


def comment_lines(comments: Iterable[str], marker: str, output: Output, job: Job) -> str:
    """The comments of a text file's header."""
    lines = readable_comments(
        as_comments(comments, marker),
        lambda line: len(line.encode(errors="surrogateescape")) + 1,
        output,
        job,
        MAX_HEADER_LINES - _SPARE_LINES,
    )
    return "".join(f"{line}\n" for line in lines)


def readable_comments(
    lines: Sequence[str],
    size_of: Callable[[str], int],
    output: Output,
    job: Job,
    most: int | None = None,
) -> Sequence[str]:
    """The first lines, as many as a header has room for."""
    room = MAX_HEADER_BYTES - _SPARE_BYTES
    for kept, line in enumerate(lines):
        room -= size_of(line)
        if room < 0 or kept == most:
            job.warn(
                f"the last {counted(len(lines) - kept, 'comment line')} would pass the limit for "
                "a header, and had to be left out",
                output.name,
            )
            return lines[:kept]
    return lines
