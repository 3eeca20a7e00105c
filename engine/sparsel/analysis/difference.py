"""Whether two tensors are the same as mathematics, whatever their formats and encodings."""

from typing import TYPE_CHECKING, Any

from sparsel.analysis.merging import MOST_LISTED, compare_in_place, compare_twins
from sparsel.analysis.ordered import Merged, in_row_order, merged
from sparsel.analysis.reports import json_number
from sparsel.api.plan import Input, merged_by_rule
from sparsel.api.sources import Opened
from sparsel.model.dtypes import TypeName
from sparsel.model.errors import UsageError
from sparsel.model.labels import Labelling, Names
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.pipeline.comparison import Difference, by_rows, compare
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job

if TYPE_CHECKING:
    from sparsel.analysis.label_differences import Label, LabelDifference


class Diff(NamedTuple):
    """If the shapes differ, no entries or labels are compared."""

    shapes: tuple[Shape, Shape]
    differences: int
    first: list[Difference]
    largest: Difference | None
    largest_gap: float
    names: tuple[Names, Names] | None = None  # None if neither side has any.
    label_differences: "tuple[LabelDifference, ...]" = ()
    # Those of the listed differences' coordinates, if either side has labels.
    labels: "dict[tuple[int, ...], tuple[Label | None, ...]] | None" = None

    @property
    def name_differences(self) -> list[int]:
        """The dimensions that the two sides give different names."""
        pairs = zip(*self.names, strict=False) if self.names else ()
        return [at for at, (a, b) in enumerate(pairs) if a != b and None not in (a, b)]

    @property
    def same(self) -> bool:
        unlike = self.differences or self.label_differences or self.name_differences
        return self.shapes[0] == self.shapes[1] and not unlike

    def __bool__(self) -> bool:
        """Whether they differ."""
        return not self.same

    def summary(self) -> dict[str, Any]:
        summary = {
            "same": self.same,
            "shapes": [list(shape) for shape in self.shapes],
            "differences": self.differences,
            "first": [self._described(each) for each in self.first],
            "largest": self.largest
            and {**self._described(self.largest), "gap": json_number(self.largest_gap)},
        }
        if self.names:
            summary["names"] = [list(names) for names in self.names]
            summary["name_differences"] = self.name_differences
        if self.labels is not None:
            summary["label_differences"] = [each.summary() for each in self.label_differences]
        return summary

    def _described(self, difference: Difference) -> dict[str, Any]:
        at = difference.coordinates
        return {
            "coordinates": list(at),
            **({"labels": list(self.labels[at])} if self.labels else {}),
            "a": json_number(difference.a),
            "b": json_number(difference.b),
        }


def diff(
    a: Input,
    b: Input,
    *,
    rtol: float = 0,
    atol: float = 0,
    most: int = 10,
    dtype: "TypeName | None" = None,
    duplicates: str | None = None,
) -> Diff:
    """Compare, and list the first `most` differences. Values match if |a - b| <= atol + rtol * |b|.

    A stored zero equals an absent one, and NaN equals NaN. `dtype` reads both sides as that type.
    Names and labels must match where both sides have them.
    """
    if not (rtol >= 0 and atol >= 0 and most >= 0):
        raise UsageError(
            "the tolerances, and the number of differences to list, cannot be negative"
        )
    target = Target.checked(dtype=dtype, duplicates=duplicates)
    with Job() as job:
        sides = [merged_by_rule(side, target).open(job, target, among=2) for side in (a, b)]
        labellings: list[Labelling | None] = []

        def load(side: Opened) -> Merged:
            source = side.load()
            labellings.append(source.labelling)
            return merged(source, target.dtype, job)

        one, other = map(load, sides)
        found = _compare_entries(one, other, job, rtol, atol, most)
        if not any(labellings):
            return found
        return _with_labels(found, labellings, most, [side.name for side in sides], job)


def _compare_entries(
    one: Merged, other: Merged, job: Job, rtol: float, atol: float, most: int
) -> Diff:
    left, right = one.entries, other.entries
    shapes = (left.shape, right.shape)
    if left.shape != right.shape:
        return Diff(shapes, 0, [], None, 0)
    if most > MOST_LISTED or not job.tuning.fast_paths:
        found = compare(by_rows(left, job), by_rows(right, job), job, rtol, atol, most)
        return Diff(shapes, *found)
    if twins := compare_twins(one, other, job, rtol, atol, most):
        return Diff(shapes, *twins)
    if left.order != right.order:
        left, right = in_row_order(left, job), in_row_order(right, job)
    return Diff(shapes, *compare_in_place(left, right, job, rtol, atol, most))


def _with_labels(
    found: Diff, labellings: list[Labelling | None], most: int, paths: list[str | None], job: Job
) -> Diff:
    from sparsel.analysis.label_differences import compare_labels, labels_at

    one, other = (
        labelling or Labelling.blank(len(shape))
        for labelling, shape in zip(labellings, found.shapes, strict=True)
    )
    if one.has_names or other.has_names:
        found = found._replace(names=(one.names, other.names))
    if found.shapes[0] != found.shapes[1] or not (one.has_labels or other.has_labels):
        return found
    listed = [each.coordinates for each in (*found.first, found.largest) if each]
    return found._replace(
        label_differences=compare_labels(one, other, most, paths, job),
        labels={at: labels_at(at, one, other) for at in listed},
    )
