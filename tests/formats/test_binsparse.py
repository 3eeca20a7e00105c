"""Binsparse as Finch and the specification each mean it."""

import json
from itertools import permutations

import h5py
import numpy as np
import pytest

import sparsel

ORDERS = [*permutations(range(3)), (1, 3, 0, 2), (0, 3, 1, 2)]


def cube(rank):
    shape = (2, 3, 4, 5)[:rank]
    return np.arange(1.0, np.prod(shape) + 1).reshape(shape)


def save(path, described, **arrays):
    with h5py.File(path, "w") as file:
        file.attrs["binsparse"] = json.dumps({"binsparse": {"version": "0.1", **described}})
        file.update(arrays)


def save_dense(path, whole, values, transpose, **keys):
    level = {"level_desc": "dense", "rank": whole.ndim, "level": {"level_desc": "element"}}
    described = {
        "custom": {"level": level, "transpose": transpose},
        "shape": whole.shape,
        "number_of_stored_values": whole.size,
        "data_types": {"values": "float64"},
    }
    save(path, described | keys, values=values)


@pytest.mark.parametrize("order", ORDERS)
def test_finch_reads_what_is_written_for_it(order, tmp_path):
    whole, path = cube(len(order)), tmp_path / "a.h5"
    sparsel.from_dense(whole, f"dense:{','.join(map(str, order))}").write(path, "binsparse-finch")
    with h5py.File(path) as file:
        described, values = json.loads(file.attrs["binsparse"])["binsparse"], file["values"][:]
    # It permutes a column-major body by the reversed list.
    swizzle = described["custom"].get("transpose", range(len(order)))[::-1]
    body = values.reshape(np.take(described["shape"], np.argsort(swizzle)), order="F")
    assert np.array_equal(body.transpose(swizzle), whole)
    assert np.array_equal(sparsel.read(path).to_dense(), whole)


@pytest.mark.parametrize("swizzle", ORDERS)
def test_what_finch_writes_is_read_its_way(swizzle, tmp_path):
    body = cube(len(swizzle))
    whole = body.transpose(swizzle)
    save_dense(tmp_path / "a.h5", whole, body.ravel("F"), swizzle[::-1], attrs={})
    assert np.array_equal(sparsel.read(tmp_path / "a.h5").to_dense(), whole)


@pytest.mark.parametrize("order", ORDERS)
def test_a_file_that_names_its_format_follows_the_specification(order, tmp_path):
    whole = cube(len(order))
    save_dense(tmp_path / "a.h5", whole, whole.transpose(order).ravel(), order, format="custom")
    assert np.array_equal(sparsel.read(tmp_path / "a.h5").to_dense(), whole)


@pytest.mark.parametrize("value", [np.uint8(200), np.int8(-128), np.uint64(3)])
@pytest.mark.parametrize("dtype", ["i16", "f32"])
def test_a_skew_triangle_is_cast_before_it_is_mirrored(value, dtype, tmp_path):
    described = {
        "format": "COO",
        "shape": [2, 2],
        "number_of_stored_values": 1,
        "structure": "skew_symmetric_lower",
        "data_types": {"values": value.dtype.name},
    }
    save(tmp_path / "a.h5", described, indices_0=[1], indices_1=[0], values=[value])
    found = sparsel.read(tmp_path / "a.h5", dtype=dtype).to_dense()
    assert found.tolist() == [[0, -int(value)], [int(value), 0]]
    with pytest.raises(sparsel.DataError, match="mirror"):
        sparsel.read(tmp_path / "a.h5")
