"""The long spellings of encodings: maps, and MLIR attributes old and new."""

import re
from typing import TYPE_CHECKING

from sparsel.encodings import refusals
from sparsel.encodings.axes import Axis, Operator
from sparsel.encodings.level_formats import FORMATS
from sparsel.encodings.levels import INDEX_WIDTH, Level
from sparsel.model.errors import UsageError, choose, quote
from sparsel.model.tuples import NamedTuple

if TYPE_CHECKING:
    from sparsel.encodings.numbers import Number

_EXAMPLE = "for example (i, j) -> (j : dense, i : compressed)"
_OPERATORS: dict[str, Operator] = {
    **{"floordiv": "floordiv", "//": "floordiv", "mod": "mod", "%": "mod", "+": "+", "-": "-"}
}
_OLD_NAMES = {
    **{"dimLevelType": "lvlTypes", "dimOrdering": "dimToLvl"},
    **{"pointerBitWidth": "posWidth", "indexBitWidth": "crdWidth"},
}
_KEYS = ("map", "lvlTypes", "dimToLvl", "posWidth", "crdWidth", "explicitVal", "implicitVal")
_PROPERTIES = ("nonunique", "nonordered", "soa", "interleaved", "shared")
_OLD_PROPERTIES = {"nu": "nonunique", "no": "nonordered"}


class Spelled(NamedTuple):
    rank: int
    levels: list[Level]
    pos_width: int | None = None
    crd_width: int | None = None
    explicit_value: str | None = None


def parse_long(text: str) -> Spelled:
    if "//" in text:
        from sparsel.encodings.comments import without_comments

        text = without_comments(text)
    text = " ".join(text.split())
    body = text
    if "<{" in text.replace(" ", ""):
        body = text[text.index("{") + 1 : text.rfind("}")]
    elif not re.match(r"\w+ ?=", text):
        body = f"map = {text}"

    members = {}
    for member in _split(body):
        key, _, value = (part.strip() for part in member.partition("="))
        key = _OLD_NAMES.get(key, key)
        if key not in _KEYS or key in members:
            refusals.refuse_member(key, member)
            raise UsageError(
                f"unexpected {quote(member)} in the encoding",
                hint="it may give a map, posWidth, crdWidth, explicitVal and implicitVal, "
                "once each",
            )
        members[key] = value
    if "implicitVal" in members and not _is_zero(members["implicitVal"]):
        raise UsageError("an implicitVal other than 0 is not supported, here or in MLIR")
    if ("map" in members) == ("lvlTypes" in members):
        raise UsageError("the encoding needs either a map or a list of level types", hint=_EXAMPLE)

    rank, levels = _parse_map(members["map"]) if "map" in members else _parse_old(members)
    pos_width, crd_width = (_parse_width(members.get(key)) for key in ("posWidth", "crdWidth"))
    explicit = str(_number(members["explicitVal"])) if "explicitVal" in members else None
    return Spelled(rank, levels, pos_width, crd_width, explicit)


def _number(text: str) -> "Number":
    from sparsel.encodings.numbers import Number  # Few encodings need it, and start-up counts.

    return Number.parse(text)


def _is_zero(text: str) -> bool:
    """A plain zero may have any type, even one that sparsel does not know."""
    return bool(re.fullmatch(r"0(\.0*)?(e[-+]?0+)?( ?:.*)?", text)) or not _number(text).typed_value


