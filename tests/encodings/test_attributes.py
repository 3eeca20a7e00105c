"""The spellings that MLIR's attribute allows, and those that are refused by name."""

import pickle

import pytest

from sparsel import Encoding, UsageError

CSR = "(i, j) -> (i : dense, j : compressed)"
BSR = (
    "(i, j) -> (i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense)"
)


def attribute(members, map=CSR):
    return Encoding.parse(f"#sparse_tensor.encoding<{{ map = {map}, {members} }}>")


@pytest.mark.parametrize("spelling", ["32", "032", "0x20", "32 : i32", "0x20:index", "32 : ui8"])
def test_widths(spelling):
    assert attribute(f"posWidth = {spelling}, crdWidth = false") == attribute(
        "posWidth = 32, crdWidth = 0"
    )


@pytest.mark.parametrize("spelling", ["true", "32.0", "32 : f32", "-8", "0x21", "8 : i2", "w", ""])
def test_what_is_no_width(spelling):
    with pytest.raises(UsageError, match="is not a"):
        attribute(f"crdWidth = {spelling}")


@pytest.mark.parametrize(
    ("spelling", "printed"),
    [
        ("1", "1 : i64"),
        ("-0x10 : i32", "-16 : i32"),
        ("1.0E+00", "1.0 : f64"),
        ("1e22:f32", "1.0e+22 : f32"),
        ("- 2.500000e+00 : bf16", "-2.5 : bf16"),
        ("true", "true"),
        ("0 : i1", "false"),
        ("18446744073709551615 : ui64", "18446744073709551615 : ui64"),
        ("0x3F800000 : f32", "1.0 : f32"),
        ("0xC000 : f16", "-2.0 : f16"),
        ("0x3F80 : bf16", "1.0 : bf16"),
        ("0xFF800000 : f32", "0xFF800000 : f32"),
        ("0x7FF8000000000000 : f64", "0x7FF8000000000000 : f64"),
        ("1.0 : f8E4M3FN", "1.0 : f8E4M3FN"),
        ("#complex.number<:f32 1.0, -2.0>", "#complex.number<:f32 1.0, -2.0> : complex<f32>"),
        (
            "#complex.number<:f32 0x7F800000,0.0> : complex<f32>",
            "#complex.number<:f32 0x7FF0000000000000, 0.0> : complex<f32>",
        ),
    ],
)
def test_explicit_values(spelling, printed):
    encoding = attribute(f"explicitVal = {spelling}, posWidth = 8")
    assert str(encoding).endswith(f", posWidth = 8, explicitVal = {printed} }}>")
    assert encoding != attribute("posWidth = 8") == encoding.with_explicit_value(None)
    for again in (Encoding.parse(str(encoding)), pickle.loads(pickle.dumps(encoding))):
        assert (again, hash(again)) == (encoding, hash(encoding))


@pytest.mark.parametrize(
    "spelling",
    [
        *("", "one", '"1"', "1 : f", "1.5 : i32", "256 : i8", "-1 : ui8", "1e999", "1e999 : i8"),
        *("1e39 : f32", "0x1FFFF : f16", "-0x3C00 : f16", "#complex.number<:f32 1.0>"),
        pytest.param("9" * 5000, id="long"),
    ],
)
def test_what_is_no_number(spelling):
    with pytest.raises(UsageError, match="is not a number"):
        attribute(f"explicitVal = {spelling}")


@pytest.mark.parametrize(
    "spelling",
    [
        *("0", "-0.0", "0.0E+00 : f64", "0e5", "0x0 : i8", "0x80000000 : f32", "false", "0 : any"),
        "#complex.number<:f64 0.000000e+00, -0.0> : complex<f64>",
    ],
)
def test_every_zero_is_an_implicit_value(spelling):
    assert attribute(f"implicitVal = {spelling}") == Encoding.parse("csr")


@pytest.mark.parametrize("spelling", ["true", "0x1 : f32", "#complex.number<:f32 0.0, 1.0>"])
def test_nothing_else_is(spelling):
    with pytest.raises(UsageError, match="implicitVal other than 0"):
        attribute(f"implicitVal = {spelling}")


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("(i, j) -> ( // 2, in all\n i : dense, // 0: rows\n j : compressed // 1)\n) // 2:", CSR),
        (
            "// 1: (a) -> (a\n(i, // 0: rows\n j // 1, columns\n) -> (i : dense, j : compressed)",
            CSR,
        ),
        ("(i, j) -> (i // rows\n : dense // 0: all\n, j : compressed)", CSR),
        (f"map = {CSR}, implicitVal = false // 0: none\r\n", CSR),
        ('lvlTypes = ["dense", // 0: i\n"compressed"], dimToLvl = a<(i,j) -> (i,j) // 1,\n>', CSR),
        (
            "(i,j) -> (i//2:dense, // 0:\nb = (j) // 3 // 1:\n:compressed, i%2:dense, j%3:dense)",
            BSR,
        ),
        (BSR.replace("2 : dense", "2 // 0: blocks\n : dense"), BSR),
        (
            "(i) -> (i // 4 : dense, i mod 4 : structured[2, 4 // 0: x\n])",
            "(i) -> (i floordiv 4 : dense, i mod 4 : structured[2, 4])",
        ),
        ("(row.0, col$1) -> (row.0 : dense, col$1 : compressed)", CSR),
        (f"[]{CSR}", CSR),
        (f"[s0, s.1] {CSR}", CSR),
        ("[s0]{a, b}(i = a, j = b) -> (a = i : dense, b = j : compressed)", CSR),
        ('lvlTypes = ["dense", "compressed"], dimToLvl = affine_map<(i, j)[s] -> (i, j)>', CSR),
    ],
)
def test_comments_names_and_symbols(text, plain):
    assert Encoding.parse(text) == Encoding.parse(plain)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("(d0 : #sparse_tensor<slice(1, 4, 2)>) -> (d0 : compressed)", "sparsel slice"),
        ("(i, j : #sparse_tensor<slice(?, ?, ?)>) -> (i : dense, j : dense)", "sparsel slice"),
        ('lvlTypes = ["compressed"], slice = [ (1, 4, 1) ]', "sparsel slice"),
        ("[c](i, j) -> (c * 3 * i : dense, i : dense, j : compressed)", "-e ell"),
        ("[s0](d0, d1) -> (d0 * (s0 * 4) : dense, d0 : dense, d1 : compressed)", "-e ell"),
        ('lvlTypes = ["dense"], higherOrdering = affine_map<(i)[c] -> (c * 4 * i, i)>', "-e ell"),
        ("[s](i) -> (i floordiv s : dense, i mod s : dense)", "use one of i,"),
        ("(i) -> (i * 2 : dense)", "use one of i,"),
    ],
)
def test_refusals(text, hint):
    with pytest.raises(UsageError) as caught:
        Encoding.parse(text)
    assert hint in caught.value.hint
