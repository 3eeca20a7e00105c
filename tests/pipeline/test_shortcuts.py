"""A shortcut runs however its job is spelled, and gives what the general path gives."""

import warnings
from pathlib import Path

import numpy as np
import pytest

import sparsel
from support import arrays_of, run_command, shortcuts_taken, tiny_chunks

MATRIX = np.arange(48.0).reshape(6, 8) % 5 * (np.arange(8) % 3 > 0)
COMMANDS = [
    ("transposing", "convert {0} -e csc"),
    ("transposing", "convert {0} --permute 1,0 -e csr"),
    ("blocking", "convert {0} -e bsr:2x2"),
    ("copying", "concat {0} {0} --dim 0"),
    ("splicing", "concat {0} {0} {0} --dim 1 -e csr"),
]
CALLS = [
    ("transposing", lambda t, **options: t.convert("csc", **options)),
    ("transposing", lambda t, **options: t.permute((1, 0), "csr", **options)),
    ("transposing", lambda t, **options: sparsel.read("a.spl", "csc", **options)),
    ("blocking", lambda t, **options: t.convert("bsr:2x2", **options)),
    ("blocking", lambda t, **options: sparsel.scan("a.spl").build("bsr:2x2", **options)),
    ("copying", lambda t, **options: sparsel.concat([t, t], 0, **options)),
    ("splicing", lambda t, **options: sparsel.concat([t, t], 1, "csr", **options)),
]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def both_ways(action):
    """The shortcuts that ran, once the result, warnings and error are seen to be the same."""
    outcomes = []
    for fast_paths in (False, True):
        with (
            tiny_chunks(fast_paths=fast_paths, size=16),
            shortcuts_taken() as taken,
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always")
            try:
                result = action()
            except sparsel.SparselError as error:
                result = type(error), str(error), error.hint
        assert fast_paths or not taken
        outcomes.append((result, [str(each.message) for each in caught]))
    assert outcomes[0] == outcomes[1]
    return taken


@pytest.mark.parametrize(("name", "command"), COMMANDS)
@pytest.mark.parametrize(
    ("source", "options", "output"),
    [
        *((source, "", "b.spl") for source in ("a.spl", "a.raw", "a.npz", "a.h5", "a.bsp.npz")),
        ("a.spl", "--dtype f64", "b.npz"),
        ("a.npz", "--dtype f32", "b.json"),
        ("a.raw", "--dtype i16 --pos-width 8 --crd-width 64", "b.spl"),
        ("a.h5", "--crd-width 16", "b.mlir"),
    ],
)
def test_commands(name, command, source, options, output, capfd):
    sparsel.from_dense(MATRIX, "csr").write(source)

    def run():
        assert run_command(f"{command.format(source)} {options} -o {output} --quiet") == 0
        return Path(output).read_bytes(), capfd.readouterr()

    assert both_ways(run) == [name]


@pytest.mark.parametrize(("name", "call"), CALLS)
@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": "f64"}, {"dtype": "c64"}, {"pos_width": 64, "crd_width": 8}, {"pad": True}],
    ids=str,
)
def test_calls(name, call, options):
    tensor = sparsel.from_dense(MATRIX, "csr")
    tensor.write("a.spl")
    assert both_ways(lambda: arrays_of(call(tensor, **options))) == [name]


@pytest.mark.parametrize("call", [call for _, call in CALLS])
@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (MATRIX + 0.5, {"dtype": "i32"}),
        (MATRIX * 1e300, {"dtype": "f32"}),
        (MATRIX * 1j, {"dtype": "f64"}),
        (MATRIX.astype("i8") * (2**53 + 1), {"dtype": "f64"}),
        (np.ones((40, 40)), {"pos_width": 8}),
        (np.eye(600), {"crd_width": 8}),
        (MATRIX[:5], {}),
        (MATRIX, {"dtype": "pattern"}),
        (MATRIX * 1j, {"duplicates": "min"}),
        (MATRIX, {"duplicates": "keep"}),
    ],
)
def test_errors_and_warnings_are_those_of_the_general_path(call, matrix, options):
    tensor = sparsel.from_dense(matrix, "csr")
    tensor.write("a.spl")
    both_ways(lambda: arrays_of(call(tensor, **options)))


@pytest.mark.parametrize("source", ["csr", "csc"])
@pytest.mark.parametrize(
    "encoding",
    [
        *("ell", "ell:9", "ell:1,0", "sell:1", "sell:4", "sell:4:1,0", "bell:2", "bell:2:1,0"),
        "(i, j) -> (i : dense, j : padded)",
        "(i, j) -> (i // 6 : dense, i % 6 : dense, j // 4 : padded[3](shared), j % 4 : dense)",
    ],
)
@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ({}, {}),
        ({"crd_width": 8, "pos_width": 64}, {"crd_width": 16, "dtype": "c128"}),
        ({"dtype": "pattern"}, {"crd_width": 8, "pos_width": 8}),
    ],
)
def test_rows_are_padded_without_a_sort(source, encoding, stored, asked):
    matrix = sparsel.from_dense(MATRIX, source, **stored)
    assert both_ways(lambda: arrays_of(matrix.convert(encoding, **asked))) == ["padding"]


@pytest.mark.parametrize(("pad", "taken"), [(True, ["padding"]), (False, [])])
def test_the_shape_grows_to_whole_padded_blocks_only_if_asked(pad, taken):
    matrix = sparsel.from_dense(MATRIX, "csr")
    assert both_ways(lambda: arrays_of(matrix.convert("bell:5", pad=pad))) == taken
