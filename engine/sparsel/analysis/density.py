"""Where the entries are: counts on a grid, whose size follows the picture and not the shape."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, islice
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from sparsel import transforms
from sparsel.buffers import Scratch
from sparsel.dtypes import Array
from sparsel.entries import Part, length_of
from sparsel.errors import UsageError
from sparsel.files import StrPath
from sparsel.job import Job
from sparsel.kernels.checks import add_to_grid
from sparsel.plan import Plan, open_source
from sparsel.shapes import check_dimension
from sparsel.tensor import Tensor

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
    source: StrPath | Tensor | Plan,
    *,
    height: int = 64,
    width: int = 64,
    pairs: Sequence[tuple[int, int]] | None = None,
) -> list[Density]:
    """Bin the entries, on at most `height` by `width` cells, for each pair of dimensions.

    Unless `pairs` names them, those are all pairs, up to the first ten.
    """
    if not (1 <= height <= _MOST_CELLS and 1 <= width <= _MOST_CELLS):
        raise UsageError(f"a picture has from 1 to {_MOST_CELLS} cells each way")
    with Job() as job:
        entries = open_source(source, job).entries
        rank = len(entries.shape)
        chosen = [
            (check_dimension(down, rank), check_dimension(across, rank))
            for down, across in pairs or ()
        ]
        if rank < 2:
            entries, chosen = transforms.reshape(entries, (1, *(entries.shape or (1,)))), []
        views = []
        for pair in chosen or islice(combinations(range(len(entries.shape)), 2), _MOST_PAIRS):
            matrix = transforms.project(entries, pair)
            rows, columns = matrix.shape
            steps = (max(-(-rows // height), 1), max(-(-columns // width), 1))
            empty = np.zeros((-(-rows // steps[0]), -(-columns // steps[1])), np.uint64)
            view = Density(pair if rank > 1 else tuple(range(rank)), (rows, columns), steps, empty)
            grids: dict[int, Array] = {}
            list(job.run("binning", partial(_bin, view, grids), matrix.parts, length_of))
            views.append(view._replace(counts=sum(grids.values(), empty).astype(np.int64)))
        return views


def _bin(view: Density, grids: dict[int, Array], part: Part, scratch: Scratch) -> None:
    """Each thread counts on a grid of its own."""
    if get_ident() not in grids:
        grids[get_ident()] = np.zeros_like(view.counts)
    add_to_grid(part.load(scratch), view.shape, view.steps, grids[get_ident()])
