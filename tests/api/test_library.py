"""The Python API: making tensors, walking them, and who owns their memory."""

import gc
import os
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from math import prod
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel import DataError, EncodingError, SparselWarning, UsageError
from sparsel.native import record_ops as kernels
from support import (
    arrays_of,
    decode,
    dense_arrays,
    encodings,
    even_batches,
    random_entries,
    require,
    shapes,
    tiny_chunks,
)

MATRIX = np.array([[1, 2.5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 3], [-4, 0, 0, 0]])
LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"
CASES = shapes().flatmap(lambda shape: st.tuples(dense_arrays(shape), encodings(shape)))
CASES |= even_batches()


def listed(tensor, **options):
    coords, values = tensor.to_coo(**options)
    return list(zip(map(tuple, coords.T.tolist()), values.tolist(), strict=True))


def test_public_names():
    def public(owner):
        return {name for name in dir(owner) if not name.startswith("_")}

    assert set(sparsel.__all__) == {
        *("Builder", "Encoding", "Plan", "Tensor", "resources"),
        *("DataError", "EncodingError", "ResourceError", "SparselError", "UsageError"),
        *("SparselWarning", "read", "read_header", "scan", "concat", "add", "empty"),
        *("from_arrays", "from_coo", "from_dense", "from_scipy", "from_torch"),
        *("random", "random_plan"),
        *("advise", "check", "compact", "diff", "info", "split", "spy"),
        *("Advice", "ArraySpec", "Candidate", "Compacted", "Contents", "Density", "Diff"),
        *("Difference", "FORMATS", "FileFormat", "Header", "Info", "Layout", "Level", "Options"),
        *("Progress", "Report", "Slices", "SplitPart", "Step", "ValueType"),
        *("WritingOptions", "Written", "Member", "read_members", "from_table"),
    }
    assert all(getattr(sparsel, name).__doc__ for name in sparsel.__all__)
    changes = {"permute", "reshape", "slice", "unfold", "then", "write"}
    changes |= {"filter", "compact", "reorder"}
    changes |= {"symmetrize", "sum"}
    changes |= {"split"}
    assert public(sparsel.Plan) == changes | {"build", "compact", "measure", "on_disk", "open"}
    assert public(sparsel.Builder) == {"add", "build"}
    assert public(sparsel.Tensor) == changes | {
        *("shape", "rank", "dtype", "encoding", "layout", "level_sizes", "entries", "nbytes"),
        *("comments", "positions", "coordinates", "values", "count_fill", "convert"),
        *("iter_entries", "to_coo", "to_dense", "to_scipy", "to_torch", "to_arrow"),
        *("count_padding", "names", "labels", "with_labels"),
    }


@given(CASES, st.integers(1, 9))
def test_every_way_in_and_out_agrees(case, chunk_size):
    array, spelling = case
    tensor = sparsel.from_dense(array, spelling)
    assert np.array_equal(decode(tensor), array)
    assert np.array_equal(tensor.to_dense(), array)

    walked, builder = np.zeros_like(array), sparsel.Builder(array.shape, spelling, array.dtype)
    for coords, values in reversed(list(tensor.iter_entries(chunk_size))):
        assert 0 < len(values) <= chunk_size
        walked[tuple(coords)] += values if array.ndim else values[0]
        builder.add(coords, values)
    assert np.array_equal(walked, array)

    given_arrays = {"positions": {}, "coordinates": {}}
    for spec in tensor.layout.arrays[:-1]:
        given_arrays[spec.role][spec.level] = getattr(tensor, spec.role)(spec.level)
    for copy in (
        builder.build(),
        sparsel.from_coo(*tensor.to_coo(), array.shape, spelling),
        sparsel.from_arrays(array.shape, spelling, **given_arrays, values=tensor.values),
        pickle.loads(pickle.dumps(tensor)),
    ):
        assert arrays_of(copy) == arrays_of(tensor)


@pytest.mark.parametrize("spelling", ["csr", "coo", "dense"])
def test_a_tensor_never_sees_later_changes_to_its_inputs(spelling):
    array, coords, values = MATRIX.copy(), np.array(MATRIX.nonzero()), MATRIX[MATRIX != 0]
    builder = sparsel.Builder((4, 4), spelling).add(coords, values)
    made = [sparsel.from_dense(array, spelling), sparsel.from_coo(coords, values, (4, 4), spelling)]
    made.append(sparsel.from_arrays((4, 4), "dense", values=array))
    array[:] = coords[:] = values[:] = 0
    for tensor in [*made, builder.build()]:
        tensor.to_dense()[:] = 9
        tensor.to_coo()[1][:] = 9
        assert np.array_equal(tensor.to_dense(), MATRIX)


