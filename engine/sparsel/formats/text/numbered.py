"""Faults that only show between entries, traced back to their lines."""

from collections.abc import Sequence
from functools import partial

from sparsel.encodings.encoding import Encoding
from sparsel.entries.chunks import EVERY, Entries, Feed, Recipe, length_of
from sparsel.entries.staging import Staged
from sparsel.formats.base import MOST_PROBLEMS
from sparsel.model.dtypes import U64, Array
from sparsel.model.errors import DataError
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.native.program import Remap
from sparsel.pipeline.sorting import Piece, sort
from sparsel.runtime.job import Job


class Numbered(NamedTuple):
    """A parsed chunk. Loaded, its values are its line numbers."""

    entries: Staged
    first_line: int
    line_of: Staged | None
    folded: bool = False  # Move the upper triangle onto the lower, and mark its lines' top bit.

    @property
    def length(self) -> int:
        return self.entries.length

    def lines(self, scratch: Scratch) -> Array:
        import numpy as np

        within = self.line_of.load(scratch).columns[0] if self.line_of else np.arange(self.length)
        return np.asarray(within, np.uint64) + np.uint64(self.first_line)

    def load(self, scratch: Scratch, which: slice = EVERY) -> Batch:
        import numpy as np

        columns, lines = self.entries.load_as_held(scratch).columns, self.lines(scratch)
        if self.folded:
            down, across = map(np.asarray, columns)
            lines = lines | (down < across) * np.uint64(_UPPER)
            columns = [np.maximum(down, across), np.minimum(down, across)]
        return Batch(self.length, columns, lines, U64).pick(which)


_UPPER = 2**63


def find_duplicates(
    chunks: Sequence[Numbered], path: str, job: Job, within: Entries, most: int
) -> list[DataError]:
    """Errors for the first lines that repeat the indices of an earlier one.

    `within` is what has become of the file's entries: lines that it leaves out do not count.
    """
    if not chunks:
        return []
    (own,) = (feed for feed in within.feeds if feed.chunks and feed.chunks[0] is chunks[0].entries)
    shape, recipes = within.shape, tuple(Recipe(recipe.remap) for recipe in own.recipes)
    return [
        DataError(
            f"duplicate entry: line {earlier} has the same indices",
            hint="--duplicates sum, first, last, min or max merges them",
            path=path,
            line=later,
        )
        for later, earlier in _find_repeats(chunks, shape, job, most, recipes)
    ]


def check_triangles(
    chunks: Sequence[Numbered], shape: Shape, symmetry: str, path: str, job: Job
) -> list[DataError]:
    """Errors for what one triangle of a matrix cannot hold."""
    from sparsel.formats.triangles import bad_diagonal, survey_part

    held = [chunk.entries for chunk in chunks]
    surveys = list(job.run("verifying", partial(survey_part, symmetry), held, length_of))
    errors = [
        bad_diagonal(symmetry, int(chunk.lines(Scratch())[bad]))
        for chunk, (_, _, bad) in zip(chunks, surveys, strict=True)
        if bad is not None
    ]
    if any(below for below, _, _ in surveys) and any(above for _, above, _ in surveys):
        folded = [chunk._replace(folded=True) for chunk in chunks]
        errors += [
            DataError(
                f"a {symmetry} file gives both an entry and, on line {earlier}, its mirror",
                hint="if it lists both triangles, change the header's symmetry to general",
                line=later,
            )
            for later, earlier in _find_repeats(
                folded, shape, job, MOST_PROBLEMS, (Recipe(Remap(2)),)
            )
        ]
    return sorted(errors, key=lambda error: error.line or 0)


def _find_repeats(
    chunks: Sequence[Numbered], shape: Shape, job: Job, most: int, recipes: tuple[Recipe, ...]
) -> list[tuple[int, int]]:
    """The first lines whose indices the line of an earlier entry has, each with that line.

    In folded chunks, only entries from opposite triangles count.
    """
    entries = Entries(shape, U64, (Feed(chunks, recipes),))
    listed = sort(entries, Encoding.parse("coo", len(shape)), job, "keep")
    pieces, task = listed.pieces, partial(_repeats_in, chunks[0].folded, most)
    # With each piece goes the one before it, since the copies of one key may span several.
    found = job.map(task, list(zip([None, *pieces], pieces, strict=False)))
    repeats = sorted({pair for pairs in found for pair in pairs})  # A mirror repeats its pair.
    listed.discard(job)
    return repeats[:most]


def _repeats_in(
    folded: bool, most: int, pair: tuple[Piece | None, Piece], scratch: Scratch
) -> list[tuple[int, int]]:
    import numpy as np

    before, piece = pair
    records = np.asarray(piece.plain_records(scratch))
    if before and before.last == piece.first:
        records = np.concatenate([np.asarray(before.plain_records(scratch))[-1:], records])
    keys, lines = records[:, :-1], records[:, -1]
    repeats = (keys[1:] == keys[:-1]).all(axis=1)
    if folded:
        repeats &= (lines[1:] ^ lines[:-1]) >= _UPPER
    later, earlier = lines[1:][repeats] % _UPPER, lines[:-1][repeats] % _UPPER
    first = np.argsort(later)[: 2 * most]
    return list(zip(later[first].tolist(), earlier[first].tolist(), strict=True))
