"""Files as spreadsheets, NetworkX, solvers and Fortran write them, however they arrive."""

import gzip
from contextlib import nullcontext

import numpy as np
import pytest

import sparsel
from sparsel.model.errors import CastError
from sparsel.runtime.settings import Tuning, overridden
from support import decode, tiny_chunks
from test_reading import BANNER, DIALECTS, ENTRIES, MATRIX, boeing

WAYS = (
    (bytes, nullcontext),
    (gzip.compress, nullcontext),
    (bytes, tiny_chunks),
    (gzip.compress, lambda: tiny_chunks(fast_paths=False)),
    (bytes, lambda: overridden(tuning=Tuning(vectors=False))),
)


def outcome(folder, name, text, **options):
    """The dense matrix and its warnings, or the line and the error. Every way must agree."""
    path, outcomes = folder / name, []
    if name.endswith("edges"):
        options["format"] = "edges"
    for pack, tuning in WAYS:
        path.write_bytes(pack(text.encode()))
        warned = []
        try:
            with tuning(), sparsel.resources(on_warning=warned.append):
                dense = decode(sparsel.read(path, **options)).tolist()
            assert all(warning.path == str(path) for warning in warned)
            outcomes.append((dense, " ".join(warning.message for warning in warned)))
        except sparsel.DataError as error:
            outcomes.append((error.line, f"{error.message} ({error.hint})"))
    assert outcomes == outcomes[:1] * len(WAYS)
    return outcomes[0]


