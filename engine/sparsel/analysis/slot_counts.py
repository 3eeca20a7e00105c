"""The slots that a matrix's rows need as ELL, sliced ELL and Blocked-ELL."""

from sparsel.encodings.encoding import Encoding
from sparsel.entries.chunks import Entries
from sparsel.model.shapes import Shape
from sparsel.native.counting import SLICE_HEIGHTS
from sparsel.pipeline.assembly import plan_layout
from sparsel.pipeline.result import Unassembled
from sparsel.pipeline.slot_filling import count_longest, count_slices
from sparsel.pipeline.sorting import sort
from sparsel.runtime.job import Job

_MOST_ROWS_PER_ENTRY = 4
_FEW_ROWS = 4096


def suits_ell(shape: Shape, entries: int) -> bool:
    """Where nearly every row is empty, ELL is hopeless, and slow to size."""
    return len(shape) == 2 and shape[0] <= max(_MOST_ROWS_PER_ENTRY * entries, _FEW_ROWS)


def count_by_sorting(pattern: Entries, job: Job) -> dict[str, int]:
    """By name: the K of ell, and the slots of each sell."""
    rows = sort(pattern, Encoding.parse("csr"), job)
    storage = Unassembled(rows, plan_layout(rows, job), lists_fill=False).paged(job)
    rows.discard(job)
    counts = {"ell": count_longest(storage, 1, job)}
    for name in (f"sell:{height}" for height in SLICE_HEIGHTS):
        counts[name] = sum(
            len(each.slots) for each in count_slices(storage, Encoding.parse(name), job)
        )
    return counts
