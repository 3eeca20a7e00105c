"""NumPy's .npy: one dense array."""

from math import prod

import numpy as np

from sparsel.arrays import dense_source
from sparsel.conversion import Source
from sparsel.dtypes import BOOL
from sparsel.formats.base import Header, Reading, Scanned, Writing, cannot_hold, wrong_layout
from sparsel.formats.numpy_files import Described, blaming_damage, read_npy_header, write_npy_header
from sparsel.inputs import Input
from sparsel.job import Job
from sparsel.outputs import Output, place_arrays, reserve
from sparsel.result import Result


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    path = file.local_file(job)
    with open(path, "rb") as stream, blaming_damage(".npy"):
        size = stream.seek(0, 2)
        stream.seek(0)
        described = read_npy_header(stream, size, "the file")
    shape, dtype = described.shape, described.value_type

    def load() -> Source:
        if dtype is BOOL or not described.dtype.isnative:  # These are copied.
            job.require(described.nbytes, "reading the array")
        with blaming_damage(".npy"):
            data = np.memmap(path, np.uint8, "r")[size - described.nbytes :]
            items = np.asarray(data).view(described.dtype)
            array = items.reshape(shape) if described.order == "C" else items.reshape(shape[::-1]).T
        return dense_source(array, job)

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
