"""Binsparse's arrays by way of NumPy: those that cannot be used in place, and those for HDF5."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsel.encodings.layout import count_nodes
from sparsel.entries import paging
from sparsel.formats.arrays.archive import Archive
from sparsel.formats.arrays.binsparse_levels import NAMES_OF_TYPES, Named
from sparsel.formats.arrays.hdf5 import Datasets, write_datasets
from sparsel.formats.arrays.streamed import Streamed
from sparsel.formats.base import Header
from sparsel.formats.interop import layouts
from sparsel.model.dtypes import BOOL, PATTERN, Array, ValueType
from sparsel.model.errors import DataError
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

Container = Archive | Datasets


def read_one(container: Container, name: str, dtype: ValueType) -> Array:
    if container.describe(name).nbytes != dtype.itemsize:
        raise DataError(f"{name} must hold exactly one {NAMES_OF_TYPES[dtype]}")
    return _read_values(container, name, dtype)


def _read_values(container: Container, name: str, dtype: ValueType) -> Array:
    items = container.read(name).reshape(-1)
    items = items.astype(items.dtype.newbyteorder("="), copy=False)
    if dtype is BOOL and items.dtype.kind in "biu" and items.itemsize == 1:
        if any(block.max() > 1 for block in paging.blocks(items.view(np.uint8))):
            raise DataError(f"{name} holds a bint8 that is neither 0 nor 1")
        return items.view(np.bool_)
    if dtype.kind == "c" and items.dtype == f"f{dtype.itemsize // 2}" and len(items) % 2 == 0:
        return items.view(dtype.carrier)
    if items.dtype != dtype.carrier:
        raise DataError(
            f"{name} is declared as {NAMES_OF_TYPES[dtype]}, "
            f"but holds {len(items):,} of {items.dtype}"
        )
    return items


def load(container: Container, header: Header, shared: "Array | None", job: Job) -> Source:
    shape, encoding = header.shape, header.encoding
    assert shape is not None and encoding is not None
    indices: dict[str, Any] = {}
    lengths = [0] * len(shape)
    for depth, level in enumerate(encoding.levels):
        if level.traits.has_coordinates:
            coordinates = indices[f"coordinates_{depth}"] = container.read(f"indices_{depth}")
            lengths[depth] = coordinates.size
        if level.traits.positions_per_parent:
            positions = container.read(f"pointers_to_{depth}") if depth else [0, lengths[0]]
            indices[f"positions_{depth}"] = positions
    count = (1, *count_nodes(encoding, shape, lengths))[-1]
    if count != header.entries:
        raise DataError(
            f"number_of_stored_values is {header.entries:,}, but the levels call for {count:,}"
        )
    values = None
    if shared is None:
        values = _read_values(container, "values", header.dtype)
    elif header.dtype is not PATTERN:
        values = paging.copied(np.broadcast_to(shared, (count,)), shared.dtype, job)
    return layouts.level_source(shape, encoding, indices, values, job)


def write_hdf5(
    path: str, description: str, members: Sequence[Named], result: Result, job: Job
) -> None:
    storage, arrays = result.paged(job), {}
    for name, item, length, source in members:
        if isinstance(source, bytes):
            items = np.broadcast_to(np.frombuffer(source, item.carrier)[0], (length,))
            arrays[name] = Streamed.of(items)
        elif source == "values":
            arrays[name] = Streamed.of(storage.values.view(item.carrier), owner=storage)
        else:
            arrays[name] = Streamed.of(storage.arrays[source], item.carrier, storage)
    write_datasets(path, {"binsparse": description}, arrays)
