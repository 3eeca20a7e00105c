"""The entries that a text file lists, one per line, checked against what its header declares."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

from sparsel import remap, transforms
from sparsel.batch import Batch
from sparsel.buffers import Scratch
from sparsel.conversion import Source
from sparsel.dtypes import C128, F64, PATTERN, ValueType
from sparsel.entries import EVERY, Entries, Feed, Recipe
from sparsel.errors import DataError
from sparsel.formats.base import MOST_PROBLEMS, Header, Reading
from sparsel.formats.header_lines import HeaderLines, Line
from sparsel.formats.line_faults import describe
from sparsel.formats.numbered import Numbered, check_triangles, find_duplicates
from sparsel.formats.text_chunks import Parser, parse_chunks
from sparsel.job import Job
from sparsel.kernels.text import LineFormat
from sparsel.limits import MAX_SIZE
from sparsel.remap import Remap
from sparsel.shapes import Shape
from sparsel.staging import Staged, release
from sparsel.store import new_shelf
from sparsel.units import counted


class Body(NamedTuple):
    """Where a file's entries start, and how their lines are written."""

    lines: HeaderLines
    first: int  # Which of the significant lines is the first entry.
    base: int = 1
    value_fields: int = 1
    whole: bool = False
    parenthesised: bool = False
    count_line: Line | None = None  # The one that declares how many entries there are.


class Listing(NamedTuple):
    chunks: list[Numbered]
    largest: Shape  # Coordinate in each dimension.
    dtype: ValueType
    shelf: str

    @property
    def length(self) -> int:
        return sum(chunk.length for chunk in self.chunks)

    @property
    def least_shape(self) -> Shape:
        return tuple(coordinate + 1 if self.chunks else 0 for coordinate in self.largest)


def read_listing(
    body: Body, header: Header, sizes: Shape | None, options: Reading, job: Job
) -> Listing:
    """Parse every entry line. `sizes` bounds the indices, unless it is None."""
    start, file = body.lines.get(body.first), body.lines.file
    sizes = (MAX_SIZE,) * header.rank if sizes is None else sizes
    # A pattern has no values to parse, and values must be read before they can be dropped.
    dtype = (
        options.dtype
        if body.value_fields and options.dtype not in (None, PATTERN)
        else header.dtype
    )
    assert dtype is not None
    layout = LineFormat(
        sizes,
        body.base if options.index_base is None else options.index_base,
        body.value_fields,
        dtype,
        body.whole,
        body.parenthesised,
        start.separator
        if start and len(sizes) + body.value_fields - body.parenthesised > 1
        else "",
        not job.tuning.fast_paths,
        not job.tuning.vectors,
    )
    parser = Parser(
        layout, 1 if options.problems is None else MOST_PROBLEMS, job.store, new_shelf()
    )
    chunks, largest, rounded, skipped = [], (0,) * len(sizes), 0, 0
    line, done = (start.number, start.offset) if start else (0, 0)
    for chunk in parse_chunks(body.lines, done, parser, job) if start else ():
        for fault in chunk.faults:
            error = describe(fault, line + fault.line, layout)
            if fault.status == "LINE_TOO_LONG":  # Its end was never read, so nothing after it was.
                raise error
            report(error, file.name, options)
        if chunk.entries.length:
            chunks.append(Numbered(chunk.entries, line, chunk.line_of))
        largest = tuple(map(max, largest, chunk.largest))
        line, done = line + chunk.lines, done + chunk.text_bytes
        rounded, skipped = rounded + chunk.rounded, skipped + len(chunk.faults)
        job.report("reading", done, file.size, "bytes")

    listing = Listing(chunks, largest, dtype, parser.shelf)
    if header.entries is not None and listing.length + skipped != header.entries:
        report(_miscount(body, header.entries, listing, skipped), file.name, options)
    # A file that declares a narrow float type spells its values no more exactly than that needs.
    if rounded and (dtype is not header.dtype or dtype in (F64, C128)):
        job.warn(
            f"{counted(rounded, 'whole number')} rounded to fit {dtype}; "
            "--dtype i64 or u64 keeps integers exact",
            file.name,
        )
    return listing


