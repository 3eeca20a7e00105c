"""Recipes for tables without sparsel. Each runs as a process: `table_peers.py IN OUT`."""

import sys
from pathlib import Path

KEYS = ("user", "item")


def to_matrix(source: Path, target: Path) -> None:
    """pyarrow numbers the keys, with a thread for each column, and SciPy builds CSR."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv, feather, parquet
    from scipy import sparse

    table = (csv.read_csv if source.suffix == ".csv" else parquet.read_table)(source)

    def numbered(key: str) -> tuple[np.ndarray, int]:
        coded = table[key].combine_chunks().dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        labels = pa.table([coded.dictionary.take(order)], [key])
        feather.write_feather(labels, target.with_name(f"{key}.arrow"), "uncompressed")
        return ranks[coded.indices.to_numpy()], len(order)

    with ThreadPoolExecutor() as pool:
        indices, shape = zip(*pool.map(numbered, KEYS), strict=True)
    matrix = sparse.csr_array((table["stars"].to_numpy(), indices), shape)
    np.savez(target, positions_1=matrix.indptr, coordinates_1=matrix.indices, values=matrix.data)


def to_table(source: Path, target: Path) -> None:
    """Polars gathers the labels of what `to_matrix` saved."""
    import numpy as np
    import polars as pl

    arrays = np.load(source)
    users, items = (pl.read_ipc(source.with_name(f"{key}.arrow"))[key] for key in KEYS)
    rows = np.repeat(np.arange(len(users), dtype=np.uint32), np.diff(arrays["positions_1"]))
    stars = pl.Series("stars", arrays["values"])
    frame = pl.DataFrame([users.gather(rows), items.gather(arrays["coordinates_1"]), stars])
    if target.suffix == ".csv":
        frame.write_csv(target)
    else:
        frame.write_parquet(target, compression="snappy")


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    (to_table if source.suffix == ".npz" else to_matrix)(source, target)
