"""SciPy's sparse arrays. Their parts have the same names in memory as in a .npz file."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from sparsel.entries.storage import Storage
from sparsel.formats.interop import layouts
from sparsel.formats.interop.families import SCIPY, SCIPY_LACKS
from sparsel.model.dtypes import Array
from sparsel.model.errors import DataError, UsageError
from sparsel.model.shapes import Shape, check_shape
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job


def source(matrix: Any, copy: bool | None, job: Job) -> Source:
    import scipy.sparse

    if not scipy.sparse.issparse(matrix):
        raise UsageError(
            f"expected a SciPy sparse array or matrix, not {type(matrix).__name__}",
            hint="from_dense takes a NumPy array",
        )
    held: Any = matrix
    held = held if held.format in SCIPY else held.tocoo()

    def part(name: str) -> Any:
        # C follows indices without looking, so a caller's later change to them could crash it.
        is_copied = copy if copy is not None or name == "data" else True
        return deepcopy(getattr(held, name)) if is_copied else getattr(held, name)

    return source_of_parts(held.format, check_shape(held.shape), part, job)


def source_of_parts(name: str, shape: Shape, part: Callable[[str], Any], job: Job) -> Source:
    if name == "coo":
        return layouts.coo_source(shape, part("coords"), part("data"), job)
    if name == "dia":
        return layouts.diagonal_source(shape, part("offsets"), part("data"), job)
    return layouts.compressed_source(
        shape, name, part("indptr"), part("indices"), part("data"), job
    )


def parts_of(storage: Storage, name: str) -> dict[str, Any]:
    """The parts of an array of this family, in the order in which its constructor takes them."""
    indices = layouts.signed_indices(storage)
    data: Array = layouts.shaped_values(storage, name)
    if name == "coo":
        return {"data": data, "coords": tuple(layouts.coordinate_columns(indices))}
    if name == "dia":
        return {"data": data, "offsets": indices["coordinates_0"]}
    return {"data": data, "indices": indices["coordinates_1"], "indptr": indices["positions_1"]}


def export(storage: Storage) -> Any:
    import scipy.sparse

    shape, dtype = storage.layout.shape, storage.layout.dtype
    if not shape or dtype.name in SCIPY_LACKS:
        lacking = f"{dtype} values" if shape else "a scalar"
        raise DataError(
            f"SciPy's sparse arrays cannot hold {lacking}",
            hint="convert it first, with dtype='f32'" if shape else "use to_dense",
        )
    name, storage = layouts.in_family(storage, SCIPY)
    parts = tuple(parts_of(storage, name).values())
    matrix = getattr(scipy.sparse, f"{name}_array")(parts, shape=shape, copy=False)
    if name != "dia":
        # Saying so spares SciPy a check, and any attempt to sort read-only arrays in place.
        matrix.has_canonical_format = storage.strict
    return matrix
