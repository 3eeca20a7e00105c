"""Names and labels follow their slices, and a name works wherever a number does."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from sparsel.steps.base import Step

WORDS = ["ann", "", "é\0", "日本", "007"]


def ratings():
    tensor = sparsel.from_dense(np.arange(1, 25).reshape(2, 3, 4))
    tensor = tensor.with_labels(0, ["ann", "bo"], "user").with_labels(1, [30, -10, 20], "movie")
    return tensor.with_labels(2, np.array(list("wxyz")), "time")


def listed(tensor):
    every = (tensor.labels(at) for at in range(tensor.rank))
    return [None if labels is None else labels.tolist() for labels in every]


@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
@settings(max_examples=60, deadline=None)
@given(st.data())
def test_labels_follow_any_chain_of_operations(data):
    shape = data.draw(st.lists(st.integers(2, 5), min_size=1, max_size=4))
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    array = random.integers(1, 99, shape) * (random.random(shape) < 0.4)
    tensor, axes = sparsel.from_dense(array), []
    for at, size in enumerate(shape):
        labels = np.array(WORDS[:size], object) if at % 2 else np.arange(size) * -7 + at
        tensor = tensor.with_labels(at, labels, f"n{at}")
        axes.append((f"n{at}", labels))
    operations = ["permute", "slice", "compact", "unfold", "reshape", "convert", "pickle"]
    for operation in data.draw(st.lists(st.sampled_from(operations), max_size=6)):
        if not (array.ndim and array.size):
            break
        rank, at = array.ndim, data.draw(st.integers(0, array.ndim - 1))
        if operation == "permute":
            order = data.draw(st.permutations(range(rank)))
            tensor = tensor.permute([axes[each][0] if axes[each] else each for each in order])
            array, axes = array.transpose(order), [axes[each] for each in order]
        elif operation == "slice":
            size = array.shape[at]
            index = data.draw(st.slices(size) | st.integers(-size, size - 1))
            key = (*[slice(None)] * at, index)
            tensor, array, axis = tensor.slice(key), array[key], axes.pop(at)
            if isinstance(index, slice):
                axes.insert(at, axis and (axis[0], axis[1][index]))
        elif operation == "compact":
            used = [np.unique(each) for each in np.nonzero(array)]
            tensor, array = sparsel.compact(tensor).plan.build(), array[np.ix_(*used)]
            axes = [axis and (axis[0], axis[1][own]) for axis, own in zip(axes, used, strict=True)]
        elif operation == "unfold" and min(array.shape) > 1:
            tensor = tensor.unfold(axes[at][0] if axes[at] else at)
            array = np.moveaxis(array, at, 0).reshape(array.shape[at], -1)
            axes = [axes[at], axes[1 - at] if rank == 2 else None]
        elif operation == "reshape" and min(array.shape) > 1 and at < rank - 1:
            sizes, order = (*array.shape[:at], -1, *array.shape[at + 2 :]), "CF"[array.size % 2]
            tensor, array = tensor.reshape(sizes, order=order), array.reshape(sizes, order=order)
            axes[at : at + 2] = [None]
        elif operation == "convert":
            tensor = tensor.convert("csf", zeros="drop")
        else:
            tensor = pickle.loads(pickle.dumps(tensor))
        assert np.array_equal(tensor.to_dense(), array)
        assert tensor.names == tuple(axis and axis[0] for axis in axes)
        assert listed(tensor) == [axis and axis[1].tolist() for axis in axes]


def test_a_reshape_names_what_it_loses():
    with pytest.warns(sparsel.SparselWarning, match=r"1 \('movie'\) and dimension 2 \('time'\)"):
        assert listed(ratings().reshape([2, 4, 3])) == [["ann", "bo"], None, None]


def test_a_step_that_forgets_labels_leaves_none_stale():
    class Flip(Step):
        def apply(self, entries):
            return entries

    with pytest.warns(sparsel.SparselWarning, match="flip drops the names and labels"):
        assert listed(ratings().then(Flip())) == [None] * 3


def test_padding_adds_empty_labels():
    with pytest.warns(sparsel.SparselWarning, match="integer labels become text"):
        padded = ratings().slice(np.s_[0], "bsr:2x3", pad=True)
    assert listed(padded) == [["30", "-10", "20", ""], [*"wxyz", "", ""]]


def test_a_split_by_name_gives_each_part_its_labels(tmp_path):
    order = ["time", 0, "movie"]
    parts = sparsel.split(ratings(), "time", tmp_path / "{index}.spl", parts=2, permute=order)
    assert parts[1].layout.summary()["names"] == ["time", "user", "movie"]
    assert listed(sparsel.read(parts[1].path)) == [["y", "z"], ["ann", "bo"], [30, -10, 20]]


def test_an_output_without_labels_warns_once(tmp_path):
    with pytest.warns(sparsel.SparselWarning, match="cannot hold labels.*--maps") as warnings:
        sparsel.split(ratings(), 2, tmp_path / "{index}.tns", parts=4)
    assert sum("labels" in str(each.message) for each in warnings) == 1


def test_levels_are_ordered_by_name(tmp_path):
    expected = ratings().convert("csf:2,0,1").encoding
    assert ratings().convert("csf:time,0,movie").encoding == expected
    assert ratings().write(tmp_path / "a.spl", encoding="csf:time,user,movie").encoding == expected


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(sparsel.UsageError, match=r"'User'.*'user', 'movie', 'time'"):
        ratings().unfold("User")


@pytest.mark.parametrize(
    "labels",
    [["a"], ["a", 1], [1, "a"], [1.5, 2], [True, False], [2**63, 0], ["a", None], ["\ud800", ""],
     "ab", np.array([1.0, 2.0]), np.array([2**63, 0], np.uint64), np.zeros((2, 1), int)],
)  # fmt: skip
def test_bad_labels_are_refused(labels):
    with pytest.raises(sparsel.SparselError, match="label"):
        ratings().with_labels(0, labels)


def test_labels_are_the_tensors_own():
    given = np.array([4, 5])
    tensor = ratings().with_labels("user", given)
    given[0] = 9
    assert tensor.labels("user").tolist() == [4, 5]
    assert not tensor.labels(0).flags.writeable
    assert tensor.with_labels(0, None).labels("user") is None
