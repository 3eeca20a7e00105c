"""info, diff and advise count and merge without sorting, and answer as the sorts do."""

import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from sparsel.entries.storage import Walk
from sparsel.model.dtypes import value_type
from sparsel.pipeline import sorting
from support import dense_arrays, encodings, tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
MATRIX_ENCODINGS = ["csr", "csc", "coo", "coo:1,0", "csf", "dcsc", "dense", "dense:1,0"]
REAL_TYPES = ["f64", "f32", "f16", "bf16", "i64", "i32", "i16", "i8", "u64", "u32", "u16", "u8"]


@contextmanager
def sorts():
    with mock.patch.object(sorting, "_sort_buckets", wraps=sorting._sort_buckets) as spy:
        yield spy


def both_ways(report, *inputs, size=50, **keywords):
    """The report, which must be the general path's down to the signs of its zeros."""
    with tiny_chunks(size=size):
        fast = report(*inputs, **keywords)
    with tiny_chunks(size=5000, fast_paths=False):
        assert repr(report(*inputs, **keywords)) == repr(fast)
    return fast


def matrix(kind, shape=(150, 131)):
    rng = np.random.default_rng(5)
    rows, columns = np.indices(shape)
    share = {
        "scattered": 0.004,
        "crowded": 0.3,
        "power-law": 1 / (1 + rows) ** 1.3,
        "empty rows": 0.05 * (rows % 70 > 55),
        "band": abs(rows - columns - 7) < 3,
        "2:4": (rows % 4 < 2) & (columns % 4 > 1) & (rows < 60),
        "4:8": (rows % 8 > 3) & (columns % 8 < 4) & (columns < 50),
    }[kind]
    return (rng.random(shape) < share) * rng.integers(1, 9, shape).astype(float)


KINDS = ["scattered", "crowded", "power-law", "empty rows", "band", "2:4", "4:8"]


