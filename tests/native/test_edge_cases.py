"""Options in combination, and failures that come late."""

import pytest

import sparsel
from support import tiny_chunks

# The first cell ends on a zero, and the last sums to zero.
REPEATS = "1 1 5\n1 1 0\n2 2 1\n3 3 1\n3 3 -1\n"


@pytest.mark.parametrize(
    ("duplicates", "expected", "rows"),
    [("sum", "1 1 5\n2 2 1\n", "1\n2\n"), ("last", "1 1 1\n2 2 -1\n", "2\n3\n")],
)
def test_compact_merges_before_it_drops_zeros(cli, tmp_path, duplicates, expected, rows):
    (tmp_path / "a.tns").write_text(REPEATS)
    options = ["--zeros", "drop", "--duplicates", duplicates, "--maps", "maps"]
    done = cli("compact", "a.tns", *options, "-o", "-")
    assert done.stdout == expected
    assert "2 duplicate entries" in done.stderr
    assert (tmp_path / "maps/dimension_0.map").read_text() == rows


@pytest.mark.parametrize(("duplicates", "rows"), [("sum", [0, 1]), ("last", [1, 2])])
def test_pattern_merges_before_it_drops_zeros(tmp_path, duplicates, rows):
    (path := tmp_path / "a.tns").write_text(REPEATS)
    with pytest.warns(sparsel.SparselWarning, match="2 duplicate entries"):
        tensor = sparsel.read(path, dtype="pattern", zeros="drop", duplicates=duplicates)
    assert tensor.coordinates(0).tolist() == rows


@pytest.mark.parametrize("fast_paths", [True, False])
def test_value_that_rounds_to_zero_is_dropped(fast_paths):
    tensor = sparsel.from_coo([[0, 1], [0, 1]], [1e-50, 2.0], (2, 2), encoding="csr")
    with tiny_chunks(fast_paths=fast_paths):
        assert tensor.convert(dtype="f32", zeros="drop").values.tolist() == [2]


@pytest.mark.parametrize(
    "arguments",
    [
        "split a.tns --dim 0 --parts 3 -o new/{index}/a.tns --duplicates error",
        "compact a.tns -o b.tns --maps a.tns/maps",
        "compact a.tns -o a.tns --maps new/maps -e bsr:2x2",
    ],
)
def test_late_failure_changes_nothing(cli, tmp_path, arguments):
    (path := tmp_path / "a.tns").write_text(REPEATS)
    cli(*arguments.split(), status=1)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == REPEATS


def test_inherited_width_grows_when_only_the_other_is_asked_for(tmp_path):
    tensor = sparsel.from_coo([[0], [299]], [1.0], (2, 300), encoding="csc", crd_width=8)
    tensor.write(path := tmp_path / "a.spl")
    encoding = sparsel.scan(path).permute((1, 0)).build(pos_width=64).encoding
    assert (encoding.name, encoding.pos_width, encoding.crd_width) == ("csc", 64, 32)


def test_shape_that_turns_an_index_into_a_real_part_is_warned_of(tmp_path):
    (path := tmp_path / "a.tns").write_text("1 2 3 4.5\n")
    with pytest.warns(sparsel.SparselWarning, match="read as complex"):
        assert sparsel.read(path, shape=(2, 2)).values.tolist() == [3 + 4.5j]
