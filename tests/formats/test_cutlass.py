"""`--to cutlass`, against PyTorch's own conversion."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import sparsel
from sparsel import DataError, EncodingError
from support import require, run_command, tiny_chunks

TYPES = {"f16": "float16", "bf16": "bfloat16", "i8": "int8", "f32": "float32"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pruned(shape, dtype):
    """Groups of every kind that fits, with the -0.0 that a mask leaves."""
    rng, group = np.random.default_rng(0), 2 if dtype == "f32" else 4
    kept = rng.permuted(np.tile(np.arange(group) < group // 2, (shape[0] * shape[1], 1)), axis=1)
    kept = kept.reshape(shape[0], group * shape[1])[:, : shape[1]] & (rng.random(shape) < 0.7)
    return rng.integers(-100, 100, shape).astype("f4") * kept


def assert_equals_pytorch(path, matrix, dtype):
    require(find_spec("torch") and find_spec("safetensors"), "needs torch and safetensors")
    import torch
    from safetensors.torch import load_file
    from torch.sparse._semi_structured_conversions import sparse_semi_structured_from_dense_cutlass

    dense = torch.from_numpy(matrix).to(getattr(torch, TYPES[dtype]))
    values, meta = sparse_semi_structured_from_dense_cutlass(dense)
    expected = {"values": values, "meta": meta}
    torch.testing.assert_close(load_file(path), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_the_arrays_are_those_of_pytorch_from_any_source_and_in_any_pieces(dtype):
    matrix = pruned((64, 192), dtype)
    if dtype != "i8":
        matrix[:2, :4] = [[0, np.nan, 0, 0], [0, 0, 0, -np.inf]]
    np.save("in.npy", matrix)
    run_command(f"convert in.npy --dtype {dtype} --to cutlass -o out.safetensors -q")
    assert_equals_pytorch("out.safetensors", matrix, dtype)
    expected = Path("out.safetensors").read_bytes()
    pattern = "1:2" if dtype == "f32" else "2:4"
    for encoding, zeros in (pattern, "auto"), ("dense", "auto"), ("csc", "auto"), ("coo", "keep"):
        tensor = sparsel.from_dense(matrix, encoding, dtype=dtype, zeros=zeros)
        for size in (3, 24, 150) if encoding == pattern else (1500,):
            with tiny_chunks(size=size):
                tensor.write("again", "cutlass")
            assert Path("again").read_bytes() == expected


@pytest.mark.parametrize(
    ("dtype", "padded"), [("f16", (64, 96)), ("i8", (48, 128)), ("f32", (64, 80))]
)
def test_the_shape_must_divide_or_be_padded(dtype, padded):
    matrix = pruned((33, 67), dtype)
    np.save("in.npy", matrix)
    with pytest.raises(EncodingError, match=f"--pad to grow it to {padded[0]}x{padded[1]}"):
        sparsel.scan("in.npy").write("out", "cutlass", dtype=dtype)
    assert sparsel.scan("in.npy").write("out", "cutlass", dtype=dtype, pad=True).shape == padded
    assert_equals_pytorch("out", np.pad(matrix, [(0, padded[0] - 33), (0, padded[1] - 67)]), dtype)


def test_a_matrix_larger_than_the_budget():
    matrix = pruned((64, 16384), "bf16")
    sparsel.from_dense(matrix, "csr", dtype="bf16").write("in.spl")
    with sparsel.resources(memory=1):
        sparsel.scan("in.spl").write("out", "cutlass")
    assert_equals_pytorch("out", matrix, "bf16")


def test_a_short_group_takes_the_high_places():
    Path("in.tns").write_text("1 2 5\n1 5 0\n")
    run_command("convert in.tns --dtype f16 --pad --to cutlass -o out -q")
    assert sparsel.read("out", "dense", member="meta").values.view("u2")[0] == 0xEEE9
    assert sparsel.read("out", "dense", member="values").values[:3].tolist() == [5, 0, 0]


@pytest.mark.parametrize("shape", [(0, 32), (32, 0)])
def test_an_empty_matrix(shape):
    sparsel.empty(shape, dtype="f16").write("out", "cutlass")
    assert [each.shape for each in sparsel.read_members("out")] == [
        (shape[0], shape[1] // 2),
        (shape[0], shape[1] // 16),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "f16"}, r"the group at \(5, 8:12\) has 3 non-zeros"),
        ({"dtype": "f32"}, r"the group at \(5, 8:10\) has 2 non-zeros"),
        ({}, "cannot hold f64 values.*--dtype"),
        ({"dtype": "f32", "encoding": "2:4"}, "cannot hold the encoding 2:4 with f32"),
        ({"dtype": "f16", "encoding": "csr"}, "cannot hold the encoding csr"),
    ],
)
def test_what_does_not_fit_is_refused(options, message):
    matrix = np.zeros((32, 32))
    matrix[5, 8:11] = 1
    with pytest.raises(DataError, match=message):
        sparsel.from_dense(matrix).write("out", "cutlass", **options)
    assert not list(Path().iterdir())
