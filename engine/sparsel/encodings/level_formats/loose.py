"""loose_compressed: each parent has a start and an end of its own. Ours leave no gaps between."""

from sparsel.encodings.level_formats.compressed import Compressed


class LooseCompressed(Compressed):
    name = "loose_compressed"
    kernel = "SPL_LOOSE_COMPRESSED"
    letters = ""
    positions_per_parent = 2
    allows_gaps = True
    holds_diagonals = False

    def positions_length(self, parents: int, slots: int) -> int:
        return 2 * parents

    def find_bad_position(self, positions: memoryview, within: range) -> int | None:
        if (descent := super().find_bad_position(positions, within)) is not None:
            return descent
        import numpy as np

        first = max(within.start + within.start % 2, 2)
        starts, ends = (
            positions[first : within.stop : 2],
            positions[first - 1 : within.stop - 1 : 2],
        )
        (gaps,) = np.not_equal(starts, ends).nonzero()
        return first + 2 * int(gaps[0]) if len(gaps) else None
