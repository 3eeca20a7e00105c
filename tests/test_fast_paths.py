"""The vector parser and printer against the portable ones, the general parser, and Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel.settings import Tuning, overridden
from support import arrays_of, tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
PATHS = [{}, {"vectors": False}, {"fast_paths": False}]
REALS = [
    "{:.1f}",
    "{:.8f}",
    "{:.9f}",
    "{:.16e}",
    "{:+.18E}",
    "{!r}",
    "{:.0f}",
    "{:.0f}.",
    "{:g}",
    "{:.22f}",
    "{:.25f}",
]


@st.composite
def listings(draw):
    """The lines of a file in a few mixed styles, and the numbers that Python reads from them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rank, field = (
        draw(st.integers(1, 7)),
        draw(st.sampled_from(["real", "real", "integer", "complex", "pattern"])),
    )
    separator = draw(st.sampled_from([" ", "\t", "   ", ",", " , "]))
    styles = draw(st.lists(st.sampled_from(REALS), min_size=1, max_size=2))
    digits, spread, ending = (
        draw(st.integers(1, 10)),
        draw(st.sampled_from([0, 3, 30])),
        draw(st.sampled_from(["\n", "\r\n", " \n"])),
    )
    coords = (10 ** (rng.random((700, rank)) * digits)).astype(np.int64)
    parts = {"complex": 2, "pattern": 0}.get(field, 1)
    numbers = (
        rng.standard_normal((700, parts)) * 10.0 ** rng.integers(-spread, spread + 1, (700, parts))
    ).tolist()
    words = [
        [
            str(int(x * 100) % 2**62 - 2**20)
            if field == "integer"
            else styles[rng.integers(len(styles))].format(x)
            for x in row
        ]
        for row in numbers
    ]
    lines = [
        separator.join([*map(str, index), *row]) + ending
        for index, row in zip(coords.tolist(), words, strict=True)
    ]
    header = f"%%MatrixMarket tensor coordinate {field} general\n{f'{10**digits} ' * rank}700\n"
    convert = {
        "real": lambda row: float(*row),
        "integer": lambda row: int(*row),
        "complex": lambda row: complex(*map(float, row)),
    }
    return (
        header + "".join(lines),
        coords - 1,
        [convert.get(field, lambda _: 1)(row) for row in words],
    )


@given(
    listing=listings(), threads=st.sampled_from([1, 2, 7]), text_bytes=st.sampled_from([500, 2**20])
)
def test_every_parser_reads_what_python_does(listing, threads, text_bytes, tmp_path_factory):
    text, coords, values = listing
    path = tmp_path_factory.mktemp("parse") / "a.mtx"
    path.write_bytes(text.encode())
    order, narrowed = np.lexsort(coords.T[::-1]), []
    for path_options in PATHS:
        with overridden(tuning=Tuning(text_bytes=text_bytes, **path_options), threads=threads):
            found = sparsel.read(path, "coo", duplicates="keep").to_coo()
            narrowed.append(
                arrays_of(
                    sparsel.read(
                        path, "coo", duplicates="keep", dtype="c64" if "complex" in text else "f32"
                    )
                )
            )
        assert found[0].T.tolist() == coords[order].tolist()
        assert found[1].tolist() == [values[at] for at in order]
    assert narrowed[0] == narrowed[1] == narrowed[2]


@pytest.mark.parametrize(
    "bad",
    [
        "7 7 1-5",
        "7 7 1.5.",
        "7 0 1.5",
        "7 9 1.5",
        "7 7/1.5",
        "7 7 1:5",
        "7 7 1e5e",
        "7 -7 1.5",
        "7 7 1,5",
    ],
)
def test_a_bad_line_among_its_lookalikes_is_refused(bad, tmp_path):
    lines = ["7 7 1.5", "7 7 1e55", "7 7 -1.5"] * 50
    (tmp_path / "a.tns").write_text("\n".join([*lines, bad, *lines]))
    with pytest.raises(sparsel.DataError) as caught:
        sparsel.read(tmp_path / "a.tns", shape=(8, 8))
    assert caught.value.line == 151


@pytest.mark.parametrize("digits", [1, 4, 7, 8, 9, 18])
@pytest.mark.parametrize("width", [None, 64])
def test_indices_print_as_python_prints_them(digits, width, tmp_path):
    rng = np.random.default_rng(digits)
    edges = [10**power + step for power in range(1, digits + 1) for step in (-2, -1, 0)]
    coords = np.array(
        [
            rng.permutation([0, *edges, *(10 ** (rng.random(500) * digits)).astype(np.int64)])
            for _ in "ij"
        ]
    )
    tensor = sparsel.from_coo(
        coords, None, (10**digits + 1,) * 2, "coo", dtype="pattern", crd_width=width
    )
    for format_, base in (("edges", 0), ("mtx", 1)):
        tensor.write(tmp_path / "a", format_)
        expected = [
            f"{i + base} {j + base}" for i, j in sorted(set(zip(*coords.tolist(), strict=True)))
        ]
        assert (tmp_path / "a").read_text().splitlines()[2 * base :] == expected


@pytest.mark.parametrize("block", ["1x3", "2x2", "3x4", "4x1", "4x12"])
@pytest.mark.parametrize("dtype", ["f64", "f32", "c128", "i8"])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_merged_blocks_equal_sorted_blocks(block, dtype, threads):
    rng = np.random.default_rng(threads)
    for density in (0, 0.03, 0.6):
        coords = np.nonzero(rng.random((48, 36)) < density)
        values = rng.integers(0, 5, len(coords[0]))  # With explicit zeros.
        for rows, blocks in (
            ("csr", f"bsr:{block}"),
            ("csc", f"bsc:{block}"),
            ("csc", f"bsr:{block}:1,0"),
        ):
            matrix = sparsel.from_coo(coords, values, (48, 36), rows, dtype=dtype)
            with tiny_chunks(threads, size=20):
                merged = matrix.convert(blocks)
            assert arrays_of(merged) == arrays_of(
                sparsel.from_coo(coords, values, (48, 36), blocks, dtype=dtype)
            )