def report(error: DataError, path: str, options: Reading) -> None:
    """Raise a problem, or list it if they are being collected and there is room for more."""
    error.path = path
    if options.problems is None or len(options.problems) + 1 >= MOST_PROBLEMS:
        raise error
    options.problems.append(error)


def _miscount(body: Body, declared: int, listing: Listing, skipped: int) -> DataError:
    assert body.count_line is not None
    found = listing.length + skipped
    hint = "the file may be truncated; if it is whole, correct the header"
    if found > declared:
        hint = "correct the header"
        if not skipped:
            starts = _starts(listing.chunks)
            at = bisect_right(starts, declared) - 1
            line = listing.chunks[at].lines(Scratch())[declared - starts[at]]
            hint += f", or remove the entries from {body.lines.file.name}:{line} on"
    return body.count_line.error(f"{counted(declared, 'entry')} declared but {found:,} found", hint)


def _starts(chunks: Sequence[Numbered]) -> list[int]:
    return list(accumulate((chunk.length for chunk in chunks), initial=0))


def sparse_source(
    listing: Listing, shape: Shape, body: Body, header: Header, options: Reading, job: Job
) -> Source:
    """The tensor of a file that gives every entry's coordinates."""
    path = body.lines.file.name
    recipe = Recipe(Remap(len(shape)))
    feed = Feed(
        [chunk.entries for chunk in listing.chunks],
        (recipe,),
        partial(release, job.store, listing.shelf),
    )
    entries = Entries(shape, listing.dtype, (feed,))
    if header.symmetry != "general":
        for error in check_triangles(listing.chunks, shape, header.symmetry, path, job):
            report(error, path, options)
        entries = transforms.mirror(entries, header.symmetry)
    return Source(
        entries, find_duplicates=partial(find_duplicates, listing.chunks, shape, path, job)
    )


def read_sparse(body: Body, header: Header, options: Reading, job: Job) -> Source:
    listing = read_listing(body, header, header.shape, options, job)
    shape = listing.least_shape if header.shape is None else header.shape
    return sparse_source(listing, shape, body, header, options, job)


class _Cells(NamedTuple):
    """Values of a dense file, whose one coordinate is their place in it."""

    values: Staged
    first: int

    @property
    def length(self) -> int:
        return self.values.length

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        import numpy as np

        places = range(self.first, self.first + self.length)[which]
        column = np.arange(places.start, places.stop, places.step, dtype=np.uint64)
        return self.values.load(scratch, which)._replace(columns=[column])


def dense_count(shape: Shape, symmetry: str) -> int:
    """How many values a dense file lists."""
    if symmetry == "general":
        return prod(shape)
    return shape[0] * (shape[0] + (-1 if symmetry == "skew-symmetric" else 1)) // 2


def read_dense(body: Body, header: Header, order: str, options: Reading, job: Job) -> Source:
    """Read a file that lists every value, in C or F order."""
    assert header.shape is not None and header.entries is not None
    listing = read_listing(body, header, (), options, job)
    complete = listing.length == header.entries  # If not, the problems have been listed.
    cells = [
        _Cells(chunk.entries, first)
        for chunk, first in zip(listing.chunks, _starts(listing.chunks), strict=False)
    ]
    feed = Feed(cells, (Recipe(Remap(1), drops_fill=True),))
    entries = Entries((header.entries,), listing.dtype, (feed,), order=(0,))
    if not complete:
        return Source(entries._replace(shape=header.shape, feeds=(), order=None))
    if header.symmetry == "general":
        return Source(transforms.reshape(entries, header.shape, order))
    side, with_diagonal = header.shape[0], header.symmetry != "skew-symmetric"
    lower = entries.remapped(
        lambda program: remap.from_triangle(program, side, with_diagonal), header.shape, None
    )
    return Source(transforms.mirror(lower, header.symmetry))
