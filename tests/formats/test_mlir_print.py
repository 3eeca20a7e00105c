"""Reading the text of sparse_tensor.print. The samples are what MLIR 22.1.8 printed."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from support import arrays_of, decode, dense_arrays, encodings, even_batches, shapes, tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore:.*six digits")

MATRIX = np.array([[1, 2.5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 3], [-4, 0, 0, 0]])
LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"
SOA = "(i, j) -> (i : compressed(nonunique), j : singleton(soa))"
NARROW = "map = (i) -> (i : compressed), crdWidth = 8"


def block(*arrays, nse=4, dim="4, 4", lvl=None):
    sizes = f"nse = {nse}\ndim = ( {dim} )\nlvl = ( {lvl or dim} )"
    return "\n".join(["---- Sparse Tensor ----", sizes, *arrays, "----\n"])


VALUES, COLUMNS = "values : ( 1, 2.5, 3, -4 )", "crd[1] : ( 0, 1, 3, 0 )"
CSR = block("pos[1] : ( 0, 2, 2, 3, 4 )", COLUMNS, VALUES)
CSC = block("pos[1] : ( 0, 2, 3, 3, 4 )", "crd[1] : ( 0, 3, 0, 2 )", "values : ( 1, -4, 2.5, 3 )")
COO = block("pos[0] : ( 0, 4 )", "crd[0] : ( 0, 0, 0, 1, 2, 3, 3, 0 )", VALUES)
COMPLEX = CSR.replace(VALUES, "values : ( ( 1, 2 ), ( 2.5, 0 ), ( 0, 3 ), ( -4, -1 ) )")
BSR = block(
    "pos[1] : ( 0, 1, 3 )",
    "crd[1] : ( 0, 0, 1 )",
    "values : ( 1, 2.5, 0, 0, 0, 0, -4, 0, 0, 3, 0, 0 )",
    nse=12,
    lvl="2, 2, 2, 2",
)


@pytest.fixture
def read(tmp_path):
    def reader(text, encoding, **options):
        (tmp_path / "out.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return sparsel.read(tmp_path / "out.txt", encoding, format="mlir-print", **options)

    return reader


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CSC, "csc"),
        (COO, "coo"),
        (BSR, "bsr:2x2"),
        (block("pos[0] : ( 0, 4 )", "crd[0] : ( 0, 0, 2, 3 )", COLUMNS, VALUES), SOA),
        (block("pos[1] : ( 0, 2, 2, 2, 2, 3, 3, 4, 4 )", COLUMNS, VALUES), LOOSE),
        (block("pos[1] : ( 0, 2, 0, 0, 2, 3, 3, 4 )", COLUMNS, VALUES), LOOSE),
        (f"( 1, 2 )\n\xe9 values : (\n42{CSR}7\n----\n", "csr"),
        ("\ufeff" + CSR.replace("\n", " \r\n\r\n"), "csr"),
        (CSR.replace(" )", ",  )"), "csr"),  # As releases before 19 ended their lists.
        ("".join(f"  // CHECK-NEXT: {line}\n" for line in CSR.splitlines()), "csr"),
        (gzip.compress(CSR.encode()), "csr"),
    ],
    ids=range(11),
)
def test_samples(read, text, encoding):
    with pytest.warns(sparsel.SparselWarning, match=r"out\.txt: .*six digits"):
        tensor = read(text, encoding)
    assert (tensor.dtype, decode(tensor).tolist()) == ("f64", MATRIX.tolist())
    assert tensor.encoding == sparsel.Encoding.parse(encoding).with_widths(32, 32)


@pytest.mark.parametrize(("dtype", "expected"), [(None, "c128"), ("c64", "c64")])
def test_complex_values(read, dtype, expected):
    tensor = read(COMPLEX, "csr", dtype=dtype)
    assert (tensor.dtype, tensor.values.tolist()) == (expected, [1 + 2j, 2.5, 3j, -4 - 1j])
    assert read(CSR, "csr", dtype=expected).values.tolist() == [1, 2.5, 3, -4]


@pytest.mark.filterwarnings("error")
def test_integers_are_exact_and_get_no_warning(read):
    tensor = read(CSR.replace("2.5", str(2**63 - 1)), "csr", dtype="i64")
    assert tensor.values.tolist() == [1, 2**63 - 1, 3, -4]


def test_a_negative_index_is_read_at_its_width(read):
    text = block(
        "pos[0] : ( 0, 2 )", "crd[0] : ( -128, -1 )", "values : ( inf, -nan )", nse=2, dim=256
    )
    assert read(text, NARROW).coordinates(0).tolist() == [128, 255]
    assert read(text, "s", crd_width=8).coordinates(0).tolist() == [128, 255]
    with pytest.raises(sparsel.DataError, match=r"out\.txt:6:12: .*'-128' is negative .*crdWidth"):
        read(text, "s")
    with pytest.raises(sparsel.DataError, match="'-129' is negative, and no unsigned 8-bit"):
        read(text.replace("128", "129"), NARROW)


def test_batches_have_parentheses_of_their_own(read, tmp_path):
    arrays = ("pos[2] : ( ( 0, 1, 2 )( 0, 0, 2 ) )", "crd[2] : ( ( 1, 0 )( 0, 1 ) )")
    text = block(*arrays, "values : ( ( 1, 2 )( 3, 4 ) )", nse=2, dim="2, 2, 2")
    tensor = read(text, "batch:csr")
    assert decode(tensor).tolist() == [[[0, 1], [2, 0]], [[0, 0], [3, 4]]]
    tensor.write(tmp_path / "again.txt", "mlir-print")
    assert (tmp_path / "again.txt").read_text() == text
    pairs = "( ( ( 1, 2 ), ( 3, 4 ) )( ( 5, 6 ), ( 7, 8 ) ) )"
    complex_ = read(text.replace("( ( 1, 2 )( 3, 4 ) )", pairs), "batch:csr")
    assert complex_.values.tolist() == [1 + 2j, 3 + 4j, 5 + 6j, 7 + 8j]
    with pytest.raises(sparsel.DataError, match=r":6:\d+: the commas or parentheses"):
        read(text.replace("( 1, 0 )( 0, 1 )", "( 1 )( 0, 0, 1 )"), "batch:csr")


def test_one_of_several_is_picked(read):
    text = CSR + CSC[:40] + "\n" + CSC
    assert decode(read(text, "csc", member=2)).tolist() == MATRIX.tolist()
    for member in (None, "3", "x"):
        with pytest.raises(sparsel.DataError, match="3 tensors"):
            read(text, "csr", member=member)


def test_the_encoding_is_required(read, tmp_path):
    with pytest.raises(sparsel.UsageError, match="needs -e"):
        read(CSR, None)
    path = tmp_path / "out.txt"
    assert sparsel.read_header(path)[:5] == ("mlir-print", 2, (4, 4), 4, "f64")
    assert sparsel.check(path, "csr")
    joined = sparsel.concat([sparsel.scan(path)] * 3).build("csr")
    assert decode(joined).tolist() == np.vstack([MATRIX] * 3).tolist()


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("1 1 2.5\n", "csr", ": there is no line ---- Sparse"),
        (CSR[:50], "csr", ":4: expected a line like lvl"),
        (CSR[: CSR.index("values")], "csr", ":6: the file ends before"),
        (CSR[: CSR.index("-4")], "csr", ":7: expected the line to end"),
        (CSR.replace("nse = 4", "nse = 5"), "csr", ":7: values has 4 items, but nse is 5"),
        (CSR.replace("2.5", "2.5x"), "csr", ":7:15: '2.5x' is not a number"),
        (CSR.replace("2.5,", "2.5"), "csr", ":7:19: the commas or parentheses before '3'"),
        (COMPLEX.replace("0 ), ( 0,", "0, 0 ), ("), "csr", r":7:\d+: the commas or parentheses"),
        (CSR.replace("1, 3, 0", "1, 3.5, 0"), "csr", ":6:18: '3.5' is not an integer"),
        (CSR.replace("1, 3, 0", "1, 4, 0"), "csr", r":6: coordinates_1\[2\] is 4, outside"),
        (CSR.replace("0, 1, 3", "1, 0, 3"), "csr", ":6: .* out of order"),
        (CSR.replace("2, 2, 3", "2, 3"), "csr", ":5: positions_1 has 4 items"),
        (CSR.replace(COLUMNS, f"{COLUMNS}\n{COLUMNS}"), "csr", ":7: coordinates_1 is listed twice"),
        (COO.replace("3, 3, 0", "3, 3"), "coo", ":6: this has 7 items, but the encoding inter"),
        (CSR, "dcsr", ":1: the encoding needs the array positions_0"),
        (COO, "csr", ":5: the encoding has no array positions_0"),
        (BSR, "csr", r":4: the encoding has levels of sizes \( 4, 4 \)"),
        (CSR, "sss", ": .* is for rank 3"),
        (CSR, "map = (i, j) -> (i : dense, j : compressed), explicitVal = 1", r":7: values\[1\]"),
    ],
    ids=lambda each: each[:20],
)
def test_faults(read, text, encoding, message):
    with tiny_chunks(), pytest.raises(sparsel.DataError, match=rf"out\.txt{message}"):
        read(text, encoding)


@settings(max_examples=30)
@given(data=st.data())
def test_what_is_printed_reads_back(tmp_path_factory, data):
    shape, path = data.draw(shapes()), tmp_path_factory.mktemp("printed") / "out.txt"
    array, encoding = data.draw(st.tuples(dense_arrays(shape), encodings(shape)) | even_batches())
    tensor = sparsel.from_dense(array, encoding, pad=True)
    tensor.write(path, "mlir-print")
    with tiny_chunks():
        back = sparsel.read(path, tensor.encoding, dtype=tensor.dtype)
    assert arrays_of(back) == arrays_of(tensor)


def test_arrays_beyond_the_budget(tmp_path):
    count = 600_000
    tensor = sparsel.from_coo([np.arange(count), np.arange(count) % 7], np.arange(count) % 1000)
    tensor.write(tmp_path / "out.txt", "mlir-print")
    with sparsel.resources(memory="64M"):
        sparsel.scan(tmp_path / "out.txt").write(tmp_path / "a.spl", encoding="coo", dtype="i64")
    assert sparsel.diff(tensor, tmp_path / "a.spl").same
