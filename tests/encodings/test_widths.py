"""A stated width never wraps: what is stored reads back equal, or is refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from support import tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
ENCODINGS = [
    *("coo", "csr", "csc", "dcsr", "dia", "sd", "uq:1,0", "bsr:1x2", "bsc:2x1"),
    *("256:512", "257:512", "300:512", "2:512", "2:4", "260:260:1,0"),
    "(i, j) -> (i + j : compressed, i : range)",
    "(i, j) -> (i - j : compressed, j : range)",
    "(i, j) -> (i : dense, j : loose_compressed)",
    "(i, j) -> (j floordiv 2 : loose_compressed(nonunique), i : singleton, j mod 2 : dense)",
    "(i, j) -> (i : compressed, j floordiv 512 : compressed, j mod 512 : structured[258, 512])",
    "(i, j) -> (j mod 300 : compressed, i : dense, j floordiv 300 : compressed)",
]
EDGES = [0, 1, 126, 127, 128, 129, 254, 255, 256, 257, 511]


@st.composite
def matrices(draw):
    """With counts, coordinates and diagonals on either side of what 8 bits hold."""
    array = np.zeros((draw(st.sampled_from([1, 2, 3, 130])), draw(st.sampled_from(EDGES)) + 1))
    array[0, : draw(st.sampled_from([0, 0, *EDGES]))] = 1
    for row, column in draw(st.lists(st.tuples(*[st.sampled_from(EDGES)] * 2), max_size=2)):
        array[row % array.shape[0], column % array.shape[1]] = 2
    return array.T if draw(st.booleans()) else array


def assert_holds(tensor, array, path):
    tensor.write(path)
    found = sparsel.read(path).to_dense()
    np.testing.assert_array_equal(found[: array.shape[0], : array.shape[1]], array)
    assert found.sum() == array.sum()


def index_arrays(tensor):
    specs = (spec for spec in tensor.layout.arrays if spec.level is not None)
    return [getattr(tensor, spec.role)(spec.level) for spec in specs]


@settings(max_examples=60)
@given(st.sampled_from(ENCODINGS), matrices(), st.booleans(), st.sampled_from(["coo", "csr"]))
def test_eight_bits_are_refused_just_when_too_few(
    tmp_path_factory, encoding, array, fast_paths, start
):
    source, path = sparsel.from_dense(array, start), tmp_path_factory.mktemp("widths") / "a.spl"
    try:
        wide = index_arrays(source.convert(encoding, pad=True, pos_width=64, crd_width=64))
    except sparsel.EncodingError:
        return  # A group is too full.
    fits = all((each.astype(f"{each.dtype.kind}1") == each).all() for each in wide)
    with tiny_chunks(size=200, fast_paths=fast_paths):
        if not fits:
            with pytest.raises(sparsel.EncodingError, match="not fit 8-bit"):
                source.convert(encoding, pad=True, pos_width=8, crd_width=8)
            return
        narrow = source.convert(encoding, pad=True, pos_width=8, crd_width=8)
        assert_holds(narrow, array, path)
    # Inherited widths grow instead.
    whole = narrow.to_dense()
    for dim in (0, 1):
        assert_holds(sparsel.concat([narrow, narrow], dim), np.concatenate([whole] * 2, dim), path)
    assert_holds(narrow.permute((1, 0)), whole.T, path)


@pytest.mark.parametrize("entries", ["1 2.5\n", "# none\n"])
def test_padding_coordinates_must_fit(entries, tmp_path):
    (path := tmp_path / "a.tns").write_text(entries)
    message = "coordinate 299 in level 1 does not fit 8-bit coordinates"
    with pytest.raises(sparsel.EncodingError, match=message):
        sparsel.read(path, "300:512", shape=[512], crd_width=8)
    (error,) = sparsel.check(path, "300:512", shape=[512], crd_width=8).errors
    assert (error.message, error.hint) == (message, "pass --crd-width 16 or more")


def test_a_sum_of_coordinates_may_fit_no_width():
    tensor = sparsel.from_coo([[2**63 - 2], [2]], [1.0], (2**63 - 1, 3))
    with pytest.raises(sparsel.EncodingError, match="does not fit signed 64-bit"):
        tensor.convert("(i, j) -> (i + j : compressed, j : range)")
    assert not [each for each in sparsel.advise(tensor).candidates if "+" in each.name]
