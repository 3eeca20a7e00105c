"""What a level is: the coordinate that it stores, its format and its properties."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sparsel.model.errors import UsageError


class LevelFormat(NamedTuple):
    name: str
    kernel: str  # The spl_level_format that assembles it.
    positions_per_parent: int
    has_coordinates: bool
    fills: bool  # It has the same number of children under every parent, entries or not.


FORMATS = {
    described.name: described
    for described in (
        LevelFormat("dense", "SPL_DENSE", 0, False, True),
        LevelFormat("compressed", "SPL_COMPRESSED", 1, True, False),
        LevelFormat("loose_compressed", "SPL_LOOSE_COMPRESSED", 2, True, False),
        LevelFormat("singleton", "SPL_SINGLETON", 0, True, False),
        LevelFormat("structured", "SPL_STRUCTURED", 0, True, True),
        # Dense along a diagonal. Its slots outside the tensor are dropped by the remap.
        LevelFormat("range", "SPL_DENSE", 0, False, True),
    )
}


class IndexWidth(int):
    """MLIR's width 0, which means its `index` type: 64 bits, but to MLIR a type of its own."""


INDEX_WIDTH = IndexWidth(64)

Operator = Literal["", "floordiv", "mod", "+", "-"]


class Axis(NamedTuple):
    """A level's coordinate: a dimension, its block or place in a block, or a diagonal.

    The operand is a block size for `floordiv` and `mod`, and a second dimension for `+` and `-`.
    """

    dimension: int
    operator: Operator = ""
    operand: int = 0

    @property
    def is_diagonal(self) -> bool:
        return self.operator in ("+", "-")

    def size(self, shape: Sequence[int]) -> int:
        size = shape[self.dimension]
        if self.is_diagonal:
            return size + shape[self.operand] - 1 if size and shape[self.operand] else 0
        if self.operator == "floordiv":
            return size // self.operand
        return self.operand if self.operator == "mod" else size

    def bias(self, shape: Sequence[int]) -> int:
        """What makes the least coordinate 0: diagonals below the main one are negative."""
        return max(shape[self.operand] - 1, 0) if self.operator == "-" else 0

    def renamed(self, order: Sequence[int]) -> "Axis":
        operand = order[self.operand] if self.is_diagonal else self.operand
        return Axis(order[self.dimension], self.operator, operand)

    def __str__(self) -> str:
        operand = f"d{self.operand}" if self.is_diagonal else self.operand
        return f"d{self.dimension}" + (f" {self.operator} {operand}" if self.operator else "")


class Level(NamedTuple):
    axis: Axis
    format: str
    unique: bool = True
    ordered: bool = True
    soa: bool = False
    slots: int = 0  # The n of structured[n, m]; m is the axis's block size.

    @property
    def traits(self) -> LevelFormat:
        return FORMATS[self.format]

    @property
    def format_text(self) -> str:
        """The format and properties, as MLIR spells them."""
        flags = {"nonunique": not self.unique, "nonordered": not self.ordered, "soa": self.soa}
        properties = ", ".join(name for name, holds in flags.items() if holds)
        group = f"[{self.slots}, {self.axis.operand}]" if self.format == "structured" else ""
        return self.format + group + (f"({properties})" if properties else "")

    def fanout(self, shape: Sequence[int]) -> int:
        """Children per parent, for a format that fills."""
        return self.slots or self.axis.size(shape)

    def __str__(self) -> str:
        return f"{self.axis} : {self.format_text}"


def check_levels(rank: int, levels: Sequence[Level]) -> None:
    """Refuse levels that could not store a tensor of this rank, or not give it back."""
    for depth, level in enumerate(levels):
        problem = _level_problem(level, is_last=depth == len(levels) - 1)
        if problem:
            raise UsageError(f"level {depth} ({level}) is impossible: {problem}")
    axes = [level.axis for level in levels]
    if any(level.axis.is_diagonal or level.format == "range" for level in levels):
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
    if level.traits.fills and not (level.unique and level.ordered):
        return f"a {level.format} level is always unique and ordered"
    if level.soa and level.format != "singleton":
        return "only a singleton level can be soa"
    if level.format in ("structured", "range") and not is_last:
        return f"a {level.format} level must be the last"
    if level.format == "structured" and not (
        axis.operator == "mod" and 1 <= level.slots <= axis.operand
    ):
        return "structured[n, m] needs 1 <= n <= m, and stores a dimension mod m"
    return None


def _without_diagonal(levels: Sequence[Level]) -> list[Axis]:
    """Return the axes with the diagonal replaced by the dimension that it stands in for."""
    diagonals = [level for level in levels if level.axis.is_diagonal]
    run = levels[-1]
    if len(diagonals) == 1 and diagonals[0].format == "compressed" and run.format == "range":
        diagonal = diagonals[0].axis
        others = {diagonal.dimension, diagonal.operand} - {run.axis.dimension}
        if len(others) == 1 and diagonal.dimension != diagonal.operand and not run.axis.operator:
            return [Axis(min(others)) if level.axis == diagonal else level.axis for level in levels]
    raise UsageError(
        "a diagonal needs one compressed level, and a last range level over one of its dimensions",
        hint="for example (i, j) -> (j - i : compressed, j : range)",
    )
