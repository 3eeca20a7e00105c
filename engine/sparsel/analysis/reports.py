"""What the reports' JSON forms share."""

import math
from typing import Any

Number = int | float | complex


def json_number(value: Number | None) -> Any:
    """As in the json format: complex as [re, im], and what is not finite as a string."""
    if isinstance(value, complex):
        return [json_number(value.real), json_number(value.imag)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
