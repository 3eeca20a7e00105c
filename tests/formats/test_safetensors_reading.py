"""Dense members of checkpoints: those that the safetensors package writes, and damaged ones."""

import gzip
import json
import os
from importlib.util import find_spec

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel import DataError, Member, UsageError
from support import arrays_of, require, run_command, tiny_chunks

MATRIX = np.array([[0, 1, 0, 2], [3, 0, 0, 0], [0, 0, 5, 7]])
TYPES = "float64 float32 float16 complex64 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
SMALL_FLOATS = ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
ONE = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
TWO_FLOATS = np.array([0, 1.5], "f4").tobytes()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, **arrays):
    require(find_spec("safetensors"), "safetensors is not installed")
    from safetensors.numpy import save_file

    save_file(arrays, path, {"format": "pt"})


def file_bytes(header, data=TWO_FLOATS, misalignment=0):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    text += b" " * ((misalignment - len(text)) % 8)
    return len(text).to_bytes(8, "little") + text + data


def put(path, data):
    with open(path, "wb") as file:
        file.write(data)
    return path


def contents(path):
    with open(path, "rb") as file:
        return file.read()


@pytest.mark.parametrize("dtype", [*TYPES.split(), ml_dtypes.bfloat16])
def test_every_type_is_read_as_the_same_array_is(dtype):
    matrix = MATRIX.astype(dtype)
    arrays = {"m": matrix, "cube": matrix.reshape(2, 3, 2), "none": matrix[:0]}
    save("a.safetensors", **arrays, scalar=np.array(1, dtype))
    put("a.gz", gzip.compress(contents("a.safetensors")))
    for name, array in {**arrays, "scalar": np.array(1, dtype)}.items():
        for path in ("a.safetensors", "a.gz"):
            tensor = sparsel.read(path, member=name)
            assert tensor.dtype == array.dtype and tensor.entries == np.count_nonzero(array)
            assert np.array_equal(tensor.to_dense(), array)


def test_zeros_of_either_sign_are_fill_and_any_other_byte_is_true():
    save("a.safetensors", w=np.array([-0.0, 2, 0], "f2"))
    assert sparsel.read("a.safetensors").values.tolist() == [2]
    assert sparsel.read("a.safetensors", zeros="keep").entries == 3
    put("b", file_bytes({"b": {**ONE, "dtype": "BOOL", "shape": [8]}}, bytes(range(8))))
    assert sparsel.read("b").values.tobytes() == b"\1" * 7


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_every_small_float_widens_as_in_pytorch(name):
    require(find_spec("torch") and find_spec("safetensors"), "needs torch and safetensors")
    import torch
    from safetensors.torch import save_file

    codes = torch.arange(256, dtype=torch.uint8).view(getattr(torch, name))
    save_file({"w": codes}, "a.safetensors")
    with pytest.warns(sparsel.SparselWarning, match="a.safetensors: 'w' is F8.* scales"):
        tensor = sparsel.read("a.safetensors", "dense")
    assert tensor.dtype == "f16"
    assert np.array_equal(tensor.values, codes.double().numpy(), equal_nan=True)


@pytest.mark.filterwarnings("ignore:.*widened")
@pytest.mark.parametrize("stored", ["F32", "BOOL", "F8_E5M2"])
def test_alignment_compression_and_budget_change_nothing(stored):
    codes = np.random.default_rng(0).integers(0, 60, (300, 700), "u1")
    codes[codes > 3] = 0
    array = {"F32": codes.astype("f4"), "BOOL": codes != 0}.get(stored, codes.view("float8_e5m2"))
    header = {
        "before": ONE,
        "w": {"dtype": stored, "shape": array.shape, "data_offsets": [8, 8 + array.nbytes]},
    }
    data = TWO_FLOATS + array.tobytes()
    put("a", file_bytes(header, data))
    put("b", file_bytes(header, data, misalignment=3))
    put("c", gzip.compress(file_bytes(header, data), 1))
    for path in "abc":
        for memory in (None, 1):
            with sparsel.resources(memory=memory):
                sparsel.scan(path, member="w").write("out.npy")
            assert np.array_equal(np.load("out.npy"), array.astype("f4"))


