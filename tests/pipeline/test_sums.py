"""Duplicates are added in file order, wide, and take their type once, however the work is cut."""

from contextlib import nullcontext

import ml_dtypes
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
NARROW = [np.float16, ml_dtypes.bfloat16, np.float32, np.complex64]


@every_cut
@pytest.mark.parametrize(
    ("dtype", "start"), [("f16", 2**11), ("bf16", 2**8), ("f32", 2**24), ("c64", 2**24)]
)
def test_small_terms_are_not_lost(dtype, start, cut, tmp_path):
    (tmp_path / "a.tns").write_text(f"1 1 {start}\n" + "1 1 1\n" * 400)
    with cut():
        assert sparsel.read(tmp_path / "a.tns", dtype=dtype).values.tolist() == [start + 400]


@every_cut
@pytest.mark.parametrize("encoding", ["coo", "3:4"])
@pytest.mark.parametrize("dtype", [*NARROW, np.float64, np.complex128])
def test_sums_equal_doubles_added_in_order(dtype, encoding, cut):
    rng = np.random.default_rng(0)
    coords = rng.choice([0, 1, 3, 6], 700, p=[0.5, 0.3, 0.18, 0.02])
    values = rng.standard_normal(700) * 10 ** rng.uniform(-3, 3, 700)
    is_complex = np.dtype(dtype).kind == "c"
    values = (values + 1j * values[::-1] if is_complex else values).astype(dtype)
    expected = np.zeros(8, complex if is_complex else float)
    np.add.at(expected, coords, values.astype(expected.dtype))
    with cut():
        found = sparsel.from_coo([coords], values, (8,), encoding).to_dense()
    assert found.tobytes() == expected.astype(dtype).tobytes()


@every_cut
@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", *NARROW])
def test_only_the_total_must_fit(dtype, cut):
    top = (np.iinfo if isinstance(dtype, str) else ml_dtypes.finfo)(dtype).max
    values = np.array([top] * 200 + [-top] * 199, dtype)
    with cut():
        assert sparsel.from_coo([[4] * 399], values).values.tolist() == values[:1].tolist()
        with pytest.raises(sparsel.DataError, match=r"at \(4\) overflows"):
            sparsel.from_coo([[4] * 398], values[:-1])


@every_cut
def test_truths_are_joined_and_lone_values_keep_their_bits(cut):
    values = np.array([0x7F812345] + [0] * 400, np.uint32).view(np.float32)
    with cut():
        assert sparsel.from_coo([[0] * 400], np.ones(400, bool)).values.tolist() == [True]
        found = sparsel.from_coo([[0] + [1] * 400], values, (4,), "2:4")
    assert found.values.tobytes() == values[:2].tobytes()
