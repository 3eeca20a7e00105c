"""sparsel slice"""

import re
from typing import Annotated

from sparsel import UsageError
from sparsel.frontend import Index, quote
from sparsel_cli.delivery import Delivery
from sparsel_cli.options import Input, Reading, Resources, Result, Writing, argument
from sparsel_cli.task import Task

_NUMBER = r"[-+]?[0-9]{1,40}"


def command(
    path: Input,
    indices: Annotated[
        str, argument("INDICES", "An index or start:stop:step per dimension, from 0.")
    ],
    reading: Reading,
    result: Result,
    writing: Writing,
    resources: Resources,
) -> Task:
    """Take part of a tensor, as NumPy's indexing does.

    A single index removes its dimension. Dimensions that are left out at the end are kept whole.

    Examples:
      sparsel slice visits.tns 0:2,:,4 -o part.mtx
      sparsel slice matrix.mtx -2:,::2 -e csr
    """
    items = indices.replace(" ", "").strip("[]").removesuffix(",").split(",")
    plan = reading.scan(path).slice([_index(item) for item in items])
    return Delivery(result, writing).task(plan, [path], resources)


def _index(text: str) -> Index:
    if text == "...":
        return ...
    if re.fullmatch(_NUMBER, text):
        return int(text)
    if not re.fullmatch(rf"({_NUMBER})?(:({_NUMBER})?){{1,2}}", text):
        raise UsageError(
            f"{quote(text)} is neither an index nor a slice",
            hint="give one per dimension, with commas between them, as in 0:100,:,7",
        )
    found = slice(*(int(part) if part else None for part in text.split(":")))
    if found.step == 0:
        raise UsageError("the step of a slice cannot be 0")
    return found
