"""What a shortcut is asked, and what it is."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparsel.encodings.encoding import Encoding
from sparsel.encodings.layout import Layout
from sparsel.entries.paging import in_memory
from sparsel.entries.storage import Storage
from sparsel.model.dtypes import Array, ValueType
from sparsel.model.shapes import Shape
from sparsel.runtime.job import Job

_BY_FIBRES = {(0, 1): Encoding.parse("csr").levels, (1, 0): Encoding.parse("csc").levels}


class Request(NamedTuple):
    """Join the inputs along `dimension`, if there are several, and store them in `encoding`."""

    inputs: tuple[Storage, ...]
    dimension: int
    shape: Shape
    dtype: ValueType
    encoding: Encoding

    @property
    def entries(self) -> int:
        return sum(each.layout.entries for each in self.inputs)

    @property
    def suits_32_bits(self) -> bool:
        return max((*self.shape, self.entries)) < 2**31

    @property
    def fibre_axes(self) -> tuple[int, int] | None:
        """The major and minor dimensions, if the one input is CSR or CSC."""
        if len(self.inputs) > 1:
            return None
        levels = self.inputs[0].layout.encoding.levels
        return next((axes for axes, known in _BY_FIBRES.items() if known == levels), None)

    def layout(self, nodes: tuple[int, ...]) -> Layout:
        return Layout(self.shape, self.dtype, self.encoding.with_widths(32, 32), nodes)


class Shortcut(NamedTuple):
    suits: Callable[[Request], bool]  # By shapes and levels alone.
    # Its inputs have the request's value type and 32-bit widths, and so must its result.
    run: Callable[[Request, Job], Storage | None]


def zeroed_arrays(layout: Layout, job: Job) -> dict[str, Array]:
    return {spec.name: in_memory(spec.length, spec.dtype, job) for spec in layout.arrays}


def even_ranges(positions: Array, step: int) -> list[range]:
    """Ranges of parents that have about `step` children each."""
    cuts = np.searchsorted(positions, np.arange(0, positions[-1], step, dtype=positions.dtype))
    return [range(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(positions) - 1}))]
