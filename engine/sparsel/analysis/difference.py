"""Whether two tensors are the same as mathematics, whatever their formats and encodings."""

from typing import Any

from sparsel.analysis.merging import MOST_LISTED, compare_in_place, compare_twins
from sparsel.analysis.ordered import in_row_order, merged
from sparsel.analysis.reports import json_number
from sparsel.api.plan import Input, merged_by_rule
from sparsel.model.dtypes import TypeName
from sparsel.model.errors import UsageError
from sparsel.model.shapes import Shape
from sparsel.model.tuples import NamedTuple
from sparsel.pipeline.comparison import Difference, by_rows, compare
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job


class Diff(NamedTuple):
    """If the shapes differ, no entries are compared."""

    shapes: tuple[Shape, Shape]
    differences: int
    first: list[Difference]
    largest: Difference | None
    largest_gap: float

    @property
    def same(self) -> bool:
        return self.shapes[0] == self.shapes[1] and not self.differences

    def __bool__(self) -> bool:
        """Whether they differ."""
        return not self.same

    def summary(self) -> dict[str, Any]:
        return {
            "same": self.same,
            "shapes": [list(shape) for shape in self.shapes],
            "differences": self.differences,
            "first": [_described(each) for each in self.first],
            "largest": self.largest
            and {**_described(self.largest), "gap": json_number(self.largest_gap)},
        }


def _described(difference: Difference) -> dict[str, Any]:
    return {
        "coordinates": list(difference.coordinates),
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
    """
    if not (rtol >= 0 and atol >= 0 and most >= 0):
        raise UsageError(
            "the tolerances, and the number of differences to list, cannot be negative"
        )
    target = Target.checked(dtype=dtype, duplicates=duplicates)
    with Job() as job:
        sides = [merged_by_rule(side, target).open(job, target, among=2) for side in (a, b)]
        one, other = (merged(side.load(), target.dtype, job) for side in sides)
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
