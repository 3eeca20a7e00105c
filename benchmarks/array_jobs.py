"""The jobs on stored arrays, dense arrays and many small files, and whether two results agree."""

import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import load_npz

from measure import SPARSEL, Command


class ArrayJob(NamedTuple):
    inputs: str  # Workloads.
    words: str  # The command, then what follows its inputs.
    peer: str  # In array_peers.py.
    output: str = "result.npz"

    def ours(self, inputs: list[Path], folder: Path, *more: str) -> Command:
        command, *words = self.words.split()
        output = ["--quiet", "-o", folder / "ours" / self.output] if self.output else []
        return [SPARSEL, command, *map(str, inputs), *words, *more, *output]

    def theirs(self, inputs: list[Path], folder: Path) -> Command:
        output = folder / "theirs"
        script = Path(__file__).with_name("array_peers.py")
        last = str(output) if self.peer == "many" else output / "result.npz"
        return [sys.executable, script, self.peer, *inputs, last]


ARRAY_JOBS = {
    "CSR to CSC": ArrayJob("reals.npz", "convert -e csc", "csc"),
    "CSR to BSR": ArrayJob("reals.npz", "convert -e bsr:2x2", "bsr"),
    "CSR to ELL": ArrayJob("reals.npz", "convert -e ell", "ell", "result.spl"),
    "CSR to SELL": ArrayJob("reals.npz", "convert -e sell:32", "sell", "result.spl"),
    "CSR to Blocked-ELL": ArrayJob("reals.npz", "convert -e bell:2", "bell", "result.spl"),
    "shuffled COO to CSR": ArrayJob("shuffled.npz", "convert -e csr", "csr"),
    "ten rows of CSR": ArrayJob("reals.npz", "slice 250000:250010", "slice"),
    "concat by rows": ArrayJob("reals.npz edited.npz", "concat --dim 0", "rows"),
    "concat by columns": ArrayJob("reals.npz edited.npz", "concat --dim 1", "columns"),
    "compact": ArrayJob("reals.npz", "compact", "compact"),
    "info": ArrayJob("reals.npz", "info", "info", ""),
    "diff": ArrayJob("reals.npz edited.npz", "diff --atol 1", "diff", ""),
    "advise": ArrayJob("reals.npz", "advise", "advise", ""),
    "dense to CSR": ArrayJob("pruned.npy", "convert -e csr", "nonzeros"),
    "dense to 2:4": ArrayJob("half.npy", "convert -e 2:4 --crd-width 8", "2:4", "result.spl"),
    "1,000 small files": ArrayJob("small", "convert -e csr", "many", "{stem}.npz"),
}


def clear_results(folder: Path) -> None:
    for side in ("ours", "theirs"):
        shutil.rmtree(folder / side, ignore_errors=True)
        (folder / side).mkdir()


def results_agree(folder: Path) -> bool:
    ours, theirs = (sorted((folder / side).iterdir()) for side in ("ours", "theirs"))
    return len(ours) == len(theirs) and all(map(_are_equal, ours, theirs))


def _are_equal(ours: Path, theirs: Path) -> bool:
    if ours.suffix == ".spl":
        found = np.load(ours)
        return all(np.array_equal(found[name], array) for name, array in np.load(theirs).items())
    one: Any = load_npz(ours)
    other: Any = load_npz(theirs)
    is_alike = (one.format, one.shape) == (other.format, other.shape)
    return is_alike and not (one.tocsr() != other.tocsr()).nnz
