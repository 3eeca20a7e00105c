"""Signed and 1-based index arrays: what is written, what is refused, and reading them back."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from support import SAMPLES, arrays_of, dense_arrays, encodings, run_command, tiny_chunks

MATRIX = np.array([[1.0, 0, 2], [0, 3, 0]])


def raw_arrays(folder):
    described = json.loads((folder / "manifest.json").read_text())
    arrays = {
        name: np.fromfile(folder / array["file"], array["dtype"])
        for name, array in described["arrays"].items()
    }
    return described, arrays


def one_entry(column, columns, **options):
    return sparsel.from_coo([[0], [column]], [1.0], (1, columns), "csr", **options)


@pytest.mark.parametrize(
    ("options", "version", "index_type", "base"),
    [
        ({}, 1, "uint32", 0),
        ({"output_base": 0}, 1, "uint32", 0),
        ({"signed": True}, 2, "int32", 0),
        ({"output_base": 1}, 2, "int32", 1),
        ({"output_base": 1, "pos_width": 8, "crd_width": 8}, 2, "int8", 1),
        ({"output_base": 1, "pos_width": 64, "crd_width": 64}, 2, "int64", 1),
    ],
)
def test_csr(tmp_path, options, version, index_type, base):
    sparsel.from_dense(MATRIX, "csr").write(tmp_path / "a.raw", **options)
    described, arrays = raw_arrays(tmp_path / "a.raw")
    assert (described["version"], described.get("index_base")) == (version, base or None)
    assert arrays["positions_1"].dtype == arrays["coordinates_1"].dtype == index_type
    assert (arrays["positions_1"] - base).tolist() == [0, 2, 3]
    assert (arrays["coordinates_1"] - base).tolist() == [0, 2, 1]
    assert sparsel.read(tmp_path / "a.raw").positions(1).tolist() == [0, 2, 3]


@settings(max_examples=40)
@given(st.data(), dense_arrays(), st.sampled_from([0, 1]))
def test_any_encoding_gains_the_base_and_loses_it_again(tmp_path_factory, data, dense, base):
    tensor = sparsel.from_dense(dense, data.draw(encodings(dense.shape)))
    path = tmp_path_factory.mktemp("signed") / "a.raw"
    with tiny_chunks():
        tensor.write(path, signed=True, output_base=base)
        assert arrays_of(sparsel.read(path)) == arrays_of(tensor)
    arrays = raw_arrays(path)[1]
    for spec in (spec for spec in tensor.layout.arrays if spec.level is not None):
        own = getattr(tensor, spec.role)(spec.level).astype(np.int64)
        if spec.role == "positions" or not tensor.encoding.levels[spec.level].axis.is_diagonal:
            own = np.where(own < 0, own, own + base)
        assert (arrays[spec.name].dtype.kind, arrays[spec.name].tolist()) == ("i", own.tolist())


@pytest.mark.parametrize(("width", "base"), [(8, 0), (8, 1), (16, 1), (32, 0), (32, 1)])
def test_a_stated_width_holds_just_what_fits_after_the_addition(tmp_path, width, base):
    most, path = 2 ** (width - 1) - 1, tmp_path / "a.raw"
    options = {"signed": True, "output_base": base, "crd_width": width}
    with pytest.raises(sparsel.EncodingError, match=f"coordinate {most + 1} .*signed") as refusal:
        one_entry(most + 1 - base, 2**40).write(path, **options)
    assert f"--crd-width {2 * width}" in refusal.value.hint
    assert list(tmp_path.iterdir()) == []
    one_entry(most - base, 2**40).write(path, **options)
    assert raw_arrays(path)[1]["coordinates_1"].tolist() == [most]


def test_positions_are_checked_after_the_addition(tmp_path):
    tensor = sparsel.from_dense(np.ones((1, 127)), "csr")
    tensor.write(tmp_path / "a.raw", signed=True, pos_width=8)
    with pytest.raises(sparsel.EncodingError, match=r"position 128 .*signed 8-bit"):
        tensor.write(tmp_path / "a.raw", output_base=1, pos_width=8)


@pytest.mark.parametrize(
    ("column", "columns", "inherited", "base", "width"),
    [
        (2**31 - 1, 2**31, None, 0, 32),
        (2**31 - 1, 2**31, None, 1, 64),
        (126, 200, 8, 1, 8),
        (127, 200, 8, 1, 32),
        (2**31, 2**32, 32, 0, 64),
    ],
)
def test_an_unstated_width_grows(tmp_path, column, columns, inherited, base, width):
    path, tensor = tmp_path / "a.raw", one_entry(column, columns, crd_width=inherited)
    assert tensor.write(path, signed=True, output_base=base).encoding.crd_width == width
    coordinates = raw_arrays(path)[1]["coordinates_1"]
    assert (coordinates.dtype, coordinates.tolist()) == (f"int{width}", [column + base])
    assert sparsel.read(path).coordinates(1).tolist() == [column]


@pytest.mark.parametrize(("encoding", "positions"), [("ell", None), ("sell:2", [1, 5])])
def test_padding_stays_minus_one_even_as_the_width_grows(tmp_path, encoding, positions):
    path = tmp_path / "a.raw"
    tensor = sparsel.from_coo([[0, 0, 1], [0, 127, 5]], [1, 2, 3], (2, 128), encoding, crd_width=8)
    with pytest.raises(sparsel.EncodingError, match=r"coordinate 128 .*signed 8-bit"):
        tensor.write(path, output_base=1, crd_width=8)
    tensor.write(path, output_base=1)
    arrays = {name: array.tolist() for name, array in raw_arrays(path)[1].items()}
    assert (arrays.get("positions_1"), arrays["coordinates_1"]) == (positions, [1, 6, 128, -1])
    assert sparsel.read(path).coordinates(1).tolist() == [0, 5, 127, -1]


def test_diagonals_keep_their_offsets(tmp_path):
    sparsel.from_dense(MATRIX.T, "dia").write(tmp_path / "a.raw", output_base=1)
    arrays = raw_arrays(tmp_path / "a.raw")[1]
    assert (arrays["positions_0"].tolist(), arrays["coordinates_0"].tolist()) == ([1, 3], [-2, 0])


@pytest.mark.parametrize(
    ("encoding", "base", "bad"), [("csr", 0, -1), ("csr", 1, 0), ("csr", 1, -128), ("ell", 1, 0)]
)
def test_an_index_below_the_base_is_refused(tmp_path, encoding, base, bad):
    path = tmp_path / "a.raw"
    one_entry(5, 300).write(path, encoding=encoding, signed=True, output_base=base, crd_width=8)
    described = raw_arrays(path)[0]
    del described["arrays"]["coordinates_1"]["crc32"]
    (path / "manifest.json").write_text(json.dumps(described))
    np.int8(bad).tofile(path / "coordinates_1.bin")
    with pytest.raises(sparsel.DataError, match=rf"coordinates_1\[0\] is {bad}, .* from {base}"):
        sparsel.read(path)


@pytest.mark.parametrize("name", [name for name, each in sparsel.FORMATS.items() if each.writes])
def test_only_some_formats_take_the_options(tmp_path, name):
    arrays = name in ("raw", "safetensors", "c")
    lines = name.startswith("tns") or name == "sptensor"
    tensor = sparsel.from_dense(MATRIX)
    for options, takes in ({"signed": True}, arrays), ({"output_base": 0}, arrays or lines):
        if not takes:
            with pytest.raises(sparsel.UsageError, match=f"{name} format is not written with"):
                tensor.write(tmp_path / "a", name, **options)


@pytest.mark.parametrize("name", ["tns", "tns-mlir", "tns-parti", "tns-comet", "sptensor"])
@pytest.mark.parametrize(("base", "last"), [(None, "2 2 3"), (1, "2 2 3"), (0, "1 1 3")])
def test_the_tns_dialects_take_either_base(tmp_path, name, base, last):
    path = tmp_path / "a.tns"
    sparsel.from_dense(MATRIX).write(path, name, output_base=base)
    assert path.read_text().splitlines()[-1] == last
    told = None if name == "sptensor" else base  # Its header says.
    assert np.array_equal(sparsel.read(path, format=name, index_base=told).to_dense(), MATRIX)


def test_the_commands_pass_the_options_on(tmp_path):
    source = SAMPLES / "matrix.mtx"
    run_command(f"convert {source} -e csr --signed -o {tmp_path}/a.raw -q")
    assert raw_arrays(tmp_path / "a.raw")[1]["positions_1"].dtype == np.int32
    parts = f"--dim 0 --parts 2 -o {tmp_path}/{{index}}.raw"
    run_command(f"split {source} -e csr --output-base 1 -q {parts}")
    assert raw_arrays(tmp_path / "0.raw")[1]["positions_1"].tolist() == [1, 4, 5]
    with pytest.raises(sparsel.UsageError, match="--signed needs an output"):
        run_command(f"convert {source} --signed")
    with pytest.raises(sparsel.UsageError, match="0 or 1, not 2"):
        run_command(f"convert {source} --output-base 2 -o {tmp_path}/a.raw")
