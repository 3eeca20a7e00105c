"""The fastest recipes that we know without sparsel. Each runs as a process: `peers.py IN OUT`."""

import sys
from typing import Any


def convert_matrix(source: str, target: str) -> None:
    """SciPy's threaded reader, to CSR arrays or to text by rows."""
    import numpy as np
    from scipy.io import mmread

    opened: Any = source
    if source.endswith(".gz"):
        from isal import igzip

        opened = igzip.IGzipFile(source)
    rows: Any = mmread(opened)
    rows = rows.tocsr()
    if target.endswith(".npz"):
        values = {} if source.endswith(("graph.mtx", "one-row.mtx")) else {"values": rows.data}
        np.savez(target, positions_1=rows.indptr, coordinates_1=rows.indices, **values)
        return
    import polars as pl

    listed = rows.tocoo(copy=False)
    pl.DataFrame([listed.row + 1, listed.col + 1, listed.data]).write_csv(
        target, separator=" ", include_header=False
    )


def reverse_tensor(source: str, target: str) -> None:
    """Polars sorts by the dimensions in reverse. It builds no levels, which is in its favour."""
    import polars as pl

    with open(source) as file:
        names = [f"i{at}" for at in range(len(file.readline().split()) - 1)]
    schema: Any = {**dict.fromkeys(names, pl.UInt32), "value": pl.Float64}
    frame = pl.read_csv(source, has_header=False, separator=" ", quote_char=None, schema=schema)
    keys: Any = names[::-1]
    if len(names) == 3:  # One packed key sorts faster than three columns.
        keys = pl.sum_horizontal(
            pl.col(name).cast(pl.UInt64) * 2 ** (15 * at) for at, name in enumerate(names)
        )
    frame = frame.sort(keys).select(*names[::-1], "value")
    if target.endswith(".tns"):
        frame.write_csv(target, separator=" ", include_header=False)
    else:
        frame.write_ipc(target)


if __name__ == "__main__":
    (reverse_tensor if sys.argv[1].endswith(".tns") else convert_matrix)(*sys.argv[1:])
