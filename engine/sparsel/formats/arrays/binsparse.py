"""Binsparse: a JSON descriptor and named arrays, in an HDF5 file or a NumPy archive."""

import json
import re
from contextlib import closing
from typing import Any

import numpy as np

from sparsel.encodings.layout import Layout, count_nodes, greatest_position
from sparsel.entries import paging
from sparsel.entries.transforms import MIRRORED
from sparsel.formats.arrays.binsparse_levels import (
    TYPE_NAMES,
    describe_levels,
    levels_of,
    read_levels,
    read_type,
)
from sparsel.formats.arrays.hdf5 import Datasets, write_datasets
from sparsel.formats.arrays.numpy_files import Archive, contents_of, refuse_fill, write_archive
from sparsel.formats.arrays.streamed import ROLES, Streamed, streamed_values, warn_of_widths
from sparsel.formats.base import Contents, Header, Reading, Scanned, Writing
from sparsel.formats.comments import readable_comments
from sparsel.formats.file_format import Encodings, FileFormat
from sparsel.formats.interop import layouts
from sparsel.formats.stored.manifest import member, parse_object, read_shape
from sparsel.formats.triangles import mirrored
from sparsel.model.dtypes import BOOL, PATTERN, Array, ValueType, value_type
from sparsel.model.errors import DataError, quote
from sparsel.pipeline.result import Result
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job
from sparsel.streams.compression import split_compression
from sparsel.streams.inputs import Input
from sparsel.streams.outputs import Output

Container = Archive | Datasets

_SYMMETRIES = {
    f"{symmetry.replace('-', '_')}_{triangle}": symmetry
    for symmetry in MIRRORED
    for triangle in ("lower", "upper")
}
_ARRAY_NAMES = {"positions": "pointers_to", "coordinates": "indices"}
_NAMES_OF_TYPES = {dtype: name for name, dtype in TYPE_NAMES.items()}


def scan(file: Input, options: Reading, job: Job) -> Scanned:
    if file.head.startswith(b"PK"):
        return scan_archive(Archive(file.local_file(job), job), options, job)
    datasets = Datasets(file.local_file(job), job)
    text = datasets.attribute("binsparse")
    if text is None:
        raise DataError(
            "this HDF5 file has no binsparse attribute in its root group, so it is not Binsparse",
            hint="export the matrix from the program that wrote it, as .mtx or .npz",
        )
    return _scan(datasets, text, options, job)


def scan_archive(archive: Archive, options: Reading, job: Job) -> Scanned:
    return _scan(archive, archive.read_text("binsparse"), options, job)


def _scan(container: Container, text: str, options: Reading, job: Job) -> Scanned:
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

    def load() -> Source:
        with closing(container):
            stored = _load(container, header, shared, job)
        return mirrored(stored, header.symmetry, job, options.dtype)

    return Scanned(header, load)


def _read_one(container: Container, name: str, dtype: ValueType) -> Array:
    if container.describe(name).nbytes != dtype.itemsize:
        raise DataError(f"{name} must hold exactly one {_NAMES_OF_TYPES[dtype]}")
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
        values = paging.copied(np.broadcast_to(shared, (count,)), shared.dtype, job)
    return layouts.level_source(shape, encoding, indices, values, job)


def write(result: Result, output: Output, options: Writing, job: Job) -> Contents:
    layout, levels = result.layout, levels_of(result.layout.encoding)
    assert levels
    storage = result.paged(job)
    for_finch = options.format == "binsparse-finch"  # It knows no iso, and expects a fill value.
    specs = [s for s in layout.arrays if s.level is not None and s.name != "positions_0"]
    index_types = _index_types(layout, options, for_finch)
    warn_of_widths({spec.role: index_types[spec.role] for spec in specs}, options, output, job)
    arrays = {
        f"{_ARRAY_NAMES[spec.role]}_{spec.level}": Streamed.of(
            storage.arrays[spec.name], index_types[spec.role], storage
        )
        for spec in specs
    }
    arrays["values"] = streamed_values(storage, np.bool_)
    if layout.dtype is PATTERN and not for_finch:
        arrays["values"] = Streamed.of(np.ones(1, np.bool_))
    if for_finch:
        arrays["fill_value"] = Streamed.of(np.zeros(1, arrays["values"].dtype))
    types = {name: _NAMES_OF_TYPES[value_type(array.dtype)] for name, array in arrays.items()}
    if layout.dtype is PATTERN and not for_finch:
        types["values"] = "iso[bint8]"
    is_archive = split_compression(output.name)[0].lower().endswith(".npz")
    character_bytes = 4 if is_archive else 1  # NumPy's text is UTF-32.
    comments = readable_comments(
        options.comments, lambda line: character_bytes * len(json.dumps(line)), output, job
    )
    whole: dict[str, Any] = {
        "binsparse": {
            "version": "0.1" if for_finch else "0.1.0",
            **describe_levels(levels, for_finch),
            "shape": layout.shape,
            "number_of_stored_values": layout.entries,
            **({"fill": True} if for_finch else {}),
            "data_types": types,
        },
        **({"comment": "\n".join(comments)} if comments else {}),
    }
    contents = contents_of(arrays.values(), layout.entries, arrays["values"].dtype)
    arrays = {name: _as_real_numbers(array) for name, array in arrays.items()}
    if is_archive:
        write_archive(output.file(), {"binsparse": json.dumps(whole), **arrays})
    else:
        write_datasets(output.file(), {"binsparse": json.dumps(whole)}, arrays)
    return contents if for_finch else contents._replace(dtype=layout.dtype)


def _index_types(layout: Layout, options: Writing, for_finch: bool) -> dict[str, "np.dtype[Any]"]:
    """A stated width is kept. It is signed where readers are used to that, and it is enough."""
    types = dict.fromkeys(ROLES, layouts.signed_type(layout))
    # Finch counts from 1, and holds the sizes too, in these types.
    ends = greatest_position(layout.encoding, layout.nodes) + 1, max(layout.shape, default=0)
    for role, bits, end in zip(ROLES, options.widths, ends, strict=True):
        if bits and not (for_finch and end >= 2**bits):
            types[role] = np.dtype(f"{'u' if bits < 32 or end >= 2 ** (bits - 1) else ''}int{bits}")
    return types


def _as_real_numbers(array: Streamed) -> Streamed:
    if array.dtype.kind not in "bc":
        return array
    (items,) = array.rows
    numbers = items.view(np.uint8 if array.dtype.kind == "b" else items.real.dtype)
    return Streamed.of(numbers, owner=array.owner)


_LEVELS = Encodings(
    "dense, compressed and COO levels in any order", lambda each: levels_of(each) is not None
)
_STANDARD = FileFormat(
    "binsparse",
    "Binsparse, in HDF5 or a NumPy archive; comments",
    scan,
    write,
    lacks=("f16", "bf16"),
    encodings=_LEVELS,
    holds_duplicates=False,
)
FORMATS = (
    _STANDARD,
    _STANDARD._replace(name="binsparse-finch", about="The same, as Finch spells it"),
)
