"""What the writers of entry lines share."""

import re
from collections.abc import Iterable
from functools import partial

from sparsel.buffers import Scratch
from sparsel.entries import Entries, Part, spans
from sparsel.job import Job
from sparsel.kernels.text import print_entries
from sparsel.outputs import Output
from sparsel.shapes import Shape

_COMMENT_BYTES = 1000  # Matrix Market and MLIR read lines of up to 1,023.


def write_lines(entries: Entries, base: int, output: Output, job: Job) -> None:
    """One line per entry: its indices, then any value."""
    step = job.chunk_entries(len(entries.shape))
    # Text is several times the size of the records, so a large piece is printed in turns.
    items = [(part, span) for part in entries.parts for span in spans(part.length, 2 * step)]
    output.write_each(partial(_print_part, entries.shape, base), items, lambda item: len(item[1]))


def _print_part(shape: Shape, base: int, item: tuple[Part, range], scratch: Scratch) -> memoryview:
    (chunk, recipe), span = item
    batch = recipe.apply(chunk.load(scratch, slice(span.start, span.stop)), scratch)[0]
    return print_entries(batch, shape, base, scratch)


def comment_lines(comments: Iterable[str], marker: str) -> str:
    """Comments that stay comments, whatever they hold."""
    lines = []
    for comment in comments:
        for line in comment.splitlines() or [""]:
            line = re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udc7f\udd00-\udfff]", " ", line)
            width = _COMMENT_BYTES if line.isascii() else _COMMENT_BYTES // 4
            lines += [line[start : start + width] for start in range(0, len(line) or 1, width)]
    return "".join(f"{marker} {line}".rstrip() + "\n" for line in lines)


def spaced(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))
