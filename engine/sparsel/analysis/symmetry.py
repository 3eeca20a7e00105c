"""The symmetry of a square matrix: refuted cheaply where it can be, and else proved."""

from collections.abc import Sequence

from sparsel.analysis.merging import compare_in_place
from sparsel.analysis.ordered import as_stored
from sparsel.analysis.slices import Fibres
from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part, length_of
from sparsel.entries.storage import Storage
from sparsel.model.spans import spans
from sparsel.native.batch import Batch
from sparsel.native.buffers import Scratch
from sparsel.native.checks import probe_mirrors, weigh_triangles
from sparsel.pipeline.comparison import SymmetryTest, by_rows
from sparsel.runtime.job import Job

# What the mirror does to the real and the imaginary part of a value.
_SIGNS = {"symmetric": (1, 1), "skew-symmetric": (-1, -1), "hermitian": (1, -1)}


def measure_symmetry(entries: Entries, fibres: Fibres | None, job: Job) -> str | None:
    """None unless the entries, whose order must be known, are those of a square matrix."""
    if len(entries.shape) != 2 or entries.shape[0] != entries.shape[1]:
        return None
    # Looking up opposites touches the arrays all over, so they must fit in the budget whole.
    if fibres and fibres.has_every_fibre and job.has_room(fibres.storage.layout.held_bytes):
        return _by_looking_up(fibres.storage, job)
    matrix = as_stored(entries)  # A transpose has the same symmetry.
    possible = _not_refuted(matrix, job) if job.tuning.fast_paths else transforms.MIRRORED
    if not possible:
        return "general"
    if job.tuning.fast_paths and possible[0] == "symmetric" and _equals_transpose(matrix, job):
        return "symmetric"
    test = SymmetryTest(by_rows(matrix, job), job)
    found = next((each for each in possible if not test.counterexample(each)), "general")
    test.discard()
    return found


def _by_looking_up(storage: Storage, job: Job) -> str:
    """Needs no transpose, and mostly ends at the first entry below the diagonal."""
    layout, level = storage.layout, storage.levels[1]
    leaves = Batch(layout.entries, [level.coordinates], storage.value_items, layout.dtype)
    possible, excess = list(transforms.MIRRORED), 0

    def probe(within: range, scratch: Scratch) -> tuple[list[str], int]:
        return probe_mirrors(level.positions, leaves, within, possible)

    for held, more in job.run(
        "comparing", probe, list(spans(leaves.length, job.chunk_entries(1))), len
    ):
        possible, excess = [each for each in possible if each in held], excess + more
        if not possible:
            break
    storage.unload()
    return possible[0] if possible and not excess else "general"


def _not_refuted(matrix: Entries, job: Job) -> Sequence[str]:
    """Triangles that weigh differently cannot be mirror images. One corner mostly shows it."""
    if not _balanced(list(job.map(_weigh_corner, matrix.parts[:1]))):
        return ()
    return _balanced(list(job.run("surveying", _weigh, matrix.parts, length_of)))


def _weigh_corner(first: Part, scratch: Scratch) -> Sequence[int]:
    """The first part holds the whole of the square above its last row."""
    batch = first.load(scratch)
    return weigh_triangles(batch, int(batch.columns[0][-1]) if batch.length else 0)


def _weigh(part: Part, scratch: Scratch) -> Sequence[int]:
    return weigh_triangles(part.load(scratch), 2**64 - 1)


def _balanced(weights: Sequence[Sequence[int]]) -> list[str]:
    sums = [sum(each[at] for each in weights) for at in range(4)]
    return [
        symmetry
        for symmetry, (real, imaginary) in _SIGNS.items()
        if (sums[0] - real * sums[1]) % 2**64 == (sums[2] - imaginary * sums[3]) % 2**64 == 0
    ]


def _equals_transpose(matrix: Entries, job: Job) -> bool:
    """One triangle is enough to sort, and to compare."""
    below, above = (
        transforms.lower_triangle(side, with_diagonal=False)
        for side in (matrix, transforms.reverse(matrix))
    )
    mirrored = by_rows(above, job)
    differences = compare_in_place(below, mirrored.entries(), job).total
    mirrored.discard(job)
    return not differences
