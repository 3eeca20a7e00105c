"""The Deep Learning Matrix Collection's .smtx: a CSR pattern in three lines."""

import re

from sparsel.encodings.encoding import Encoding
from sparsel.entries import paging
from sparsel.formats.arrays.streamed import streamed_values
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing
from sparsel.formats.file_format import MATRICES, Encodings, FileFormat
from sparsel.formats.interop import layouts
from sparsel.formats.interop.families import family
from sparsel.formats.lists.reading import NumberLists, index_format
from sparsel.formats.lists.writing import write_list
from sparsel.formats.registry import cannot_hold
from sparsel.formats.text.header_lines import HeaderLines
from sparsel.model.dtypes import I64, PATTERN
from sparsel.model.limits import MAX_LINE_BYTES
from sparsel.native.text import ListFormat
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_NUMBER_BYTES = 32  # Room for any spelling of an index, and the blanks around it.
_BLANKS_AND_COMMENTS = rb"(?:[ \t\r]*+(?:[#%][^\n]*+)?(?:\n|\Z))*+"


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    lines = HeaderLines(file)
    first = lines.require(0, "its sizes")
    sizes = first._replace(text=re.sub("[,;]", " ", first.text))
    if len(sizes.fields) != 3:
        raise first.error(
            "expected the rows, columns and entry count, as in 64, 256, 327",
            "if this is a title row, delete it or start it with #",
        )
    rows, columns, count = sizes.integers("the rows, columns and entry count")

    def load() -> Source:
        numbers = rows + 1 + count
        lists = NumberLists(lines, numbers, numbers * _NUMBER_BYTES + MAX_LINE_BYTES, job)
        lists.skip(_BLANKS_AND_COMMENTS)
        positions = lists.read_positions("row offsets", rows, count, ListFormat(I64, rows + 1))
        lists.skip(_BLANKS_AND_COMMENTS)
        layout = index_format(ListFormat(I64, count), 0, columns)
        coordinates = lists.read("column indices", count, layout)
        lists.skip(_BLANKS_AND_COMMENTS)
        if not lists.at_end:
            raise lists.error("expected the file to end after the column indices")
        del lists
        positions, coordinates = paging.kept(positions, job), paging.kept(coordinates, job)
        return layouts.compressed_source((rows, columns), "csr", positions, coordinates, None, job)

    header = Header("smtx", 2, (rows, columns), count, PATTERN, encoding=Encoding.parse("csr"))
    return Scanned(header, load)


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    layout = result.layout
    storage = result.paged(job)
    if layout.dtype is not PATTERN and any(
        (block.view(layout.dtype.dtype) != 1).any() for block in streamed_values(storage).blocks()
    ):
        error = cannot_hold("smtx", "values", lambda other: other.name != "smtx")
        error.hint = f"{error.hint}; or pass --dtype pattern to keep only where the entries are"
        raise error
    output.write(f"{layout.shape[0]}, {layout.shape[1]}, {layout.entries}\n")
    for name in ("positions_1", "coordinates_1"):
        write_list(storage.arrays[name], "spaced", output, job, storage)
        output.write(" \n" if len(storage.arrays[name]) else "\n")
    return Contents(layout.entries, PATTERN)


_CSR = Encodings("csr", lambda encoding: family(encoding) == "csr", default="csr")
FORMATS = (
    FileFormat(
        "smtx",
        "A pattern of the Deep Learning Matrix Collection",
        scan,
        write,
        ranks=MATRICES,
        encodings=_CSR,
    ),
)
