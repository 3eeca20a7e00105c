"""Objects that the first release pickled, whose classes have moved since."""

import pickle

import numpy as np
import pytest

import sparsel
from support import ROOT, arrays_of, decode

MATRIX = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 4, 0], [0, 0, 0, 5]])
LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"
TYPES = {"csr": "f64", "coo": "pattern", "bsr:2x2": "c64", "dia": "u8", "2:4": "bf16", LOOSE: "i32"}


@pytest.fixture(scope="module")
def old():
    return pickle.loads((ROOT / "tests/data/version1/objects.pickle").read_bytes())


@pytest.mark.parametrize(("encoding", "dtype"), TYPES.items())
def test_tensors(old, encoding, dtype):
    tensor, expected = old["tensors"][encoding], MATRIX != 0 if dtype == "pattern" else MATRIX
    assert arrays_of(tensor) == arrays_of(sparsel.from_dense(MATRIX, encoding, dtype=dtype))
    assert decode(tensor.convert("csc")).tolist() == expected.tolist()


def test_descriptions(old):
    tensor = sparsel.from_dense(MATRIX, "csr")
    assert old["encoding"] == sparsel.Encoding.parse("bsr:2x2").with_widths(16, 8)
    assert (old["dtype"], old["layout"]) == (tensor.dtype, tensor.layout)
    assert old["header"][:9] == ("mtx", 2, (4, 4), 5, "i64", "general", None, (), None)
    assert old["progress"][:4] == ("reading", 85, 85, "bytes")
    assert arrays_of(old["builder"].build()) == arrays_of(tensor)
    assert [(*part[:3], part.layout.entries) for part in old["parts"]] == [
        ("p0.spl", 0, 2, 2),
        ("p1.spl", 2, 4, 3),
    ]


def test_errors(old):
    names = ["SparselError", "UsageError", "DataError", "EncodingError", "ResourceError"]
    for error, name in zip(old["errors"], names, strict=True):
        assert type(error) is getattr(sparsel, name)
        assert "it broke" in str(error)
        assert (error.hint, error.location, error.text) == ("mend it", "a.tns:2:3", "2 0 1")
    assert type(old["warning"]) is sparsel.SparselWarning
    assert str(old["warning"]) == "take care"
    assert isinstance(old["duplicate"], sparsel.DataError)
    assert "duplicate entry at (0)" in str(old["duplicate"])


def test_reports(old):
    info, report, diff, advice, (picture,) = map(
        old.get, ["info", "check", "diff", "advice", "spy"]
    )
    assert info.header == old["header"]
    assert info[1:13] == ((4, 4), "i64", 5, 5 / 16, 1, 5, 0, 0, 0, 0, (0, 1), "general")
    assert [each[:5] for each in info.dimensions] == [(4, 1, 0, 1.5, 2), (4, 0, 1, 1, 2)]
    assert info.dimensions[1].histogram == [(1, 1, 3), (2, 3, 1)]
    assert not report
    assert [error.location for error in report.errors] == ["bad.tns:2:3"]
    assert diff.first == [((0, 3), 2, 0), ((1, 2), 0, 3), ((2, 1), 3, 0), ((3, 0), 0, 2)]
    assert (diff.differences, diff.largest_gap) == (4, 3)
    assert [(each.name, each.bytes) for each in advice.candidates] == [("csr", 50), ("csc", 50)]
    assert picture.counts.tolist() == (MATRIX != 0).tolist()
