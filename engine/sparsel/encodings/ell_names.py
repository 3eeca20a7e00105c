"""The short spellings of the ELL family: ell, ell:K, sell:C and bell:B."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.level_formats.dense import Dense
from sparsel.encodings.level_formats.padded import UNSTATED, Padded
from sparsel.encodings.level_formats.sliced import Sliced
from sparsel.encodings.levels import Level
from sparsel.model.errors import UsageError

ELL_WORDS = ("ell", "sell", "bell")


def ell_levels(word: str, number: int | None) -> list[Level]:
    rows = Level(Axis(0), Dense.name)
    if word == "ell":
        slots = UNSTATED if number is None else number
        return [rows, Level(Axis(1), Padded.name, slots=slots, interleaved=True)]
    if number is None:
        what = "the rows in a slice" if word == "sell" else "the side of a block"
        raise UsageError(f"{word} needs a number: {what}", hint=f"for example {word}:32")
    if word == "sell":
        return [rows, Level(Axis(1), Sliced.name, slots=number)]
    return [
        Level(Axis(0, "floordiv", number), Dense.name),
        Level(Axis(0, "mod", number), Dense.name),
        Level(Axis(1, "floordiv", number), Padded.name, slots=UNSTATED, shared=True),
        Level(Axis(1, "mod", number), Dense.name),
    ]


def ell_name(levels: Sequence[Level]) -> str | None:
    """The name of these levels, if it is one of the family's. That of bell says nothing of K."""
    if len(levels) not in (2, 4) or (major := levels[0].axis.dimension) > 1:
        return None
    level = levels[len(levels) // 2]
    word = "bell" if level.shared else "sell" if level.slice_height else "ell"
    number = level.axis.operand if level.shared else level.slots
    named = ell_levels(word, number)
    if level.shared:
        named[2] = named[2]._replace(slots=level.slots)
    if [each._replace(axis=each.axis.renamed((major, 1 - major))) for each in named] != [*levels]:
        return None
    return word + ("" if number == UNSTATED else f":{number}") + (":1,0" if major else "")
