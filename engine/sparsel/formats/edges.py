"""Edge lists, as SNAP has them: directed, counted from 0, with an optional weight."""

from functools import partial

from sparsel.conversion import Source
from sparsel.dtypes import F64, PATTERN
from sparsel.entries import count_entries, least_shape
from sparsel.errors import DataError
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing, cannot_hold
from sparsel.formats.comments import comment_lines
from sparsel.formats.header_lines import HeaderLines, comment_text
from sparsel.formats.listing import Body, read_listing, sparse_source
from sparsel.formats.text_writing import write_lines
from sparsel.inputs import Input
from sparsel.job import Job
from sparsel.outputs import Output
from sparsel.result import Result
from sparsel.units import format_shape


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    lines = HeaderLines(file)
    first = lines.get(0)
    if first is None and options.shape is None:
        raise DataError(
            "the file has no edges, so its shape is unknown",
            hint="if it is meant to be empty, pass --input-shape",
            line=1,
        )
    weighted = first is not None and len(first.fields) > 2
    comments = tuple(map(comment_text, lines.comments_before(0)))
    shape = options.shape if options.shape and len(options.shape) == 2 else None
    header = Header("edges", 2, shape, None, F64 if weighted else PATTERN, comments=comments)
    return Scanned(header, partial(_load, Body(lines, 0, 0, int(weighted)), header, options, job))


def _load(body: Body, header: Header, options: Reading, job: Job) -> Source:
    listing = read_listing(body, header, header.shape, options, job)
    return sparse_source(
        listing, header.shape or (max(listing.least_shape),) * 2, body, header, options, job
    )


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    entries = result.entries(job)
    if len(entries.shape) != 2:
        raise cannot_hold("edges", f"a tensor of rank {len(entries.shape)}", "tns, mtx and spl")
    if entries.dtype.kind == "c":
        raise cannot_hold("edges", "complex values", "mtx, spl, json and npz")
    if (max(least_shape(entries, job) or (0,)),) * 2 != entries.shape:
        job.warn(
            f"an edge list has no header, "
            f"so the shape {format_shape(entries.shape)} cannot be read back from it",
            output.name,
        )
    output.write(comment_lines(options.comments, "#", output, job))
    write_lines(entries, 0, output, job)
    return Contents(count_entries(entries, job), entries.dtype)
