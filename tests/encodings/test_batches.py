"""Batch levels, against each batch packed by itself."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel import DataError, Encoding, EncodingError, UsageError
from sparsel.encodings.layout import with_default_widths
from support import arrays_of, decode, even_batches, shortcuts_taken, tiny_chunks, under_batches

PAIR = np.array([[[0, 1], [2, 0]], [[0, 0], [3, 4]]], float)
LOOSE = "(b, i, j) -> (b : batch, i : dense, j : loose_compressed)"


def shuffled(shape, count, seed=0):
    """Matrices with `count` entries each, at places of their own."""
    cells = np.zeros((np.prod(shape[:-2]), shape[-2] * shape[-1]))
    cells[:, :count] = np.arange(1, count + 1)
    return np.random.default_rng(seed).permuted(cells, axis=1).reshape(shape)


def by_role(tensor):
    arrays = arrays_of(tensor)[1]
    return [
        {int(name.split("_")[1]): items for name, items in arrays.items() if role in name}
        for role in ("positions", "coordinates")
    ]


def test_the_arrays_of_two_matrices():
    tensor = sparsel.from_dense(PAIR, "batch:csr")
    assert by_role(tensor) == [{2: [0, 1, 2, 0, 0, 2]}, {2: [1, 0, 0, 1]}]
    assert (tensor.values.tolist(), tensor.nbytes) == ([1, 2, 3, 4], 4 * 6 + 4 * 4 + 8 * 4)


@given(even_batches(), st.booleans())
def test_each_batch_is_packed_by_itself(case, fast_paths):
    array, encoding = case[0], Encoding.parse(case[1])
    rank = encoding.batch_levels
    earlier = range(-rank, encoding.rank - rank)
    levels = [level._replace(axis=level.axis.renamed(earlier)) for level in encoding.levels[rank:]]
    inner = Encoding(encoding.rank - rank, tuple(levels))
    alone = [sparsel.from_dense(array[at], inner) for at in np.ndindex(array.shape[:rank])]
    with tiny_chunks(threads=1, fast_paths=fast_paths, size=7):
        tensor = sparsel.from_dense(array, encoding)
        again = sparsel.from_arrays(array.shape, encoding, *by_role(tensor), tensor.values)
        assert np.array_equal(again.to_dense(), array)
    for role, arrays in zip(("positions", "coordinates"), by_role(tensor), strict=True):
        for depth, items in arrays.items():
            assert items == [item for each in alone for item in getattr(each, role)(depth - rank)]
    assert tensor.values.tolist() == [value for each in alone for value in each.values]


@pytest.mark.parametrize("name", ["csr", "csc", "bsr:2x3", "bsc:1x2"])
@pytest.mark.parametrize("rank", [3, 5])
def test_names(name, rank):
    encoding = Encoding.parse(f"BATCH:{name}", rank)
    assert encoding == under_batches(name, rank - 2) == Encoding.parse(str(encoding))
    assert encoding.name == f"batch:{name}"


def test_bad_spellings():
    with pytest.raises(EncodingError, match="rank above 2"):
        sparsel.from_dense(PAIR[0], "batch:csr")
    with pytest.raises(UsageError, match="only leading levels"):
        Encoding.parse("(i, b) -> (i : dense, b : batch)")
    for spelling in ("batch", "batch:", "batch:dia", "batch:csrx", "batch:2:4"):
        with pytest.raises(UsageError, match="unknown encoding"):
            Encoding.parse(spelling)


@pytest.mark.parametrize("source", ["coo", "dds"])
@pytest.mark.parametrize("encoding", ["batch:csr", "batch:csc", LOOSE])
@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ((2, 2, 3, 1), "batch 2 has 3 entries in level 2, but batch 0 has 2"),
        ((2, 2, 2, 0), "batch 3 has 0 entries in level 2, but batch 0 has 2"),
        ((0, 0, 1, 3), "batch 2 has 1 entry in level 2, but batch 0 has 0"),
    ],
)
def test_uneven_batches(source, encoding, counts, words):
    array = np.concatenate([shuffled((1, 3, 3), count, at) for at, count in enumerate(counts)])
    with tiny_chunks(threads=1), pytest.raises(EncodingError, match=words) as caught:
        sparsel.from_dense(array, source).convert(encoding)
    hinted = re.fullmatch(r".*dense.*-e '?(.*?)'?", caught.value.hint)[1]
    assert np.array_equal(decode(sparsel.from_dense(array, hinted)), array)


def test_the_first_uneven_batch_may_differ_in_a_lower_level():
    array = np.zeros((2, 2, 2, 2))
    array[..., 0, 0] = array[0, 1, 0, 1] = array[1, 1, 1, 1] = 1
    with pytest.raises(EncodingError, match=r"batch \(0, 1\) has 2 entries in level 3"):
        sparsel.from_dense(array, under_batches("dcsr", 2))


def test_an_inherited_encoding_lasts_while_the_batches_are_even():
    tensor = sparsel.from_dense(PAIR, "batch:csr")
    assert sparsel.concat([tensor, tensor]).positions(2).tolist() == [0, 1, 2, 0, 0, 2] * 2
    assert tensor.slice(np.s_[1:]).positions(2).tolist() == [0, 0, 2]
    top = tensor.slice(np.s_[:, :1])
    assert top.encoding.name == "coo" and np.array_equal(top.to_dense(), PAIR[:, :1])


@pytest.mark.parametrize("source", ["coo", "dds"])
def test_widths_are_judged_by_one_batch(source):
    array = shuffled((5, 16, 16), 255)
    tensor = sparsel.from_dense(array, source).convert("batch:csr", pos_width=8)
    assert tensor.positions(2).dtype == np.uint8 and np.array_equal(decode(tensor), array)
    with pytest.raises(EncodingError, match="256 entries"):
        sparsel.from_dense(array + 1, source).convert("batch:csr", pos_width=8)


@pytest.mark.parametrize(("each", "width"), [(2**31 - 1, 32), (2**31, 64)])
def test_default_widths_are_judged_by_one_batch(each, width):
    encoding, shape, nodes = Encoding.parse("batch:csr"), (4, 2**16, 2**16), (4, 2**18, 4 * each)
    assert with_default_widths(encoding, shape, nodes).pos_width == width


@pytest.mark.parametrize("inner", ["ds", "ss", "uq"])
@pytest.mark.parametrize("dtype", ["f64", "f32", "pattern"])
@pytest.mark.parametrize("shape", [(5, 2, 4), (0, 2, 4), (4, 0, 4)])
def test_dense_levels_become_batches_without_a_sort(inner, dtype, shape):
    array = shuffled(shape, min(5, shape[1] * shape[2]))
    stored, encoding = sparsel.from_dense(array, f"d{inner}"), under_batches(inner, 1)
    with tiny_chunks(threads=1, size=2), shortcuts_taken() as taken:
        direct = stored.convert(encoding, dtype=dtype, pos_width=16)
    with tiny_chunks(threads=1, fast_paths=False):
        general = stored.convert(encoding, dtype=dtype, pos_width=16)
    assert taken == ["restarting"] and arrays_of(direct) == arrays_of(general)


@pytest.mark.parametrize(
    ("positions", "coordinates", "words"),
    [
        ([0, 1, 2, 2, 2, 4], [1, 0, 0, 1], r"\[3\] is 2, but batch 1 must start again at 0"),
        ([0, 1, 1, 0, 1, 3], [1, 0, 0, 1], r"\[2\] is 1, but batch 0 must end at 2"),
        ([0, 9, 2, 0, 0, 2], [1, 0, 0, 1], r"\[2\] is 2, which cannot follow 9"),
        ([0, 1, 2, 2, 4], [1, 0, 0, 1], "has 5 items, but the levels call for 6"),
        ([0, 1, 2, 0, 0, 1], [1, 0, 0], "2 batches cannot share"),
        ([0, 1, 2, 0, 0, 2], [1, 0, 1, 0], r"coordinates_2\[3\] is out of order"),
        ([0, 1, 2, 0, 0, 2], [1, 0, 0, 2], "outside"),
    ],
)
def test_bad_arrays(positions, coordinates, words):
    values = np.ones(len(coordinates))
    with tiny_chunks(size=1), pytest.raises(DataError, match=words):
        sparsel.from_arrays((2, 2, 2), "batch:csr", {2: positions}, {2: coordinates}, values)


@pytest.mark.parametrize(("shape", "positions"), [((0, 2, 2), []), ((2, 0, 2), [0, 0])])
def test_coordinates_need_a_parent(shape, positions):
    with pytest.raises(DataError, match="no parents"):
        sparsel.from_arrays(shape, "batch:csr", {2: positions}, {2: [0, 1]}, [1.0, 2.0])


def test_gaps_are_closed_in_each_batch():
    rest = {2: [1, 0, 0, 0, 0, 1]}, [1.0, 9, 2, 9, 3, 4]
    tensor = sparsel.from_arrays((2, 2, 2), LOOSE, {2: [0, 1, 2, 3, 0, 0, 1, 3]}, *rest)
    assert arrays_of(tensor) == arrays_of(sparsel.from_dense(PAIR, LOOSE))
    with pytest.raises(EncodingError, match="batch 1 has 3 entries"):
        sparsel.from_arrays((2, 2, 2), LOOSE, {2: [0, 1, 2, 3, 0, 1, 1, 3]}, *rest)


@pytest.mark.parametrize("suffix", ["spl", "raw", "json"])
def test_files(tmp_path, suffix):
    array, path = shuffled((3, 2, 5, 4), 6), tmp_path / f"a.{suffix}"
    tensor = sparsel.from_dense(array, "batch:csc")
    with tiny_chunks():
        sparsel.from_dense(array).write(path, encoding="batch:csc")
        assert arrays_of(sparsel.read(path)) == arrays_of(pickle.loads(pickle.dumps(tensor)))
        assert not sparsel.check(path).errors
        assert np.array_equal(sparsel.scan(path).slice([2]).build().to_dense(), array[2])


def test_mlir_source_is_refused(tmp_path):
    with pytest.raises(DataError, match="batch"):
        sparsel.from_dense(PAIR, "batch:csr").write(tmp_path / "a.mlir")


def test_advice_sizes_even_batches():
    array = shuffled((9, 8, 8), 40)
    tensor = sparsel.from_dense(array)
    sizes = {each.name: each.bytes for each in sparsel.advise(tensor).candidates}
    assert sizes["batch:csr"] == sizes["batch:csc"] == 9 * (9 + 40 + 8 * 40)
    array[0] = shuffled((1, 8, 8), 49)
    assert not any("batch" in each.name for each in sparsel.advise(sparsel.from_dense(array))[0])
