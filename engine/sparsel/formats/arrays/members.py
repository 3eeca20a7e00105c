"""A result's arrays, and the few numbers and words beside them, as members of a NumPy archive."""

from collections.abc import Mapping, Sequence
from struct import pack

from sparsel.encodings.layout import Layout
from sparsel.formats.base import Writing
from sparsel.formats.npy_header import npy_header
from sparsel.formats.zips import Member
from sparsel.model.dtypes import F64, I64, PATTERN, ValueType
from sparsel.model.shapes import Shape
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

ROLES = ("positions", "coordinates")


def literal(name: str, descr: str, shape: Shape, data: bytes) -> Member:
    return Member(f"{name}.npy", npy_header(descr, shape) + data)


def text(name: str, words: str) -> Member:
    return literal(name, f"<U{len(words)}", (), words.encode("utf-32-le"))


def integers(name: str, numbers: Sequence[int]) -> Member:
    return literal(name, I64.descr, (len(numbers),), pack(f"<{len(numbers)}q", *numbers))


def indices(name: str, layout: Layout, arrays: Sequence[str] | str, item: ValueType) -> Member:
    """One array, or a table with a row for each of several."""
    names = [arrays] if isinstance(arrays, str) else arrays
    (length,) = {spec.length for spec in layout.arrays if spec.name in names}
    shape = (length,) if isinstance(arrays, str) else (len(names), length)
    return Member(f"{name}.npy", npy_header(item.descr, shape), names, item.itemsize)


def values(name: str, layout: Layout, shape: Shape) -> Member:
    """A pattern's are 1s, as doubles."""
    if layout.dtype is PATTERN:
        header = npy_header(F64.descr, shape)
        return Member(f"{name}.npy", header, repeated=pack("<d", 1), repeats=layout.entries)
    dtype = layout.dtype
    return Member(f"{name}.npy", npy_header(dtype.descr, shape), ["values"], dtype.itemsize)


def warn_of_widths(
    written: Mapping[str, ValueType], options: Writing, output: Output, job: Job
) -> None:
    """`written` has the type of each role that the file stores."""
    for role, stated in zip(ROLES, options.widths, strict=True):
        if stated and role in written and (bits := 8 * written[role].itemsize) != stated:
            job.warn(
                f"the {options.format} format holds these {role} in {bits} bits, not the {stated} "
                "asked for; spl and raw keep any width",
                output.name,
            )