@pytest.mark.parametrize("encoding", ["csr", "csc"])
@pytest.mark.parametrize("kind", KINDS)
def test_advice_equals_the_sorts_and_numpy(kind, encoding):
    array = matrix(kind)
    advice = both_ways(sparsel.advise, sparsel.from_dense(array, encoding), size=23)
    stored = {each.name: each.entries for each in advice.candidates}
    rows, columns = array.nonzero()
    for height, width in [(3, 3), (16, 16), (6, 1), (1, 8)]:
        blocks = len(set(zip(rows // height, columns // width, strict=True)))
        name = sparsel.Encoding.parse(f"bsr:{height}x{width}").name
        assert stored[name] == blocks * height * width
    assert stored["dia"] == len(set(columns - rows)) * array.shape[1]
    assert kind in stored or ":" not in kind


def test_zeros_may_make_room_in_a_group():
    tensor = sparsel.from_coo([[0, 0, 0, 1], [0, 1, 2, 0]], [1.0, 0.0, 2.0, 3.0], (4, 4), "csr")
    names = {each.name for each in both_ways(sparsel.advise, tensor).candidates}
    assert "2:4" in names
    assert "1:4" not in names


@pytest.mark.parametrize("encoding", MATRIX_ENCODINGS)
def test_stored_matrices_are_not_sorted(encoding):
    array = matrix("power-law", (140, 140))
    changed = array.copy()
    changed[[0, 3, 100, 139], [77, 2, 1, 0]] += [2, 5, 5, 1]
    a, b = (sparsel.from_dense(each, encoding) for each in (array, changed))
    with sorts() as spy, tiny_chunks(size=300):
        found, difference = sparsel.info(a), sparsel.diff(a, b, most=3)
        sparsel.advise(a)
        assert sparsel.info(a, dtype="f32").entries == np.count_nonzero(array)
    assert not spy.called
    assert found.symmetry == "general"
    assert found.dimensions[1].greatest == np.count_nonzero(array, axis=0).max()
    assert [each.coordinates for each in difference.first] == [(0, 77), (3, 2), (100, 1)]
    assert (difference.differences, difference.largest.coordinates) == (4, (3, 2))


def test_distinct_tuples_of_a_tensor_are_marked():
    array = matrix("crowded", (12, 110)).reshape(12, 10, 11)
    tensor = sparsel.from_dense(array, "csf:2,0,1")
    both_ways(sparsel.advise, tensor)
    with sorts() as spy:
        sparsel.advise(tensor)
    assert all(call.args[1].slots for call in spy.call_args_list)


@pytest.mark.parametrize("threads", [1, 3])
def test_counters_carry_for_long_slices(threads):
    array = np.tri(3, 1500, 255) * np.arange(1, 4)[:, None]
    array[2] = 1
    with tiny_chunks(threads, size=100):
        rows = sparsel.info(sparsel.from_dense(array, "csc")).dimensions[0]
    assert (rows.least, rows.median, rows.greatest) == (256, 257, 1500)


def test_huge_dimensions_get_no_tables():
    tensor = sparsel.from_coo([[0, 5, 2**60], [2**59, 1, 1]], [1, 2, 3], (2**61, 2**61), "dcsc")
    assert both_ways(sparsel.info, tensor).dimensions[1].greatest == 2
    assert both_ways(sparsel.advise, tensor).entries == 3


@pytest.mark.parametrize("name", REAL_TYPES)
def test_values_of_every_type_are_surveyed(name):
    dtype = value_type(name)
    values = np.random.default_rng(1).integers(0, 100, 2500).astype(dtype.dtype)
    ends = (
        (-np.inf, 120)
        if dtype.kind == "f"
        else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    )
    values[[1500, 2499]] = ends
    if dtype.kind == "f":
        values[[0, 1501]] = np.nan, -np.nan
    found = sparsel.info(sparsel.from_coo([np.arange(2500)], values))
    assert (found.least, found.greatest, found.zeros) == (*ends, np.sum(values == 0))
    assert (found.nans, found.infinities) == ((2, 1) if dtype.kind == "f" else (0, 0))


@pytest.mark.parametrize("values", [[-0.0, 0.0, 1], [0.0, -0.0, -1], [1j, -1, 1]])
def test_of_equal_extremes_the_first_by_rows_is_reported(values):
    found = sparsel.info(sparsel.from_coo([[0, 1, 2], [2, 1, 0]], values, (3, 3), "csc"))
    extreme = found.greatest if values[2] == -1 else found.least
    assert repr(extreme) == repr(values[0])


@pytest.mark.parametrize("encoding", ["csr", "csc", "dense"])
@pytest.mark.parametrize("symmetry", ["symmetric", "skew-symmetric", "hermitian"])
def test_symmetry_is_proved_and_one_entry_refutes_it(symmetry, encoding):
    lower = np.tril(matrix("crowded", (30, 30)), -1) * (1 + 2j)
    upper = {"symmetric": lower, "skew-symmetric": -lower, "hermitian": lower.conj()}[symmetry].T
    array = lower + upper
    assert both_ways(sparsel.info, sparsel.from_dense(array, encoding)).symmetry == symmetry
    for spoiler in (99, np.nan):  # NaN weighs nothing, so only the proof can see it.
        array[29, 28], array[28, 29] = spoiler, 0
        assert both_ways(sparsel.info, sparsel.from_dense(array, encoding)).symmetry == "general"


@pytest.mark.parametrize("other", ["csr", "csc", "coo"])
@pytest.mark.parametrize("tolerance", [{}, {"atol": 1}, {"rtol": 0.3}])
def test_differences_equal_numpy(other, tolerance):
    a = matrix("crowded", (60, 70))
    b = a + np.where(np.arange(60)[:, None] > 30, matrix("empty rows", (60, 70)), a == 8)
    right = sparsel.from_dense(b.astype("i2"), other, crd_width=8)
    found = both_ways(sparsel.diff, sparsel.from_dense(a, "csc"), right, size=200, **tolerance)
    places = np.argwhere(~np.isclose(a, b, **{"rtol": 0, "atol": 0, **tolerance}))
    assert found.differences == len(places)
    assert [list(each.coordinates) for each in found.first] == places[:10].tolist()


@settings(max_examples=25)
@given(st.data(), dense_arrays())
def test_reports_of_any_tensor_equal_the_general_path(data, array):
    encoding = data.draw(encodings(array.shape))
    other = data.draw(dense_arrays(array.shape))
    a, b = (sparsel.from_dense(each, encoding) for each in (array, other))
    both_ways(sparsel.info, a, size=7)
    both_ways(sparsel.diff, a, b, size=7, most=3)
    if array.ndim < 4:
        both_ways(sparsel.advise, a, size=7)


def test_plain_reports_load_no_slow_library(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.mtx", "b.mtx")]
    for path, kind in zip(paths, ("band", "scattered"), strict=True):
        sparsel.from_dense(matrix(kind)).write(path)
    program = (
        "import sys; from sparsel_cli.main import _dispatch; a, b = sys.argv[1:]\n"
        "statuses = [_dispatch(line) for line in (['info', a], ['diff', a, b], ['advise', a])]\n"
        "print(statuses, {'numpy', 'rich', 'typer'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[0, 1, 0] set()"


@pytest.mark.parametrize("encoding", ["csr", "csc", "dcsr"])
def test_coordinates_are_spelled_out_only_where_they_matter(encoding):
    array = matrix("empty rows")
    a, b = (sparsel.from_dense(each, encoding) for each in (array, array.copy()))
    array[tuple(np.argwhere(array)[40])] += 0.5
    changed = sparsel.from_dense(array, encoding)
    with (
        mock.patch.object(Walk, "load", autospec=True, side_effect=Walk.load) as spy,
        tiny_chunks(),
    ):
        counts = [each.greatest for each in sparsel.info(a).dimensions]
        assert sparsel.diff(a, b).same
        assert not spy.called
        assert sparsel.diff(a, changed).largest_gap == 0.5
        assert spy.call_count == 2
    assert counts == [np.count_nonzero(array, axis=axis).max() for axis in (1, 0)]
    both_ways(sparsel.info, sparsel.concat([a, b], 1))


def test_permuted_plans_are_read_where_they_lie(tmp_path):
    array = matrix("band", (40, 40))
    sparsel.from_dense(array, "csr").write(tmp_path / "a.spl")
    plan = sparsel.scan(tmp_path / "a.spl")
    assert both_ways(sparsel.info, plan.permute([1, 0])).dimensions[0].empty == 5
    assert both_ways(sparsel.diff, plan, plan.permute([1, 0])).differences == np.sum(
        array != array.T
    )
    both_ways(sparsel.advise, plan.permute([1, 0]))


@pytest.mark.parametrize("dtype", ["f64", "f32", "i8", "pattern"])
@pytest.mark.parametrize("width", [16, 32])
def test_opposites_are_looked_up_without_a_transpose(dtype, width):
    lower = np.tril(matrix("power-law", (90, 90)).T + matrix("band", (90, 90)).T)
    cases = [(lower + lower.T, "symmetric"), (lower, "general"), (lower.T, "general")]
    if dtype != "pattern":
        cases.append((lower - lower.T, "skew-symmetric"))
    for array, symmetry in cases:
        tensor = sparsel.from_dense(array, "csc", dtype=dtype, crd_width=width)
        with sorts() as spy, tiny_chunks(size=100):
            assert sparsel.info(tensor).symmetry == symmetry
        assert not spy.called


def test_a_stored_zero_needs_no_opposite():
    tensor = sparsel.from_coo([[0, 1, 2, 2], [1, 2, 0, 1]], [0.0, 5, -0.0, -5], (3, 3), "csr")
    assert both_ways(sparsel.info, tensor).symmetry == "skew-symmetric"


@pytest.mark.parametrize("size", [1, 3, 500])
@pytest.mark.parametrize("kind", ["2:4", "4:8", "band"])
def test_groups_of_a_tensor_are_checked_across_parts(kind, size):
    tensor = sparsel.from_dense(matrix(kind, (12, 16)).reshape(3, 4, 16), "csf")
    with sorts() as spy, tiny_chunks(size=size):
        advice = sparsel.advise(tensor)
    assert not spy.called
    fitting = {each.name for each in advice.candidates} & {"4:8", "2:4", "1:4"}
    assert fitting == {"2:4": {"4:8", "2:4"}, "4:8": {"4:8"}, "band": set()}[kind]