def test_a_tensor_outlives_its_file():
    save("a.safetensors", w=MATRIX)
    with tiny_chunks():
        tensors = [sparsel.read("a.safetensors", each) for each in ("dense", "csc")]
    put("a.safetensors", b"")
    assert [arrays_of(each) for each in tensors] == [
        arrays_of(sparsel.from_dense(MATRIX, each)) for each in ("dense", "csc")
    ]


def test_another_type_is_listed_and_refused_only_when_picked():
    packed = {"dtype": "F4", "shape": [4], "data_offsets": [8, 10]}
    put("a", file_bytes({"w": ONE, "q": packed}, TWO_FLOATS + b"ab"))
    put("b", file_bytes({"q": {**ONE, "dtype": "NEW"}}))
    assert sparsel.read_members("a") == (Member("w", (2,), "F32"), Member("q", (4,), "F4"))
    assert sparsel.read_members("b") == (Member("q", (2,), "NEW"),)
    assert sparsel.read("a", member="w").values.tolist() == [1.5]
    for path, member in ("a", "q"), ("b", None):
        with pytest.raises(DataError, match="'q' is of type"):
            sparsel.read(path, member=member)


DAMAGED = {
    "ends before the length": b"abc",
    "above the limit": b"\xff" * 16,
    "but only 4 follow": file_bytes({"w": ONE})[:12],
    "not valid JSON": file_bytes(b'{"w": \xff}'),
    "maximum recursion": file_bytes(b"[" * 100_000),
    "not a JSON object": file_bytes([]),
    "lists 'w' twice": file_bytes(b'{"w": 1, "w": 2}'),
    "map text to text": file_bytes({"w": ONE, "__metadata__": {"a": 1}}),
    "needs a dtype": file_bytes({"w": []}),
    "needs a shape": file_bytes({"w": {**ONE, "shape": [-1, -2]}}),
    "needs data_offsets": file_bytes({"w": {**ONE, "data_offsets": [8, 0]}}),
    "takes 12 bytes, but its offsets span 8": file_bytes({"w": {**ONE, "shape": [3]}}),
    "overlaps that of 'w'": file_bytes({"w": ONE, "v": ONE}),
    "leaves a gap": file_bytes({"w": {**ONE, "data_offsets": [8, 16]}}, bytes(16)),
    "of 80 bytes, but this one has 79": file_bytes({"w": ONE})[:-1],
    "of 80 bytes, but this one has (81|more)": file_bytes({"w": ONE}) + b"\0",
    "but this one has 104": file_bytes(
        {"w": {"dtype": "U8", "shape": [2**40], "data_offsets": [0, 2**40]}}
    ),
    "rank 33": file_bytes({"w": {**ONE, "shape": [2] + [1] * 32}}),
    "holds no tensors": file_bytes({}, b""),
}


@pytest.mark.parametrize("message", DAMAGED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_damaged_file_is_refused(message, pack):
    with pytest.raises(DataError, match=f"a.safetensors: .*{message}"):
        sparsel.read(put("a.safetensors", pack(DAMAGED[message])))


ANYTHING = st.recursive(
    st.sampled_from([None, True, -1, 0, 1, 2, 8, 2.0, 2**63, 2**64, "F32", "U8", "BOOL", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*ONE]), inner),
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from([*ONE]), ANYTHING, max_size=2),
    st.dictionaries(st.sampled_from(["v", "__metadata__"]), ANYTHING, max_size=1),
    st.lists(st.tuples(st.integers(0, 79), st.sampled_from(b'\0\xff{}[]",0 9-')), max_size=2),
)
def test_any_header_is_refused_or_read_as_the_package_reads_it(fields, others, changes):
    require(find_spec("safetensors"), "safetensors is not installed")
    from safetensors.numpy import load

    data = bytearray(file_bytes({"w": ONE | fields, **others}))
    for at, byte in changes:
        data[at % len(data)] = byte
    try:
        tensor = sparsel.read(put("a.safetensors", data), format="safetensors")
    except DataError:
        return
    (array,) = load(bytes(data)).values()
    assert np.array_equal(tensor.to_dense(), array, equal_nan=True)


