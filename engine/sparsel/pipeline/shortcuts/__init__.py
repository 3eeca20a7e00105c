"""Jobs that go from level arrays to level arrays with no keys and no sort.

Every conversion of stored arrays asks this list. A shortcut is chosen by what the job amounts to,
and gives the bytes of the general path. Where that would warn or refuse, the shortcut declines.
"""

from sparsel.entries.storage import Storage
from sparsel.pipeline.shortcuts import blocking, splicing, transposing
from sparsel.pipeline.shortcuts.base import Request
from sparsel.pipeline.shortcuts.retyping import retyped
from sparsel.runtime.job import Job

SHORTCUTS = (transposing.SHORTCUT, blocking.SHORTCUT, splicing.SHORTCUT)


def take_shortcut(request: Request, job: Job) -> Storage | None:
    """The result, if a shortcut suits the request and its arrays fit the budget."""
    if not all(each.strict for each in request.inputs) or not request.suits_32_bits:
        return None
    shortcut = next((each for each in SHORTCUTS if each.suits(request)), None)
    # Mapped inputs count too, as they are passed over whole.
    if shortcut is None or not job.has_room(3 * sum(each.layout.nbytes for each in request.inputs)):
        return None
    inputs = []
    for each in request.inputs:
        each.unload()
        if (usual := retyped(each, request.dtype, 32, 32, job)) is None:
            return None
        inputs.append(usual)
    result = shortcut.run(request._replace(inputs=tuple(inputs)), job)
    widths = request.encoding.pos_width or 32, request.encoding.crd_width or 32
    return result and retyped(result, request.dtype, *widths, job)
