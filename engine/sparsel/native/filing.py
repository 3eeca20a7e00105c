"""Kernels for index arrays as files hold them: signed, counted from 1, or packed."""

from sparsel.native.boundary import indices_at, is_signed, lib, pointer_to, require
from sparsel.native.buffers import Scratch


def greatest_index(items: memoryview) -> int:
    return int(lib.spl_greatest_index(indices_at(items, 0), len(items)))


def find_between(items: memoryview, least: int, greatest: int) -> int | None:
    """The first of some signed items that is from `least` to `greatest`."""
    require(is_signed(items) and least <= greatest)
    at: int = lib.spl_find_between(indices_at(items, 0), len(items), least, greatest)
    return at if at < len(items) else None


def rebased(items: memoryview, offset: int, size: int, scratch: Scratch) -> memoryview:
    """The items plus an offset, in `size` bytes each. Negative ones stay as they are."""
    out = scratch.take_items(len(items), size)
    kernel = lib.spl_rebase if is_signed(items) else lib.spl_copy_indices
    kernel(indices_at(items, 0), len(items), offset, indices_at(out, 0))
    return out


def packed(coordinates: memoryview, bits: int, scratch: Scratch) -> memoryview:
    """The coordinates must fill whole bytes."""
    require(bits in (1, 2, 4) and len(coordinates) * bits % 8 == 0)
    out = scratch.take(len(coordinates) * bits // 8)
    lib.spl_pack_bits(pointer_to(coordinates, 1, 0), bits, len(out), pointer_to(out, 1, 0))
    return out


def unpacked(data: memoryview, bits: int, scratch: Scratch) -> memoryview:
    require(bits in (1, 2, 4))
    out = scratch.take(len(data) * 8 // bits)
    lib.spl_unpack_bits(pointer_to(data, 1, 0), bits, len(data), pointer_to(out, 1, 0))
    return out
