"""Every spelling of an encoding, what is refused, and diagonal storage."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel import Encoding
from support import decode, dense_arrays, encodings, shapes

CSR = "(d0, d1) -> (d0 : dense, d1 : compressed)"
CSC = "(d0, d1) -> (d1 : dense, d0 : compressed)"
COO = "(d0, d1) -> (d0 : compressed(nonunique), d1 : singleton)"
DIA = "(d0, d1) -> (d1 - d0 : compressed, d1 : range)"
BSR = (
    "(d0, d1) -> (d0 floordiv 2 : dense, d1 floordiv 3 : compressed, "
    "d0 mod 2 : dense, d1 mod 3 : dense)"
)
TWO_OF_FOUR = "(d0, d1) -> (d0 : dense, d1 floordiv 4 : dense, d1 mod 4 : structured[2, 4])"
SPELLINGS = {
    CSR: [
        *("csr", "CSR", " csr\n", "ds", "DC", "ds:0,1"),
        "(i,j)->(i:dense,j:compressed)",
        "map = (row, col) -> (row : Dense, col : COMPRESSED)",
        "{l0, l1} (i = l0, j = l1) -> (l0 = i : dense, l1 = j : compressed)",
        f"// rows\r\n#CSR = #sparse_tensor.encoding<{{\r\n\tmap = {CSR} // it's (fast\r\n}}>\r\n",
        f"#sparse_tensor.encoding<{{ map = {CSR}, implicitVal = 0.0 : f64 }}>",
        '#sparse_tensor.encoding<{ dimLevelType = [ "dense", "compressed" ] }>',
    ],
    CSC: [
        *("csc", "ds:1,0", "csr:1,0", "ds: 1, 0"),
        '#sparse_tensor.encoding<{ lvlTypes = [ "dense", "compressed" ], '
        "dimToLvl = affine_map<(i, j) -> (j, i)> }>",
        '#sparse_tensor.encoding<{ dimLevelType = [ "dense", "compressed" ], '
        "dimOrdering = affine_map<(i,j) -> (j,i)> }>",
    ],
    COO: [
        *("coo", "uq"),
        '#sparse_tensor.encoding<{ lvlTypes = [ "compressed-nu", "singleton" ] }>',
        '#sparse_tensor.encoding<{ lvlTypes = [ "compressed_nu", "singleton" ] }>',
    ],
    DIA: ["dia", "(i, j) -> (j - i : compressed, j : range)", "(i,j)->(-i+j:compressed,j:range)"],
    BSR: [
        *("bsr:2x3", "BSR:2X3"),
        "(i, j) -> (i // 2 : dense, j // 3 : compressed, i % 2 : dense, j % 3 : dense)",
    ],
    TWO_OF_FOUR: ["2:4"],
    "(d0, d1) -> (d0 : compressed, d1 : compressed)": ["dcsr", "csf", "ss", "cc"],
    "(d0, d1) -> (d1 : compressed, d0 : compressed)": ["dcsc", "csf:1,0"],
    "(d0, d1) -> (d0 : dense, d1 : dense)": ["dense", "dd"],
    "(d0, d1) -> (d1 floordiv 2 : dense, d0 floordiv 4 : compressed, d0 mod 4 : dense, "
    "d1 mod 2 : dense)": ["bsc:4x2"],
    "(d0, d1, d2) -> (d2 : compressed, d0 : compressed, d1 : compressed)": ["csf:2,0,1"],
    "(d0, d1, d2) -> (d0 : compressed(nonunique), d1 : singleton(nonunique), d2 : singleton)": [
        *("ucq", "coo:0,1,2")
    ],
    "(d0, d1, d2, d3) -> (d0 : compressed, d1 : dense, d2 : compressed, d3 : dense)": ["CDCD"],
    "(d0) -> (d0 : loose_compressed(nonunique, nonordered))": [
        "(i) -> (i : loose_compressed(nonordered,nonunique))",
        '#sparse_tensor.encoding<{ lvlTypes = [ "compressed-hi-nu-no" ] }>',
    ],
}


@pytest.mark.parametrize(
    ("text", "expected"), [(text, map_) for map_, texts in SPELLINGS.items() for text in texts]
)
def test_spellings(text, expected, tmp_path):
    (tmp_path / "e").write_bytes(text.encode("utf-8-sig"))
    assert Encoding.parse(text).map == expected
    assert Encoding.parse(f"@{tmp_path / 'e'}") == Encoding.parse(text)


@pytest.mark.parametrize("keys", [("posWidth", "crdWidth"), ("pointerBitWidth", "indexBitWidth")])
def test_widths(keys):
    parsed = Encoding.parse(f"#sparse_tensor.encoding<{{map = {CSR}, {keys[0]}=0, {keys[1]}=8}}>")
    assert str(parsed) == f"#sparse_tensor.encoding<{{ map = {CSR}, posWidth = 64, crdWidth = 8 }}>"
    assert parsed != Encoding.parse("csr")


def test_names_win_over_letters():
    assert Encoding.parse("dcsc").rank == Encoding.parse("csc").rank == 2
    with pytest.raises(sparsel.EncodingError, match="rank 2, but the tensor has rank 3"):
        Encoding.parse("csc", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "unknown encoding"),
        ("crs", "did you mean cs"),
        ("bsr", "unknown encoding"),
        ("bsr:0x2", "block size"),
        ("5:4", "1 <= n <= m"),
        ("0:4", "1 <= n <= m"),
        ("csf:0,0", "not a permutation"),
        ("ds:0,1,2", "does not list all 2"),
        ("d" * 33, "limit of 32"),
        pytest.param("(" * 70_000, "limit of 65,536", id="long"),
        ("(i, j) -> (i : dense)", "dimension 1 exactly once"),
        ("(i) -> (i : dense, i : dense)", "exactly once"),
        ("(i) -> (i floordiv 2 : dense, i mod 3 : dense)", "same block size"),
        ("(i, i) -> (i : dense)", "name of its own"),
        ("(i) -> (j : dense)", "not a level's coordinate"),
        ("(i) -> (i * 2 : dense)", "not a level's coordinate"),
        ("(i) -> (i : compresed)", "did you mean compressed"),
        ("(i) -> (i : compressed(unique))", "level property"),
        ("(i) -> (i : dense(nonunique))", "always unique"),
        ("(i) -> (i : compressed(soa))", "only a singleton"),
        ("(i) -> (i : dense", "brackets"),
        ("(i) -> (i : range)", "diagonal"),
        ("(i, j) -> (j - i : dense, j : range)", "diagonal"),
        ("(i, j) -> (j - i : compressed, j : dense)", "diagonal"),
        ("(i) -> (i floordiv 4 : dense, i mod 4 : structured[2, 8])", "cannot be stored"),
        (f"map = {CSR}, posWidth = 12", "not a width"),
        (f"map = {CSR}, map = {CSR}", "once each"),
        (f"map = {CSR}, implicitVal = 1", "implicitVal"),
        ("posWidth = 8", "needs either a map"),
        (7, "string or an Encoding"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(sparsel.UsageError, match=message):
        Encoding.parse(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(sparsel.ResourceError, match="absent"):
        Encoding.parse(f"@{tmp_path / 'absent'}")


@given(shapes().flatmap(encodings))
def test_printing_parses_back_to_an_equal_encoding(text):
    encoding = Encoding.parse(text)
    copies = [Encoding.parse(str(encoding)), eval(repr(encoding))]
    assert {encoding, *copies, pickle.loads(pickle.dumps(encoding))} == {encoding}
    if encoding.name:
        assert Encoding.parse(encoding.name, encoding.rank).levels == encoding.levels


# Each form is SciPy's of a flipped or transposed matrix. These give that matrix, then our offsets
# and runs from SciPy's.
DIAGONALS = {
    "j - i : compressed, j : range": (lambda a: a, lambda k, a: k),
    "j - i : compressed, i : range": (lambda a: a.T, lambda k, a: -k),
    "i + j : compressed, j : range": (lambda a: a[::-1], lambda k, a: k + a.shape[0] - 1),
    "i + j : compressed, i : range": (lambda a: a.T[::-1], lambda k, a: k + a.shape[1] - 1),
}


@given(st.sampled_from(list(DIAGONALS)), shapes(2, 2, 1).flatmap(dense_arrays))
def test_the_four_diagonal_forms_agree_with_scipy(form, array):
    turn, offsets_of = DIAGONALS[form]
    theirs = scipy.sparse.dia_array(turn(array))
    runs = np.zeros((len(theirs.offsets), theirs.shape[1]), array.dtype)
    runs[:, : theirs.data.shape[1]] = theirs.data
    offsets = offsets_of(theirs.offsets, array)
    ours = sparsel.from_dense(array, f"(i, j) -> ({form})")
    assert ours.coordinates(0).tolist() == sorted(offsets)
    assert np.array_equal(ours.values, runs[np.argsort(offsets)].reshape(-1))
    assert np.array_equal(decode(ours), array)
    assert np.array_equal(ours.convert("csr").values, array[array != 0])


def test_an_encoding_is_a_frozen_value():
    csr = sparsel.Encoding.parse("csr")
    assert {csr: 1}[sparsel.Encoding(2, csr.levels)] == 1
    assert csr != csr.with_widths(32, None) and csr != "csr"
    for change in (lambda: setattr(csr, "rank", 3), lambda: delattr(csr, "rank")):
        with pytest.raises(AttributeError):
            change()
    match csr:
        case sparsel.Encoding(rank, levels, None):
            assert (rank, levels) == (2, csr.levels)
