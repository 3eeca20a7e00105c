"""Each command, through the installed program, against NumPy."""

import gzip
import json
import os
import re
import shlex
import shutil

import numpy as np
import pytest
import scipy.io

import sparsel
from support import SAMPLES, decode

MATRIX, VISITS = SAMPLES / "matrix.mtx", SAMPLES / "visits.tns"
SUMMARY = {"shape", "dtype", "entries", "bytes", "level_sizes", "encoding"}
WRITTEN = SUMMARY | {"written_entries", "written_dtype"}


@pytest.fixture(scope="module")
def visits():
    rows, dense = np.loadtxt(VISITS), np.zeros((3, 4, 5))
    dense[tuple(rows[:, :3].astype(int).T - 1)] = rows[:, 3]
    return dense


@pytest.fixture(scope="module")
def matrix():
    return scipy.io.mmread(MATRIX).toarray()


def stored(path):
    return decode(sparsel.read(path))


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_convert_applies_every_result_option(cli, tmp_path, visits):
    options = "-e dss:2,0,1 --permute 1,2,0 --dtype i16 --pos-width 8 --crd-width 16"
    done = cli("convert", VISITS, *options.split(), "-o", "out.spl")
    assert done.stdout == ""
    assert done.stderr.startswith("wrote out.spl: 4x5x3, i16, dss:2,0,1, 9 entries")
    tensor = sparsel.read(tmp_path / "out.spl")
    assert (tensor.encoding.pos_width, tensor.encoding.crd_width) == (8, 16)
    np.testing.assert_array_equal(decode(tensor), visits.transpose(1, 2, 0))


def test_convert_applies_every_reading_option(cli):
    options = "--from tns --index-base 0 --input-shape 3x3 --duplicates last --zeros drop --pad"
    done = cli(
        "convert", "-", *options.split(), "-e", "bsr:2x2", "--json", input="0 1 5\n0 1 7\n2 2 0\n"
    )
    shown = json.loads(done.stdout)
    assert (shown["shape"], shown["values"]) == ([4, 4], [0, 7, 0, 0])
    assert set(shown) == SUMMARY | {"positions", "coordinates", "values"}


def test_quiet_keeps_warnings_and_nothing_else(cli):
    done = cli("convert", "-", "-q", "-o", "out.mtx", input="1 1 5\n1 1 7\n")
    assert re.fullmatch(r"warning: .*duplicate.*\n", done.stderr)


def test_symmetry_writes_one_triangle(cli, tmp_path):
    cli("convert", SAMPLES / "banded.mtx", "--symmetry", "symmetric", "-o", "out.mtx")
    assert scipy.io.mminfo(tmp_path / "out.mtx")[2:] == (9, "coordinate", "integer", "symmetric")


def test_a_pipe_carries_compressed_input_and_only_data_out(cli, tmp_path, matrix):
    done = cli(
        "convert", "-", "-e", "csc", "-o", "-", input=gzip.compress(MATRIX.read_bytes()), text=False
    )
    (tmp_path / "piped.mtx").write_bytes(done.stdout)
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "piped.mtx").toarray(), matrix)


def test_many_inputs_go_on_after_a_failure_and_resume(cli, tmp_path, matrix):
    (tmp_path / "a.v1.MTX.gz").write_bytes(gzip.compress(MATRIX.read_bytes()))
    arguments = ["convert", VISITS, "a.v1.MTX.gz", "-o", "new/{stem}.spl", "--json"]
    done = cli(*arguments, "-e", "csr", status=1)
    assert done.stderr.startswith(f"error: {VISITS}: ")
    failure, summary = json_lines(done)
    assert failure["path"] == str(VISITS)
    assert set(summary) == WRITTEN | {"path", "output"}
    assert (summary["path"], summary["output"]) == ("a.v1.MTX.gz", "new/a.v1.spl")

    resumed = json_lines(cli(*arguments, "--skip-existing"))
    assert [each.get("skipped") for each in resumed] == [None, True]
    assert sparsel.read(tmp_path / "new/a.v1.spl").encoding.name == "csr"
    np.testing.assert_array_equal(stored(tmp_path / "new/a.v1.spl"), matrix)


