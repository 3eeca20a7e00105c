"""What a Parquet or Arrow file of our own says of its tensor. `writing.py` gives the form."""

import json
from typing import Any

from sparsel.formats.tables import arrays
from sparsel.formats.tables.selection import Pick, Selection
from sparsel.model.dtypes import ValueType, value_type
from sparsel.model.errors import DataError
from sparsel.model.labels import Labelling
from sparsel.model.shapes import Shape, check_shape
from sparsel.model.tuples import NamedTuple


class Described(NamedTuple):
    selection: Selection
    shape: Shape
    dtype: ValueType
    labelling: Labelling
    by_label: tuple[bool, ...]  # Whether each dimension's column holds labels, or coordinates.


def described(schema: Any) -> Described | None:
    """None for another's table, and for one of ours whose columns have changed since."""
    items = schema.metadata or {}
    if b"sparsel" not in items:
        return None
    from sparsel.formats.tables.writing_metadata import stored_labels

    try:
        said = json.loads(items[b"sparsel"])
        shape, names = check_shape(said["shape"]), (*said["names"], said["value_name"])
        labels = tuple(
            arrays.labels_of(stored_labels(items, at)) if is_labelled else None
            for at, is_labelled in enumerate(said["labelled"])
        )
        pairs = list(zip(said["columns"], said["coordinates"], shape, names[:-1], strict=True))
        if not shape or not all(isinstance(name, str | None) for name in names):
            raise ValueError("a table has dimensions, whose names are text")
        if any(own is not None and len(own) != n for own, n in zip(labels, shape, strict=True)):
            raise ValueError("the labels do not match the shape")
        keys = [column if other is None else other for column, other, *_ in pairs]
        values = [] if said["value"] is None else [said["value"]]
        dtype = value_type(said["dtype"])
    except (ValueError, TypeError, KeyError, OSError, RecursionError) as error:
        raise DataError(
            f"the table's description of its tensor is damaged ({error})",
            hint="pass --columns to read it as any other table",
        ) from None
    if any(schema.names.count(name) != 1 for name in keys + values):
        return None
    picks = [Pick(schema.names.index(name), name) for name in keys + values]
    return Described(
        Selection(tuple(picks[: len(keys)]), picks[-1] if values else None),
        shape,
        dtype,
        Labelling(names[:-1], labels, names[-1]),
        tuple(own is not None and pair[1] is None for own, pair in zip(labels, pairs, strict=True)),
    )
