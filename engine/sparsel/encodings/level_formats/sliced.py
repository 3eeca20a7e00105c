"""sliced[C]: padded and interleaved within each slice of C parents, with a K of its own."""

from collections.abc import Sequence

from sparsel.encodings.axes import Axis
from sparsel.encodings.level_formats.padded import Padded
from sparsel.native import nodes as kernels


class Sliced(Padded):
    name = "sliced"
    example = "a sliced level looks like j : sliced[32]"
    positions_per_parent = 1  # Per slice, in fact.
    arrangements = ()

    def slots_from(self, numbers: Sequence[int], block: int) -> int | None:
        return numbers[0] if len(numbers) == 1 else None

    def problem(self, axis: Axis, slots: int) -> str | None:
        return None if 1 <= slots < 2**63 else "sliced[C] needs C from 1 to 2^63-1"

    def fanout(self, axis: Axis, slots: int, shape: Sequence[int]) -> int:
        return 0

    def positions_length(self, parents: int, slots: int) -> int:
        return -(-parents // slots) + 1

    def count_nodes(self, parents: int, fanout: int, opened: int) -> int:
        return opened

    def find_bad_position(self, positions: memoryview, within: range) -> int | None:
        return kernels.find_descent(positions, within)
