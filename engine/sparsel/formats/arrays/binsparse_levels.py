"""Binsparse's names for level formats and value types, to and from ours."""

import re
from typing import Any

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.names import coo_letters
from sparsel.formats.stored.manifest import member
from sparsel.model.dtypes import TYPES, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.tuples import NamedTuple

TYPE_NAMES = {
    **{t.carrier_name: t for t in TYPES.values() if t.kind in "iu" or t in ("f32", "f64")},
    **{"bint8": TYPES["bool"], "complex[float32]": TYPES["c64"], "complex[float64]": TYPES["c128"]},
}


NAMES_OF_TYPES = {dtype: name for name, dtype in TYPE_NAMES.items()}


class Named(NamedTuple):
    """One of a file's arrays, as real numbers."""

    name: str
    item: ValueType
    length: int
    source: str | bytes  # One of the result's arrays, or an item to repeat.


class Levels(NamedTuple):
    groups: tuple[tuple[str, int], ...]  # Each is dense or sparse, and spans some dimensions.
    order: tuple[int, ...]

    @property
    def encoding(self) -> Encoding:
        letters = "".join(
            "d" * rank if kind == "dense" else coo_letters(rank) for kind, rank in self.groups
        )
        if not letters:
            return Encoding.parse("dense", 0)
        return Encoding.parse(f"{letters}:{','.join(map(str, self.order))}")


_DENSE, _SPARSE, _PAIRS = ("dense", 1), ("sparse", 1), ("sparse", 2)
_PREDEFINED = {
    "DVEC": Levels((_DENSE,), (0,)),
    "CVEC": Levels((_SPARSE,), (0,)),
    **{
        stem + letter: Levels(groups, order)
        for stem, groups in (
            ("DMAT", (_DENSE, _DENSE)),
            ("CS", (_DENSE, _SPARSE)),
            ("DCS", (_SPARSE, _SPARSE)),
            ("COO", (_PAIRS,)),
        )
        for letter, order in (("R", (0, 1)), ("C", (1, 0)))
    },
}
_ALIASES = {"DMAT": "DMATR", "COO": "COOR"}


def read_levels(described: dict[str, Any], rank: int) -> Levels:
    name = member({"format": "custom", **described}, "format", str)
    if name == "custom":
        # Finch's older files say tensor and level_kind.
        levels = _custom(member({"custom": described.get("tensor"), **described}, "custom", dict))
    elif (found := _PREDEFINED.get(_ALIASES.get(name, name))) is None:
        raise DataError(
            f"unknown Binsparse format {quote(name)}",
            hint=f"expected custom or one of {', '.join(_PREDEFINED)}",
        )
    else:
        levels = found
    if sum(size for _, size in levels.groups) != rank:
        raise DataError(f"the ranks of the levels do not add up to {rank}, that of the shape")
    order = levels.order or tuple(range(rank))
    if any(type(axis) is not int for axis in order) or sorted(order) != list(range(rank)):
        raise DataError(f"transpose must list each dimension from 0 to {rank - 1} once")
    if "attrs" in described and "format" not in described:  # Finch wrote it.
        order = _finch_order(order)
    return levels._replace(order=order)


def _finch_order(order: tuple[int, ...]) -> tuple[int, ...]:
    """Our order as Finch's transpose, or the other way round.

    The specification lists each level's dimension. Finch lists each dimension's level, and counts
    both from the last.
    """
    last = len(order) - 1
    return tuple(last - order.index(last - at) for at in range(len(order)))


def _custom(custom: dict[str, Any]) -> Levels:
    groups, level = [], member(custom, "level", dict)
    while (kind := level.get("level_desc", level.get("level_kind"))) != "element":
        if kind not in ("dense", "sparse") or member(level, "rank", int) < 1:
            raise DataError("each level must be element, or dense or sparse with a rank above 0")
        groups.append((kind, level["rank"]))
        level = member(level, "level", dict)
    return Levels(tuple(groups), tuple(member({"transpose": [], **custom}, "transpose", list)))


def levels_of(encoding: Encoding) -> Levels | None:
    """The same levels in Binsparse's terms, if it has them."""
    if any(level.axis.operator or not level.ordered for level in encoding.levels):
        return None
    spelled = "".join(level.letter for level in encoding.levels)
    # Above a sparse level, a run of singletons would repeat its tuples, which must be distinct.
    runs = re.findall(r"d|s|uc*q?(?=d|$)", spelled)
    if "".join(runs) != spelled:
        return None
    groups = tuple(("dense" if run == "d" else "sparse", len(run)) for run in runs)
    return Levels(groups, tuple(level.axis.dimension for level in encoding.levels))


def describe_levels(levels: Levels, for_finch: bool = False) -> dict[str, Any]:
    for name, known in _PREDEFINED.items():
        if known == levels:
            return {"format": name}
    level: dict[str, Any] = {"level_desc": "element"}
    for kind, rank in reversed(levels.groups):
        level = {"level_desc": kind, "rank": rank, "level": level}
    custom: dict[str, Any] = {"level": level}
    if for_finch and (transpose := _finch_order(levels.order)) != levels.order:
        # Marked as Finch's own files are, which tells a reader whose list this is.
        return {"custom": {**custom, "transpose": transpose}, "attrs": {}}
    if list(levels.order) != sorted(levels.order):
        custom["transpose"] = levels.order
    return {"format": "custom", "custom": custom}


def read_type(name: str) -> tuple[ValueType, bool]:
    """The value type, and whether one value stands for all."""
    iso = re.fullmatch(r"iso\[(.*)\]", name)
    dtype = TYPE_NAMES.get(iso[1] if iso else name)
    if dtype is None:
        raise DataError(f"unknown Binsparse type {quote(name)}")
    return dtype, iso is not None
