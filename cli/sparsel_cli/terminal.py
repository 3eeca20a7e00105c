"""Standard output and error. Everything that a command prints passes through here."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TextIO

import sparsel
from sparsel.errors import from_os_error


class Capture(NamedTuple):
    """What a job printed, held back so that it is not mixed with another's."""

    out: io.BytesIO
    err: io.BytesIO


_capture: ContextVar[Capture | None] = ContextVar("capture", default=None)
# Removes whatever is drawn on the terminal for now, so that it does not overwrite a message.
eraser: ContextVar[Callable[[], None]] = ContextVar("eraser", default=lambda: None)


def set_up() -> None:
    """Make the standard streams exist, and take any text."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Read-only for a closed stdout, so that data sent there is an error and not lost.
            descriptor = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            setattr(sys, name, os.fdopen(descriptor, mode))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def captured() -> Iterator[Capture]:
    capture = Capture(io.BytesIO(), io.BytesIO())
    token = _capture.set(capture)
    try:
        yield capture
    finally:
        _capture.reset(token)


def is_terminal(stream: TextIO) -> bool:
    return _capture.get() is None and stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def has_unicode() -> bool:
    return sys.stdout.encoding.lower().startswith("utf")


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which a terminal might obey."""
    return text if text.isprintable() else "".join(map(_spelled, text))


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


def write(data: bytes, to_stderr: bool = False) -> None:
    if capture := _capture.get():
        (capture.err if to_stderr else capture.out).write(data)
    elif data:
        eraser.get()()
        stream = sys.stderr if to_stderr else sys.stdout
        try:
            stream.buffer.write(data)
            stream.buffer.flush()
        except OSError as error:
            if to_stderr:
                return  # There is nowhere to say so, and the work itself can go on.
            if isinstance(error, BrokenPipeError):
                raise
            raise from_os_error(error, "write", "<stdout>") from None


def print_out(text: str) -> None:
    write(f"{text}\n".encode(sys.stdout.encoding, "backslashreplace"))


def print_err(text: str) -> None:
    write(f"{text}\n".encode(sys.stderr.encoding, "backslashreplace"), to_stderr=True)


def print_json(report: dict[str, Any]) -> None:
    import json

    print_out(json.dumps(report))


def print_version() -> None:
    print_out(f"sparsel {sparsel.__version__}")


@contextmanager
def data_path(path: str) -> Iterator[str]:
    """Where the library should write. It knows nothing of captures, so `-` may need a stand-in."""
    if path != "-" or _capture.get() is None:
        yield path
        return
    from tempfile import TemporaryFile

    with TemporaryFile() as file:
        yield f"/dev/fd/{file.fileno()}"
        file.seek(0)
        write(file.read())
