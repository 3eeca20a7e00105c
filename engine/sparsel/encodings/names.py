"""The short spellings of encodings: names and letters, with an optional level order."""

import re
from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.ell_names import ELL_WORDS, ell_levels, ell_name
from sparsel.encodings.level_formats import FORMATS
from sparsel.encodings.level_formats.batch import Batch
from sparsel.encodings.level_formats.compressed import Compressed
from sparsel.encodings.level_formats.dense import Dense
from sparsel.encodings.level_formats.diagonal_run import Range
from sparsel.encodings.level_formats.structured import Structured
from sparsel.encodings.levels import Level
from sparsel.model.errors import EncodingError, UsageError, unknown_name
from sparsel.model.shapes import check_permutation

NAMES = (
    *("coo", "csr", "csc", "dcsr", "dcsc", "csf", "dense", "dia", "bsr:2x2", "bsc:2x2", "2:4"),
    *("ell", "sell:32", "bell:2", "batch:csr"),
)
_MATRICES = {"csr": "ds", "csc": "ds:1,0", "dcsr": "ss", "dcsc": "ss:1,0"}
# For each letter: its level format, and whether the level is unique.
_LETTERS = {
    letter: (name, bool(is_unique))
    for name, format_ in FORMATS.items()
    for is_unique, letter in enumerate(format_.letters)
}
_NUMBER = r"\d{1,20}"
_SHORT = (
    r"(?P<batch>batch:(?=cs[rc]\b|bs[rc]:))?"
    rf"(?:(?P<blocks>bs[rc]):(?P<rows>{_NUMBER})(?:x(?P<columns>{_NUMBER}))?"
    rf"|(?P<ell>[sb]?ell):(?P<number>{_NUMBER})"
    rf"|(?P<slots>{_NUMBER}):(?P<group>{_NUMBER})|(?P<word>[a-z]+))"
    rf"(?::(?P<order>{_NUMBER}(?:,{_NUMBER})*))?"
)


def coo_letters(rank: int, vector: str = "s") -> str:
    """A vector has one level, which is unique unless `vector` says otherwise."""
    return "u" + "c" * (rank - 2) + "q" if rank > 1 else vector * rank


def parse_short(text: str, rank: int | None) -> tuple[int, list[Level]]:
    """Return the rank and levels. `rank` serves the names that suit any rank."""
    spelled = "".join(text.lower().split())
    if spelled.isascii() and spelled.isalpha():  # Spares compiling the pattern.
        levels = _named(spelled, 2 if rank is None else rank)
        return _rank_of(levels), levels
    match = re.fullmatch(_SHORT, spelled)
    if not match:
        raise unknown_name("encoding", text, NAMES)
    order = check_permutation(map(int, match["order"].split(","))) if match["order"] else None
    if order or rank is None:
        rank = len(order) if order else 3 if match["batch"] else 2
    if match["blocks"]:
        levels = _blocks(
            match["blocks"], int(match["rows"]), int(match["columns"] or match["rows"])
        )
    elif match["ell"]:
        levels = ell_levels(match["ell"], int(match["number"]))
    elif match["slots"]:
        levels = _structured(int(match["slots"]), int(match["group"]), rank)
    else:
        levels = _named(match["word"], rank)
    if match["batch"]:
        levels = _batched(levels, rank)
    rank = _rank_of(levels)
    if order is None:
        return rank, levels
    if len(order) != rank:
        raise UsageError(
            f"the order {match['order']} does not list all {rank} dimensions, once each"
        )
    return rank, [level._replace(axis=level.axis.renamed(order)) for level in levels]


def _rank_of(levels: Sequence[Level]) -> int:
    return max((level.axis.dimension + 1 for level in levels), default=0)


def _named(word: str, rank: int) -> list[Level]:
    if word in _MATRICES:
        return parse_short(_MATRICES[word], 2)[1]
    if word in ELL_WORDS:
        return ell_levels(word, None)
    if word == "dia":
        return [Level(Axis(1, "-", 0), Compressed.name), Level(Axis(1), Range.name)]
    letters = {"coo": coo_letters(rank), "csf": "s" * rank, "dense": "d" * rank}.get(word, word)
    if not set(letters) <= set(_LETTERS):
        raise unknown_name("encoding", word, NAMES)
    levels: list[Level] = []
    for dimension, letter in enumerate(letters):
        if letter == "c" and (not levels or levels[-1].unique):  # With no run to continue.
            letter = "s"
        levels.append(Level(Axis(dimension), *_LETTERS[letter]))
    return levels


def _blocks(name: str, rows: int, columns: int) -> list[Level]:
    outer = [Axis(0, "floordiv", rows), Axis(1, "floordiv", columns)]
    first, second = outer if name == "bsr" else reversed(outer)
    inner = [Level(Axis(0, "mod", rows), Dense.name), Level(Axis(1, "mod", columns), Dense.name)]
    return [Level(first, Dense.name), Level(second, Compressed.name), *inner]


def _batched(matrix: Sequence[Level], rank: int) -> list[Level]:
    """A matrix's levels for the last two dimensions, under a batch level for each other."""
    if rank < 3:
        raise EncodingError(
            f"batches of matrices need a rank above 2, but the tensor has rank {rank}",
            hint="leave out batch: for one matrix" if rank == 2 else None,
        )
    return [
        *(Level(Axis(dimension), Batch.name) for dimension in range(rank - 2)),
        *(level._replace(axis=level.axis.renamed((rank - 2, rank - 1))) for level in matrix),
    ]


def _structured(slots: int, group: int, rank: int) -> list[Level]:
    if rank == 0:
        raise EncodingError(f"a scalar has no dimension to store as {slots}:{group}")
    return [
        *(Level(Axis(dimension), Dense.name) for dimension in range(rank - 1)),
        Level(Axis(rank - 1, "floordiv", group), Dense.name),
        Level(Axis(rank - 1, "mod", group), Structured.name, slots=slots),
    ]


def short_name(rank: int, levels: Sequence[Level]) -> str | None:
    """Return the plainest short spelling of exactly these levels, if they have one."""
    if any(level.traits.pads for level in levels):
        return ell_name(levels)
    order = list(dict.fromkeys(level.axis.dimension for level in levels))
    suffix = "" if order == sorted(order) else ":" + ",".join(map(str, order))
    letters = "".join(level.letter for level in levels)
    if len(levels) != rank or "?" in letters:
        letters = "csf"
    candidates = [*_MATRICES, "dia", *(name + suffix for name in ("dense", "coo", "csf", letters))]
    blocks = {
        level.axis.dimension: level.axis.operand for level in levels if level.axis.operator == "mod"
    }
    if set(blocks) == {0, 1}:
        candidates += [f"{name}:{blocks[0]}x{blocks[1]}" for name in ("bsr", "bsc")]
    if rank > 2 and levels[0].traits.is_batch:
        size = f"{blocks.get(rank - 2, 1)}x{blocks.get(rank - 1, 1)}"
        names = ("csr", "csc", f"bsr:{size}", f"bsc:{size}", f"csr{suffix}")
        candidates += [f"batch:{name}" for name in names]
    if levels and levels[-1].slots:
        candidates.append(f"{levels[-1].slots}:{levels[-1].axis.operand}{suffix}")
    return next((name for name in candidates if parse_short(name, rank)[1] == list(levels)), None)
