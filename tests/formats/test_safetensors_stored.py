"""Our own tensors in safetensors files, as the safetensors package reads and writes them."""

import gzip
import json
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from sparsel.model.dtypes import TYPES
from support import arrays_of, dense_arrays, encodings, require, tiny_chunks

MATRIX = np.array([[1.0, 0, 2], [0, 3, 0]])


@pytest.fixture
def package():
    require(find_spec("safetensors"), "safetensors is not installed")
    import safetensors.numpy

    return safetensors


def opened(package, path):
    with package.safe_open(path, "np") as file:
        described = json.loads(file.metadata()["sparsel"])
    return described, package.numpy.load_file(path)


@pytest.mark.parametrize(
    ("options", "index_type", "positions", "coordinates"),
    [
        ({}, "uint32", [0, 2, 3], [0, 2, 1]),
        ({"signed": True}, "int32", [0, 2, 3], [0, 2, 1]),
        ({"output_base": 1, "crd_width": 64}, "int64", [1, 3, 4], [1, 3, 2]),
        ({"crd_width": 2}, "uint8", [0, 2, 3], [0b011000]),
    ],
)
def test_the_package_opens_ours(tmp_path, package, options, index_type, positions, coordinates):
    path = tmp_path / "a.safetensors"
    sparsel.from_dense(MATRIX, "csr", dtype="f16").write(path, **options)
    described, arrays = opened(package, path)
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "positions_1": positions,
        "coordinates_1": coordinates,
        "values": [1, 2, 3],
    }
    assert (arrays["coordinates_1"].dtype, arrays["values"].dtype) == (index_type, "float16")
    assert (described["version"], described["shape"]) == (2, [2, 3])
    assert described.get("index_base") == options.get("output_base")

    package.numpy.save_file(arrays, path, {"sparsel": json.dumps(described)})
    assert np.array_equal(sparsel.read(path).to_dense(), MATRIX)


@pytest.mark.parametrize("dtype", [name for name in TYPES if name != "c128"])
def test_every_type_is_aligned_and_reads_back(tmp_path, package, dtype):
    path = tmp_path / "a.safetensors"
    tensor = sparsel.from_dense(MATRIX != 0, "csr", dtype=dtype, pos_width=16, crd_width=8)
    tensor.write(path)
    data = path.read_bytes()
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    assert length % 8 == 0 and len(data) == 8 + length + tensor.nbytes
    for spec in tensor.layout.arrays:
        assert header[spec.name]["data_offsets"][0] % spec.item.itemsize == 0
    found = {name: bytes(array["data"]) for name, array in package.deserialize(data)}
    assert found.get("values") == (None if dtype == "pattern" else tensor.values.tobytes())
    assert arrays_of(sparsel.read(path)) == arrays_of(tensor)


@settings(max_examples=25)
@given(st.data(), dense_arrays(dtypes=("f8", "i2", "c8")), st.sampled_from(["", ".gz"]))
def test_any_encoding_reads_back(tmp_path_factory, data, dense, compression):
    tensor = sparsel.from_dense(dense, data.draw(encodings(dense.shape)))
    path = tmp_path_factory.mktemp("stored") / f"a.safetensors{compression}"
    with tiny_chunks():
        tensor.write(path)
        assert arrays_of(sparsel.read(path)) == arrays_of(tensor)


def test_it_is_one_tensor_whose_arrays_can_still_be_picked(tmp_path):
    sparsel.from_dense(MATRIX, "csr").write(path := tmp_path / "a.safetensors")
    assert sparsel.read_header(path).encoding.name == "csr"
    assert sparsel.read(path, member="values").to_dense().tolist() == [1, 2, 3]
    with pytest.raises(sparsel.UsageError, match="holds one tensor"):
        sparsel.read(path, member="weight")


def test_c128_is_refused(tmp_path):
    with pytest.raises(sparsel.DataError, match="cannot hold c128"):
        sparsel.from_dense(MATRIX * 1j).write(tmp_path / "a.safetensors")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": np.ones(3, np.float32)}, "values is of type 'F32'"),
        ({"values": np.ones((3, 1))}, "not a flat array"),
        ({"values": np.ones(2)}, "values has 2 items"),
        ({"coordinates_1": np.uint32([0, 2, 3])}, "outside a level"),
        ({"coordinates_1": np.int32([0, 2, 1])}, "positions_1 is of type 'U32'"),
        ({"bias": np.ones(2)}, "has no array bias"),
    ],
)
def test_arrays_that_disagree_with_the_description(tmp_path, package, change, message):
    sparsel.from_dense(MATRIX, "csr").write(path := tmp_path / "a.safetensors")
    described, arrays = opened(package, path)
    package.numpy.save_file(arrays | change, path, {"sparsel": json.dumps(described)})
    with pytest.raises(sparsel.DataError, match=message):
        sparsel.read(path)


@pytest.mark.parametrize("change", [lambda data: data[:-1], lambda data: data + b"\0"])
def test_a_compressed_file_of_the_wrong_size(tmp_path, change):
    sparsel.from_dense(MATRIX, "csr").write(path := tmp_path / "a.safetensors")
    (tmp_path / "b.safetensors.gz").write_bytes(gzip.compress(change(path.read_bytes())))
    with pytest.raises(sparsel.DataError, match="describes a file of"):
        sparsel.read(tmp_path / "b.safetensors.gz")