def test_views_cannot_be_made_writable():
    built = sparsel.from_dense(MATRIX, "csr")
    taken = sparsel.from_arrays((3,), "s", [[0, 1]], [np.array([2], np.int32)], np.ones(1))
    for tensor in (built, taken, pickle.loads(pickle.dumps(built))):
        last = tensor.rank - 1
        for view in (tensor.positions(last), tensor.coordinates(last), tensor.values):
            with pytest.raises(ValueError, match="WRITEABLE"):
                view.flags.writeable = True
    with pytest.raises(UsageError, match="no positions"):
        built.positions(0)


def test_sharing_leaves_the_callers_array_as_it_was():
    values = np.ones(2)
    tensor = sparsel.from_arrays((2,), "d", values=values, copy=False)
    assert np.shares_memory(tensor.values, values)
    assert values.flags.writeable


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_builder_sorts_only_what_is_out_of_order(monkeypatch, shuffled):
    array, sorts = np.arange(1.0, 61).reshape(6, 10), []
    for home in (kernels, kernels.HeldSlices):
        monkeypatch.setattr(
            home, "sort", lambda *given, sort=home.sort: sorts.append(1) or sort(*given)
        )
    builder = sparsel.Builder(array.shape, "csc")
    for column in [0, 1, 2, 4, 3, 5, 6, 7, 8, 9] if shuffled else range(10):
        builder.add([np.arange(6), np.full(6, column)], array[:, column]).add([[], []], [])
    with tiny_chunks(size=4):
        tensor = builder.build()
    assert bool(sorts) == shuffled
    assert tensor.values.tolist() == array.T.reshape(-1).tolist()
    assert builder.build("csr").values.tolist() == array.reshape(-1).tolist()


@pytest.mark.parametrize("chunks", [[[0, 1], [1, 2]], [[0, 1, 1, 2]], [[0], [1], [1], [2]]])
def test_the_builder_merges_duplicates_that_came_in_order(chunks):
    builder = sparsel.Builder((3,))
    for chunk in chunks:
        builder.add([chunk], np.ones(len(chunk)))
    with tiny_chunks(size=2), pytest.warns(SparselWarning, match="1 duplicate"):
        assert builder.build().values.tolist() == [1, 2, 1]


def test_the_builder_promotes_types_and_survives_a_bad_chunk():
    builder = sparsel.Builder((3,)).add([[2]], [1])
    with pytest.raises(DataError, match="coordinate 3 "):
        builder.add([[3]], [1])
    assert listed(builder.add([[0]], [0.5]).build()) == [((0,), 0.5), ((2,), 1)]


@pytest.mark.parametrize(
    ("coords", "values", "message"),
    [
        ([[0], [-1]], [1], "coordinate -1 of entry 0"),
        ([[0], [2]], [1], "outside dimension 1"),
        ([[0.5], [1]], [1], "integers"),
        ([[0], [2**64]], [1], "integers|array"),
        ([[0, 1]], [1, 2], "1 arrays of coordinates for 2"),
        ([[0], [1]], [1, 2], "differ in length"),
        ([[0], [1]], ["a"], "not supported"),
        ([[0, 1], [0, 1]], [2**63, -1], "cannot be made an array"),
        (5, [1], r"shape \(rank, entries\)"),
    ],
)
def test_bad_coordinates(coords, values, message):
    with pytest.raises(DataError, match=message):
        sparsel.from_coo(coords, values, (2, 2))


def test_masked_values_are_not_taken_for_entries():
    with pytest.raises(DataError, match="masked"):
        sparsel.from_dense(np.ma.array([1, 2], mask=[0, 1]))


