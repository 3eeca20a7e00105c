"""NumPy's .npy: one dense array."""

from math import prod

from sparsel.encodings.encoding import Encoding
from sparsel.entries.paging import PagedStorage
from sparsel.entries.storage import MappedStorage
from sparsel.formats.arrays.numpy_files import (
    Described,
    blaming_damage,
    read_array,
    read_npy_header,
    write_npy_header,
    wrong_size,
)
from sparsel.formats.base import Header, Reading, Scanned, Writing
from sparsel.formats.file_format import Encodings, FileFormat
from sparsel.model.dtypes import BOOL
from sparsel.pipeline.arrays import dense_layout, value_array
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_LEAST_MAPPED_BYTES = 2**22  # Many small inputs should not each keep a file open.


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    with blaming_damage(".npy"):
        described = read_npy_header(file.stream, file.size, "the file")
    shape, dtype, size = described.shape, described.value_type, described.nbytes

    def load() -> Source:
        layout = dense_layout(shape, dtype, described.order == "F")
        if file.path and file.size and size >= _LEAST_MAPPED_BYTES:
            start = file.size - size
            if dtype is not BOOL and described.dtype.isnative and start % dtype.itemsize == 0:
                mapped = MappedStorage(layout, {"values": (file.path, start)}, strict=True)
                return Source(mapped.entries(job))
        items = read_array(
            file.stream,
            Described((prod(shape),), described.dtype),
            job,
            lambda found: wrong_size("the file", size, f"{found:,}"),
        )
        if file.stream.read(1):
            raise wrong_size("the file", size, "more")
        values, _ = value_array(items, job)
        return Source(PagedStorage(layout, {"values": values}, strict=True).entries(job))

    return Scanned(Header("npy", len(shape), shape, prod(shape), dtype), load)


def _order_of(encoding: Encoding) -> str:
    backwards = ",".join(map(str, reversed(range(encoding.rank))))
    return {"dense": "C", f"dense:{backwards}": "F"}.get(encoding.name or "", "")


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    layout, order = result.layout, _order_of(result.layout.encoding)
    path = output.file()
    with open(path, "wb") as file:
        write_npy_header(file, Described(layout.shape, layout.dtype.carrier, order))
        start = file.tell()
    reserve(path, start + layout.nbytes)
    place_arrays(result, {"values": (path, start)}, job)


_DENSE = Encodings(
    "dense, in C or Fortran order", lambda each: bool(_order_of(each)), default="dense"
)
FORMATS = (FileFormat("npy", "A NumPy array", scan, write, lacks=("bf16",), encodings=_DENSE),)
