"""The layouts that libraries and their files share: COO, CSR, CSC, block and diagonal."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparsel import arrays
from sparsel.batch import public_values
from sparsel.conversion import Source, Target, convert
from sparsel.dtypes import Array
from sparsel.encoding import Encoding
from sparsel.errors import DataError
from sparsel.job import Job
from sparsel.shapes import Shape, check_shape
from sparsel.storage import Storage


def level_source(
    shape: Shape, encoding: str | Encoding, indices: Mapping[str, Any], values: Any, job: Job
) -> Source:
    """Validate level arrays whose coordinates may be unsorted or repeated. If not, share them."""
    plain = Encoding.parse(encoding, len(shape))
    lenient = tuple(
        level._replace(unique=False, ordered=False) if level.traits.has_coordinates else level
        for level in plain.levels
    )
    storage = arrays.level_storage(shape, plain.with_levels(lenient), indices, values, job)
    plain = storage.layout.encoding.with_levels(plain.levels)
    if not storage.strict:
        return Source(storage.entries(job), plain)
    layout = storage.layout._replace(encoding=plain)
    return Source.of_storage(Storage(layout, storage.arrays, strict=True), job)


def coo_source(shape: Shape, columns: Sequence[Any], values: Array, job: Job) -> Source:
    if len(columns) != len(shape) or not shape:
        return arrays.coordinate_source(columns, values, shape, job)
    indices = {f"coordinates_{depth}": column for depth, column in enumerate(columns)}
    return level_source(shape, "coo", {"positions_0": [0, values.size], **indices}, values, job)


def compressed_source(
    shape: Shape, name: str, positions: Any, coordinates: Any, values: "Array | None", job: Job
) -> Source:
    """From csr, csc, bsr or bsc arrays. Blocks of values have the shape (blocks, rows, columns)."""
    positions = arrays.index_array(positions, "the index pointers")
    coordinates = arrays.index_array(coordinates, "the indices")
    if values is not None:
        blocked = name.startswith("b")
        if values.ndim != (3 if blocked else 1) or 0 in values.shape[1:]:
            raise DataError(f"values of shape {values.shape} do not suit the {name} layout")
        if blocked:
            name += f":{values.shape[1]}x{values.shape[2]}"
        if len(positions) and len(values) == len(coordinates):  # SciPy allows spare room.
            used = max(int(positions[-1]), 0)
            coordinates, values = coordinates[:used], values[:used]
    if len(shape) == 1 and name == "csr":
        indices = {"positions_0": positions, "coordinates_0": coordinates}
        return level_source(shape, "coo", indices, values, job)
    indices = {"positions_1": positions, "coordinates_1": coordinates}
    return level_source(shape, name, indices, values, job)


def diagonal_source(shape: Shape, offsets: Any, data: Array, job: Job) -> Source:
    """From SciPy's diagonals, which may be of any width and hold anything outside the matrix."""
    offsets = arrays.index_array(offsets, "the offsets")
    if len(shape) != 2 or data.ndim != 2 or len(data) != len(offsets):
        raise DataError("the dia layout needs a matrix, and one row of data for each offset")
    rows, width = shape[0], min(shape[1], data.shape[1])
    crossing = (offsets > -rows) & (offsets < width) & bool(rows and width)
    data = data[:, :width]
    if not crossing.all():
        offsets, data = offsets[crossing], data[crossing]
    if data.size:
        job.require(data.nbytes + 10 * data.size, "the diagonals")
        row_of = np.arange(width) - offsets.astype(np.int64)[:, None]
        outside = (row_of < 0) | (row_of >= rows)
        if data[outside].view(np.uint8).any():
            data = data.copy()
            data[outside] = 0
    indices = {"positions_0": [0, len(offsets)], "coordinates_0": offsets}
    source = level_source((rows, width), "dia", indices, data, job)
    if width == shape[1]:
        return source
    return source.changed(source.entries._replace(shape=check_shape(shape)))


def family(encoding: Encoding) -> str | None:
    """The encoding's short name, with `bsr` or `bsc` for blocks of any size."""
    levels = tuple(level._replace(soa=False) for level in encoding.levels)
    name = encoding.with_levels(levels).name
    return name[:3] if name and name.startswith(("bsr", "bsc")) else name


def in_family(storage: Storage, families: Sequence[str]) -> tuple[str, Storage]:
    """The storage itself, if it is sorted and of one of these families; otherwise as COO."""
    name = family(storage.layout.encoding)
    if name and name in families and storage.strict:
        return name, storage
    with Job() as job:
        source = Source.of_storage(storage, job)
        return "coo", convert(source, Target("coo", duplicates="keep"), job).storage(job)


def signed_indices(storage: Storage, bits: int = 32) -> dict[str, Array]:
    """The index arrays, as int32 or int64 alike. Those that are that wide already are shared."""
    layout = storage.layout
    specs = [spec for spec in layout.arrays if spec.level is not None]
    if max(layout.shape, default=0) >= 2**63:
        raise DataError("a dimension of size 2^63 does not fit signed 64-bit indices")
    wide = max((*layout.shape, *layout.nodes), default=0) >= 2**31 or any(
        spec.dtype.itemsize == 8 for spec in specs
    )
    dtype = np.dtype(f"int{64 if wide else bits}")
    held = {spec.name: storage.arrays[spec.name] for spec in specs}
    return {
        name: array.view(dtype) if array.itemsize == dtype.itemsize else array.astype(dtype)
        for name, array in held.items()
    }


def coordinate_columns(indices: Mapping[str, Array]) -> list[Array]:
    return [array for name, array in indices.items() if name.startswith("coordinates")]


def shaped_values(storage: Storage, name: str) -> Array:
    """The values, by block or by diagonal where the family has those. A pattern's are 1s."""
    layout = storage.layout
    values = np.ascontiguousarray(public_values(storage.values, layout.dtype, layout.entries))
    if name in ("bsr", "bsc"):
        return values.reshape(layout.nodes[1], *layout.level_sizes[2:])
    return values.reshape(layout.nodes[0], layout.shape[1]) if name == "dia" else values
