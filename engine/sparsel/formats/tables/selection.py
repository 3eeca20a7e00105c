"""Which of a table's columns are the dimensions and the values."""

import shlex
from collections.abc import Sequence

from sparsel.formats.base import Tabling
from sparsel.model.errors import DataError, quote
from sparsel.model.tuples import NamedTuple

PERIODS = ("hour", "day", "week", "month", "year")
_MOST_LISTED = 40


class Pick(NamedTuple):
    place: int  # Among the table's columns.
    name: str
    period: str | None = None

    @property
    def shown(self) -> str:
        return f"column {quote(self.name)}"


class Selection(NamedTuple):
    keys: tuple[Pick, ...]
    value: Pick | None
    are_named: bool = True

    @property
    def names(self) -> tuple[str | None, ...]:
        """Of the dimensions."""
        if not self.are_named:
            return (None,) * len(self.keys)
        plain = [pick.name for pick in self.keys]
        names = [  # One column may be binned in two ways.
            f"{name}:{period}" if period and plain.count(name) > 1 else name
            for _, name, period in self.keys
        ]
        return tuple(
            name if name and name not in names[:at] else None for at, name in enumerate(names)
        )

    @property
    def places(self) -> list[int]:
        """Of the columns to read, each once."""
        return sorted({pick.place for pick in (*self.keys, self.value) if pick})


def _parted(spelling: str, names: Sequence[str]) -> tuple[str, str | None]:
    name, _, period = spelling.rpartition(":")
    if spelling in names or not name or period.strip().lower() not in PERIODS:
        return spelling, None
    return name.strip(), period.strip().lower()


def count_found(names: Sequence[str], asked: Tabling) -> int:
    keys = sum(_parted(each, names)[0] in names for each in asked.columns or ())
    return keys + (asked.value in names)


def select(names: Sequence[str], asked: Tabling) -> Selection:
    assert asked.columns is not None
    keys = tuple(_pick(*_parted(each, names), names, asked) for each in asked.columns)
    value = None if asked.value is None else _pick(asked.value, None, names, asked)
    if asked.together and keys[0].period != keys[1].period:
        raise DataError("--together needs the first two columns to have the same period, or none")
    return Selection(keys, value, asked.header)


def _pick(name: str, period: str | None, names: Sequence[str], asked: Tabling) -> Pick:
    if names.count(name) == 1:
        return Pick(names.index(name), name, period)
    if name in names:
        raise DataError(
            f"{names.count(name)} columns are named {quote(name)}", hint="rename all but one"
        )
    from difflib import get_close_matches

    hint = f"the columns are {_listing(names)}"
    stem, _, ending = name.rpartition(":")
    folded = {each.lower(): each for each in names}
    if stem and stem in names:
        raise DataError(f"unknown period {quote(ending)}", hint=f"choose from {', '.join(PERIODS)}")
    if not asked.header:
        hint = f"with --no-header, columns go by number: {_listing(names)}"
    elif name.isdigit():
        hint += "; if the first row is not a header, pass --no-header"
    elif nearest := get_close_matches(name.lower(), folded, n=1):
        hint = f"did you mean {quote(folded[nearest[0]])}? Otherwise {hint}"
    raise DataError(f"there is no column {quote(name)}", hint=hint)


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(quote, names[:_MOST_LISTED])) + more


def unchosen(
    names: Sequence[str], are_numbers: Sequence[bool], path: str | None, flags: Sequence[str] = ()
) -> DataError:
    """The error for a table that comes without --columns. One in memory has no path."""
    usable = [name for name in names if name and names.count(name) == 1]
    numeric = [name for name, is_number in zip(names, are_numbers, strict=True) if is_number]
    value = next((name for name in reversed(usable[2:]) if name in numeric), None)
    keys = usable[:2]
    if path is None:
        example = f"columns={keys!r}" + (f", value={value!r}" if value else "")
    else:
        spelled = ",".join(_spelled(key) for key in keys)
        words = ["sparsel", "convert", "-" if path == "<stdin>" else path, *flags]
        words += ["--columns", spelled, *(["--value", value] if value else []), "-o", "out.spl"]
        example = shlex.join(words)
    return DataError(
        f"a table needs --columns to say which columns are dimensions; it has {_listing(names)}",
        hint=f"for example: {example}",
    )


def _spelled(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if "," in name or '"' in name else name