def test_many_inputs_are_shown_one_per_line(cli):
    shown = json_lines(cli("convert", MATRIX, VISITS, "--json"))
    assert [(each["path"], len(each["values"])) for each in shown] == [
        (str(MATRIX), 7),
        (str(VISITS), 9),
    ]


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        (["b.mtx", "a.mtx", "a.mtx.gz"], "new/{stem}.spl", "collide"),
        (["a.mtx", "b.mtx"], "out.spl", "{stem}"),
        (["a.mtx", "aa.mtx"], "a{stem}.mtx", "overwrite the input aa.mtx"),
    ],
)
def test_collisions_are_refused_before_starting(cli, tmp_path, inputs, output, message):
    for name in inputs:
        shutil.copy(MATRIX, tmp_path / name)
    assert message in cli("convert", *inputs, "-o", output, status=2).stderr
    assert {path.name for path in tmp_path.iterdir()} == set(inputs)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("reshape --shape -1,6", lambda a: a.reshape(-1, 6)),
        ("reshape --shape 10,2,3 --order F", lambda a: a.reshape((10, 2, 3), order="F")),
        ("reshape --unfold -1 --permute 1,0", lambda a: np.moveaxis(a, 2, 0).reshape(5, -1).T),
        ("slice -2:,::2", lambda a: a[-2:, ::2]),
        ("slice -1", lambda a: a[-1]),
        ("slice ::-1,...,1", lambda a: a[::-1, ..., 1]),
        ("slice 2,3,4", lambda a: a[2, 3, 4]),
    ],
)
def test_reshape_and_slice(cli, tmp_path, visits, command, expected):
    name, *arguments = command.split()
    cli(name, VISITS, *arguments, "-o", "out.spl")
    np.testing.assert_array_equal(stored(tmp_path / "out.spl"), expected(visits), strict=True)


def test_concat_mixes_formats(cli, tmp_path, matrix):
    np.save(tmp_path / "ones.npy", np.ones((4, 2), np.int8))
    cli("concat", MATRIX, "ones.npy", "-", "--dim", "-1", "-o", "out.spl", input=MATRIX.read_text())
    expected = np.hstack([matrix, np.ones((4, 2)), matrix])
    np.testing.assert_array_equal(stored(tmp_path / "out.spl"), expected)


def test_split(cli, tmp_path, visits):
    parts = json_lines(
        cli("split", VISITS, "--dim", 2, "--parts", 3, "-o", "p/{index:02}.spl", "--json")
    )
    assert [part["path"] for part in parts] == ["p/00.spl", "p/01.spl", "p/02.spl"]
    for part, expected in zip(parts, np.array_split(visits, 3, axis=2), strict=True):
        assert set(part) == WRITTEN | {"path", "start", "stop"}
        np.testing.assert_array_equal(stored(tmp_path / part["path"]), expected)
    parts = json_lines(
        cli("split", VISITS, "--dim", 0, "--max-entries", 6, "-o", "{index}.spl", "--json")
    )
    assert [part["entries"] for part in parts] == [6, 3]


def test_compact(cli, tmp_path, matrix):
    summary = json.loads(cli("compact", MATRIX, "-o", "out.spl", "--maps", "maps", "--json").stdout)
    assert set(summary) == WRITTEN
    used = [np.flatnonzero(matrix.any(axis=axis)) for axis in (1, 0)]
    np.testing.assert_array_equal(stored(tmp_path / "out.spl"), matrix[np.ix_(*used)])
    for at, expected in enumerate(used):
        np.testing.assert_array_equal(
            np.loadtxt(tmp_path / f"maps/dimension_{at}.map"), expected + 1
        )


def test_show_prints_what_mlir_does(cli, shared):
    text = (shared / "golden/mlir_samples.md").read_text()
    samples = re.findall(r"`(#sparse_tensor.*?)`\n\n```\n(---- Sparse.*?)```", text, re.DOTALL)
    assert len(samples) == 5
    for encoding, expected in samples:
        field, values = ("real", ["1", "2.5", "3", "-4"])
        if "( ( " in expected:
            field, values = "complex", ["1 2", "2.5 0", "0 3", "-4 -1"]
        source = f"%%MatrixMarket matrix coordinate {field} general\n4 4 4\n"
        source += "1 1 {}\n1 2 {}\n3 4 {}\n4 1 {}\n".format(*values)
        assert cli("show", "-", "-e", encoding, "--style", "mlir", input=source).stdout == expected


def test_info(cli, visits):
    report, other = json_lines(cli("info", VISITS, MATRIX, "--json"))
    assert (
        set(report)
        == set(other)
        == {
            *("path", "format", "compression", "encoding", "rank", "shape", "dtype", "entries"),
            *("density", "min", "max", "zeros", "nans", "infinities", "duplicates", "sorted_by"),
            *("symmetry", "dimensions"),
        }
    )
    assert report["density"] == np.count_nonzero(visits) / visits.size
    table = cli("info", VISITS).stdout
    for at, found in enumerate(report["dimensions"]):
        counts = np.count_nonzero(np.moveaxis(visits, at, 0), axis=(1, 2))
        expected = [len(counts), 0, counts.min(), np.median(counts), counts.max()]
        assert list(found) == ["size", "empty", "least", "median", "greatest", "histogram"]
        assert list(found.values())[:5] == expected
        assert re.search(" +".join([f"d{at}", *(f"{count:g}" for count in expected)]), table)


