"""Arrays in .npy files and archives of them. Nothing is unpickled, or sized by a header alone."""

import errno
import io
import os
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import prod
from typing import IO, Any, NamedTuple

import numpy as np

from sparsel.entries import paging
from sparsel.formats.arrays.streamed import Streamed
from sparsel.formats.base import Contents
from sparsel.model.dtypes import Array, ValueType, value_type
from sparsel.model.errors import DataError, SparselError, UsageError, quote
from sparsel.model.limits import MAX_HEADER_BYTES
from sparsel.model.shapes import Shape, check_shape
from sparsel.runtime.job import Job

MOST_DEFLATION = 1032  # Deflate cannot shrink anything by more.
_MOST_HEADER_BYTES = 2**16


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
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            raise
        raise DataError(
            f"not a whole {what} file: {error}",
            hint="it may be truncated or corrupt; copy or make it again",
        ) from None


def read_npy_header(stream: IO[bytes], size: int | None, name: str) -> Described:
    """Read the header of a .npy. Its `size`, if known, must be just enough for its items."""
    old = np.lib.format.read_magic(stream) == (1, 0)
    prefix = stream.read(2 if old else 4)  # The length, which NumPy would read up to unchecked.
    header = prefix + stream.read(min(int.from_bytes(prefix, "little"), _MOST_HEADER_BYTES))
    reader = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):  # About headers that Python 2 wrote.
        shape, fortran_order, dtype = reader(io.BytesIO(header))
    if dtype.hasobject:
        raise DataError(
            f"{name} holds pickled Python objects, which are never loaded",
            hint="save a sparse matrix with scipy.sparse.save_npz, not numpy.save",
        )
    described = Described(check_shape(shape), dtype, "F" if fortran_order else "C")
    start = np.lib.format.MAGIC_LEN + len(header)
    if size is not None and described.nbytes != size - start:
        raise wrong_size(name, described.nbytes, f"{size - start:,}")
    return described


def wrong_size(name: str, declared: int, found: str) -> DataError:
    return DataError(
        f"{name} declares {declared:,} bytes of items, but has {found}",
        hint="it may be truncated or corrupt",
    )


def read_array(
    stream: Any, described: Described, job: Job, too_short: Callable[[int], Exception]
) -> Array:
    """Read items within the budget, and no further. `too_short` is told how many bytes came."""
    shape, dtype, order = described
    if not dtype.itemsize or dtype.subdtype:
        raise DataError(f"items of type {dtype} are not supported")

    def fill(block: Array, place: slice) -> None:
        data = block.view(np.uint8)
        if (count := stream.readinto(data)) < len(data):
            raise too_short(place.start * dtype.itemsize + count)
        if not dtype.isnative:
            block.byteswap(inplace=True)

    items = paging.collect(prod(shape), dtype.newbyteorder("="), fill, job)
    return items.reshape(shape) if order == "C" else items.reshape(shape[::-1]).T


def write_npy_header(stream: IO[bytes], described: Described) -> None:
    shape, dtype, order = described
    np.lib.format.write_array_header_1_0(
        stream, {"descr": dtype.str, "fortran_order": order == "F", "shape": shape}
    )


class Archive:
    """A .npz file, which stays open until it is closed or the job ends."""

    def __init__(self, path: str, job: Job) -> None:
        self.path, self._job = path, job
        with blaming_damage(".npz"):
            self._zip = zipfile.ZipFile(path)
        job.enter(self._zip.close)
        self._members = {info.filename.removesuffix(".npy"): info for info in self._zip.infolist()}

    def close(self) -> None:
        self._zip.close()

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
            return read_array(
                stream, described, self._job, lambda _: wrong_size(name, described.nbytes, "fewer")
            )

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
    with open(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, given in members.items():
            array = given if isinstance(given, Streamed) else Streamed.of(np.asarray(given))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                write_npy_header(member, Described(array.shape, array.dtype))
                for block in array.blocks():
                    member.write(block.view(np.uint8).data)


def contents_of(arrays: Iterable[Any], entries: int, dtype: "np.dtype[Any]") -> Contents:
    """What a file holds, given its members. Those that are not streamed only describe the rest."""
    streamed = [array for array in arrays if isinstance(array, Streamed)]
    nbytes = sum(prod(array.shape) * array.dtype.itemsize for array in streamed)
    return Contents(entries, value_type(dtype), nbytes)


def refuse_fill(fill: Any) -> None:
    if fill != 0:
        raise DataError(
            f"the fill value is {fill}, but here whatever a tensor does not store is 0",
            hint="save it with a fill_value of 0, or as a dense array",
        )
