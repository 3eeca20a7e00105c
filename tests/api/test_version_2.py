"""Files that version 2 wrote must always open. Never write those in data/version2 again."""

import json

import numpy as np
import pytest

import sparsel
from sparsel.encodings.level_formats import FORMATS
from support import ROOT, arrays_of, decode

FOLDER = ROOT / "tests/data/version2"
MATRIX = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 4, 0], [0, 0, 0, 5]])
CSR = "map = (i, j) -> (i : dense, j : compressed)"
# For each name: what it holds, its encoding, its value type, and the other keywords of `write`.
FILES = {
    "ell": (MATRIX * -0.1, "ell", "f64", {}),
    "sell": (MATRIX * (1 - 2j), "sell:3", "c64", {}),
    "bell": (MATRIX * 0.5, "bell:2", "bf16", {}),
    "batch": (np.stack([MATRIX, MATRIX.T]), "batch:csr", "u8", {}),
    "packed": (MATRIX, "2:4", "f16", {"crd_width": 2}),
    "packed_pattern": (MATRIX != 0, "dcsr", "pattern", {"crd_width": 4}),
    "explicit": (MATRIX != 0, f"#sparse_tensor.encoding<{{ {CSR}, explicitVal = 1 }}>", "i8", {}),
    "signed": (MATRIX, "csr", "i64", {"signed": True}),
    "one_based": (MATRIX, "sell:2", "f32", {"output_base": 1, "crd_width": 8}),
}
PATHS = [
    f"{name}.{suffix}"
    for name, (*_, options) in FILES.items()
    for suffix in ("raw", "safetensors", "spl", "json")
    if sparsel.FORMATS[suffix].takes_signed or not {"signed", "output_base"} & set(options)
]


def tensor_for(path):
    dense, encoding, dtype, options = FILES[path.partition(".")[0]]
    tensor = sparsel.from_dense(dense, encoding, dtype=dtype, crd_width=options.get("crd_width"))
    return dense, tensor, options


def contents(path):
    if path.is_dir():
        return {each.name: each.read_bytes() for each in path.iterdir()}
    return path.read_bytes()


def test_the_files_cover_every_level_format_that_needs_this_version():
    covered = {level.format for path in PATHS for level in tensor_for(path)[1].encoding.levels}
    assert covered >= {name for name, format in FORMATS.items() if format.format_version == 2}


@pytest.mark.parametrize("path", PATHS)
def test_version_2_opens_and_is_still_written_byte_for_byte(tmp_path, path):
    dense, tensor, options = tensor_for(path)
    found = sparsel.read(FOLDER / path)
    assert np.array_equal(decode(found), dense) and arrays_of(found) == arrays_of(tensor)
    tensor.write(tmp_path / path, **options)
    assert contents(tmp_path / path) == contents(FOLDER / path)


@pytest.mark.parametrize("name", FILES)
def test_each_says_that_it_is_version_2(name):
    assert json.loads((FOLDER / f"{name}.raw/manifest.json").read_text())["version"] == 2
    if (path := FOLDER / f"{name}.json").exists():
        assert json.loads(path.read_text())["version"] == 2


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/data/version1").glob("*.[rj][as]*")), ids=lambda path: path.name
)
def test_what_needs_nothing_new_is_still_version_1_byte_for_byte(tmp_path, path):
    sparsel.read(path).write(tmp_path / path.name)
    assert contents(tmp_path / path.name) == contents(path)
