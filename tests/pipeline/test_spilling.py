"""What waits in the folder for spill files: little for each entry, whatever the keys or command."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsel
from sparsel.runtime.store import Store
from support import random_entries, tiny_chunks, write_mtx

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
COUNT = 6000


@pytest.fixture
def spilled(tmp_path, monkeypatch):
    """Runs work with no memory to wait in, and returns its most bytes on disk for each entry."""
    folder, spill, sizes = tmp_path / "spill", Store.spill, [0]
    folder.mkdir()

    def watched(*arguments):
        block = spill(*arguments)
        sizes.append(sum(path.stat().st_size for path in folder.glob("*/*")))
        return block

    def measure(work):
        with tiny_chunks(threads=1, size=150, memory=100, tmp_dir=folder):
            work()
        return max(sizes) / COUNT

    monkeypatch.setattr(Store, "spill", watched)
    return measure


@pytest.fixture
def matrix(tmp_path):
    coords, values = random_entries(0, (10**5, 10**5), COUNT)
    coords[:, :3] = 5
    return write_mtx(tmp_path / "a.mtx", (10**5, 10**5), coords, values)


REPORTS = {
    "info": sparsel.info,
    "advise": sparsel.advise,
    "diff": lambda path: sparsel.diff(path, path),
    "check": sparsel.check,
    "refused": lambda path: sparsel.check(path, duplicates="error"),
}


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_a_sort_is_discarded_once_it_is_counted(report, matrix, spilled):
    assert 32 <= spilled(lambda: report(matrix)) <= 56


def with_outliers(rng, count, small, spread):
    coords = rng.integers(0, small, (3, count))
    far = rng.integers(0, 2**62, coords.shape) >> rng.integers(0, spread, coords.shape)
    return np.where(rng.random(coords.shape) < 0.02, far, coords)


@pytest.mark.parametrize("spread", [1, 62])
@pytest.mark.parametrize("small", [1, 2, 1000])
def test_outlying_coordinates_cost_what_even_ones_do(small, spread, spilled):
    coords = with_outliers(np.random.default_rng(0), COUNT, small, spread)
    found = spilled(lambda: sparsel.from_coo(coords, np.ones(COUNT), (2**62,) * 3, "csf"))
    assert found <= 2.1 * 32  # A run and a sorted piece, of three words of key and a value.


@settings(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([1, 3, 500]), st.integers(1, 3), st.booleans())
def test_outlying_coordinates_are_sorted_stably(seed, small, rank, from_top):
    coords = with_outliers(np.random.default_rng(seed), 600, small, 62)[:rank]
    coords = 2**62 - 1 - coords if from_top else coords
    with tiny_chunks(size=8):
        tensor = sparsel.from_coo(coords, np.arange(600), (2**62,) * rank, duplicates="keep")
    order = np.lexsort(coords[::-1])
    np.testing.assert_array_equal(tensor.to_coo()[0], coords[:, order])
    np.testing.assert_array_equal(tensor.values, order)
