"""What the writers of entry lines share."""

from collections.abc import Iterable
from functools import partial

from sparsel.entries import transforms
from sparsel.entries.chunks import Entries, Part, count_rounded
from sparsel.model.dtypes import F64, I64, U64
from sparsel.model.shapes import Shape
from sparsel.model.spans import spans
from sparsel.model.units import counted
from sparsel.native.buffers import Scratch
from sparsel.native.text import print_entries, print_records
from sparsel.pipeline.sorting import Piece
from sparsel.runtime.job import Job
from sparsel.streams.outputs import Output


def write_lines(
    entries: Entries, base: int, output: Output, job: Job, states_type: bool = False
) -> None:
    """One line per entry: its indices, then any value.

    Unless the file `states_type`, its readers will take the values for doubles.
    """
    if not states_type:
        entries = for_readers_of_doubles(entries, output, job)
    step = job.chunk_entries(len(entries.shape))
    # Text is several times the size of the records, so a large piece is printed in turns.
    items = [(part, span) for part in entries.parts for span in spans(part.length, 2 * step)]
    task = partial(_print_part, entries.shape, base, job.tuning.fast_paths)
    output.write_each(task, items, lambda item: len(item[1]))


def for_readers_of_doubles(entries: Entries, output: Output, job: Job) -> Entries:
    dtype = entries.dtype
    if dtype.kind == "f":  # The shortest spelling of a narrow float is another double.
        return transforms.cast(entries, F64)
    if dtype in (I64, U64) and (rounded := count_rounded(transforms.cast(entries, F64), job)):
        job.warn(
            f"this format states no value type, so {counted(rounded, 'whole number')} will be "
            f"rounded when it is read; read it with --dtype {dtype}, or write a .mtx",
            output.name,
        )
    return entries


def _print_part(
    shape: Shape, base: int, is_fast: bool, item: tuple[Part, range], scratch: Scratch
) -> memoryview:
    part, span = item
    chunk, recipe = part
    only_picks = not (recipe.remap.ops or recipe.filters or recipe.casts)
    if is_fast and only_picks and isinstance(chunk, Piece):
        records = chunk.read(scratch, slice(span.start, span.stop))
        return print_records(chunk.keys, records, recipe.remap.outputs, shape, base, scratch)
    return print_entries(part.load_span(span, scratch), shape, base, scratch)


def spaced(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))
