"""PyTorch's tensors. PyTorch has no read-only memory, so arrays are copied in both directions."""

from typing import Any

import numpy as np

from sparsel.encodings.batches import as_dense
from sparsel.entries import transforms
from sparsel.entries.storage import Storage
from sparsel.formats.interop import layouts
from sparsel.formats.interop.torch_layouts import (
    COMPRESSED,
    Compressed,
    compressed_form,
    count_dense_dimensions,
    hybrid_coo,
)
from sparsel.model.dtypes import TYPES, Array
from sparsel.model.errors import DataError, ResourceError, UsageError
from sparsel.model.shapes import Shape, check_shape
from sparsel.pipeline import arrays
from sparsel.pipeline.conversion import convert
from sparsel.pipeline.source import Source
from sparsel.pipeline.target import Target
from sparsel.runtime.job import Job


def _torch() -> Any:
    try:
        import torch
    except ImportError:
        raise ResourceError("PyTorch is not installed", hint="run pip install torch") from None
    return torch


def source(tensor: Any, job: Job) -> Source:
    if not isinstance(tensor, _torch().Tensor):
        raise UsageError(f"expected a PyTorch tensor, not {type(tensor).__name__}")
    name = str(tensor.layout).removeprefix("torch.").removeprefix("sparse_")
    if tensor.is_nested or tensor.is_meta or name not in ("strided", "coo", *COMPRESSED):
        raise DataError("only dense, COO, CSR, CSC, BSR and BSC tensors with data can be read")
    tensor, shape = tensor.detach(), check_shape(tensor.shape)
    if name == "strided":
        return arrays.dense_source(_to_numpy(tensor), job)
    if name == "coo":  # The public accessors refuse a tensor that is not coalesced.
        return _coo_source(shape, _to_numpy(tensor._indices()), _to_numpy(tensor._values()), job)

    by_rows = name.endswith("r")
    positions = _to_numpy(tensor.crow_indices() if by_rows else tensor.ccol_indices())
    coordinates = _to_numpy(tensor.col_indices() if by_rows else tensor.row_indices())
    values = _to_numpy(tensor.values())
    if len(shape) == 2:
        return layouts.compressed_source(shape, name, positions, coordinates, values, job)
    return _batched_source(shape, name, positions, coordinates, values, job)


def _coo_source(shape: Shape, coordinates: Array, values: Array, job: Job) -> Source:
    sparse_rank = len(coordinates)
    if sparse_rank == len(shape):
        return layouts.coo_source(shape, list(coordinates), values, job)
    if sparse_rank == 0:
        stacked = arrays.dense_source(values, job).entries  # Whole copies, which are duplicates.
        return Source(transforms.project(stacked, range(1, len(shape) + 1)))
    indices = {f"coordinates_{depth}": column for depth, column in enumerate(coordinates)}
    encoding = hybrid_coo(len(shape), len(shape) - sparse_rank)
    return layouts.level_source(
        shape, encoding, {"positions_0": [0, len(values)], **indices}, values, job
    )


def _batched_source(
    shape: Shape, name: str, positions: Array, coordinates: Array, values: Array, job: Job
) -> Source:
    """Batch dimensions become dense levels above the matrix, and hybrid ones dense levels below."""
    batch_rank, is_blocked = positions.ndim - 1, name.startswith("b")
    block = values.shape[batch_rank + 1 :][:2] if is_blocked else ()
    form = Compressed(name, batch_rank, block, len(shape) - batch_rank - 2)
    if (
        min(batch_rank, form.dense_rank) < 0
        or (is_blocked and (len(block) < 2 or 0 in block))
        or not positions.shape[-1]
        or coordinates.shape != values.shape[: batch_rank + 1]
        or not shape[:batch_rank] == positions.shape[:-1] == coordinates.shape[:-1]
    ):
        raise DataError(f"the indices and values do not suit a {name} tensor of shape {shape}")
    count = coordinates.shape[-1]
    if batch_rank and (positions[..., 0].any() or (positions[..., -1] != count).any()):
        raise DataError(
            f"the compressed indices of every batch must run from 0 to {count}, "
            "the number of indices in each"
        )
    # Each batch counts its own positions from 0.
    joined = np.concatenate([[0], np.diff(positions).cumsum()])
    indices = {
        f"positions_{form.depth}": joined,
        f"coordinates_{form.depth}": coordinates.reshape(-1),
    }
    return layouts.level_source(shape, as_dense(form.encoding), indices, values, job)


def _to_numpy(tensor: Any) -> Array:
    torch = _torch()
    tensor = tensor.cpu().resolve_conj().resolve_neg()
    try:
        if tensor.dtype == torch.bfloat16:
            return np.array(tensor.view(torch.int16).numpy()).view(TYPES["bf16"].dtype)
        return np.array(tensor.numpy())
    except TypeError:
        raise DataError(
            f"values of type {tensor.dtype} are not supported",
            hint="convert them with .to(torch.float32)",
        ) from None


def _from_numpy(array: Array) -> Any:
    torch = _torch()
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(array.copy())


def export(storage: Storage, hybrid: bool = False) -> Any:
    layout = storage.layout
    if not layout.shape:
        return _from_numpy(layouts.shaped_values(storage, "dense")).reshape(()).to_sparse()
    form = compressed_form(layout.encoding) if storage.strict else None
    try:
        if form and (hybrid or form.batch_rank or not form.dense_rank):
            return _export_compressed(storage, form)
        return _export_coo(storage, count_dense_dimensions(layout.encoding) if hybrid else 0)
    except RuntimeError as error:  # Such as a shape of 2^63 cells or more.
        raise DataError(f"PyTorch cannot hold this tensor: {error}") from None


def _export_compressed(storage: Storage, form: Compressed) -> Any:
    torch = _torch()
    flat = (*layouts.signed_indices(storage).values(), layouts.shaped_values(storage, "flat"))
    shapes = form.shapes(storage.layout)
    return torch.sparse_compressed_tensor(
        *(_from_numpy(array).reshape(shape) for array, shape in zip(flat, shapes, strict=True)),
        storage.layout.shape,
        layout=getattr(torch, f"sparse_{form.name}"),
        check_invariants=False,
    )


def _export_coo(storage: Storage, dense_rank: int) -> Any:
    torch, shape = _torch(), storage.layout.shape
    sparse_rank, encoding = len(shape) - dense_rank, hybrid_coo(len(shape), dense_rank)
    if not dense_rank:
        _, storage = layouts.in_family(storage, ("coo",))
    elif not (storage.strict and storage.layout.encoding.levels == encoding.levels):
        with Job() as job:
            storage = convert(Source.of_storage(storage, job), Target(encoding), job).storage(job)
    count = storage.layout.nodes[sparse_rank - 1]
    columns = np.array(layouts.coordinate_columns(layouts.signed_indices(storage, 64)), np.int64)
    return torch.sparse_coo_tensor(
        torch.from_numpy(columns.reshape(sparse_rank, count)),
        _from_numpy(layouts.shaped_values(storage, "flat")).reshape(count, *shape[sparse_rank:]),
        shape,
        is_coalesced=storage.strict,
        check_invariants=False,
    )
