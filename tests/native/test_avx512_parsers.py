"""The parsers for AVX-512 against Python's numbers, and against the general parser's verdicts.

Other processors read the same files by their own paths, and must count no use of these.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsel.model.dtypes import TYPES
from sparsel.native import text as kernels
from sparsel.native.buffers import Scratch

HAS_AVX512 = False
with suppress(OSError):
    HAS_AVX512 = "avx512_vbmi2" in Path("/proc/cpuinfo").read_text()


def parse(lines, layout):
    """All that came of the text, and the counts of what each parser took."""
    data, structs = "".join(lines).encode("latin-1"), []

    def new_struct(*arguments, make=kernels.new_struct, **members):
        structs.append(make(*arguments, **members))
        return structs[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "new_struct", new_struct)
        padded = memoryview(bytearray(data + b"7" * kernels.TEXT_PADDING))
        found = kernels.parse_entries(padded, len(data), layout, 5, Scratch())
    outcome = {
        "columns": [column.tolist() for column in found.batch.columns],
        "values": found.batch.values.tobytes(),
        "greatest": found.greatest,
        "lines": (found.lines, found.line_of.tolist()),
        "faults": [(line, fault.args) for line, fault in found.faults],
    }
    return outcome, structs[0]


def digits(rng, most):
    return "".join(map(str, rng.integers(0, 10, rng.integers(1, most + 1))))


@st.composite
def regular_files(draw):
    """Lines with one skeleton, their format, and the words of their indices and values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    kind = draw(st.sampled_from(["pattern", "i64", "f64", "decimals"]))
    rank = draw(st.sampled_from([0, 1, 2, 2, 3, 3, 5, 13][kind == "pattern" :]))
    gap = draw(st.sampled_from([" ", "\t", ",", "  ", "; "])) if rank < 13 else " "
    start, end = draw(st.sampled_from([("", "\n"), ("", "\r\n"), (" ", " \n")]))
    most = draw(st.integers(1, 8 if rank < 5 else 6 if rank < 13 else 2))
    letter, spare = (
        (draw(st.sampled_from(["", "a"])), draw(st.integers(0, 1))) if rank == 2 else ("", 0)
    )
    base, rows = draw(st.integers(0, 1)), []
    for _ in range(400):
        row = [str(max(int(digits(rng, most)), base)) for _ in range(rank)]
        if kind == "decimals":
            row.append(f"{digits(rng, 7)}.{digits(rng, 8)}")
        elif kind != "pattern":
            row.append(digits(rng, 8))
        rows.append(row)
    start += letter and f"{letter} "
    lines = [start + gap.join(row + [digits(rng, 12)] * spare) + end for row in rows]
    layout = kernels.LineFormat(
        (10**most - base,) * rank,
        base,
        int(kind != "pattern"),
        TYPES[kind.replace("decimals", "f64")],
        separator=gap.strip(),
        spare_fields=spare,
        lettered=bool(letter),
        letter=letter,
    )
    return lines, layout, rows


@given(regular_files())
def test_lines_with_one_skeleton_read_as_in_python(file):
    lines, layout, rows = file
    found, counts = parse(lines, layout)
    rank, name = len(layout.sizes), layout.dtype.name
    columns = [[int(row[at]) - layout.base for row in rows] for at in range(rank)]
    assert found["columns"] == columns and found["greatest"] == tuple(map(max, columns))
    if name != "pattern":
        values = [(int if name == "i64" else float)(row[-1]) for row in rows]
        assert found["values"] == np.array(values, layout.dtype.carrier).tobytes()
    assert found["lines"] == (400, list(range(400))) and not found["faults"]
    assert counts.skeleton_lines > 300 if HAS_AVX512 else counts.skeleton_lines == 0
    assert parse(lines, layout._replace(no_avx512=True))[1].skeleton_lines == 0


@given(regular_files(), st.integers(0, 2**32))
def test_a_line_that_leaves_the_skeleton_gets_the_general_verdict(file, seed):
    (lines, layout, _), rng = file, np.random.default_rng(seed)
    odd = [*"/:-+. \t\r\n,;#e0\0\xb5", "", "", "123456789", "9" * 70, "99999999"]
    for _ in range(20):
        changed, at = list(lines), int(rng.integers(len(lines) - 1))
        place, line = int(rng.integers(len(lines[at]))), lines[at]
        changed[at] = line[:place] + odd[rng.integers(len(odd))] + line[place + rng.integers(2) :]
        assert parse(changed, layout)[0] == parse(changed, layout._replace(general_only=True))[0]


@pytest.mark.parametrize("index", ["0", "501"])
@pytest.mark.parametrize("at", range(200, 208))
def test_an_index_out_of_range_is_blamed_wherever_it_is_in_a_window(index, at):
    lines = ["500 1\n"] * 400
    lines[at] = f"7 {index}\n"
    found, _ = parse(lines, kernels.LineFormat((500, 500), 1, 0, TYPES["pattern"]))
    assert [line for line, _ in found["faults"]] == [at] and found["greatest"] == (499, 0)


@pytest.mark.parametrize("style", ["{:.16e}", "{!r}", "{:+.18E}", "{:.12f}", "{:.3f}"])
@pytest.mark.parametrize("name, rank", [("f64", 2), ("f64", 5), ("c128", 2), ("f32", 3)])
@pytest.mark.parametrize("spread", [0, 300])
def test_whole_lines_in_a_vector_read_as_in_python(style, name, rank, spread):
    rng, parts = np.random.default_rng(rank), 1 + (name == "c128")
    spread = 0 if style.endswith("f}") else min(spread, 5 if name == "f32" else spread)
    numbers = rng.standard_normal((2000, parts)) * 10.0 ** rng.integers(
        -spread, spread + 1, (2000, 1)
    )
    words = [[style.format(number) for number in row] for row in numbers.tolist()]
    indices = rng.integers(100, 1000, (2000, rank))
    lines = [
        " ".join([*map(str, index), *row]) + "\n" for index, row in zip(indices, words, strict=True)
    ]
    found, counts = parse(lines, kernels.LineFormat((1000,) * rank, 0, parts, TYPES[name]))
    expected = np.array([list(map(float, row)) for row in words], "f4" if name == "f32" else "f8")
    assert found["values"] == expected.tobytes() and found["columns"] == indices.T.tolist()
    assert (counts.avx512_blocks > 0) == HAS_AVX512
