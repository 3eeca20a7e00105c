"""Reordering dimensions, as `numpy.transpose` does."""

from collections.abc import Iterable

from sparsel.entries.chunks import Entries
from sparsel.entries.transforms import permute
from sparsel.model.shapes import check_permutation, integers
from sparsel.steps.base import Step


class Permute(Step):
    def __init__(self, dimensions: Iterable[int]) -> None:
        self.dimensions = integers("a permutation", dimensions)

    def rank(self, rank: int) -> int:
        return len(check_permutation(self.dimensions, rank))

    def apply(self, entries: Entries) -> Entries:
        return permute(entries, check_permutation(self.dimensions, len(entries.shape)))
