"""A small job pays for no set-up twice, and is not partitioned."""

import numpy as np
import pytest

import sparsel
from sparsel.runtime import machine
from sparsel.runtime.settings import Tuning, overridden


@pytest.mark.parametrize("fast_paths", [True, False])
def test_a_small_tensor_is_sorted_without_partitioning(tmp_path, fast_paths):
    (tmp_path / "a.tns").write_text("2 2 5\n1 2 3\n2 1 4\n")
    stages = []
    with overridden(tuning=Tuning(fast_paths=fast_paths), on_progress=stages.append):
        tensor = sparsel.read(tmp_path / "a.tns", "csr")
    assert np.array_equal(tensor.to_dense(), [[0, 3], [4, 5]])
    assert ("partitioning" in {progress.stage for progress in stages}) != fast_paths


def test_the_machine_is_surveyed_again_only_after_a_moment(monkeypatch):
    survey = iter([1, 2]).__next__
    answers = []
    for now in (100.001, 100.002, 101):
        monkeypatch.setattr(machine.time, "monotonic", lambda now=now: now)
        answers.append(machine.recently(survey))
    assert answers == [1, 1, 2]


def test_a_spelling_is_parsed_once_but_its_file_is_read_each_time(tmp_path):
    assert sparsel.Encoding.parse("csr") is sparsel.Encoding.parse("csr")
    for name in ("csr", "csc"):
        (tmp_path / "encoding").write_text(name)
        assert sparsel.Encoding.parse(f"@{tmp_path}/encoding").name == name


@pytest.mark.parametrize("suffix", ["spl", "npz"])
@pytest.mark.parametrize("encoding", ["csr", "coo", "bsr:2x2"])
@pytest.mark.parametrize("dtype", ["f64", "c128", "pattern"])
def test_a_small_file_is_put_together_in_memory(tmp_path, monkeypatch, suffix, encoding, dtype):
    (tmp_path / "a.tns").write_text("2 2 5\n1 2 3\n4 1 4\n")
    plan, options = sparsel.scan(tmp_path / "a.tns"), {"encoding": encoding, "dtype": dtype}
    with overridden(tuning=Tuning(fast_paths=False)):
        plan.write(tmp_path / f"general.{suffix}", **options)
    monkeypatch.delattr("sparsel.formats.zips.place_arrays")
    plan.write(tmp_path / f"short.{suffix}", **options)
    assert (tmp_path / f"short.{suffix}").read_bytes() == (
        tmp_path / f"general.{suffix}"
    ).read_bytes()
