"""The library among Python's own habits: protocols, shared memory and many small calls."""

import numpy as np
import pytest
import scipy.sparse
import torch

import sparsel
from sparsel.pipeline.sorting import Piece
from support import SAMPLES, arrays_of, tiny_chunks

MATRIX = SAMPLES / "matrix.mtx"


def index_arrays(matrix):
    names = ("indices", "indptr", "offsets")
    return [
        *getattr(matrix, "coords", ()),
        *(getattr(matrix, name) for name in names if hasattr(matrix, name)),
    ]


@pytest.mark.parametrize("family", ["csr", "csc", "bsr", "dia", "coo"])
def test_a_changed_scipy_matrix_cannot_reach_the_kernels(family):
    matrix = scipy.sparse.eye_array(3).asformat(family)
    tensor = sparsel.from_scipy(matrix)
    for array in index_arrays(matrix):
        array[:] = 2**31 - 1
    assert np.array_equal(tensor.convert("csc").to_dense(), np.eye(3))


@pytest.mark.parametrize(
    ("copy", "shared"), [(None, (True, False)), (True, (False, False)), (False, (True, True))]
)
def test_what_is_shared_with_scipy(copy, shared):
    matrix = scipy.sparse.eye_array(3, format="csr")
    tensor = sparsel.from_scipy(matrix, copy=copy)
    pairs = (matrix.data, tensor.values), (matrix.indices, tensor.coordinates(1))
    assert tuple(np.shares_memory(*pair) for pair in pairs) == shared


def test_reports_are_true_as_their_names_say(tmp_path):
    (tmp_path / "bad.tns").write_text("1 1 x\n")
    tensor = sparsel.read(MATRIX)
    assert not sparsel.diff(tensor, MATRIX)
    assert sparsel.diff(tensor, tensor.permute((1, 0)))
    assert sparsel.diff(tensor, sparsel.empty(tensor.shape))
    assert sparsel.check(MATRIX)
    assert not sparsel.check(tmp_path / "bad.tns")


def test_numpy_sees_the_dense_array():
    tensor = sparsel.from_dense(np.eye(3), "csr")
    assert np.count_nonzero(tensor) == 3
    assert np.asarray(tensor, np.int8).tolist() == np.eye(3).tolist()
    with pytest.raises(ValueError, match="to_dense"):
        np.asarray(tensor, copy=False)


@pytest.mark.filterwarnings("error")
def test_equality_is_identity_and_says_so():
    a, b = sparsel.read(MATRIX), sparsel.read(MATRIX)
    assert a == a and a != "a" and len({a, b}) == 2
    for compare in (lambda: a == b, lambda: a != b):
        with pytest.warns(sparsel.SparselWarning, match="diff"):
            compare()


@pytest.mark.parametrize("value", [2.5, 0.0, 3, 1j, True])
def test_a_scalar_goes_to_torch(value):
    found, expected = (
        sparsel.from_dense(np.array(value)).to_torch(),
        torch.tensor(np.array(value)).to_sparse(),
    )
    assert torch.equal(found.indices(), expected.indices())
    assert torch.equal(found.values(), expected.values())


def test_copies_without_sparse_dimensions_are_summed_as_duplicates_are():
    copies = torch.full((3, 2), 100, dtype=torch.int8)
    given = torch.sparse_coo_tensor(
        torch.empty((0, 3), dtype=torch.int64), copies, (2,), check_invariants=False
    )
    with pytest.raises(sparsel.DataError, match="overflows"):
        sparsel.from_torch(given)
    with pytest.warns(sparsel.SparselWarning, match="4 duplicate"):
        assert sparsel.from_torch(given, dtype="i16").to_dense().tolist() == [300, 300]


@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
def test_a_builder_joins_small_chunks():
    random = np.random.default_rng(0)
    coords, values = (
        random.integers(0, 20, (2, 500)),
        [at if at % 2 else at / 4 for at in range(500)],
    )
    builder, steps = sparsel.Builder((20, 20), "csr", duplicates="last"), []
    for at, value in enumerate(values):
        builder.add(coords[:, at : at + 1].astype("u1" if at % 3 else "i8"), [value])
    expected = sparsel.from_coo(coords, values, (20, 20), "csr", duplicates="last")
    assert arrays_of(builder.build()) == arrays_of(expected)
    with tiny_chunks():
        assert arrays_of(builder.build()) == arrays_of(expected)
    ordered = sparsel.Builder((500, 500), "csf")
    for at in range(500):
        ordered.add([[at], [at]], [1.0])
    with sparsel.resources(on_progress=steps.append):
        ordered.build()
    assert 0 < len(steps) < 10


def test_a_builder_still_tells_of_its_casts():
    builder = sparsel.Builder((2,), dtype="f32").add([[0]], [1.5]).add([[1]], [2**24 + 1])
    with pytest.warns(sparsel.SparselWarning, match="1 whole number"):
        builder.build()
    with pytest.raises(sparsel.DataError, match=r"1.5 at \(0\)"):
        builder.build(dtype="i32")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [{}, {"pos_width": 32}, {"crd_width": 8}, {"dtype": "f64"}, {"pad": True}, {"zeros": "keep"}],
)
def test_options_that_change_no_value_keep_kept_duplicates(options):
    kept = sparsel.from_coo([[0, 0], [0, 0]], [3.0, 5.0], duplicates="keep")
    converted = kept.convert(**options)
    assert converted.values.tolist() == [3, 5]
    assert converted.encoding.crd_width == options.get("crd_width", 32)
    with pytest.warns(sparsel.SparselWarning, match="summed"):
        assert kept.convert("coo", **options).values.tolist() == [8]


def test_split_loads_a_piece_no_more_often_for_more_parts(tmp_path, monkeypatch):
    loads, load = [], Piece.load
    monkeypatch.setattr(Piece, "load", lambda *given: loads.append(1) or load(*given))
    dense = np.arange(1, 121).reshape(40, 3)
    parts = sparsel.split(sparsel.from_dense(dense), 0, tmp_path / "{index}.spl", max_entries=4)
    assert len(parts) == 40 and len(loads) == 1
    assert np.array_equal(np.vstack([sparsel.read(part.path) for part in parts]), dense)
