"""Concatenating and comparing tensors that have labels."""

import json
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import sparsel
from sparsel import DataError, SparselWarning, UsageError
from sparsel.api.plan import as_plan
from support import run_command, tiny_chunks


def matrix(rows, columns, names=("user", "item"), encoding="csr", seed=0):
    dense = np.random.default_rng(seed).integers(0, 3, (len(rows), len(columns)))
    tensor = sparsel.from_dense(dense, encoding)
    return tensor.with_labels(0, rows, names[0]).with_labels(1, columns, names[1])


@pytest.mark.parametrize("join", ["inner", "outer"])
@pytest.mark.parametrize("kind", [int, "{}".format, "a rather long label, {}".format])
@pytest.mark.parametrize("seed", range(6))
def test_joins_agree_with_numpy(join, kind, seed):
    random = np.random.default_rng(seed)
    lists = [[*map(kind, random.permutation(14)[: random.integers(10, 15)])] for _ in range(3)]
    lists[1] = lists[0][::-1] if seed == 1 else lists[0][:10] if seed == 2 else lists[1]
    encodings = random.choice(["csr", "csc", "coo", "dia", "ell", "dense"], 3)
    inputs = [
        matrix(["a", "b", f"c{at}"], own, encoding=str(encodings[at]), seed=at)
        for at, own in enumerate(lists)
    ]
    wanted = list(dict.fromkeys(reduce(list.__add__, lists)))
    wanted = [each for each in wanted if join == "outer" or all(each in own for own in lists)]
    expected = np.vstack(
        [
            tensor.to_dense() @ np.equal.outer(np.array(own, object), np.array(wanted, object))
            for tensor, own in zip(inputs, lists, strict=True)
        ]
    )
    with tiny_chunks(fast_paths=bool(seed % 2)):
        joined = sparsel.concat(inputs, "user", "csr", join=join)
    assert np.array_equal(joined.to_dense(), expected)
    assert joined.names == ("user", "item")
    assert joined.labels(0).tolist() == ["a", "b", "c0", "a", "b", "c1", "a", "b", "c2"]
    assert joined.labels(1).tolist() == wanted


def test_every_other_dimension_is_aligned():
    dense = np.arange(1, 9).reshape(2, 2, 2)
    a = sparsel.from_dense(dense).with_labels(0, ["x", "y"]).with_labels(2, [5, 6])
    b = sparsel.from_dense(dense).with_labels(0, ["z", "x"]).with_labels(2, [6, 5])
    expected = np.zeros((3, 4, 2))
    expected[:2, :2], expected[[2, 0], 2:] = dense, dense[:, :, ::-1]
    joined = sparsel.concat([a, b], 1, join="outer")
    assert np.array_equal(joined.to_dense(), expected)
    assert joined.labels(1) is None


def test_slices_that_a_plan_left_out_are_never_looked_up():
    whole = sparsel.from_coo([[0, 0, 0], [0, 2**40, 2**40 + 1]], [1, 2, 3], (1, 2**41))
    plan = as_plan(whole).slice([slice(None), slice(2**40, 2**40 + 2)])
    assert plan.compact().build().to_dense().tolist() == [[2, 3]]
    a = matrix(["r"], list("abcdef"))
    parts = [as_plan(a), as_plan(a).slice([slice(None), slice(4, 1, -1)])]
    expected = a.to_dense() * [[1] * 6, [0, 0, 1, 1, 1, 0]]
    assert np.array_equal(sparsel.concat(parts, join="outer").build().to_dense(), expected)


def test_without_labels_outer_takes_the_greatest_size():
    a, b = (sparsel.from_dense(np.ones(shape), "csr") for shape in [(1, 2), (1, 3)])
    assert sparsel.concat([a, b], join="outer").to_dense().tolist() == [[1, 1, 0], [1, 1, 1]]
    for join in ("exact", "inner"):
        with pytest.raises(DataError, match="--join outer"):
            sparsel.concat([a, b], join=join)
    with pytest.raises(DataError, match="rank"):
        sparsel.concat([a, sparsel.empty([2])], join="outer")
    with pytest.raises(UsageError, match="unknown join"):
        sparsel.concat([a, b], join="left")


