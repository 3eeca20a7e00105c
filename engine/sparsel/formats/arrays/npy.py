"""NumPy's .npy: one dense array."""

from math import prod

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
from sparsel.formats.base import Header, Reading, Scanned, Writing, cannot_hold, wrong_layout
from sparsel.model.dtypes import BOOL
from sparsel.pipeline.arrays import dense_layout, value_array
from sparsel.pipeline.conversion import Source
from sparsel.pipeline.placing import place_arrays
from sparsel.pipeline.result import Result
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


def default_encoding(source: Source) -> str:
    return "dense"


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    layout = result.layout
    backwards = ",".join(map(str, reversed(range(len(layout.shape)))))
    order = {"dense": "C", f"dense:{backwards}": "F"}.get(layout.encoding.name or "")
    if order is None:
        raise wrong_layout("npy", layout.encoding, "dense, in C or Fortran order")
    if layout.dtype == "bf16":
        raise cannot_hold("npy", "bf16 values", "spl, raw and json")
    path = output.file()
    with open(path, "wb") as file:
        write_npy_header(file, Described(layout.shape, layout.dtype.carrier, order))
        start = file.tell()
    reserve(path, start + layout.nbytes)
    place_arrays(result, {"values": (path, start)}, job)
