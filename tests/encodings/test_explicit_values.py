"""Every stored value must equal an encoding's explicitVal."""

import json

import numpy as np
import pytest

import sparsel
from sparsel import Encoding, EncodingError
from support import arrays_of, tiny_chunks

MASK = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])


def having(value, name="csr"):
    return f"map = {Encoding.parse(name).map}, explicitVal = {value}"


@pytest.mark.parametrize(
    ("value", "dtype", "stated", "printed"),
    [
        (1, "f64", "1 : i32", "1.0 : f64"),
        (0.1, "f64", "0.1 : f32", "0.1 : f64"),
        (float(np.float32(0.1)), "f64", "0.1 : f32", "0.10000000149011612 : f64"),
        (0.1, "f32", "0.1", "0.1 : f32"),
        (0.1, "bf16", "1.000980e-01 : bf16", "0.1 : bf16"),
        (np.inf, "f16", "0x7F800000 : f32", "0x7C00 : f16"),
        (np.nan, "f32", "0x7FF8000000000000 : f64", "0x7FC00000 : f32"),
        (2**62 + 1, "i64", "0x4000000000000001", "4611686018427387905 : i64"),
        (-1, "i8", "0xFF : i8", "-1 : i8"),
        (255, "u8", "-1 : i8", "255 : ui8"),
        (7, "i16", "#complex.number<:f64 7.0, 0.0>", "7 : i16"),
        (1, "bool", "1.0", "true"),
        (1, "pattern", "true", "1.0 : f64"),
        (2, "c64", "2", "#complex.number<:f32 2.0, 0.0> : complex<f32>"),
    ],
)
def test_it_is_printed_in_the_type_of_the_result(tmp_path, value, dtype, stated, printed):
    tensor = sparsel.from_dense(np.where(MASK, value, 0), having(stated), dtype=dtype)
    assert (tensor.dtype, tensor.encoding.explicit_value) == (dtype, printed)
    assert tensor.coordinates(1).tolist() == [0, 3, 1, 2, 3]
    for name in ("a.spl", "a.raw", "a.json"):
        tensor.write(tmp_path / name)
        assert sparsel.read(tmp_path / name).encoding == tensor.encoding


@pytest.mark.parametrize("source", ["coo", "csr", "csc"])
@pytest.mark.parametrize(("name", "at"), [("csr", 3), ("csc", 2), ("coo", 3), ("dcsr", 3)])
def test_every_path_names_the_first_that_differs(tmp_path, source, name, at):
    tensor = sparsel.from_dense(MASK * [1, 1, 2.5, 1] + np.diag([0, 0, 0, 3]), source)
    message = rf"values\[{at}\] is 2.5, but explicitVal is 1 : i64; .* at \(2, 2\)"
    with pytest.raises(EncodingError, match=message):
        tensor.convert(having(1, name))
    with tiny_chunks(), pytest.raises(EncodingError, match=message):
        tensor.write(tmp_path / "a.mtx", encoding=having(1, name))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", ["f64", "pattern"])
@pytest.mark.parametrize("name", ["dense", "bsr:2x2", "dia", "2:4", "ell", "sell:2", "bell:2"])
def test_fill_must_equal_it_too(name, dtype):
    with pytest.raises(EncodingError, match=r"values\[\d\] is 0.*fill"):
        sparsel.from_dense(MASK, "csr", dtype=dtype).convert(having(1, name))


@pytest.mark.parametrize("name", ["ell", "sell:2", "csr"])
def test_it_holds_where_there_is_no_padding_and_makes_version_2(tmp_path, name):
    tensor = sparsel.from_dense(3 * np.eye(4), having(3, name))
    tensor.write(tmp_path / "a.raw")
    assert json.loads((tmp_path / "a.raw/manifest.json").read_text())["version"] == 2
    assert sparsel.read(tmp_path / "a.raw").encoding.explicit_value == "3.0 : f64"


@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
def test_merged_duplicates_must_equal_it():
    twice = ([[0, 0], [1, 1]], [1.0, 1.0], (2, 2))
    assert sparsel.from_coo(*twice, having(1), duplicates="first").entries == 1
    with pytest.raises(EncodingError, match=r"is 2\.0"):
        sparsel.from_coo(*twice, having(1), duplicates="sum")


@pytest.mark.parametrize(
    ("dtype", "stated"), [("i32", "1.5"), ("u8", "-1"), ("f16", "1e9"), ("pattern", "2")]
)
def test_a_value_that_the_type_lacks(dtype, stated):
    with pytest.raises(EncodingError, match="explicitVal is"):
        sparsel.from_dense(MASK, having(stated), dtype=dtype)


def test_it_is_inherited_only_while_it_holds():
    twos = sparsel.from_dense(2.0 * MASK, having(2))
    assert twos.permute([1, 0]).encoding.explicit_value == "2.0 : f64"
    assert twos.slice(np.s_[1:, :], dtype="i8").encoding.explicit_value == "2 : i8"
    assert twos.convert("csr").encoding.explicit_value is None
    assert twos.convert(dtype="pattern").encoding.explicit_value is None
    for dimension in (0, 1):
        assert sparsel.concat([twos, twos], dimension).encoding == twos.encoding
        mixed = sparsel.concat([twos, sparsel.from_dense(MASK, "csr")], dimension)
        plain = sparsel.from_dense(np.concatenate([2.0 * MASK, MASK], dimension), "csr")
        assert (mixed.encoding, arrays_of(mixed)) == (plain.encoding, arrays_of(plain))


def test_stored_input_is_checked(tmp_path):
    path = tmp_path / "a.json"
    sparsel.from_dense(MASK, having(1)).write(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"values": [1, 1, 1, 9, 8]}))
    with pytest.raises(EncodingError, match=r"a\.json: values\[3\] is 9, .* \(2, 2\)"):
        sparsel.read(path, "coo")
    assert not sparsel.check(path)
