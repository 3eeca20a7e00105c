"""SPLATT's binary tensors: a header, one array of coordinates per dimension, then the values."""

import struct
from functools import partial

import numpy as np

from sparsel.entries import transforms
from sparsel.entries.chunks import Part, count_entries, length_of
from sparsel.formats.arrays.members import warn_of_widths
from sparsel.formats.arrays.numpy_files import Described, read_array
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing
from sparsel.formats.file_format import COMPLEX, NO_SCALARS, FileFormat
from sparsel.formats.registry import cannot_hold, keeps_everything
from sparsel.model.dtypes import F64, TYPES, Array, integer_type
from sparsel.model.errors import DataError
from sparsel.model.shapes import check_rank, check_shape
from sparsel.native.buffers import Scratch
from sparsel.pipeline.arrays import coordinate_source
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.fileio import reserve, write_at
from sparsel.runtime.job import Job
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

_PREFIX = struct.Struct("<iQQ")  # The kind, and the bytes in an index and in a value.


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    kind, index_bytes, value_bytes = _PREFIX.unpack_from(file.head.ljust(_PREFIX.size, b"\xff"))
    if kind != 0 or not {index_bytes, value_bytes} <= {4, 8}:
        raise DataError(
            "the file does not start as SPLATT's binary coordinates do",
            hint="if it has another format, name that with --from",
        )
    index, dtype = np.dtype(f"<u{index_bytes}"), TYPES[f"f{8 * value_bytes}"]
    head = file.head[_PREFIX.size :]
    numbers = np.frombuffer(head, index, len(head) // index_bytes).tolist()
    if not numbers or len(numbers) < check_rank(numbers[0]) + 2:
        raise DataError("the file ends inside its header", hint="it may be truncated")
    rank = numbers[0]
    shape, count = check_shape(numbers[1 : rank + 1]), numbers[rank + 1]

    start = _PREFIX.size + index_bytes * (rank + 2)
    expected = start + count * (rank * index_bytes + value_bytes)

    def wrong_size(found: str) -> DataError:
        return DataError(
            f"{count:,} entries take {expected:,} bytes, but the file has {found}",
            hint="it may be truncated or corrupt",
        )

    def too_short(before: int, found: int) -> DataError:
        return wrong_size(f"{before + found:,}")

    def load() -> Source:
        if file.size not in (None, expected):
            raise wrong_size(f"{file.size:,}")
        file.stream.read(start)
        arrays = []
        for number, kind in enumerate([*[index] * rank, dtype.carrier]):
            ended = partial(too_short, start + number * count * index_bytes)
            arrays.append(read_array(file.stream, Described((count,), kind), job, ended))
        if file.stream.read(1):
            raise wrong_size("more")
        return coordinate_source(arrays[:-1], arrays[-1], shape, job)

    return Scanned(Header("splatt", rank, shape, count, dtype), load)


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    entries = result.entries(job)
    shape = entries.shape
    dtype = TYPES["f32"] if entries.dtype in ("f32", "f16", "bf16") else F64
    count = count_entries(entries, job)
    index = np.dtype("<u4" if max(*shape, count) < 2**32 and options.widths[1] != 64 else "<u8")
    warn_of_widths({"coordinates": integer_type(index.itemsize)}, options, output, job)
    header = _PREFIX.pack(0, index.itemsize, dtype.itemsize)
    header += np.array([len(shape), *shape, count], index).tobytes()

    path, stride = output.file(), count * index.itemsize
    reserve(path, len(header) + len(shape) * stride + count * dtype.itemsize)
    write_at(path, 0, memoryview(header))
    done, parts = 0, transforms.cast(entries, dtype).parts
    for arrays in job.run("writing", partial(_arrays_of, index), parts, length_of, bulky=True):
        for number, array in enumerate(arrays):
            offset = len(header) + number * stride + done * array.itemsize
            write_at(path, offset, array)
        done += len(arrays[0])
    return Contents(count, dtype, len(shape) * stride + count * dtype.itemsize)


def _arrays_of(index: "np.dtype[np.generic]", part: Part, scratch: Scratch) -> list[Array]:
    batch, rounded = part.recipe.apply(part.chunk.load(scratch), scratch)
    if rounded:
        raise cannot_hold("splatt", "integers that f64 would round", keeps_everything)
    return [*(np.array(column, index) for column in batch.columns), np.array(batch.values)]


FORMATS = (
    FileFormat(
        "splatt",
        "SPLATT's binary entries, as `f32` or `f64`",
        scan,
        write,
        ranks=NO_SCALARS,
        lacks=COMPLEX,
        lists_entries=True,
    ),
)
