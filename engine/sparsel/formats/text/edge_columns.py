"""What the first lines of an edge list say about its columns."""

import re

from sparsel.formats.text.header_lines import HeaderLines, Line
from sparsel.model.errors import quote
from sparsel.model.tuples import NamedTuple

_ROLES = {
    "source": r"source|src|from|start|origin|sender|user|row|first|[uia1]|[vn]1",
    "target": r"target|tgt|trg|dst|dest|destination|to|end|sink|receiver|recipient|item|col|column"
    r"|second|[vjb2]|[vn]2",
    "weight": r"weights?|wt|w|value|val|data|cost|count|distance|length|capacity|score|rating"
    r"|[vn]3",
    "time": r"time|timestamp|unixtime|unixts|ts|t|date|year",
    "row number": r"|id|idx|index|no|nr|edge|unnamed0",
}
_AFFIX = r"(?:node|vertex|edge)?(?:id|index|idx)?_?"
_NUMBER = re.compile(r"(?i)[-+]?(?:\.?\d|(?:inf|infinity|nan)$)|#")
_WEIGHT_KEY = re.compile(r"""(?:^|,)\s*u?(['"])weight\1\s*:""")
_ORDER = "an edge is a source, a target and perhaps a weight"
_ROW_NUMBERS = "if the first column holds row numbers, remove that whole column"


class Columns(NamedTuple):
    first: int  # Which of the significant lines is the first edge.
    weighted: bool = False
    dictionaries: bool = False
    separator: str | None = None
    doubt: str | None = None  # About the weights.


def read_columns(lines: HeaderLines) -> Columns:
    top = lines.get(0)
    title = top if top and _is_title(top) else None
    index = int(title is not None)
    first, second = lines.get(index), lines.get(index + 1)
    if first is None:
        return Columns(index)
    if title and _is_title(first):
        raise first.error(
            f"expected an edge, but found {quote(first.fields[0])}",
            f"nodes must be whole numbers, and only one row may be a title; {as_table(lines)}",
        )
    ends, brace, rest = first.text.partition("{")
    if brace and "{" in first.content:
        weighted = bool(_WEIGHT_KEY.search(re.sub(r"\{[^{}]*\}", "", rest)))
        if title:
            _check_title(title, first._replace(text=f"{ends}0"))
        return Columns(index, weighted, True, first._replace(text=ends).separator)

    doubt = _check_title(title, first) if title else None
    width = len(first.fields)
    if width > 3 and all(first.fields) and (second is None or len(second.fields) == width):
        hint = "keep only the columns of the source, the target and any weight, as cut -f does"
        if first.separator == "," and width == 4 and "." not in first.text:
            hint += "; if the weights have a decimal comma, write it as a point"
        raise first.error(f"the file has {width} columns, but an edge has two or three", hint)
    sample = [line.fields[2:] for at in range(4) if (line := lines.get(index + at))]
    if not doubt and all(rest and _is_unix_time(rest[0]) for rest in sample):
        doubt = "the weights look like Unix times"
    return Columns(index, width > 2, doubt=doubt)


def as_table(lines: HeaderLines) -> str:
    """How to read a file whose nodes are words."""
    import shlex

    top = lines.get(0)
    assert top is not None
    names, last = (_names(line, top.separator) for line in (top, lines.get(1) or top))
    options = ["--from", "tsv" if "\t" in top.content else "csv"]
    has_header = [_role(name) for name in names[:2]] == ["source", "target"] and len(names[0]) > 1
    if not has_header:
        names = ["0", "1", "2"]
        options.append("--no-header")
    options += ["--columns", ",".join(names[:2]), "--together"]
    if len(last) == 3 == len(names) and _NUMBER.match(last[2]):
        options += ["--value", names[2]]
    unless = "" if has_header else " (if the first row is a header, name the columns instead)"
    return f"if the nodes are words, read it as a table: {shlex.join(options)}{unless}"


def _names(line: Line, separator: str) -> list[str]:
    mark = separator or ("\t" if "\t" in line.content else None)
    return [name.strip(' \t"') for name in line.text.split("#")[0].rstrip(",; \t").split(mark)]


def _is_unix_time(field: str) -> bool:
    """From 1990 to 2040, in seconds or in thousandths, millionths or billionths of one."""
    match = re.fullmatch(r"([0-9]{9,10})(?:[0-9]{3}){0,3}(?:\.[0-9]*)?", field)
    return bool(match and 631_152_000 <= int(match[1]) < 2_208_988_800)


def _is_title(line: Line) -> bool:
    if line.text.startswith((",", ";", '""')) and re.fullmatch(r"\W+0\W+1(\W+2)?\W*", line.text):
        return True  # pandas numbers the columns that have no names.
    return "{" not in line.text and not any(map(_NUMBER.match, line.fields))


def _role(name: str) -> str | None:
    word = re.sub(r"[\W_]", "", name.lower())
    roles = (
        role for role, names in _ROLES.items() if re.fullmatch(f"{_AFFIX}(?:{names}){_AFFIX}", word)
    )
    return next(roles, None)


def _check_title(title: Line, first: Line) -> str | None:
    """Refuse a title that does not name the usual columns in the usual order. Return any doubt."""
    names = _names(title, first.separator)
    roles = [_role(name) for name in names]
    if not names or not names[0]:
        raise title.error("the first column has no name", _ROW_NUMBERS)
    if len(names) == len(first.fields) - 1 >= 2:
        raise title.error(
            f"the title names {len(names)} columns, but the first edge has {len(names) + 1}",
            f"{_ROW_NUMBERS}; if not, delete the title row",
        )
    if roles[:2] != ["source", "target"]:
        usual = ({"source", None}, {"target", None})
        hint = f"{_ORDER}; put the columns in that order"
        if roles[0] == "row number" and len(names) > 2:
            hint = _ROW_NUMBERS
        elif (
            "source" not in roles[2:]
            and "target" not in roles[2:]
            and all(
                role in known | {"row number"} for role, known in zip(roles, usual, strict=False)
            )
        ):
            hint = (
                f"{_ORDER}, and nodes are whole numbers; if this is a title row "
                "and the columns are in that order, delete it or start it with #"
            )
        raise title.error(
            f"expected the columns source and target first, but found {quote(', '.join(names))}",
            hint,
        )
    if len(first.fields) > 2 and roles[2] != "weight" and names[2].lower() != "v":
        kind = "times" if roles[2] == "time" else "something else"
        return f"the weights are the column {quote(names[2])}, which may hold {kind}"
    if len(first.fields) == 2 < len(names):
        raise first.error(
            f"a cell is empty: the title names {len(names)} columns, but this edge has 2"
        )
    return None
