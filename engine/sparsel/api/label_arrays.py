"""Labels to and from the arrays and lists that callers hold."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError, UsageError, quote
from sparsel.model.labels import Labelling, Labels, called
from sparsel.model.units import counted


def label_array(labels: Labels) -> Array:
    """Text is of `str` objects: NumPy's own strings would each be as long as the longest."""
    if labels.text is None:
        return np.frombuffer(labels.numbers.toreadonly(), np.int64)
    return np.array(labels.tolist(), object)


def labelled(
    before: Labelling, dimension: int, size: int, given: Any, name: str | None
) -> Labelling | None:
    labels = None if given is None else _labels_from(given)
    if labels is not None and len(labels) != size:
        raise DataError(
            f"{called(dimension, before.names)} has {counted(size, 'slice')}, "
            f"so it cannot take {counted(len(labels), 'label')}"
        )
    if name is not None:
        if not (isinstance(name, str) and name):
            raise UsageError("a dimension's name must be a string that is not empty")
        if name in before.names and before.names[dimension] != name:
            raise UsageError(f"dimension {before.names.index(name)} is already named {quote(name)}")
    return before.with_labels(dimension, labels, name)


def _labels_from(given: Any) -> Labels:
    if isinstance(given, Labels):
        return given
    if isinstance(given, str | bytes | Set | Mapping) or not isinstance(given, Iterable):
        raise UsageError(f"labels must be a sequence, not {type(given).__name__}")
    if not hasattr(given, "__array__"):  # NumPy would turn a list of both kinds into text.
        return Labels.of(list(given))
    array = np.asanyarray(given)
    if array.ndim != 1:
        raise UsageError(f"labels must be an array of one dimension, not {array.ndim}")
    if np.ma.is_masked(array) or (array.dtype.kind not in "iuUTO" and len(array)):
        raise DataError(
            f"labels must be all text or all integers, with none missing, not {array.dtype}",
            hint="convert them with astype(str) or astype(int)",
        )
    if array.dtype.kind == "i":
        return Labels(np.array(array, np.int64).data)
    return Labels.of(array.tolist())
