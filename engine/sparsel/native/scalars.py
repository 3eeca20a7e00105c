"""Kernels on one value, which is given as its bytes."""

from sparsel.model.dtypes import ValueType
from sparsel.native.boundary import (
    MIRRORS,
    KernelFault,
    checked,
    ffi,
    lib,
    require,
    start_of,
    values_at,
)
from sparsel.native.buffers import Items


def cast_scalar(value: bytes, dtype: ValueType, wanted: ValueType) -> bytes | None:
    """None if it would overflow, or lose a fraction or an imaginary part."""
    require(len(value) == dtype.itemsize)
    out, rounded = bytearray(wanted.itemsize), ffi.new("uint64_t *")
    source = (start_of(value), dtype.code, 1, MIRRORS[None])
    try:
        checked(lib.spl_cast, *source, start_of(out), wanted.code, rounded)
    except KernelFault:
        return None
    return bytes(out)


def find_unequal(values: Items, dtype: ValueType, value: bytes) -> int | None:
    require(len(value) == dtype.itemsize)
    count = len(values)
    at = lib.spl_find_unequal(values_at(values, dtype, count), dtype.code, count, start_of(value))
    return at if at < count else None