@pytest.mark.parametrize(
    ("spelling", "positions", "coordinates", "message"),
    [
        ("csr", [1, 1, 2], [0, 1], "positions_1"),
        ("csr", [0, 3, 2], [0, 1], "positions_1"),
        ("csr", [0, 1, 1], [0, 1], "positions_1"),
        ("csr", [0, -1, 2], [0, 1], "holds -1"),
        ("csr", np.array([0, -1, 2], np.int8), [0, 1], "holds -1"),
        ("csr", [0, 2], [0, 1], "positions_1 has 2 items"),
        ("csr", None, [0, 1], "positions_1, which is missing"),
        ("csr", [0, 1, 2], [0, 3], r"coordinates_1\[1\] is 3"),
        ("csr", [0, 1, 2], [0, 2**32], "does not fit"),
        ("csr", [0, 2, 2], [1, 0], "out of order"),
        ("csr", [0, 2, 2], [1, 1], "repeats"),
        ("csr", [0, 1, 3], [0, 1, 2], "values has 2 items"),
        ("dq", [0, 1, 2], [0, 1], "no array positions_1"),
        (LOOSE, [0, 1, 0, 1], [0, 1], "overlap"),
        (LOOSE, [0, 1, 1, 3], [0, 1], "outside"),
        (LOOSE, [1, 0, 0, 2], [0, 1], "backwards"),
        (LOOSE, [0, 1, 1], [0, 1], "positions_1 has 3 items"),
        (LOOSE, [0, 1, 1, 2, 2, 2], [0, 1], "positions_1 has 6 items"),
        (LOOSE, [2, 3, 0, 1], [0, 0, 1], "values has 2 items"),
        (LOOSE, [0, 1, 0, 0], [0], "values has 2 items"),
    ],
)
def test_bad_level_arrays(spelling, positions, coordinates, message):
    with pytest.raises(DataError, match=message):
        sparsel.from_arrays((2, 3), spelling, {1: positions}, {1: coordinates}, [1.0, 2.0])


def test_loose_gaps_are_closed_all_the_way_down():
    flat = sparsel.from_arrays(
        (2, 3), LOOSE, {1: [3, 4, 0, 2, 9]}, {1: [0, 2, 77, 1]}, [1, 2, 3, 4]
    )
    assert flat.to_dense().tolist() == [[0, 4, 0], [1, 0, 2]]
    assert flat.positions(1).tolist() == [0, 1, 1, 3]
    spelling = "(i, j, k) -> (i : loose_compressed, j : dense, k : compressed)"
    positions, coordinates = {0: [1, 2], 2: [0, 1, 1, 2, 4]}, {0: [9, 0], 2: [9, 1, 0, 1]}
    deep = sparsel.from_arrays((1, 2, 2), spelling, positions, coordinates, [5, 6, 7, 8])
    assert deep.to_dense().tolist() == [[[0, 6], [7, 8]]]
    with pytest.raises(DataError, match="values has 5 items"):
        sparsel.from_arrays((1, 2, 2), spelling, positions, coordinates, [5, 6, 7, 8, 9])


def test_a_value_off_the_end_of_a_diagonal_is_no_entry():
    tensor = sparsel.from_arrays((2, 2), "dia", [[0, 1]], [[1]], [9.0, 5.0])
    assert listed(tensor) == [((0, 1), 5)]


@pytest.mark.parametrize(
    ("policy", "expected"), [("sum", 10), ("first", 2), ("last", 3), ("min", 1), ("max", 4)]
)
def test_duplicates_are_merged_with_a_warning(policy, expected):
    with pytest.warns(SparselWarning, match="3 duplicate entries"):
        tensor = sparsel.from_coo([[1, 1, 0, 1, 1]], [2, 4, 7, 1, 3], duplicates=policy)
    assert tensor.values.tolist() == [7, expected]


def test_duplicates_kept_or_refused():
    entries = [[1, 0, 1], [1, 0, 1]], [3, 2, 1]
    assert sparsel.from_coo(*entries, duplicates="keep").values.tolist() == [2, 3, 1]
    with pytest.raises(EncodingError, match="nonunique"):
        sparsel.from_coo(*entries, encoding="csr", duplicates="keep")
    with pytest.raises(DataError, match=r"at \(1, 1\)"):
        sparsel.from_coo(*entries, duplicates="error")


