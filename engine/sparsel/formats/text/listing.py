"""The entries that a text file lists, one per line, checked against what its header declares."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from math import prod

from sparsel.entries import remap, transforms
from sparsel.entries.chunks import EVERY, Entries, Feed, Recipe, count_entries
from sparsel.entries.staging import Staged, release
from sparsel.formats.base import MOST_PROBLEMS, Header, Reading, warn_of_rounded_text
from sparsel.formats.text.chunks import ParsedChunk, Parser, parse_chunks
from sparsel.formats.text.header_lines import HeaderLines, Line
from sparsel.formats.text.line_faults import EMPTY_HINT, LineFault, describe
from sparsel.formats.text.numbered import Numbered, check_triangles, find_duplicates
from sparsel.model.dtypes import C128, F64, PATTERN, ValueType
from sparsel.model.errors import DataError
from sparsel.model.limits import MAX_SIZE
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.native.lasting import Lasting
from sparsel.native.nodes import listed
from sparsel.native.program import Remap
from sparsel.native.text import TEXT_PADDING, LineFormat
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf

_MOST_SURPLUS = 2**17  # Entries past the declared count, after which a stream is read no further.
_EARLY_LINES = 16


class Body(NamedTuple):
    """Where a file's entries start, and how their lines are written."""

    lines: HeaderLines
    first: int  # Which of the significant lines is the first entry.
    base: int = 1
    value_fields: int = 1
    whole: bool = False
    parenthesised: bool = False
    count_line: Line | None = None  # The one that declares how many entries there are.
    separator: str | None = None  # If the first entry does not show it plainly.
    dictionaries: bool = False
    parser: type[Parser] = Parser
    row_length: int = 0  # Of a dense file with several values on a line.
    width_is_inferred: bool = False  # Only the first entry says how many fields a line has.
    # What a format knows about the cause of an early fault, by its status; COUNT is a miscount.
    hints: Mapping[str, str] = {}
    other_counts: Mapping[int, str | None] = {}  # The hint for each; None if it is as good.
    counted_noun: str = "entry"
    spare_fields: int = 0  # That a line may have after its value. They are not read.
    letter: str | None = None  # That starts an entry's line in DIMACS; it may be empty.
    folded: bool = False  # An entry above the diagonal stands for its mirror.


class Listing(NamedTuple):
    chunks: list[Numbered]
    largest: Shape  # Coordinate in each dimension.
    dtype: ValueType
    shelf: str
    has_notes: bool = False  # Some lines say something more, which is left out.

    @property
    def length(self) -> int:
        return sum(chunk.length for chunk in self.chunks)

    @property
    def least_shape(self) -> Shape:
        return tuple(coordinate + 1 if self.chunks else 0 for coordinate in self.largest)


def warn_of_konect(comments: Sequence[str], path: str, job: Job) -> None:
    """For the formats that its lines pass for. Only naming one of them gets past its signature."""
    for words in (comment.lower().split() for comment in comments):
        if 0 < len(words) <= 2 and words[0] in ("sym", "asym", "bip"):
            job.warn(
                "the header is that of konect, whose nodes count from 1 and whose edges may be "
                "undirected; --from konect reads the graph that it describes",
                path,
            )
            return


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
        _separator(body, len(sizes), start),
        not job.tuning.fast_paths,
        not job.tuning.vectors,
        body.dictionaries,
        body.row_length,
        _tab_cells(start) if start and body.width_is_inferred else 0,
        body.spare_fields,
        body.letter is not None,
        body.letter or "",
        body.folded,
        not job.tuning.avx512,
    )
    most = None
    if header.entries is not None and file.size is None:
        most = max([header.entries, *body.other_counts]) + _MOST_SURPLUS
    most_faults = 1 if options.problems is None else MOST_PROBLEMS
    parser = body.parser(layout, most_faults, job.store, new_shelf(), most)
    chunks, largest, rounded, skipped = [], (0,) * len(sizes), 0, 0
    found, has_notes = 0, False
    line, done = (start.number, start.offset) if start else (0, 0)
    for chunk in _parsed(body.lines, done, parser, job) if start else ():
        for fault in chunk.faults:
            error = _blame(fault, line + fault.line, layout, body, header)
            if fault.status == "LINE_TOO_LONG":  # Its end was never read, so nothing after it was.
                raise error
            report(error, file.name, options)
        if chunk.entries.length:
            chunks.append(Numbered(chunk.entries, line, chunk.line_of))
        largest = tuple(map(max, largest, chunk.largest))
        line, done = line + chunk.lines, done + chunk.text_bytes
        rounded, skipped = rounded + chunk.rounded, skipped + len(chunk.faults)
        found += chunk.entries.length
        has_notes = has_notes or chunk.has_notes
        if most is not None and found > most:
            assert body.count_line and header.entries is not None
            raise body.count_line.error(
                f"{counted(header.entries, body.counted_noun)} declared "
                f"but more than {most:,} found",
                "the rest was not read; check the header, and that this is the right file",
            )
        job.report("reading", done, file.size, "bytes")

    listing = Listing(chunks, largest, dtype, parser.shelf, has_notes)
    skipped *= body.row_length or 1
    if (
        header.entries not in (None, found + skipped)
        and body.other_counts.get(found + skipped, "") is not None
    ):
        assert header.entries is not None
        report(_miscount(body, header.entries, listing, skipped), file.name, options)
    if start and layout.cells and _has_empty_column(start):
        job.warn(
            f"line {start.number} has two tabs in a row, which are read as one separator; "
            "if they enclose an empty cell, the later columns have shifted",
            file.name,
        )
    # A file that declares a narrow float type spells its values no more exactly than that needs.
    if dtype is not header.dtype or dtype in (F64, C128):
        warn_of_rounded_text(rounded, dtype, job)
    return listing


