"""Files that version 1 wrote must always open. Never write those in data/version1 again."""

import json
import shutil
import zipfile

import numpy as np
import pytest

import sparsel
from sparsel.encodings.level_formats import FORMATS
from support import ROOT, decode

FOLDER = ROOT / "tests/data/version1"
MATRIX = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 4, 0], [0, 0, 0, 5]])
# For each file: the formats of its levels, its value type, and what MATRIX was multiplied by.
FILES = {
    "bsr": (["dense", "compressed", "dense", "dense"], "f64", -0.1),
    "coo": (["compressed", "singleton"], "c64", 1 - 2j),
    "loose": (["dense", "loose_compressed"], "i64", -(2**60)),
    "structured": (["dense", "dense", "structured"], "bf16", 0.5),
    "dia": (["compressed", "range"], "u8", 50),
    "pattern": (["compressed", "compressed"], "pattern", None),
}


def test_the_files_cover_every_level_format():
    first = {name for name, format in FORMATS.items() if format.format_version == 1}
    assert {format for formats, _, _ in FILES.values() for format in formats} == first


@pytest.mark.parametrize("suffix", ["spl", "raw", "json"])
@pytest.mark.parametrize("name", FILES)
def test_version_1_opens(name, suffix):
    formats, dtype, factor = FILES[name]
    tensor = sparsel.read(FOLDER / f"{name}.{suffix}")
    assert ([level.format for level in tensor.encoding.levels], tensor.dtype) == (formats, dtype)
    assert np.array_equal(decode(tensor), MATRIX * factor if factor else MATRIX != 0)


@pytest.mark.parametrize("name", FILES)
def test_a_spl_is_still_written_byte_for_byte(tmp_path, name):
    sparsel.read(FOLDER / f"{name}.json").write(tmp_path / "a.spl")
    assert (tmp_path / "a.spl").read_bytes() == (FOLDER / f"{name}.spl").read_bytes()


@pytest.mark.parametrize("format", ["spl", "raw", "json"])
def test_a_newer_version_is_refused_by_name(tmp_path, format):
    path = tmp_path / f"a.{format}"
    newer = json.dumps({"version": 3, "something": "new"})
    if format == "spl":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("sparsel.json", newer)
    elif format == "raw":
        (shutil.copytree(FOLDER / "coo.raw", path) / "manifest.json").write_text(newer)
    else:
        path.write_text(newer)
    with pytest.raises(sparsel.DataError, match=f"{format} format version 3 .*upgrade"):
        sparsel.read(path)
