"""The kernel that packs structured slots for CUTLASS."""

from sparsel.model.dtypes import ValueType
from sparsel.native.boundary import lib, new_struct, pointer_to, require, start_of, values_at
from sparsel.native.buffers import Scratch

BYTES_PER_WORD = 16  # Of the values that a word of metadata describes.


def word_bytes(dtype: ValueType) -> int:
    return 4 if dtype.itemsize == 1 else 2


def band_rows(dtype: ValueType) -> int:
    """How many rows have their metadata interleaved."""
    return 64 // word_bytes(dtype)


def pack_tile(
    coordinates: memoryview,
    values: memoryview,
    dtype: ValueType,
    pitch: int,
    rows: int,
    words: int,
    scratch: Scratch,
) -> tuple[memoryview, memoryview]:
    """The bytes of the values and metadata of the tile that starts at these slots."""
    require(dtype.name in ("f16", "bf16", "f32", "i8"))
    require(rows > 0 and rows % band_rows(dtype) == 0 and words % 2 == 0)
    reach = (rows - 1) * pitch + words * BYTES_PER_WORD // dtype.itemsize
    tile = new_struct("spl_tile *", type=dtype.code, pitch=pitch, rows=rows, words=words)
    tile.coordinates = pointer_to(coordinates, 1, reach)
    tile.values = values_at(values, dtype, reach)
    packed = scratch.take(rows * words * BYTES_PER_WORD)
    meta = scratch.take(rows * words * word_bytes(dtype))
    lib.spl_pack_tile(tile, start_of(packed), start_of(meta))
    return packed, meta
