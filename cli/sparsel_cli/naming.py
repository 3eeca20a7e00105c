"""Outputs that are named after their input, and the folders that are made for them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sparsel.formats.registry import stem_of
from sparsel.model.errors import from_os_error
from sparsel.runtime.store import new_shelf

STEM = "{stem}"
_ATTEMPTS = 10


def named_after(path: str, pattern: str) -> str:
    return pattern.replace(STEM, "stdin" if path == "-" else stem_of(path))


@contextmanager
def output_for(path: str, pattern: str) -> Iterator[str]:
    """Yield an input's output. With {stem}, its folder is there for as long as it is needed."""
    output = named_after(path, pattern)
    folder = os.path.dirname(output.rstrip("/"))
    if STEM not in pattern or not folder:
        yield output
        return
    # Until the draft is there, this keeps a failing job beside us from removing the folder.
    claim = os.path.join(folder, f".sparsel-{new_shelf()}.part")
    with leaving_no_empty_folders([output]):
        try:
            _make_folder(folder, claim)
            yield output
        finally:
            with suppress(OSError):
                os.unlink(claim)


def _make_folder(folder: str, claim: str) -> None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            os.makedirs(folder, exist_ok=True)
            os.close(os.open(claim, os.O_WRONLY | os.O_CREAT, 0o600))
            return
        except OSError as error:
            if os.path.isdir(folder) and not isinstance(error, FileNotFoundError):
                return  # If the output cannot be written either, that is the error to report.
            if not attempts_left:
                raise from_os_error(error, "make the folder", folder) from None


@contextmanager
def leaving_no_empty_folders(outputs: Iterable[str]) -> Iterator[None]:
    """Remove the outputs' folders that the block makes and leaves empty."""
    missing = set()
    for folder in {os.path.dirname(output.rstrip("/")) for output in outputs}:
        while folder and not os.path.lexists(folder):
            missing.add(folder)
            folder = os.path.dirname(folder)
    try:
        yield
    finally:
        for folder in sorted(missing, key=len, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