def _split(text: str) -> list[str]:
    """Split at the commas that no bracket encloses."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text.replace("->", "  ")):
        depth += (character in "([{<") - (character in ")]}>")
        if character == "," and depth == 0:
            parts.append(text[start:at].strip())
            start = at + 1
    if depth:
        raise UsageError(f"the brackets in {quote(text.strip())} do not match", hint=_EXAMPLE)
    last = text[start:].strip()
    return [*parts, last] if last else parts


def _parse_width(text: str | None) -> int | None:
    if text is None:
        return None
    width = int(text) if re.fullmatch(r"[0-9]{1,3}", text) else _spelled_width(text)
    if width is None:
        raise UsageError(f"{quote(text)} is not a width", hint="use 8, 16, 32 or 64")
    return width or INDEX_WIDTH


def _spelled_width(text: str) -> int | None:
    try:
        width, type_ = _number(text)
    except UsageError:
        return None
    return width if isinstance(width, int) and (width, type_) != (1, "i1") else None


def _parse_arrow(text: str) -> tuple[list[str], list[str]]:
    """Return the names of the dimensions, and the text of each level."""
    left, arrow, right = (part.strip() for part in text.partition("->"))
    # MLIR may name the levels first, and spell out the inverse: {l0}(d0 = l0) -> (l0 = d0 : ...).
    left = left.rpartition("}")[2].strip()
    if "[" in left:  # Symbols. A level that uses one is refused, as it names no dimension.
        left = re.sub(r"^\[[\w.$, ]*\]|\[[\w.$, ]*\]$", "", left).strip()
    if not (arrow and left[:1] == right[:1] == "(" and left[-1] == right[-1] == ")"):
        raise UsageError(f"{quote(text)} is not a map", hint=_EXAMPLE)
    names = [name.partition("=")[0].strip() for name in _split(left[1:-1])]
    if sliced := next((name for name in names if "#" in name.partition(":")[2]), None):
        raise refusals.slice_error(sliced)
    if not all(map(_is_name, names)) or len(set(names)) < len(names):
        raise UsageError(f"{quote(left)} must give each dimension a name of its own", hint=_EXAMPLE)
    return names, [level.rpartition("=")[2] for level in _split(right[1:-1])]


def _is_name(text: str) -> bool:
    return (text[:1] + text[1:].replace(".", "_").replace("$", "_")).isidentifier()


def _parse_map(text: str) -> tuple[int, list[Level]]:
    names, texts = _parse_arrow(text)
    parts = (level.partition(":") for level in texts)
    return len(names), [_parse_level(_parse_axis(axis, names), kind) for axis, _, kind in parts]


def _parse_axis(text: str, names: list[str]) -> Axis:
    words = re.findall(r"[\w.$]+|//|[^\s()]", text)
    if len(words) == 4 and words[0] == "-" and words[2] == "+":  # How MLIR prints j - i.
        words = [words[3], "-", words[1]]
    if len(words) == 1 and words[0] in names:
        return Axis(names.index(words[0]))
    if len(words) == 3 and words[0] in names and words[1].lower() in _OPERATORS:
        dimension, operator = names.index(words[0]), _OPERATORS[words[1].lower()]
        if operator == "+" and words[2] in names:
            first, second = sorted((dimension, names.index(words[2])))
            return Axis(first, operator, second)
        if operator == "-" and words[2] in names:
            return Axis(dimension, operator, names.index(words[2]))
        if operator in ("floordiv", "mod") and re.fullmatch(r"[0-9]{1,20}", words[2]):
            return Axis(dimension, operator, int(words[2]))
    refusals.refuse_symbols(text, names)
    raise UsageError(
        f"{quote(text.strip())} is not a level's coordinate",
        hint=f"use one of {', '.join(names)}, alone or as in i floordiv 2, i mod 2 or j - i",
    )


def _parse_level(axis: Axis, text: str) -> Level:
    pattern = r"(\w+)(?:\[([0-9]{1,20}(?:,[0-9]{1,20})?)\])?(?:\(([\w,]*)\))?"
    match = re.fullmatch(pattern, text.replace(" ", ""))
    if not match:
        raise UsageError(f"{quote(text.strip())} is not a level format", hint=_EXAMPLE)
    name = choose("level format", match[1], FORMATS)
    properties = {
        choose("level property", word, _PROPERTIES) for word in (match[3] or "").split(",") if word
    }
    numbers = [int(number) for number in (match[2] or "").split(",") if number]
    slots = FORMATS[name].slots_from(numbers, axis.operand)
    if slots is None:
        raise UsageError(f"{axis} cannot be stored as {text.strip()}", hint=FORMATS[name].example)
    unique, ordered = "nonunique" not in properties, "nonordered" not in properties
    arrangement = ("interleaved" in properties, "shared" in properties)
    return Level(axis, name, unique, ordered, "soa" in properties, slots, *arrangement)


def _parse_old(members: dict[str, str]) -> tuple[int, list[Level]]:
    kinds = [kind.strip("\"' ") for kind in _split(members["lvlTypes"].strip("[] "))]
    rank, axes = len(kinds), [Axis(dimension) for dimension in range(len(kinds))]
    if "dimToLvl" in members:
        names, texts = _parse_arrow(members["dimToLvl"].partition("<")[2].removesuffix(">"))
        rank, axes = len(names), [_parse_axis(text, names) for text in texts]
    if len(axes) != len(kinds):
        raise UsageError(
            f"the encoding has {len(kinds)} level types but maps to {len(axes)} levels"
        )
    return rank, [
        _parse_level(axis, _modernised(kind)) for axis, kind in zip(axes, kinds, strict=True)
    ]


def _modernised(kind: str) -> str:
    if kind == "compressed24":
        return "structured[2, 4]"
    name, *suffixes = re.split(r"[-_](?=(?:nu|no|hi)(?:$|[-_]))", kind)
    if "hi" in suffixes:
        name = f"loose_{name}"
    return f"{name}({','.join(_OLD_PROPERTIES[suffix] for suffix in suffixes if suffix != 'hi')})"
