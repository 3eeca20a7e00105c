"""Every change to the data is told, and every message names the file that it is about."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest

import sparsel
from support import SAMPLES, tiny_chunks

MATRIX = SAMPLES / "matrix.mtx"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, *lines):
    with open(name, "w") as file:
        file.write("".join(f"{line}\n" for line in lines))
    return name


@contextmanager
def heard():
    told = []
    with sparsel.resources(on_warning=lambda warning: told.append(str(warning))):
        yield told


def test_each_file_warns_at_the_line_that_read_it():
    names = [saved(f"{at}.tns", "1 1 1", "1 1 1", "1 1 1") for at in range(4)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")  # As in a script: once for each text and place.
        for name in names:
            sparsel.read(name)
    assert [each.message.path for each in caught] == names
    assert str(caught[0].message) == "0.tns: 2 duplicate entries summed"
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize(
    "call",
    [
        lambda path: sparsel.diff(MATRIX, path),
        lambda path: sparsel.diff(path, MATRIX),
        sparsel.advise,
        lambda path: sparsel.scan(path).measure(),
        lambda path: sparsel.scan(path).permute((1, 0)).write("out.spl"),
        lambda path: sparsel.split(path, 0, "part{index}.spl", parts=1),
        lambda path: sparsel.compact(path).plan.build(),
    ],
)
def test_whatever_sums_duplicates_says_where(call):
    with heard() as told:
        call(saved("twice.tns", "1 1 3", "1 1 5"))
    assert told == ["twice.tns: 1 duplicate entry summed"]


def test_concat_names_only_the_files_that_have_duplicates():
    lines = {"a.tns": ["1 2 1"] * 3, "clean.tns": ["1 2 1"], "b.tns": ["1 2 4"] * 2}
    plans = [sparsel.scan(saved(name, *text)) for name, text in lines.items()]
    with heard() as told, tiny_chunks():
        joined = sparsel.concat(plans, 0).permute((1, 0)).build()
    assert joined.to_dense().tolist() == [[0, 0, 0], [3, 1, 8]]
    assert told == ["a.tns: 2 duplicate entries summed", "b.tns: 1 duplicate entry summed"]


def test_concat_names_the_files_whose_shapes_differ():
    plans = [sparsel.scan(saved(*each)) for each in [("a.tns", "2 2 1"), ("b.tns", "5 5 1")]]
    with pytest.raises(
        sparsel.DataError, match=r"1 \(a.tns\).*2 \(b.tns\) has shape 5x5"
    ) as caught:
        sparsel.concat(plans, 0).build()
    assert caught.value.path == "b.tns"


@pytest.mark.parametrize(
    ("call", "path"),
    [
        (lambda plan: plan.build("bsr:3x3"), MATRIX),
        (lambda plan: plan.build("1:6"), MATRIX),
        (lambda plan: plan.reshape((5, 5)).measure(), MATRIX),
        (lambda plan: plan.slice([9]).write("out.spl"), MATRIX),
        (lambda plan: sparsel.split(plan, 0, "{index}.spl", parts=9), MATRIX),
        (lambda plan: sparsel.spy(plan, pairs=[(0, 7)]), MATRIX),
        (lambda plan: plan.write("out.npz", encoding="dcsr"), "out.npz"),
        (lambda plan: plan.write("out.mtx", symmetry="symmetric"), "out.mtx"),
    ],
)
def test_an_error_about_the_data_names_a_file(call, path):
    with pytest.raises(sparsel.DataError) as caught:
        call(sparsel.scan(MATRIX))
    assert caught.value.path == str(path)


def test_a_value_that_cannot_be_cast_is_named_by_its_own_coordinates():
    sparsel.from_dense([[1.0, 0], [0, 4]], "csr").write("whole.spl")
    sparsel.from_dense([[0, 0], [2.5, 1]], "bsr:2x2").write("half.spl")
    whole, half = map(sparsel.scan, ["whole.spl", "half.spl"])
    for plan in sparsel.concat([whole, half], 0), half.slice([1]), half.reshape((4,)):
        with pytest.raises(sparsel.DataError, match=r"^half.spl: the value 2.5 at \(1, 0\) is"):
            plan.build(dtype="i32")
    with pytest.raises(sparsel.DataError, match=r"^half.spl: the value 2.5 at \(1, 0\) is"):
        sparsel.split(half, 0, "{index}.spl", parts=2, dtype="i32")
    with pytest.raises(sparsel.DataError, match=r"2.5 at \(1, 0\) of input 2 is"):
        sparsel.concat([whole.build(), half.build()], 1, dtype="i32")


def test_a_slice_blames_only_the_duplicates_that_it_keeps():
    plan = sparsel.scan(saved("a.tns", "1 1 1", "1 1 1", "2 1 1", "3 1 1", "3 1 1"))
    assert plan.slice([slice(1, 2)]).build(duplicates="error").entries == 1
    for run in (
        lambda plan: plan.build(duplicates="error"),
        lambda plan: sparsel.split(plan, 0, "{index}.spl", parts=2, duplicates="error"),
    ):
        with pytest.raises(sparsel.DataError, match=r"a.tns:5: duplicate entry: line 4"):
            run(plan.slice([slice(1, None)]))


def test_a_slice_of_text_says_that_the_cast_comes_first():
    plan = sparsel.scan(saved("c.tns", "1 1 1", "2 1 2.5", "3 1 3")).slice([slice(2, None)])
    with pytest.raises(sparsel.DataError, match=r"c.tns:2.*before the slice"):
        plan.build(dtype="i32")


@pytest.mark.parametrize("stored", [False, True])
def test_zeros_that_a_pattern_makes_ones_are_counted(stored):
    path = saved("z.tns", "1 1 0", "2 2 5", "2 1 -0.0")
    if stored:
        sparsel.read(path).write(path := "z.spl")
    with heard() as told:
        assert sparsel.read(path, dtype="pattern").to_dense().tolist() == [[1, 0], [1, 1]]
        assert sparsel.read(path, dtype="pattern", zeros="drop").entries == 1
        assert sparsel.from_dense(np.eye(2), "dense").convert("coo", dtype="pattern").entries == 2
    assert len(told) == 1
    assert told[0].startswith(f"{path}: 2 stored zeros") and "--zeros drop" in told[0]


@pytest.mark.parametrize(("dim", "permute", "warns"), [(1, None, 1), (1, (1, 0), 1), (0, None, 0)])
def test_padded_parts_that_do_not_join_again(dim, permute, warns):
    with heard() as told:
        sparsel.split(
            MATRIX, dim, "p{index}.spl", parts=2, encoding="bsr:2x2", pad=True, permute=permute
        )
    assert [text[:7] for text in told if "concat will not restore" in text] == ["p0.spl:"] * warns


@pytest.mark.parametrize("pattern", ["p[{index}].spl", "{index:03}/p{index}.spl", "p{index}.raw/"])
def test_parts_left_by_a_larger_split(pattern):
    with heard() as told:
        old = sparsel.split(MATRIX, 1, pattern, parts=5)
        sparsel.split(MATRIX, 1, pattern, parts=5)
        sparsel.split(MATRIX, 1, pattern, parts=2)
    assert len(told) == 1 and told[0].startswith(f"{old[2].path}: 3 older parts")


@pytest.mark.parametrize("spelling", ["1-2", "1q2", "1d2", "1+2", "", "1 2", "0x10", "1e"])
def test_json_values_are_not_fortran(spelling):
    text = '{"shape":[2],"dtype":"f64","encoding":"dense","values":["1.5","%s"]}'
    assert sparsel.read(saved("a.json", text % "-1E+2")).values.tolist() == [1.5, -100]
    with pytest.raises(sparsel.DataError, match=r"values\[1\]"):
        sparsel.read(saved("a.json", text % spelling))


def test_whole_numbers_that_a_list_rounds_are_counted():
    text = '{"shape":[3],"dtype":"f64","encoding":"dense","values":[9007199254740993,1e300,0.1]}'
    boeing = ["t", "3 1 1 1", "RUA 1 1 1 0", "(2I2) (1I2) (1F20.0)", " 1 2", " 1"]
    with heard() as told:
        sparsel.read(saved("a.json", text))
        sparsel.read(saved("a.rb", *boeing, "9007199254740993".rjust(20)))
    assert [each.partition(";")[0] for each in told] == [
        f"{name}: 1 whole number rounded to fit f64" for name in ("a.json", "a.rb")
    ]
