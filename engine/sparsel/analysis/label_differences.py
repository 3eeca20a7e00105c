"""Where the names and labels of two tensors differ."""

from collections.abc import Sequence
from typing import Any

from sparsel.model.labels import Labelling, called
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import listed
from sparsel.native import label_lookup
from sparsel.runtime.job import Job

Label = int | str


class LabelDifference(NamedTuple):
    """The coordinates of one dimension whose labels differ."""

    dimension: int
    differences: int
    first: list[tuple[int, Label, Label]]  # A coordinate, and its label on each side.

    def summary(self) -> dict[str, Any]:
        first = [{"coordinate": at, "a": a, "b": b} for at, a, b in self.first]
        return {**self._asdict(), "first": first}


def compare_labels(
    one: Labelling, other: Labelling, most: int, paths: Sequence[str | None], job: Job
) -> tuple[LabelDifference, ...]:
    """Of tensors of one shape. Labels that only one side has are no difference, but a warning."""
    found = []
    for dimension, (a, b) in enumerate(zip(one.labels, other.labels, strict=True)):
        if a is not None and b is not None:
            count, places = label_lookup.differences(a, b, most)
            if count:
                first = [(at, a[at], b[at]) for at in places]
                found.append(LabelDifference(dimension, count, first))
    for has, lacks, path, side in ((one, other, paths[1], "b"), (other, one, paths[0], "a")):
        if unmatched := [
            called(at, has.names)
            for at, labels in enumerate(has.labels)
            if labels is not None and lacks.labels[at] is None
        ]:
            job.warn(
                f"side {side} has no labels for {listed(unmatched)}, "
                "so those of the other side are not compared",
                path,
            )
    return tuple(found)


def labels_at(
    coordinates: Sequence[int], one: Labelling, other: Labelling
) -> tuple[Label | None, ...]:
    """Each coordinate's label, or None where it has none or the sides disagree."""
    known = [
        {labels[at] for labels in (a, b) if labels is not None}
        for at, a, b in zip(coordinates, one.labels, other.labels, strict=True)
    ]
    return tuple(each.pop() if len(each) == 1 else None for each in known)
