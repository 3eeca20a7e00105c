"""Labels in our own formats. They are arrays of their own, so a description stays small."""

from collections.abc import Mapping
from typing import Any

from sparsel.formats.checksums import Checksum
from sparsel.formats.stored import manifest
from sparsel.model.dtypes import I64, TYPES, ValueType
from sparsel.model.errors import DataError, quote
from sparsel.model.labels import Labelling, Labels
from sparsel.model.tuples import NamedTuple
from sparsel.model.units import counted
from sparsel.native.buffers import allocate
from sparsel.native.label_ops import find_bad_label
from sparsel.pipeline.labelling import holder
from sparsel.runtime.job import Job

_U8 = TYPES["u8"]


class Found(NamedTuple):
    """An array, as its file describes it."""

    item: ValueType | None
    length: int
    nbytes: int
    offset: int = 0
    checksum: Checksum | None = None


def _items(dimension: int, is_text: bool) -> dict[str, ValueType]:
    if is_text:
        return {f"label_offsets_{dimension}": I64, f"label_text_{dimension}": _U8}
    return {f"labels_{dimension}": I64}


def arrays_of(labelling: Labelling) -> list[tuple[str, ValueType, memoryview]]:
    """The name, type and items of each array to write."""
    return [
        (name, item, items)
        for dimension, labels in enumerate(labelling.labels)
        if labels is not None
        for (name, item), items in zip(
            _items(dimension, labels.text is not None).items(),
            (labels.numbers, memoryview(b"") if labels.text is None else labels.text),
            strict=False,
        )
    ]


def _by_dimension(described: Mapping[str, Any]) -> dict[int, Any]:
    rank = len(manifest.read_shape(described))
    listed = manifest.member(described, "labels", dict)
    if odd := set(listed) - set(map(str, range(rank))):
        raise DataError(
            f'"labels" has the key {quote(min(odd))}, which is no dimension of a tensor of '
            f"rank {rank}",
            hint="its keys are numbers that count from 0",
        )
    return {int(key): each for key, each in listed.items()}


def _expected(described: Mapping[str, Any]) -> dict[int, dict[str, ValueType]]:
    kinds = _by_dimension(described)
    if any(kind not in ("text", "integers") for kind in kinds.values()):
        raise DataError('the description needs "text" or "integers" for each of its "labels"')
    return {dimension: _items(dimension, kind == "text") for dimension, kind in kinds.items()}


def array_names(described: Mapping[str, Any]) -> list[str]:
    return [name for items in _expected(described).values() for name in items]


def check(described: Mapping[str, Any], found: Mapping[str, Found]) -> None:
    """Refuse what the arrays' types and lengths rule out."""
    shape = manifest.read_shape(described)
    for dimension, items in _expected(described).items():
        for name, item in items.items():
            if name not in found:
                raise DataError(f"the description calls for {name}, but there is no such array")
            length = shape[dimension] + len(items) - 1 if item is I64 else found[name].length
            if found[name][:3] != (item, length, length * item.itemsize):
                raise DataError(
                    f"{name} does not hold {length:,} items of {item}, as the description says"
                )


def load(
    described: Mapping[str, Any], found: Mapping[str, Found], paths: Mapping[str, str], job: Job
) -> Labelling | None:
    """They are read whole, so that a tensor's labels never depend on its file."""
    labelling = manifest.read_names(described)
    every = list(labelling.labels)
    for dimension, items in _expected(described).items():
        holder(dimension, job)(sum(found[name].nbytes for name in items))
        labels = Labels(*(_read(name, found[name], paths[name]) for name in items))
        every[dimension] = _validated(labels, dimension)
    return Labelling.of(labelling.names, every, labelling.value_name)


def _read(name: str, found: Found, path: str) -> memoryview:
    from isal.isal_zlib import crc32

    data = allocate(found.nbytes)
    with open(path, "rb") as file:
        file.seek(found.offset)
        if file.readinto(data) != found.nbytes:
            raise DataError(f"the file ends inside {name}", hint="it may be truncated")
    if found.checksum and crc32(data, crc32(found.checksum.start)) != found.checksum.expected:
        raise DataError(
            f"the checksum of {name} is wrong, so the file is corrupt", hint="copy or make it again"
        )
    return data


def _validated(labels: Labels, dimension: int) -> Labels:
    if labels.text is None:
        return labels
    offsets, size, name = labels.numbers, len(labels.text), f"label_offsets_{dimension}"
    if (offsets[0], offsets[-1]) != (0, size):
        raise DataError(
            f"{name} must run from 0 to {size:,}, the bytes of label_text_{dimension}, "
            f"but it runs from {offsets[0]:,} to {offsets[-1]:,}"
        )
    if (at := find_bad_label(labels)) is None:
        return labels
    if offsets[at] <= offsets[at + 1] <= size:
        raise DataError(f"label {at} of dimension {dimension} is not UTF-8")
    raise DataError(
        f"{name}[{at + 1}] is {offsets[at + 1]:,}, but must be from {offsets[at]:,} to {size:,}"
    )


def from_lists(described: Mapping[str, Any], job: Job) -> Labelling | None:
    """Of JSON, which lists the labels themselves."""
    labelling, shape = manifest.read_names(described), manifest.read_shape(described)
    every = list(labelling.labels)
    for dimension, items in _by_dimension(described).items():
        if not isinstance(items, list) or len(items) != shape[dimension]:
            raise DataError(
                f"the labels of dimension {dimension} must be a list of "
                f"{counted(shape[dimension], 'item')}, one for each slice"
            )
        try:
            if manifest.Decimal in set(map(type, items)):
                raise DataError("labels must be all text or all integers, but some are decimals")
            every[dimension] = labels = Labels.of(items)
        except DataError as error:
            raise DataError(f"in dimension {dimension}, {error.message}") from None
        job.charge(labels.nbytes)
    return Labelling.of(labelling.names, every, labelling.value_name)
