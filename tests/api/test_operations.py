"""Every operation against dense NumPy, over random encodings."""

from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from support import arrays_of, decode, dense_arrays, encodings, shapes, shortcuts_taken, tiny_chunks


def stored(data, array):
    return sparsel.from_dense(array, data.draw(encodings(array.shape)))


def check(data, operation, expected):
    """The result decodes to `expected`, and has the same bytes however the work is cut up."""
    encoding = data.draw(encodings(expected.shape))
    result = operation(encoding)
    np.testing.assert_array_equal(decode(result), expected, strict=True)
    np.testing.assert_array_equal(result.to_dense(), expected, strict=True)
    with tiny_chunks(data.draw(st.sampled_from([1, 2, 7])), data.draw(st.booleans()), size=7):
        assert arrays_of(operation(encoding)) == arrays_of(result)


@given(st.data(), dense_arrays())
def test_convert(data, array):
    check(data, stored(data, array).convert, array)


@given(st.data(), dense_arrays())
def test_permute(data, array):
    tensor, order = stored(data, array), data.draw(st.permutations(range(array.ndim)))
    check(data, lambda encoding: tensor.permute(order, encoding), array.transpose(order))


@given(st.data(), dense_arrays(), st.sampled_from("CF"))
def test_reshape(data, array, order):
    shape, rest = [], array.size
    for _ in range(data.draw(st.integers(0, 3))):
        shape.append(data.draw(st.sampled_from([n for n in range(1, 13) if rest % n == 0])))
        rest //= shape[-1]
    shape.insert(data.draw(st.integers(0, len(shape))), -1)
    tensor = stored(data, array)
    check(
        data,
        lambda encoding: tensor.reshape(shape, encoding, order=order),
        array.reshape(shape, order=order),
    )


@given(st.data(), shapes(min_rank=1).flatmap(dense_arrays), st.sampled_from("CF"))
def test_unfold(data, array, order):
    tensor, dimension = stored(data, array), data.draw(st.integers(0, array.ndim - 1))
    moved = np.moveaxis(array, dimension, 0)
    expected = moved.reshape((len(moved), prod(moved.shape[1:])), order=order)
    check(data, lambda encoding: tensor.unfold(dimension, encoding, order=order), expected)


@given(st.data(), shapes(min_rank=1, max_rank=3))
def test_concat(data, shape):
    dimension = data.draw(st.integers(0, len(shape) - 1))
    sizes = data.draw(st.lists(st.integers(0, 4), min_size=1, max_size=4))
    arrays = [
        data.draw(dense_arrays((*shape[:dimension], size, *shape[dimension + 1 :])))
        for size in sizes
    ]
    tensors = [stored(data, array) for array in arrays]
    expected = arrays[0]
    for array in arrays[1:]:
        expected = np.concatenate([expected, array], dimension)
    check(data, lambda encoding: sparsel.concat(tensors, dimension, encoding), expected)


@given(st.data(), dense_arrays())
def test_slice(data, array):
    key = tuple(
        data.draw(st.slices(size) | st.integers(-size, size - 1) if size else st.slices(size))
        for size in array.shape[: data.draw(st.integers(0, array.ndim))]
    )
    tensor = stored(data, array)
    check(data, lambda encoding: tensor.slice(key, encoding), np.asarray(array[key]))


@given(st.data(), dense_arrays())
def test_entries_come_back_without_fill(data, array):
    tensor = stored(data, array)
    coords, values = tensor.to_coo()
    assert sorted(map(tuple, coords.T.tolist())) == sorted(map(tuple, np.argwhere(array).tolist()))
    assert values.tolist() == [array[tuple(index)] for index in coords.T]


@given(st.data(), dense_arrays())
def test_own_arrays_pass_validation(data, array):
    tensor = stored(data, array)
    roles = [
        {
            spec.level: getattr(tensor, role)(spec.level)
            for spec in tensor.layout.arrays
            if spec.role == role
        }
        for role in ("positions", "coordinates")
    ]
    with tiny_chunks():
        again = sparsel.from_arrays(tensor.shape, tensor.encoding, *roles, tensor.values)
    assert arrays_of(again) == arrays_of(tensor)


@pytest.mark.parametrize("encoding", ["csr", "csc", "dds:1,2,0", "s"])
@pytest.mark.parametrize("dtype", ["f64", "f32", "c128", "i8", "pattern"])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_spliced_concat_equals_sorted_concat(encoding, dtype, threads):
    rank, rng = sparsel.Encoding.parse(encoding).rank, np.random.default_rng(threads)
    arrays = [
        (rng.random((23,) * rank) < density) * rng.integers(1, 99, (23,) * rank)
        for density in (0.3, 0, 0.9)
    ]
    tensors = [sparsel.from_dense(array, encoding, dtype=dtype) for array in arrays]
    for dimension in range(rank):
        with tiny_chunks(threads, size=16), shortcuts_taken() as taken:
            spliced = sparsel.concat(tensors, dimension)
        levels = spliced.encoding.levels
        ways = {levels[-1].axis.dimension: ["splicing"], levels[0].axis.dimension: ["copying"]}
        assert taken == ways.get(dimension, [])
        assert arrays_of(spliced) == arrays_of(
            sparsel.from_dense(np.concatenate(arrays, dimension), encoding, dtype=dtype)
        )


def test_each_order_to_each_order():
    array = np.arange(1.0, 25).reshape(2, 3, 4)
    spellings = [
        "csf",
        "csf:1,2,0",
        "csf:2,0,1",
        "dds:0,2,1",
        "dsd:2,1,0",
        "sds:1,0,2",
        "coo:2,0,1",
        "dense:1,2,0",
    ]
    for first in spellings:
        for second in spellings:
            np.testing.assert_array_equal(
                decode(sparsel.from_dense(array, first).convert(second)), array
            )


def test_singleton_levels_each_to_each():
    coords = np.array([(0, 0, 0), (0, 1, 1), (0, 2, 2), (1, 0, 1), (1, 1, 3), (1, 2, 0)]).T
    array = np.zeros((2, 3, 4))
    array[tuple(coords)] = [1, 6, 11, 14, 20, 21]
    for first in ("dds", "dsq", "ddq"):
        for second in ("dds", "dsq", "ddq"):
            tensor = sparsel.from_dense(array, first).convert(second)
            assert tensor.coordinates(2).tolist() == [0, 1, 2, 1, 3, 0]
            np.testing.assert_array_equal(tensor.to_dense(), array)
