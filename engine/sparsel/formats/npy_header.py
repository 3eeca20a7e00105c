"""Writing the header of a .npy."""

import struct
from functools import lru_cache

from sparsel.model.shapes import Shape

NPY_MAGIC = b"\x93NUMPY"


_NPY_ALIGNMENT = 64


_GROWTH_DIGITS = 21  # NumPy leaves room for the slowest size to grow.


@lru_cache(32)  # Most of those in a small archive are the same as in the one before.
def npy_header(descr: str, shape: Shape, by_columns: bool = False) -> bytes:
    """Spelled here, so that a file's bytes do not depend on NumPy's version, nor wait for it."""
    text = f"{{'descr': '{descr}', 'fortran_order': {by_columns}, 'shape': {tuple(shape)}, }}"
    text += " " * (_GROWTH_DIGITS - len(str(shape[-1 if by_columns else 0])) if shape else 0)
    text += " " * (_NPY_ALIGNMENT - (len(text) + 11) % _NPY_ALIGNMENT) + "\n"
    return NPY_MAGIC + b"\x01\x00" + struct.pack("<H", len(text)) + text.encode()
