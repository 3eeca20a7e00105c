"""Folders for outputs, which jobs that run side by side may share."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sparsel.model.errors import from_os_error
from sparsel.runtime.store import new_shelf

_ATTEMPTS = 10


@contextmanager
def folder_for(output: str) -> Iterator[None]:
    """An output's folder is there during the block. If it is new and left empty, it goes again."""
    folder = os.path.dirname(output.rstrip("/"))
    if not folder:
        yield
        return
    # Until the draft is there, this keeps a failing job beside us from removing the folder.
    claim = os.path.join(folder, f".sparsel-{new_shelf()}.part")
    with leaving_no_empty_folders([output]):
        try:
            _make_folder(folder, claim)
            yield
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
