"""The coordinate that a level stores."""

from collections.abc import Sequence
from typing import Literal

from sparsel.model.tuples import NamedTuple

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
