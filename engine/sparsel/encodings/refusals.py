"""What MLIR's attribute can say that describes no arrays of a tensor's own."""

import re

from sparsel.model.errors import UsageError, quote


def slice_error(text: str) -> UsageError:
    return UsageError(
        f"{quote(text)} is a slice, which in MLIR is a view of another tensor's arrays",
        hint="take that part with sparsel slice, and leave the slices out of the encoding",
    )


def ell_error(text: str) -> UsageError:
    return UsageError(
        f"{quote(text)} is from MLIR's ELL map, which defines no arrays, "
        "and which MLIR cannot convert to",
        hint="use -e ell",
    )


def refuse_member(key: str, member: str) -> None:
    """Older attributes had keys of their own for both."""
    if key == "slice":
        raise slice_error(member)
    if key == "higherOrdering" and "*" in member:
        raise ell_error(member)


def refuse_symbols(coordinate: str, names: list[str]) -> None:
    """Word the error for a coordinate that multiplies by something that is not a dimension."""
    words = re.findall(r"(?<![\w.$])[^\W\d][\w.$]*", coordinate)
    if "*" in coordinate and set(words) - {*names, "floordiv", "ceildiv", "mod"}:
        raise ell_error(coordinate.strip())
