"""Names and labels following their slices. Only a tensor that has some loads this."""

from collections.abc import Sequence
from functools import partial

from sparsel.model.labels import Labelling, Labels, Origin, called
from sparsel.model.shapes import Shape
from sparsel.model.units import listed
from sparsel.native import label_ops
from sparsel.runtime.job import Job


def holder(dimension: int, job: Job) -> label_ops.Hold:
    """What counts a dimension's labels against the budget."""
    return partial(job.hold, what=f"holding dimension {dimension}'s labels", hint="raise --memory")


def followed(before: Labelling, origins: Sequence[Origin | None], job: Job) -> Labelling | None:
    """For a tensor with a dimension for each origin."""

    def labels_of(origin: Origin) -> Labels | None:
        labels = before.labels[origin.dimension]
        if labels is None or origin.coordinates is None:
            return labels
        return label_ops.take(labels, origin.coordinates, holder(origin.dimension, job))

    return Labelling.of(
        [origin and before.names[origin.dimension] for origin in origins],
        [origin and labels_of(origin) for origin in origins],
        before.value_name,
    )


def warn_of_loss(before: Labelling, origins: Sequence[Origin | None], cause: str, job: Job) -> None:
    kept = {origin.dimension for origin in origins if origin}
    lost = [at for at in range(len(before.names)) if at not in kept]
    labelled = [at for at in lost if before.labels[at] is not None]
    named = [at for at in lost if before.names[at] is not None]
    if labelled or named:
        which = listed([called(at, before.names) for at in sorted({*labelled, *named})])
        what = "names and labels" if labelled and named else "labels" if labelled else "names"
        way_out = "; to keep the labels, first convert the input with --maps DIR" * bool(labelled)
        job.warn(f"{cause} drops the {what} of {which}{way_out}", job.subject)


def padded(before: Labelling, shape: Shape, job: Job) -> Labelling:
    """For the tensor once it has grown to `shape`. A new slice has the empty label."""
    grown = list(before.labels)
    for at, (labels, size) in enumerate(zip(before.labels, shape, strict=True)):
        if labels is not None and len(labels) != size:
            grown[at] = label_ops.extended(labels, size, holder(at, job))
            if labels.text is None:
                job.warn(
                    f"padding gives {called(at, before.names)} slices with empty labels, "
                    "so its integer labels become text",
                    job.subject,
                )
    return before._replace(labels=tuple(grown))
