"""SciPy's .npz, and telling it from the other ZIP archives of arrays by its members."""

from contextlib import closing
from math import prod
from typing import Any

import numpy as np

from sparsel.encodings.encoding import Encoding
from sparsel.formats.arrays import binsparse, pydata
from sparsel.formats.arrays.numpy_files import Archive, contents_of, write_archive
from sparsel.formats.arrays.streamed import Streamed, streamed_values, warn_of_widths
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing
from sparsel.formats.file_format import NO_SCALARS, Encodings, FileFormat
from sparsel.formats.interop import layouts, scipy
from sparsel.formats.stored import spl
from sparsel.model.errors import DataError, quote
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_MEMBERS = {
    "coo": {"row": "coordinates_0", "col": "coordinates_1"},
    "dia": {"offsets": "coordinates_0"},
}
_COMPRESSED_MEMBERS = {"indices": "coordinates_1", "indptr": "positions_1"}


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    archive = Archive(file.local_file(job), job)
    if spl.MANIFEST in archive:
        archive.close()
        return spl.scan_file(archive.path, job)
    if "binsparse" in archive:
        return binsparse.scan_archive(archive, options, job)
    if "fill_value" in archive:
        return pydata.scan_archive(archive, job)
    if "format" not in archive:
        raise DataError(
            f"the archive holds {quote(', '.join(archive.names))}, which is not a sparse array of "
            "SciPy, pydata/sparse or Binsparse",
            hint="save a matrix with scipy.sparse.save_npz or a dense array with numpy.save, "
            "and unzip any other archive",
        )
    name, shape, data = archive.read_text("format"), archive.read_shape(), archive.describe("data")
    if name not in scipy.FAMILIES:
        raise DataError(
            f"unknown SciPy format {quote(name)}",
            hint=f"expected one of {', '.join(scipy.FAMILIES)}",
        )

    def part(member: str) -> Any:
        if member != "coords":
            return archive.read(member)
        if member in archive:
            return np.atleast_2d(archive.read(member))
        return archive.read("row"), archive.read("col")

    stored_as = _encoding_of(name, len(shape), data.shape)
    header = Header("npz", len(shape), shape, prod(data.shape), data.value_type, encoding=stored_as)

    def load() -> Source:
        with closing(archive):
            return scipy.source_of_parts(name, shape, part, job)

    return Scanned(header, load)


def _encoding_of(name: str, rank: int, data_shape: tuple[int, ...]) -> Encoding | None:
    if name == "bsr":
        if len(data_shape) != 3 or 0 in data_shape[1:]:
            return None  # Loading says what is wrong.
        name += f":{data_shape[1]}x{data_shape[2]}"
    return Encoding.parse("coo" if (name, rank) == ("csr", 1) else name, rank)


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    layout, name = result.layout, layouts.family(result.layout.encoding)
    assert name
    index, storage = layouts.signed_type(layout), result.paged(job)
    members = {"data": streamed_values(storage)._replace(shape=layouts.values_shape(layout, name))}
    if name == "coo" and len(layout.shape) != 2:
        columns = layouts.coordinate_columns(storage.arrays)
        members["coords"] = Streamed((len(columns), layout.entries), index, columns, storage)
    else:
        for member, own in _MEMBERS.get(name, _COMPRESSED_MEMBERS).items():
            members[member] = Streamed.of(storage.arrays[own], index, storage)
    roles = ["coordinates", *(["positions"] if "indptr" in members else [])]
    warn_of_widths(dict.fromkeys(roles, index), options, output, job)
    described = {"format": name.encode(), "shape": np.array(layout.shape, np.int64)}
    write_archive(output.file(), {**members, **described, "_is_array": True})
    return contents_of(members.values(), layout.entries, members["data"].dtype)


_FAMILIES = Encodings(
    "csr, csc, bsr, dia or coo", lambda each: layouts.family(each) in scipy.FAMILIES
)
FORMATS = (
    FileFormat(
        "npz",
        "SciPy's sparse arrays",
        scan,
        write,
        ranks=NO_SCALARS,
        lacks=scipy.LACKS,
        encodings=_FAMILIES,
    ),
)
