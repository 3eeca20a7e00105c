"""Names and labels in our own formats."""

import json

import numpy as np
import pytest

import sparsel
from support import ROOT

SUFFIXES = ["spl", "raw", "json", "safetensors"]
WORDS = ["ann", "", "é\n日本"]


def labelled():
    tensor = sparsel.from_dense(np.array([[5, 0], [0, 4], [3, 0]]), "csr")
    return tensor.with_labels(0, WORDS, "user").with_labels(1, [2**63 - 1, -7])


def contents(path):
    return [each.read_bytes() for each in (sorted(path.iterdir()) if path.is_dir() else [path])]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_kept_files_are_read_and_written_alike(suffix, tmp_path):
    kept = ROOT / f"tests/data/labelled/stars.{suffix}"
    tensor = sparsel.read(kept)
    assert tensor.names == sparsel.read_header(kept).names == ("user", None)
    assert (tensor.labels(0).tolist(), tensor.labels(1).tolist()) == (WORDS, [2**63 - 1, -7])
    assert tensor.to_dense().tolist() == [[5, 0], [0, 4], [3, 0]]
    labelled().write(tmp_path / kept.name, suffix)
    assert contents(tmp_path / kept.name) == contents(kept)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_slices_and_no_text(suffix, tmp_path):
    for index, expected in ((np.s_[:0], []), (np.s_[1:2], [""])):
        labelled().slice(index).write(path := tmp_path / f"a.{suffix}", suffix)
        assert sparsel.read(path).labels("user").tolist() == expected


def test_numpy_reads_the_labels(tmp_path):
    labelled().write(tmp_path / "a.spl")
    with np.load(tmp_path / "a.spl") as archive:
        assert json.loads(archive["sparsel.json"])["version"] == 2
        assert archive["label_offsets_0"].tolist() == [0, 3, 3, 12]
        assert archive["label_text_0"].tobytes().decode() == "".join(WORDS)


def test_millions_of_labels_count_against_the_budget(tmp_path):
    size = 5_000_000
    sparsel.empty([size]).with_labels(0, np.arange(size)).write(path := tmp_path / "a.spl")
    assert sparsel.scan(path).slice(np.s_[-2:]).build().labels(0).tolist() == [size - 2, size - 1]
    with sparsel.resources(memory="32M"), pytest.raises(sparsel.ResourceError, match="labels"):
        sparsel.read(path)
    path.unlink()


@pytest.mark.parametrize("suffix", ["spl", "raw"])
def test_a_changed_label_fails_its_checksum(suffix, tmp_path):
    labelled().write(path := tmp_path / f"a.{suffix}", suffix)
    file = path / "label_text_0.bin" if path.is_dir() else path
    file.write_bytes(file.read_bytes().replace(b"ann", b"anm"))
    with pytest.raises(sparsel.DataError, match="checksum of label_text_0"):
        sparsel.read(path)


@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([1, 3, 3, 12], "must run from 0 to 12"),
        ([0, 3, 2, 12], r"\[2\] is 2, but must be from 3 to 12"),
        ([0, -1, 3, 12], r"\[1\] is -1"),
        ([0, 3, 4, 12], "label 1 of dimension 0 is not UTF-8"),
        ([0, 3, 12], "does not hold 4 items"),
    ],
)
def test_bad_offsets_are_refused(offsets, message, tmp_path):
    labelled().write(path := tmp_path / "a.raw", "raw")
    described = json.loads((path / "manifest.json").read_text())
    del described["arrays"]["label_offsets_0"]["crc32"]
    (path / "manifest.json").write_text(json.dumps(described))
    np.array(offsets, np.int64).tofile(path / "label_offsets_0.bin")
    with pytest.raises(sparsel.DataError, match=message):
        sparsel.read(path)


@pytest.mark.parametrize(
    "change",
    [{"names": ["a"]}, {"names": [1.5, None]}, {"value_name": 3}, {"labels": []},
     {"labels": {"2": []}}, {"labels": {"1": ["a"]}}, {"labels": {"1": ["a", 1]}},
     {"labels": {"1": [1.5, 2.5]}}],
)  # fmt: skip
def test_bad_json_is_refused(change, tmp_path):
    labelled().write(path := tmp_path / "a.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(sparsel.DataError, match=next(iter(change))):
        sparsel.read(path)


def test_the_name_of_the_values_is_kept(tmp_path):
    labelled().write(path := tmp_path / "a.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"value_name": "stars"}))
    sparsel.scan(path).permute([1, "user"]).write(tmp_path / "b.spl")
    sparsel.read(tmp_path / "b.spl").write(path)
    assert json.loads(path.read_text())["value_name"] == "stars"