INDEX = "model/m.safetensors.index.json"


def write_index(path=INDEX, **shards):
    described = {"metadata": {"note": "x" * 5000}, "weight_map": shards}
    return put(path, json.dumps(described, indent=2).encode())


@pytest.fixture
def checkpoint():
    os.mkdir("model")
    save("model/1.safetensors", a=MATRIX, b=MATRIX.T.astype("f2", order="C"))
    save("blob", c=2 * MATRIX)
    os.symlink("../blob", "model/2.safetensors")
    write_index(a="1.safetensors", b="1.safetensors", c="2.safetensors", d="3.safetensors")


def test_only_the_shard_of_the_member_is_needed(checkpoint):
    assert np.array_equal(sparsel.read(INDEX, member="b").to_dense(), MATRIX.T)
    put("model/1.safetensors", b"damaged")
    assert np.array_equal(sparsel.read(INDEX, member="c").to_dense(), 2 * MATRIX)
    run_command(f"convert {INDEX} --member c -o {{stem}}.npy -q")
    assert np.array_equal(np.load("m.npy"), 2 * MATRIX)
    for member, message in [
        ("a", r"model/1.safetensors: the file ends"),
        ("d", r"index.json: the shard '3.safetensors' is missing"),
        (None, "holds 4 tensors: 'a', 'b', 'c' and 'd'"),
    ]:
        with pytest.raises(DataError, match=message):
            sparsel.read(INDEX, member=member)


def test_an_index_lists_what_its_shards_hold(checkpoint):
    with pytest.warns(sparsel.SparselWarning, match=r"missing '3\.safetensors'"):
        assert sparsel.read_members(INDEX) == (
            *(Member("a", (3, 4), "I64"), Member("b", (4, 3), "F16")),
            *(Member("c", (3, 4), "I64"), Member("d")),
        )


def test_an_index_may_be_a_link_or_have_another_name(checkpoint):
    os.rename(INDEX, "index-blob")
    os.symlink("../index-blob", INDEX)
    put("model/m.index.fp16.json", b'{"weight_map": {"a": "1.safetensors"}}')
    for path in (INDEX, "model/m.index.fp16.json"):
        assert np.array_equal(sparsel.read(path, member="a").to_dense(), MATRIX)


@pytest.mark.parametrize("shard", ["../blob", "{}/blob", "./2.safetensors", "..", "", "a\0"])
def test_a_shard_is_a_bare_name(checkpoint, shard):
    write_index(a="1.safetensors", c=shard.format(os.getcwd()))
    with pytest.raises(DataError, match="outside its folder"):
        sparsel.read(INDEX, member="c")
    with pytest.raises(DataError, match="outside its folder"):
        sparsel.read_members(INDEX)


def test_a_bad_index_is_refused(checkpoint):
    write_index(c="1.safetensors")
    with pytest.raises(DataError, match=r"json: the index puts 'c' in .* does not hold it"):
        sparsel.read(INDEX)
    put("model/1.safetensors", b"version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(DataError, match=r"1\.safetensors: this is a Git LFS pointer"):
        sparsel.read(INDEX)
    for text, message in (b'{"a": 1}', "weight_map"), (b'{"weight_map": {', "not valid JSON"):
        with pytest.raises(DataError, match=message):
            sparsel.read(put(INDEX, text))
    with pytest.raises(UsageError, match="read but not written"):
        sparsel.from_dense(MATRIX).write(INDEX)
