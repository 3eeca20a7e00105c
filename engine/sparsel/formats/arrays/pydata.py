"""The .npz of pydata/sparse: COO, or GCXS, which is CSR over flattened groups of dimensions."""

from contextlib import closing
from math import prod
from typing import Any

import numpy as np

from sparsel.entries import transforms
from sparsel.formats.arrays.numpy_files import Archive, contents_of, refuse_fill, write_archive
from sparsel.formats.arrays.streamed import ROLES, Streamed, streamed_values, warn_of_widths
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing
from sparsel.formats.file_format import NO_SCALARS, Encodings, FileFormat
from sparsel.formats.interop import layouts
from sparsel.model.errors import DataError, quote
from sparsel.model.shapes import Shape, check_shape
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.steps.reshape import Reshape
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_COMPRESSED_AXIS = {"csr": 0, "csc": 1}


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    return scan_archive(Archive(file.local_file(job), job), job)


def scan_archive(archive: Archive, job: Job) -> Scanned:
    refuse_fill(archive.read_small("fill_value", "biufc", 0))
    shape, data = archive.read_shape(), archive.describe("data")
    name = "coo" if "coords" in archive else "gcxs"  # Old releases do not say.
    if "format" in archive:
        name = archive.read_text("format").lower()
    if name not in ("coo", "gcxs", *_COMPRESSED_AXIS):
        raise DataError(f"unknown pydata/sparse format {quote(name)}", hint="expected coo or gcxs")

    def load() -> Source:
        with closing(archive):
            if name != "coo":
                return _gcxs_source(archive, shape, job)
            columns: Any = np.atleast_2d(archive.read("coords"))
            return layouts.coo_source(shape, columns, archive.read("data"), job)

    return Scanned(Header("npz-pydata", len(shape), shape, prod(data.shape), data.value_type), load)


def _gcxs_source(archive: Archive, shape: Shape, job: Job) -> Source:
    indices, data = archive.read("indices"), archive.read("data")
    if len(shape) < 2:
        return layouts.coo_source(shape, [indices][: len(shape)], data, job)
    axes, positions = archive.read_small("compressed_axes", "iu", 1), archive.read("indptr")
    order = axes + [axis for axis in range(len(shape)) if axis not in axes]
    if sorted(order) != list(range(len(shape))):
        raise DataError(f"compressed_axes must name distinct dimensions below {len(shape)}")
    if len(shape) == 2 and len(axes) == 1:
        name = "csc" if axes[0] else "csr"
        return layouts.compressed_source(shape, name, positions, indices, data, job)
    sizes = [shape[axis] for axis in order]
    flat = check_shape((prod(sizes[: len(axes)]), prod(sizes[len(axes) :])))
    entries = layouts.compressed_source(flat, "csr", positions, indices, data, job).entries
    back = [order.index(dimension) for dimension in range(len(shape))]
    return Source(transforms.permute(Reshape(sizes).apply(entries), back))


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    layout, name = result.layout, layouts.family(result.layout.encoding)
    assert name
    storage = result.paged(job)
    index, data = layouts.signed_type(layout, 64), streamed_values(storage)
    roles = ROLES[1:] if name == "coo" else ROLES
    warn_of_widths(dict.fromkeys(roles, index), options, output, job)
    members: dict[str, Any] = {
        "format": "coo" if name == "coo" else "gcxs",
        "shape": np.array(layout.shape, np.int64),
        "data": data,
        "fill_value": np.zeros((), data.dtype),
    }
    if name == "coo":
        columns = layouts.coordinate_columns(storage.arrays)
        members["coords"] = Streamed((len(columns), layout.entries), index, columns, storage)
    else:
        members["indptr"] = Streamed.of(storage.arrays["positions_1"], index, storage)
        members["indices"] = Streamed.of(storage.arrays["coordinates_1"], index, storage)
        members["compressed_axes"] = [_COMPRESSED_AXIS[name]]
    write_archive(output.file(), members)
    return contents_of(members.values(), layout.entries, data.dtype)


_FAMILIES = Encodings(
    "csr, csc or coo", lambda each: layouts.family(each) in ("coo", *_COMPRESSED_AXIS)
)
FORMATS = (
    FileFormat(
        "npz-pydata",
        "pydata/sparse's COO and GCXS",
        scan,
        write,
        ranks=NO_SCALARS,
        lacks=("bf16",),
        encodings=_FAMILIES,
        holds_duplicates=False,  # Its loader takes that for granted.
    ),
)
