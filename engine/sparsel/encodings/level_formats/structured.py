"""structured[n, m]: n slots, with their coordinates, for each group of m."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.level_formats.base import LevelFormat


class Structured(LevelFormat):
    name = "structured"
    kernel = "SPL_STRUCTURED"
    fills = must_be_last = True

    def slots_from(self, numbers: Sequence[int], block: int) -> int | None:
        return numbers[0] if len(numbers) == 2 and numbers[1] == block else None

    def brackets(self, axis: Axis, slots: int) -> str:
        return f"[{slots}, {axis.operand}]"

    def problem(self, axis: Axis, slots: int) -> str | None:
        if axis.operator == "mod" and 1 <= slots <= axis.operand:
            return None
        return "structured[n, m] needs 1 <= n <= m, and stores a dimension mod m"

    def fanout(self, axis: Axis, slots: int, shape: Sequence[int]) -> int:
        return slots

    def last_node(self, parent: int, fanout: int, coordinate: int, opened: int) -> int:
        return (parent + 1) * fanout - 1  # A group is never cut, so its entries own all its slots.
