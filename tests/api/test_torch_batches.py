"""PyTorch's batched and hybrid tensors, against its own to_sparse."""

import numpy as np
import pytest

import sparsel
from support import decode

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*:UserWarning")

MATRIX = np.array([[1, 2, 0, 0, 3, 0], [0, 4, 0, 0, 0, 0], [0] * 6, [0, 0, 0, 7, -6, 0]], float)
LEVELS = {
    "csr": "i : dense, j : compressed",
    "csc": "j : dense, i : compressed",
    "bsr": "i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense",
    "bsc": "j floordiv 3 : dense, i floordiv 2 : compressed, i mod 2 : dense, j mod 3 : dense",
}


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def stacked(batches, tail):
    flips = [np.flip(MATRIX, axes) for axes in ((), 0, 1, (0, 1))]
    matrices = np.array([flips[at % 4] * (at + 1) for at in range(np.prod(batches, dtype=int))])
    element = np.arange(1, 1 + np.prod(tail, dtype=int)).reshape(tail) % 3
    return np.multiply.outer(matrices.reshape(*batches, 4, 6), element)


def parts(tensor):
    layout = str(tensor.layout)[-3:]
    names = {"o": ["indices"], "r": ["crow_indices", "col_indices"]}.get(
        layout[-1], ["ccol_indices", "row_indices"]
    )
    arrays = [getattr(tensor, name)() for name in [*names, "values"]]
    return layout, tensor.shape, tensor.dense_dim(), [(a.shape, a.tolist()) for a in arrays]


@pytest.mark.parametrize("name", LEVELS)
@pytest.mark.parametrize("batches", [(), (1,), (3,), (2, 3)])
@pytest.mark.parametrize("tail", [(), (3,), (2, 2)])
def test_compressed_layouts(torch, name, batches, tail):
    array, above, below = stacked(batches, tail), "ab"[: len(batches)], "kl"[: len(tail)]
    levels = [*(f"{at} : batch" for at in above), LEVELS[name], *(f"{at} : dense" for at in below)]
    encoding = f"({', '.join(f'{above}ij{below}')}) -> ({', '.join(levels)})"
    theirs = torch.tensor(array).to_sparse(
        layout=getattr(torch, f"sparse_{name}"),
        blocksize=(2, 3) if name[0] == "b" else None,
        dense_dim=len(tail),
    )
    for tensor in (sparsel.from_dense(array, encoding), sparsel.from_torch(theirs, encoding)):
        assert parts(tensor.to_torch(hybrid=True)) == parts(theirs)
        plain = theirs if batches or not tail else torch.tensor(array).to_sparse()
        assert parts(tensor.to_torch()) == parts(plain)
    default = sparsel.from_torch(theirs)
    assert default.encoding.map == sparsel.Encoding.parse(encoding.replace("batch", "dense")).map
    assert np.array_equal(decode(default), array)
    if not tail:
        turned = theirs.transpose(-2, -1)  # Its blocks lie by columns.
        assert np.array_equal(decode(sparsel.from_torch(turned)), turned.to_dense())


@pytest.mark.parametrize(
    ("encoding", "sparse_rank"),
    [("uqdd", 2), ("ssdd", 2), ("ssdd:1,0,3,2", 2), ("sddd", 1), ("ddsd", 3), ("sssd:0,1,3,2", 4)],
)
def test_hybrid_coo(torch, encoding, sparse_rank):
    array = stacked((), (2, 3))
    tensor, theirs = sparsel.from_dense(array, encoding), torch.tensor(array).to_sparse(sparse_rank)
    assert parts(tensor.to_torch(hybrid=True)) == parts(theirs)
    assert parts(tensor.to_torch()) == parts(torch.tensor(array).to_sparse())
    assert np.array_equal(decode(sparsel.from_torch(theirs)), array)


@pytest.mark.parametrize("shape", [(0, 2, 2), (2, 0, 2), (2, 2, 0), (2, 2, 2)])
@pytest.mark.parametrize("encoding", ["batch:csr", "batch:bsc:2x2"])
def test_batches_of_nothing(torch, shape, encoding):
    theirs = sparsel.empty(shape, encoding).to_torch()
    assert (theirs.shape, theirs.values().numel()) == (shape, 0)
    assert sparsel.from_torch(theirs, encoding).layout == sparsel.empty(shape, encoding).layout


def test_batches_of_other_layouts_give_coo(torch):
    array, encoding = stacked((3,), ()), "(b, i, j) -> (b : batch, i : compressed, j : compressed)"
    ours = sparsel.from_dense(array, encoding).to_torch()
    assert parts(ours) == parts(torch.tensor(array).to_sparse())


def test_a_batch_that_ends_in_another_is_refused(torch):
    theirs = torch.sparse_csr_tensor(
        [[0, 1], [0, 3]], [[0, 0], [1, 2]], [[1.0, 2], [3, 4]], (2, 1, 3), check_invariants=False
    )
    with pytest.raises(sparsel.DataError, match="every batch must run from 0 to 2"):
        sparsel.from_torch(theirs)