def test_zeros():
    explicit = sparsel.from_coo([[0, 1], [0, 1]], [0, 5], (2, 2), "csr")
    filled = explicit.convert("dense")
    assert (explicit.count_fill(), filled.count_fill()) == (0, 3)
    for zeros, counts in {"auto": [2, 1], "keep": [2, 4], "drop": [1, 1]}.items():
        assert [each.convert("coo", zeros=zeros).entries for each in (explicit, filled)] == counts
        assert [len(listed(each, zeros=zeros)) for each in (explicit, filled)] == counts


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1.5, "i32"),
        (128, "i8"),
        (-1, "u64"),
        (1e39, "f32"),
        (1j, "f64"),
        (np.nan, "i64"),
        (2, "bool"),
    ],
)
def test_a_cast_that_loses_a_value_is_refused(value, dtype):
    with pytest.raises(DataError, match=dtype):
        sparsel.from_dense([value], dtype=dtype)


def test_casts():
    assert sparsel.from_dense([2**63 - 1], dtype="u64").values.tolist() == [2**63 - 1]
    assert sparsel.from_dense([3 + 0j], dtype=np.int8).values.tolist() == [3]
    assert sparsel.from_dense([0.1], dtype="complex<f32>").values[0] == np.float32(0.1)
    assert sparsel.from_dense([0, 7], dtype="pattern").to_dense().tolist() == [0, 1]
    with pytest.warns(SparselWarning, match="rounded"):
        sparsel.from_dense([2**53 + 1], dtype="f64")


def test_widths():
    assert sparsel.from_coo([[255]], [1], (999,), crd_width=8).coordinates(0).tolist() == [255]
    assert sparsel.from_dense(np.ones(255), pos_width=8).positions(0).tolist() == [0, 255]
    assert [sparsel.empty((size,)).encoding.crd_width for size in (2**31, 2**31 + 1)] == [32, 64]
    with pytest.raises(EncodingError, match="16"):
        sparsel.from_coo([[256]], [1], crd_width=8)
    with pytest.raises(EncodingError, match="16"):
        sparsel.from_dense(np.ones(256), pos_width=8)


@pytest.mark.parametrize(
    ("array", "spelling", "message"),
    [
        ([[1, 0], [1, 1], [1, 1]], "sq", r"\(1, "),
        ([[1, 0], [0, 0], [0, 1]], "dq", r"at \(1\) has none"),
        ([[1, 1, 0, 0] * 2, [0, 0, 0, 1, 1, 1, 1, 0]], "2:4", r"\(1, 4:8\) has 3"),
        ([[1, 0, 0]], "bsr:1x2", "does not divide dimension 1"),
    ],
)
def test_the_first_offender_is_named(array, spelling, message):
    with pytest.raises(EncodingError, match=message):
        sparsel.from_dense(array, spelling)


@pytest.mark.parametrize("spelling", ["coo", "csf", "dense"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 29 + (2, 3, 2)])
def test_extreme_ranks_and_sizes(shape, spelling):
    array = np.arange(1.0, prod(shape) + 1).reshape(shape)
    tensor = sparsel.from_dense(array, spelling)
    assert np.array_equal(decode(tensor), array)
    assert np.array_equal(tensor.permute(range(len(shape))[::-1]).to_dense(), array.T)
    assert np.array_equal(sparsel.empty(shape, spelling).to_dense(), np.zeros(shape))


def test_limits():
    top = 2**63 - 1
    tensor = sparsel.from_coo([[top, 0], [5, top]], [1, 2], encoding="dcsc")
    assert (tensor.shape, listed(tensor)) == ((2**63, 2**63), [((top, 5), 1), ((0, top), 2)])
    for shape in [(1,) * 33, (2**63 + 1,), (-1,)]:
        with pytest.raises(DataError):
            sparsel.empty(shape)
    for spelling in ("csr", "dense", "dia"):
        with pytest.raises(sparsel.SparselError, match=r"iB|e\d+ B"):
            tensor.convert(spelling)
    with pytest.raises(sparsel.SparselError):
        sparsel.empty((0, 2**63)).to_dense()


@given(st.lists(st.integers(1, 2**31), min_size=6, max_size=6), st.sampled_from("CF"), st.randoms())
def test_reshape_is_exact_past_2_to_the_64_cells(factors, order, rng):
    def pairs():
        rng.shuffle(factors)
        return [prod(factors[at : at + 2]) for at in (0, 2, 4)]

    def unravel(cell, shape):
        index = []
        for size in shape[::-1] if order == "C" else shape:
            cell, at = divmod(cell, size)
            index.append(at)
        return tuple(index[::-1] if order == "C" else index)

    old, new = pairs(), pairs()
    cells = list({0, prod(old) - 1, *(rng.randrange(prod(old)) for _ in range(8))})
    coords = np.array([unravel(cell, old) for cell in cells]).T
    tensor = sparsel.from_coo(coords, range(len(cells)), old).reshape([*new[:2], -1], order=order)
    assert dict(listed(tensor)) == {unravel(cell, new): at for at, cell in enumerate(cells)}


