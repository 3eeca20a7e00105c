"""Reordering dimensions, as `numpy.transpose` does."""

from collections.abc import Iterable
from typing import Any

from sparsel.entries.chunks import Entries
from sparsel.entries.transforms import permute
from sparsel.model.labels import Dimension, Names, Origin, check_order, find_permutation
from sparsel.model.shapes import Shape, check_permutation, integers
from sparsel.steps.base import Step


class Permute(Step):
    def __init__(self, dimensions: Iterable[Dimension]) -> None:
        is_listed = isinstance(dimensions, Iterable) and not isinstance(dimensions, str)
        given: Any = tuple(dimensions) if is_listed else dimensions
        has_names = is_listed and any(isinstance(each, str) for each in given)
        self.dimensions: tuple[Any, ...] = (
            check_order(given) if has_names else integers("a permutation", given)
        )

    @property
    def uses_names(self) -> bool:
        return any(isinstance(each, str) for each in self.dimensions)

    def numbered(self, names: Names) -> Step:
        return Permute(find_permutation(self.dimensions, names))

    def origins(self, before: Shape, after: Shape) -> list[Origin]:
        return [Origin(at) for at in check_permutation(self.dimensions, len(before))]

    def rank(self, rank: int) -> int:
        return rank if self.uses_names else len(check_permutation(self.dimensions, rank))

    def apply(self, entries: Entries) -> Entries:
        return permute(entries, check_permutation(self.dimensions, len(entries.shape)))
