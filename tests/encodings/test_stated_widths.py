"""A stated width is kept where the format can, and otherwise there is a warning."""

import h5py
import numpy as np
import pytest

import sparsel

MATRIX = np.diag(np.arange(1.0, 201))


def write(path, name, **options):
    warnings = []
    with sparsel.resources(on_warning=warnings.append):
        sparsel.from_dense(MATRIX).write(path, name, **options)
    assert np.array_equal(sparsel.read(path, format=name).to_dense(), MATRIX)
    assert all(warning.path == str(path) for warning in warnings)
    return warnings


@pytest.mark.parametrize("name", ["binsparse", "binsparse-finch"])
@pytest.mark.parametrize(("pos", "crd"), [(8, 8), (16, 64), (64, 32)])
def test_binsparse_keeps_them(name, pos, crd, tmp_path):
    assert not write(tmp_path / "a.h5", name, encoding="csr", pos_width=pos, crd_width=crd)
    with h5py.File(tmp_path / "a.h5") as file:
        found = [8 * file[array].dtype.itemsize for array in ("pointers_to_1", "indices_1")]
    assert found == [pos, crd]


@pytest.mark.parametrize("name", ["npz", "npz-pydata", "splatt"])
def test_other_formats_warn_of_those_that_they_lack(name, tmp_path):
    encoding = str(sparsel.Encoding.parse("csr").with_widths(None, 8))
    for options in ({"crd_width": 8}, {"encoding": encoding}):
        (warning,) = write(tmp_path / "a", name, **options)
        assert "not the 8 asked for" in str(warning)
    assert not write(tmp_path / "a", name)
    assert not write(tmp_path / "a", name, crd_width=64)
