"""PyTorch's tensors. PyTorch has no read-only memory, so arrays are copied in both directions."""

from typing import Any

import numpy as np

from sparsel.encodings.names import coo_letters
from sparsel.entries import transforms
from sparsel.entries.storage import Storage
from sparsel.formats.interop import layouts
from sparsel.model.dtypes import TYPES, Array
from sparsel.model.errors import DataError, ResourceError, UsageError
from sparsel.model.shapes import Shape, check_shape
from sparsel.pipeline import arrays
from sparsel.pipeline.source import Source
from sparsel.runtime.job import Job

_COMPRESSED = ("csr", "csc", "bsr", "bsc")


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
    if tensor.is_nested or tensor.is_meta or name not in ("strided", "coo", *_COMPRESSED):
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
    run = coo_letters(sparse_rank)
    indices = {f"coordinates_{depth}": column for depth, column in enumerate(coordinates)}
    encoding = run + "d" * (len(shape) - sparse_rank)
    return layouts.level_source(
        shape, encoding, {"positions_0": [0, len(values)], **indices}, values, job
    )


def _batched_source(
    shape: Shape, name: str, positions: Array, coordinates: Array, values: Array, job: Job
) -> Source:
    """Batch dimensions become dense levels above the matrix, and hybrid ones dense levels below."""
    batches = positions.ndim - 1
    outer, inner = [f"d{batches}", f"d{batches + 1}"], []
    if name.startswith("b"):
        blocks = list(zip(outer, values.shape[batches + 1 :], strict=False))
        outer = [f"{axis} floordiv {block}" for axis, block in blocks]
        inner = [f"{axis} mod {block}" for axis, block in blocks]
    names = [f"d{dimension}" for dimension in range(len(shape))]
    axes = (
        names[:batches] + outer[:: 1 if name.endswith("r") else -1] + inner + names[batches + 2 :]
    )
    sparse = batches + 1
    levels = (
        f"{axis} : {'compressed' if at == sparse else 'dense'}" for at, axis in enumerate(axes)
    )
    # Each batch counts its own positions from 0.
    joined = np.concatenate([[0], np.diff(positions).cumsum()])
    indices = {f"positions_{sparse}": joined, f"coordinates_{sparse}": coordinates.reshape(-1)}
    encoding = f"({', '.join(names)}) -> ({', '.join(levels)})"
    return layouts.level_source(shape, encoding, indices, values, job)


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


def export(storage: Storage) -> Any:
    torch, shape = _torch(), storage.layout.shape
    if not shape:
        return _from_numpy(layouts.shaped_values(storage, "dense")).reshape(()).to_sparse()
    name, storage = layouts.in_family(storage, ("coo", *_COMPRESSED))
    indices = layouts.signed_indices(storage, 64 if name == "coo" else 32)
    values = _from_numpy(layouts.shaped_values(storage, name))
    try:
        if name == "coo":
            columns = np.array(layouts.coordinate_columns(indices), np.int64)
            return torch.sparse_coo_tensor(
                torch.from_numpy(columns.reshape(len(shape), len(values))),
                values,
                shape,
                is_coalesced=storage.strict,
                check_invariants=False,
            )
        return torch.sparse_compressed_tensor(
            _from_numpy(indices["positions_1"]),
            _from_numpy(indices["coordinates_1"]),
            values,
            shape,
            layout=getattr(torch, f"sparse_{name}"),
            check_invariants=False,
        )
    except RuntimeError as error:  # Such as a shape of 2^63 cells or more.
        raise DataError(f"PyTorch cannot hold this tensor: {error}") from None
