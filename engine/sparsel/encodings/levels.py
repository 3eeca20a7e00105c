"""What a level is: the coordinate that it stores, its format and its properties."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.level_formats import FORMATS
from sparsel.encodings.level_formats.base import LevelFormat
from sparsel.encodings.level_formats.compressed import Compressed
from sparsel.encodings.level_formats.dense import Dense
from sparsel.model.errors import UsageError
from sparsel.model.tuples import NamedTuple
from sparsel.native.slots import Slots


class IndexWidth(int):
    """MLIR's width 0, which means its `index` type: 64 bits, but to MLIR a type of its own."""


INDEX_WIDTH = IndexWidth(64)


class Level(NamedTuple):
    axis: Axis
    format: str
    unique: bool = True
    ordered: bool = True
    soa: bool = False
    slots: int = 0  # The n of structured[n, m], the K of padded[K] or the C of sliced[C].
    interleaved: bool = False
    shared: bool = False

    @property
    def traits(self) -> LevelFormat:
        return FORMATS[self.format]

    @property
    def is_signed(self) -> bool:
        """Whether its coordinates are: diagonals may be negative, and padding is."""
        return self.axis.is_diagonal or self.traits.pads

    @property
    def slice_height(self) -> int:
        """The parents in each slice, or 0 unless the level is sliced."""
        return self.slots if self.traits.pads and self.traits.positions_per_parent else 0

    def arrangement(self, owners: int, size_above: int) -> Slots:
        """Where the slots of a level that pads lie, but for any positions."""
        if self.slice_height:
            return Slots(owners, self.slice_height, 0)
        height, siblings = owners if self.interleaved else 1, size_above if self.shared else 1
        return Slots(owners, height or 1, self.slots, siblings)

    @property
    def letter(self) -> str:
        """In a short spelling, which says nothing of `ordered` and `soa`; `?` if it has none."""
        return (self.traits.letters or "??")[self.unique]

    @property
    def format_text(self) -> str:
        """The format and properties, as MLIR spells them."""
        flags = {"nonunique": not self.unique, "nonordered": not self.ordered, "soa": self.soa}
        flags |= {"interleaved": self.interleaved, "shared": self.shared}
        properties = ", ".join(name for name, holds in flags.items() if holds)
        brackets = self.traits.brackets(self.axis, self.slots)
        return self.format + brackets + (f"({properties})" if properties else "")

    def fanout(self, shape: Sequence[int]) -> int:
        """Children per parent, or 0 unless the format fills."""
        return self.traits.fanout(self.axis, self.slots, shape)

    def __str__(self) -> str:
        return f"{self.axis} : {self.format_text}"


def check_levels(rank: int, levels: Sequence[Level]) -> None:
    """Refuse levels that could not store a tensor of this rank, or not give it back."""
    for depth, level in enumerate(levels):
        problem = _level_problem(level, is_last=depth == len(levels) - 1)
        problem = problem or _padding_problem(levels, depth)
        if level.traits.is_batch and depth and not levels[depth - 1].traits.is_batch:
            problem = "only leading levels can be batch"
        if problem:
            raise UsageError(f"level {depth} ({level}) is impossible: {problem}")
    axes = [level.axis for level in levels]
    if any(level.axis.is_diagonal or level.traits.follows_diagonal for level in levels):
        axes = _without_diagonal(levels)
    for axis in axes:
        if not 0 <= axis.dimension < rank:
            raise UsageError(f"the encoding has no dimension {axis.dimension}")
    for dimension in range(rank):
        uses = sorted(axis[1:] for axis in axes if axis.dimension == dimension)
        block = uses[0][1] if uses else 0
        if uses not in ([("", 0)], [("floordiv", block), ("mod", block)]):
            raise UsageError(
                f"the encoding must store dimension {dimension} exactly once",
                hint="give it one level, or a floordiv and a mod level with the same block size",
            )


def _level_problem(level: Level, is_last: bool) -> str | None:
    axis = level.axis
    if level.format not in FORMATS:
        return "its format is unknown"
    if axis.operator in ("floordiv", "mod") and not 1 <= axis.operand < 2**63:
        return "a block size must be from 1 to 2^63-1"
    if (level.traits.fills or level.traits.pads) and not (level.unique and level.ordered):
        return f"a {level.format} level is always unique and ordered"
    if level.soa and not level.traits.is_branchless:
        return "only a singleton level can be soa"
    if level.traits.must_be_last and not is_last:
        return f"a {level.format} level must be the last"
    return level.traits.problem(axis, level.slots)


def _padding_problem(levels: Sequence[Level], depth: int) -> str | None:
    level, above = levels[depth], levels[:depth]
    for name in ("interleaved", "shared"):
        if getattr(level, name) and name not in level.traits.arrangements:
            return f"only a padded level can be {name}"
    if not level.traits.pads:
        return None
    if not all(each.format in (Dense.name, Compressed.name) and each.unique for each in above):
        return f"the levels above a {level.format} level must be dense, or compressed and unique"
    if any(each.format != Dense.name for each in levels[depth + 1 :]):
        return f"the levels below a {level.format} level must be dense"
    if level.shared and level.interleaved:
        return "a level cannot be both shared and interleaved"
    if level.shared and not (above and above[-1].format == Dense.name):
        return "a shared level needs a dense level just above it"
    return None


def _without_diagonal(levels: Sequence[Level]) -> list[Axis]:
    """Return the axes with the diagonal replaced by the dimension that it stands in for."""
    diagonals = [level for level in levels if level.axis.is_diagonal]
    run = levels[-1]
    if len(diagonals) == 1 and diagonals[0].traits.holds_diagonals and run.traits.follows_diagonal:
        diagonal = diagonals[0].axis
        others = {diagonal.dimension, diagonal.operand} - {run.axis.dimension}
        if len(others) == 1 and diagonal.dimension != diagonal.operand and not run.axis.operator:
            return [Axis(min(others)) if level.axis == diagonal else level.axis for level in levels]
    raise UsageError(
        "a diagonal needs one compressed level, and a last range level over one of its dimensions",
        hint="for example (i, j) -> (j - i : compressed, j : range)",
    )
