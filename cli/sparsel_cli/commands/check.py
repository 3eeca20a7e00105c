"""sparsel check"""

import sys
from functools import partial
from typing import Annotated

import sparsel
from sparsel import Report
from sparsel.frontend import MOST_PROBLEMS, counted
from sparsel_cli import terminal
from sparsel_cli.delivery import one_line
from sparsel_cli.failures import describe, for_each_input
from sparsel_cli.options import (
    CrdWidth,
    Dtype,
    Duplicates,
    EncodingName,
    Inputs,
    Json,
    Pad,
    PosWidth,
    Quiet,
    Reading,
    Resources,
    Result,
    Zeros,
    option,
)
from sparsel_cli.task import Task


def command(
    paths: Inputs,
    reading: Reading,
    resources: Resources,
    duplicates: Duplicates = None,
    encoding: EncodingName = None,
    dtype: Dtype = None,
    pos_width: PosWidth = None,
    crd_width: CrdWidth = None,
    zeros: Zeros = "auto",
    pad: Pad = False,
    strict: Annotated[
        bool, option("--strict", help="Fail on warnings, such as duplicates, too.")
    ] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> Task:
    """List a file's problems, and see whether it fits an encoding.

    The exit status is 1 if any file has an error.

    Examples:
      sparsel check download.tns.gz
      sparsel check data/*.mtx --strict --quiet
      sparsel check weights.mtx -e 2:4
    """
    result = Result(duplicates, encoding, None, dtype, pos_width, crd_width, zeros, pad)
    reading_keywords, result_keywords = reading.keywords(), result.keywords()

    def check(path: str) -> int:
        report = sparsel.check(path, **reading_keywords, **result_keywords)
        is_ok = not report.errors and not (strict and report.warnings)
        if as_json:
            failure = {"error": str(report.errors[0])} if report.errors else {}
            terminal.print_json({"path": path, **report.summary(), "ok": is_ok, **failure})
            return 0 if is_ok else 1
        colour, width = terminal.has_colour(sys.stdout), terminal.columns(sys.stdout)
        for severity, problems in (("error", report.errors), ("warning", report.warnings)):
            for problem in problems:
                terminal.print_out(describe(problem, severity, colour, width))
        if not quiet:
            name = "<stdin>" if path == "-" else terminal.printable(path)
            terminal.print_out(f"{name}: {_verdict(report, is_ok, encoding is not None)}")
        return 0 if is_ok else 1

    action = partial(for_each_input, check, paths, as_json, is_separate=lambda _: True)
    return Task(action, resources, paths, quiet=quiet)


def _verdict(report: Report, is_ok: bool, has_encoding: bool) -> str:
    counts = [
        counted(len(problems), noun) + (" or more" if len(problems) >= MOST_PROBLEMS else "")
        for noun, problems in (("error", report.errors), ("warning", report.warnings))
        if problems
    ]
    verdict = ", ".join(["ok" if is_ok else "failed", *counts])
    return (
        f"{verdict}; fits as {one_line(report.layout)}"
        if report.layout and has_encoding
        else verdict
    )
