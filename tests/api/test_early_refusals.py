"""What options, paths and headers settle is refused before the bad line that ends each input."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import sparsel
from sparsel.formats.registry import FORMATS
from support import run_command

WRITABLE = [each for each in FORMATS.values() if each.writes]
WRITERS = [
    "convert {0} -o out",
    "slice {0} 0:2 -o out",
    "compact {0} -o out",
    "concat {0} {0} --dim 0 -o out",
    "concat {0} {0} {0} --dim 0 -o out",
    "split {0} --dim 0 --parts 2 -o out{{index}}",
]


def text(*shape, last="oops"):
    ones, sizes = "1 " * len(shape), " ".join(map(str, shape))
    kind = "matrix" if len(shape) == 2 else "tensor"
    return f"%%MatrixMarket {kind} coordinate real general\n{sizes} 2\n{ones}1\n{sizes} {last}\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shape in {"m": (4, 4), "wide": (4, 5), "cube": (4, 4, 4)}.items():
        Path(f"{name}.mtx").write_text(text(*shape))
    Path("m.tns").write_text("1 1 1\n2 2 oops\n")
    Path("full").mkdir()
    Path("full/notes").touch()


@pytest.fixture
def refusal(capfd):
    def run(line):
        before = sorted(os.listdir())
        try:
            assert run_command(line)
            message = capfd.readouterr().err
        except sparsel.SparselError as error:
            message = str(error)
        assert sorted(os.listdir()) == before
        assert "oops" not in message, line
        return message

    return run


def test_the_bad_line_is_otherwise_the_error():
    for name in ("m.mtx", "wide.mtx", "cube.mtx", "m.tns"):
        with pytest.raises(sparsel.DataError, match="oops"):
            sparsel.read(name)


@pytest.mark.parametrize("command", WRITERS)
def test_what_a_format_cannot_hold(command, refusal):
    for each in WRITABLE:
        cases = [("m.mtx", f"--dtype {dtype}") for dtype in each.lacks]
        cases += [("cube.mtx", "")] * (3 not in each.ranks)
        cases += [("m.mtx", "-e 2:4")] * bool(each.encodings)
        for source, options in cases:
            line = f"{command.format(source)} --to {each.name} {options}"
            assert f"the {each.name} format cannot hold" in refusal(line), line


@pytest.mark.parametrize("command", WRITERS)
def test_an_encoding_of_another_rank(command, refusal):
    for source in ("m.mtx", "m.tns"):
        assert "rank" in refusal(f"{command.format(source)} --to spl -e dss")


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("convert m.tns -e dcsr -o a.npz", "cannot hold"),
        ("convert m.tns --dtype f16 -o a.npz", "cannot hold"),
        ("convert m.tns --dtype c64 -o a.tns", "cannot hold"),
        ("reshape m.mtx --shape 2,2,4 -o a.smtx", "cannot hold"),
        ("reshape m.mtx --shape 3,3 -o a.spl", "shape"),
        ("convert m.mtx --permute 2,0,1 -o a.spl", "permut"),
        ("convert cube.mtx --symmetry symmetric -o a.mtx", "symmetr"),
        ("convert wide.mtx --symmetry symmetric -o a.mtx", "symmetr"),
        ("convert wide.mtx -e bsr:2x2 -o a.spl", "5"),
        ("convert m.mtx --to raw -o full", "full"),
        ("compact m.mtx -o missing/a.spl", "missing"),
        ("compact m.mtx --maps m.tns/maps -o a.spl", "maps"),
        ("slice m.mtx 0,0,0 -o a.spl", "rank"),
        ("split m.mtx --dim 2 --parts 2 -o p{index}.spl", "dimension"),
        ("split m.mtx --dim 0 --parts 2 -o m.tns/p{index}.spl", "m.tns"),
        ("concat m.mtx m.mtx --dim 2 -o a.spl", "dimension"),
        ("concat m.mtx missing.mtx --dim 0 -o a.spl", "missing"),
        ("concat m.mtx m.mtx missing.mtx --dim 0 -o a.spl", "missing"),
        ("concat m.mtx m.mtx wide.mtx --dim 0 -o a.spl", "shape"),
        ("concat m.tns m.tns cube.mtx --dim 0 -o a.spl", "rank"),
        ("diff m.mtx missing.mtx", "missing"),
        ("show m.mtx -e dss", "rank"),
    ],
)
def test_commands(line, word, refusal):
    assert word in refusal(line)


def test_every_format_in_a_hint_keeps_the_values():
    tensor = sparsel.from_dense([[0, 2.5j], [3, 0]])
    with pytest.raises(sparsel.DataError, match="complex") as caught:
        tensor.write("a.tns")
    for name in caught.value.hint.removesuffix(" can").replace(" and", ",").split(", "):
        tensor.write(name, name)
        assert not sparsel.diff(tensor, name)


_FEEDER = """
import sys
for name in sys.argv[2:]:
    with open(name, "w") as pipe:
        pipe.write("1 1 1\\n" * int(sys.argv[1]))
"""


@pytest.mark.parametrize("command", ["concat a b --dim 0 -o c.spl", "diff a b"])
def test_one_writer_may_feed_pipes_in_turn(command, cli):
    for name in "ab":
        os.mkfifo(name)
    with subprocess.Popen([sys.executable, "-c", _FEEDER, "400000", "a", "b"]) as feeder:
        try:
            cli(*command.split())
        finally:
            feeder.kill()
    if command.startswith("concat"):
        assert sparsel.read("c.spl").to_dense().tolist() == [[400_000], [400_000]]


def test_a_pipe_is_refused_by_its_header(cli):
    done = cli("convert", "-", "-e", "dss", "-o", "a.spl", input=text(4, 4), status=1)
    assert "rank" in done.stderr


def test_a_missing_file_is_refused_before_a_pipe_is_read(cli):
    line = ["concat", "-", "missing.mtx", "--dim", "0", "-o", "a.spl"]
    assert "missing.mtx" in cli(*line, input=text(4, 4), status=1).stderr
