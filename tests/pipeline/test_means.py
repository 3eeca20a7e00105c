"""A mean is the sum of all duplicates over their count, however the work is cut."""

from contextlib import nullcontext

import numpy as np
import pytest

import sparsel
from support import tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
CUTS = {
    "whole": nullcontext,
    "portions": lambda: tiny_chunks(size=20),
    "spilled": lambda: tiny_chunks(threads=1, size=7, fast_paths=False, memory=1000),
}
every_cut = pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)


def mean_of(values, **options):
    return sparsel.from_coo([[4] * len(values)], values, duplicates="mean", **options)


@every_cut
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16", "i1", "u8", "?"])
def test_means_are_of_all_terms_and_integers_give_doubles(dtype, cut):
    rng = np.random.default_rng(0)
    coords = rng.permutation(np.repeat([0, 1, 2, 3], [300, 70, 3, 1]))
    values = rng.integers(0, 2 if dtype == "?" else 100, len(coords)).astype(dtype)
    values = values * (1 - 2j) if dtype[0] == "c" else values
    parts = [np.bincount(coords, part) / np.bincount(coords) for part in (values.real, values.imag)]
    expected = parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]
    with cut():
        found = sparsel.from_coo([coords], values, duplicates="mean").values
    assert found.dtype == (dtype if dtype[0] in "fc" else "f8")
    assert found.tolist() == expected.astype(found.dtype).tolist()


@every_cut
@pytest.mark.parametrize("dtype", [None, "f64", "f32"])
def test_text_is_averaged(dtype, cut, tmp_path):
    header = "%%MatrixMarket matrix coordinate integer general\n2 2 202\n"
    (tmp_path / "a.mtx").write_text(header + "1 1 1\n1 1 2\n" * 100 + "2 2 -3\n2 2 3\n")
    with cut():
        found = sparsel.read(tmp_path / "a.mtx", duplicates="mean", dtype=dtype, zeros="drop")
    assert (found.dtype, found.values.tolist()) == (dtype or "f64", [1.5])


@every_cut
def test_an_integer_type_takes_only_whole_means(cut):
    with cut():
        large = np.array([2**63 - 1, 2**63 - 3] * 100)
        assert mean_of(large, dtype="i64").values.tolist() == [2**63 - 2]
        assert mean_of(-large, dtype="i64").values.tolist() == [2 - 2**63]
        for dtype in ("i64", "bool"):
            with pytest.raises(sparsel.DataError, match=r"mean .* at \(4\) is not an integer"):
                mean_of(np.array([0, 1] * 100), dtype=dtype)


def test_integers_that_a_double_rounds_get_a_warning():
    with pytest.warns(sparsel.SparselWarning, match="1 whole number had to be rounded"):
        mean_of(np.array([2**53 + 1, 0]))


@every_cut
def test_a_pattern_stays_one(cut):
    with cut():
        found = mean_of(np.ones(200), dtype="pattern")
    assert (found.dtype, found.entries) == ("pattern", 1)


@pytest.mark.parametrize("encoding", [None, "csr", "csc", "bsr:2x2"])
def test_the_type_does_not_depend_on_meeting_a_duplicate(encoding):
    found = sparsel.from_dense(np.eye(2, dtype="i2"), "csr").convert(encoding, duplicates="mean")
    assert (found.dtype, found.to_dense().tolist()) == ("f64", [[1, 0], [0, 1]])


def test_the_command_averages_on_a_cluster(cli, tmp_path):
    (tmp_path / "a.tns").write_text("1 1 1\n2 2 7\n1 1 2\n1 1 6\n")
    line = "convert a.tns --duplicates mean --scheduler local --threads 1 -o b.tns"
    assert "2 duplicate entries averaged" in cli(*line.split()).stderr
    assert sparsel.read(tmp_path / "b.tns").values.tolist() == [3, 7]
