"""The ELL family: its arrays against a model, its spellings, and what it refuses."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel import DataError, Encoding, EncodingError, UsageError
from sparsel.native import slots
from sparsel.runtime.job import Job
from support import arrays_of, dense_arrays, formats_with_slots, shapes, tiny_chunks

MATRIX = np.zeros((4, 6))
MATRIX[[0, 0, 1, 3], [0, 4, 5, 3]] = 1, 2, 3, 4


def model(array, formats):
    """The positions, coordinates and values of the level with slots, by the definitions."""
    depth = next(at for at, name in enumerate(formats) if name.startswith(("padded", "sliced")))
    name, parents = formats[depth], [()]
    for above, size in zip(formats[:depth], array.shape, strict=False):
        every = [(*parent, at) for parent in parents for at in range(size)]
        parents = [each for each in every if above == "dense" or array[each].any()]

    def children(owner):
        block = np.moveaxis(array[owner], depth - len(owner), 0)
        return [at for at, child in enumerate(block) if child.any()]

    is_shared = "shared" in name
    rows = [children(parent[:-1] if is_shared else parent) for parent in parents]
    number = int(found[0]) if (found := re.search(r"\d+", name)) else max(map(len, rows), default=0)
    order, positions = [], [0]
    if name.startswith("sliced"):
        for first in range(0, len(rows), number):
            longest = max(map(len, rows[first : first + number]))
            order += [(first + lane, k) for k in range(longest) for lane in range(number)]
            positions.append(len(order))
    elif "interleaved" in name:
        order = [(p, k) for k in range(number) for p in range(len(rows))]
    else:
        order = list(itertools.product(range(len(rows)), range(number)))
    held = [(p, rows[p][k] if p < len(rows) and k < len(rows[p]) else -1) for p, k in order]
    values = np.zeros((len(held), *array.shape[depth + 1 :]), array.dtype)
    for at, (p, child) in enumerate(held):
        values[at] = array[(*parents[p], child)] if child >= 0 else 0
    coordinates = [child for p, child in held if not is_shared or parents[p][-1] == 0]
    return depth, positions, coordinates, values.ravel()


def spelled(formats):
    names = [f"d{at}" for at in range(len(formats))]
    levels = (f"{name} : {format_}" for name, format_ in zip(names, formats, strict=True))
    return f"({', '.join(names)}) -> ({', '.join(levels)})"


@given(data=st.data(), size=st.sampled_from([1, 3, 1000]), is_stored=st.booleans())
def test_the_arrays_are_those_of_a_model(data, size, is_stored):
    array = data.draw(dense_arrays(data.draw(shapes(min_rank=1, min_size=1))))
    formats = data.draw(formats_with_slots(array.ndim))
    with tiny_chunks(size=size):
        source = sparsel.from_dense(array, "d" * (array.ndim - 1) + "s" if is_stored else "coo")
        tensor = source.convert(spelled(formats))
        assert np.array_equal(tensor.to_dense(), array)
    depth, positions, coordinates, values = model(array, formats)
    assert tensor.coordinates(depth).tolist() == coordinates
    assert tensor.coordinates(depth).dtype == np.int32
    assert np.array_equal(tensor.values, values)
    assert "sliced" not in formats[depth] or tensor.positions(depth).tolist() == positions
    assert tensor.count_fill() == tensor.entries - np.count_nonzero(array)
    assert tensor.count_padding() == coordinates.count(-1)


@pytest.mark.parametrize(
    "formats",
    [
        ["dense", "padded", "dense"],
        ["dense", "padded(interleaved)", "dense"],
        ["compressed", "sliced[130]", "dense"],
        ["dense", "dense", "padded(interleaved)"],
        ["dense", "dense", "sliced[200]"],
        ["compressed", "dense", "padded(shared)"],
    ],
)
@pytest.mark.parametrize("shape", [(300, 4, 3), (3, 2, 150)])
def test_windows_may_cut_slices_rows_and_the_values_of_a_slot(formats, shape, tmp_path):
    rng = np.random.default_rng(1)
    array = rng.random(shape) * (rng.random(shape) < 0.3)
    source = sparsel.from_dense(array, "csf")
    with tiny_chunks(size=2, fast_paths=False):  # The windows have 128 items.
        source.write(tmp_path / "a.spl", encoding=spelled(formats))
    tensor, (depth, _, coordinates, values) = (
        sparsel.read(tmp_path / "a.spl"),
        model(array, formats),
    )
    assert tensor.coordinates(depth).tolist() == coordinates
    assert np.array_equal(tensor.values, values)


@pytest.mark.parametrize("encoding", ["ell", "sell:3", "bell:2"])
def test_with_no_room_the_arrays_are_filled_from_a_file_and_walked_in_bands(
    encoding, tmp_path, monkeypatch
):
    array = np.arange(240.0).reshape(12, 20) % 7 // 4
    expected = sparsel.from_dense(array, encoding)
    monkeypatch.setattr(Job, "has_room", lambda job, size: False)
    monkeypatch.setattr(slots, "_BAND_BYTES", 1)
    monkeypatch.setattr(slots, "_BAND_PLACES", 2)
    with tiny_chunks(size=7):
        sparsel.from_dense(array).write(tmp_path / "a.spl", encoding=encoding)
        stored = sparsel.read(tmp_path / "a.spl")
        assert np.array_equal(stored.to_dense(), array)
    assert arrays_of(stored) == arrays_of(expected)


@pytest.mark.parametrize(
    ("name", "map_"),
    [
        ("ell", "(i, j) -> (i : dense, j : padded(interleaved))"),
        ("ell:0", "(i, j) -> (i : dense, j : padded[0](interleaved))"),
        ("ell:1,0", "(i, j) -> (j : dense, i : padded(interleaved))"),
        ("ell:3:1,0", "(i, j) -> (j : dense, i : padded[3](interleaved))"),
        ("sell:8:1,0", "(i, j) -> (j : dense, i : sliced[8])"),
        (
            "bell:2:1,0",
            "(i, j) -> (j // 2 : dense, j % 2 : dense, i // 2 : padded(shared), i % 2 : dense)",
        ),
    ],
)
def test_names(name, map_):
    encoding = Encoding.parse(map_)
    assert Encoding.parse(name.upper()) == encoding == Encoding.parse(str(encoding))
    assert encoding.name == name


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("sell", "needs a number"),
        ("bell:1,0", "needs a number"),
        ("sell:0", "C from 1"),
        ("bell:0", "block size"),
        (f"ell:{2**63}", "K from 0"),
        (spelled(["dense", "sliced"]), "cannot be stored"),
        (spelled(["dense", "padded[1, 2]"]), "cannot be stored"),
        (spelled(["padded", "padded"]), "below"),
        (spelled(["padded", "compressed"]), "below"),
        (spelled(["loose_compressed", "padded"]), "above"),
        (spelled(["compressed(nonunique)", "sliced[2]"]), "above"),
        (spelled(["compressed", "padded(shared)"]), "dense level just above"),
        (spelled(["dense", "padded(shared, interleaved)"]), "both"),
        (spelled(["dense", "sliced[2](shared)"]), "only a padded"),
        (spelled(["dense", "compressed(interleaved)"]), "only a padded"),
        (spelled(["dense", "padded(nonordered)"]), "unique and ordered"),
        ("(i, j) -> (j - i : padded, j : range)", "below"),
    ],
)
def test_impossible_encodings(spelling, message):
    with pytest.raises(UsageError, match=message):
        Encoding.parse(spelling)


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
@pytest.mark.parametrize("source", ["coo", "csr"])
def test_too_small_a_k_names_the_first_offender(size, source):
    array = np.arange(6) < np.array([[2], [1], [4], [6], [3]])
    tensor = sparsel.from_dense(array, source)
    with tiny_chunks(size=size), pytest.raises(EncodingError, match=r"\(2, :\) needs 4 ") as caught:
        tensor.convert("ell:3")
    assert "make K 6" in caught.value.hint
    blocked = "(i, j) -> (i // 2 : dense, i % 2 : dense, j // 2 : padded[1](shared), j % 2 : dense)"
    with tiny_chunks(size=size), pytest.raises(EncodingError, match=r"\(2:4, :\) needs 3 "):
        tensor.convert(blocked, pad=True)


def test_an_inherited_k_grows_and_never_shrinks():
    tensor = sparsel.from_dense(MATRIX, "ell")
    assert tensor.encoding.name == tensor.slice([slice(1, 4)]).encoding.name == "ell:2"
    assert sparsel.concat([tensor, tensor], 1).encoding.name == "ell:4"
    assert sparsel.from_dense(0 * MATRIX, "ell").encoding.name == "ell:0"


@pytest.mark.parametrize("encoding", ["ell", "sell:3", spelled(["dense", "padded"])])
def test_padding_is_never_walked_and_a_listed_zero_is(encoding):
    tensor = sparsel.from_coo([[0, 0, 3], [1, 4, 2]], [0.0, 2, 3], (4, 6), encoding)
    assert tensor.count_fill() == tensor.entries - 3
    for zeros in ("auto", "keep"):
        assert tensor.convert("coo", zeros=zeros).values.tolist() == [0, 2, 3]


@pytest.mark.parametrize("encoding", ["ell", "sell:2", "bell:2"])
def test_text_goes_parent_by_parent(encoding, tmp_path):
    array = np.arange(1.0, 17).reshape(4, 4)
    sparsel.from_dense(array).write(tmp_path / "a.tns", encoding=encoding)
    sparsel.from_dense(array, encoding).write(tmp_path / "b.tns")
    for name in ("a.tns", "b.tns"):
        assert np.loadtxt(tmp_path / name)[:, 2].tolist() == list(range(1, 17))


@pytest.mark.parametrize("encoding", ["ell", "sell:2", "bell:1"])
@pytest.mark.parametrize("source", ["coo", "csr"])
def test_coordinates_are_signed(encoding, source):
    fits, beyond = (sparsel.from_coo([[0], [at]], [1], (2, 200), source) for at in (127, 128))
    tensor = fits.convert(encoding, crd_width=8)
    assert tensor.coordinates(tensor.encoding.padded_depth).tolist() == [127, -1]
    with pytest.raises(EncodingError, match=r"128 in level . does not fit signed 8-bit"):
        beyond.convert(encoding, crd_width=8)


def test_positions_count_slots():
    with pytest.raises(EncodingError, match="do not fit 8-bit positions"):
        sparsel.from_dense(MATRIX, "sell:128", pos_width=8)


@pytest.mark.parametrize("encoding", ["ell", f"sell:{2**50}", "bell:2", f"ell:{2**62}"])
def test_an_explosion_is_refused_by_counting(encoding):
    with pytest.raises(EncodingError, match=r"longest needs .* slots for 1,000 entries"):
        sparsel.from_coo([[5] * 1000, range(1000)], np.ones(1000), (2**40, 1000), encoding)


def test_no_slots_take_no_room():
    tensor = sparsel.from_coo([[], []], np.ones(0), (2**40, 5), "ell")
    assert tensor.nbytes == tensor.convert("coo").entries == 0


@pytest.mark.parametrize("encoding", ["ell", "sell:3", "bell:2", "ell:1,0"])
def test_from_arrays_finds_k(encoding):
    tensor = sparsel.from_dense(MATRIX, encoding)
    depth = tensor.encoding.padded_depth
    positions = {1: tensor.positions(1)} if "sell" in encoding else {}
    coordinates = {depth: tensor.coordinates(depth).tolist()}
    again = sparsel.from_arrays((4, 6), encoding, positions, coordinates, tensor.values)
    assert arrays_of(again) == arrays_of(tensor)


@pytest.mark.parametrize(
    ("encoding", "name", "at", "item", "message"),
    [
        ("ell", "coordinates", 4, 6, "outside a level of size 6"),
        ("ell", "coordinates", 2, -2, "outside a level"),
        ("ell", "coordinates", 6, 1, r"\[6\] is 1, which follows padding"),
        ("ell", "coordinates", 4, 0, "cannot follow 0"),
        ("ell", "coordinates", 7, None, "not the same number for each of 4 parents"),
        ("ell:2", "coordinates", 7, None, "7 items, but the levels call for 8"),
        ("ell", "values", 2, np.nan, r"values\[2\] is not zero"),
        ("sell:3", "positions", 1, 5, "not a multiple"),
        ("sell:3", "positions", 1, 12, "cannot follow"),
        ("sell:3", "positions", 2, 6, "must run from 0 to 9"),
        ("sell:3", "coordinates", 7, 2, "past the last parent"),
        ("sell:3", "values", 8, 1, "padding"),
        ("bell:2", "coordinates", 3, 3, "outside a level of size 3"),
        ("bell:2", "coordinates", 3, 0, "cannot follow 1"),
        ("bell:2", "values", 15, 1, r"values\[15\] is not zero"),
    ],
)
def test_bad_arrays_are_refused(encoding, name, at, item, message):
    tensor = sparsel.from_dense(MATRIX, encoding)
    depth = tensor.encoding.padded_depth
    arrays = {"coordinates": tensor.coordinates(depth).tolist(), "values": tensor.values.tolist()}
    arrays["positions"] = tensor.positions(1).tolist() if "sell" in encoding else None
    arrays[name][at : at + 1] = [] if item is None else [item]
    indices = ({depth: arrays[role]} for role in ("positions", "coordinates"))
    with tiny_chunks(size=1), pytest.raises(DataError, match=message):
        sparsel.from_arrays((4, 6), encoding, *indices, arrays["values"])


def test_mlir_has_no_such_levels(tmp_path):
    with pytest.raises(sparsel.SparselError, match="a sliced level"):
        sparsel.from_dense(MATRIX, "sell:2").write(tmp_path / "a.mlir")


@pytest.mark.parametrize("source", ["csr", "csc"])
@pytest.mark.parametrize("fast_paths", [True, False])
def test_advice_sizes_them_and_says_how_much_is_padding(source, fast_paths):
    rng = np.random.default_rng(0)
    tensor = sparsel.from_dense(rng.random((112, 144)) < 0.2 * rng.random((112, 1)) ** 9, source)
    with tiny_chunks(size=20, fast_paths=fast_paths):
        advised = {each.name: each for each in sparsel.advise(tensor).candidates}
    for name in ("ell", "sell:8", "sell:32", "bell:2", "bell:4", "bell:8", "bell:16"):
        built = tensor.convert(advised[name].encoding)
        assert (advised[name].bytes, advised[name].entries) == (built.nbytes, built.entries)
        coordinates = built.coordinates(built.encoding.padded_depth)
        assert advised[name].padding == pytest.approx(np.mean(coordinates == -1))
        assert built.encoding.crd_width == (8 if "bell" in name else 16)