def _parsed(lines: HeaderLines, offset: int, parser: Parser, job: Job) -> Iterable[ParsedChunk]:
    """A small file has been read already, and is parsed here, in one piece."""
    data = lines.file.contents
    if data is None or len(data) != lines.file.size or job.cluster:
        return parse_chunks(lines, offset, parser, job)
    text = Lasting().take(len(data) + 1 + TEXT_PADDING)
    text[: len(data)] = data
    return [parser.parse(text[offset:], len(data) - offset, Lasting())]


def _separator(body: Body, rank: int, start: Line | None) -> str:
    if body.separator is not None:
        return body.separator
    fields = rank + body.value_fields * (body.row_length or 1) - body.parenthesised
    return start.separator if start and fields > 1 else ""


def _tab_cells(start: Line) -> int:
    """Tabs may align columns, or enclose empty cells. If the first entry leaves that in doubt, the
    lines that have as many tabs must have them in the same places."""
    filled = start.filled_cells
    if start.separator or all(filled) or len(filled) > 62:
        return 0
    return sum(cell << at for at, cell in enumerate([*filled, True]))


def _has_empty_column(start: Line) -> bool:
    return len(set(re.findall(r"\t+", start.content.replace(" ", "")))) > 1


def _blame(
    fault: LineFault, number: int, layout: LineFormat, body: Body, header: Header
) -> DataError:
    start = body.lines.get(body.first)
    assert start is not None
    if layout.cells and fault.status in ("EMPTY_CELL", "EXTRA_FIELD") and "\t\t" in start.content:
        fields = fault.data.split()
        if len(fields) == len(start.filled_cells) and not any(b"#" in field for field in fields):
            return start.error(f"a cell is empty, where line {number} has a number", EMPTY_HINT)
    error = describe(fault, number, layout, header.dtype)
    is_early = number - start.number < _EARLY_LINES
    if is_early and fault.status in body.hints and error.hint != EMPTY_HINT:
        error.hint = "; ".join(filter(None, (error.hint, body.hints[fault.status])))
    return error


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
    hint = body.other_counts.get(found) or "; ".join(filter(None, (hint, body.hints.get("COUNT"))))
    return body.count_line.error(
        f"{counted(declared, body.counted_noun)} declared but {found:,} found", hint
    )


def _starts(chunks: Sequence[Numbered]) -> list[int]:
    return list(accumulate((chunk.length for chunk in chunks), initial=0))


def sparse_source(
    listing: Listing, shape: Shape, body: Body, header: Header, options: Reading, job: Job
) -> Source:
    """The tensor of a file that gives every entry's coordinates."""
    path = body.lines.file.name
    recipe = Recipe(Remap(len(shape)))
    staged = [chunk.entries for chunk in listing.chunks]
    feed = Feed(staged, (recipe,), partial(release, job.store, listing.shelf))
    entries = Entries(shape, listing.dtype, (feed,))
    if header.symmetry != "general":
        for error in check_triangles(listing.chunks, shape, header.symmetry, path, job):
            report(error, path, options)
        entries = transforms.mirror(entries, header.symmetry)
    return Source(entries, find_duplicates=partial(find_duplicates, listing.chunks, path, job))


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
        places = range(self.first, self.first + self.length)[which]
        column = listed(places, scratch)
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
    # If a count is wrong, the problem has been listed.
    complete = listing.length == header.entries or body.other_counts.get(listing.length, "") is None
    cells = [
        _Cells(chunk.entries, first)
        for chunk, first in zip(listing.chunks, _starts(listing.chunks), strict=False)
    ]
    feed = Feed(cells, (Recipe(Remap(1), drops_fill=True),))
    entries = Entries((listing.length,), listing.dtype, (feed,), order=(0,))
    if not complete:
        return Source(entries._replace(shape=header.shape, feeds=(), order=None))
    if header.symmetry == "general":
        from sparsel.steps.reshape import Reshape

        return Source(Reshape(header.shape, order).apply(entries))
    side, is_skew = header.shape[0], header.symmetry == "skew-symmetric"
    with_diagonal = not is_skew or listing.length > header.entries
    lower = entries.remapped(
        lambda program: remap.from_triangle(program, side, with_diagonal), header.shape, None
    )
    if is_skew and with_diagonal:
        diagonal = lower.remapped(
            lambda program: remap.keep_difference(program, 0, 1), lower.shape, None
        )
        if count_entries(diagonal, job):
            assert body.count_line is not None
            raise body.count_line.error(
                f"{counted(header.entries, 'entry')} declared but {listing.length:,} found: "
                "the file seems to list a diagonal, which is not zero",
                "a skew-symmetric matrix has a zero diagonal; check the header's symmetry",
            )
    return Source(transforms.mirror(lower, header.symmetry))
