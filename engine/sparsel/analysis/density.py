"""Where the entries are: counts on a grid, whose size follows the picture and not the shape."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, islice
from math import prod
from threading import Lock, get_ident
from typing import Any

import numpy as np

from sparsel.api.plan import Input, as_plan
from sparsel.entries import transforms
from sparsel.entries.chunks import Part, length_of
from sparsel.model.dtypes import Array
from sparsel.model.errors import UsageError
from sparsel.model.labels import Dimension
from sparsel.model.shapes import Shape, check_dimension
from sparsel.model.tuples import NamedTuple
from sparsel.native.buffers import Scratch
from sparsel.native.checks import add_to_grid
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job
from sparsel.steps.reshape import Reshape

_MOST_PAIRS = 10
_MOST_CELLS = 4096  # Along one side.


class Density(NamedTuple):
    """`counts[r, c]` entries, as listed, fall in a cell of `steps` coordinates each way."""

    dimensions: tuple[int, ...]  # Down, then across. A vector has one, and runs across.
    shape: tuple[int, int]
    steps: tuple[int, int]
    counts: Array

    def summary(self) -> dict[str, Any]:
        sizes = {key: list(getattr(self, key)) for key in ("dimensions", "shape", "steps")}
        return {**sizes, "counts": self.counts.tolist()}


def spy(
    source: Input,
    *,
    height: int = 64,
    width: int = 64,
    pairs: Sequence[tuple[Dimension, Dimension]] | None = None,
    drawing_bytes: Callable[[Sequence[int]], int] | None = None,
) -> list[Density]:
    """Bin the entries, on at most `height` by `width` cells, for each pair of dimensions.

    Unless `pairs` names them, those are all pairs, up to the first ten. Given the cells of each
    picture, `drawing_bytes` says what the caller will need to draw them, which must fit too.
    """
    if not (1 <= height <= _MOST_CELLS and 1 <= width <= _MOST_CELLS):
        raise UsageError(f"a picture has from 1 to {_MOST_CELLS} cells each way")
    with Job() as job:
        opened = as_plan(source).open(job, Target())
        if opened.outline:
            for dimension in chain.from_iterable(pairs or ()):
                if not isinstance(dimension, str):
                    check_dimension(dimension, opened.outline.rank)
        loaded = opened.load()
        entries = loaded.entries
        rank = len(entries.shape)
        chosen = [
            (loaded.dimension(down), loaded.dimension(across)) for down, across in pairs or ()
        ]
        if rank < 2:
            entries, chosen = Reshape((1, *(entries.shape or (1,)))).apply(entries), []
        chosen = chosen or list(islice(combinations(range(len(entries.shape)), 2), _MOST_PAIRS))
        matrices = [transforms.project(entries, pair) for pair in chosen]
        grids = [_grid(matrix.shape, height, width) for matrix in matrices]
        cells = [prod(sides) for _, sides in grids]
        drawing = drawing_bytes(cells) if drawing_bytes else 0
        what, hint = "a picture of this size", "raise --memory, or lower --height and --width"
        job.afford(8 * sum(cells) + drawing, what, hint, alone=True)
        job.hold(8 * sum(cells), what, hint)
        views = []
        for pair, matrix, (steps, sides) in zip(chosen, matrices, grids, strict=True):
            rows, columns = matrix.shape
            dimensions = pair if rank > 1 else tuple(range(rank))
            views.append(Density(dimensions, (rows, columns), steps, np.zeros(sides, np.int64)))
            _count(views[-1], matrix.parts, job)
        return views


def _grid(shape: Shape, height: int, width: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The coordinates in a cell each way, and the cells each way."""
    rows, columns = shape
    steps = (max(-(-rows // height), 1), max(-(-columns // width), 1))
    return steps, (-(-rows // steps[0]), -(-columns // steps[1]))


def _count(view: Density, parts: Sequence[Part], job: Job) -> None:
    """Each thread counts on a grid of its own if there is room, or else they take turns at one."""
    whole, lock = view.counts.view(np.uint64), Lock()
    grids: dict[int, Array] = {}
    is_shared = not job.has_room(job.threads * whole.nbytes)
    refund = job.charge(0 if is_shared else job.threads * whole.nbytes)

    def count(part: Part, scratch: Scratch) -> None:
        batch = part.load(scratch)
        if is_shared:
            with lock:
                add_to_grid(batch, view.shape, view.steps, whole)
            return
        if get_ident() not in grids:
            grids[get_ident()] = np.zeros_like(whole)
        add_to_grid(batch, view.shape, view.steps, grids[get_ident()])

    list(job.run("binning", count, parts, length_of))
    for grid in grids.values():
        whole += grid
    refund()
