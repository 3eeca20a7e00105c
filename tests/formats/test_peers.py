"""The real peers open what we write, and we open what they write."""

import json

import binsparse
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from binsparse.conversions.scipy import from_scipy, to_scipy

import sparsel
from support import arrays_of, decode

RNG = np.random.default_rng(4)
MATRIX = RNG.standard_normal((4, 6)) * (RNG.random((4, 6)) < 0.4)
CUBE = RNG.standard_normal((2, 3, 4)) * (RNG.random((2, 3, 4)) < 0.5)
SQUARE = (MATRIX[:, :4] + 1j * MATRIX[:, 2:]).round(2)
SYMMETRIES = {
    "symmetric": SQUARE + SQUARE.T,
    "skew-symmetric": SQUARE - SQUARE.T,
    "hermitian": SQUARE + SQUARE.conj().T,
}


def read_dense(path):
    return decode(sparsel.read(path))


def dense_of(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@pytest.mark.parametrize("format", ["mtx", "mtx-array"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u8", "c16"])
def test_matrix_market(tmp_path, format, dtype):
    array, path = abs(MATRIX * 100).astype(dtype), tmp_path / "a.mtx"
    sparsel.from_dense(array).write(path, format)
    assert np.array_equal(dense_of(scipy.io.mmread(path)).astype(dtype), array)
    scipy.io.mmwrite(path, sp.coo_array(array) if format == "mtx" else array)
    assert np.array_equal(read_dense(path).astype(dtype), array)


@pytest.mark.parametrize("format", ["mtx", "mtx-array"])
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_symmetries_keep_their_signs(tmp_path, format, symmetry):
    array, path = SYMMETRIES[symmetry], tmp_path / "a.mtx"
    sparsel.from_dense(array).write(path, format, symmetry=symmetry)
    assert scipy.io.mminfo(path)[-1] == symmetry
    assert np.array_equal(dense_of(scipy.io.mmread(path)), array)
    scipy.io.mmwrite(path, sp.coo_array(array) if format == "mtx" else array, symmetry=symmetry)
    assert np.array_equal(read_dense(path), array)
    with pytest.raises(sparsel.DataError, match=f"not {symmetry}"):
        sparsel.from_dense(SQUARE).write(path, format, symmetry=symmetry)


@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr:2x3", "dia"])
def test_scipy_archives(tmp_path, name):
    path = tmp_path / "a.npz"
    sparsel.from_dense(MATRIX, name).write(path)
    loaded = sp.load_npz(path)
    assert loaded.format == name[:3]
    assert np.array_equal(loaded.toarray(), MATRIX)

    theirs = (
        sp.bsr_array(MATRIX, blocksize=(2, 3))
        if ":" in name
        else sp.coo_matrix(MATRIX).asformat(name)
    )
    sp.save_npz(path, theirs)
    assert sparsel.read_header(path).encoding.name == sparsel.read(path).encoding.name == name
    assert np.array_equal(read_dense(path), MATRIX)


@pytest.mark.parametrize("array", [CUBE, MATRIX[1]])
def test_scipy_archives_of_other_ranks(tmp_path, array):
    path = tmp_path / "a.npz"
    sparsel.from_dense(array, "csf").write(path)
    assert np.array_equal(sp.load_npz(path).toarray(), array)
    sp.save_npz(path, sp.coo_array(array))
    assert np.array_equal(read_dense(path), array)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", "?", ">c16"])
def test_numpy(tmp_path, order, dtype):
    array, path = np.array(CUBE, dtype, order=order), tmp_path / "a.npy"
    np.save(path, array)
    tensor = sparsel.read(path)
    assert tensor.entries == np.count_nonzero(array)
    assert np.array_equal(decode(tensor), array)
    tensor.write(path, encoding="dense" if order == "C" else "dense:2,1,0")
    assert np.array_equal(np.load(path), array)


def test_numpy_opens_spl(tmp_path):
    sparsel.from_dense(MATRIX, "csr").write(tmp_path / "a.spl")
    with np.load(tmp_path / "a.spl") as held:
        arrays = (held["values"], held["coordinates_1"], held["positions_1"])
    assert np.array_equal(sp.csr_array(arrays, shape=MATRIX.shape).toarray(), MATRIX)


def test_harwell_boeing_as_scipy_writes_it(tmp_path):
    scipy.io.hb_write(tmp_path / "a.hb", sp.csc_array(MATRIX))
    assert np.array_equal(read_dense(tmp_path / "a.hb"), MATRIX)


@pytest.mark.parametrize(
    ("array", "name"), [(CUBE, "csf:2,0,1"), (MATRIX, "csr"), (MATRIX, "csc"), (MATRIX[1], "coo")]
)
def test_pydata_opens_ours(tmp_path, array, name):
    import sparse

    sparsel.from_dense(array, name).write(tmp_path / "a.npz", "npz-pydata")
    loaded = sparse.load_npz(tmp_path / "a.npz")
    if name in ("csr", "csc"):  # Its own way to densify takes seconds to compile.
        assert loaded.to_scipy_sparse().format == name
    assert np.array_equal(
        loaded.to_scipy_sparse().toarray() if name in ("csr", "csc") else loaded.todense(), array
    )


@pytest.mark.parametrize("axes", [None, (0,), (2,), (1, 2), (0, 2)])
def test_we_open_pydata(tmp_path, axes):
    import sparse

    theirs = sparse.COO.from_numpy(CUBE)
    sparse.save_npz(
        tmp_path / "a.npz", sparse.GCXS(theirs, compressed_axes=axes) if axes else theirs
    )
    assert np.array_equal(read_dense(tmp_path / "a.npz"), CUBE)
    sparse.save_npz(tmp_path / "a.npz", sparse.COO.from_numpy(CUBE, fill_value=7))
    with pytest.raises(sparsel.DataError, match="fill value is 7"):
        sparsel.read(tmp_path / "a.npz")


def test_tensor_toolbox(tmp_path):
    import pyttb

    path, array = str(tmp_path / "a.tns"), CUBE.round(3)
    sparsel.from_dense(array).write(path, "sptensor")
    assert np.array_equal(pyttb.import_data(path).full().data, array)
    for theirs in (pyttb.tensor(array).to_sptensor(), pyttb.tensor(array)):
        pyttb.export_data(theirs, path)
        assert np.array_equal(read_dense(path), array)
    pyttb.export_data(array[0], path)
    assert np.array_equal(read_dense(path), array[0])


@pytest.mark.parametrize("suffix", [".bsp.h5", ".bsp.npz"])
@pytest.mark.parametrize("name", ["csr", "csc", "coo"])
@pytest.mark.parametrize("array", [MATRIX, SQUARE, MATRIX > 0])
def test_binsparse_matrices(tmp_path, suffix, name, array):
    path = tmp_path / f"a{suffix}"
    sparsel.from_dense(array, name).write(path)
    loaded = to_scipy(binsparse.load_binsparse(path))
    assert (loaded.format, loaded.dtype) == (name, array.dtype)
    assert np.array_equal(loaded.toarray(), array)
    path = tmp_path / f"b{suffix.removeprefix('.bsp')}"
    binsparse.save_binsparse(from_scipy(sp.coo_array(array).asformat(name)), path)
    assert np.array_equal(read_dense(path), array)


def test_binsparse_custom_levels_in_a_three_cycle(tmp_path):
    path, stored = tmp_path / "a.h5", np.transpose(CUBE, (1, 2, 0))
    sparsel.from_dense(CUBE, "duq:1,2,0").write(path)
    loaded = binsparse.load_binsparse(path)
    assert (loaded.shape, tuple(loaded.transpose)) == (CUBE.shape, (1, 2, 0))
    assert np.array_equal(loaded.level.level.indices, np.nonzero(stored)[1:])
    assert np.array_equal(loaded.level.level.level.values, stored[stored != 0])
    binsparse.save_binsparse(loaded, tmp_path / "b.npz")
    assert np.array_equal(read_dense(tmp_path / "b.npz"), CUBE)


def test_a_pattern_is_iso_except_for_finch(tmp_path):
    pattern, path = sparsel.from_dense(MATRIX, "csr", dtype="pattern"), tmp_path / "a.h5"
    pattern.write(path)
    assert np.array_equal(to_scipy(binsparse.load_binsparse(path)).toarray(), MATRIX != 0)
    pattern.write(path, "binsparse-finch")
    with h5py.File(path) as file:
        described = json.loads(file.attrs["binsparse"])["binsparse"]
    assert (described["version"], described["data_types"]["values"]) == ("0.1", "bint8")
    assert np.array_equal(read_dense(path), MATRIX != 0)


@pytest.mark.parametrize("triangle", ["lower", "upper"])
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_binsparse_structure(tmp_path, symmetry, triangle):
    array = SYMMETRIES[symmetry]
    stored = from_scipy(sp.csr_array(np.tril(array) if triangle == "lower" else np.triu(array)))
    structure = f"{symmetry.replace('-', '_')}_{triangle}"
    binsparse.save_binsparse(stored, tmp_path / "a.h5", header={"structure": structure})
    assert np.array_equal(read_dense(tmp_path / "a.h5"), array)


def test_zenios_in_csc_has_scipys_arrays(shared):
    path = shared / "corpus/lagraph/zenios.mtx"
    tensor, expected = sparsel.read(path, "csc"), scipy.io.mmread(path).tocsc()
    assert np.array_equal(tensor.positions(1), expected.indptr)
    assert np.array_equal(tensor.coordinates(1), expected.indices)
    assert np.array_equal(tensor.values, expected.data)


@pytest.mark.parametrize("name", ["med", "med5", "small4"])
def test_splatt_tensors_through_csf_in_another_order(shared, tmp_path, name):
    path = shared / f"corpus/splatt/{name}.tns"
    rows = np.loadtxt(path)
    order = np.roll(range(rows.shape[1] - 1), 1)
    sparsel.read(path, f"csf:{','.join(map(str, order))}").write(tmp_path / "a.spl")
    sparsel.scan(tmp_path / "a.spl").write(tmp_path / "a.tns")
    assert np.array_equal(np.loadtxt(tmp_path / "a.tns"), rows[np.lexsort(rows.T[order[::-1]])])
    assert arrays_of(sparsel.read(tmp_path / "a.spl", "coo")) == arrays_of(sparsel.read(path))
