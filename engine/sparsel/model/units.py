"""Sizes, counts and shapes, as people write them."""

import re
from collections.abc import Sequence

from sparsel.model.errors import UsageError, quote

_PREFIXES = "KMGTPE"


def parse_bytes(size: int | str) -> int:
    """Read a size such as `512M` or `1.5GiB`. Prefixes are powers of 1024."""
    match = re.fullmatch(
        rf"\s*(\d{{1,20}}(?:\.\d+)?)\s*(?:([{_PREFIXES}])I?)?B?\s*", str(size).upper()
    )
    count = 0
    if match:
        count = int(float(match[1]) * 1024 ** (_PREFIXES.index(match[2]) + 1 if match[2] else 0))
    if count < 1:
        raise UsageError(f"{quote(str(size))} is not a size", hint="write it like 512M or 4G")
    return count


def format_bytes(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    power = (count.bit_length() - 1) // 10
    if power > len(_PREFIXES):
        digits = str(count)
        return f"{digits[0]}.{digits[1]}e{len(digits) - 1} B"
    return f"{count / 1024**power:.1f} {_PREFIXES[power - 1]}iB"


def format_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def format_coordinates(coordinates: Sequence[int]) -> str:
    return f"({', '.join(map(str, coordinates))})"


def listed(names: Sequence[str], most: int = 4) -> str:
    """Return `a, b and c`, or for too many `a, b, c and 7 more`."""
    *first, last = (
        names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    )
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """Return `1 entry` or `2,000 entries`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"
