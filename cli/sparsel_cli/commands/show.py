"""sparsel show"""

from typing import Annotated

from sparsel import UsageError
from sparsel.frontend import choose
from sparsel_cli.delivery import Delivery
from sparsel_cli.options import Input, Json, Quiet, Reading, Resources, Result, Writing, option
from sparsel_cli.task import Task

_LISTINGS = {"table": None, "mlir": "mlir-print"}


def command(
    path: Input,
    reading: Reading,
    result: Result,
    resources: Resources,
    style: Annotated[
        str,
        option(
            value="table|mlir",
            help="mlir prints what sparse_tensor.print does.",
            suggest=_LISTINGS,
        ),
    ] = "table",
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """Show how a tensor is stored, level by level.

    Examples:
      sparsel show visits.spl
      sparsel show matrix.mtx -e bsr:2x2
      sparsel show matrix.mtx -e csr --style mlir
    """
    listing = _LISTINGS[choose("style", style, _LISTINGS)]
    if listing and as_json:
        raise UsageError("--json and --style mlir cannot be used together")
    delivery = Delivery(result, Writing(quiet=quiet, as_json=as_json), listing)
    return delivery.task(reading.scan(path), [path], resources)
