"""Binsparse: a JSON descriptor and named arrays, in an HDF5 file or a NumPy archive."""

import json
import re
from functools import partial
from typing import Any

import numpy as np

from sparsel.compression import split_compression
from sparsel.conversion import Source
from sparsel.dtypes import BOOL, PATTERN, Array, ValueType, value_type
from sparsel.errors import DataError, quote
from sparsel.formats.base import Header, Reading, Scanned, Writing, cannot_hold, wrong_layout
from sparsel.formats.binsparse_levels import (
    TYPE_NAMES,
    describe_levels,
    levels_of,
    read_levels,
    read_type,
)
from sparsel.formats.hdf5 import Datasets, write_datasets
from sparsel.formats.manifest import member, parse_object, read_shape
from sparsel.formats.numpy_files import Archive, refuse_fill, write_archive
from sparsel.formats.triangles import mirrored
from sparsel.inputs import Input
from sparsel.interop import layouts
from sparsel.job import Job
from sparsel.layout import count_nodes
from sparsel.outputs import Output
from sparsel.result import Result
from sparsel.transforms import MIRRORED

Container = Archive | Datasets

_SYMMETRIES = {
    f"{symmetry.replace('-', '_')}_{triangle}": symmetry
    for symmetry in MIRRORED
    for triangle in ("lower", "upper")
}
_NAMES_OF_TYPES = {dtype: name for name, dtype in TYPE_NAMES.items()}


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    if file.head.startswith(b"PK"):
        return scan_archive(Archive(file.local_file(job), job), job)
    datasets = Datasets(file.local_file(job), job)
    text = datasets.attribute("binsparse")
    if text is None:
        raise DataError(
            "this HDF5 file has no binsparse attribute in its root group, so it is not Binsparse",
            hint="export the matrix from the program that wrote it, as .mtx or .npz",
        )
    return _scan(datasets, text, job)


def scan_archive(archive: Archive, job: Job) -> Scanned:
    return _scan(archive, archive.read_text("binsparse"), job)


def _scan(container: Container, text: str, job: Job) -> Scanned:
    whole = parse_object(text.encode(errors="replace"))
    described = member(whole, "binsparse", dict)
    version = str(described.get("version"))
    if not re.fullmatch(r"0\.1(\.\d+)?", version):
        raise DataError(
            f"Binsparse version {quote(version)} is not one that this sparsel reads, which is 0.1"
        )
    shape, types = read_shape(described), member(described, "data_types", dict)
    encoding = read_levels(described, len(shape)).encoding
    structure = member({"structure": "general", **described}, "structure", str)
    if structure != "general" and structure not in _SYMMETRIES:
        raise DataError(f"unknown Binsparse structure {quote(structure)}")
    if described.get("fill"):
        fill_type, _ = read_type(
            member({"fill_value": types.get("values"), **types}, "fill_value", str)
        )
        refuse_fill(_read_one(container, "fill_value", fill_type)[0])

    dtype, is_iso = read_type(member(types, "values", str))
    shared = _read_one(container, "values", dtype) if is_iso else None
    if dtype is BOOL and shared is not None and shared[0] and not encoding.has_fill:
        dtype = PATTERN
    comment = whole.get("comment")
    header = Header(
        "binsparse",
        len(shape),
        shape,
        member(described, "number_of_stored_values", int),
        dtype,
        _SYMMETRIES.get(structure, structure),
        encoding,
        tuple(comment.splitlines()) if isinstance(comment, str) else (),
    )
    return Scanned(header, partial(_load, container, header, shared, job))


def _read_one(container: Container, name: str, dtype: ValueType) -> Array:
    if container.describe(name).nbytes != dtype.itemsize:
        raise DataError(f"{name} must hold exactly one {_NAMES_OF_TYPES[dtype]}")
    return _read_values(container, name, dtype)


def _read_values(container: Container, name: str, dtype: ValueType) -> Array:
    items = container.read(name).reshape(-1)
    items = items.astype(items.dtype.newbyteorder("="), copy=False)
    if dtype is BOOL and items.dtype.kind in "biu" and items.itemsize == 1:
        if items.view(np.uint8).max(initial=0) > 1:
            raise DataError(f"{name} holds a bint8 that is neither 0 nor 1")
        return items.view(np.bool_)
    if dtype.kind == "c" and items.dtype == f"f{dtype.itemsize // 2}" and len(items) % 2 == 0:
        return items.view(dtype.carrier)
    if items.dtype != dtype.carrier:
        raise DataError(
            f"{name} is declared as {_NAMES_OF_TYPES[dtype]}, "
            f"but holds {len(items):,} of {items.dtype}"
        )
    return items


def _load(container: Container, header: Header, shared: "Array | None", job: Job) -> Source:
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
        job.require(count * shared.itemsize, "repeating the iso value")
        values = shared.repeat(count)
    source = layouts.level_source(shape, encoding, indices, values, job)
    return mirrored(source, header.symmetry, job)


def default_encoding(source: Source) -> str | None:
    if not (source.encoding and levels_of(source.encoding)):
        return "coo"
    return "coo" if source.storage and not source.storage.strict else None


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    layout, levels = result.layout, levels_of(result.layout.encoding)
    if layout.dtype in ("f16", "bf16"):
        raise cannot_hold("binsparse", f"{layout.dtype} values", "spl, raw and json")
    if levels is None:
        raise wrong_layout(
            "binsparse", layout.encoding, "dense, compressed and COO levels in any order"
        )
    storage = result.storage(job)
    if not storage.strict:
        raise cannot_hold("binsparse", "duplicates", "npz, mtx and spl")

    for_finch = options.format == "binsparse-finch"  # It knows no iso, and expects a fill value.
    arrays = {
        name.replace("positions", "pointers_to").replace("coordinates", "indices"): array
        for name, array in layouts.signed_indices(storage).items()
        if name != "positions_0"
    }
    arrays["values"] = storage.values
    if layout.dtype is PATTERN:
        arrays["values"] = np.ones(layout.entries if for_finch else 1, np.bool_)
    if for_finch:
        arrays["fill_value"] = np.zeros(1, arrays["values"].dtype)
    types = {name: _NAMES_OF_TYPES[value_type(array.dtype)] for name, array in arrays.items()}
    if layout.dtype is PATTERN and not for_finch:
        types["values"] = "iso[bint8]"
    whole: dict[str, Any] = {
        "binsparse": {
            "version": "0.1" if for_finch else "0.1.0",
            **describe_levels(levels),
            "shape": layout.shape,
            "number_of_stored_values": layout.entries,
            **({"fill": True} if for_finch else {}),
            "data_types": types,
        },
        **({"comment": "\n".join(options.comments)} if options.comments else {}),
    }
    arrays = {name: _as_real_numbers(array) for name, array in arrays.items()}
    if split_compression(output.name)[0].lower().endswith(".npz"):
        write_archive(output.file(), {"binsparse": json.dumps(whole), **arrays})
    else:
        write_datasets(output.file(), {"binsparse": json.dumps(whole)}, arrays)


def _as_real_numbers(array: Array) -> Array:
    return array.view(np.uint8 if array.dtype.kind == "b" else array.real.dtype)
