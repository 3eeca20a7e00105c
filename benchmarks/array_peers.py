"""Scripts for stored and dense arrays and small files: `array_peers.py JOB INPUT... OUTPUT`.

Each loads only the libraries that it needs. The reports find less than sparsel's do.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]


def with_scipy(change: Callable[..., Any]) -> Callable[..., None]:
    def job(*paths: str) -> None:
        from scipy import sparse

        answer = change(sparse, *map(sparse.load_npz, paths[:-1]))
        if hasattr(answer, "nnz"):
            sparse.save_npz(paths[-1], answer, compressed=False)
        else:
            print(answer)

    return job


def with_numpy(change: Callable[[Any], Arrays]) -> Callable[[str, str], None]:
    return lambda source, target: np.savez(target, **change(np.load(source, mmap_mode="r")))


def as_csr(width: int, starts: Any, columns: Any, values: Any) -> Arrays:
    arrays = {"indptr": starts.astype(np.int32), "indices": columns, "data": values}
    return {"format": "csr", "shape": (len(starts) - 1, width), **arrays}


def compacted(stored: Arrays) -> Arrays:
    starts, columns = stored["indptr"], stored["indices"]
    seen = np.zeros(stored["shape"][1], np.bool_)
    seen[columns] = True
    numbers = seen.cumsum(dtype=np.int32) - seen
    kept = np.append(starts[:-1][starts[:-1] < starts[1:]], starts[-1])
    return as_csr(int(seen.sum()), kept, numbers.take(columns), stored["data"])


def nonzeros(table: Any) -> Arrays:
    flat, width = table.reshape(-1), table.shape[1]
    (places,) = (flat != 0).nonzero()
    starts = places.searchsorted(np.arange(0, flat.size + 1, width))
    return as_csr(width, starts, places.astype(np.int32) % np.int32(width), flat.take(places))


def pairs_in_fours(table: Any) -> Arrays:
    flat = table.reshape(-1)
    (places,) = (flat != 0).nonzero()
    groups = np.arange(flat.size // 4)
    assert np.array_equal(places[::2] >> 2, groups) and np.array_equal(places[1::2] >> 2, groups)
    return {"coordinates_2": places.astype(np.uint8) % 4, "values": flat.take(places)}


def _slots(stored: Arrays) -> tuple[Any, Any, Any]:
    """The length of each row, and each entry's row and place in it."""
    starts = stored["indptr"]
    lengths = np.diff(starts)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return lengths, rows, np.arange(len(rows), dtype=np.int32) - np.repeat(starts[:-1], lengths)


def _scattered(stored: Arrays, places: Any, length: int) -> Arrays:
    columns, values = np.full(length, -1, np.int32), np.zeros(length)
    columns[places], values[places] = stored["indices"], stored["data"]
    return {"coordinates_1": columns, "values": values}


def ell(stored: Arrays) -> Arrays:
    lengths, rows, slots = _slots(stored)
    return _scattered(stored, slots * len(lengths) + rows, lengths.max() * len(lengths))


def sliced_ell(stored: Arrays, height: int = 32) -> Arrays:
    lengths, rows, slots = _slots(stored)
    widths = np.maximum.reduceat(lengths, np.arange(0, len(lengths), height))
    starts = np.append(0, np.cumsum(widths * height))
    places = starts[rows // height] + slots * height + rows % height
    return {"positions_1": starts, **_scattered(stored, places, starts[-1])}


def blocked_ell(source: str, target: str) -> None:
    from scipy import sparse

    matrix: Any = sparse.load_npz(source)
    blocks = matrix.tobsr((2, 2))
    blocks.sort_indices()
    lengths, rows, slots = _slots({"indptr": blocks.indptr})
    columns = np.full((len(lengths), lengths.max()), -1, np.int32)
    values = np.zeros((len(lengths), 2, lengths.max(), 2))
    columns[rows, slots], values[rows, :, slots] = blocks.indices, blocks.data
    np.savez(target, coordinates_2=columns.ravel(), values=values.ravel())


def statistics(_: Any, matrix: Any) -> object:
    lengths = np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=matrix.shape[1])
    spreads = [(np.percentile(each, (0, 50, 100)), np.count_nonzero(each)) for each in lengths]
    tallies = [np.count_nonzero(each) for each in (matrix.data, np.isfinite(matrix.data))]
    return spreads, tallies, matrix.data.min(), matrix.data.max(), matrix.has_canonical_format


def layout_counts(_: Any, matrix: Any) -> object:
    from scipy.sparse._spfuncs import count_blocks

    blocks = [count_blocks(matrix, (side, side)) for side in (2, 3, 4, 8, 16)]
    rows, columns = matrix.tocoo().coords
    keys = rows, columns, columns - rows + matrix.shape[0]
    return blocks, [np.count_nonzero(np.bincount(each)) for each in keys]


def convert_one(source: str, folder: str) -> None:
    from scipy import io, sparse

    matrix: Any = io.mmread(source)
    sparse.save_npz(Path(folder, Path(source).stem), matrix.tocsr(), compressed=False)


def convert_many(*paths: str) -> None:
    from multiprocessing import get_context

    reader: Any = import_module("scipy.io._fast_matrix_market")
    reader.PARALLELISM = 1  # Starting threads takes longer than a small file.
    with get_context("fork").Pool() as pool:
        pool.starmap(convert_one, [(path, paths[-1]) for path in paths[:-1]])


JOBS: dict[str, Callable[..., None]] = {
    "csc": with_scipy(lambda _, matrix: matrix.tocsc()),
    "bsr": with_scipy(lambda _, matrix: matrix.tobsr((2, 2))),
    "csr": with_scipy(lambda _, matrix: matrix.tocsr()),
    "slice": with_scipy(lambda _, matrix: matrix[250_000:250_010]),
    "rows": with_scipy(lambda sparse, *matrices: sparse.vstack(matrices, "csr")),
    "columns": with_scipy(lambda sparse, *matrices: sparse.hstack(matrices, "csr")),
    "info": with_scipy(statistics),
    "diff": with_scipy(lambda _, one, other: (one != other).nnz),
    "advise": with_scipy(layout_counts),
    "compact": with_numpy(compacted),
    "nonzeros": with_numpy(nonzeros),
    "2:4": with_numpy(pairs_in_fours),
    "ell": with_numpy(ell),
    "sell": with_numpy(sliced_ell),
    "bell": blocked_ell,
    "many": convert_many,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