@pytest.mark.parametrize("mapped", [False, True])
def test_views_and_iterators_keep_memory_alive_and_then_release_it(tmp_path, mapped):
    tensor = sparsel.from_dense(np.arange(1.0, 100_001), "s")
    if mapped:
        tensor.write(tmp_path / "t.spl")
        tensor = sparsel.read(tmp_path / "t.spl")
        (tmp_path / "t.spl").unlink()
    view, chunks, storage = tensor.values, tensor.iter_entries(1000), weakref.ref(tensor._storage)
    next(chunks)
    del tensor
    gc.collect()
    assert next(chunks)[1].tolist() == list(range(1001, 2001))
    del chunks
    assert storage() is None
    assert view[-1] == 100_000


def test_a_pickle_outlives_its_file(tmp_path):
    sparsel.from_dense(MATRIX, "csc", dtype="bf16").write(tmp_path / "t.spl")
    pickled = pickle.dumps(sparsel.read(tmp_path / "t.spl"))
    (tmp_path / "t.spl").unlink()
    assert pickle.loads(pickled).to_dense().astype(float).tolist() == MATRIX.tolist()


def test_errors_carry_their_place_even_through_a_pickle(tmp_path):
    (tmp_path / "t.tns").write_text("1 1 1.5\n2 x 3\n")
    with pytest.raises(DataError) as caught:
        sparsel.read(tmp_path / "t.tns")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.path, error.line, error.column) == (str(tmp_path / "t.tns"), 2, 3)


@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
def test_threads_share_a_tensor():
    tensor = sparsel.from_coo(*random_entries(1, (40, 50, 60), 30_000), encoding="csf")
    spellings = ["coo:2,1,0", "dds", "csf:1,2,0", "dense"] * 4
    alone = [arrays_of(tensor.convert(spelling)) for spelling in spellings]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(arrays_of, pool.map(tensor.convert, spellings))) == alone


def test_no_thread_outlives_a_call():
    before = threading.active_count()
    with tiny_chunks():
        chunks = sparsel.from_dense(np.ones((9, 9)), "csc").iter_entries()
        next(chunks)
    assert threading.active_count() <= before


_REPEATER = """
import gc, os, sparsel

def measure():
    with open("/proc/self/statm") as pages:
        resident = int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE")
    return resident, len(os.listdir("/proc/self/fd"))

gc.disable()  # Nothing may wait for the collector.
tensor = sparsel.from_dense([[1.0] * 40] * 40, "csr")
for turn in range(3_000):
    if turn == 500:
        before = measure()
    next(tensor.convert("csc").iter_entries(800))
    try:
        sparsel.read("bad.tns")
    except sparsel.DataError:
        pass
print(*(after - first for first, after in zip(before, measure())))
"""


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan holds freed memory")
def test_memory_stays_flat(tmp_path):
    require(os.path.exists("/proc/self/statm"), "there is no /proc to measure memory with")
    (tmp_path / "bad.tns").write_text("1 1 1.5\n" * 200 + "2 x 3\n")
    printed = subprocess.check_output([sys.executable, "-c", _REPEATER], cwd=tmp_path)
    growth, descriptors = map(int, printed.split())
    assert growth < 2 * 2**20  # One leaked array per turn would be 15 MiB or more.
    assert descriptors == 0


def test_how_a_tensor_shows_itself():
    tensor = sparsel.from_dense(MATRIX, "csr")
    assert repr(tensor) == "<sparsel.Tensor 4x4, f64, csr, 4 entries>"
    table = ElementTree.fromstring(tensor._repr_html_())
    assert [[cell.text or "" for cell in row] for row in table.find("tbody")] == [
        ["0", "d0 : dense", "4", "", "", ""],
        ["1", "d1 : compressed", "4", "positions", "5", "0 2 2 3 4"],
        ["", "", "", "coordinates", "4", "0 1 3 0"],
        ["", "", "", "values", "4", "1.0 2.5 3.0 -4.0"],
    ]
    long = sparsel.from_dense(np.arange(100_000), "s")._repr_html_()
    assert "7 8 … 99992 " in long
    assert len(long) < 2000
