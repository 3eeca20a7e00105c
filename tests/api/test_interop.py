"""SciPy and PyTorch, in both directions."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.csgraph
import scipy.sparse.linalg
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from support import decode, dense_arrays, encodings, shapes

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")

A = np.array(
    [[4, 0, 0, 2, 0, 0], [0, 3, 0, 0, 0, 7], [0, 0, 0, 0, 0, 0], [5, 0, 1, 6, 0, 8]], float
)
FAMILIES = ["csr", "csc", "bsr:2x3", "dia", "coo"]


def scipy_as(name, array=A):
    return (
        sp.bsr_array(array, blocksize=(2, 3)) if ":" in name else sp.coo_array(array).asformat(name)
    )


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.mark.parametrize("name", FAMILIES)
def test_scipy_shares_memory_both_ways(name):
    matrix = scipy_as(name)
    tensor = sparsel.from_scipy(matrix)
    assert tensor.encoding.name == name
    assert np.array_equal(decode(tensor), A)
    assert np.shares_memory(tensor.values, matrix.data)
    assert matrix.data.flags.writeable

    tensor = sparsel.from_dense(A, name)
    back = tensor.to_scipy()
    assert back.format == name[:3]
    assert np.array_equal(back.toarray(), A)
    assert np.shares_memory(back.data, tensor.values)


@pytest.mark.parametrize("width", [32, 64])
def test_a_large_csr_shares_its_indices(width):
    matrix = sp.random_array((3000, 3000), density=0.08, format="csr", rng=1)
    tensor = sparsel.from_scipy(matrix.tocoo(), "csr", pos_width=width, crd_width=width)
    back = tensor.to_scipy()
    assert np.shares_memory(back.indices, tensor.coordinates(1))
    assert np.shares_memory(back.indptr, tensor.positions(1))
    assert np.shares_memory(back.data, tensor.values)
    assert (back != matrix).nnz == 0


@pytest.mark.parametrize("name", ["csr", "csc", "bsr:1x1", "coo"])
def test_ordinary_operations_work_on_read_only_arrays(name):
    dense = A[:, :4] + np.eye(4)
    matrix = sparsel.from_dense(dense, name).to_scipy()
    matrix.sum_duplicates()
    for found, expected in [
        (matrix @ matrix.T, dense @ dense.T),
        (abs(matrix - matrix.T), abs(dense - dense.T)),
        (matrix.T.power(2), dense.T**2),
        (matrix.astype("f4").tocsr()[1:, [0, 2]], dense[1:, [0, 2]]),
    ]:
        assert np.array_equal(found.toarray(), expected)
    assert (matrix.max(), matrix.T.count_nonzero()) == (dense.max(), np.count_nonzero(dense))
    assert np.allclose(scipy.sparse.linalg.spsolve(matrix.tocsc(), dense[:, 0]), [1, 0, 0, 0])
    assert scipy.sparse.csgraph.connected_components(matrix)[0] == 2
    assert scipy.sparse.csgraph.dijkstra(matrix.tocsr(), indices=0)[2] == 3


def test_unsorted_and_repeated_indices_are_put_right():
    matrix = sp.csr_array(([1.0, 2, 4, 8], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    with pytest.warns(sparsel.SparselWarning, match="1 duplicate"):
        tensor = sparsel.from_scipy(matrix)
    assert (tensor.encoding.name, tensor.coordinates(1).tolist()) == ("csr", [0, 2, 1])
    assert tensor.values.tolist() == [2, 5, 8]
    assert matrix.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("width", [0, 2, 4, 7])
def test_diagonals_of_any_width_order_and_padding(width):
    data = np.arange(1.0, 4 * width + 1).reshape(4, width)
    matrix = sp.dia_array((data, [2, -1, 9, 0]), shape=(3, 4))
    assert np.array_equal(decode(sparsel.from_scipy(matrix)), matrix.toarray())


@pytest.mark.parametrize("make", [sp.lil_array, sp.dok_array, sp.csr_matrix, sp.coo_matrix])
def test_other_scipy_classes(make):
    assert np.array_equal(decode(sparsel.from_scipy(make(A))), A)


def test_a_one_dimensional_csr():
    assert np.array_equal(decode(sparsel.from_scipy(sp.csr_array(A[3]))), A[3])


@given(st.data())
def test_any_encoding_reaches_scipy(data):
    array = data.draw(dense_arrays(data.draw(shapes(min_rank=1, min_size=1))))
    matrix = sparsel.from_dense(array, data.draw(encodings(array.shape))).to_scipy()
    assert matrix.dtype == array.dtype
    assert np.array_equal(matrix.toarray(), array)
    assert np.array_equal(decode(sparsel.from_scipy(matrix)), array)


def test_a_pattern_gives_ones():
    matrix = sparsel.from_dense(A, "csr", dtype="pattern").to_scipy()
    assert matrix.dtype == np.float64
    assert np.array_equal(matrix @ np.ones(6), [2, 2, 0, 4])


def test_coordinates_above_31_bits_do_not_turn_negative():
    tensor = sparsel.from_coo([[0], [2**32 - 2]], [1.5], (1, 2**32 - 1), "csr", crd_width=32)
    assert tensor.to_scipy().indices.tolist() == [2**32 - 2]


def test_what_scipy_cannot_take_or_give():
    with pytest.raises(sparsel.DataError, match="cannot hold f16 values"):
        sparsel.from_dense(A, dtype="f16").to_scipy()
    with pytest.raises(sparsel.UsageError, match="from_dense"):
        sparsel.from_scipy(A)
    broken = sp.csr_array(A)
    broken.indices[0] = 6
    with pytest.raises(sparsel.DataError, match="outside a level of size 6"):
        sparsel.from_scipy(broken)


def torch_as(torch, array, name, **options):
    layout = getattr(torch, f"sparse_{name[:3]}")
    blocksize = (2, 3) if ":" in name else None
    return torch.tensor(array).to_sparse(layout=layout, blocksize=blocksize, **options)


@pytest.mark.parametrize("name", ["coo", "csr", "csc", "bsr:2x3", "bsc:2x3"])
def test_torch_both_ways_and_never_shared(torch, name):
    theirs = torch_as(torch, A, name)
    tensor = sparsel.from_torch(theirs)
    ours = tensor.to_torch()
    assert (tensor.encoding.name, ours.layout) == (name, theirs.layout)
    assert torch.equal(ours.values(), theirs.values())
    assert np.array_equal(ours.to_dense(), A)
    theirs.values().zero_()
    ours.values().zero_()
    assert np.array_equal(decode(tensor), A)


@pytest.mark.parametrize("name", ["coo", "csr", "csc", "bsr:2x3", "bsc:2x3"])
def test_batched_and_hybrid_torch_tensors(torch, name):
    array = np.einsum("b,ij,k->bijk", [1, 2, 3], A, [1, -1])
    assert np.array_equal(
        decode(sparsel.from_torch(torch_as(torch, array, name, dense_dim=1))), array
    )


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8", "complex64", "bool"])
def test_torch_value_types(torch, dtype):
    dense = torch.tensor(A).to(getattr(torch, dtype))
    tensor = sparsel.from_torch(dense, "dcsc")
    assert tensor.dtype == dtype
    assert torch.equal(tensor.to_torch().to_dense(), dense)


def test_uncoalesced_and_differentiable_torch_tensors(torch):
    theirs = torch.sparse_coo_tensor(
        [[1, 0, 1]], [1.0, 2, 4], (2,), requires_grad=True, check_invariants=True
    )
    with pytest.warns(sparsel.SparselWarning, match="duplicate"):
        assert sparsel.from_torch(theirs).values.tolist() == [2, 5]
    with pytest.raises(sparsel.DataError, match="float8"):
        sparsel.from_torch(torch.zeros(2, dtype=torch.float8_e5m2))


def test_neither_library_is_imported_until_it_is_used(tmp_path):
    script = (
        "import sys, sparsel; sparsel.from_dense([[1.0]], 'csr').write('a.npz');"
        "sparsel.read('a.npz'); assert not {'scipy', 'torch', 'h5py'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
