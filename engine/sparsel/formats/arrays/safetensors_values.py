"""The values of one dense array of a safetensors file: mapped, or else copied within the budget."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sparsel.encodings.layout import Layout, dense_layout
from sparsel.entries.storage import MappedStorage, Storage
from sparsel.formats.arrays.safetensors_file import VALUE_TYPES, Directory, StoredArray
from sparsel.model.dtypes import BOOL, TYPES, ValueType
from sparsel.model.errors import quote
from sparsel.model.spans import spans
from sparsel.native.buffers import allocate
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.runtime.store import new_shelf
from sparsel.streams.inputs import Input
from sparsel.streams.watching import changed

# By their names in ml_dtypes. Every value of each is also an f16.
_SMALL_FLOATS = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
}
_BLOCK_BYTES = 2**17
_AS_BOOL = b"\0" + b"\1" * 255  # Any byte but 0 is true.


def read_as(stored_type: str) -> ValueType | None:
    return TYPES["f16"] if stored_type in _SMALL_FLOATS else VALUE_TYPES.get(stored_type)


def warn_of_widening(name: str, array: StoredArray, path: str, job: Job) -> None:
    if array.stored_type in _SMALL_FLOATS:
        job.warn(
            f"{quote(name)} is {array.stored_type}, which is widened exactly to f16; "
            "any scales that the checkpoint has for it are not applied",
            path,
        )


def dense_source(file: Input, directory: Directory, array: StoredArray, job: Job) -> Source:
    """The file's stream has been read as far as its data."""
    dtype = read_as(array.stored_type)
    assert dtype
    layout, translate = dense_layout(array.shape, dtype, False), _translation(array.stored_type)
    if file.path and file.size and not translate and array.offset % dtype.itemsize == 0:
        storage = _mapped(layout, file.path, array.offset, job)
    else:
        blocks = _read_in_place(file, array) if file.size else _read_past(file, directory, array)
        storage = _copied(layout, map(translate, blocks) if translate else blocks, job)
    return Source.of_dense(storage, job)


def _translation(stored_type: str) -> Callable[[bytes], bytes] | None:
    if VALUE_TYPES.get(stored_type) is BOOL:
        return lambda block: block.translate(_AS_BOOL)
    if stored_type not in _SMALL_FLOATS:
        return None
    import ml_dtypes
    import numpy as np

    codes = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, _SMALL_FLOATS[stored_type]))
    with np.errstate(invalid="ignore"):
        halves = codes.astype(np.float16)
    return lambda block: halves.take(np.frombuffer(block, np.uint8)).tobytes()


def _read_in_place(file: Input, array: StoredArray) -> Iterator[bytes]:
    for span in spans(array.nbytes, _BLOCK_BYTES):
        block = os.pread(file.file.fileno(), len(span), array.offset + span.start)
        if len(block) < len(span):
            raise changed(file.name)
        yield block


def _read_past(file: Input, directory: Directory, array: StoredArray) -> Iterator[bytes]:
    """A stream is read to its end, since only that tells whether it is whole."""
    position = directory.start
    for block in iter(partial(file.stream.read, _BLOCK_BYTES), b""):
        start = array.offset - position
        position += len(block)
        if position > directory.size:
            raise directory.wrong_size("more")
        yield block[max(start, 0) : max(start + array.nbytes, 0)]
    directory.check_size(position)


def _mapped(layout: Layout, path: str, offset: int, job: Job) -> Storage:
    storage = MappedStorage(layout, {"values": (path, offset)}, strict=True)
    storage.lend_to(job, is_borrowed=True)
    return storage


def _copied(layout: Layout, blocks: Iterable[bytes], job: Job) -> Storage:
    if job.cluster or not job.has_room(layout.nbytes):
        path = os.path.join(job.store.folder(), new_shelf())
        for block in blocks:
            with job.store.blamed(), open(path, "ab") as copy:
                copy.write(block)
        if layout.nbytes:
            return _mapped(layout, path, 0, job)
    job.charge(layout.nbytes)
    values, end = allocate(layout.nbytes), 0
    for block in blocks:
        values[end : end + len(block)] = block
        end += len(block)
    return Storage(layout, {"values": values}, strict=True)
