"""What MLIR's sparse_tensor.print shows, but with narrow indices unsigned, as they are stored."""

import numpy as np

from sparsel.dtypes import Array
from sparsel.formats.base import Writing
from sparsel.formats.lists import write_list, write_values
from sparsel.job import Job
from sparsel.outputs import Output
from sparsel.result import Result
from sparsel.storage import Storage


def mlir_arrays(storage: Storage) -> list[tuple[str, int, Array]]:
    """The role, level and items of each index array as MLIR holds it.

    A COO run that ends the levels is one array, with a row per entry, unless it is `soa`.
    """
    layout, levels = storage.layout, storage.layout.encoding.levels
    start = len(levels)
    for depth, level in reversed(list(enumerate(levels[:-1]))):
        run = levels[depth + 1 :]
        if (
            level.traits.positions_per_parent
            and not level.unique
            and all(each.format == "singleton" and not each.soa for each in run)
        ):
            start = depth
    arrays = []
    for spec in layout.arrays:
        if spec.level is None or spec.level > start:
            continue
        items = storage.arrays[spec.name]
        if spec.role == "coordinates" and spec.level == start:
            items = np.stack(
                [storage.arrays[f"coordinates_{depth}"] for depth in range(start, len(levels))],
                axis=1,
            )
        arrays.append((spec.role, spec.level, items))
    return arrays


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    storage = result.storage(job)
    job.require(storage.layout.nbytes, "printing the whole tensor")
    layout = storage.layout
    output.write(f"---- Sparse Tensor ----\nnse = {layout.entries}\n")
    for label, sizes in (("dim", layout.shape), ("lvl", layout.level_sizes)):
        output.write(f"{label} = ( {', '.join(map(str, sizes))} )\n")
    for role, depth, items in mlir_arrays(storage):
        if role == "positions" and layout.encoding.levels[depth].format == "loose_compressed":
            items = np.append(
                items, items[-1:] if len(items) else items.dtype.type(0)
            )  # MLIR's spare slot.
        output.write(f"{'pos' if role == 'positions' else 'crd'}[{depth}] : ( ")
        write_list(items, "mlir", output, job)
        output.write(" )\n")
    output.write("values : ( ")
    write_values(storage, "mlir", output, job)
    output.write(" )\n----\n")
