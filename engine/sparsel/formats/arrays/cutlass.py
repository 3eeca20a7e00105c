"""The `values` and `meta` that CUTLASS's sparse matrix product takes, in a safetensors file."""

from functools import partial
from typing import IO

from sparsel.encodings.encoding import Encoding
from sparsel.entries.storage import Storage
from sparsel.formats.arrays.safetensors_file import Directory, plan_file
from sparsel.formats.base import Contents, Writing
from sparsel.formats.file_format import MATRICES, FileFormat
from sparsel.model.dtypes import ValueType, integer_type
from sparsel.model.errors import DataError, EncodingError
from sparsel.model.shapes import Outline, check_shape
from sparsel.model.spans import spans
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import format_shape
from sparsel.native.buffers import Scratch
from sparsel.native.cutlass import BYTES_PER_WORD, band_rows, pack_tile, word_bytes
from sparsel.pipeline.result import Result
from sparsel.pipeline.target import Target
from sparsel.runtime.fileio import reserve
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

_PATTERNS = {"f16": "2:4", "bf16": "2:4", "i8": "2:4", "f32": "1:2"}


class _Tile(NamedTuple):
    rows: range
    pairs: range  # Of words of metadata, whose columns are stored two by two.


def _words(slots: int, dtype: ValueType) -> int:
    return slots * dtype.itemsize // BYTES_PER_WORD


def _check(outline: Outline, encoding: Encoding | None, symmetry: str) -> None:
    dtype = outline.dtype
    if dtype.name not in _PATTERNS:
        raise DataError(
            f"the cutlass format cannot hold {dtype} values",
            hint="pass --dtype f16, bf16 or i8 for a 2:4 matrix, or f32 for a 1:2 one",
        )
    if encoding and encoding.levels != Encoding.parse(_PATTERNS[dtype.name], 2).levels:
        raise DataError(
            f"the cutlass format cannot hold the encoding {encoding.name or encoding.map} "
            f"with {dtype} values",
            hint="it holds f16, bf16 and i8 as 2:4, and f32 as 1:2; leave out -e",
        )


def _settle(outline: Outline, target: Target) -> tuple[Outline, Target]:
    dtype = target.result_type(outline.dtype)
    # The kernel takes a byte for each place, and no width changes the file.
    target = target._replace(encoding=target.encoding or _PATTERNS[dtype.name], crd_width=8)
    if outline.shape is None:
        return outline, target
    multiples = band_rows(dtype), 4 * BYTES_PER_WORD // dtype.itemsize
    padded = tuple(size + -size % each for size, each in zip(outline.shape, multiples, strict=True))
    if padded != outline.shape and not target.pad:
        raise EncodingError(
            f"the cutlass format needs the rows and columns of {dtype} values to divide by "
            f"{multiples[0]} and {multiples[1]}, but the shape is {format_shape(outline.shape)}",
            hint=f"pass --pad to grow it to {format_shape(padded)}",
        )
    return outline._replace(shape=check_shape(padded)), target


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    (rows, columns), dtype = result.layout.shape, result.layout.dtype
    words, word = _words(columns // 2, dtype), integer_type(word_bytes(dtype), signed=True)
    arrays = ("values", dtype, (rows, columns // 2)), ("meta", word, (rows, words))
    header, directory = plan_file(arrays, {})
    path = output.file()
    with open(path, "wb") as file:
        file.write(header)
    reserve(path, directory.size)
    task = partial(_write_tile, result.paged(job), path, directory)
    tiles = _tiles(rows, words // 2, band_rows(dtype), job)
    slots_per_pair = 2 * BYTES_PER_WORD // dtype.itemsize

    def slots_in(tile: _Tile) -> int:
        return len(tile.rows) * len(tile.pairs) * slots_per_pair

    list(job.run("writing", task, tiles, slots_in, here=True))
    return Contents(result.layout.entries, dtype, directory.size - directory.start)


def _tiles(rows: int, pairs: int, band: int, job: Job) -> list[_Tile]:
    """Whole rows where they fit, and as many as can be, since each pair is a write of its own."""
    if not pairs:
        return []
    most_bytes = min(job.work_bytes // 4, 128 * job.tuning.chunk_entries)
    width = max(most_bytes // (2 * BYTES_PER_WORD * band), 1)
    height = band * max(width // pairs, 1)
    return [_Tile(down, across) for down in spans(rows, height) for across in spans(pairs, width)]


def _write_tile(
    storage: Storage, path: str, directory: Directory, tile: _Tile, scratch: Scratch
) -> None:
    storage.unload()
    (rows, columns), dtype = storage.layout.shape, storage.layout.dtype
    pitch, pair_bytes = columns // 2, 2 * word_bytes(dtype)
    first = tile.rows.start * pitch + tile.pairs.start * 2 * BYTES_PER_WORD // dtype.itemsize
    slots = storage.levels[-1].coordinates[first:], storage.value_items[first:]
    values, meta = pack_tile(*slots, dtype, pitch, len(tile.rows), 2 * len(tile.pairs), scratch)
    values_at = directory.arrays["values"].offset + first * dtype.itemsize
    meta_at = directory.arrays["meta"].offset
    meta_at += (tile.pairs.start * rows + tile.rows.start) * pair_bytes
    with open(path, "r+b") as file:
        _write_strided(file, values, len(tile.rows), values_at, pitch * dtype.itemsize)
        _write_strided(file, meta, len(tile.pairs), meta_at, rows * pair_bytes)


def _write_strided(file: IO[bytes], data: memoryview, parts: int, start: int, stride: int) -> None:
    """Equal parts of the data go `stride` bytes apart."""
    size = len(data) if len(data) == parts * stride else len(data) // parts
    for part in range(len(data) // size):
        file.seek(start + part * stride)
        file.write(data[part * size : (part + 1) * size])


FORMATS = (
    FileFormat(
        "cutlass",
        "CUTLASS's `values` and `meta`: 2:4 of `f16`, `bf16` or `i8`, or 1:2 of `f32`",
        write=write,
        ranks=MATRICES,
        check=_check,
        settle=_settle,
        is_divisible=True,
    ),
)