GRAPH = [[0, 2], [-0.5, 0]]
SYSTEM = f"2 3 3\n{ENTRIES}"
SKEW = "%%MatrixMarket matrix array real skew-symmetric\n"
# The name, the text, and the matrix with its warning, or the line with its error.
CASES = {
    "comment about errors.tns": (f"#N/A cells were removed\n{ENTRIES}#TODO!\n", MATRIX, ""),
    "double tabs.tns": (ENTRIES.replace(" ", "\t\t"), MATRIX, ""),
    "aligned by tabs.tns": ("\t1\t1\t1.5\n2\t2\t-2\n\t2\t3\t0.25\t# x\n", MATRIX, ""),
    "empty column.tns": ("1\t\t1\t1.5\n2\t\t2\t-2\n2\t\t3\t.25\n", MATRIX, "empty cell"),
    "quotes.tns": ('"1","1","1.5"\n2,2,"-2"\n"2",3,.25\n', MATRIX, ""),
    "shifted by the last cell.tns": ("1\t1\t2\t\n2\t\t3\t2.5\n", 2, "empty"),
    "shifted late.tns": ("\t1\t1\t2\n" * 300 + "2\t\t3\t2.5\n", 301, "empty"),
    "empty in the first line.tns": ("2\t\t3\t2.5\n1\t1\t2\t1.5\n", 1, "empty"),
    "empty before an exponent.tns": (";2;1e-5\n1;1;2\n", 1, "empty"),
    "shifted.edges": ("0\t\t5\n1\t2\t\n", 2, "empty"),
    "no weights.edges": ("0,1,\n", [[0, 1], [0, 0]], "no weights"),
    "more keys.edges": (
        "0 1 {'weight': 2}\n1 0 {'a': \"#, 'weight': 9}\", 'b': {'weight': 7}, 'weight': -.5}\n",
        GRAPH,
        "left out",
    ),
    "commas.edges": ("0,1,{\"weight\": np.int64(2)}\r\n1,0,{u'weight': '-.5'} # x\n", GRAPH, ""),
    "other keys.edges": ("0 1 {'color': 'red'}\n", [[0, 1], [0, 0]], "left out"),
    "late weight.edges": ("0 1 {}\n1 0 {'weight': 2}\n", 2, "the first has none"),
    "no number.edges": ("0 1 {'weight': None}\n", 1, "'None' is not a number"),
    "cut dictionary.edges": ("0 1 {'weight': 2}\n1 0 {'weight': 2", 2, "dictionary"),
    "title.edges": ("FromNodeId\tTo Node\tWeight\n0\t1\t2\n1\t0\t-.5\n", GRAPH, ""),
    "quoted title.edges": ('"src";"dst";"w"\n0;1;2\n1;0;-.5\n', GRAPH, ""),
    "title of times.edges": ("u,v,timestamp\n0,1,2\n1,0,-.5\n", GRAPH, "times"),
    "reversed title.edges": ("target,source\n0,1\n", 1, "in that order"),
    "unknown title.edges": ("alice bob\n0 1\n", 1, "whole numbers"),
    "numbered rows.edges": ("id,source,target\n0,4,2\n", 1, "row numbers"),
    "unnamed column.edges": (";source;target\n0;4;2\n", 1, "no name"),
    "unnamed columns.edges": (",0,1\n0,4,2\n", 1, "no name"),
    "row names.edges": ('"from" "to"\n"1" 4 2\n', 1, "row numbers"),
    "counts before weights.edges": ("2 2\n0 1 2\n1 0 3\n", 2, "header of counts"),
    "milliseconds.edges": ("0 0 1262304011000\n", [[1262304011000]], "times"),
    "base0.mtx": (f"{BANNER}%%AMGX base0\n2 2 1\n1 1 5\n", [[0, 0], [0, 5]], ""),
    "rhs without a length.mtx": (f"{BANNER}%%AMGX rhs\n{SYSTEM}1\n2\n", MATRIX, "right-hand"),
    "whole system.mtx": (
        f"{BANNER}%%NVAMG 1 1 diagonal rhs solution\n2 2 1\n% x\n1 2 3\n\n7\n8\n" + "2\n1\n1\n" * 2,
        [[7, 3], [0, 8]],
        "solution are left out",
    ),
    "blocks.mtx": (f"{BANNER}%%AMGX 2 2 diagonal\n2 2 0\n1 2 3 4\n", [[1, 2], [3, 4]], ""),
    "short diagonal.mtx": (f"{BANNER}%%AMGX diagonal\n2 2 1\n1 2 3\n7\n", 2, "diagonal"),
    "bad diagonal.mtx": (f"{BANNER}%%AMGX diagonal\n2 2 1\n1 2 3\n7\nx\n", 6, "'x'"),
    "entry among rhs.mtx": (f"{BANNER}%%AMGX rhs\n2 3 2\n{ENTRIES}1\n2\n", 6, "too low"),
    "lis alone.mtx": (f"{BANNER}2 3 3 0 0\n{ENTRIES}", MATRIX, ""),
    "lis solution.mtx": (f"{BANNER}2 3 3 1 1\n{ENTRIES}" + "1 1\n2 1\n" * 2, MATRIX, "solution"),
    "lis vector.mtx": (BANNER.replace("matrix", "vector") + "2\n1 4\n2 5\n", [4, 5], ""),
    "rank four.mtx": (f"{BANNER}1 1 1 1 1\n1 1 1 1 5\n", [[[[5]]]], ""),
    "whole skew array.mtx": (f"{SKEW}2 2\n0\n1\n-1\n0\n", 2, "symmetry to general"),
    "no size line.mtx": (f"{BANNER}{ENTRIES}", 2, "size line is missing"),
    "ragged rows.tns": ("matrix\n2\n2 2\n1 2\n3\n4\n", 5, "a whole row"),
    "stars.tns": ("1 1 *****\n", 1, "Fortran"),
    "skipped columns.rua": (boeing(format="(3(1X,F4.2))", values="  150 -200   25\n"), MATRIX, ""),
    "later lines.rua": (boeing(format="(1X,2(F4.2))", values="  150-200\n  25\n"), MATRIX, ""),
    "stale values.rua": (boeing(format="(2F4.2)", values=" 150-200\n  25-200\n"), MATRIX, ""),
    "blanks.rua": (
        boeing(format="(3F6.1)", values="1.E+ 1      -  2.0\n"),
        [[10, 0, 0], [0, 0, -2]],
        "",
    ),
    "wider than declared.rua": (boeing(format="(1F4.1)", values=" 1.5E1 x\n1\n1\n"), 7, "E1"),
    "surplus values.rua": (boeing() + "  1.00E+00\n", 8, "more text"),
}


