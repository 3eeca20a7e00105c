"""What MLIR's sparse_tensor.print shows, but with narrow indices unsigned, as they are stored."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from sparsel.encodings.layout import Layout
from sparsel.encodings.levels import Level
from sparsel.entries.storage import Storage
from sparsel.formats.base import Writing
from sparsel.formats.file_format import FileFormat
from sparsel.formats.lists.writing import write_list
from sparsel.formats.mlir.printed_reading import scan
from sparsel.model.dtypes import PATTERN, Array, ValueType
from sparsel.model.spans import spans
from sparsel.pipeline.result import Result
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output

_BLOCK_ROWS = 2**17


def interleaved_levels(levels: Sequence[Level]) -> range:
    """The levels whose coordinates share one array: a compressed one and its singletons."""
    for depth, (above, level) in enumerate(pairwise(levels)):
        if above.traits.positions_per_parent and level.traits.is_branchless and not level.soa:
            run = takewhile(lambda each: each.traits.is_branchless, levels[depth + 1 :])
            return range(depth, depth + 1 + len(list(run)))
    return range(0)


def mlir_arrays(storage: Storage) -> list[tuple[str, int, Array]]:
    """The role, level and items of each index array as MLIR holds it.

    Interleaved levels are one table, with a row per node. Loose positions end in a spare slot.
    """
    levels = storage.layout.encoding.levels
    run, arrays = interleaved_levels(levels), []
    has_spare = not storage.layout.encoding.batch_levels  # Only the runtime has it, and no batches.
    for spec in storage.layout.arrays:
        if spec.level is None or spec.level in run[1:]:
            continue
        items = storage.arrays[spec.name]
        if spec.role == "coordinates" and spec.level in run:
            items = np.empty((len(items), len(run)), items.dtype)
            for span in spans(len(items), _BLOCK_ROWS):
                rows = slice(span.start, span.stop)
                for at, depth in enumerate(run):
                    items[rows, at] = storage.arrays[f"coordinates_{depth}"][rows]
                storage.unload()
        elif spec.role == "positions" and levels[spec.level].traits.allows_gaps and has_spare:
            items = np.append(items, items[-1:] if len(items) else items.dtype.type(0))
        arrays.append((spec.role, spec.level, items))
    return arrays


def _copied_bytes(layout: Layout) -> int:
    """What `mlir_arrays` takes. Loose positions count twice, as they are read whole too."""
    levels, sizes = layout.encoding.levels, {spec.name: spec.held_bytes for spec in layout.arrays}
    loose = [depth for depth, level in enumerate(levels) if level.traits.allows_gaps]
    table = sum(sizes[f"coordinates_{depth}"] for depth in interleaved_levels(levels))
    return table + 2 * sum(sizes[f"positions_{depth}"] for depth in loose)


def write(result: Result, output: Output, options: Writing, job: Job) -> None:
    layout = result.layout
    job.require(_copied_bytes(layout), "printing the whole tensor")
    storage = result.paged(job)
    batches = layout.level_sizes[: layout.encoding.batch_levels]

    def write_nested(items: Array, sizes: Sequence[int], dtype: ValueType | None = None) -> None:
        """Each batch has parentheses of its own, and no comma follows them."""
        output.write("( ")
        if not sizes:
            write_list(items, "mlir", output, job, storage, dtype)
        for at in range(sizes[0] if sizes else 0):
            length = len(items) // sizes[0]
            write_nested(items[at * length :][:length], sizes[1:], dtype)
        output.write(" )")

    output.write(f"---- Sparse Tensor ----\nnse = {layout.entries // (layout.batches or 1)}\n")
    for label, sizes in (("dim", layout.shape), ("lvl", layout.level_sizes)):
        output.write(f"{label} = ( {', '.join(map(str, sizes))} )\n")
    for role, depth, items in mlir_arrays(storage):
        output.write(f"{'pos' if role == 'positions' else 'crd'}[{depth}] : ")
        write_nested(items, batches)
        output.write("\n")
    output.write("values : ")
    if layout.dtype is PATTERN:
        write_nested(np.broadcast_to(np.uint8(1), (layout.entries,)), batches)
    else:
        write_nested(storage.values, batches, layout.dtype)
    output.write("\n----\n")


FORMATS = (
    FileFormat(
        "mlir-print",
        "The text of `sparse_tensor.print`",
        scan,
        write,
        has_quick_header=False,
        has_members=True,
        needs_encoding=True,
    ),
)
