"""Fortran's format specifications, as far as they describe one list of numbers."""

import re
from itertools import pairwise

from sparsel.model.dtypes import F64
from sparsel.model.tuples import NamedTuple
from sparsel.native.text import ListFormat

_ITEM = re.compile(
    r"(?P<scale>[-+]?\d{1,3})P|(?P<skip>\d{0,2})X|TR(?P<right>\d{1,2})|BN|S[PS]?|[,:]"
    r"|(?P<count>[1-9]\d{0,3})?(?P<letter>E[SN]?|[IFDGQ])(?P<width>[1-9]\d?)"
    r"(?:\.(?P<decimals>\d{1,3})(?:E\d)?)?"
)
_INNER_GROUP = re.compile(r"([1-9]\d{0,3})?\(([^()]*)\)")
_MOST_CHARS = 2**17  # Of a format whose groups have been written out.


class _Field(NamedTuple):
    start: int
    width: int
    decimals: int
    scale: int


def find_formats(text: str) -> list[str]:
    """The outermost pairs of parentheses, with what they hold."""
    found, depth, start = [], 0, 0
    for mark in re.finditer(r"[()]", text):
        if mark[0] == "(":
            start, depth = start if depth else mark.start(), depth + 1
        elif depth and not (depth := depth - 1):
            found.append(text[start : mark.end()])
    return found


def list_format(spelling: str) -> ListFormat | None:
    """The layout that a format describes, or None unless its fields are alike and evenly spaced."""
    items = spelling.upper().replace(" ", "")[1:-1]
    # Every line after the first starts again at the last group, if there is one.
    groups = find_formats(items)
    again = items[len(items[: items.rfind(groups[-1])].rstrip("0123456789")) :] if groups else items
    first = _fields(items, 0)
    later = _fields(again, first[-1].scale) if first else []
    if len(later) != len(first) or len({field[1:] for field in first + later}) != 1:
        return None
    gaps = {b.start - a.start - a.width for line in (first, later) for a, b in pairwise(line)}
    if len(gaps) > 1:
        return None
    layout = ListFormat(F64, len(first), *first[0][1:])
    return layout._replace(
        first_margin=first[0].start, margin=later[0].start, gap=max(gaps, default=0)
    )


def _fields(items: str, scale: int) -> list[_Field]:
    while group := _INNER_GROUP.search(items):
        count = int(group[1] or 1)
        if len(items) + count * len(group[2]) > _MOST_CHARS or items.count("(") > 16:
            return []
        items = items[: group.start()] + f",{group[2]}" * count + "," + items[group.end() :]
    fields: list[_Field] = []
    position = column = 0
    while position < len(items):
        if not (item := _ITEM.match(items, position)) or len(fields) > _MOST_CHARS:
            return []
        position, scale = item.end(), int(item["scale"] or scale)
        if item["skip"] is not None or item["right"]:
            column += int(item["skip"] or item["right"] or 1)
        elif item["letter"]:
            width = int(item["width"])
            implied = (0, 0) if item["letter"] == "I" else (int(item["decimals"] or 0), scale)
            for _ in range(int(item["count"] or 1)):
                fields.append(_Field(column, width, *implied))
                column += width
    return fields
