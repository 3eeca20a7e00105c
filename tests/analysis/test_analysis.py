"""info, check, diff, advise, spy, split and compact, against dense NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from support import dense_arrays, encodings, random_entries, shapes, tiny_chunks, write_mtx

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
BANNER = "%%MatrixMarket matrix coordinate real general\n"


@given(st.data(), dense_arrays())
def test_info_counts_equal_numpy(data, array):
    with tiny_chunks(size=9):
        found = sparsel.info(sparsel.from_dense(array, data.draw(encodings(array.shape))))
    values = sorted(array[array != 0].tolist(), key=abs)
    assert (found.shape, found.entries, found.duplicates) == (array.shape, len(values), 0)
    assert [found.least, found.greatest] == (values[:1] + values[-1:] or [None, None])
    for dimension, slices in enumerate(found.dimensions):
        counts = np.count_nonzero(array, axis=tuple(set(range(array.ndim)) - {dimension}))
        assert slices.empty == np.sum(counts == 0)
        assert sum(each.slices for each in slices.histogram) == len(counts)
        assert all(
            each.slices == np.sum((counts >= each.least) & (counts <= each.greatest))
            for each in slices.histogram
        )
        if len(counts):
            assert slices[2:5] == (counts.min(), np.median(counts), counts.max())


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0), None])
def test_info_finds_the_order_of_a_file(order, tmp_path):
    coords, values = random_entries(1, (5, 6, 7), 150)
    coords = coords[:, np.lexsort(coords[list(order[::-1])])] if order else coords
    with tiny_chunks():
        found = sparsel.info(write_mtx(tmp_path / "a.mtx", (5, 6, 7), coords, values))
    assert found.sorted_by == order
    assert found.duplicates == 150 - np.unique(coords, axis=1).shape[1]


def test_info_counts_special_values(tmp_path):
    (tmp_path / "a.mtx").write_text(BANNER + "3 3 5\n1 1 nan\n1 2 0\n2 2 -inf\n3 1 4\n3 3 -0\n")
    found = sparsel.info(tmp_path / "a.mtx").summary()
    assert [found[key] for key in ("nans", "zeros", "infinities", "min", "max")] == [
        1,
        2,
        1,
        "-inf",
        4,
    ]


@pytest.mark.parametrize(
    ("matrix", "symmetry"),
    [
        ([[1, 2], [2, 0]], "symmetric"),
        ([[0, 2], [-2, 0]], "skew-symmetric"),
        ([[1, 2j], [-2j, 0]], "hermitian"),
        ([[1, 2], [0, 0]], "general"),
        ([[1, 2], [-2, 0]], "general"),
        ([[1, 2]], None),
    ],
)
def test_info_measures_symmetry(matrix, symmetry):
    assert sparsel.info(sparsel.from_dense(matrix)).symmetry == symmetry


@given(st.data(), shapes(), st.sampled_from([(0, 0), (0.5, 0), (0, 20)]))
def test_diff_equals_numpy(data, shape, tolerances):
    a, b = (data.draw(dense_arrays(shape)) for _ in "ab")
    tensors = [sparsel.from_dense(array, data.draw(encodings(shape))) for array in (a, b)]
    with tiny_chunks():
        found = sparsel.diff(*tensors, rtol=tolerances[0], atol=tolerances[1])
    gaps = np.abs(a.astype(complex) - b)
    differing = np.argwhere(gaps > tolerances[1] + tolerances[0] * np.abs(b.astype(complex)))
    assert (found.differences, found.same) == (len(differing), not len(differing))
    assert found.first == [(tuple(at), a[tuple(at)], b[tuple(at)]) for at in differing[:10]]
    assert found.largest_gap == pytest.approx(max((gaps[tuple(at)] for at in differing), default=0))


def test_diff_is_exact_across_types():
    def vector(*values):
        return sparsel.from_coo([range(len(values))], values, (3,))

    assert sparsel.diff(vector(np.nan, 0.0), vector(np.nan)).same
    assert sparsel.diff(vector(2**53), vector(2.0**53)).same
    assert sparsel.diff(vector(2**53 + 1), vector(2.0**53)).largest_gap == 1
    assert not sparsel.diff(vector(np.inf), vector(1.0), rtol=1e9).same
    assert not sparsel.diff(vector(1), sparsel.from_dense([1, 0])).same


@settings(max_examples=12)
@given(
    st.one_of(shapes(max_rank=3), shapes(2, 2, 4), st.just((2, 3, 2, 2, 3))).flatmap(dense_arrays),
    st.sampled_from([None, "pattern"]),
)
def test_advice_equals_what_is_built(array, dtype):
    tensor = sparsel.from_dense(array, dtype=dtype)
    advice = sparsel.advise(tensor)
    assert advice.exhaustive == (array.ndim <= 4)
    assert [each.bytes for each in advice.candidates] == sorted(
        each.bytes for each in advice.candidates
    )
    for each in advice.candidates:
        built = tensor.convert(str(each.encoding), pad=each.padded)
        assert (built.nbytes, built.entries, built.shape != array.shape) == (
            each.bytes,
            each.entries,
            each.padded,
        )
        assert sparsel.Encoding.parse(each.name, array.ndim).levels == each.encoding.levels


def test_advice_finds_structure_and_the_narrowest_widths():
    banded = sparsel.from_dense(np.eye(300) + np.eye(300, k=-1))
    assert sparsel.advise(banded).candidates[0].encoding.levels[-1].format == "range"
    blocks = sparsel.from_dense(
        np.kron(np.random.default_rng(0).random((80, 80)) < 0.1, np.ones((4, 4)))
    )
    best = sparsel.advise(blocks).candidates[0]
    assert (best.name, best.fill, best.encoding.pos_width, best.encoding.crd_width) == (
        "bsr:4x4",
        0,
        16,
        8,
    )
    pruned = sparsel.from_dense(np.tile([1.0, 0, 0, 1, 0, 1, 1, 0], (9, 3)))
    assert "2:4" in [each.name for each in sparsel.advise(pruned).candidates]


@pytest.mark.parametrize(("block", "name"), [((1, 4), "bsr:1x4"), ((4, 1), "bsc:4x1")])
def test_advice_finds_oblong_blocks(block, name):
    advice = sparsel.advise(sparsel.from_dense(np.kron(np.eye(16), np.ones(block))))
    assert {each.name: each.bytes for each in advice.candidates}[name] == 545
    assert advice.candidates[0].bytes == 545


@pytest.mark.parametrize("dtype", [None, "pattern", "f16"])
def test_every_row_of_advice_converts_to_its_bytes(dtype, tmp_path):
    shape = (37, 530)
    coords, values = random_entries(3, shape, 400, power=3)
    path = write_mtx(tmp_path / "a.mtx", shape, coords, values.round())
    with tiny_chunks(size=150):
        advice = sparsel.advise(path, dtype=dtype)
    assert {"bsr:1x3", "bsc:1x16", "bsr:6x1"} <= {each.name for each in advice.candidates}
    for each in advice.candidates:
        widths = {"pos_width": each.encoding.pos_width, "crd_width": each.encoding.crd_width}
        layout = sparsel.scan(path).measure(each.name, dtype=dtype, pad=each.padded, **widths)
        assert layout.nbytes == each.bytes, each.name


def test_advice_counts_explicit_zeros(cli, tmp_path):
    (tmp_path / "a.tns").write_text("1 1 0\n1 2 -0.0\n2 1 3\n2 1 -3\n2 2 5\n")
    assert sparsel.advise(tmp_path / "a.tns").summary()["zeros"] == 3
    assert sparsel.advise(tmp_path / "a.tns", dtype="pattern").zeros == 0
    assert "3 explicit zeros, which convert --zeros drop" in cli("advise", "a.tns").stdout


def test_advice_reports_what_could_never_be_built():
    tensor = sparsel.from_coo([[0], [0], [0]], [1.0], (10**6,) * 3)
    assert {each.name: each.bytes for each in sparsel.advise(tensor).candidates}[
        "dense"
    ] == 8 * 10**18


def test_spy_equals_a_histogram():
    shape = (50, 10**15, 7)
    coords, values = random_entries(2, shape, 400)
    with tiny_chunks(7):
        views = sparsel.spy(sparsel.from_coo(coords, values, shape), height=8, width=5)
    assert [view.dimensions for view in views] == [(0, 1), (0, 2), (1, 2)]
    for view in views:
        expected = np.zeros_like(view.counts)
        np.add.at(
            expected,
            tuple(coords[at] // step for at, step in zip(view.dimensions, view.steps, strict=True)),
            1,
        )
        assert view.counts.shape <= (8, 5)
        np.testing.assert_array_equal(view.counts, expected)


def test_check_lists_problems_in_order(tmp_path):
    path = tmp_path / "a.mtx"
    path.write_text(BANNER + "3 3 6\n1 1 x\n2 2 1\n\n9 1 1\n2 2 5\n1 1\n3 3 1\n")
    with tiny_chunks():
        report = sparsel.check(path)
    assert [error.line for error in report.errors] == [3, 6, 8]
    assert [warning.line for warning in report.warnings if warning.line] == [7]
    path.write_text(BANNER + "3 3 50\n" + "0 1 1\n" * 50)
    assert [error.line for error in sparsel.check(path).errors] == list(range(3, 23))


def test_check_names_the_group_that_breaks_an_encoding(tmp_path):
    sparsel.from_dense([[1, 0, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1, 0, 1]]).write(
        tmp_path / "a.mtx"
    )
    assert "(1, 4:8) has 3 non-zeros" in sparsel.check(tmp_path / "a.mtx", "2:4").errors[0].message
    assert sparsel.check(tmp_path / "a.mtx", "3:4").layout.entries == 12


@settings(max_examples=40)
@given(data=st.data(), array=shapes(1, 3, 1).flatmap(dense_arrays))
def test_split_parts_equal_numpy(data, array, tmp_path_factory):
    pattern, tensor = tmp_path_factory.mktemp("split") / "{index:02}.spl", sparsel.from_dense(array)
    dimension = data.draw(st.integers(0, array.ndim - 1))
    count = data.draw(st.integers(1, array.shape[dimension]))
    per_slice = np.count_nonzero(
        np.moveaxis(array, dimension, 0).reshape(array.shape[dimension], -1), axis=1
    )
    most = data.draw(st.integers(max(per_slice.max(), 1), array.size))
    with tiny_chunks():
        parts = sparsel.split(tensor, dimension, pattern, parts=count)
        for part, expected in zip(parts, np.array_split(array, count, dimension), strict=True):
            np.testing.assert_array_equal(sparsel.read(part.path).to_dense(), expected)
        parts = sparsel.split(tensor, dimension, pattern, max_entries=most)
    assert all(part.layout.entries <= most for part in parts)
    assert all(part.layout.entries + per_slice[part.stop] > most for part in parts[:-1])
    np.testing.assert_array_equal(
        sparsel.concat([sparsel.read(part.path) for part in parts], dimension).to_dense(), array
    )


def test_split_writes_nothing_unless_every_part_fits(tmp_path):
    tensor = sparsel.from_dense([[1, 0], [1, 300]])
    with pytest.raises(sparsel.DataError, match="does not fit i8"):
        sparsel.split(tensor, 0, tmp_path / "{index}.spl", parts=2, dtype="i8")
    with pytest.raises(sparsel.DataError, match="slice 1 of dimension 0 alone has 2 entries"):
        sparsel.split(tensor, 0, tmp_path / "{index}.spl", max_entries=1)
    assert not list(tmp_path.iterdir())


@given(data=st.data(), array=shapes(1, 3).flatmap(dense_arrays))
def test_compact_equals_numpy(data, array, tmp_path_factory):
    with tiny_chunks():
        compacted = sparsel.compact(sparsel.from_dense(array, data.draw(encodings(array.shape))))
    used = [np.unique(coordinates) for coordinates in np.nonzero(array)]
    np.testing.assert_array_equal(compacted.plan.build().to_dense(), array[np.ix_(*used)])
    for path, expected in zip(
        compacted.write_maps(tmp_path_factory.mktemp("maps")), used, strict=True
    ):
        with open(path) as lines:
            assert [int(line) - 1 for line in lines] == expected.tolist()
