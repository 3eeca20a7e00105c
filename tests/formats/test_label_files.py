"""Files of labels: --labels reads them, and --maps writes them."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest

import sparsel
from sparsel import DataError, SparselWarning, UsageError
from support import run_command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.tns").write_text("1 1 1\n3 2 2\n")
    Path("rows").write_text("ann\nbo\ncy\n")
    Path("columns").write_text("10\n-3\n")


def labels_read(data):
    Path("given").write_bytes(data)
    return sparsel.read("a.tns", labels={0: "given"}).labels(0).tolist()


def vector(labels):
    return sparsel.from_dense(np.ones(len(labels))).with_labels(0, labels)


def lines(path):
    return Path(path).read_text().split("\n")[:-1]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last_ends", [0, 1, 3])
@pytest.mark.parametrize("labels", [["Zoë", " b,\t'c'", "#NA"], [7, -(2**63), 2**63 - 1]])
def test_files_as_people_save_them(mark, end, last_ends, labels):
    data = (mark + end.join(map(str, labels)) + end * last_ends).encode()
    assert labels_read(data) == labels_read(gzip.compress(data)) == labels


@pytest.mark.parametrize("odd", ["007", "+1", "-0", "-", "1.0", " 1", "٣", str(2**63), "9" * 20])
def test_one_line_that_is_no_plain_integer_makes_all_text(odd):
    assert labels_read(f"0\n{odd}\n2\n".encode()) == ["0", odd, "2"]


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        (b"a\n\nc\n", 2, "empty"),
        (b"\r\na\r\nc\r\n", 1, "empty"),
        (b"a\nb\nZo\xeb", 3, "UTF-8"),
        (b"a\nb\0\nc", 2, "UTF-8"),
        ("a\nb\nc".encode("utf-16"), None, "UTF-16"),
        (b"a\nb\n", None, "2 labels, but dimension 0 has size 3"),
        (b"a\nb\nc\nd\n", None, "--input-shape"),
        (b"", None, "0 labels"),
    ],
)
def test_bad_files_are_refused(data, line, words):
    with pytest.raises(DataError, match=words) as caught:
        labels_read(data)
    assert (caught.value.path, caught.value.line) == ("given", line)


def test_a_last_space_is_kept_with_a_warning():
    with pytest.warns(SparselWarning, match="line 2 ends with a space"):
        assert labels_read(b"1\r\n2 \r\n3") == ["1", "2 ", "3"]


def test_a_dimension_is_given_once():
    with pytest.raises(DataError, match="twice for dimension 1"):
        sparsel.read("a.tns", labels={1: "columns", -1: "columns"})
    for words in ("0=rows --labels 0=rows", "rows", "0=", "=rows"):
        with pytest.raises(UsageError, match="--labels"):
            run_command(f"info a.tns --labels {words}")
    with pytest.raises(UsageError, match="with_labels"):
        sparsel.scan("a.tns", labels={0: ["ann", "bo", "cy"]})


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        ("convert a.tns", "ann bo cy", "10 -3"),
        ("convert a.tns --permute 1,0", "10 -3", "ann bo cy"),
        ("slice a.tns ::-1,1:", "cy bo ann", "-3"),
        ("reshape a.tns --unfold 1", "10 -3", "ann bo cy"),
        ("concat a.tns a.tns --dim 1", "ann bo cy", "10 -3 10 -3"),
        ("compact a.tns", "ann cy", "10 -3"),
        ("split a.tns --dim 0 --parts 2 --permute 1,0", "10 -3", "ann bo cy"),
    ],
)
def test_every_command_that_writes_takes_maps(command, first, second):
    run_command(f"{command} --labels 0=rows --labels=1=columns -o out{{index}}.mtx --maps m/n -q")
    assert lines("m/n/dimension_0.labels") == first.split()
    assert lines("m/n/dimension_1.labels") == second.split()
    assert os.path.exists("m/n/dimension_0.map") == command.startswith("compact")


def test_each_part_may_have_its_own_maps():
    run_command("split a.tns --labels 0=rows --dim 0 --parts 2 -o {index}.mtx --maps m{index} -q")
    assert [lines(f"m{at}/dimension_0.labels") for at in (0, 1)] == [["ann", "bo"], ["cy"]]


@pytest.mark.parametrize("labels", [np.arange(-5, 70_000) ** 3, [f"é{n}" for n in range(70_000)]])
def test_many_labels_are_written_and_read_back(labels):
    written = vector(labels).write("v.tns", maps="m")
    assert written.label_files == ("m/dimension_0.labels",)
    assert lines(written.label_files[0]) == list(map(str, labels))
    assert np.array_equal(
        sparsel.read("v.tns", labels={0: "m/dimension_0.labels"}).labels(0), labels
    )


@pytest.mark.parametrize("label", ["a\nb", "a\r", "", "a\0", "\ufeffa", "BZh91AY&SY"])
def test_a_label_that_would_not_read_back_leaves_nothing(label):
    before = sorted(os.listdir())
    with pytest.raises(DataError, match="cannot hold the label of coordinate 0"):
        vector([label, "z"]).write("v.tns", maps="m")
    assert sorted(os.listdir()) == before


def test_a_failed_result_leaves_the_old_maps():
    vector(["old"]).write("v.tns", maps="m")
    matrix = sparsel.from_dense(np.triu(np.ones((2, 2)))).with_labels(0, ["a", "b"])
    with pytest.raises(DataError, match="symmetric"):
        matrix.write("v.mtx", symmetry="symmetric", maps="m")
    assert (os.listdir("m"), lines("m/dimension_0.labels")) == (["dimension_0.labels"], ["old"])


def test_surprises_are_warned_of(capfd):
    with pytest.warns(SparselWarning, match="spell integers"):
        vector(["1", "2"]).write("v.tns", maps="m")
    with pytest.warns(SparselWarning, match="older than the result"):
        sparsel.read("a.tns").write("v.tns", maps="m")
    run_command("convert a.tns -o b.tns --maps none -q")
    assert "no labels" in capfd.readouterr().err
    assert not os.path.exists("none")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("convert a.tns --maps m", "needs an output"),
        ("convert a.tns b.tns -o {stem}.spl --maps m", "collide"),
        ("convert a.tns -o out --to raw --maps out/m", "within the output"),
        ("concat a.tns a.tns --dim 0 -o b.spl --maps {stem}", "none of them"),
    ],
)
def test_bad_uses_of_maps(line, words):
    with pytest.raises(UsageError, match=words):
        run_command(line)


def test_a_batch_waits_for_the_labels_that_it_reads(cli):
    Path("jobs").write_text(
        "convert a.tns --labels 0=rows -o b.mtx --maps m\n"
        "convert a.tns --labels 0=m/dimension_0.labels -o c.mtx --maps n\n"
    )
    cli("batch", "jobs", "--jobs", 2)
    assert lines("n/dimension_0.labels") == ["ann", "bo", "cy"]
