"""Rutherford-Boeing and Harwell-Boeing: compressed columns in fixed-width Fortran fields."""

import re
from functools import partial

from sparsel.encodings.encoding import Encoding
from sparsel.entries import paging
from sparsel.formats.base import Header, Reading, Scanned
from sparsel.formats.file_format import FileFormat
from sparsel.formats.interop import layouts
from sparsel.formats.lists.fortran_formats import find_formats, list_format
from sparsel.formats.lists.reading import NumberLists, index_format, part_type
from sparsel.formats.text.header_lines import HeaderLines, Line
from sparsel.formats.triangles import mirrored
from sparsel.model.dtypes import C128, F64, I64, PATTERN, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.limits import MAX_LINE_BYTES
from sparsel.native.text import ListFormat
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input

_FIELDS = {"r": F64, "c": C128, "i": I64, "p": PATTERN}
_SYMMETRIES = {
    **{"u": "general", "r": "general"},
    **{"s": "symmetric", "h": "hermitian", "z": "skew-symmetric"},
}
_SUPPLEMENTS = {
    **{"rhs": "right-hand sides", "sln": "solutions", "est": "estimates", "ord": "orderings"},
    **{"evl": "eigenvalues", "evc": "eigenvectors", "svl": "singular values"},
    **{"svc": "singular vectors", "geo": "geometry", "avl": "auxiliary values"},
    **dict.fromkeys(("sbv", "sbm", "sbp"), "a Schur basis"),
    **dict.fromkeys(("ipt", "icv"), "a partition or covering"),
    "lvl": "Laplacian vectors",
}
_TYPE_LINE = rb"(?im)^[ \t]*[rcip][urshz][ae][ \t]+\d"
_LINE_SLACK = 128  # Bytes that a line may have beyond its fields.


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    lines = HeaderLines(file)
    title = lines.next_line()
    counts = _line_counts(_next_line(lines, "its line counts"))
    described = _next_line(lines, "its type code")
    dtype, symmetry = _type_of(described)
    sizes = described._replace(text=re.sub(r"\S+", "   ", described.text, count=1))
    numbers = sizes.integers("the rows, columns and entry count")
    if len(numbers) not in (3, 4):
        raise described.error("expected the rows, columns and entry count after the type code")
    formats = _formats(_next_line(lines, "its Fortran formats"), 2 if dtype is PATTERN else 3)
    if has_vectors := any(counts[4:5]):
        _next_line(lines, "the header of its right-hand sides")

    assert title is not None
    rows, columns, count = numbers[:3]
    comment = " ".join(title.text.split())
    shape, comments = (rows, columns), (comment,) if comment else ()
    header = Header("rb", 2, shape, count, dtype, symmetry, Encoding.parse("csc"), comments)
    return Scanned(header, partial(_load, lines, header, formats, has_vectors, options, job))


def _next_line(lines: HeaderLines, what: str) -> Line:
    while line := lines.next_line():
        if line.text.strip():
            return line
    raise DataError(
        f"the file ends before {what}",
        hint="it may be empty or truncated",
        line=max(lines.lines_read, 1),
    )


def _type_of(line: Line) -> tuple[ValueType, str]:
    code = line.text.split()[0]
    if not re.fullmatch("[rcip][urshz][ae]", code.lower()):
        raise line.error(f"expected a type code such as RUA, but found {quote(code)}", field=code)
    field, symmetry, form = tuple(code.lower())
    if form == "e":
        raise line.error(
            f"the type {code} is an elemental (unassembled) matrix, which cannot be read",
            "assemble it first, or fetch its Matrix Market version",
            code,
        )
    return _FIELDS[field], _SYMMETRIES[symmetry]


def _line_counts(line: Line) -> list[int]:
    if held := _SUPPLEMENTS.get(line.text.lstrip()[:3].lower()):
        raise line.error(
            f"this file holds {held}, not a matrix",
            "it supplements a Rutherford-Boeing matrix, which is in another file",
        )
    return line.integers("the line counts of a Boeing header")


def _formats(line: Line, count: int) -> list[ListFormat]:
    spellings = find_formats(line.text)
    if len(spellings) < count:
        raise line.error(f"expected {count} Fortran formats, such as (16I5) or (4E20.12)")
    formats = []
    for spelling in spellings[:count]:
        if not (layout := list_format(spelling)):
            raise line.error(
                f"cannot read the Fortran format {quote(spelling)}",
                "expected like fields, evenly spaced, such as (16I5), (1X,8I9) or (1P3D24.15)",
                spelling,
            )
        formats.append(layout)
    return formats


def _check_end(lists: NumberLists, last: ListFormat, has_vectors: bool) -> None:
    stride, length = last.width + last.gap, lists.unfinished_line
    if length and all(
        0 < (length - margin) % stride < last.width for margin in (last.first_margin, last.margin)
    ):
        raise lists.error("the file ends in the middle of a field", "it may be truncated")
    if line := lists.find_later(_TYPE_LINE if has_vectors else rb"[^\s\0\x1a]"):
        raise DataError(
            "more text follows the matrix",
            hint="if it is another matrix, save each in its own file; if not, check the header",
            line=max(line - 2, 1) if has_vectors else line,
        )


def _load(
    lines: HeaderLines,
    header: Header,
    formats: list[ListFormat],
    has_vectors: bool,
    options: Reading,
    job: Job,
) -> Source:
    assert header.shape is not None and header.entries is not None
    (rows, columns), count, dtype = header.shape, header.entries, header.dtype
    if options.dtype and options.dtype.kind == dtype.kind:
        dtype = options.dtype  # Parsing straight to it rounds only once.
    lengths = (columns + 1, count, count * (2 if dtype.kind == "c" else 1))[: len(formats)]
    most_bytes = sum(
        (length // layout.per_line + 1)
        * (layout.per_line * (layout.width + layout.gap) + layout.margin + _LINE_SLACK)
        for length, layout in zip(lengths, formats, strict=True)
    )
    lists = NumberLists(lines, sum(lengths), most_bytes + MAX_LINE_BYTES, job)
    positions = lists.read_positions("column pointers", columns, count, formats[0]._replace(base=1))
    coordinates = lists.read("row indices", count, index_format(formats[1], 1, rows))
    values = None
    if dtype is not PATTERN:
        layout = formats[2]._replace(dtype=part_type(dtype))
        values = lists.read("values", lengths[2], layout, part_type(header.dtype)).view(dtype.dtype)
    _check_end(lists, formats[-1], has_vectors)
    if has_vectors:
        job.warn("only the matrix is read: the right-hand sides are left out", lines.file.name)
    positions, coordinates = paging.kept(positions, job), paging.kept(coordinates, job)
    values = None if values is None else paging.kept(values, job)
    source = layouts.compressed_source(header.shape, "csc", positions, coordinates, values, job)
    return mirrored(source, header.symmetry, job, options.dtype)


FORMATS = (FileFormat("rb", "An assembled Rutherford-Boeing or Harwell-Boeing matrix", scan),)