@pytest.mark.parametrize(
    ("other", "join", "words"),
    [
        (lambda: matrix(["b"], ["2", "1"]), "exact", "label '2' at coordinate 0.*--join"),
        (lambda: matrix(["b"], [1, 2]), "exact", "label 1 at coordinate 0.*has '1'"),
        (lambda: matrix(["b"], ["1", "2", "3"]), "exact", "--join outer"),
        (lambda: matrix(["b"], ["3", "3"]), "outer", "input 2 repeats the label '3'"),
        (lambda: matrix(["b"], ["1", "1"]), "inner", "input 2 repeats the label '1'"),
        (lambda: matrix(["b"], ["1", "2"]).with_labels(1, None), "outer", "no labels in dim"),
        (lambda: matrix(["b"], ["1", "2"]).with_labels(0, None), "exact", "no labels in dim"),
        (lambda: matrix(["b"], ["1", "2"], ("item", "user")), "outer", "--permute"),
        (lambda: matrix(["b"], ["1", "2"], ("user", "film")), "exact", "'film'.*'item'"),
    ],
)
def test_inputs_that_disagree_are_refused(other, join, words):
    with pytest.raises(DataError, match=words):
        sparsel.concat([matrix(["a"], ["1", "2"]), other()], join=join)


@pytest.mark.parametrize("join", ["exact", "inner", "outer"])
def test_the_same_labels_may_repeat_and_a_name_is_passed_on(join):
    a, b = matrix(["a"], ["x", "x"], (None, "item")), matrix(["a"], ["x", "x"], ("user", None))
    joined = sparsel.concat([a, b], "user", join=join)
    assert (joined.names, joined.labels(1).tolist()) == (("user", "item"), ["x", "x"])


def test_integers_among_text_become_text():
    a, b = matrix([1], [7, 8], seed=1), matrix(["b"], ["007", "8"], seed=4)
    with pytest.warns(SparselWarning, match="taken as text"):
        joined = sparsel.concat([a, b], join="outer")
    assert [joined.labels(at).tolist() for at in (0, 1)] == [["1", "b"], ["7", "8", "007"]]
    assert joined.to_dense()[1].tolist() == [0, *b.to_dense()[0, ::-1]]


def test_an_inner_join_may_leave_nothing():
    with pytest.warns(SparselWarning, match="empty"):
        joined = sparsel.concat([matrix([1], ["x"]), matrix([2], ["y"])], join="inner")
    assert (joined.shape, joined.entries) == ((2, 0), 0)


def test_diff_tells_labels_and_names_apart():
    a = matrix(["a", "b"], [1, 2])
    assert sparsel.diff(a, a.convert("csc")).same
    report = sparsel.diff(a, a.with_labels(0, ["a", "c"]).with_labels(1, ["1", "2"]), most=1)
    assert report and not report.differences
    assert report.summary()["label_differences"] == [
        {"dimension": 0, "differences": 1, "first": [{"coordinate": 1, "a": "b", "b": "c"}]},
        {"dimension": 1, "differences": 2, "first": [{"coordinate": 0, "a": 1, "b": "1"}]},
    ]
    renamed = sparsel.diff(a, a.with_labels(1, [1, 2], "film"))
    assert (renamed.same, renamed.name_differences) == (False, [1])
    with pytest.warns(SparselWarning, match="side b has no labels"):
        assert sparsel.diff(a, sparsel.from_dense(a.to_dense())).same


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, last, value in (("a", "bo", 2), ("b", "bo", 5), ("c", "\x1b[2J[b]\n", 2)):
        tensor = sparsel.from_dense(np.diag([1, value]), "csr").with_labels(1, [10, 20])
        tensor.with_labels(0, ["ann", last], "user").write(f"{name}.spl")


def test_reports_print_labels_beside_coordinates(files, capfd):
    def printed(line, status=0):
        assert run_command(line) == status
        return capfd.readouterr().out

    assert "at (1, 1) (bo, 20), between 2 and 5" in printed("diff a.spl b.spl", 1)
    assert json.loads(printed("diff a.spl b.spl --json", 1))["first"][0]["labels"] == ["bo", 20]
    assert json.loads(printed("diff a.spl c.spl --json", 1))["same"] is False
    assert "1 (bo) ──── 1 (20) = 2" in printed("show a.spl")
    assert "d0: ann, bo" in printed("info a.spl")
    for line in ("info a.spl", "info a.spl --header"):
        assert "user, -" in printed(line)
        assert json.loads(printed(f"{line} --json"))["names"] == ["user", None]
    for line, status in (("show c.spl", 0), ("info c.spl", 0), ("diff a.spl c.spl", 1)):
        assert r"\x1b[2J[b]\n" in printed(line, status)


def test_the_command_joins_by_name(files):
    Path("users").write_text("bo\ncy\n")
    run_command("convert b.spl --labels user=users -o d.spl -q")
    run_command("concat a.spl d.spl --dim 1 --join inner -o both.spl -q")
    both = sparsel.read("both.spl")
    assert (both.labels("user").tolist(), both.to_dense().tolist()) == (["bo"], [[0, 2, 1, 0]])