@pytest.mark.parametrize("name", CASES)
def test_each_is_read_right_or_refused_with_its_cause(tmp_path, name):
    text, expected, words = CASES[name]
    found, message = outcome(tmp_path, name, text)
    assert found == expected
    assert words in message if words else not message


def test_a_second_matrix_is_noticed_after_right_hand_sides(tmp_path):
    lines = boeing().splitlines(keepends=True)
    lines[1] = lines[1].replace("\n", f"{1:14}\n")
    text = "".join([*lines[:4], "F 1\n", *lines[4:], "  1.00E+00  1.00E+00\n"])
    found, warning = outcome(tmp_path, "a.rua", text)
    assert found == MATRIX and "right-hand" in warning
    assert outcome(tmp_path, "a.rua", text * 2)[0] == 10


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("dialect", ["mtx", "tns", "tns-mlir", "sptensor", "edges"])
def test_a_broken_cell_is_blamed_in_every_column(tmp_path, dialect, separator):
    lines = DIALECTS.get(dialect, ENTRIES).splitlines()
    errors = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#WERT!"]
    for column in range(3):
        for at, cell in ((-3, errors[column]), (-1, errors[3 + column]), (-1, "")):
            if not cell and separator == " ":
                continue
            rows = [line.split() for line in lines]
            rows[at][column] = cell
            text = "".join(separator.join(row) + "\n" for row in rows)
            line, message = outcome(tmp_path, f"a.{dialect}", text, format=dialect)
            assert line == len(lines) + at + 1
            assert (cell or "empty") in message


def test_numbers_as_fortran_and_windows_print_them(tmp_path):
    spellings = {"0.15-100": 0.15e-100, "-.5+101": -0.5e101, "1.5Q+01": 15, "1.#INF": np.inf}
    spellings |= {"-1.#INF00e+000": -np.inf}
    spellings |= dict.fromkeys(["-1.#IND00", "1.#QNAN", "-nan(ind)", "NaNQ"], np.nan)
    path = tmp_path / "a.tns"
    path.write_text("".join(f"{at} {text}\n" for at, text in enumerate(spellings, 1)))
    assert np.array_equal(sparsel.read(path).values, list(spellings.values()), equal_nan=True)
    for text in ("1-100", "1.5-2", "1.#J", "1q2"):
        assert "not a number" in outcome(tmp_path, "a.tns", f"1 1 {text}\n")[1]


@pytest.mark.parametrize("dialect", ["mtx", "mtx-array", "tns-mlir", "sptensor", "ttb-dense"])
def test_a_stream_is_not_read_far_past_its_count(tmp_path, dialect):
    text, path = DIALECTS[dialect], tmp_path / "a.tns.gz"
    surplus = gzip.compress(text.splitlines(keepends=True)[-1].encode() * 2**17, 1)
    path.write_bytes(gzip.compress(text.encode()) + surplus * 200)
    progress = []
    with (
        sparsel.resources(threads=1, on_progress=progress.append),
        pytest.raises(sparsel.DataError, match="declared but more than"),
    ):
        sparsel.read(path)
    assert all(step.done < 2**22 for step in progress)


@pytest.mark.parametrize(
    ("text", "dtype", "is_cast"),
    [
        ("1 1 1.5\n", "i32", True),
        ("1 1 300\n", "u8", True),
        ("1 1 (1,2)\n", "f64", True),
        ("1 1 1e999\n", "f32", False),
        ("1 1 x\n", "f32", False),
        (BANNER.replace("real", "integer") + "1 1 1\n1 1 1.5\n", "i8", False),
        (boeing().replace("E+00", "E+99"), "f32", True),
        (boeing().replace("E+00", "+999"), "f32", False),
    ],
)
def test_a_value_that_only_the_dtype_refuses_is_a_cast_error(tmp_path, text, dtype, is_cast):
    (tmp_path / "a.tns").write_text(text)
    with pytest.raises(sparsel.DataError) as caught:
        sparsel.read(tmp_path / "a.tns", dtype=dtype)
    assert isinstance(caught.value, CastError) == is_cast
