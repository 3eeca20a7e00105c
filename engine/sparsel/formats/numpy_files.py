"""Arrays in .npy files and archives of them. Nothing is unpickled, or sized by a header alone."""

import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np

from sparsel.dtypes import Array, ValueType, value_type
from sparsel.errors import DataError, SparselError, UsageError, quote
from sparsel.job import Job
from sparsel.limits import MAX_HEADER_BYTES
from sparsel.shapes import Shape, check_shape

MOST_DEFLATION = 1032  # Deflate cannot shrink anything by more.
_BLOCK_BYTES = 2**22


class Described(NamedTuple):
    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    order: str = "C"

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    @property
    def value_type(self) -> ValueType:
        try:
            return value_type(self.dtype)
        except UsageError as error:
            raise DataError(
                f"values of type {self.dtype} are not supported", hint=error.hint
            ) from None


@contextmanager
def blaming_damage(what: str) -> Iterator[None]:
    """zipfile, NumPy and h5py raise exceptions of many kinds for damaged bytes."""
    try:
        yield
    except (SparselError, MemoryError):
        raise
    except Exception as error:
        raise DataError(
            f"not a whole {what} file: {error}",
            hint="it may be truncated or corrupt; copy or make it again",
        ) from None


def read_npy_header(stream: IO[bytes], size: int, name: str) -> Described:
    """Read the header of a .npy of `size` bytes, which must be just enough for its items."""
    old = np.lib.format.read_magic(stream) == (1, 0)
    reader = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):  # About headers that Python 2 wrote.
        shape, fortran_order, dtype = reader(stream)
    if dtype.hasobject:
        raise DataError(
            f"{name} holds pickled Python objects, which are never loaded",
            hint="save a sparse matrix with scipy.sparse.save_npz, not numpy.save",
        )
    described = Described(check_shape(shape), dtype, "F" if fortran_order else "C")
    if described.nbytes != size - stream.tell():
        raise DataError(
            f"{name} declares {described.nbytes:,} bytes of items, "
            f"but has {size - stream.tell():,}",
            hint="it may be truncated or corrupt",
        )
    return described


def write_npy_header(stream: IO[bytes], described: Described) -> None:
    shape, dtype, order = described
    np.lib.format.write_array_header_1_0(
        stream, {"descr": dtype.str, "fortran_order": order == "F", "shape": shape}
    )


class Archive:
    """A .npz file, which stays open until the job ends."""

    def __init__(self, path: str, job: Job) -> None:
        self.path, self._job, self._held = path, job, 0
        with blaming_damage(".npz"):
            self._zip = zipfile.ZipFile(path)
        job.enter(self._zip.close)
        self._members = {info.filename.removesuffix(".npy"): info for info in self._zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    @property
    def names(self) -> list[str]:
        return list(self._members)

    @contextmanager
    def _opened(self, name: str) -> Iterator[tuple[IO[bytes], Described]]:
        if name not in self:
            raise DataError(f"the archive has no array {quote(name)}")
        info = self._members[name]
        ratio = 1 if info.compress_type == zipfile.ZIP_STORED else MOST_DEFLATION
        if info.file_size > ratio * min(info.compress_size, os.path.getsize(self.path)):
            raise DataError(
                f"{name} declares {info.file_size:,} bytes, more than the archive can hold",
                hint="it may be truncated or corrupt",
            )
        with blaming_damage(".npz"), self._zip.open(info) as stream:
            yield stream, read_npy_header(stream, info.file_size, name)

    def describe(self, name: str) -> Described:
        with self._opened(name) as (_, described):
            return described

    def read(self, name: str) -> Array:
        with self._opened(name) as (stream, described):
            self._held += described.nbytes
            self._job.require(self._held, "reading the archive")
            data = np.empty(described.nbytes, np.uint8)
            for start in range(0, len(data), _BLOCK_BYTES):
                block = data[start : start + _BLOCK_BYTES]
                block.data[:] = stream.read(len(block))
            order: Any = described.order
            return np.ndarray(described.shape, described.dtype, data, order=order)

    def read_small(self, name: str, kinds: str, rank: int) -> Any:
        """A member that describes the tensor, as Python's numbers, text or a list of them."""
        shape, dtype, _ = described = self.describe(name)
        if len(shape) != rank or described.nbytes > MAX_HEADER_BYTES or not dtype.itemsize:
            raise DataError(f"the array {name} has the wrong shape or size")
        if dtype.kind not in kinds and described.nbytes:
            raise DataError(f"the array {name} cannot be of type {dtype}")
        with blaming_damage(".npz"):
            return self.read(name).tolist()

    def read_text(self, name: str) -> str:
        text = self.read_small(name, "SU", 0)
        return text.decode(errors="replace") if isinstance(text, bytes) else str(text)

    def read_shape(self) -> Shape:
        return check_shape(self.read_small("shape", "iu", 1))


def write_archive(path: str, members: dict[str, Any]) -> None:
    """Uncompressed, and with no time stamp, so the same members give the same bytes."""
    with open(path, "wb") as file:
        np.savez(file, **members)


def refuse_fill(fill: Any) -> None:
    if fill != 0:
        raise DataError(
            f"the fill value is {fill}, but here whatever a tensor does not store is 0",
            hint="save it with a fill_value of 0, or as a dense array",
        )
