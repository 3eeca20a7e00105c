"""The one error handler, and the wording of errors and warnings."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sparsel.errors import ResourceError, SparselError, SparselWarning, UsageError, from_os_error
from sparsel.settings import resources
from sparsel_cli.terminal import has_colour, print_err, printable

_QUOTED_COLUMNS = 64
_COLOURS = {"error": "red", "warning": "yellow", "hint": "cyan"}


class Outcome(NamedTuple):
    status: int
    error: str | None = None


def guarded(action: Callable[[], int | None], trouble: int = 1) -> Outcome:
    """Run an action and report any failure. `trouble` is the exit status for bad data or I/O."""
    error: SparselError
    try:
        return Outcome(action() or 0)
    except BrokenPipeError:
        raise
    except SparselError as raised:
        error = raised
    except OSError as raised:
        error = from_os_error(raised, "use the file", raised.filename)
    except MemoryError:
        error = ResourceError("out of memory", hint="pass --memory with what is free")
    report(error)
    return Outcome(2 if isinstance(error, UsageError) else trouble, str(error))


def trouble_status(command: str) -> int:
    """The exit status for bad data or I/O. For diff, as for diff(1), 1 means different."""
    return 2 if command == "diff" else 1


def for_each_input(action: Callable[[str], None], paths: Sequence[str]) -> int:
    """Go on after an input that fails, and return the worst exit status."""
    if len(paths) == 1:
        action(paths[0])
        return 0
    return max(guarded(partial(_blaming_input, action, path)).status for path in paths)


def _blaming_input(action: Callable[[str], None], path: str) -> None:
    """Among several inputs, every message must say which one it is about."""

    def warn_about_input(warning: SparselWarning) -> None:
        warn(SparselWarning(f"{path}: {str(warning).removeprefix(f'{path}: ')}"))

    try:
        with resources(on_warning=warn_about_input):
            action(path)
    except SparselError as error:
        error.path = error.path or path
        raise


def report(error: SparselError) -> None:
    print_err(describe(error, "error", has_colour(sys.stderr)))


def warn(warning: Warning) -> None:
    print_err(f"{_label('warning', has_colour(sys.stderr))} {printable(str(warning))}")


def describe(error: SparselError, severity: str, colour: bool) -> str:
    """Where, what, the offending line and the hint. Nothing is wrapped, so that grep finds it."""
    place = f"{error.location}: " if error.location else ""
    lines = [f"{_label(severity, colour)} {printable(place + error.message)}"]
    if error.text is not None:
        lines += _excerpt(error.text, error.line, error.column)
    if error.hint:
        lines.append(f"{_label('hint', colour)} {printable(error.hint)}")
    return "\n".join(lines)


def _label(word: str, colour: bool) -> str:
    if not colour:
        return f"{word}:"
    import typer

    return typer.style(f"{word}:", fg=_COLOURS[word], bold=True)


def _excerpt(text: str, line: int | None, column: int | None) -> list[str]:
    text, at = text.rstrip("\r\n").replace("\t", " "), (column or 1) - 1
    start = max(min(at, len(text)) - _QUOTED_COLUMNS * 3 // 4, 0)
    stop = start + _QUOTED_COLUMNS
    before = ("..." if start else "") + printable(text[start:at])
    after = printable(text[at:stop]) + ("..." if stop < len(text) else "")
    number = str(line or "")
    lines = [f"  {number} | {before}{after}"]
    if column is not None and at <= len(text):
        lines.append(f"  {' ' * len(number)} | {' ' * len(before)}^")
    return lines