def test_info_of_several_is_one_table_without_those_that_fail(cli):
    done = cli(
        "info", MATRIX, "missing.mtx", VISITS, status=1, env={**os.environ, "COLUMNS": "999"}
    )
    assert [line.split()[-9:-4] for line in done.stdout.splitlines()[1:]] == [
        ["mtx", "4x6", "7", "0", "29.2%"],
        ["tns", "3x4x5", "9", "0", "15%"],
    ]
    assert "missing.mtx" in done.stderr


def test_info_header_reads_no_entries(cli, tmp_path):
    (tmp_path / "a.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n7 8 1\nrubbish\n"
    )
    report = json.loads(cli("info", "a.mtx", "--header", "--json").stdout)
    assert set(report) == {
        *("path", "format", "rank", "shape", "entries", "dtype", "symmetry", "encoding"),
        *("comments", "compression"),
    }
    assert report["shape"] == [7, 8]
    assert "7x8" in cli("info", "a.mtx", "--header").stdout
    assert "rank 3" in cli("info", "a.mtx", VISITS, "--header").stdout


def test_check(cli, tmp_path):
    (tmp_path / "bad.tns").write_text("1 1 1\n0 1 1\n2 2 x\n")
    (tmp_path / "twice.tns").write_text("1 1 1\n1 1 2\n")
    listed = cli("check", "bad.tns", "twice.tns", status=1).stdout
    assert re.findall(r"^error: bad.tns:(\d+)", listed, re.MULTILINE) == ["2", "3"]
    assert "twice.tns: ok" in cli("check", "twice.tns").stdout
    twice, good = json_lines(cli("check", "twice.tns", MATRIX, "--strict", "--json", status=1))
    assert (twice["ok"], good["ok"]) == (False, True)
    assert set(twice) == {"path", "ok", "errors", "warnings", "layout"}
    assert set(twice["warnings"][0]) == {"line", "column", "message", "hint"}
    assert "(1, 0:4)" in cli("check", SAMPLES / "banded.mtx", "-e", "2:4", "--pad", status=1).stdout


def test_diff(cli, tmp_path, matrix):
    changed = matrix.copy()
    changed[2, 5], changed[3, 3] = 0.125, 7.75
    np.save(tmp_path / "same.npy", matrix)
    np.save(tmp_path / "changed.npy", changed)
    assert cli("diff", MATRIX, "same.npy").stdout == "same\n"
    assert "largest gap: 0.5 at (3, 3)" in cli("diff", MATRIX, "changed.npy", status=1).stdout
    report = json.loads(
        cli("diff", MATRIX, "changed.npy", "--rtol", 0.1, "--json", status=1).stdout
    )
    assert set(report) == {"same", "shapes", "differences", "first", "largest"}
    assert report["first"] == [{"coordinates": [2, 5], "a": 0, "b": 0.125}]
    assert cli("diff", MATRIX, "changed.npy", "--atol", 0.5, "--quiet").stdout == ""
    assert "4x6 and 3x4x5" in cli("diff", MATRIX, VISITS, status=1).stdout
    cli("diff", MATRIX, "missing.mtx", status=2)


def test_diff_applies_the_rule_for_duplicates(cli, tmp_path):
    (tmp_path / "last.tns").write_text("1 1 2\n")
    cli("diff", "-", "last.tns", "--duplicates", "last", input="1 1 1\n1 1 2\n")


def test_every_row_of_advise_can_be_pasted(cli, tmp_path):
    banded = SAMPLES / "banded.mtx"
    report = json.loads(cli("advise", banded, "--json").stdout)
    assert set(report) == {"candidates", "exhaustive", "zeros", "packed"}
    assert set(report["candidates"][0]) == {
        "encoding",
        "name",
        "bytes",
        "padded",
        "entries",
        "fill",
        "padding",
    }
    table = cli("advise", banded, "--all").stdout
    assert max(map(len, table.splitlines())) <= 80
    rows = re.findall(r" (-e .*)", table.replace("\\\n", ""))
    jobs = "".join(f"show {shlex.quote(str(banded))} {row} --json\n" for row in rows)
    shown = json_lines(cli("batch", "-", input=jobs))
    listed = report["candidates"] + report["packed"][:1]
    assert [each["bytes"] for each in shown] == [each["bytes"] for each in listed]


def test_spy(cli, visits, matrix):
    (view,) = json.loads(cli("spy", VISITS, "--dims", "2,0", "--json").stdout)["views"]
    assert set(view) == {"dimensions", "shape", "steps", "counts"}
    np.testing.assert_array_equal(view["counts"], np.count_nonzero(visits, axis=1).T)
    rows = re.findall("│(.*)│", cli("spy", MATRIX).stdout)
    np.testing.assert_array_equal([[cell != " " for cell in row[::2]] for row in rows], matrix != 0)


def test_spy_pictures(cli, tmp_path):
    cli("spy", VISITS, "-o", "visits.png")
    assert (tmp_path / "visits.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in cli("spy", MATRIX, "--to", "svg", "-o", "-").stdout
