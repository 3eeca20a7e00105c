"""Inputs large or odd enough to cross the boundaries inside the kernels."""

import numpy as np
import pytest
import scipy.sparse

import sparsel
from sparsel.runtime.settings import Tuning, overridden
from support import arrays_of, decode, random_entries, write_mtx

BANNER = "%%MatrixMarket matrix coordinate {} general\n"


@pytest.mark.parametrize(
    "encoding", ["csr", "(i, j) -> (i : dense, j : loose_compressed)", "dense", "1:2"]
)
def test_long_runs_of_fill_are_written_in_windows(encoding, tmp_path):
    shape = (2_000_000, 2)
    rows = np.unique(random_entries(0, shape[:1], 500, power=3)[0])
    expected = scipy.sparse.csr_array((rows + 1.0, (rows, rows % 2)), shape)
    tensor = sparsel.from_scipy(expected)
    with sparsel.resources(memory="1M"):
        tensor.write(tmp_path / "a.spl", encoding=encoding)
    stored = sparsel.read(tmp_path / "a.spl")
    assert (stored.to_scipy() != expected).nnz == 0
    assert stored.layout == tensor.convert(encoding).layout
    np.testing.assert_array_equal(stored.values, tensor.convert(encoding).values)


@pytest.mark.parametrize("zeros", ["auto", "keep"])
def test_groups_cross_blocks_and_give_up_surplus_zeros(zeros):
    rng = np.random.default_rng(0)
    kept = rng.permuted(np.arange(8) < rng.integers(0, 6, (900, 1)), axis=1)
    array = (kept * rng.integers(1, 9, kept.shape)).reshape(30, 240)
    tensor = sparsel.from_dense(array, "5:8", zeros=zeros)
    np.testing.assert_array_equal(decode(tensor), array)
    assert arrays_of(tensor) == arrays_of(sparsel.from_dense(array, "5:8"))


def test_a_digit_past_the_800th_breaks_a_tie(tmp_path):
    tie = "9007199254740993." + "0" * 900
    (tmp_path / "a.tns").write_text(f"1 {tie}e0\n2 {tie}1e0\n")
    assert sparsel.read(tmp_path / "a.tns").values.tolist() == [float(tie), float(tie + "1")]
    assert float(tie) != float(tie + "1")


@pytest.mark.parametrize(
    ("field", "lines", "dtype", "expected"),
    [
        ("integer", "1 1 TRUE\n1 2 false", "bool", [True, False]),
        ("complex", "1 1 2.5 0\n1 2 3 -0.0", "f32", [2.5, 3]),
        ("complex", "1 1 2.5 0\n1 2 3 1e-9", "f32", "imaginary part '1e-9' would be lost"),
        ("real", "1 1 3e38\n1 1 3e38", "f32", "overflows f32"),
        ("real", "1 1 1e308\n1 1 1e308", "f64", "overflows f64"),
        ("complex", "1 1 0 1e308\n1 1 0 1e308", "c128", "overflows c128"),
    ],
)
def test_values_at_the_edge_of_their_type(field, lines, dtype, expected, tmp_path):
    path = tmp_path / "a.mtx"
    path.write_text(f"{BANNER.format(field)}2 2 2\n{lines}\n")
    if isinstance(expected, str):
        with pytest.raises(sparsel.DataError, match=expected):
            sparsel.read(path, dtype=dtype)
    else:
        assert sparsel.read(path, dtype=dtype).values.tolist() == expected


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda t: t.reshape((5, -1)), "cannot reshape 2x3, which has 6 cells"),
        (lambda t: t.reshape((-1, -1)), "only one size may be negative"),
        (lambda t: t.permute((0, 1, 2)), "has 3 dimensions, but the tensor has 2"),
        (lambda t: t.unfold(2), "no dimension 2"),
        (lambda t: t.slice((0, 0, 0)), "3 indices were given"),
        (lambda t: t.slice((0, 3)), "index 3 is outside dimension 1"),
        (lambda t: t.slice(slice(None, None, 0)), "step of a slice cannot be 0"),
        (lambda t: sparsel.concat([t, t.permute((1, 0))]), "input 2 has shape 3x2"),
        (lambda t: sparsel.concat([]), "nothing to concatenate"),
    ],
)
def test_impossible_operations_say_why(operation, message):
    with pytest.raises(sparsel.SparselError, match=message):
        operation(sparsel.from_dense(np.ones((2, 3))))


@pytest.mark.parametrize("duplicates", ["sum", "keep"])
@pytest.mark.parametrize("columns", [1, 100])
def test_a_crowded_bucket_that_ends_before_the_file_does(columns, duplicates, tmp_path):
    """One row fills whole chunks of text, each longer than a run. Later chunks have none of it."""
    rng = np.random.default_rng(0)
    rows = np.concatenate([np.zeros(40_000, int), rng.integers(1, 10**6, 15_000)])
    coords = np.array([rows, rng.integers(0, columns, len(rows))])
    path = write_mtx(tmp_path / "a.mtx", (10**6, 100), coords, np.ones(len(rows)))
    with overridden(tuning=Tuning(120_000, 5, 2048), on_warning=lambda _: None):
        found, values = sparsel.read(path, "coo", duplicates=duplicates).to_coo()
    listed = found.repeat(values.astype(int), axis=1)
    assert np.array_equal(listed, coords[:, np.lexsort(coords[::-1])])


def test_lines_in_more_shapes_than_are_remembered(tmp_path):
    rng = np.random.default_rng(0)
    # Each shape comes a few times, so the table fills and is emptied; then too few, so it gives up.
    lengths = np.concatenate(
        [rng.integers(0, 6, (1500, 5)).repeat(times, axis=0) for times in (12, 1)]
    )
    coords = 10**lengths + rng.integers(0, 9, lengths.shape)
    np.savetxt(tmp_path / "a.tns", np.c_[coords, np.arange(len(coords))], "%d")
    found, lines = sparsel.read(tmp_path / "a.tns", duplicates="keep").to_coo()
    assert np.array_equal(found.T[np.argsort(lines)] + 1, coords)
