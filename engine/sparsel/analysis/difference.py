"""Whether two tensors are the same as mathematics, whatever their formats and encodings."""

from typing import Any, NamedTuple

from sparsel.analysis.reports import json_number
from sparsel.api.plan import Plan, open_source
from sparsel.api.tensor import Tensor
from sparsel.formats.files import StrPath
from sparsel.model.dtypes import value_type
from sparsel.model.errors import UsageError
from sparsel.model.shapes import Shape
from sparsel.pipeline.comparison import Difference, compare
from sparsel.pipeline.conversion import merged_by_rows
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
    a: StrPath | Tensor | Plan,
    b: StrPath | Tensor | Plan,
    *,
    rtol: float = 0,
    atol: float = 0,
    most: int = 10,
    dtype: Any = None,
) -> Diff:
    """Compare, and list the first `most` differences. Values match if |a - b| <= atol + rtol * |b|.

    A stored zero equals an absent one, and NaN equals NaN. `dtype` reads both sides as that type.
    """
    if not (rtol >= 0 and atol >= 0 and most >= 0):
        raise UsageError(
            "the tolerances, and the number of differences to list, cannot be negative"
        )
    wanted = None if dtype is None else value_type(dtype)
    with Job() as job:
        sides = []
        for side in (a, b):
            job.subject = None
            sides.append(merged_by_rows(open_source(side, job, wanted), wanted, job))
        left, right = sides
        shapes = (left.shape, right.shape)
        if left.shape != right.shape:
            return Diff(shapes, 0, [], None, 0)
        return Diff(shapes, *compare(left, right, job, rtol, atol, most))
