"""Matrix Market as solvers extend it: AMGX and Lis list more of a system after the entries."""

import re

from sparsel.entries.staging import release, stage
from sparsel.formats.base import Header, Reading
from sparsel.formats.text.header_lines import Line
from sparsel.formats.text.listing import Body, Listing, read_listing, sparse_source
from sparsel.formats.text.sections import Sections
from sparsel.model.errors import DataError
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

_VECTORS = {"rhs": "the right-hand side", "solution": "the solution"}


class System(NamedTuple):
    """What a file announces besides its entries."""

    line: Line  # The one that announces it.
    vectors: tuple[str, ...] = ()
    indexed: bool = False  # A vector's lines start with an index, and no length comes before them.
    diagonal: tuple[int, int] | None = None  # The rows and columns of each of its blocks.
    base: int = 1


def amgx_system(lines: list[Line]) -> System:
    words = [word for line in lines for word in re.findall(r"\w+", line.text.lower())]
    sizes = [int(word[:9]) for word in words if word.isascii() and word.isdigit()] or [1]
    return System(
        lines[0],
        tuple(name for word, name in _VECTORS.items() if word in words),
        diagonal=(sizes[0], sizes[-1]) if "diagonal" in words else None,
        base=0 if "base0" in words else 1,
    )


def lis_system(size_line: Line, flags: list[int]) -> System:
    vectors = tuple(name for name, flag in zip(_VECTORS.values(), flags, strict=True) if flag)
    return System(size_line, vectors, indexed=True)


def read_system(system: System, body: Body, header: Header, options: Reading, job: Job) -> Source:
    assert body.count_line and header.shape and header.entries is not None
    sections = Sections(body.lines, body.count_line)
    entries = body._replace(lines=sections.take(header.entries), first=0)
    listing = read_listing(entries, header, header.shape, options, job)
    if system.diagonal:
        listing = _with_diagonal(listing, sections, system, body, header, options, job)
    _skip_vectors(sections, system, body, header, job)
    return sparse_source(listing, header.shape, body, header, options, job)


def _with_diagonal(
    listing: Listing,
    sections: Sections,
    system: System,
    body: Body,
    header: Header,
    options: Reading,
    job: Job,
) -> Listing:
    """Add the blocks of the diagonal, which are listed one on a line, row by row."""
    import numpy as np

    assert system.diagonal and header.shape
    (height, width), (rows, columns) = system.diagonal, header.shape
    if (
        not (height and width and body.value_fields)
        or rows % height
        or rows // height * width > columns
    ):
        raise system.line.error(
            f"a diagonal of values in {height} x {width} blocks does not fit this matrix"
        )
    size = height * width
    blocks = body._replace(
        lines=sections.take(rows // height),
        first=0,
        count_line=system.line,
        row_length=size,
        hints={
            "EXTRA_FIELD": "the diagonal should start here, so the entry count may be too low",
            "COUNT": "these are the values of the diagonal, which follow the entries",
        },
    )
    values = read_listing(blocks, header._replace(entries=rows * width), (), options, job)
    chunks, first = [], 0
    for chunk in values.chunks:
        scratch = Scratch()
        block, place = np.divmod(np.arange(first, first + chunk.length, dtype=np.uint64), size)
        coordinates = [block * height + place // width, block * width + place % width]
        batch = chunk.entries.load(scratch)._replace(columns=coordinates)
        staged = stage(batch, header.shape, job.store, listing.shelf, scratch)
        line_of = None
        if chunk.line_of:
            lines = chunk.line_of.load(scratch)
            last = lines.coordinates(lines.length - 1)
            line_of = stage(lines, last, job.store, listing.shelf, scratch)
        chunks.append(chunk._replace(entries=staged, line_of=line_of))
        first += chunk.length
    release(job.store, values.shelf, None)
    return listing._replace(chunks=listing.chunks + chunks)


def _skip_vectors(sections: Sections, system: System, body: Body, header: Header, job: Job) -> None:
    assert header.shape
    first, names = sections.take(1).get(0), " and ".join(system.vectors)
    if first is None:
        if system.vectors:
            job.warn(
                f"the header announces {names}, but the file ends after the matrix, "
                "so it may be truncated",
                body.lines.file.name,
            )
        return
    if not system.vectors or len(first.fields) > body.value_fields + system.indexed:
        raise first.error(
            f"expected {names or 'the file to end'} after the matrix",
            "the entry count may be too low",
        )
    least = len(system.vectors) * min(header.shape)
    most = len(system.vectors) * (max(header.shape) + (not system.indexed))
    found = 1 + sections.skip(most)
    if not least <= found <= most:
        raise DataError(
            f"the lines after the matrix are too {'few' if found < least else 'many'} for {names}",
            hint="the file may be truncated, or its header wrong",
            line=first.number,
        )
    verb = "is" if len(system.vectors) == 1 else "are"
    job.warn(f"only the matrix is read: {names} {verb} left out", body.lines.file.name)
