"""Dense arrays by vector scan, against NumPy and against the general path."""

import itertools
import subprocess
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest

import sparsel
from sparsel.model.dtypes import TYPES
from sparsel.native import dense
from sparsel.runtime.settings import Tuning, overridden
from support import arrays_of, shortcuts_taken

VALUE_TYPES = [name for name in TYPES if name != "pattern"]
TUNINGS = [Tuning(), Tuning(chunk_entries=70, bucket_entries=70), Tuning(vectors=False)]


def run_before(name, action, monkeypatch):
    kernel = getattr(dense, name)

    def watched(*arguments):
        action()
        return kernel(*arguments)

    monkeypatch.setattr(dense, name, watched)


@pytest.fixture
def calls(monkeypatch):
    """How often each dense kernel runs."""
    counts = Counter()
    for name in ("list_nonzeros", "list_columns"):
        run_before(name, partial(counts.update, [name]), monkeypatch)
    return counts


def masked(kept, name):
    """Values where `kept` is set. Floats also get NaN among them, and -0.0 among the rest."""
    rng, dtype = np.random.default_rng(0), TYPES[name]
    values = rng.integers(1, 100, kept.shape) * kept
    if dtype.kind in "fc":
        values = np.where(rng.random(kept.shape) < 0.2, np.where(kept, np.nan, -0.0), values)
    if dtype.kind == "c":
        values = np.where(rng.random(kept.shape) < 0.5, values, values * 1j)
    return values.astype(dtype.dtype)


def pruned(shape, name="f32", density=0.15):
    kept = np.random.default_rng(1).random(shape) < density
    kept[0] = kept[..., -1] = False
    return masked(kept, name)


def by_every_path(make):
    with overridden(tuning=Tuning(fast_paths=False)):
        expected = make()
    for tuning in TUNINGS:
        with overridden(tuning=tuning):
            assert arrays_of(make()) == arrays_of(expected)
    return expected


@pytest.mark.parametrize("name", VALUE_TYPES)
@pytest.mark.parametrize(("order", "encoding"), list(itertools.product("CF", ["csr", "csc"])))
def test_a_matrix_gives_its_non_zeros(name, order, encoding, calls):
    array = np.asarray(pruned((67, 131), name), order=order)
    with shortcuts_taken() as taken:
        tensor = by_every_path(lambda: sparsel.from_dense(array, encoding))
    rows = array if encoding == "csr" else array.T
    assert tensor.coordinates(1).tolist() == np.nonzero(rows != 0)[1].tolist()
    assert tensor.positions(1).tolist() == [0, *(rows != 0).sum(axis=1).cumsum()]
    assert tensor.values.tobytes() == rows[rows != 0].tobytes()
    is_along_rows = (order == "C") == (encoding == "csr")
    assert taken == ["sifting"] * len(TUNINGS) if is_along_rows else calls["list_columns"]


@pytest.mark.parametrize("density", [0, 0.002, 0.3, 1])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "encoding", "options"),
    [
        ((700,), "s", {}),
        ((40, 50), "coo", {"dtype": "f16"}),
        ((40, 50), "dcsc", {"crd_width": 8}),
        ((40, 50), "csc", {"dtype": "pattern"}),
        ((40, 50), "bsr:2x2", {}),
        ((40, 50), "csr", {"zeros": "keep"}),
        ((40, 50), "csr", {"dtype": "pattern", "crd_width": 8}),
        ((40, 50), "csr", {"dtype": "f16", "pos_width": 16, "crd_width": 64}),
        ((4, 900), "csr", {"crd_width": 16}),
        ((300, 3, 2), "dds", {}),
        ((9, 10, 11), "csf", {}),
        ((9, 10, 11), "csf:2,0,1", {"zeros": "drop"}),
        ((9, 10, 11), "csf:1,2,0", {"dtype": "f64"}),
        ((9, 10, 11), "csf:1,0,2", {}),
    ],
)
def test_other_targets(shape, encoding, options, order, density):
    array = np.asarray(pruned(shape, density=density), order=order)
    tensor = by_every_path(lambda: sparsel.from_dense(array, encoding, **options))
    expected = array != 0 if options.get("dtype") == "pattern" else array
    np.testing.assert_array_equal(tensor.to_dense(), expected)


@pytest.mark.parametrize("stored", ["dense", "dense:1,0", "bsr:2x2", "sd", "dia"])
def test_stored_fill_is_scanned_too(stored, calls):
    array = pruned((40, 50))
    tensor = sparsel.from_dense(array, stored)
    calls.clear()
    converted = by_every_path(lambda: tensor.convert("coo"))
    np.testing.assert_array_equal(converted.to_dense(), array)
    assert calls["list_nonzeros"] or calls["list_columns"]
    calls.clear()
    part = by_every_path(lambda: tensor.slice(slice(3, 30, 2), encoding="coo"))
    np.testing.assert_array_equal(part.to_dense(), array[3:30:2])
    assert calls["list_nonzeros"]


