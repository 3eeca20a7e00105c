"""The layout view."""

import os
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel.api.level_tree import level_tree
from sparsel_cli import terminal
from sparsel_cli.views.canvas import display
from sparsel_cli.views.layout import layout_view
from support import SAMPLES, dense_arrays, encodings


def shown(tensor):
    with pytest.MonkeyPatch.context() as patch, terminal.captured() as capture:
        patch.setenv("COLUMNS", "80")
        display(layout_view(tensor))
    return capture.out.getvalue().decode()


@given(st.data())
def test_any_layout_fits_80_columns_and_its_encoding_can_be_pasted(data):
    dense = data.draw(dense_arrays())
    tensor = sparsel.from_dense(dense, encoding=data.draw(encodings(dense.shape)))
    text = shown(tensor)
    assert max(map(len, text.splitlines())) <= 80
    attribute = re.search(r"#sparse_tensor.*?}>", text, re.DOTALL)[0]
    assert sparsel.Encoding.parse(attribute) == tensor.encoding


@given(st.data())
def test_the_tree_has_a_path_to_every_value_in_order(data):
    dense = data.draw(dense_arrays().filter(np.ndim))
    tensor = sparsel.from_dense(dense, encoding=data.draw(encodings(dense.shape)))
    nodes = level_tree(tensor, 10**6)
    for count in tensor.layout.nodes:
        positions = [node.position for node in nodes]
        if tensor.encoding.padded_depth is None:
            assert positions == list(range(count))
        else:  # Slots may be interleaved, and padding leads nowhere.
            assert len(set(positions) & set(range(count))) == len(positions)
        nodes = [child for node in nodes for child in node.children]


def test_the_tree_shows_empty_rows(cli):
    assert (
        """\
d0     d1   value
0 ──┬─ 0  = 1.5
    ├─ 1  = 2
    └─ 4  = 3
1 ──── 1  = 4
2      (empty)
3 ──┬─ 2  = 5
    ├─ 3  = 7.25
    └─ 4  = -6
"""
        in cli("show", SAMPLES / "matrix.mtx", "-e", "csr").stdout
    )


def test_long_arrays_keep_their_ends():
    text = shown(sparsel.from_dense(np.arange(1, 100_001), encoding="s"))
    assert re.search(r"coordinates \[100,000\]  0 1 2 .* \.\.\. .*99998 99999\n", text)
    assert "1,200,008 bytes" in text
    assert "Each path" not in text


def test_fill_is_counted():
    text = shown(sparsel.read(SAMPLES / "matrix.mtx", "dense"))
    assert "17 zeros, 70.8% of the entries" in text
    assert text.count("(fill)") == 17


@pytest.mark.parametrize("dtype", ["pattern", "bool", "bf16", "f16", "u64", "c64"])
def test_every_kind_of_value_is_shown(dtype):
    text = shown(sparsel.from_dense(np.eye(2), encoding="csr").convert(dtype=dtype))
    assert len(re.findall(r"= (1|True|1\+0j)$", text, re.MULTILINE)) == 2


@pytest.mark.parametrize("command", ["show", "info", "spy", "advise"])
def test_an_ascii_terminal_gets_ascii(cli, command):
    done = cli(command, SAMPLES / "visits.tns", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.stdout.isascii()
    assert "?" not in done.stdout and "\\u" not in done.stdout
