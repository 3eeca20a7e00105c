"""Buckets that are sorted where they wait, a compartment at a time, against NumPy's sort."""

import numpy as np
import pytest

import sparsel
from sparsel.native.record_ops import HeldSlices
from support import arrays_of, tiny_chunks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
SHAPES = [(40, 30, 50), (3, 20, 9000), (2**30, 2**30, 2**20), (2**20, 2**40, 2**40, 2**40)]


@pytest.fixture
def compartments(monkeypatch):
    """How many there were in each bucket that was sorted in place."""
    counts = []

    def sort(self, *arguments, sort=HeldSlices.sort):
        counts.append(self.compartments)
        return sort(self, *arguments)

    monkeypatch.setattr(HeldSlices, "sort", sort)
    return counts


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("repeats", [0, 500])
@pytest.mark.parametrize("duplicates", ["keep", "last"])
def test_compartments_give_the_order_of_a_stable_sort(shape, repeats, duplicates, compartments):
    rng = np.random.default_rng(repeats)
    # The first dimensions have few indices, so their nodes go on into the next compartment.
    pools = [rng.integers(0, size, 6 * 9**at) for at, size in enumerate(shape)]
    distinct = np.unique([rng.choice(pool, 6000) for pool in pools], axis=1)
    coords = rng.permutation(np.hstack([distinct, distinct[:, :repeats]]), axis=1)
    values, order = np.arange(1.0, coords.shape[1] + 1), np.lexsort(coords[::-1])
    if duplicates == "last":
        order = order[np.append(np.diff(coords[:, order]).any(axis=0), True)]
    encoding = "coo" if duplicates == "keep" else "csf"
    with tiny_chunks(size=2048):
        tensor = sparsel.from_coo(coords, values, shape, encoding, duplicates=duplicates)
    assert max(compartments) > 1
    found, found_values = tensor.to_coo()
    assert np.array_equal(found, coords[:, order]) and np.array_equal(found_values, values[order])

    compartments.clear()
    with tiny_chunks(size=2048, fast_paths=False):
        general = sparsel.from_coo(coords, values, shape, encoding, duplicates=duplicates)
    assert arrays_of(general) == arrays_of(tensor) and not compartments