@pytest.mark.parametrize("encoding", ["csr", "csc"])
@pytest.mark.parametrize("value", [0, 1])
def test_an_array_that_changes_after_it_is_counted_is_refused(encoding, value, monkeypatch):
    array = pruned((67, 131))
    for name in ("list_nonzeros", "list_columns"):
        run_before(name, partial(array.fill, value), monkeypatch)
    with pytest.raises(sparsel.DataError, match="changed"):
        sparsel.from_dense(array, encoding)


def grouped(shape, slots, group, name="f32"):
    """Most groups are full, and the first and last rows have short ones."""
    rng = np.random.default_rng(3)
    kept = rng.permuted(np.resize(np.arange(group) < slots, shape).reshape(-1, group), axis=1)
    kept = kept.reshape(shape)
    kept[[0, -1]] &= rng.random(kept[[0, -1]].shape) < 0.5
    return masked(kept, name)


@pytest.mark.parametrize(
    ("name", "slots", "group", "options"),
    [
        *((name, 2, 4, {"crd_width": 8}) for name in VALUE_TYPES),
        *(("f32", *ratio, {}) for ratio in [(1, 1), (1, 2), (2, 3), (4, 4), (5, 16), (33, 64)]),
        ("f32", 2, 4, {"dtype": "bf16", "crd_width": 16}),
        ("i8", 4, 8, {"dtype": "c128", "crd_width": 64}),
    ],
)
def test_groups_are_filled_straight_from_a_dense_array(name, slots, group, options):
    array = grouped((31, 37 * group), slots, group, name)
    with shortcuts_taken() as taken:
        tensor = by_every_path(lambda: sparsel.from_dense(array, f"{slots}:{group}", **options))
    assert taken == ["grouping"] * len(TUNINGS)
    groups = array.reshape(-1, group)
    chosen = np.sort(np.argsort(groups == 0, axis=1, kind="stable")[:, :slots], axis=1)
    assert tensor.coordinates(2).tolist() == chosen.ravel().tolist()
    values = np.take_along_axis(groups, chosen, 1).ravel()
    np.testing.assert_array_equal(tensor.values.astype("c16"), values.astype("c16"))


@pytest.mark.parametrize(("slots", "group"), [(2, 4), (2, 3), (4, 8)])
@pytest.mark.parametrize("row", [0, 15, 30])
def test_a_group_that_is_too_full_is_refused(slots, group, row):
    array = grouped((31, 37 * group), slots, group)
    array[row, -group:] = np.arange(group) <= slots
    with pytest.raises(sparsel.EncodingError):
        sparsel.from_dense(array, f"{slots}:{group}")


@pytest.mark.parametrize("encoding", ["2:4", "csr"])
def test_casts_that_round_or_fail_are_left_to_the_general_path(encoding):
    array = grouped((4, 8), 2, 4, "i32") * 4099
    with pytest.warns(sparsel.SparselWarning, match="rounded"):
        sparsel.from_dense(array, encoding, dtype="bf16")
    with pytest.raises(sparsel.DataError, match="does not fit"):
        sparsel.from_dense(array, encoding, dtype="i8")


@pytest.mark.parametrize("at", [0, 2**21 + 3, -1])
def test_any_true_byte_of_a_large_file_becomes_1(at, tmp_path):
    items = np.zeros(2**22 + 5, "u1")
    items[at] = 2
    np.save(tmp_path / "a.npy", items.view(bool))
    assert sparsel.read(tmp_path / "a.npy", encoding="s").values.tobytes() == b"\1"


def test_a_dense_file_is_converted_without_numpy(tmp_path):
    large = np.zeros((2048, 2048), bool)
    large[5, 7] = True
    np.save(tmp_path / "large.npy", large)
    np.save(tmp_path / "small.npy", grouped((8, 8), 2, 4))
    program = """
import sys, sparsel
for name in ("large", "small"):
    for encoding in ("csr", "csc", "2:4"):
        sparsel.scan(name + ".npy").write(name + encoding[-1] + ".spl", encoding=encoding)
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(sparsel.read(tmp_path / "largec.spl").to_dense(), large)


FLOATS = ["f64", "f32", "f16", "bf16"]


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(FLOATS, 2)))
def test_floats_are_rounded_as_numpy_rounds_them(source, target):
    """Few digits make ties, and keep NumPy's two roundings to bf16 from differing from one."""
    rng = np.random.default_rng(2)
    values = np.ldexp(rng.integers(-(2**13), 2**13, 3000), rng.integers(-170, 2, 3000))
    values[:6] = 0.0, -0.0, np.inf, -np.inf, 65280, 2**-14 - 2**-26
    values = values.astype(TYPES[source].dtype)
    tensor = sparsel.from_dense(values, "s", dtype=target, zeros="keep")
    assert tensor.values.tobytes() == values.astype("f8").astype(TYPES[target].dtype).tobytes()
