"""Each fast path against the general one, and against Python or SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsel
from sparsel.formats.text import writing as text_writing
from sparsel.native import record_ops as kernels
from sparsel.pipeline.shortcuts.blocking import MAX_BLOCK_HEIGHT
from sparsel.runtime.settings import Tuning, overridden
from support import arrays_of, random_entries, run_command, shortcuts_taken, tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
PATHS = [{}, {"avx512": False}, {"vectors": False}, {"fast_paths": False}]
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
    assert all(each == narrowed[0] for each in narrowed)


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


@pytest.mark.parametrize("shape", [(90, 80, 70), (2**40, 2**33, 7)])
@pytest.mark.parametrize("decimals", [1, 17])
def test_sorted_records_print_as_python_prints_their_entries(
    shape, decimals, tmp_path, monkeypatch
):
    rng, source, target = np.random.default_rng(decimals), tmp_path / "a.tns", tmp_path / "b.tns"
    coords = rng.permutation(np.unique(rng.integers(1, np.add(shape, 1), (20_000, 3)), axis=0))
    values = (rng.integers(1, 9, len(coords)) + rng.uniform(0.1, 0.9, len(coords))).round(decimals)
    rows = list(zip(*coords.T.tolist(), values.tolist(), strict=True))
    source.write_text("".join(f"{i} {j} {k} {value}\n" for i, j, k, value in rows))
    monkeypatch.delattr(text_writing, "print_entries")
    run_command(f"convert {source} -e csf:2,0,1 -o {target} --quiet")
    rows.sort(key=lambda row: (row[2], row[0], row[1]))
    assert target.read_text() == "".join(f"{i} {j} {k} {value}\n" for i, j, k, value in rows)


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
            with tiny_chunks(threads, size=20), shortcuts_taken() as taken:
                merged = matrix.convert(blocks)
            height = merged.encoding.levels[0].axis.operand
            assert taken == (["blocking"] if height <= MAX_BLOCK_HEIGHT else [])
            assert arrays_of(merged) == arrays_of(
                sparsel.from_coo(coords, values, (48, 36), blocks, dtype=dtype)
            )


@pytest.mark.parametrize("dtype", ["f64", "f32", "c128", "i8", "pattern"])
@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("shape", [(1, 1), (37, 300), (300, 1), (5, 200_001)])
def test_counted_transposes_equal_scipy(dtype, threads, shape, monkeypatch):
    coords, values = random_entries(threads, shape, 900, power=3)
    for start, end in (("csr", "csc"), ("csc", "csr")):
        matrix = sparsel.from_coo(
            coords, (values * 20).round(), shape, start, dtype=dtype, duplicates="last"
        )
        with tiny_chunks(threads, fast_paths=False, size=50):
            by_sorting = matrix.convert(end)
        with tiny_chunks(threads, size=50), monkeypatch.context() as patch:
            patch.delattr(kernels, "sort")
            patch.delattr(kernels.HeldSlices, "sort")
            found = matrix.convert(end)
        expected = matrix.to_scipy().asformat(end)
        assert found.positions(1).tolist() == expected.indptr.tolist()
        assert found.coordinates(1).tolist() == expected.indices.tolist()
        assert found.values.tolist() == expected.data.tolist()
        assert arrays_of(found) == arrays_of(by_sorting)


@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.sampled_from([1, 3, 40, 2**31, 2**50]), max_size=3),
    top=st.sampled_from(["d", "s"]),
    tail=st.sampled_from(["s", "uq", "ucq"]),
    width=st.sampled_from([None, 64]),
    dtype=st.sampled_from(["f64", "f32", "c128", "pattern"]),
    threads=st.sampled_from([1, 2, 7]),
    size=st.sampled_from([100, 700, 2**17]),
)
def test_trees_equal_the_general_assembly(seed, sizes, top, tail, width, dtype, threads, size):
    shape, letters = (90, *sizes, *[7] * len(tail)), top + "s" * len(sizes) + tail
    coords, values = random_entries(seed, shape, 1500, power=4)
    options, built = {"dtype": dtype, "pos_width": width, "crd_width": width}, []
    for fast_paths in (False, True):
        with tiny_chunks(threads, fast_paths, size):
            built.append(arrays_of(sparsel.from_coo(coords, values, shape, letters, **options)))
    assert built[0] == built[1]


@pytest.mark.parametrize("dtype", ["f64", "f32", "c128"])
def test_remembered_texts_belong_to_their_values(dtype, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.integers(-4000, 4000, 40_000) / rng.choice([1, 8, 4096], 40_000)
    values = values[::2] + 1j * values[1::2] if dtype == "c128" else values
    sparsel.from_coo([np.arange(len(values))], values, dtype=dtype).write(tmp_path / "a.mtx")
    read = np.loadtxt(
        tmp_path / "a.mtx", "f4" if dtype == "f32" else "f8", skiprows=2 + (dtype == "f32")
    )
    assert read[:, 1:].reshape(-1).tolist() == values.view("f8").tolist()


def test_sixteen_digits_are_rounded_once(tmp_path):
    rng = np.random.default_rng(0)
    words = [f"{whole}.{rng.integers(10**8):08}" for whole in rng.integers(89 * 10**6, 10**8, 3000)]
    words.sort()  # So that some blocks have only those below 2^53 without their point.
    (tmp_path / "a.tns").write_text("".join(f"{at} {word}\n" for at, word in enumerate(words, 1)))
    assert sparsel.read(tmp_path / "a.tns").values.tolist() == list(map(float, words))
